# SPDX-License-Identifier: GPL-2.0
"""Payload rates of work that is under way, by the guest's own clock."""

import time
from dataclasses import dataclass
from typing import Any

from lab import LabError, Node, Process, wait_for

WARM_UP, WINDOW = 4, 5  # seconds


@dataclass(frozen=True)
class Meter:
    node: Node
    process: Process
    counter: str  # shell that sets $bytes, with builtins alone so that it takes no time

    def sample(self) -> tuple[float, int]:
        if not self.process.running:
            raise LabError(f"ended before it was measured: {self.process.result}")
        now, count = self.node.out(
            f"{self.counter}; read -r now _ </proc/uptime; echo $now $bytes").split()
        return float(now), int(count)

    def mbit_since(self, sample: tuple[float, int]) -> float:
        (start, first), (end, last) = sample, self.sample()
        return (last - first) * 8e-6 / (end - start)

    def mbit(self, after: float, over: float) -> float:
        """Wait some seconds, then take the mean rate over some more."""
        time.sleep(after)
        first = self.sample()
        time.sleep(over)
        return self.mbit_since(first)


def start_dd(node: Node, device: str) -> Meter:
    """Counts what read() has returned to dd, not what readahead has fetched."""
    process = node.start(f"echo $$; exec dd if={device} of=/dev/null bs=128k")
    pid = wait_for(lambda: process.result.stdout.strip(), "dd to start", interval=0.01)
    return Meter(node, process, f"read -r _ bytes </proc/{pid}/io")


def sectors(drives: list[str], writes: bool) -> str:
    """A counter of what some drives have completed. Their names may have wildcards."""
    disks = " ".join(f"/sys/block/{drive.removeprefix('/dev/')}" for drive in drives)
    return (f"bytes=0; for d in {disks}; do read -r {'_ ' * (6 if writes else 2)}n _ <$d/stat; "
            "bytes=$((bytes + n * 512)); done")


def meminfo(node: Node, *names: str) -> int:
    """The sum of some fields of /proc/meminfo, in bytes."""
    fields = dict(line.split()[:2] for line in node.read("/proc/meminfo").splitlines())
    return 1024 * sum(int(fields[f"{name}:"]) for name in names)


def writes_to(node: Node, drive: str, process: Process) -> Meter:
    return Meter(node, process, sectors([drive], writes=True))


def fio(node: Node, device: str, options: str, after: float, over: float) -> Any:
    """The JSON result of one job of direct I/O."""
    return node.run(f"fio --name=bench --filename={device} --direct=1 --output-format=json "
                    f"--time_based --ramp_time={after * 1000:.0f}ms --runtime={over * 1000:.0f}ms "
                    f"{options}").json()["jobs"][0]
