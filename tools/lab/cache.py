# SPDX-License-Identifier: GPL-2.0
"""Debian packages, unpacked into the user's cache and never installed."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import host
from .errors import LabError

# Part of each entry's name: raise it when an entry's content changes.
VERSION = 1


def unpack(packages: list[str], into: Path, apt_options: Sequence[str] = ()) -> None:
    print("# downloading", *packages, file=sys.stderr, flush=True)
    into.mkdir(exist_ok=True)
    try:
        host.run("apt-get", *apt_options, "download", *packages, cwd=into)
    except LabError as error:
        raise LabError(f"{error}If the package lists are old, run 'apt-get update'.") from None
    extract(list(into.glob("*.deb")), into)


def extract(packages: list[Path], into: Path) -> None:
    """Uses the files up."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda deb: host.run("dpkg-deb", "-x", deb, into), packages))
    for package in packages:
        package.unlink()


def entry(name: str, fill: Callable[[Path, Path], None]) -> Path:
    """The entry of that name. fill(new entry, scratch directory) makes it, all or nothing."""
    path = host.CACHE / f"v{VERSION}-{name}"
    with host.locked(host.CACHE / f"{path.name}.lock"):
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=host.CACHE, prefix="partial-") as scratch:
                new = Path(scratch, "entry")
                new.mkdir()
                fill(new, Path(scratch, "unpacked"))
                new.rename(path)
    return path
