# SPDX-License-Identifier: GPL-2.0
"""Drives and files to move."""

import itertools

from .errors import LabError
from .node import Node

KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30

_serial = itertools.count()


def random_file(node: Node, path: str, size: int, seed: int = 1) -> str:
    """Fill a file, or the start of a device. The same seed gives the same bytes."""
    node.run(f"lab-random {size} {seed} >{path}")
    return path


def ram_drive(node: Node, size: int = 16 * MiB, seed: int | None = 1,
              block_size: int = 512) -> str:
    """A loop device over memory that holds random bytes, or zeroes if seed is None."""
    file = f"/tmp/.drive{next(_serial)}"
    fill = f"truncate -s {size} {file}" if seed is None else f"lab-random {size} {seed} >{file}"
    return node.out(f"{fill}; losetup --find --show --partscan -b {block_size} {file}")


def add_partition(node: Node, drive: str, start: int, size: int) -> None:
    """Tells the kernel of a first partition, and writes no table."""
    # These are BLKPG, its operation to add, and the two structures of linux/blkpg.h.
    node.run("python3 -IS -", stdin=f"""import array, fcntl, struct
part = array.array("B", struct.pack("qqi132x", {start}, {size}, 1))
request = struct.pack("iiiP", 1, 0, len(part), part.buffer_info()[0])
fcntl.ioctl(open("{drive}"), 0x1269, request)""")


def null_drive(node: Node, size: int = 1024 * GiB, **attributes: int | str) -> str:
    """A null_blk device, which costs no time or memory. Attributes are those of its configfs."""
    name = f"nullb{next(_serial)}"
    settings: dict[str, int | str] = {
        "size": size // MiB, "blocksize": 4096, "irqmode": 0, **attributes, "power": 1}
    node.run("\n".join([
        "[ -d /sys/module/null_blk ] || modprobe null_blk nr_devices=0",
        f"mkdir /sys/kernel/config/nullb/{name}; cd /sys/kernel/config/nullb/{name}",
        *(f"echo {value} >{key}" for key, value in settings.items())]))
    return f"/dev/{name}"


def slow_drive(node: Node, mbps: int, size: int = 1024 * GiB, **attributes: int | str) -> str:
    """A null_blk device that moves a little under mbps MiB a second."""
    # null_blk grants bytes in ticks of 20 ms, and never starts a request larger than one grant.
    if mbps < 2:
        raise LabError("a slow drive needs at least 2 MiB/s")
    return null_drive(node, size, mbps=mbps, max_sectors=64, **attributes)


def digest(node: Node, path: str, size: int | None = None) -> str:
    """A checksum of a file or device, or of its first bytes, read past any stale cache."""
    limit = "" if size is None else f"count={size} iflag=count_bytes"
    result = node.run(f"[ ! -b {path} ] || blockdev --flushbufs {path}\n"
                      f"{{ dd if={path} bs=1M {limit} status=none || kill $$; }} | md5sum",
                      timeout=120)
    return result.stdout.split()[0]
