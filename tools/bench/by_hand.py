# SPDX-License-Identifier: GPL-2.0
"""The stock stack at its best: several controllers, and fio with a deep queue."""

import math

from lab import MiB, Shell

from .course import Course

CONTROLLER_MBIT = 17_000  # 12 controllers for 200 Gbit/s
CONTROLLERS_MIN, CONTROLLERS_MAX = 2, 32
DEPTH_MIN = 48  # requests of 1 MiB
INLINE_SIZE = {"tcp": 4 * MiB, "rdma": None}


def controllers_for(course: Course) -> int:
    return min(max(math.ceil(course.mbit / CONTROLLER_MBIT), CONTROLLERS_MIN), CONTROLLERS_MAX)


def host_nqn(node: Shell) -> str:
    return node.read("/etc/nvme/hostnqn")


def connect_script(course: Course, nqn: str, port: int, tuned: bool = True) -> str:
    """Leaves the namespace's path in $device. nvme-cli 2.3 cannot make a second controller."""
    options = (f"transport={course.transport},traddr={course.far.addr},trsvcid={port},nqn={nqn},"
               "hostnqn=$(cat /etc/nvme/hostnqn),hostid=$(cat /etc/nvme/hostid)")
    if tuned:
        options += ",duplicate_connect,nr_io_queues=2,queue_size=1024,keep_alive_tmo=30"
    return "\n".join([
        f"tries=0 options={options}",
        *["echo $options >/dev/nvme-fabrics"] * (controllers_for(course) if tuned else 1),
        f"system=$(dirname $(grep -lxF {nqn} /sys/class/nvme-subsystem/*/subsysnqn))",
        *["echo round-robin >$system/iopolicy"] * tuned,
        "until set -- $system/nvme*n*; device=/dev/${1##*/}; true 2>/dev/null <$device; do",
        "[ $((tries += 1)) -lt 3000 ] || { echo no multipath device >&2; exit 1; }",
        "sleep 0.02; done"])


def fio_command(course: Course, direction: str, size: int, tuned: bool = True) -> str:
    """Moves that many bytes of $device, with twice what the path holds in flight."""
    jobs = controllers_for(course) if tuned else 1
    depth = max(math.ceil(2.2 * course.bdp / MiB), DEPTH_MIN)
    part = max(size // jobs // MiB, 1) * MiB
    return (f"fio --name=bench --filename=$device --rw={direction} --direct=1 --bs=1M --thread "
            f"--ioengine=io_uring --iodepth={math.ceil(depth / jobs)} --numjobs={jobs} "
            f"--size={part} --offset_increment={part} --scramble_buffers=0 --eta=never "
            "--disk_util=0 --clocksource=clock_gettime --output=/dev/null")
