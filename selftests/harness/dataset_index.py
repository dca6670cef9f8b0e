# SPDX-License-Identifier: GPL-2.0
"""Reads a dataset's index of version 3 by Documentation/dataset-format.rst, and not by the tool."""

import base64
import io
import struct
import zlib
from types import SimpleNamespace

from lab import Node

from .checks import equal

DIRECTORY, FILE, SYMLINK, HARDLINK, CHAR, BLOCK, UNREADABLE = 0, 1, 2, 3, 4, 5, 8
EXTRAS, SPARSE, BUSY, CHECK, MOUNT, SUM, PROOF = 16, 32, 64, 128, 256, 512, 1024
SUM_SIZES = (0, 16, 32, 16, 4)
SECTOR = 512


class _Reader(io.BytesIO):
    def number(self) -> int:
        byte, = self.read(1)
        return byte if byte < 0x80 else byte & 0x7f | self.number() << 7

    def step(self) -> int:
        number = self.number()
        return number >> 1 ^ -(number & 1)

    def text(self) -> str:
        return b"".join(iter(lambda: self.read(1), b"\0")).decode()


class Index:
    """The footer's fields, and the entries by their paths; the root's is ""."""

    def __init__(self, node: Node, device: str) -> None:
        self.node, self.device = node, device
        end = int(node.read(f"/sys/block/{device.removeprefix('/dev/')}/size")) * SECTOR
        (magic, version, _, archive_size, offset, index_size, count, crc, self.boot,
         patterns, _, self._algorithm) = struct.unpack_from(
            "<8sIIQQQIIQQQI", self._bytes(end - SECTOR, SECTOR))
        index = self._bytes(offset, end - offset)[:index_size]
        equal((magic, version, zlib.crc32(index)), (b"NVWANSET", 3, crc))
        self._reader = _Reader(index)
        self._inode = self._device = self._end = 0
        self._check = archive_size
        self._names: list[str] = []
        self.entries = dict(self._entry() for _ in range(count))
        equal(index_size - self._reader.tell(), patterns)
        self.excludes = self._reader.read().decode().split("\0")[:-1]

    def _bytes(self, offset: int, size: int) -> bytes:
        """By one read, past the cache, so that it touches no file."""
        data = base64.b64decode(self.node.out(f"dd if={self.device} iflag=direct,skip_bytes "
                                              f"bs={size} count=1 skip={offset} | base64"))
        equal(len(data), size)
        return data

    def _entry(self) -> tuple[str, SimpleNamespace]:
        read = self._reader
        kind, depth = read.number(), read.number()
        self._names[depth:] = [read.text()]
        mode, *_ = (read.number() for _ in range(5))
        entry = SimpleNamespace(type=kind & 15, mode=mode, busy=bool(kind & BUSY), check=0,
                                mount=bool(kind & MOUNT), xattrs={})
        self._details(entry)
        entry.sum = read.read(SUM_SIZES[self._algorithm] if kind & SUM else 0).hex()
        entry.proof = read.read(16 if kind & PROOF else 0).hex()
        if kind & CHECK:
            entry.check, self._check = self._check, self._check + SECTOR
        for _ in range(read.number() if kind & EXTRAS else 0):
            name = read.text()
            entry.xattrs[name] = read.read(read.number())
        for _ in range(2 * read.number() if kind & SPARSE else 0):
            read.number()
        return "/".join(self._names[1:]), entry

    def _details(self, entry: SimpleNamespace) -> None:
        read = self._reader
        if entry.type in (DIRECTORY, FILE):
            entry.inode = self._inode = (self._inode + read.step()) % 2**64
        if entry.type == DIRECTORY:
            entry.device = self._device = (self._device + read.step()) % 2**64
        elif entry.type == FILE:
            entry.size, entry.stamp = read.number(), read.number()
            if entry.size:
                entry.offset = self._end + SECTOR * read.number()
                self._end = entry.offset + entry.size + -entry.size % SECTOR
        elif entry.type == SYMLINK:
            read.text()
        for _ in range({HARDLINK: 1, CHAR: 2, BLOCK: 2, UNREADABLE: 1}.get(entry.type, 0)):
            read.number()

    @property
    def stamps(self) -> dict[str, int]:
        return {path: entry.stamp for path, entry in self.entries.items() if entry.type == FILE}

    def read(self, path: str) -> str:
        """A command that prints the file from the device, past the cache."""
        entry = self.entries[path]
        return (f"dd if={self.device} iflag=direct,skip_bytes,count_bytes bs=1M status=none "
                f"skip={entry.offset} count={entry.size + -entry.size % SECTOR} of=/tmp/read && "
                f"head -c {entry.size} /tmp/read")

    def changed(self) -> list[str]:
        """The files whose check sectors are not zeroes, by one read of them all."""
        paths = [path for path, entry in self.entries.items() if entry.check]
        sectors = self._bytes(self.entries[paths[0]].check, SECTOR * len(paths))
        assert not any(byte for at, byte in enumerate(sectors) if at % SECTOR), sectors
        return [path for path, first in zip(paths, sectors[::SECTOR]) if first]
