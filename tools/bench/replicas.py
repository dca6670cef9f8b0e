# SPDX-License-Identifier: GPL-2.0
"""What it costs to keep a replica current, and how soon it is."""

import time
from dataclasses import dataclass
from functools import partial

from lab import GiB, Lab, LabError, MiB, Setup, wait_for

from . import trees
from .contenders import NVWAN
from .course import LONG, Course
from .movers import MOVERS, RSYNC, Load, Mover, nvwan
from .race import require_equal
from .scenario import SLOWDOWN, Bar, Scenario, SharedRun
from .trees import SOURCE, TARGET

PART = 64 * MiB
INTERVAL = 3  # seconds
IDLE_CYCLES, ARRIVALS = 4, 3
WIRE = "cat /sys/class/net/wan0/statistics/[rt]x_bytes"


@dataclass(frozen=True)
class Change:
    make: str    # commands in the source, for the first transfer and for the second
    change: str
    options: dict[str, str]  # of the second transfer, by contender
    published: str = ""


ONE_FILE = f"lab-random {GiB} 1 >file"
CHANGES = {
    "append": Change(ONE_FILE, "lab-random 1024 2 >>file", {NVWAN: "", RSYNC: "--no-whole-file"}),
    "rename": Change(f"mkdir old; lab-random {GiB} 1 | split -b {PART} - old/", "mv old new",
                     {NVWAN: "--delete", RSYNC: "--delete"}),
    "verify": Change(ONE_FILE, ":", {NVWAN: "--verify", RSYNC: "--checksum"}, "--checksums xxh128"),
}


def _wire(lab: Lab) -> int:
    return sum(map(int, lab.near.out(WIRE).split()))


def _move(lab: Lab, mover: Mover, options: str = "", published: str = "") -> None:
    if mover.on_far:
        lab.far.run(f"{mover.on_far} {published}", LONG)
    lab.near.run(f"{mover.on_near} {options}", LONG)


def _second_run(change: Change, lab: Lab, contender: str) -> dict[str, float]:
    trees.in_memory(lab.far, SOURCE)
    trees.in_memory(lab.near, TARGET)
    lab.far.run(f"cd {SOURCE}; {change.make}", LONG)
    course = Course.of(lab, SOURCE, TARGET)
    with MOVERS[contender](course, Load(0, 1)) as mover:
        if contender == NVWAN:
            _move(lab, mover, "--no-digest", change.published)
        else:
            lab.near.run(f"cp -a {SOURCE}/. {TARGET}", LONG)
        lab.far.run(f"cd {SOURCE}; {change.change}")
        before, start = _wire(lab), lab.near.now()
        _move(lab, mover, change.options[contender], change.published)
        figures = {"time": lab.near.now() - start, "wire": 100 * (_wire(lab) - before) / GiB}
    require_equal(course)
    return figures


def _arrival(lab: Lab, number: int) -> float:
    """The file is made just after a walk has begun, which is the worst moment."""
    lab.far.run("until [ $(pgrep -cx nvwan-keeper) = 1 ]; do sleep 0.05; done\n"
                "until [ $(pgrep -cx nvwan-keeper) = 2 ]; do sleep 0.05; done; sleep 0.05")
    start, end = map(float, lab.near.out(f"""date +%s.%N; echo new >{SOURCE}/0/0-new-{number}
        until [ -e {TARGET}/0/0-new-{number} ]; do sleep 0.1; done; date +%s.%N""", LONG).split())
    return end - start


def _follow(lab: Lab, _: str) -> dict[str, float]:
    def wait_idle() -> None:
        wait_for(lambda: "up to date" in lab.near.out("nvwan job"), "the replica", LONG, 2)
    trees.headers(lab)
    trees.on_ext4(lab)
    course = Course.of(lab, SOURCE, TARGET)
    with nvwan(course, Load(0, trees.SMALL_FILES)) as mover:
        lab.far.run(mover.on_far)
        follower = lab.near.start(f"exec {mover.on_near} --follow")
        wait_idle()
        with lab.clock.slowed(SLOWDOWN):
            lab.far.run(f"{mover.on_far} --refresh {INTERVAL}s", LONG)
            delays = [_arrival(lab, number) for number in range(ARRIVALS)]
        wait_idle()
        before = _wire(lab)
        time.sleep(IDLE_CYCLES * INTERVAL)
        idle = (_wire(lab) - before) / IDLE_CYCLES / 1024
        if not follower.running:
            raise LabError(f"the follower has ended: {follower.result}")
        lab.near.run("nvwan job cancel")
    require_equal(course)
    return {"delay": max(delays) - INTERVAL, "idle": idle}


def _scenarios() -> list[Scenario]:
    scenario = partial(Scenario, rtt_ms=100, rounds=1, contenders=(NVWAN, RSYNC),
                       setup=Setup(benchmark=True, memory=8 * GiB, slow_clock=True))
    found = []
    for name, change in CHANGES.items():
        run = SharedRun(partial(_second_run, change))
        found += [scenario(f"replica-{name}", run.figure("wire"), (Bar(1, at_most=True),),
                           unit="%"),
                  scenario(f"replica-{name}-time", run.figure("time"), (), unit="s")]
    run = SharedRun(_follow)
    return [*found,
            scenario("follow-delay", run.figure("delay"), (Bar(3, at_most=True),), unit="s",
                     contenders=(NVWAN,)),
            scenario("follow-idle", run.figure("idle"), (Bar(64, at_most=True),), unit="KiB",
                     contenders=(NVWAN,))]


SCENARIOS = tuple(_scenarios())
