# SPDX-License-Identifier: GPL-2.0
"""A stream between two kernels, whose path or power fails."""

from harness import equal, fails
from harness.streams import URL, add_buffer, broke, wait_reason
from lab import MiB, Setup, namespaces, random_file, wait_for

SETUP = Setup(guests=2, cpus=1, memory=768 * MiB, local_nvme=96 * MiB)
ENDLESS = f"{{ printf 12345; sleep 1000; }} | nvwan send {URL}"


def start_receiver(node):
    receiver = node.start(f"nvwan receive {URL}")
    wait_for(lambda: receiver.result.stdout == "12345", "the first bytes", 60)
    return receiver


def test_a_stream_goes_on_over_rdma_when_its_device_is_back(lab):
    near, far, url = lab.near, lab.far, URL.replace("tcp", "rdma")
    lab.link.add_rdma()
    add_buffer(far, "1MiB -t rdma")
    for node in lab.nodes:
        random_file(node, "in", 3 * MiB + 1)
    far.start(f"nvwan send {url} in")
    near.run(f"nvwan receive {url} | cmp - in")

    receiver = far.start(f"nvwan receive {url} out")
    sender = near.start("{ head -c 1500001; until [ -e more ]; do sleep 0.2; done; cat; } <in | "
                        f"nvwan send {url} --lanes 1")
    wait_for(lambda: far.out("stat -c %s out || :") == "1500001", "the first part", 60)
    near.run("echo 0 | tee /sys/class/nvme/*/ctrl_loss_tmo")
    lab.link.cut()
    near.run("touch more")
    wait_reason(near, "connecting again")
    equal(namespaces(near), [])
    lab.link.restore()
    sender.wait()
    receiver.wait()
    far.run("cmp in out")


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
