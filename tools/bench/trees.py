# SPDX-License-Identifier: GPL-2.0
"""The directory trees that are moved, and the file systems under them."""

import functools
import tempfile
from pathlib import Path

from lab import GiB, Lab, MiB, Node, host, kernel, null_drive

SOURCE, TARGET = "/mnt/source/tree", "/mnt/target/tree"
SMALL_FILES = 25_000


@functools.cache
def _headers_image() -> str:
    """An ext4 image with enough copies of the kernel's headers. Returns its path in a guest."""
    newest = kernel.get(kernel.NEWEST)
    image = host.SHARE / f"headers-{newest.release}.ext4"
    if not image.exists():
        include, = newest.headers.parent.glob("*-common/include")
        count = sum(path.is_file() and not path.is_symlink() for path in include.rglob("*"))
        with tempfile.TemporaryDirectory(dir=host.SHARE) as scratch:
            tree = Path(scratch, "root/tree")
            tree.mkdir(parents=True)
            for copy in range(-(-SMALL_FILES // count)):
                host.run("rsync", "-a", "--no-links", f"{include}/", tree / str(copy))
            host.run("mke2fs", "-qt", "ext4", "-b", "4096", "-N", "50000", "-d", tree.parent,
                     f"{scratch}/image", "480M")
            Path(scratch, "image").rename(image)
    return f"/lab/share/{image.name}"


def _mount(node: Node, what: str, tree: str) -> None:
    node.run(f"mkdir {Path(tree).parent}; mount {what} {Path(tree).parent}; mkdir -p {tree}")


def in_memory(node: Node, tree: str) -> None:
    _mount(node, "-t tmpfs -o size=90%,nr_inodes=0,mode=755 none", tree)


def on_ext4(lab: Lab, size: int = 2 * GiB) -> str:
    """Makes the target, on a drive in memory. Returns the drive."""
    drive = null_drive(lab.near, size, memory_backed=1)
    lab.near.run(f"mkfs.ext4 -q -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 {drive}")
    _mount(lab.near, drive, TARGET)
    return drive


def headers(lab: Lab) -> None:
    """Makes the source, on ext4, and reads it into the cache."""
    drive = null_drive(lab.far, 512 * MiB, memory_backed=1)
    lab.far.run(f"dd if={_headers_image()} of={drive} bs=4M oflag=direct conv=sparse", timeout=300)
    _mount(lab.far, f"-o noatime {drive}", SOURCE)
    lab.far.run(f"tar -C {SOURCE} -c . | wc -c", timeout=300)


def count(node: Node, tree: str) -> int:
    return int(node.out(f"find {tree} -type f | wc -l", 300))
