# SPDX-License-Identifier: GPL-2.0
"""A clock that runs slow, so that a guest sees a link faster than the emulator."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import host
from .errors import LabError

FACTOR_MAX = 10_000
# The emulated TSC is the host's own, which nothing can slow. ACPI's timer is QEMU's.
KERNEL_ARGUMENTS = "tsc=unstable clocksource=acpi_pm"


class SlowClock:
    """Runs at the real rate until it is told otherwise."""

    def __init__(self, directory: Path) -> None:
        self._library, self._file = directory / "slow_clock.so", directory / "factor"
        host.run("gcc", "-shared", "-fPIC", "-O2", "-Wall", "-Werror", "-o", self._library,
                 Path(__file__).with_name("slow_clock.c"))
        self._file.touch()
        self.set(1)

    @property
    def wrapper(self) -> list[str]:
        """What goes before QEMU's command."""
        return ["env", f"LD_PRELOAD={self._library}", f"LAB_CLOCK={self._file}"]

    def set(self, factor: int) -> None:
        """From now on, a guest's second takes that many real ones."""
        if not 1 <= factor <= FACTOR_MAX:
            raise LabError(f"the clock can be slowed by a factor from 1 to {FACTOR_MAX}")
        with self._file.open("r+b") as file:
            file.write(struct.pack("I", factor))
        self.factor = factor

    @contextmanager
    def slowed(self, factor: int) -> Iterator[None]:
        before = self.factor
        self.set(factor)
        try:
            yield
        finally:
            self.set(before)
