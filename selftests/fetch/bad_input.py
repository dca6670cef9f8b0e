# SPDX-License-Identifier: GPL-2.0
"""What nvwan fetch refuses, and that it stays inside its directory."""

from harness import equal, fails
from harness.datasets import (DIRECTORY, FILE, HARDLINK, SYMLINK, UNREADABLE, Entry, device_of,
                              export, fetch, image)
from lab import MiB, ram_drive

PLAIN = Entry(FILE, 1, b"file", b"new")


def test_bad_sources_and_usage_are_named(lab):
    near = lab.near
    good = image(PLAIN)
    for source, message in (
            (ram_drive(near, MiB), "it is not a dataset"),
            ("/tmp", "not a dataset's block device"),
            (device_of(near, image(PLAIN, version=4)), "has version 4"),
            (device_of(near, good.replace(b"file", b"fill")), "damaged: its checksum"),
            (device_of(near, image(Entry(FILE, 1, b"../x", b"x"))), "not a plain one"),
            (device_of(near, image(Entry(SYMLINK, 1, b"a", b".."), Entry(FILE, 2, b"x", b"x"))),
             "in no directory")):
        fails(near, f"nvwan fetch {source} out", message)
    for arguments, message in (
            ("a", "needs a source and a directory"), ("a b --shard 3/3", "counts from 0"),
            ("a b --shard 1", "takes I/N"), ("a b --user 1 --owners", "does not go with")):
        fails(near, f"nvwan fetch {arguments}", message, 2)
    equal(near.glob("/tmp/out") + near.glob("/tmp/x"), [])

    partial = device_of(near, image(PLAIN, Entry(UNREADABLE, 1, b"shut", 13), incomplete=True))
    near.run("mkdir out; echo old >out/shut")
    fails(near, f"nvwan fetch {partial} out --delete", "--delete is refused")
    fails(near, f"nvwan fetch {partial} out", "shut: the source cannot read it: Permission denied")
    equal(near.out("cat out/*"), "newold")


def test_nothing_outside_is_touched(lab):
    near = lab.near
    near.run("""mkdir out outside; cd outside; for name in a b c; do printf old >$name; done
        touch -d @0 c; cd ../out; ln -s ../outside dir; ln -s ../outside/a file
        ln ../outside/b linked; ln ../outside/c same; ln -s ../outside stale""")
    device = device_of(near, image(
        Entry(DIRECTORY, 1, b"dir"), Entry(FILE, 2, b"a", b"new"), PLAIN,
        Entry(HARDLINK, 1, b"linked", 3), Entry(FILE, 1, b"same", b"new", 0o600),
        Entry(SYMLINK, 1, b"up", b"../outside/a")))

    def outside():
        return near.out("stat -c '%n %a %y' outside outside/*; cat outside/*")

    before = outside()
    result = fails(near, f"nvwan fetch {device} out", "dir: something of another type")
    assert "file: something of another type" in result.stderr, result
    equal((outside(), near.out("readlink out/dir")), (before, "../outside"))
    fetch(near, f"{device} out --delete")
    equal(outside(), before)
    equal(near.out("cd out; ls -A; cat dir/a file linked same").split(),
          ["dir", "file", "linked", "same", "up", "new" * 4])


def test_a_full_destination_keeps_what_it_had(lab):
    near = lab.near
    near.run(f"mount -t tmpfs -o size=512k none /mnt; echo old >/mnt/a; mkdir tree\n"
             f"lab-random {MiB - 1} 1 >tree/a")
    command = f"nvwan fetch {export(lab)['device']} /mnt"
    fails(near, command, "the fetch needs 1020 KiB, and it has 508 KiB free")
    fails(near, f"{command} --force", "destination /mnt: a: cannot write it: No space left")
    equal(near.out("ls -A /mnt; cat /mnt/a").split(), ["a", "old"])
