# SPDX-License-Identifier: GPL-2.0
"""A gateway between a stock host and a far drive. Near is the gateway."""

import time

from harness import equal, fails, in_lab
from harness.datasets import export, fetch, identical
from lab import NQN, MiB, controllers, digest, namespaces, ram_drive, stock_connect, wait_for
from lab.wait import Patience
from selftests.job.faults import SETUP as TWO_GUESTS
from selftests.job.power_loss import bytes_read, format_drive, loops

RELAYED = f"{NQN}:gateway"
ADD = f"nvwan -j gateway add -a far -n {NQN} --lanes 1 --allow-any"


def attach(lab, drive, options="--writable"):
    """With one guest, near is the host too."""
    lab.far.run(f"nvwan export add --writable {drive} -n {NQN} -a far --allow-any")
    lab.link.set(rtt_ms=20)
    lab.near.run(f"{ADD} --listen 127.0.0.1 {options}")
    return stock_connect(lab.near, "127.0.0.1", RELAYED)


def test_it_reads_ahead_and_never_serves_what_was_overwritten(lab):
    near, size = lab.near, 16 * MiB
    drive = ram_drive(lab.far, size, block_size=4096)
    device = attach(lab, drive)
    equal(near.out(f"blockdev --getss --getsize64 {device}").split(), ["4096", str(size)])
    read = f"dd if={device} iflag=direct bs=128k status=none"

    # The write lands in what has been read ahead, and the reader then goes on into it.
    before = bytes_read(lab.far, drive)
    near.run(f"""lab-random {MiB} 2 >new; {read} count=16 >got
        dd if=new of={device} oflag=direct bs=4k seek=515 count=99 status=none
        {read} skip=16 count=16 >>got""")
    wait_for(lambda: bytes_read(lab.far, drive) - before >= 6 * MiB, "readahead")
    equal(digest(near, "got"), digest(lab.far, drive, 4 * MiB))
    near.run(f"cmp -n {99 * 4096} new {drive} 0 {515 * 4096}")

    # Once the host is idle, a change at the far end is seen.
    near.run(f"dd if=new of={drive} oflag=direct bs=1M seek=4 status=none")
    wait_for(lambda: near.read("/sys/kernel/nvwan/memory/pools") == "0", "the readahead to go")
    near.run(f"{read} skip=32 count=1 | cmp -n 4096 - new")
    equal(digest(near, device), digest(lab.far, drive))
    near.run(f"blockdev --setro {namespaces(near)[0]}")
    fails(near, f"dd if=new of={device} oflag=direct bs=4k count=1", "error")
    fails(near, f"nvwan disconnect -n {NQN}", "exported|held|in use")
    near.run(f"nvme disconnect -n {RELAYED}; nvwan gateway del -n {NQN}")
    lab.far.run(f"nvwan export del -n {NQN}")
    equal((controllers(near), near.glob("/dev/nvwan-*")), ([], []))
    equal(near.read("/sys/kernel/nvwan/memory/pools"), "0")


def test_a_write_waits_for_the_far_end_and_overlapping_ones_keep_their_order(lab):
    near, drive = lab.near, ram_drive(lab.far, MiB, seed=None)
    near.run(f"modprobe dm-mod; dmsetup create far --table '0 2048 linear {drive} 0'")
    device = attach(lab, "/dev/dm-0")
    upstream, = near.glob(f"/sys/class/nvme/{controllers(near)[0]}/nvme*n1")
    downstream, = near.glob(f"/sys/class/nvme/{controllers(near, RELAYED)[0]}/nvme*n1")

    def writes(disk):
        return int(near.read(f"{disk}/inflight").split()[1])

    near.run("for n in 1 2 3; do lab-random 8192 $n >$n; done")
    near.run("dmsetup suspend far")
    waiting = []
    for n, at in ((1, 0), (2, 4096), (3, 65536)):
        waiting.append(near.start(f"dd if={n} of={device} oflag=direct,seek_bytes bs=8k seek={at}"))
        wait_for(lambda: writes(downstream) == n, "the write to be sent")
    wait_for(lambda: writes(upstream) >= 2, "the first and the last to go on")
    equal(writes(upstream), 2)
    waiting.append(near.start(f"nvme flush {device}"))
    time.sleep(Patience.factor)
    assert all(process.running for process in waiting)
    near.run("dmsetup resume far")
    for process in waiting:
        process.wait()
    near.run(f"cmp -n 4096 1 {drive}; cmp -n 8192 2 {drive} 0 4096; cmp -n 8192 3 {drive} 0 65536")


def test_a_lost_far_device_is_relayed_again(lab):
    near, drive = lab.near, ram_drive(lab.far, MiB)
    attach(lab, drive, "")

    def namespace():
        return near.run("nvwan -j gateway").json()["gateways"][0]["namespaces"][0]

    before = namespace()
    near.run(f"nvme disconnect -n {RELAYED}; nvme disconnect -n {NQN}")
    wait_for(lambda: namespace()["lost"], "the loss")
    near.run(f"{ADD} --listen 127.0.0.1 --read-only")
    equal([namespace()[key] for key in ("lost", "nsid", "uuid")], [False, 1, before["uuid"]])
    device = stock_connect(near, "127.0.0.1", RELAYED)
    fails(near, f"dd if=/dev/zero of={device} oflag=direct count=1", "error")
    equal(digest(near, device), digest(lab.far, drive))


def test_a_dataset_passes_with_the_cause_of_each_failure(lab):
    near = lab.near
    lab.far.run(f"mkdir tree; cd tree; lab-random {4 * MiB} 1 | split -b 30000")
    export(lab)
    fails(near, ADD, "--listen ADDR is required", 2)
    fails(near, f"{ADD} --listen 192.0.2.77", "192.0.2.77")
    fails(near, f"nvwan gateway del -n {NQN} --as {NQN}", "not a gateway")
    equal(controllers(near), [])
    near.run(f"nvwan connect -a far -n {NQN} --lanes 1; {ADD} --listen 127.0.0.1 --as nqn.near")
    device = stock_connect(near, "127.0.0.1", "nqn.near")
    fetch(near, f"{device} out")
    identical(lab, "out")
    lab.far.run("echo more >>tree/xdd")
    result = wait_for(lambda: (run := near.run(f"rm -rf out; nvwan -j fetch {device} out",
                                               check=False)).status and run, "the change", 30, 5)
    failure, = result.json()["job"]["failures"]
    assert failure["path"].endswith("xdd") and "changed" in failure["reason"], failure
    near.run(f"nvme disconnect -n nqn.near; nvwan gateway del -n {NQN} --as nqn.near")
    equal(len(controllers(near)), 1)


@in_lab(TWO_GUESTS)
def test_what_the_host_flushed_outlives_the_gateway(lab):
    """Far is the host too. It loses power as well, and with it the cache of its drive."""
    far, size = lab.far, 4 * MiB
    format_drive(far, "drive")
    drive, = loops(far, "drive")
    far.run(f"nvwan export add --writable {drive} -n {NQN} -a far --allow-any")
    lab.link.set(rtt_ms=10)
    lab.near.run(f"{ADD} --listen near --writable")
    device = stock_connect(far, lab.near.addr, RELAYED)
    far.run(f"lab-random {size} 1 >in; dd if=in of={device} bs=128k conv=fsync")
    lab.reboot(lab.near, far)
    far.run(f"mount /dev/nvme0n1 /mnt; lab-random {size} 1 | cmp -n {size} - /mnt/drive")
