# SPDX-License-Identifier: GPL-2.0
"""The scenarios of datasets: small files, a second run, large files, and growth."""

import time
from functools import partial

from lab import GiB, Lab, LabError, MiB, Setup, Timeout, null_drive

from . import trees
from .contenders import NVWAN, wait_for_lanes
from .course import Course
from .meter import WARM_UP, WINDOW, meminfo, writes_to
from .movers import GRIDFTP, MOVERS, NQN, NVME_PORT, RSYNC, Load, Mover, nvwan
from .race import require_equal
from .scenario import SLOWDOWN, Bar, Scenario, SharedRun
from .trees import SOURCE, TARGET
from .windows import COPY_SIZE, copy_rate

PATIENCE = 120  # seconds, after which a mover's time is scaled by the files that have arrived
FEW, MANY, IN_DIRECTORY = 100_000, 1_000_000, 1000
LARGE_FILE = 128 * MiB
MANY_FILES = Load(0, trees.SMALL_FILES)


def _timed_ms(lab: Lab, mover: Mover, patience: float = PATIENCE) -> float:
    start = lab.near.now()
    if mover.on_far:
        lab.far.run(mover.on_far, patience)
    lab.near.start(mover.on_near).wait(patience)
    return (lab.near.now() - start) * 1000


def _connect(lab: Lab) -> str:
    return lab.near.out(f"nvwan connect -a {lab.far.addr} -s {NVME_PORT} -n {NQN}")


def _connect_ms(lab: Lab) -> float:
    start = lab.near.now()
    _connect(lab)
    return (lab.near.now() - start) * 1000


def _change_some(lab: Lab) -> None:
    lab.far.run(f"find {SOURCE} -type f | sort | sed -n 0~100p |\n"
                "while read -r file; do echo changed >>$file; done; sync")


def _again_ms(lab: Lab, mover: Mover, contender: str, patience: float = PATIENCE) -> float:
    """nvwan's bar is rsync's time and a connect, so what counts is its time without one."""
    return _timed_ms(lab, mover, patience) - (_connect_ms(lab) if contender == NVWAN else 0)


def small_files(lab: Lab, contender: str) -> dict[str, float]:
    trees.headers(lab)
    trees.on_ext4(lab)
    course = Course.of(lab, SOURCE, TARGET)
    with MOVERS[contender](course, MANY_FILES) as mover:
        try:
            first = _timed_ms(lab, mover)
        except Timeout:
            lab.history[-1].kill()
            share = max(trees.count(lab.near, TARGET), 1) / trees.count(lab.far, SOURCE)
            return {"first": PATIENCE * 1000 / share}
        require_equal(course)

        _change_some(lab)
        second = _again_ms(lab, mover, contender)
        require_equal(course)
        return {"first": first, "second": second}


def again_slowed(lab: Lab, contender: str) -> float:
    trees.headers(lab)
    trees.on_ext4(lab)
    course = Course.of(lab, SOURCE, TARGET)
    with MOVERS[contender](course, MANY_FILES) as mover:
        _timed_ms(lab, mover, SLOWDOWN * PATIENCE)
        _change_some(lab)
        with lab.clock.slowed(SLOWDOWN):
            lab.link.verify()
            second = _again_ms(lab, mover, contender, SLOWDOWN * PATIENCE)
        require_equal(course)
        return second


def large_files(lab: Lab, _: str) -> float:
    trees.in_memory(lab.far, SOURCE)
    lab.far.run(f"cd {SOURCE}; lab-random {LARGE_FILE} 1 >0\n"
                f"for n in $(seq {COPY_SIZE // LARGE_FILE}); do cp 0 $n; done", 300)
    drive, course = trees.on_ext4(lab), Course.of(lab, SOURCE, TARGET)
    with nvwan(course, MANY_FILES) as mover:
        lab.far.run(mover.on_far)
        device = _connect(lab)
        wait_for_lanes(lab)
        fetch = lab.near.start(f"nvwan fetch {device} {TARGET}")
        rate = writes_to(lab.near, drive, fetch).mbit(WARM_UP, WINDOW)
        fetch.wait()
    require_equal(course)
    return rate


def read_only(lab: Lab, _: str) -> float:
    source, drive = null_drive(lab.far, COPY_SIZE), null_drive(lab.near, 2 * GiB)
    lab.far.run(f"nvwan export add {source} --read-only -n {NQN} -a {lab.far.addr} -s {NVME_PORT} "
                "--allow-any")
    return copy_rate(lab, _connect(lab), drive, drive)


def _kernel_bytes(lab: Lab) -> int:
    """What the kernel cannot reclaim."""
    return meminfo(lab.far, "SUnreclaim", "VmallocUsed")


def _fill(lab: Lab, files: int) -> None:
    lab.far.run(f"lab-random {100 * IN_DIRECTORY} 1 >/tmp/seed; cd {SOURCE}\n"
                f"seq {files // IN_DIRECTORY} | xargs -P 2 -I N sh -c "
                "'[ -d N ] || { mkdir N; split -b 100 -a 3 /tmp/seed N/sample-of-a-run.; }'", 900)


def _move_measured(lab: Lab, mover: Mover, files: int) -> tuple[float, float, float]:
    """Milliseconds, and bytes a file at the source and at the target."""
    _fill(lab, files)
    before, start = _kernel_bytes(lab), time.monotonic()
    lab.far.run(f"/usr/bin/time -o /tmp/far -f %M {mover.on_far}", 900)
    kept = _kernel_bytes(lab) - before
    lab.near.run(f"/usr/bin/time -o /tmp/near -f %M {mover.on_near}-{files}", 1800)
    took = (time.monotonic() - start) * 1000
    if trees.count(lab.near, f"{TARGET}-{files}") != files:
        raise LabError("not every file arrived")
    lab.far.run(f"nvwan export del -n {NQN}")
    return (took, (int(lab.far.read("/tmp/far")) * 1024 + kept) / files,
            int(lab.near.read("/tmp/near")) * 1024 / files)


def growth(lab: Lab, _: str) -> dict[str, float]:
    trees.in_memory(lab.far, SOURCE)
    trees.in_memory(lab.near, TARGET)
    with nvwan(Course.of(lab, SOURCE, TARGET), MANY_FILES) as mover:
        few, *held = _move_measured(lab, mover, FEW)
        many, source, target = _move_measured(lab, mover, MANY)
    return {"time": 100 * (many / MANY) / (few / FEW), "source": source, "target": target,
            "memory": 100 * max(source / held[0], target / held[1])}


_SMALL, _GROWTH = SharedRun(small_files), SharedRun(growth)
_scenario = partial(Scenario, rtt_ms=100, contenders=(NVWAN,),
                    setup=Setup(benchmark=True, memory=8 * GiB))
_growth = partial(_scenario, rounds=1, setup=Setup(benchmark=True, memory=16 * GiB))
_per_file = partial(_growth, bars=(Bar(300, at_most=True),), unit="B/file")

SCENARIOS = (
    _scenario("files-small", _SMALL.figure("first"),
              (Bar(1 / 1.25, of=RSYNC, at_most=True), Bar(1 / 10, of=GRIDFTP, at_most=True)),
              unit="ms", contenders=(NVWAN, RSYNC, GRIDFTP)),
    _scenario("files-again", _SMALL.figure("second"), (Bar(1, of=RSYNC, at_most=True),), unit="ms",
              contenders=(NVWAN, RSYNC)),
    _scenario("files-again-slowed", again_slowed, (Bar(1, of=RSYNC, at_most=True),), unit="ms",
              contenders=(NVWAN, RSYNC),
              setup=Setup(benchmark=True, memory=8 * GiB, slow_clock=True)),
    _scenario("files-large", large_files, (Bar(900),)),
    _scenario("read-only", read_only, (Bar(900),)),
    _growth("growth-time", _GROWTH.figure("time"), (Bar(100, at_most=True),), unit="%"),
    _growth("growth-memory", _GROWTH.figure("memory"), (Bar(100, at_most=True),), unit="%"),
    _per_file("growth-source", _GROWTH.figure("source")),
    _per_file("growth-target", _GROWTH.figure("target")),
)
