# SPDX-License-Identifier: GPL-2.0
"""copy with a pipe."""

from harness import equal, fails
from harness.jobs import paced, wait_bytes
from harness.streams import URL, broke
from lab import NQN, MiB, digest, ram_drive, random_file

SIZE = 4 * MiB


def export(lab, **options):
    drive = ram_drive(lab.far, SIZE, **options)
    lab.far.run(f"nvwan export add {drive} --writable -n {NQN} -a far --allow-any")
    return drive


def test_a_namespace_is_piped_out_and_in(lab):
    near, drive = lab.near, export(lab, block_size=4096)
    near.run(f"cp {drive} expected; nvwan copy {URL} - | cmp - expected\n"
             f"nvwan copy {URL} - --src-offset 70001 --length 1300003 >part")
    near.run("tail -c +70002 expected | head -c 1300003 | cmp - part")
    random_file(near, "in", SIZE, seed=2)
    for offset, length, limit in ((0, SIZE, ""), (777, 2 * MiB + 5, ""), (SIZE - 9, 3, ""),
                                  (8192, 5000, "--length 5000")):
        source = "cat in" if limit else f"head -c {length} in"
        job = near.run(f"{source} | nvwan -j copy - {URL} --dst-offset {offset} {limit}").json()
        equal(job["job"]["flushed_bytes"], length)
        near.run(f"head -c {length} in | dd of=expected bs=1M oflag=seek_bytes seek={offset} "
                 "conv=notrunc")
        equal(digest(near, drive), digest(near, "expected"))


def test_no_copy_through_a_pipe_succeeds_over_missing_bytes(lab):
    near, drive = lab.near, ram_drive(lab.near, SIZE)
    fails(near, f"cat /dev/zero | nvwan copy - {drive}", f"more than the {SIZE} bytes that fit")
    fails(near, f"echo x | nvwan copy - {drive} --length 3", "offset 2: .* before the --length")
    fails(near, f"{{ head -c 3M /dev/zero; exit 1; }} | nvwan copy - {drive}", "with status 1")
    fails(near, f"cat absent | {{ sleep 0.5; exec nvwan copy - {drive}; }}", "has ended unseen")
    fails(near, f"nvwan copy {drive} - >/dev/full", "offset 0: .*pipe it through cat")
    fails(near, f"nvwan copy {drive} - --verify", "does not go with --verify", 2)
    fails(near, "nvwan copy - -", "only one end", 2)
    fails(near, "echo x | nvwan copy - /etc/hosts", "not a block device")
    near.run(f"mkfs.ext4 -q {drive}")
    fails(near, f"echo x | nvwan copy - {drive}", "holds an ext4 file system")

    drive = export(lab)
    reader = near.start(f"exec nvwan copy {URL} - {paced(10_000_000)} >/dev/null")
    wait_bytes(near, "copied", 1)
    lab.far.run(f"dd if=/dev/zero of={drive} bs=4k count=1 oflag=direct")
    broke(reader, "was written during the copy")
