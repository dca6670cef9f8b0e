# SPDX-License-Identifier: GPL-2.0
"""A stream whose ends lose their power."""

from harness import equal, fails
from harness.streams import URL, add_buffer, broke, wait_reason
from lab import MiB, Setup, wait_for

SETUP = Setup(guests=2, cpus=1, memory=768 * MiB, local_nvme=96 * MiB)
ENDLESS = f"{{ printf 12345; sleep 1000; }} | nvwan send {URL}"


def start_receiver(node):
    receiver = node.start(f"nvwan receive {URL}")
    wait_for(lambda: receiver.result.stdout == "12345", "the first bytes", 60)
    return receiver


def test_a_reboot_of_the_sender_or_the_buffer_is_an_error(lab):
    near, far = lab.near, lab.far
    add_buffer(far, "1MiB")
    near.start(ENDLESS)
    receiver = start_receiver(far)
    lab.reboot(near)
    wait_reason(far, "the sender has been silent")
    fails(near, f"nvwan send {URL} </dev/null", "holds an earlier stream")
    equal(broke(receiver, "that host has rebooted"), 5)

    far.start(ENDLESS)
    receiver = start_receiver(near)
    lab.reboot(far)
    add_buffer(far, "1MiB")
    far.run(f"echo another stream | nvwan send {URL}")
    equal(broke(receiver, "is gone"), 5)
    equal(receiver.result.stdout, "12345")
