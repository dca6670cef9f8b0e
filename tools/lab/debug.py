# SPDX-License-Identifier: GPL-2.0
"""A small kernel with every checker, built from Debian's source into the cache."""

import hashlib
import os
import sys
from pathlib import Path

from . import cache, host
from .errors import LabError

FRAGMENTS = (host.ROOT / "selftests/config", Path(__file__).with_name("guest.config"),
             Path(__file__).with_name("debug.config"))
# Most of the source is for hardware that no guest has. Its Kconfig files are still read.
UNUSED = ("*/drivers/gpu/*.[ch]", "*/drivers/net/wireless/*.[ch]", "*/sound/*.[ch]", "*.dts*",
          "*/Documentation/*.rst", "*/Documentation/*.yaml")
# The checkers' own code runs at every lock and allocation, and is not what is under test.
CHECKERS = ("lockdep", "kmemleak", "spinlock_debug", "trace_preemptirq", "unwind_frame", "extable")
UNCHECKED = [f"{tool}_SANITIZE_{name}.o=n" for tool in ("KASAN", "UBSAN") for name in CHECKERS]


def _options() -> list[str]:
    return [line for path in FRAGMENTS for line in path.read_text().splitlines()
            if line.startswith("CONFIG_")]


def _make(tree: Path, *arguments: str) -> str:
    return host.run("make", "-s", f"-j{os.cpu_count()}", *arguments, cwd=tree)


def _configure(tree: Path) -> None:
    (tree / "wanted").write_text("\n".join(_options()) + "\n")
    _make(tree, "allnoconfig", "KCONFIG_ALLCONFIG=wanted")
    if missing := set(_options()) - set((tree / ".config").read_text().splitlines()):
        raise LabError(f"the debug kernel's configuration lacks {' '.join(sorted(missing))}")


def _fill(package: str, entry: Path, scratch: Path) -> None:
    cache.unpack([package], scratch)
    host.run("tar", "-I", "xz -T0", *(f"--exclude={pattern}" for pattern in UNUSED),
             "-xf", scratch / "usr/src" / f"{package}.tar.xz", cwd=scratch)
    tree = scratch / package
    _configure(tree)
    print("# building the debug kernel: 15 to 30 minutes on two cores", file=sys.stderr)
    with host.machine(alone=False):
        _make(tree, *UNCHECKED, "vmlinux", "modules")
    _make(tree, "modules_install", f"INSTALL_MOD_PATH={entry}", "INSTALL_MOD_STRIP=1")
    host.run("objcopy", "--strip-debug", tree / "vmlinux", entry / "vmlinux")
    release = _make(tree, "kernelrelease").strip()
    # What is left is enough to build modules against.
    _make(tree, "clean")
    (entry / "usr/src").mkdir(parents=True)
    tree.rename(entry / "usr/src" / f"linux-headers-{release}")


def build(package: str, version: str) -> tuple[str, Path]:
    """The release, and a directory laid out like a Debian kernel's."""
    key = hashlib.sha256(repr((version, _options(), UNCHECKED)).encode()).hexdigest()[:12]
    root = cache.entry(f"debug-{key}", lambda entry, scratch: _fill(package, entry, scratch))
    return next((root / "lib/modules").iterdir()).name, root
