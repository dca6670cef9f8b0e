# SPDX-License-Identifier: GPL-2.0
"""A buffer as the scratch space of a stock host."""

from harness import equal, fails
from harness.datasets import new_file_system
from harness.metrics import checked, total
from harness.streams import URL, add_buffer, buffer
from lab import NQN, MiB, ram_drive, stock_connect, wait_for

SIZE = 12 * MiB


def test_random_writes_pass_across_both_tiers_and_leave_nothing_behind(lab):
    near, far = lab.near, lab.far
    new_file_system(far, "/mnt", "ext4")
    free = far.out("df --output=avail /mnt")
    add_buffer(far, f"{SIZE} --memory 2MiB --spill /mnt")
    device = stock_connect(near, far.addr)
    near.run(f"fio --name=tiers --filename={device} --direct=1 --ioengine=libaio --iodepth=16 "
             "--rw=randwrite --bsrange=512-128k --verify=crc32c --verify_fatal=1")
    shown, = far.run("nvwan -j show").json()["buffers"]
    assert 0 < shown["memory_used_bytes"] <= 2 * MiB, shown
    assert shown["spill_used_bytes"] >= SIZE - 3 * MiB, shown
    samples = checked(far.run("nvwan stat --prometheus").stdout)
    equal(total(samples, "nvwan_buffer_spill_used_bytes", subsysnqn=NQN), shown["spill_used_bytes"])
    equal(far.out("ls -A /mnt"), "lost+found")
    fails(near, f"echo x | nvwan send {URL} --no-digest", "holds scratch data")

    direct = f"dd if={device} iflag=direct bs=1M status=none"
    near.run(f"{direct} >expected; blkdiscard -f -o 1536 -l 3000320 {device}\n"
             "dd if=/dev/zero of=expected bs=512 seek=3 count=5860 conv=notrunc\n"
             f"{direct} | cmp - expected; blkdiscard -f {device}")
    tiers = buffer(far)
    assert tiers["memory_used"] == 0 and tiers["spill_used"] < MiB / 16, tiers
    near.run(f"mkfs.ext4 -q {device}; mkdir dir; mount {device} dir; lab-random 6000000 1 >dir/f\n"
             f"umount dir; e2fsck -fn {device}; nvme disconnect-all")

    far.run(f"nvwan export del -n {NQN}")
    wait_for(lambda: far.out("df --output=avail /mnt") == free, "the spill file's space")
    equal(far.read("/sys/kernel/nvwan/memory/buffers"), "0")
    add_buffer(far, f"{SIZE} --memory 2MiB --spill /mnt")
    device = stock_connect(near, far.addr, nsid=2)
    near.run(f"for at in $(seq 1 2400 {SIZE // 512}); do\n"
             f"dd if=/dev/zero of={device} seek=$at count=1 oflag=direct; done\n"
             f"dd if={device} iflag=direct bs=1M | cmp -n {SIZE} - /dev/zero")


def test_sizes_are_checked_and_a_buffer_goes_at_its_time(lab):
    far = lab.far
    new_file_system(far, "/mnt", "ext4")
    add = f"nvwan export add -n {NQN} -a far --allow-any"
    for options, message, status in (
            ("--buffer 1TiB", "this host's memory has room for", 1),
            ("--buffer 1GiB", "memory budget has room for", 1),
            ("--buffer 1GiB --spill /mnt", "/mnt has room for", 1),
            ("--buffer 8MiB --spill /tmp", "it is in memory itself", 1),
            ("--buffer 8MiB --spill /absent", "cannot spill to /absent", 1),
            ("--buffer 8MiB --memory 2MiB", "give --spill DIR", 2),
            ("--buffer 2000000", "multiple of 4096", 2),
            ("--spill /mnt", "need --buffer", 2)):
        fails(far, f"{add} {options}", message, status)
    add_buffer(far, "2MiB")
    fails(far, f"{add} --buffer 4MiB", "has a buffer with another size")
    fails(far, f"{add} {ram_drive(far, MiB)}", "is a buffer")
    far.run(f"echo kept | nvwan send {URL}")
    add_buffer(far, "2MiB --for 2s")
    wait_for(lambda: not far.exists("/sys/block/*/nvwan_buffer"), "the end of the buffer")
    equal(far.run("nvwan -j export").json()["exports"], [])
