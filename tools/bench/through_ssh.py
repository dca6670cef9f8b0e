# SPDX-License-Identifier: GPL-2.0
"""nvwan sync beside rsync over ssh, from the command until the data is flushed."""

from functools import partial

from lab import GiB, KiB, Lab, Node, Setup, ssh, tls
from lab.errors import LabError
from lab.kernel import DEBIAN_13

from .contenders import NVWAN
from .course import LONG, Course
from .movers import RSYNC
from .scenario import Bar, Scenario, SharedRun
from .workloads import FILE, TREE, Workload

SMALL = Workload("small", ((25000, 8 * KiB),))
RTT_MS = 100
# An emulated cipher is slow, and ssh's window lets rsync use far less of it.
SLOWDOWN = {NVWAN: 8, RSYNC: 3}
SLOWDOWN_SMALL = 6  # at least, since each file costs time too
BUSY_MAX = 0.7
FIRST_PAYLOAD = 2 << 20  # more than ssh, the handshakes and the first read of the index
STEADY = (0.4, 0.9)  # of all bytes
SAMPLER = ("while read -r now _ </proc/uptime\n"
           "read -r got </sys/class/net/wan0/statistics/rx_bytes\n"
           "do echo $now $got; sleep 0.05; done >samples")
SUMS = "cd /tmp/{}; find . -type f -exec cksum {{}} + | sort | cksum"


def _ticks(node: Node) -> tuple[int, int]:
    """The CPU's time so far: the busy part, and all of it."""
    times = list(map(int, node.read("/proc/stat").split()[1:9]))
    return sum(times) - sum(times[3:5]), sum(times)


def _transfer(workload: Workload, pulls: bool, lab: Lab, contender: str) -> dict[str, float]:
    sender, receiver = (lab.far, lab.near) if pulls else (lab.near, lab.far)
    ends = "far:/tmp/source/ /tmp/copy" if pulls else "/tmp/source/ far:/tmp/copy"
    tls.start_tlshd(lab)
    ssh.start_sshd(lab)
    workload.make(sender, "/tmp/source", "lab-random {size} 1")
    for node in lab.nodes:
        node.run("modprobe -a nvwan_copy nvwan_dataset nvme_tcp nvmet_tcp tls; nvwan stat")
    if contender == RSYNC:
        Course.of(lab).tune_sysctls()
    command = "nvwan sync" if contender == NVWAN else "rsync -a --whole-file"
    with lab.clock.slowed(max(SLOWDOWN[contender], SLOWDOWN_SMALL * (workload == SMALL))):
        ticks = [_ticks(node) for node in lab.nodes]
        sampler = receiver.start(SAMPLER)
        start, end = map(float, lab.near.out(f"date +%s.%N; {command} {ends} >&2; date +%s.%N",
                                             LONG).split())
        sampler.signal(9)
        for (busy, spent), (busy_after, spent_after) in zip(ticks, map(_ticks, lab.nodes)):
            if (share := (busy_after - busy) / (spent_after - spent)) > BUSY_MAX:
                raise LabError(f"a CPU was {share:.0%} busy: slow the clock further")
    if sender.out(SUMS.format("source"), LONG) != receiver.out(SUMS.format("copy"), LONG):
        raise LabError("the copy differs from its source")
    samples = [tuple(map(float, line.split())) for line in receiver.read("samples").splitlines()]
    (began, before), total = samples[0], samples[-1][1] - samples[0][1]

    def reached(count: float) -> tuple[float, float]:
        return next((now - began, got - before) for now, got in samples if got - before >= count)
    (early, least), (late, most) = (reached(share * total) for share in STEADY)
    return {"": workload.bytes * 8e-6 / (end - start),
            "-steady": (most - least) / total * workload.bytes * 8e-6 / (late - early),
            "-start": reached(FIRST_PAYLOAD)[0] * 1000 / RTT_MS}


def _scenarios(workload: Workload, direction: str) -> list[Scenario]:
    run = SharedRun(partial(_transfer, workload, direction == "pull"))
    figures: list[tuple[str, tuple[Bar, ...], str]] = [("", (Bar(1, of=RSYNC),), "Mbit/s")]
    if workload.files == 1:
        figures += [("-steady", (Bar(900),), "Mbit/s"), ("-start", (), "round trips")]
    setup = Setup(benchmark=True, guests=2, cpus=1, memory=3 * GiB, slow_clock=True)
    return [Scenario(f"sync-{workload.name}-{direction}{name}", run.figure(name), bars, unit=unit,
                     rtt_ms=RTT_MS, rounds=1, setup=setup, contenders=(NVWAN, RSYNC),
                     kernels=DEBIAN_13[:1]) for name, bars, unit in figures]


SCENARIOS = tuple(scenario for workload in (FILE.scaled(0.5), TREE.scaled(0.5), SMALL)
                  for direction in ("pull", "push") for scenario in _scenarios(workload, direction))
