# SPDX-License-Identifier: GPL-2.0
"""Commands and files on a machine, however it is reached."""

import json
import re
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .agent import Call, Op
from .errors import CommandFailed, GuestFailed, Timeout
from .wait import Patience

TIMEOUT = 90  # a reset can wait out the stock admin timeout of 60 s; see troubleshooting.rst
SHOWN_OUTPUT = 4000  # characters of each stream in a failure
SIMPLE_COMMAND = re.compile(r"(?!\w+=|(?:exec|exit) )[^;&|(\n]*")


@dataclass(frozen=True)
class Result:
    command: str
    status: int | None  # 128 + N after signal N; None while it runs
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)

    def __str__(self) -> str:
        state = "no status" if self.status is None else f"status {self.status}"
        parts = (f"{self.command}  [{state}]", self.stdout[-SHOWN_OUTPUT:],
                 self.stderr[-SHOWN_OUTPUT:])
        return "\n".join(part.rstrip() for part in parts if part)


class Process:
    def __init__(self, command: str, call: Call, send: Callable[[int], None],
                 complaint: Callable[[], str | None] = lambda: None) -> None:
        self._command, self._call, self._send, self._complaint = command, call, send, complaint

    @property
    def running(self) -> bool:
        return not self._call.done.is_set()

    @property
    def result(self) -> Result:
        """The output so far."""
        call = self._call
        return Result(self._command, call.status, call.stdout.decode(errors="replace"),
                      call.stderr.decode(errors="replace"))

    def signal(self, number: int) -> None:
        """Signal the command's whole process group."""
        self._send(number)

    def wait(self, timeout: float | None = TIMEOUT, check: bool = True) -> Result:
        if not self._call.done.wait(timeout and timeout * Patience.factor):
            raise Timeout(f"still running after {timeout:g} s: {self.result}")
        result = self.result
        if result.status is None:
            raise GuestFailed(f"the guest died ({self._complaint()}): {result}")
        if check and result.status:
            raise CommandFailed(str(result))
        return result

    def kill(self) -> Result:
        self.signal(signal.SIGKILL)
        return self.wait(check=False)


class Shell(ABC):
    def __init__(self, name: str, addr: str, history: list[Process]) -> None:
        self.name, self.addr = name, addr
        self._history = history
        self._sysctls: dict[str, str] = {}

    @abstractmethod
    def _launch(self, label: str, op: Op, argument: str, data: bytes) -> Process:
        """Begin to run a script, or to read or write a file."""

    def _submit(self, label: str, op: Op, argument: str, data: str | bytes = b"") -> Process:
        process = self._launch(f"{self.name}$ {label}", op, argument,
                               data.encode() if isinstance(data, str) else data)
        self._history.append(process)
        return process

    def run(self, command: str, timeout: float | None = TIMEOUT, check: bool = True,
            stdin: str | bytes = b"") -> Result:
        """Run under "sh -e", in /tmp, as root."""
        return self._submit(command, Op.RUN, command, stdin).wait(timeout, check)

    def out(self, command: str, timeout: float = TIMEOUT) -> str:
        return self.run(command, timeout).stdout.strip()

    def start(self, command: str, stdin: str | bytes = b"") -> Process:
        """Run in the background. A lone program replaces the shell, so the status is its own."""
        script = f"exec {command}" if SIMPLE_COMMAND.fullmatch(command) else command
        return self._submit(command, Op.RUN, script, stdin)

    def read(self, path: str) -> str:
        """A text file, without the white space around it."""
        return self._submit(f"read {path}", Op.READ, path).wait().stdout.strip()

    def write(self, path: str, value: str | bytes | int, check: bool = True) -> Result:
        data = str(value) if isinstance(value, int) else value
        return self._submit(f"write {data!r:.60} to {path}", Op.WRITE, path,
                            data).wait(check=check)

    def now(self) -> float:
        """Seconds by the node's own clock."""
        return float(self.out("exec date +%s.%N"))

    def exists(self, path: str) -> bool:
        return bool(self.glob(path))

    def glob(self, pattern: str) -> list[str]:
        return self.out(f'for p in {pattern}; do [ ! -e "$p" ] || echo "$p"; done').splitlines()

    def sysctl(self, name: str, value: str | int) -> None:
        """Set a sysctl until the lab is reset."""
        path = "/proc/sys/" + name.replace(".", "/")
        self._sysctls.setdefault(path, self.read(path))
        self.write(path, value)

    def restore_sysctls(self) -> None:
        while self._sysctls:
            path = next(reversed(self._sysctls))
            self.write(path, self._sysctls[path])
            del self._sysctls[path]
