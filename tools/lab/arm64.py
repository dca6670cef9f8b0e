# SPDX-License-Identifier: GPL-2.0
"""Debian for arm64, unpacked into the cache: a guest's programs, and libraries to build against."""

import functools
import hashlib
import os
import shutil
import sys
from pathlib import Path

from . import cache, host

PREFIX = "aarch64-linux-gnu-"
PACKAGES = """
    bash coreutils dash diffutils findutils grep gzip mawk mount sed tar util-linux libc-bin
    attr curl dmsetup e2fsprogs fdisk iproute2 iputils-ping kmod libarchive-tools nvme-cli procps
    python3 xfsprogs
    libblkid-dev libbpf-dev libinih-dev libjson-c-dev libkmod-dev libmicrohttpd-dev
    libnl-genl-3-dev uuid-dev zlib1g-dev""".split()


@functools.cache
def apt_options() -> tuple[str, ...]:
    """With package lists of its own, so that the machine gains no foreign architecture."""
    apt = host.CACHE / "apt-arm64"
    options = ("-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64", f"-oDir::Cache={apt}",
               f"-oDir::State::Lists={apt}/lists", "-oDir::State::status=/dev/null",
               f"-oDir::State::extended_states={apt}/states", "-oDebug::NoLocking=true")
    with host.locked(host.CACHE / "apt-arm64.lock"):
        for name in ("lists", "archives"):
            (apt / name / "partial").mkdir(parents=True, exist_ok=True)
        host.run("apt-get", *options, "update")
    return options


def _merge_usr(root: Path) -> None:
    for name in ("bin", "sbin", "lib"):
        host.run("cp", "-alfT", root / name, root / "usr" / name)
        shutil.rmtree(root / name)
        (root / name).symlink_to(f"usr/{name}")
    # The linker would follow these to this machine's own libraries.
    for link in (root / "usr/lib" / PREFIX.rstrip("-")).glob("*.so*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            inside = (root / target.relative_to("/")).resolve()
            link.symlink_to(os.path.relpath(inside, link.parent))


def _fill(entry: Path, scratch: Path) -> None:
    print("# downloading Debian for arm64", file=sys.stderr, flush=True)
    (scratch / "partial").mkdir(parents=True)
    host.run("apt-get", *apt_options(), f"-oDir::Cache::Archives={scratch}", "install", "--yes",
             "--download-only", "--no-install-recommends", *PACKAGES)
    cache.extract(list(scratch.glob("*.deb")), entry)
    _merge_usr(entry)
    (entry / "usr/bin/awk").symlink_to("mawk")


@functools.cache
def system() -> Path:
    return cache.entry(f"arm64-{hashlib.sha256(repr(PACKAGES).encode()).hexdigest()[:12]}", _fill)


def make_arguments() -> list[str]:
    root = system()
    found = f"{root}/usr/lib/{PREFIX.rstrip('-')}/pkgconfig:{root}/usr/share/pkgconfig"
    # The compiler's own libc is of another patch level, and its headers must not mix with these.
    headers = f"-isystem {root}/usr/include/{PREFIX.rstrip('-')} -isystem {root}/usr/include"
    return ["ARCH=arm64", f"CROSS_COMPILE={PREFIX}", f"CPPFLAGS=--sysroot={root} {headers}",
            f"LDFLAGS=--sysroot={root}",
            f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={root} PKG_CONFIG_LIBDIR={found} pkg-config"]
