# SPDX-License-Identifier: GPL-2.0
"""What counting costs at the highest rate of commands."""

import statistics

from lab import Lab, LabError, Setup, null_drive

from .contenders import NVWAN, stock
from .meter import Meter
from .scenario import Bar, Scenario

PAIRS, SETTLE, WINDOW = 25, 0.2, 1  # seconds


def iops_kept(lab: Lab, _: str) -> float:
    """The cost is smaller than the drift between runs, so the module comes and goes in one."""
    near, drive = lab.near, null_drive(lab.far)
    process = near.start(f"exec fio --name=bench --filename={stock(lab, drive)} --direct=1 "
                         "--rw=randread --bs=4k --size=1G --ioengine=libaio --iodepth=32 "
                         "--time_based --runtime=3600 --eta=never")
    stat = f"/sys/block/{drive.removeprefix('/dev/')}/stat"
    meter = Meter(near, process, f"read -r n _ <{stat}; bytes=$((n * 4096))")
    before, shares = meter.mbit(5, WINDOW), []
    for _pair in range(PAIRS):
        near.run("modprobe nvwan; nvwan stat")
        counted = meter.mbit(SETTLE, WINDOW)
        if not all(int(near.read(f"/sys/kernel/nvwan/{role}/read_commands"))
                   for role in ("host", "target")):
            raise LabError("an end was not counted")
        near.run("rmmod nvwan")
        after = meter.mbit(SETTLE, WINDOW)
        shares.append(200 * counted / (before + after))
        before = after
    return statistics.median(shares)


SCENARIOS = (
    Scenario("accounting", iops_kept, (Bar(97),), unit="%", mbit=0, contenders=(NVWAN,),
             rounds=1, setup=Setup(benchmark=True, cpus=1)),
)
