# SPDX-License-Identifier: GPL-2.0
"""How much of the host went to other work while a figure was taken."""

import os
import time
from pathlib import Path

from lab import Lab

NOTABLE = 0.15  # CPUs


def _foreign_seconds(lab: Lab) -> float:
    """CPU time since boot that was stolen from the host, or spent outside the lab's QEMUs."""
    ticks = Path("/proc/stat").read_text().split()[1:9]
    user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, ticks)
    busy = user + nice + system + irq + softirq + steal
    for guest in lab.guests:
        fields = Path(f"/proc/{guest.pid}/stat").read_text().rpartition(")")[2].split()
        busy -= int(fields[11]) + int(fields[12])  # utime and stime
    return busy / os.sysconf("SC_CLK_TCK")


class Noise:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._start, self._before = lab, time.monotonic(), _foreign_seconds(lab)

    def cpus(self) -> float:
        """The mean since this object was made."""
        spent = _foreign_seconds(self._lab) - self._before
        return max(0.0, spent / (time.monotonic() - self._start))
