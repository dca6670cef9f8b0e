# SPDX-License-Identifier: GPL-2.0
"""The rows of the fault matrix in which a guest dies.

A destination is a buffered loop device over a file on the guest's local drive. The drive
outlives the guest, and the page cache in front of it does not.
"""

from harness import equal
from harness.jobs import wait_bytes, wait_state
from lab import NQN, MiB, digest, ram_drive, random_file, wait_for
from selftests.job.faults import (RATE, SETUP, SIZE, attach, connect, export, identical, start,
                                  transports)

__all__ = ["SETUP"]

MOUNT = """mount /dev/nvme0n1 /mnt; mkdir -p /mnt/state /var/lib/nvwan
    mount --bind /mnt/state /var/lib/nvwan"""


def format_drive(node, *names):
    node.run(f"mkfs.ext4 -qF /dev/nvme0n1; {MOUNT}\n" + "".join(
        f"head -c {2 * SIZE} /dev/zero >/mnt/{name}\n" for name in names) + "sync")


def keep_cache_dirty(node):
    """Only a flush then reaches the drive, however slow the guest is."""
    node.run("cd /proc/sys/vm; echo 0 >dirty_writeback_centisecs; echo 80 >dirty_ratio\n"
             "echo 70 >dirty_background_ratio")


def loops(node, *names):
    return node.out("\n".join(f"losetup --find --show /mnt/{name}" for name in names)).split()


def bytes_read(node, drive):
    return 512 * int(node.read(f"/sys/block/{drive.removeprefix('/dev/')}/stat").split()[2])


@transports
def test_the_target_returns_with_a_lost_cache_and_swapped_names(lab, transport):
    near, far = lab.near, lab.far
    format_drive(far, "a", "b")
    keep_cache_dirty(far)
    a, b = loops(far, "a", "b")
    export(lab, transport, a, b)
    lab.link.set(rtt_ms=10)
    connect(lab, transport)
    nsids = {ns["device"]: ns["nsid"]
             for ns in far.run("nvwan -j export").json()["exports"][0]["namespaces"]}
    for seed, drive in enumerate((a, b), 1):
        random_file(near, f"in{seed}", SIZE, seed)
        near.run(f"echo in{seed} nvme+{transport}://far/{NQN}/{nsids[drive]} >>list")
    copy = start(lab, "--list list --checkpoint-interval 1h")
    wait_bytes(near, "copied", MiB)

    lab.reboot(far)
    wait_state(near, "waiting", "reconnecting")
    far.run(MOUNT)
    # What was acknowledged must really be gone, or this row proves nothing.
    far.run("cmp -n 4096 /mnt/a /dev/zero; cmp -n 4096 /mnt/b /dev/zero")
    equal(loops(far, "b", "a"), [a, b])
    export(lab, transport, a, b)
    assert copy.wait(90).json()["job"]["rewritten_bytes"] >= MiB
    equal([digest(far, f"/mnt/{name}", SIZE) for name in "ab"],
          [digest(near, name) for name in ("in1", "in2")])


@transports
def test_the_host_loses_power(lab, transport):
    near, drive, interval, window = lab.near, ram_drive(lab.far, 2 * SIZE), 2, MiB
    format_drive(near, "spare", "out")
    target, = loops(near, "out")
    device = attach(lab, transport, drive)
    near.run(f"nvwan profile set p --window {window}")
    before = bytes_read(lab.far, drive)
    start(lab, f"{device} {target} --checkpoint-interval {interval}s")
    flushed = wait_bytes(near, "flushed", 1)["flushed_bytes"]
    wait_bytes(near, "copied", flushed + MiB)
    near.guest.cut_power()
    sent = bytes_read(lab.far, drive) - before

    lab.reboot(near)
    near.run(MOUNT)
    _, target = loops(near, "spare", "out")
    if transport == "rdma":
        lab.link.add_rdma()
    job = near.run(f"nvwan -j copy {connect(lab, transport)} {target} --resume").json()["job"]
    assert flushed <= job["resumed_bytes"] < sent <= job["resumed_bytes"] + interval * RATE + window
    identical(lab, target, drive)


@transports
def test_the_host_shuts_down_with_the_link_dead(lab, transport):
    near, drive = lab.near, ram_drive(lab.far, SIZE, seed=None)
    format_drive(near)
    near.run(f"lab-random {SIZE} 1 >/mnt/in; sync")
    copy = start(lab, f"/mnt/in {attach(lab, transport, drive)} --checkpoint-interval 200ms")
    wait_bytes(near, "flushed", 1)
    lab.link.cut()
    # As an init system does it: SIGTERM, sync, and the system call that powers off.
    near.run("sleep 0.5; pkill -x nvwan")
    assert "still in flight" in copy.wait(check=False).stderr
    near.start("sync; echo o >/proc/sysrq-trigger")
    wait_for(near.guest.has_ended, "the power to go off")
    equal(near.guest.complaint(), None)

    lab.reboot(near)
    lab.link.restore()
    near.run(MOUNT)
    if transport == "rdma":
        lab.link.add_rdma()
    job = near.run(f"nvwan -j copy /mnt/in {connect(lab, transport)} --resume").json()["job"]
    assert job["resumed_bytes"]
    identical(lab, "/mnt/in", drive)
