# SPDX-License-Identifier: GPL-2.0
"""Which QEMU runs the guests.

Debian 12's QEMU 7.2 can run a stale translation of code that another CPU has just patched,
which crashes a guest now and then when a tracepoint or static key changes. The backport has
no such fault. It uses the libraries of the installed one.
"""

import functools
import sys
from pathlib import Path

from . import apt, cache, host
from .errors import LabError

X86, ARM64 = "qemu-system-x86_64", "qemu-system-aarch64"
PACKAGES = {X86: ["qemu-system-x86", "qemu-system-data", "seabios"],
            ARM64: ["qemu-system-arm", "qemu-system-data"]}
ENTRIES = {X86: "qemu-backport", ARM64: "qemu-backport-arm64"}


def _fill(program: str, entry: Path, scratch: Path) -> None:
    cache.unpack(PACKAGES[program], scratch, apt.options("bookworm-backports"))
    host.run(scratch / "usr/bin" / program, "--version")
    (scratch / "usr").rename(entry / "usr")


@functools.cache
def command(program: str) -> list[str]:
    if host.RELEASE != host.DEBIAN_12:
        return [program]
    try:
        usr = cache.entry(ENTRIES[program], functools.partial(_fill, program)) / "usr"
    except LabError as error:
        print("# using the installed QEMU, for want of the backport:", *str(error).split(),
              file=sys.stderr)
        return [program]
    return [f"{usr}/bin/{program}", "-L", f"{usr}/share/qemu", "-L", f"{usr}/share/seabios"]
