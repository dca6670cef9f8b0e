# SPDX-License-Identifier: GPL-2.0
"""nvwan copy between local devices and files, and what it refuses."""

import re

from harness import cases, equal, fails
from lab import MiB, Setup, digest, null_drive, ram_drive, random_file, stock_export
from lab.drives import add_partition

SETUP = Setup(local_nvme=16 * MiB)
NVME = "/dev/nvme0n1"


def mount(node, kind, size=320 * MiB):
    if kind == "tmpfs":
        node.run(f"mount -t tmpfs -o size={size} none /mnt")
        return None
    drive = ram_drive(node, size, seed=None)
    node.run(f"mkfs.{kind} -q {drive}; mount {drive} /mnt")
    return drive


def refuses(node, arguments, message, intact):
    before = digest(node, intact)
    fails(node, f"nvwan copy {arguments}", message)
    equal(digest(node, intact), before)


def test_devices_with_different_sectors(lab):
    near = lab.near
    small = ram_drive(near, 5 * MiB + 512)
    large = ram_drive(near, 6 * MiB, seed=2, block_size=4096)
    near.run(f"{{ cat {small}; tail -c +{5 * MiB + 513} {large}; }} >expected\n"
             f"nvwan copy {small} {large}; nvwan copy {large} {NVME}")
    equal(digest(near, large), digest(near, "/tmp/expected"))
    equal(digest(near, NVME, 6 * MiB), digest(near, "/tmp/expected"))


def test_result_as_text_and_json(lab):
    near = lab.near
    drive = ram_drive(near, 2 * MiB)
    result = near.run(f"nvwan copy {drive} image")
    assert re.fullmatch(r".*done +copied 2 MiB .*bit/s\n", result.stdout), result
    equal(result.stderr, "")
    equal(near.out("stat -c %a image"), "600")
    job = near.run(f"nvwan copy -j {drive} image").json()["job"]
    equal((job["state"], job["copied_bytes"], job["source"]), ("done", 2 * MiB, drive))
    assert job["rate_bps"] > 0 and job["time_seconds"] > 0


def test_progress_on_a_terminal(lab):
    drive = ram_drive(lab.near, 2 * MiB)
    lab.near.run("[ -e /dev/pts/ptmx ] || { mkdir -p /dev/pts; mount -t devpts none /dev/pts; }")
    shown = lab.near.out(f"script -qec 'nvwan copy {drive} image' /dev/null")
    assert re.search(r"of 2 MiB \(\d+%\) .*bit/s .* left", shown), shown


def test_wrong_usage(lab):
    for arguments in ("", "one", "one two three", "one two --what", "--list a b",
                      "one two --max-rate 1"):
        fails(lab.near, f"nvwan copy {arguments}", "nvwan: ", status=2)


def test_missing_or_odd_ends(lab):
    near = lab.near
    random_file(near, "/tmp/in", 100)
    near.run("mkfifo fifo; ln -s /dev/gone dangling")
    for arguments, message in (
        ("absent out", "source absent does not exist"),
        ("in /dev/nvme9n1", "destination /dev/nvme9n1 does not exist"),
        ("in /tmp/../dev/sdz", "does not exist"),
        ("in dangling", "does not exist"),
        ("in absent/out", "directory /tmp/absent does not exist"),
        ("in /mnt", "is a directory"),
        ("fifo out", "neither a block device nor a regular file"),
        ("in /dev/null", "neither a block device nor a regular file"),
        ("/proc/version out", "no fixed size"),
    ):
        fails(near, f"nvwan copy {arguments}", message)
    equal(near.glob("/tmp/out /dev/nvme9n1 /dev/sdz /dev/gone"), [])


def test_small_destination(lab):
    drive = ram_drive(lab.near, MiB)
    random_file(lab.near, "/tmp/in", MiB + 1, seed=2)
    refuses(lab.near, f"in {drive} --force", "too small", drive)


def test_overlap(lab):
    near = lab.near
    drive = ram_drive(near, 4 * MiB)
    backing = near.out(f"losetup -nO BACK-FILE {drive}")
    add_partition(near, drive, MiB, MiB)
    near.run(f"ln {backing} link")
    twin = near.out(f"losetup -f --show {backing}")
    for ends in (f"{drive} {drive}", f"{drive}p1 {drive}", f"{backing} link", f"{drive} link",
                 f"{twin} {drive}", f"{twin} link"):
        refuses(near, f"{ends} --force", "overlap", drive)
    fails(near, f"nvwan copy --force {mount(near, 'ext4', 8 * MiB)} /mnt/self", "overlap")
    assert not near.exists("/mnt/self")


def test_what_force_allows(lab):
    near = lab.near
    source, target = mount(near, "ext4", 8 * MiB), ram_drive(near, 8 * MiB)
    refuses(near, f"{source} {target}", "mounted for writing on /mnt.*--force", target)
    near.run(f"nvwan copy {source} {target} --force; mount -o remount,ro /mnt")
    refuses(near, f"{source} {target}", "holds an ext4 file system.*--force", target)
    near.run(f"nvwan copy {source} {target} --force")
    # A mounted file system pins cached blocks that can differ from the drive's.
    near.run(f"cmp $(losetup -nO BACK-FILE {source}) $(losetup -nO BACK-FILE {target})")

    table = ram_drive(near, 8 * MiB, seed=None)
    near.run(f"printf '\\125\\252' | dd of={table} bs=1 seek=510")
    refuses(near, f"{source} {table}", "partition table.*--force", table)


def test_what_force_does_not_allow(lab):
    near = lab.near
    random_file(near, "/tmp/in", MiB, seed=2)
    mounted, exported = mount(near, "ext4", 8 * MiB), ram_drive(near, MiB)
    near.run("mount -o remount,ro /mnt")
    stock_export(near, exported)
    refuses(near, f"in {mounted} --force", "is mounted on /mnt", mounted)
    refuses(near, f"in $(losetup -nO BACK-FILE {mounted}) --force", "is mounted", mounted)
    refuses(near, f"in {exported} --force", "is exported as nqn", exported)


def test_caller_without_privilege(lab):
    near = lab.near
    drive = ram_drive(near, MiB)
    near.run("modprobe nvwan_copy; mkdir -m 777 own; cd own; echo a >in; echo b >old; chmod 666 *")
    user = "setpriv --reuid 65534 --regid 65534 --clear-groups"
    for target in (drive, "own/old", "own/new"):
        fails(near, f"{user} nvwan copy own/in {target}", "root privilege")
    equal((near.read("/tmp/own/old"), near.exists("/tmp/own/new")), ("b", False))


@cases("ext4", "tmpfs")
def test_full_file_system_harms_nothing(lab, kind):
    near = lab.near
    mount(near, kind, 8 * MiB)
    source = null_drive(near, 16 * MiB)
    random_file(near, "/mnt/old", 5000)
    for force in ("", "--force"):
        refuses(near, f"{source} /mnt/old {force}", "cannot allocate.*No space left", "/mnt/old")
        fails(near, f"nvwan copy {source} /mnt/new {force}", "No space left")
    assert not near.exists("/mnt/new")
    random_file(near, "/mnt/room", 3 * MiB)


def test_io_errors_name_side_and_offset(lab):
    near = lab.near
    good, under = ram_drive(near, 4 * MiB), ram_drive(near, 4 * MiB, seed=None)
    near.run("dmsetup create bad; dmsetup mknodes",
             stdin=f"0 4096 linear {under} 0\n4096 2048 error\n6144 2048 linear {under} 6144\n")
    fails(near, "nvwan copy /dev/mapper/bad out",
          f"cannot read source /dev/mapper/bad at offset {2 * MiB}: Input/output error")
    fails(near, f"nvwan copy {good} /dev/mapper/bad --force",
          f"cannot write destination /dev/mapper/bad at offset {2 * MiB}: Input/output error")
