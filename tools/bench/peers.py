# SPDX-License-Identifier: GPL-2.0
"""The scenarios of whole transfers, against every peer, and of what they cost in CPU time."""

from functools import cache, partial

from lab import GiB, Lab, MiB, Setup, null_drive

from .contenders import NVWAN, TUNED, nvwan_tool, wait_for_lanes
from .course import LONG, Course
from .movers import FILE_MOVERS, GRIDFTP, IPERF, MOVERS, RSYNC, XRDCP, Load
from .race import race
from .scenario import Bar, Scenario, SharedRun
from .workloads import FILE, SIZES, TREE, Workload

ROUND_TRIPS_MS, LOSSES = (22, 100, 150), (0, 0.1)
PATIENCE = 40  # seconds
DIRECT, DIRECT_SIZE = "dd-direct", 1024 * MiB
# QEMU's drive moves data as hardware does, at no cost to the guest.
SETUP = Setup(benchmark=True, memory=6 * GiB, local_nvme=6 * GiB)
DRIVE = "/dev/nvme0n1"


def _prepared(lab: Lab, workload: Workload) -> str:
    """The drive outlasts a reset of the lab, so each source is made once a boot."""
    source = f"/mnt/{workload.name}"
    lab.near.run(f"mountpoint -q /mnt || mount -t ext4 -o noatime {DRIVE} /mnt || {{\n"
                 f"mkfs.ext4 -q -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 {DRIVE}\n"
                 f"mount -o noatime {DRIVE} /mnt; }}", LONG)
    if not lab.far.exists(source):
        workload.make(lab.far, source, "lab-random {size} 1")
    return source


def _lap(workload: Workload, lab: Lab, contender: str) -> dict[str, float]:
    stand_in = f"{_prepared(lab, FILE)}/*/*" if contender not in FILE_MOVERS else ""
    course = Course.of(lab, _prepared(lab, workload), "/mnt/target")
    lap = race(course, contender, Load(workload.bytes, workload.files, stand_in), PATIENCE)
    return {"rate": lap.mbit, "cpu": lap.cpu_per_gb}


def drive_cpu(lab: Lab, contender: str) -> float:
    """Both copy a drive over the same tuned connection. dd's blocks are a window each."""
    source, drive = nvwan_tool(lab, null_drive(lab.far, DIRECT_SIZE)), null_drive(lab.near, 2 * GiB)
    lab.near.run("modprobe nvwan_copy")
    wait_for_lanes(lab)
    course = Course.of(lab)
    before = course.cpu_seconds()
    lab.near.run(f"nvwan copy {source} {drive} --force" if contender == NVWAN else
                 f"dd if={source} of={drive} bs=32M iflag=direct oflag=direct conv=fsync", LONG)
    return (course.cpu_seconds() - before) * 1e9 / DIRECT_SIZE


@cache
def _run(workload: Workload, rtt_ms: int, loss: float) -> SharedRun:
    """One for each workload and path, whichever scenarios take figures from it."""
    return SharedRun(partial(_lap, workload))


_scenario = partial(Scenario, setup=SETUP, rtt_ms=100)
_AHEAD_OF_ALL = (Bar(1, of=TUNED, within_spread=True),
                 *(Bar(1, of=peer) for peer in (GRIDFTP, XRDCP, RSYNC)))

SCENARIOS = (
    *(_scenario(f"{workload.name}-{rtt_ms}ms" + "-loss" * bool(loss),
                _run(workload, rtt_ms, loss).figure("rate"), _AHEAD_OF_ALL, rtt_ms=rtt_ms,
                loss=loss, contenders=tuple(MOVERS), workload=workload)
      for workload in (FILE, TREE) for rtt_ms in ROUND_TRIPS_MS for loss in LOSSES),
    *(_scenario(workload.name, _run(workload, 100, 0).figure("rate"), (),
                contenders=FILE_MOVERS, workload=workload) for workload in SIZES),
    _scenario("cpu-file", _run(FILE, 100, 0).figure("cpu"),
              (Bar(0.5, of=GRIDFTP, at_most=True),), unit="s/GB", contenders=(*FILE_MOVERS, IPERF)),
    _scenario("cpu-drive", drive_cpu, (Bar(1, of=DIRECT, at_most=True),), unit="s/GB",
              contenders=(NVWAN, DIRECT)),
)
