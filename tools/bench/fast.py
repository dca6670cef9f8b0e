# SPDX-License-Identifier: GPL-2.0
"""The scenarios of 100 to 400 Gbit/s, under the slowed clock. They say nothing of CPU cost."""

import math
import re
import signal
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from lab import NQN, GiB, Lab, LabError, MiB, Setup, null_drive, stock_export

from . import by_hand, movers
from .contenders import NVWAN, TUNED, copy_command, nvwan_tool, wait_for_lanes
from .course import LONG, Course
from .meter import sectors
from .movers import IPERF
from .scenario import Bar, Scenario, SharedRun

FLOW_GBIT = DRIVE_GBIT = 25
DRIVES, MANY_CPUS = 8, 16
DRIVE_SIZE = 1024 * GiB
FILES, FILE_SIZE = 16, GiB
# The guest stands in for two nodes that would each have hundreds of GiB.
BUDGET, TCP_MEMORY = 8 * GiB, 8 * GiB
SETUP = Setup(benchmark=True, memory=16 * GiB, slow_clock=True, routed=True)
LAST_PART = 0.3  # of a run, whose mean is its rate
# null_blk ends each request by a timer, and takes enough of them at once.
LATENT = {"irqmode": 2, "completion_nsec": 10_000_000, "hw_queue_depth": 4096, "max_sectors": 2048}
PINGS = 20  # during that part
SMOOTHING = 4  # round trips over which the rate is taken for the ramp


class Emulator:
    """What the clock is slowed to: the real rate of a full link, in Mbit/s."""

    mbit = 500.0


@dataclass(frozen=True)
class Work:
    command: str  # on near
    counter: str  # shell that sets $bytes; $pid is the command's
    connects: bool = False  # its time begins with its first data
    is_cold: bool = False  # it makes its lanes, and their time counts


@dataclass(frozen=True)
class Sample:
    seconds: float
    moved: int
    buffers: int


def _capped_drives(lab: Lab) -> list[str]:
    return [null_drive(lab.far, DRIVE_SIZE, mbps=DRIVE_GBIT * 125_000_000 // MiB)
            for _ in range(DRIVES)]


def load(lab: Lab) -> None:
    lab.near.run(f"modprobe nvwan memory_budget={BUDGET}; modprobe -a nvwan_copy nvme_tcp")


def _connected(lab: Lab, drives: list[str]) -> list[str]:
    load(lab)
    devices = nvwan_tool(lab, " ".join(drives), "--no-digest").split()
    wait_for_lanes(lab)
    return devices


def _copy(lab: Lab, pairs: list[tuple[str, str]], written: list[str]) -> Work:
    return Work(copy_command(lab.near, pairs), sectors(written, writes=True))


@contextmanager
def _fio(lab: Lab, direction: str) -> Iterator[Work]:
    course, drive = Course.of(lab), null_drive(lab.far, DRIVE_SIZE)
    with course.tuned_sysctls():
        stock_export(lab.far, drive, inline_size=by_hand.INLINE_SIZE["tcp"])
        device = lab.near.out(f"modprobe nvme_tcp\n{by_hand.connect_script(course, NQN, 4420)}\n"
                              "echo $device", LONG)
        yield Work(by_hand.fio_command(course, direction, DRIVE_SIZE).replace("$device", device),
                   sectors(["nvme*c*n*"], writes=direction == "write"))


def pull(lab: Lab, contender: str, stack: ExitStack, **drive: int) -> Work:
    if contender == IPERF:
        mover = stack.enter_context(movers.iperf(Course.of(lab), movers.Load(DRIVE_SIZE, 1)))
        return Work(mover.on_near, f"bytes=$({mover.received})", connects=True)
    if contender == TUNED:
        return stack.enter_context(_fio(lab, "read"))
    source, = _connected(lab, [null_drive(lab.far, DRIVE_SIZE, **drive)])
    target = null_drive(lab.near, DRIVE_SIZE, **drive)
    return _copy(lab, [(source, target)], [target])


def push(lab: Lab, contender: str, stack: ExitStack) -> Work:
    if contender == TUNED:
        return stack.enter_context(_fio(lab, "write"))
    drive = null_drive(lab.far, DRIVE_SIZE)
    target, = _connected(lab, [drive])
    return _copy(lab, [(null_drive(lab.near, DRIVE_SIZE), target)], [drive])


def cold(lab: Lab, *_: object) -> Work:
    load(lab)
    source, target = null_drive(lab.far, DRIVE_SIZE), null_drive(lab.near, DRIVE_SIZE)
    lab.far.run(f"nvwan export add {source} -n {NQN} -a {lab.far.addr} --allow-any")
    return Work(f"nvwan copy nvme+tcp://{lab.far.addr}/{NQN} {target} --force --no-digest",
                sectors([target], writes=True), is_cold=True)


def _latent_directory(lab: Lab, path: str) -> str:
    """XFS keeps the files' data on a drive that stores nothing. Returns that drive."""
    data = null_drive(lab.near, DRIVE_SIZE, **LATENT)
    metadata = null_drive(lab.near, GiB, memory_backed=1)
    lab.near.run(f"mkfs.xfs -qK -m reflink=0 -d rtinherit=1 -r rtdev={data},extsize=1m {metadata}\n"
                 f"mkdir {path}; mount -o noatime,rtdev={data} {metadata} {path}", LONG)
    return data


def fetch(lab: Lab, *_: object) -> Work:
    load(lab)
    _latent_directory(lab, "/tmp/source")
    target = _latent_directory(lab, "/tmp/target")
    lab.far.run(f"for i in $(seq {FILES}); do\n"
                f"xfs_io -fdc 'pwrite -q -b 128m 0 {FILE_SIZE}' /tmp/source/$i; done\n"
                f"nvwan export add /tmp/source -n {NQN} -a {lab.far.addr} --allow-any", LONG)
    device = lab.near.out(f"nvwan connect -a {lab.far.addr} -n {NQN} --no-digest")
    wait_for_lanes(lab)
    return Work(f"nvwan fetch {device} /tmp/target", sectors([target], writes=True))


def drives(lab: Lab, *_: object) -> Work:
    targets = [null_drive(lab.near, DRIVE_SIZE) for _ in range(DRIVES)]
    return _copy(lab, list(zip(_connected(lab, _capped_drives(lab)), targets)), targets)


def dd(lab: Lab, *_: object) -> Work:
    source, = _connected(lab, [null_drive(lab.far, DRIVE_SIZE)])
    return Work(f"dd if={source} of=/dev/null bs=128k", "read -r _ bytes </proc/$pid/io")


def _slowdown(mbit: float) -> int:
    return math.ceil(mbit / Emulator.mbit)


def _keep_pace_with_lanes(lab: Lab) -> None:
    """While the connections cannot fill the link, the clock need not be as slow."""
    counts = lab.near.run("cat /sys/class/nvme/*/queue_count", check=False).stdout.split()
    connections = max(sum(max(int(count) - 1, 0) for count in counts), 1)
    lab.clock.set(_slowdown(min(connections * FLOW_GBIT * 1000, lab.link.mbit)))


def _follow(lab: Lab, work: Work, seconds: float) -> list[Sample]:
    """A sample every round trip. What a host sends lies in the engine's buffers, and is no copy."""
    near, start = lab.near, lab.near.now()
    process = near.start(f"echo $$ >/tmp/pid; exec {work.command}")
    samples = [Sample(0, 0, 0)]
    while samples[-1].seconds < seconds:
        if work.is_cold:
            _keep_pace_with_lanes(lab)
        time.sleep(lab.link.rtt_ms / 1000 * lab.clock.factor)
        if not process.running:
            raise LabError(f"ended before it was measured: {process.result}")
        now, moved, pools, *queues = near.out(
            f"read -r pid </tmp/pid; {work.counter}; date +%s.%N; echo ${{bytes:-0}}\n"
            "cat /sys/kernel/nvwan/memory/pools 2>/dev/null || echo 0\n"
            "ss -Htn state established | while read -r unread _; do echo $unread; done").split()
        if work.connects and float(moved) < MiB:
            start = float(now)
            continue
        samples.append(Sample(float(now) - start, int(float(moved)),
                              int(pools) + sum(map(int, queues))))
    process.signal(signal.SIGINT)
    lab.clock.set(1)
    process.wait(LONG, check=False)
    return samples


def _gbit(first: Sample, last: Sample) -> float:
    return (last.moved - first.moved) * 8e-9 / (last.seconds - first.seconds)


def serving_cpus(lab: Lab, _: str) -> float:
    """Those that run at least a tenth as much of nvme-tcp's work as the busiest. Real clock."""
    lab.link.report_rate()
    lab.near.start(drives(lab).command)
    time.sleep(10)
    counts = list(map(int, lab.near.out("""\
        mkdir /tmp/trace; mount -t tracefs none /tmp/trace; cd /tmp/trace
        event=events/workqueue/workqueue_execute_start
        echo function == 0x$(grep -w nvme_tcp_io_work /proc/kallsyms | cut -c -16) >$event/filter
        echo >trace; echo 1 >$event/enable; sleep 5; echo 0 >$event/enable
        sed -n 's/^entries: //p' per_cpu/*/stats""", 300).split()))
    return sum(count * 10 > max(counts) for count in counts)


def _run(begin: Callable[[Lab, str, ExitStack], Work], seconds: float, goal: float, lab: Lab,
         contender: str) -> dict[str, float]:
    link, course = lab.link, Course.of(lab)
    link.set(link.mbit, link.rtt_ms, flow_mbit=FLOW_GBIT * 1000)
    link.report_rate()
    with ExitStack() as stack:
        work = begin(lab, contender, stack)
        lab.near.sysctl("net.ipv4.tcp_mem", " ".join([str(TCP_MEMORY // 4096)] * 3))
        with lab.clock.slowed(_slowdown(link.mbit)):
            idle_ms = link.verify(count=1)
            pinger = lab.near.start(f"sleep {seconds * (1 - LAST_PART)}; exec ping -n -c {PINGS} "
                                    f"-i {seconds * LAST_PART / (PINGS + 2):.3f} {lab.far.addr}")
            samples = _follow(lab, work, seconds)
    pings = re.findall(r"time=([\d.]+)", pinger.wait().stdout)
    rates = [(last.seconds, _gbit(first, last))
             for first, last in zip(samples, samples[SMOOTHING:])]
    print(f"# {contender}, Gbit/s by the guest's second:",
          *(f"{when:.2f}:{rate:.0f}" for when, rate in rates[::2]), file=sys.stderr)
    last_part = [sample for sample in samples if sample.seconds >= seconds * (1 - LAST_PART)]
    return {"rate": _gbit(last_part[0], last_part[-1]),
            "queue": statistics.mean(map(float, pings)) / idle_ms,
            "ramp": 1000 * next((when for when, rate in rates if rate >= goal), math.inf),
            "memory": max(sample.buffers for sample in samples) / course.bdp}


def scenarios(name: str, begin: Callable[[Lab, str, ExitStack], Work], gbit: int, rtt_ms: int,
              goal: int, seconds: float = 1, others: tuple[str, ...] = (),
              more: tuple[str, ...] = ("memory", "queue")) -> Iterator[Scenario]:
    run = SharedRun(partial(_run, begin, seconds, goal))
    scenario = partial(Scenario, mbit=gbit * 1000, rtt_ms=rtt_ms, setup=SETUP, rounds=1)
    yield scenario(name, run.figure("rate"), (Bar(goal),), unit="Gbit/s",
                   contenders=(NVWAN, *others))
    for figure in more:
        bars, unit = {"memory": ((Bar(3, at_most=True),), "x BDP"),
                      "queue": ((Bar(1.25, at_most=True),), "x idle"),
                      "ramp": ((Bar(1000, at_most=True),), "ms")}[figure]
        yield scenario(f"{name}-{figure}", run.figure(figure), bars, unit=unit, contenders=(NVWAN,))


_ALL = ("ramp", "memory", "queue")

SCENARIOS = (
    *scenarios("200g-pull", pull, 200, 22, 190, others=(TUNED, IPERF), more=_ALL),
    *scenarios("200g-push", push, 200, 22, 190, others=(TUNED,), more=_ALL),
    *scenarios("200g-drives", drives, 200, 22, 170),
    *scenarios("200g-dd", dd, 200, 22, 130, seconds=2, more=()),
    *scenarios("400g-pull", pull, 400, 22, 380, others=(TUNED,)),
    *scenarios("100g-100ms", pull, 100, 100, 90, seconds=3.5, others=(TUNED,)),
    *scenarios("100g-storage", partial(pull, **LATENT), 100, 22, 90, seconds=1.2, more=()),
    *scenarios("100g-storage-fetch", fetch, 100, 22, 90, seconds=1.2, more=()),
    Scenario("200g-cold", SharedRun(partial(_run, cold, 2.6, 180)).figure("ramp"),
             (Bar(2500, at_most=True),), rtt_ms=22, mbit=200_000, unit="ms", rounds=1, setup=SETUP,
             contenders=(NVWAN,)),
    Scenario("200g-cpus", serving_cpus, (), rtt_ms=22, mbit=200_000, unit=f"of {MANY_CPUS} CPUs",
             rounds=1, setup=Setup(benchmark=True, cpus=MANY_CPUS, memory=10 * GiB),
             contenders=(NVWAN,)),
)
