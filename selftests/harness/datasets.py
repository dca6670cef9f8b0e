# SPDX-License-Identifier: GPL-2.0
"""Exporting trees, comparing them, and forging datasets that no export would make."""

import base64
import struct
import zlib
from typing import Any, NamedTuple

from lab import NQN, Lab, MiB, Node, ram_drive

from .checks import equal

URL = f"nvme+tcp://far/{NQN}"
DIRECTORY, FILE, SYMLINK, HARDLINK, UNREADABLE = 0, 1, 2, 3, 8
SECTOR = 512


def export(lab: Lab, directory: str = "tree", options: str = "") -> Any:
    """Returns the new namespace. With one guest, its device is a source too."""
    result = lab.far.run(f"nvwan -j export add {directory} -n {NQN} -a far --allow-any {options}")
    return result.json()["exports"][0]["namespaces"][-1]


def fetch(node: Node, arguments: str, before: str = "") -> Any:
    return node.run(f"{before} nvwan -j fetch {arguments}").json()["job"]


def new_file_system(node: Node, directory: str, kind: str, options: str = "rw") -> str:
    """The kind may have mkfs's options. Returns the command that mounts it anew."""
    drive = ram_drive(node, 48 * MiB, seed=None)
    mount = f"mount -o {options} {drive} {directory}"
    node.run(f"mkfs.{kind} {drive}; {mount}")
    return f"umount {directory}; {mount}"


def listing(node: Node, directory: str) -> list[str]:
    """Each entry's name, type, mode, time and link, and a file's links and checksum."""
    return node.out(f"""cd {directory}
        {{ find . -printf '%p %y %m %T@ %l' ! -type d -printf ' %n %s' , -printf '\\n'
           find . -type f -size +0 ! -name deep -exec cksum {{}} +; }} |
        LC_ALL=C sort | cat -v""").splitlines()


def identical(lab: Lab, copy: str, original: str = "tree") -> None:
    got, expected = listing(lab.near, copy), listing(lab.far, original)
    assert len(expected) > 1, expected
    equal(sorted(set(got) ^ set(expected))[:10], [])


class Entry(NamedTuple):
    kind: int
    depth: int
    name: bytes
    detail: bytes | int = b""  # contents, a target, a first name's number or an error
    mode: int = 0o755


def _number(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + _number(value >> 7)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % SECTOR)


def image(*entries: Entry, version: int = 1, incomplete: bool = False) -> bytes:
    """The root comes by itself. All times are 0."""
    archive = index = b""
    for kind, depth, name, detail, mode in (Entry(DIRECTORY, 0, b""), *entries):
        index += bytes([kind]) + _number(depth) + name + b"\0" + _number(mode) + bytes(4)
        if isinstance(detail, int):
            index += _number(detail)
        elif kind == SYMLINK:
            index += detail + b"\0"
        elif kind == FILE:
            index += _number(len(detail)) + bytes(2 if detail else 1)
            archive += _padded(detail)
    footer = struct.pack("<8sIIQQQII460x", b"NVWANSET", version, incomplete, len(archive),
                         len(archive), len(index), 1 + len(entries), zlib.crc32(index))
    return archive + _padded(index) + footer + struct.pack("<I", zlib.crc32(footer))


def device_of(node: Node, data: bytes) -> str:
    return node.run("file=$(mktemp); base64 -d >$file; losetup -f --show $file",
                    stdin=base64.b64encode(data).decode()).stdout.strip()
