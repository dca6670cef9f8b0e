# SPDX-License-Identifier: GPL-2.0
"""One end of the path: commands and files in a guest, or in a network namespace of one."""

import json
import re
import signal
import uuid
from dataclasses import dataclass
from typing import Any

from .agent import Call, Op
from .errors import CommandFailed, GuestFailed, Timeout
from .qemu import Guest
from .wait import Patience

TIMEOUT = 60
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
    def __init__(self, guest: Guest, command: str, call: Call) -> None:
        self._guest, self._command, self._call = guest, command, call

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
        self._guest.agent.signal(self._call, number)

    def wait(self, timeout: float | None = TIMEOUT, check: bool = True) -> Result:
        if not self._call.done.wait(timeout and timeout * Patience.factor):
            raise Timeout(f"still running after {timeout:g} s: {self.result}")
        result = self.result
        if result.status is None:
            raise GuestFailed(f"the guest died ({self._guest.complaint()}): {result}")
        if check and result.status:
            raise CommandFailed(str(result))
        return result

    def kill(self) -> Result:
        self.signal(signal.SIGKILL)
        return self.wait(check=False)


class Node:
    def __init__(self, name: str, number: int, guest: Guest, history: list[Process],
                 netns: str = "") -> None:
        self.name = name
        self.number = number
        self.guest = guest
        self.addr = f"192.0.2.{number}"
        self.addr6 = f"2001:db8::{number}"
        self.mac = self.mac_of(number)
        self.interface = "wan0"
        self.hostid = str(uuid.uuid5(uuid.NAMESPACE_DNS, guest.name))
        self.hostnqn = f"nqn.2014-08.org.nvmexpress:uuid:{self.hostid}"
        self._netns = netns
        self._history = history
        self._sysctls: dict[str, str] = {}

    @staticmethod
    def mac_of(number: int, rail: int = 0) -> str:
        return f"02:00:00:00:{rail:02x}:{number:02x}"

    def _submit(self, label: str, op: Op, argument: str, data: str | bytes = b"") -> Process:
        payload = data.encode() if isinstance(data, str) else data
        call = self.guest.agent.call(op, self._netns, argument, payload)
        process = Process(self.guest, f"{self.name}$ {label}", call)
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
            self.write(*self._sysctls.popitem())
