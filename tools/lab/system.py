# SPDX-License-Identifier: GPL-2.0
"""A Debian system other than this machine's, unpacked into the cache and never installed.

It gives a guest its programs, and a build its compiler or its libraries.
"""

import functools
import hashlib
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from . import apt, cache, host

# What every Debian machine has, or what the lab's own machine has for other reasons.
BASE = """bash bsdutils coreutils dash diffutils findutils grep gzip hostname kmod libc-bin mawk
    mount perl-base python3 sed tar util-linux""".split()
# The packages' scripts, which are not run, would make these links.
ALTERNATIVES = {"awk": "mawk", "cc": "gcc"}


def listed(name: str) -> list[str]:
    """The packages in a file of the folder "packages"."""
    return Path(__file__).with_name("packages").joinpath(name).read_text().split()


def _merge_usr(root: Path) -> None:
    for name in ("bin", "sbin", "lib", "lib64"):
        if (root / name).is_dir() and not (root / name).is_symlink():
            host.run("cp", "-alfT", root / name, root / "usr" / name)
            shutil.rmtree(root / name)
        if not (root / name).is_symlink():
            (root / name).symlink_to(f"usr/{name}")
    # A cross linker would follow these to this machine's own libraries.
    for link in root.glob("usr/lib/*-linux-gnu/*.so*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            inside = (root / target.relative_to("/")).resolve()
            link.symlink_to(os.path.relpath(inside, link.parent))


def unpack(name: str, options: Sequence[str], packages: Sequence[str]) -> Path:
    """The root of a system that has these packages, BASE, and all that they need."""
    def fill(entry: Path, scratch: Path) -> None:
        print(f"# downloading Debian for {name}", file=sys.stderr, flush=True)
        (scratch / "partial").mkdir(parents=True)
        host.run("apt-get", *options, f"-oDir::Cache::Archives={scratch}", "install", "--yes",
                 "--download-only", "--no-install-recommends", *BASE, *packages)
        cache.extract(list(scratch.glob("*.deb")), entry)
        _merge_usr(entry)
        for link, program in ALTERNATIVES.items():
            (entry / "usr/bin" / link).symlink_to(program)

    key = hashlib.sha256(repr((BASE, packages)).encode()).hexdigest()[:12]
    return cache.entry(f"{name}-{key}", fill)


def _whole(release: str, *more: str) -> Path:
    """Enough to build, to run sparse, and to be a guest."""
    return unpack(release, apt.options(release),
                  [*listed("build"), *listed("guest"), "cpio", "perl", "sparse", "xz-utils", *more])


@functools.cache
def debian_12() -> Path:
    return _whole(host.DEBIAN_12, "libelf1")


@functools.cache
def debian_13() -> Path:
    return _whole(host.DEBIAN_13, "libdw1t64", "ktls-utils", "keyutils", "openssh-server",
                  "openssh-client", "nftables", "tcpdump")


def wrapper(root: Path) -> list[str]:
    """What goes before a command so that it finds that system's /usr, and all else as it is."""
    return ["bwrap", "--dev-bind", "/", "/", "--ro-bind", f"{root}/usr", "/usr",
            "--ro-bind", "/dev/null", "/etc/ld.so.cache", "--setenv", "PATH", "/usr/bin:/usr/sbin"]
