# SPDX-License-Identifier: GPL-2.0
"""Gives guests some packages that this machine must not install, because they start servers."""

import hashlib
import re
from collections.abc import Sequence

from . import cache, host
from .topology import Lab


def _missing(packages: Sequence[str]) -> list[str]:
    """Those of them, and of all that they need, that this machine lacks, as NAME=VERSION."""
    plan = host.run("apt-get", "install", "--simulate", "--no-install-recommends", "--no-upgrade",
                    *packages)
    return sorted(f"{name}={version}"
                  for name, version in re.findall(r"^Inst (\S+) \((\S+)", plan, re.M))


def add_packages(lab: Lab, packages: Sequence[str]) -> None:
    """Their files appear in /usr until the guests are switched off, so close the lab afterwards.

    The guests must run this machine's programs. The packages' scripts are not run.
    """
    if not (missing := _missing(packages)):
        return
    key = hashlib.sha256(repr(missing).encode()).hexdigest()[:12]
    unpacked = cache.entry(f"extras-{key}", lambda entry, _: cache.unpack(missing, entry))
    with host.locked(host.SHARE / "extras.lock"):
        host.run("rsync", "-a", f"{unpacked}/usr/", host.SHARE / unpacked.name)
    for node in lab.nodes:
        node.run("modprobe overlay\n"
                 f"mount -t overlay -o lowerdir=/usr:/lab/share/{unpacked.name} none /usr")
