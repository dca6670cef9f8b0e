# SPDX-License-Identifier: GPL-2.0
"""What is measured, on which path, against which bar."""

from collections.abc import Callable
from dataclasses import dataclass

from lab import GiB, Lab, MiB, Setup, controllers, null_drive

from .contenders import ATTACH, NVWAN, STOCK, nvwan_tool, wait_for_lanes
from .meter import fio, start_dd, writes_to

LINK_MBIT = 1000
WARM_UP, WINDOW, RECOVERY = 4, 5, 10  # seconds
COPY_SIZE = 1280 * MiB  # outlasts the warm-up and the window at the link's rate


@dataclass(frozen=True)
class Bar:
    """A limit on nvwan's figure: in the scenario's unit, or as a multiple of another's figure."""

    limit: float
    of: str = ""
    at_most: bool = False

    def __str__(self) -> str:
        return f"{'<=' if self.at_most else '>='} {self.limit:g}" + f" x {self.of}" * bool(self.of)

    def met(self, figures: dict[str, float]) -> bool | None:
        """None if a figure that it needs was not taken."""
        if NVWAN not in figures or (self.of and self.of not in figures):
            return None
        limit = self.limit * figures.get(self.of, 1)
        return figures[NVWAN] <= limit if self.at_most else figures[NVWAN] >= limit


@dataclass(frozen=True)
class Scenario:
    name: str
    measure: Callable[[Lab, str], float]  # of a clean lab and a contender's name
    bar: Bar
    rtt_ms: float = 0
    loss: float = 0
    unit: str = "Mbit/s"
    rounds: int = 1  # the contenders take turns, and each one's median counts
    mbit: float = LINK_MBIT  # of each rail
    setup: Setup = Setup(benchmark=True)
    contenders: tuple[str, ...] = tuple(ATTACH)
    stock_may_fail: bool = False  # which is then a result, not a fault of the run
    more_bars: tuple[Bar, ...] = ()

    @property
    def bars(self) -> tuple[Bar, ...]:
        return (self.bar, *self.more_bars)


def _attach(lab: Lab, contender: str) -> str:
    return ATTACH[contender](lab, null_drive(lab.far))


def dd(lab: Lab, contender: str) -> float:
    return start_dd(lab.near, _attach(lab, contender)).mbit(WARM_UP, WINDOW)


def dd_after_reset(lab: Lab, contender: str) -> float:
    meter = start_dd(lab.near, _attach(lab, contender))
    meter.mbit(0, WARM_UP)
    reset = lab.near.start(f"echo 1 >/sys/class/nvme/{controllers(lab.near)[0]}/reset_controller")
    rate = meter.mbit(RECOVERY, WINDOW)
    reset.wait()
    return rate


def _deep(lab: Lab, contender: str, direction: str) -> float:
    """The stock stack has no copy. fio does only the remote half of one, with a deep queue."""
    job = fio(lab.near, _attach(lab, contender),
              f"--rw={direction} --bs=1M --iodepth=48 --ioengine=libaio", WARM_UP, WINDOW)
    return float(job[direction]["bw_bytes"]) * 8e-6


def pull(lab: Lab, contender: str) -> float:
    if contender != NVWAN:
        return _deep(lab, contender, "read")
    source, drive = nvwan_tool(lab, null_drive(lab.far, COPY_SIZE)), null_drive(lab.near, 2 * GiB)
    wait_for_lanes(lab)
    copy = lab.near.start(f"nvwan copy {source} {drive} --force")
    rate = writes_to(lab.near, drive, copy).mbit(WARM_UP, WINDOW)
    copy.wait()
    return rate


def push(lab: Lab, contender: str) -> float:
    if contender != NVWAN:
        return _deep(lab, contender, "write")
    source, drive = null_drive(lab.near, COPY_SIZE), null_drive(lab.far, 2 * GiB)
    device = nvwan_tool(lab, drive)
    wait_for_lanes(lab)
    copy = lab.near.start(f"nvwan copy {source} {device} --force")
    rate = writes_to(lab.far, drive, copy).mbit(WARM_UP, WINDOW)
    copy.wait()
    return rate


def lan_dd(lab: Lab, contender: str) -> float:
    return start_dd(lab.near, _attach(lab, contender)).mbit(0.5, 1.5)


def lan_latency(lab: Lab, contender: str) -> float:
    job = fio(lab.near, _attach(lab, contender), "--rw=randread --bs=4k --size=1G", 0.3, 1)
    return float(job["read"]["clat_ns"]["percentile"]["50.000000"]) / 1000


SCENARIOS = (
    Scenario("dd-22ms", dd, Bar(850), rtt_ms=22, rounds=3),
    Scenario("dd-100ms", dd, Bar(850), rtt_ms=100),
    Scenario("dd-100ms-loss", dd, Bar(750), rtt_ms=100, loss=0.1),
    Scenario("reset-22ms", dd_after_reset, Bar(850), rtt_ms=22),
    Scenario("reset-100ms", dd_after_reset, Bar(850), rtt_ms=100),
    Scenario("reset-100ms-loss", dd_after_reset, Bar(750), rtt_ms=100, loss=0.1),
    Scenario("pull-100ms", pull, Bar(920), rtt_ms=100),
    Scenario("push-100ms", push, Bar(920), rtt_ms=100),
    Scenario("lan-dd", lan_dd, Bar(0.95, of=STOCK), rounds=11),
    Scenario("lan-latency", lan_latency, Bar(1.05, of=STOCK, at_most=True), unit="us",
             rounds=11),
)
