# SPDX-License-Identifier: GPL-2.0
"""A real machine: this one, or one that a command such as ssh reaches."""

import shlex
import subprocess
import threading
from collections.abc import Sequence

from lab import Process, Result, Shell
from lab.agent import Call, Op
from lab.shell import TIMEOUT

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
STARTED = "nvwan-bench-pid"


class RealHost(Shell):
    def __init__(self, name: str, addr: str, reach: Sequence[str] = ("sh", "-c")) -> None:
        """The words of reach, followed by a line of shell, run that line on the machine."""
        super().__init__(name, addr, [])
        self._reach = reach

    def run(self, command: str, timeout: float | None = TIMEOUT, check: bool = True,
            stdin: str | bytes = b"") -> Result:
        """Nothing resets a real machine, so a command that is given up on is killed."""
        process = self._submit(command, Op.RUN, command, stdin)
        try:
            return process.wait(timeout, check)
        finally:
            process.kill()

    def _popen(self, line: str) -> "subprocess.Popen[bytes]":
        # Ctrl-C is for this program, which then takes down what it has set up.
        return subprocess.Popen([*self._reach, line], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, bufsize=0, start_new_session=True)

    def _launch(self, label: str, op: Op, argument: str, data: bytes) -> Process:
        quoted = shlex.quote(argument)
        script = {Op.RUN: argument, Op.READ: f"cat {quoted}", Op.WRITE: f"cat >{quoted}"}[op]
        # A closed connection signals nobody, so the script names the process group to signal.
        script = f"echo {STARTED} $$; cd /tmp; PATH=$PATH:{PATH}\n{script}"
        child, call = self._popen(f"exec setsid -w sh -ec {shlex.quote(script)}"), Call(0)
        assert child.stdout
        group = next((line.split()[1].decode() for line in child.stdout
                      if line.startswith(STARTED.encode())), "")

        def finish() -> None:
            stdout, stderr = child.communicate(data)
            call.stdout += stdout
            call.stderr += stderr
            call.status = child.returncode if child.returncode >= 0 else 128 - child.returncode
            call.done.set()

        def send(number: int) -> None:
            if not call.done.is_set():
                self._popen(f"kill -{int(number)} -{group}").communicate()

        threading.Thread(target=finish, daemon=True).start()
        return Process(label, call, send)
