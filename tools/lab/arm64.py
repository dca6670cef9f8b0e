# SPDX-License-Identifier: GPL-2.0
"""Debian for arm64, unpacked into the cache: a guest's programs, and libraries to build against."""

import functools
from pathlib import Path

from . import apt, system

PREFIX = "aarch64-linux-gnu-"
PROGRAMS = """attr curl dmsetup e2fsprogs fdisk iproute2 iputils-ping libarchive-tools nvme-cli
    procps xfsprogs""".split()


def apt_options() -> tuple[str, ...]:
    return apt.options(architecture="arm64")


@functools.cache
def root() -> Path:
    libraries = [name for name in system.listed("build") if name.endswith("-dev")]
    return system.unpack("arm64", apt_options(), [*PROGRAMS, *libraries])


def make_arguments() -> list[str]:
    top = root()
    found = f"{top}/usr/lib/{PREFIX.rstrip('-')}/pkgconfig:{top}/usr/share/pkgconfig"
    # The compiler's own libc is of another patch level, and its headers must not mix with these.
    headers = f"-isystem {top}/usr/include/{PREFIX.rstrip('-')} -isystem {top}/usr/include"
    return ["ARCH=arm64", f"CROSS_COMPILE={PREFIX}", f"CPPFLAGS=--sysroot={top} {headers}",
            f"LDFLAGS=--sysroot={top}",
            f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={top} PKG_CONFIG_LIBDIR={found} pkg-config"]
