# SPDX-License-Identifier: GPL-2.0
"""Buffers and streams while memory is short, and while their parts are taken away."""

from harness.streams import URL, add_buffer, broke, wait_buffer
from lab import NQN, MiB, Setup, random_file, stock_connect, wait_for

SETUP = Setup(cpus=2, memory=1536 * MiB, local_nvme=256 * MiB, parallel=True)
# It holds all but a little of the memory, and the page cache fights for the rest.
HOG = """mkdir hog; mount -t tmpfs -o size=100% none hog
fallocate -l $(($(awk '/MemAvailable/ { print $2 }' /proc/meminfo) - 110000))KiB hog/all
echo ready; while :; do dd if=/dev/zero of=/mnt/churn bs=1M count=120 status=none; done"""


def test_a_stream_and_scratch_space_are_exact_under_memory_pressure(lab):
    near, far = lab.near, lab.far
    far.run("mkfs.ext4 -qF /dev/nvme0n1; mount /dev/nvme0n1 /mnt; modprobe nvwan_copy")
    add_buffer(far, "16MiB --memory 4MiB --spill /mnt")
    random_file(near, "in", 24 * MiB + 5)
    device = stock_connect(near, far.addr)
    hog = far.start(HOG)
    wait_for(lambda: hog.result.stdout, "the memory to be taken", 120)
    near.run(f"dd if=in of={device} bs=1M count=16 conv=fsync; blockdev --flushbufs {device}\n"
             f"cmp -n {16 * MiB} in {device}; blkdiscard -f {device}", 200)
    sender = near.start(f"cat in | nvwan send {URL}")
    wait_buffer(far, "spill_used", MiB)
    far.run(f"nvwan receive {URL} | cmp - in", 200)
    sender.wait()

    parties = [far.start(f"nvwan send {URL} /dev/zero"),
               near.start(f"nvwan receive {URL} /dev/null")]
    wait_for(lambda: len(near.run("nvwan -j job show").json()["jobs"]) == 2, "both jobs", 60)
    far.run(f"nvwan export del -n {NQN}")
    for party in parties:
        broke(party, "is gone")
    assert hog.running, hog.result
