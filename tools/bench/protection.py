# SPDX-License-Identifier: GPL-2.0
"""What digests and TLS cost in CPU time."""

from lab import NQN, Lab, MiB, Setup, null_drive, tls
from lab.kernel import DEBIAN_13

from .contenders import NVWAN, wait_for_lanes
from .course import LONG, Course
from .scenario import Scenario

SIZE = 256 * MiB
TLS = "tls"
OPTIONS = {"no-digest": "--no-digest", NVWAN: "", TLS: "--tls"}


def cpu(lab: Lab, contender: str) -> float:
    near, far, course = lab.near, lab.far, Course.of(lab)
    if contender == TLS:
        tls.start_tlshd(lab)
        tls.new_key(lab, near, far)
    far.run(f"nvwan export add {null_drive(far, SIZE)} -n {NQN} -a far --allow {near.hostnqn} "
            "--trusted-network "
            + "--tls" * (contender == TLS))
    device = near.out(f"modprobe nvwan_copy; nvwan connect -a far -n {NQN} {OPTIONS[contender]}")
    drive = null_drive(near)
    wait_for_lanes(lab)
    before = course.cpu_seconds()
    near.run(f"nvwan copy {device} {drive} --force", LONG)
    return (course.cpu_seconds() - before) * 1e9 / SIZE


SCENARIOS = (Scenario("cpu-protection", cpu, (), rtt_ms=22, unit="s/GB", contenders=tuple(OPTIONS),
                      setup=Setup(benchmark=True, guests=2, cpus=1), kernels=DEBIAN_13[:1]),)
