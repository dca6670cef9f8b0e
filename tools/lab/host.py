# SPDX-License-Identifier: GPL-2.0
"""Directories, locks and commands on the machine that runs the lab."""

import fcntl
import os
import platform
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .errors import LabError

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SHARE = BUILD / "lab/share"  # /lab/share in a guest, read-only
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nvwan"
DEBIAN_12, DEBIAN_13 = "bookworm", "trixie"
RELEASE = platform.freedesktop_os_release().get("VERSION_CODENAME")


def environment() -> dict[str, str]:
    """A plain locale, the sbin directories, and nothing from a calling make."""
    env = {name: value for name, value in os.environ.items()
           if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "ARGS", "KDIR")}
    return env | {"LC_ALL": "C", "PATH": env.get("PATH", os.defpath) + ":/usr/sbin"}


def run(*argv: str | Path, cwd: Path = ROOT, stdin: str = "", quiet: bool = False) -> str:
    """Return a command's output, or raise with all that it printed. Quiet forbids any."""
    words = [str(word) for word in argv]
    try:
        done = subprocess.run(words, cwd=cwd, env=environment(), input=stdin,
                              capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise LabError(f"{words[0]} is not installed: run 'make deps'") from None
    if done.returncode or (quiet and (done.stdout or done.stderr)):
        raise LabError(f"{shlex.join(words)}: status {done.returncode}\n"
                       f"{done.stdout}{done.stderr}")
    return done.stdout


@contextmanager
def locked(path: Path, shared: bool = False) -> Iterator[None]:
    """Lock against other processes and other threads alike."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


@contextmanager
def machine(alone: bool) -> Iterator[None]:
    """Share this machine with the user's other labs, or have it alone. Does not nest."""
    with ExitStack() as stack:
        # flock has no queue: without the gate, overlapping labs would starve a benchmark.
        with locked(CACHE / "gate.lock"):
            stack.enter_context(locked(CACHE / "machine.lock", shared=not alone))
        yield
