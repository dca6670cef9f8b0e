# SPDX-License-Identifier: GPL-2.0
"""The sets of files that are raced: one large file, a mixed tree, and files of one size."""

import math
from dataclasses import dataclass

from lab import KiB, MiB, Shell

from .course import LONG

IN_DIRECTORY = 250
EQUAL_FILES_MAX, EQUAL_BYTES_MAX = 2000, 512 * MiB


@dataclass(frozen=True)
class Workload:
    name: str
    groups: tuple[tuple[int, int], ...]  # how many files, of what size

    @property
    def files(self) -> int:
        return sum(count for count, _ in self.groups)

    @property
    def bytes(self) -> int:
        return sum(count * size for count, size in self.groups)

    def scaled(self, factor: float) -> "Workload":
        """A lone file grows, and a tree gets more files."""
        return Workload(self.name, tuple(
            (1, math.ceil(size * factor / MiB) * MiB) if self.files == 1 else
            (math.ceil(count * factor), size)
            for count, size in self.groups))

    def make(self, node: Shell, directory: str, generator: str) -> None:
        """Fill a new directory. The generator is a command that prints {size} random bytes."""
        lines = [f"mkdir {directory}; cd {directory}"]
        for count, size in self.groups:
            for first in range(0, count, IN_DIRECTORY):
                part = f"{size}-{first // IN_DIRECTORY}"
                data = generator.format(size=size * min(count - first, IN_DIRECTORY))
                lines += [f"mkdir {part}; {data} | split -b {size} -d -a 3 - {part}/data."]
        node.run("exec sh -e", LONG, stdin="\n".join([*lines, "chmod -R a+rX .; sync -f ."]))


def equal_files(size: int) -> Workload:
    name = f"{size // MiB}m" if size >= MiB else f"{size // KiB}k"
    return Workload(f"size-{name}", ((min(EQUAL_BYTES_MAX // size, EQUAL_FILES_MAX), size),))


FILE = Workload("file", ((1, 1000 * MiB),))
TREE = Workload("tree", ((4, 128 * MiB), (64, 4 * MiB), (400, 256 * KiB), (1000, 16 * KiB)))
SIZES = tuple(equal_files(size) for size in (16 * KiB, 256 * KiB, 4 * MiB, 64 * MiB))
