# SPDX-License-Identifier: GPL-2.0
"""Directories and read-only devices, as a stock host sees them."""

import re
import shlex
from pathlib import Path

from harness import equal, fails
from lab import MiB, digest, namespaces, ram_drive, stock_connect, wait_for
from selftests.export.drives import (LEDGER, NQN, NVMET, OTHER, add, command, configured, delete,
                                     names, partitioned)

TREE = (Path(__file__).parents[1] / "guest/dataset_tree.py").read_text()
OPEN = "-a far --allow-any"


def python(lab, script):
    lab.near.run("python3 -IS -", stdin=f"{TREE}\n{script}", timeout=120)


def mount_ext4(lab):
    drive = ram_drive(lab.far, 64 * MiB, seed=None)
    lab.far.run(f"mkfs.ext4 -q -b 4096 -I 256 {drive}; mount {drive} /mnt")


def views(lab):
    return lab.far.glob("/sys/block/nvwan-*")


def blocks(lab, device):
    """The sector at which each member's contents start, in an archive of short names."""
    listing = lab.near.out(f"tar -tRf {device}")
    return {name: int(block) + 1 for block, name in re.findall(r"block (\d+): (.*)", listing)}


def read(device, sector):
    return f"dd if={device} iflag=direct skip={sector} count=1 status=none"


def test_both_tars_extract_the_same_tree(lab):
    mount_ext4(lab)
    python(lab, "make('/mnt/tree')")
    dataset, = add(lab, "/mnt/tree")["namespaces"]
    equal([dataset[key] for key in ("directory", "files", "generation", "read_only")],
          ["/mnt/tree", 313, 1, True])
    equal(dataset["size_bytes"] % 4096, 0)
    device = stock_connect(lab.near, lab.far.addr)
    lab.near.run(f"""mkdir /mnt/gnu /mnt/bsd
        echo 3 >/proc/sys/vm/drop_caches
        tar -C /mnt/gnu --xattrs -xpf {device}
        bsdtar -C /mnt/bsd -xpf {device}""", timeout=120)
    python(lab, f"""
compare('/mnt/tree', '/mnt/gnu', '/mnt/bsd')
whole = open('{device}', 'rb').read()
for name in os.listdir('/mnt/tree'):
    if name.startswith('large'):
        assert whole.index(open('/mnt/tree/' + name, 'rb').read(64)) % 4096 == 0, name
assert whole[-512:].startswith(b'NVWANSET')
""")


def test_only_a_dataset_is_spared_the_partition_scan(lab):
    lab.far.run("mkdir tree; echo text >tree/file")
    add(lab, "tree")
    add(lab, partitioned(lab), nqn=OTHER)
    dataset, drive = (stock_connect(lab.near, lab.far.addr, nqn) for nqn in (NQN, OTHER))
    wait_for(lambda: lab.near.exists(f"{drive}p2"), "the drive's partitions")
    equal(lab.near.out(f"cat /sys/block/{Path(dataset).name}/ext_range"), "1")
    equal(lab.near.out("cat /sys/class/nvme/nvme*/nvme*n1/stat | awk '$1 == 0' | wc -l"), "1")
    equal(lab.near.out(f"tar -xOf {dataset} --wildcards '*file'"), "text")


def test_huge_files_and_paths(lab):
    lab.far.run("mkdir tree; truncate -s 9G tree/huge; echo end >>tree/huge; echo next >tree/next")
    python(lab, "make_deep('tree', 20)")
    device = add(lab, "tree")["namespaces"][0]["device"]
    for tar in ("tar", "bsdtar"):
        deep = lab.far.out(f"{tar} -xOf {device} {'--occurrence' if tar == 'tar' else '-q'} "
                           + "/".join(["d" * 250] * 20) + "/file")
        equal(deep, "at the bottom")
    listing = lab.far.out(f"tar --seek -tvRf {device}")
    header, = re.findall(rf"block (\d+): .* {9 * 2**30 + 4} .* huge", listing)
    assert " next" in listing, listing
    equal(lab.far.out(read(device, int(header) + 1 + 9 * 2**21)), "end\n".ljust(512, "\0"))


def test_a_file_that_is_not_as_it_was_fails_alone(lab):
    far, near = lab.far, lab.near
    changes = {
        "grown": "echo more >>grown",
        "cut": "truncate -s 1 cut",
        "renamed": "mv renamed elsewhere",
        "rewritten": "echo REWRITTEN >rewritten; touch -d @1 rewritten",
        "replaced": "cp -p replaced new; mv new replaced",
        "gone": "rm gone",
        "fifo": "rm fifo; mkfifo fifo",
        "symlink": "mv symlink moved; ln -s moved symlink",
        # The same file, unchanged, but now behind a symlink.
        "sub/file": "mv sub ../out; ln -s ../out sub",
    }
    far.run(f"mkdir -p tree/sub tree/shut; cd tree; for f in {' '.join(changes)} same shut/file\n"
            "do echo $f >$f; done; touch -d @1 * */*")
    add(lab, "tree", f"{OPEN} --user nobody")
    device = stock_connect(near, far.addr)
    sectors = blocks(lab, device)
    far.run("cd tree; chmod 700 shut\n" + "\n".join(changes.values()))
    for name in changes:
        fails(near, read(device, sectors[name]), "Remote I/O error")
    fails(near, read(device, sectors["shut/file"]), "Input/output error")
    fails(near, f"dd if=/dev/zero of={device} oflag=direct seek={sectors['same']} count=1",
          "Input/output error")
    equal(near.out(read(device, sectors["same"])), "same\n".ljust(512, "\0"))


def test_what_is_left_out_is_named(lab):
    far = lab.far
    far.run("""mkdir -p tree/shut tree/sub/cache tree/top; cd tree; mkfifo pipe
        touch cache a.o sub/b.o sub/top shut/x secret; chmod 700 shut secret""")
    options = f"{OPEN} --user nobody --exclude '*.o' --exclude cache/ --exclude /top -j"
    result = far.run(command("tree", options), check=False)
    equal(result.status, 1)
    equal(result.json()["warnings"], ["pipe is a FIFO: left out",
                                      "cannot read secret: Permission denied",
                                      "cannot read shut: Permission denied"])
    dataset, = result.json()["exports"][0]["namespaces"]
    equal((dataset["files"], dataset["unreadable"]), (2, 2))
    equal(far.out(f"tar -tf {dataset['device']}").split(), ["./", "cache", "sub/", "sub/top"])
    flags = far.out(f"od -An -tu4 -j {dataset['size_bytes'] - 500} -N 4 {dataset['device']}")
    equal(flags, "1")

    fails(far, command("tree", f"{OPEN} --exclude x"), "exported with --user")
    fails(far, command("tree", f"{OPEN} --user nobody"), "exported with --exclude")
    far.run("chmod 700 tree/sub")
    fails(far, command("tree", options), "less of tree can be read")
    equal(far.out(f"tar -tf {dataset['device']} cache"), "cache")
    equal(add(lab, "tree", f"{OPEN} --force")["namespaces"][0]["files"], 6)


def test_a_large_file_on_overlayfs_ends_anywhere(lab):
    mount_ext4(lab)
    lab.far.run(f"""cd /mnt; mkdir lower upper work /tmp/tree; lab-random {MiB + 777} 1 >lower/a
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none /tmp/tree""")
    device = add(lab, "tree")["namespaces"][0]["device"]
    lab.far.run(f"tar -xOf {device} a | cmp - /mnt/lower/a")


def test_a_refresh_is_a_new_namespace_and_a_failed_one_keeps_the_old(lab):
    far, near, tree = lab.far, lab.near, "/tmp/a tree \n"
    quoted = shlex.quote(tree)
    far.run(f"mkdir -m 700 {quoted} other; echo one >{quoted}/file")
    add(lab, "other")
    first = add(lab, quoted)
    old = stock_connect(near, far.addr, nsid=2)
    before = configured(lab), views(lab)

    fails(far, command(quoted, f"{OPEN} --user nobody"), "Permission denied")
    fails(far, command(quoted, f"{OPEN} --user nonesuch"), "no user 'nonesuch'")
    far.run("mount -t tmpfs -o size=4k none /var/lib/nvwan/datasets\n"
            "echo >/var/lib/nvwan/datasets/full")
    fails(far, command(quoted), "cannot write the headers.*No space")
    far.run("umount /var/lib/nvwan/datasets")
    # This one fails after its namespace is enabled.
    far.run(f": >{quoted}/new")
    fails(far, command(quoted, f"{OPEN} -a 0.0.0.0 -s 4421"), "already in use")
    equal((configured(lab), views(lab)), before)
    equal(near.out(f"tar -xOf {old} file"), "one")

    far.run(f"echo two >{quoted}/file")
    second = add(lab, quoted)
    equal([(ns["directory"], ns["nsid"], ns["generation"]) for ns in second["namespaces"]],
          [("/tmp/other", 1, 1), (tree, 4, 2)])
    assert second["namespaces"][1]["uuid"] != first["namespaces"][1]["uuid"]
    wait_for(lambda: len(views(lab)) == 2, "the old generation to go", 40)
    wait_for(lambda: near.run(f"tar -xOf {namespaces(near)[-1]} file", check=False).stdout
             == "two\n", "the new generation")

    near.run(f"nvme disconnect -n {NQN}")
    fails(far, "rmmod nvwan_dataset", "in use")
    delete(lab)
    equal((configured(lab), views(lab)), ([], []))
    far.run("rmmod nvwan_dataset")
    again = add(lab, quoted)
    equal((again["namespaces"][0]["nsid"], again["serial"]), (5, first["serial"]))
    assert again["namespaces"][0]["device"] not in {*names(first), *names(second)}


def test_a_read_only_device(lab):
    far, near = lab.far, lab.near
    drive = ram_drive(far, 4 * MiB, block_size=4096)
    contents, writable = digest(far, drive), names(add(lab, drive, f"{OPEN} --writable"))
    fails(far, command(drive, OPEN), "already exported with --writable")
    fails(far, command(drive, f"{OPEN} --writable --read-only"), "does not go with", 2)
    fails(far, command("/tmp", f"{OPEN} --writable"), "is a directory", 2)
    delete(lab)

    far.run(f"blockdev --setro {drive}")
    export = add(lab, drive, OPEN)
    far.run(f"blockdev --setrw {drive}")
    equal((names(export), export["namespaces"][0]["read_only"]), (writable, True))
    far.run(f"rm {LEDGER}")
    equal(add(lab, drive, f"{OPEN} --read-only"), export)
    fails(far, command(drive, f"{OPEN} --writable --force"), "already exported read-only")
    fails(far, f"nvwan copy --force {ram_drive(far, MiB)} {drive}", f"exported as {NQN}")

    device = stock_connect(near, far.addr)
    equal(near.read(f"/sys/block/{device[5:]}/queue/logical_block_size"), "4096")
    fails(near, f"dd if=/dev/zero of={device} oflag=direct bs=4k count=1", "Input/output error")
    near.run(f"blkdiscard -f {device}; blkdiscard -fz {device}", check=False)
    equal((digest(near, device), digest(far, drive)), (contents, contents))

    mount_ext4(lab)
    fails(far, command("$(findmnt -no SOURCE /mnt)", f"{OPEN} --read-only", nqn=OTHER),
          "mounted for writing on /mnt.*--force")
    near.run(f"nvme disconnect -n {NQN}")
    # What another tool leaves behind goes too.
    far.run(f"rmdir {NVMET}/subsystems/{NQN}/namespaces/1")
    delete(lab)
    equal(views(lab), [])
