# SPDX-License-Identifier: GPL-2.0
"""A replica is sent only what is new."""

from harness import cases, equal
from harness.datasets import URL, export, fetch, identical, new_file_system
from harness.replicas import wire_bytes
from lab import KiB, MiB

SIZE = 4 * MiB
# The first read of an index takes the last MiB of the dataset.
LITTLE = MiB + 384 * KiB


def refetch(lab, options="", checksums=""):
    """Returns the job, and the bytes that crossed the link."""
    export(lab, options=checksums)
    before = wire_bytes(lab.near)
    job = fetch(lab.near, f"{URL} out {options}")
    return job, wire_bytes(lab.near) - before


def test_renames_are_followed(lab):
    near = lab.near
    near.run(f"mkdir -p tree/a/b; lab-random {SIZE} 1 | split -b 1M - tree/a/b/")
    refetch(lab)
    inodes = near.out("stat -c %i out/a/b/*")
    near.run("mv tree/a tree/c; mv tree/c/b/ad tree/c/b/az")
    job, moved = refetch(lab, "--delete")
    equal((job["files_renamed"], near.out("stat -c %i out/c/b/*")), (4, inodes))
    assert moved < LITTLE, moved
    identical(lab, "out")

    near.run("mv tree/c tree/d")
    assert refetch(lab)[1] < LITTLE
    near.run("diff -r tree/d out/d; diff -r tree/d out/c")


@cases("", "--checksums md5")
def test_an_appended_file_sends_its_tail(lab, checksums):
    near = lab.near
    near.run(f"mkdir tree; lab-random {SIZE + 7} 1 >tree/log")
    refetch(lab, checksums=checksums)
    near.run("ln out/log old; cp tree/log first; lab-random 1024 2 >>tree/log")
    assert refetch(lab, checksums=checksums)[1] < LITTLE
    near.run("cmp first old; rm old")
    identical(lab, "out")


@cases("source", "replica", "renamed")
def test_an_old_part_that_differs_is_not_reused(lab, where):
    near = lab.near
    near.run(f"mkdir tree; lab-random {SIZE} 1 >tree/log")
    refetch(lab)
    rot = ("touch -r {0} time; echo rot | dd of={0} bs=1 seek=99999 conv=notrunc status=none\n"
           "touch -r time {0}\n")
    near.run({"source": rot.format("tree/log") + "echo more >>tree/log",
              "replica": rot.format("out/log") + "echo more >>tree/log",
              "renamed": rot.format("tree/log") + "mv tree/log tree/moved"}[where])
    refetch(lab, "--delete")
    identical(lab, "out")


def test_removed_xattrs_and_separated_links_are_followed(lab):
    near = lab.near
    near.run("mkdir tree out")
    for directory in ("tree", "out"):
        new_file_system(near, directory, "ext4")
    near.run("""mkdir -p tree/dir; cd tree; echo 1 >a; echo 2 >b; ln b c
        setfattr -n user.kept -v 1 a dir; setfattr -n user.gone -v 2 a dir""")
    refetch(lab)
    near.run("cd tree; setfattr -x user.gone a dir; cp -p b t; mv t c")
    refetch(lab)
    identical(lab, "out")
    equal(near.out("cd out; getfattr -d a dir"), near.out("cd tree; getfattr -d a dir"))
