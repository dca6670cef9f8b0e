# SPDX-License-Identifier: GPL-2.0
"""Copies of the programs and libraries that a guest starts most often, for its initramfs.

9p asks QEMU at every open and for every symlink, however much it has cached, and those round
trips are much of what it costs an emulated guest to start a program.
"""

import re
import shutil
from pathlib import Path

from . import host

OFTEN = """sh blockdev cat chmod cmp cp cut date dd find grep head ip ln losetup ls md5sum mkdir
    modprobe mount mv nvme pgrep ping readlink rm rmdir rmmod sed sleep sort ss stat tc touch tr
    truncate umount wc""".split()
ENVIRONMENT = "LD_LIBRARY_PATH=/lab/lib"
LIBRARIES = "usr/lib/x86_64-linux-gnu"
LOADER = "ld-linux-x86-64.so.2"


def _follow(system: Path, path: Path) -> Path:
    """An absolute link starts from that system's root, not from this machine's."""
    while path.is_symlink():
        target = path.readlink()
        path = system / target.relative_to("/") if target.is_absolute() else path.parent / target
    return path


def _needed(files: list[Path]) -> set[str]:
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", host.run("readelf", "-d", *files)))


def install(root: Path, system: Path, own: list[Path]) -> None:
    """Those programs of an x86-64 system, with the libraries that they and our own need.

    The guest looks in /lab/bin and /lab/lib first, and finds all else in /usr.
    """
    files = list(own)
    for name in OFTEN:
        found = (_follow(system, system / place / name) for place in ("usr/bin", "usr/sbin"))
        if file := next(filter(Path.is_file, found), None):
            files.append(Path(shutil.copy(file, root / "lab/bin" / name)))
    seen = {LOADER}
    while files:
        names = _needed(files) - seen
        seen |= names
        files = [Path(shutil.copy(file, root / "lab/lib" / name)) for name in names
                 if (file := _follow(system, system / LIBRARIES / name)).is_file()]
    (root / "lib64").unlink()
    (root / "lib64").mkdir()
    shutil.copy(_follow(system, system / LIBRARIES / LOADER), root / "lib64" / LOADER)
