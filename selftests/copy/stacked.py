# SPDX-License-Identifier: GPL-2.0
"""Destinations that rest on something else: overlays, and stacks on a remote namespace."""

from harness import cases
from lab import MiB, ram_drive
from selftests.copy.continuity import HALF, connect, finish, push_half, reset
from selftests.copy.local import mount

OVERLAY = """mkdir /mnt/low /mnt/up /mnt/work /tmp/top
    mount -t overlay -o lowerdir=/mnt/low,upperdir=/mnt/up,workdir=/mnt/work none /tmp/top"""
EXT4 = "mkfs.ext4 -q -E nodiscard,lazy_itable_init=0"
LINEAR = 'echo "0 $(blockdev --getsz $R) linear $R 0" | dmsetup create lv; dmsetup mknodes'
MD = "mdadm -q --build /dev/md0 --force -n 1 $R"

# Each makes a destination on the remote namespace $R, prints it, and is undone by the second.
MAPPINGS = {
    "dm": (f"{LINEAR}; echo /dev/mapper/lv", "dmsetup remove lv"),
    "md": (f"{MD} -l raid0 -c 64; echo /dev/md0", "mdadm -q --stop /dev/md0"),
    "loop": ("losetup -f --show $R", "losetup -d $D"),
}
STATEFUL = {
    "mirror": (f"{MD} -l raid1 --assume-clean; echo /dev/md0", "mdadm -q --stop /dev/md0"),
    "ext4_on_dm": (f"{LINEAR}; {EXT4} /dev/mapper/lv; mount /dev/mapper/lv /mnt; echo /mnt/out",
                   "umount /mnt; dmsetup remove lv"),
    "btrfs": ("mkfs.btrfs -q -K --mixed $R >/dev/null; mount $R /mnt; echo /mnt/out",
              "umount /mnt"),
    "loop_on_ext4": (f"{EXT4} $R; mount $R /mnt; truncate -s 8M /mnt/f; losetup -f --show /mnt/f",
                     "losetup -d $D; umount /mnt"),
    "overlay": (f"{EXT4} $R; mount $R /mnt; {OVERLAY}; echo /tmp/top/out", "umount /tmp/top /mnt"),
}


def test_an_overlay_works_at_either_end(lab):
    near = lab.near
    mount(near, "ext4", 32 * MiB)
    near.run(f"""{OVERLAY}; mkdir tree; lab-random {MiB + 1} 1 >tree/a; lab-random 99 2 >tree/b
        nvwan copy tree/a top/a --verify; cmp tree/a top/a
        nvwan copy top/a part --src-offset 7; tail -c +8 tree/a | cmp - part
        nvwan export add tree -n nqn.tree -a near --allow-any
        nvwan fetch /dev/nvwan-* top/tree --verify; diff -r tree top/tree
        umount top""")


@cases(*MAPPINGS)
def test_lost_writes_are_repeated_through(lab, kind):
    make, undo = MAPPINGS[kind]
    drive, remote = connect(lab)
    device = lab.near.out(f"R={remote}; {make}")
    process = push_half(lab, drive, f"{device} --checkpoint-interval 1h", flush=remote)
    lab.far.run(f"head -c {HALF} /dev/zero >{drive}; sync {drive}")
    lab.near.run(reset(lab))
    assert finish(lab, process, drive) >= HALF
    lab.near.run(f"D={device}; {undo}")


@cases(*STATEFUL)
def test_a_reset_target_fails_a_copy_to(lab, kind):
    make, undo = STATEFUL[kind]
    near = lab.near
    _, remote = connect(lab, 32 * MiB)
    destination = near.out(f"R={remote}; {make}")
    source = ram_drive(near, MiB)
    near.run(f"nvwan copy {source} {destination} --force")
    near.run(f"nvwan copy {source} {destination} --force --detach --max-rate 2M; nvwan job pause")
    result = near.run(f"{reset(lab)}; nvwan job resume || :; nvwan job wait", check=False)
    assert result.status == 1 and f"{destination} was cut off" in result.stderr, result
    near.run(f"D={destination}; {undo}")
