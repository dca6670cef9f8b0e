# SPDX-License-Identifier: GPL-2.0
"""A sync whose processes are killed, whose link breaks, or whose guest loses power."""

import os
import random
import signal
import time

from harness import cases, equal, in_lab
from harness.datasets import listing
from harness.jobs import paced, shown, wait_bytes, wait_state
from harness.syncs import ends, prepare, wait_clean
from lab import KiB, MiB, Setup, ssh, tls, wait_for

SETUP = Setup(guests=2)
USUAL_KERNELS = ["trixie-backports"]
LONG = True
KILLS = int(os.environ.get("NVWAN_KILLS", "3"))  # in each direction
TREE = "mkdir {0}/tree; for i in $(seq 12); do head -c 1M /dev/urandom >{0}/tree/$i; done"
FINISHED = "set +e; cd {}/copy 2>/dev/null && stat -c '%n %i' [0-9]* 2>/dev/null; :"


def finishes_without_repeating(lab, direction, top="/tmp"):
    """A file that is sent again gets another inode."""
    sender, receiver, sync = ends(lab, direction)
    before = set(receiver.out(FINISHED.format(top)).splitlines())
    job = lab.near.run(sync.replace("/tmp", top), 120).json()["job"]
    equal(listing(receiver, f"{top}/copy"), listing(sender, f"{top}/tree"))
    equal(before - set(receiver.out(FINISHED.format(top)).splitlines()), set())
    equal(job["files_copied"], 12 - len(before))
    return len(before)


@cases("pull", "push", in_turn=True)
def test_a_kill_at_any_moment_leaves_nothing(lab, direction):
    prepare(lab)
    sender, receiver, sync = ends(lab, direction)
    sender.run(TREE.format("/tmp"))
    moments = random.Random(os.environ.get("NVWAN_SEED", "") + direction)
    capped = f"{sync} --max-rate 40M --outage-time 0s"
    # The first run also loads the modules.
    for _ in range(2):
        receiver.run("rm -rf copy")
        start = time.monotonic()
        lab.near.run(capped, 120)
    whole, kept = time.monotonic() - start, []
    for number in range(KILLS):
        receiver.run("rm -r copy")
        wait_clean(lab)
        process = lab.near.start(f"exec {capped}")
        time.sleep(moments.uniform(0, whole))
        if number % 3 == 0:
            process.signal(signal.SIGKILL)
        elif number % 3 == 1:
            lab.far.run("pkill -KILL -x nvwan || :")
        else:
            lab.near.run("pkill -KILL -x ssh || :")
        process.wait(120, check=False)
        wait_clean(lab, 120)
        kept.append(finishes_without_repeating(lab, direction))
    print(f"# {direction}: files that were finished at each kill: {kept}")


def received(node):
    return int(node.read("/sys/class/net/wan0/statistics/rx_bytes"))


@cases("pull", "push", in_turn=True)
def test_one_job_rides_out_the_loss_of_ssh(lab, direction):
    prepare(lab)
    near, (sender, receiver, sync) = lab.near, ends(lab, direction)
    sender.run(TREE.format("/tmp"))
    # At this rate the job outlasts the next steps, however slow those are.
    lab.link.set(1)
    start = received(receiver)
    # A detached job must still find its relative path at the second login.
    number = near.run(f"{sync.replace(' /tmp/', ' ')} --detach").json()["job"]["id"]
    wait_for(lambda: received(receiver) > start + 256 * KiB, "the first payload")
    lab.link.cut()
    if direction == "pull":
        near.run("pkill -x ssh")
    wait_state(near, "waiting", "connecting again", 90)
    equal((shown(near)["id"], shown(near)["unsupervised"]), (number, False))
    lab.link.set()
    near.run(f"nvwan job wait {number}", 180)
    equal(listing(receiver, "copy"), listing(sender, "tree"))
    wait_clean(lab, 120)


@in_lab(Setup(guests=2, local_nvme=64 * MiB))
@cases("pull", "push", in_turn=True)
def test_a_receiver_that_loses_power_leaves_nothing(lab, direction):
    prepare(lab)
    sender, receiver, sync = ends(lab, direction)
    mount = "mount /dev/nvme0n1 /mnt; mkdir -p /mnt/state /var/lib/nvwan; " \
            "mount --bind /mnt/state /var/lib/nvwan"
    for node in lab.nodes:
        node.run(f"mkfs.ext4 -qF /dev/nvme0n1; {mount}")
    sender.run(TREE.format("/mnt"))
    lab.near.start(f"{sync.replace('/tmp', '/mnt')} {paced(10**7)} --outage-time 0s")
    wait_bytes(lab.near, "copied", 6 * MiB)
    lab.reboot(receiver)
    wait_clean(lab, 120)
    receiver.run(mount)
    tls.start_tlshd(lab)
    ssh.start_sshd(lab)
    finishes_without_repeating(lab, direction, "/mnt")
