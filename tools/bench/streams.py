# SPDX-License-Identifier: GPL-2.0
"""The scenarios of streams, beside mbuffer. The producer is at near, and the consumer at far."""

import shlex
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from lab import NQN, GiB, Lab, LabError, MiB, Node, Setup, wait_for

from . import fast
from .contenders import NVWAN, wait_for_lanes
from .course import LONG, Course
from .meter import Meter, meminfo
from .scenario import Bar, Scenario, SharedRun

MBUFFER, PORT = "mbuffer", 4434
SLOWDOWN, CATCH_UP_SLOWDOWN = 3, 4
ENDS = ("producer", "consumer")
BUFFER, SPAN = 256 * MiB, 10  # of either contender; the seconds that are measured
SETUP = Setup(benchmark=True, memory=8 * GiB, slow_clock=True, routed=True)
# dd runs last, so that $pid is the consumer's.
PIPES = ("sh -c 'dd if=/dev/zero of=in bs=1M status=none & "
         "exec dd if=out of=/dev/null bs=1M status=none'")
CONSUMED = "read -r _ bytes </proc/$pid/io"

RECORDS = """import os, random, time
to, back, times = os.open("in", os.O_WRONLY), open("out", "rb"), []
for _ in range(205):
    time.sleep(random.uniform(0.05, 0.2))
    record, start = random.randbytes(4096), time.monotonic()
    os.write(to, record)
    assert back.read(4096) == record
    times.append(time.monotonic() - start)
print(*times[5:])"""

OUTAGE_SECONDS, OUTAGE_MEMORY, FRAMES_A_SECOND = 60, 64 * MiB, 10
# An instrument, whose frames of 1 MiB are numbered. It prints the most that one was late.
INSTRUMENT = """import sys, time
to, start, late = open("in", "wb", 0), None, 0
for number in range(int(sys.argv[1])):
    start = time.monotonic() - number / {rate} if number <= 50 else start
    time.sleep(max(start + number / {rate} - time.monotonic(), 0))
    to.write(number.to_bytes(8, "little") * (1 << 17))
    late = max(late, time.monotonic() - start - number / {rate}) if number > 50 else 0
    if number == 80:
        print(flush=True)
print(late)""".format(rate=FRAMES_A_SECOND)
ANALYSIS = """back, number = open("out", "rb"), 0
while frame := back.read(1 << 20):
    assert frame == number.to_bytes(8, "little") * (1 << 17)
    number += 1
print(number)"""


def _ends(lab: Lab, place: str) -> tuple[Node, Node]:
    """The node that has the buffer, and the other."""
    return (lab.near, lab.far) if place == "producer" else (lab.far, lab.near)


def _export(node: Node, buffer: str) -> str:
    node.run(f"nvwan export add --buffer {buffer} -n {NQN} -a {node.addr} --allow-any")
    return f"nvme+tcp://{node.addr}/{NQN}"


def _start_nvwan(lab: Lab, url: str, options: str = "") -> None:
    """Like the next, this leads from the FIFO "in" at near to the FIFO "out" at far."""
    for node in lab.nodes:
        node.run("mkfifo in out")
    lab.far.start(f"exec nvwan receive {url} out {options}")
    lab.near.start(f"exec nvwan send {url} in {options}")


def _start_mbuffer(lab: Lab, memory: int, block: int = MiB) -> None:
    Course.of(lab).tune_sysctls()
    for node in lab.nodes:
        node.run("mkfifo in out")
    # By default it leaves the socket's buffers to the kernel.
    mbuffer = f"exec mbuffer -q -4 -m {memory} -s {block}"
    # Opening the FIFO for both does not wait for the consumer.
    lab.far.start(f"{mbuffer} -I {PORT} 1<>out")
    wait_for(lambda: lab.far.out(f"ss -Hltn sport = {PORT}"), "mbuffer to listen")
    lab.near.start(f"{mbuffer} -O {lab.far.addr}:{PORT} <in")


def _start(lab: Lab, contender: str, place: str, block: int = MiB) -> None:
    if contender == MBUFFER:
        _start_mbuffer(lab, BUFFER // MiB * block, block)
    else:
        _start_nvwan(lab, _export(_ends(lab, place)[0], str(BUFFER)))


def rate(place: str, flow_mbit: int, after: float, lab: Lab, contender: str) -> float:
    course = Course.of(lab)
    lab.link.set(course.mbit, course.rtt_ms, flow_mbit=flow_mbit)
    _start(lab, contender, place)
    with lab.clock.slowed(SLOWDOWN):
        pipes = lab.near.start(f"echo $$ >pid; exec {PIPES}")
        meter = Meter(lab.near, pipes, f"read -r pid <pid; {CONSUMED}")
        time.sleep(after * SLOWDOWN)
        spent = course.cpu_seconds()
        mbit = meter.mbit(0, SPAN * SLOWDOWN)
        busy = (course.cpu_seconds() - spent) / SPAN
    print(f"# {contender}: {busy:.2f} CPUs were busy", file=sys.stderr)
    return mbit


def begin_fast(place: str, lab: Lab, contender: str, _: ExitStack) -> fast.Work:
    if contender == MBUFFER:
        _start_mbuffer(lab, GiB)
    else:
        fast.load(lab)
        holder, other = _ends(lab, place)
        url = _export(holder, "2GiB")
        other.run(f"nvwan connect -a {holder.addr} -n {NQN} --no-digest")
        wait_for_lanes(lab, other)
        _start_nvwan(lab, url, "--no-digest")
    return fast.Work(PIPES, CONSUMED, connects=True)


def record(place: str, lab: Lab, contender: str) -> float:
    _start(lab, contender, place, 4096)
    with lab.clock.slowed(2):
        rtt_ms = lab.link.verify()
        times = sorted(map(float, lab.near.run("python3 -", LONG, stdin=RECORDS).stdout.split()))
    return times[len(times) * 99 // 100 - 1] * 1000 / rtt_ms


def _available(node: Node) -> int:
    return meminfo(node, "MemAvailable")


def _least_available(node: Node, goes_on: Callable[[], bool]) -> int:
    least = _available(node)
    while goes_on():
        time.sleep(1)
        least = min(least, _available(node))
    return least


def outage(lab: Lab, contender: str) -> dict[str, float]:
    near, frames = lab.near, (OUTAGE_SECONDS + 40) * FRAMES_A_SECOND
    near.run("mkfs.ext4 -qF -E lazy_itable_init=0 /dev/nvme0n1; mount /dev/nvme0n1 /mnt\n"
             "modprobe -a nvwan_copy nvwan_dataset nvmet_tcp")
    before = _available(near)
    if contender == MBUFFER:
        _start_mbuffer(lab, OUTAGE_MEMORY)
    else:
        _start_nvwan(lab, _export(near, f"1536MiB --memory {OUTAGE_MEMORY} --spill /mnt"))
    analysis = lab.far.start("python3 -", ANALYSIS)
    instrument = near.start(f"exec python3 -c {shlex.quote(INSTRUMENT)} {frames}")
    wait_for(lambda: instrument.result.stdout, "the first frames", 60)
    lab.link.cut()
    restore_at = time.monotonic() + OUTAGE_SECONDS
    while_cut = _least_available(near, lambda: time.monotonic() < restore_at)
    # Only catching up, at the link's rate, needs more than an emulated CPU has.
    with lab.clock.slowed(CATCH_UP_SLOWDOWN):
        lab.link.restore()
        afterwards = _least_available(near, lambda: analysis.running)
    if int(analysis.wait().stdout) != frames:
        raise LabError(f"frames are missing: {analysis.result}")
    return {"late": float(instrument.wait().stdout) * 1000,
            "memory": (before - while_cut - OUTAGE_MEMORY) / MiB,
            "catch-up": (before - afterwards - OUTAGE_MEMORY) / MiB}


_scenario = partial(Scenario, rtt_ms=100, setup=SETUP, rounds=1, contenders=(NVWAN, MBUFFER))
_OUTAGE = SharedRun(outage)
_outage = partial(_scenario, mbit=300, setup=Setup(benchmark=True, guests=2, cpus=1, memory=2 * GiB,
                                                   local_nvme=2 * GiB, slow_clock=True))

SCENARIOS = (
    *(scenario for place in ENDS for scenario in (
        _scenario(f"stream-{place}", partial(rate, place, 0, 10), (Bar(900),)),
        _scenario(f"stream-capped-{place}", partial(rate, place, 125, 20), (Bar(850),)),
        _scenario(f"stream-record-{place}", partial(record, place), (Bar(2.5, at_most=True),),
                  unit="round trips"),
        *fast.scenarios(f"stream-100g-{place}", partial(begin_fast, place), 100, 22, 90,
                        seconds=1.2, others=(MBUFFER,), more=()))),
    _outage("stream-outage-late", _OUTAGE.figure("late"),
            (Bar(1000 / FRAMES_A_SECOND, at_most=True),), unit="ms"),
    _outage("stream-outage-memory", _OUTAGE.figure("memory"), (Bar(32, at_most=True),), unit="MiB"),
    _outage("stream-outage-catch-up", _OUTAGE.figure("catch-up"), (), unit="MiB"),
)
