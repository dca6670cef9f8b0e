# SPDX-License-Identifier: GPL-2.0
"""Streams of twenty times their buffer, under seeded faults."""

import os
import random
import signal
import time

from harness import equal
from harness.datasets import new_file_system
from harness.streams import URL, add_buffer, buffer, offset_of
from lab import NQN, MiB, Setup, random_file, wait_for

SETUP = Setup(parallel=True)
FAULTS = int(os.environ.get("NVWAN_STREAM_FAULTS", 8))
BUFFER = 6 * MiB
SIZE = 20 * BUFFER + 321
STEPS = 8  # in which the producer writes, so that each fault meets bytes on their way
PRODUCER = (f"sh -c 'echo $$ >producer; for i in $(seq {STEPS}); do read -r _ <gate\n"
            f"head -c {SIZE // STEPS + 1}; done' <in")
SURVIVED = ("cut", "reset", "kill receiver", "fill spill")
FATAL = ("kill producer", "kill sender")


class Stream:
    """The buffer is at far, and one party is at near."""

    def __init__(self, lab, chance):
        self.lab, self.chance = lab, chance
        self.source, self.sink = chance.sample([lab.near, lab.far], 2)
        self.options = f"--lanes {chance.choice((1, 2))}"
        self.sender = self.source.start(
            f"{PRODUCER} | sh -c 'echo $$ >sender; exec nvwan send {URL} {self.options}'")
        self.start_receiver()
        self.is_broken = False

    def start_receiver(self):
        self.receiver = self.sink.start(f"nvwan receive {URL} out {self.options}")

    def step(self, number, fault):
        """Lets a part of the stream go, and strikes while that is under way."""
        near, far = self.lab.near, self.lab.far
        far.run("echo >gate")
        if fault:
            goal = (number + self.chance.random() / 2) * (SIZE // STEPS) + 1
            wait_for(lambda: int(far.out("stat -c %s out || echo 0")) >= goal, "bytes", 120, 0.02)
        if fault == "cut":
            self.lab.link.cut()
            time.sleep(self.chance.choice((0.2, 1, 1, 2, 9)))
            self.lab.link.restore()
        elif fault == "reset":
            near.run(self.chance.choice((
                "ss -K dport = 4420", "echo 1 | tee /sys/class/nvme/*/reset_controller")),
                check=False)
        elif fault == "kill receiver":
            self.receiver.signal(self.chance.choice((signal.SIGKILL, signal.SIGTERM)))
            assert self.receiver.wait(check=False).status
            self.start_receiver()
        elif fault == "fill spill":
            self.receiver.signal(signal.SIGSTOP)
            far.run("dd if=/dev/zero of=/mnt/other bs=1M", check=False)
            time.sleep(1)
            self.receiver.signal(signal.SIGCONT)
            time.sleep(self.chance.random())
            far.run("rm /mnt/other")
        elif fault:
            far.run(f"kill -KILL $(cat {fault.removeprefix('kill ')})")
            self.is_broken = True

    def check(self):
        far, received = self.lab.far, self.receiver.wait(300, check=False)
        if self.is_broken:
            equal(received.status, 1)
            equal(int(far.out("stat -c %s out")), offset_of(received))
            far.run(f"cmp -n {offset_of(received)} in out; kill $(cat producer) || :")
            assert self.sender.wait(check=False).status
        else:
            assert not received.status, received
            self.sender.wait()
            far.run("cmp in out")
        far.run("rm out")
        equal(buffer(far)["backlog"], 0)


def test_no_stream_succeeds_over_missing_or_wrong_bytes(lab):
    far, chance = lab.far, random.Random(int(os.environ.get("NVWAN_SEED", 1)))
    new_file_system(far, "/mnt", "ext4")
    add_buffer(far, f"{BUFFER} --memory 2MiB --spill /mnt")
    random_file(far, "in", SIZE)
    far.run("mkfifo gate")
    lab.link.set(rtt_ms=2)
    left = FAULTS
    while left:
        faults = chance.sample(2 * SURVIVED, STEPS - 1)[:left]
        if len(faults) < STEPS - 1 or chance.random() < 0.3:
            faults[chance.randrange(len(faults)):] = [chance.choice(FATAL)]
        left -= len(faults)
        stream = Stream(lab, chance)
        for number, fault in enumerate(faults + [None] * (STEPS - len(faults))):
            if not stream.is_broken:
                stream.step(number, fault)
        stream.check()
    far.run(f"nvwan export del -n {NQN}")
