# SPDX-License-Identifier: GPL-2.0
"""Where an emulated guest's time goes, by the host's perf and QEMU's map of translated code."""

import bisect
import re
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from . import host
from .node import Node

SAMPLES_A_SECOND = 1000
KERNEL_START = 1 << 63
SAMPLE = re.compile(r"\s*[0-9a-f]+ (?:guest-0x([0-9a-f]+)|(.*))")


def _symbols(node: Node) -> list[tuple[int, str]]:
    lines = (line.split() for line in node.out("grep -i ' t ' /proc/kallsyms", 300).splitlines())
    return sorted((int(address, 16), " ".join(name)) for address, _, *name in lines)


def _place(line: str, symbols: list[tuple[int, str]]) -> str:
    match = SAMPLE.match(line)
    if not match or not match[1]:
        return f"{match[2] if match else '[unknown]'} (emulator)"
    if (address := int(match[1], 16)) < KERNEL_START:
        return "(userspace)"
    return symbols[bisect.bisect(symbols, (address + 1,)) - 1][1]


@contextmanager
def profiled(node: Node) -> Iterator[Counter[str]]:
    """Milliseconds by function, filled in at the end. The lab needs Setup.profile."""
    spent: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        data = f"{scratch}/perf.data"
        with subprocess.Popen(["perf", "record", "-qN", "-e", "cpu-clock", f"-F{SAMPLES_A_SECOND}",
                               "-o", data, "-p", str(node.guest.pid)]) as perf:
            try:
                yield spent
            finally:
                perf.send_signal(signal.SIGINT)
        symbols = _symbols(node)
        spent.update(_place(line, symbols) for line in
                     host.run("perf", "script", "-F", "ip,sym", "-i", data).splitlines())


def table(spent: Counter[str], lines: int = 40) -> str:
    total = spent.total()
    return "\n".join(f"{100 * count / total:5.1f}%  {name}"
                     for name, count in spent.most_common(lines))
