# SPDX-License-Identifier: GPL-2.0
"""What a dataset's index says of its files, and which changes its stamps and reads notice."""

from harness import cases, equal, fails
from harness.dataset_index import Index
from lab import MiB, wait_for
from selftests.export.drives import add, command, delete

STALE = "Remote I/O error"
MKFS = {"ext4": "mkfs.ext4 -q", "seconds": "mkfs.ext4 -q -I 128", "vfat": "mkfs.vfat",
        "exfat": "mkfs.exfat"}
# The read comes first, since tmpfs then gets no fault for the store.
STORE = "xfs_io -c 'mmap -rw 0 4096' -c 'mread 0 1' -c 'mwrite -S 0x42 0 4096'"


def make_source(node, kind):
    """Mounts a file system on /tmp/tree, and returns the command that does that again."""
    if kind.startswith("overlay"):
        make_source(node, kind.removeprefix("overlay-"))
        node.run("mkdir /mnt/under; mount --bind tree /mnt/under; umount tree\n"
                 "cd /mnt/under; mkdir lower upper work")
        mount = "cd /mnt/under; mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work x"
    elif kind == "tmpfs":
        mount = "mount -t tmpfs none"
    else:
        node.run(f"truncate -s 24M image; {MKFS[kind]} image")
        mount = "mount -o loop image"
    node.run(f"mkdir -p tree; {mount} /tmp/tree")
    return f"{mount} /tmp/tree"


def indexed(lab, options=""):
    return Index(lab.far, add(lab, f"tree {options}")["namespaces"][0]["device"])


def differing(one, other):
    return sorted(path for path, stamp in one.stamps.items() if stamp != other.stamps[path])


def test_the_index_names_inodes_mounts_and_the_boot(lab):
    far = lab.far
    make_source(far, "tmpfs")
    far.run("cd tree; mkdir plain bound; mount --bind plain bound; echo x >file")
    index = indexed(lab, "--exclude '*.o' --exclude /x")
    equal({path: entry.mount for path, entry in index.entries.items()},
          {"": True, "bound": True, "file": False, "plain": False})
    equal([index.entries["file"].inode, index.entries["plain"].inode, index.entries[""].device],
          [int(word) for word in far.out("cd tree; stat -c %i file plain; stat -c %d .").split()])
    equal(index.excludes, ["*.o", "/x"])
    far.run("echo 00000000-0000-0000-0000-000000000000 >id; mkdir other")
    same = Index(far, add(lab, "other")["namespaces"][-1]["device"])
    moved = far.run("unshare -m sh -ec 'mount --bind id /proc/sys/kernel/random/boot_id\n"
                    f"{command('other')} -j'").json()["exports"][0]["namespaces"][-1]
    assert 0 != index.boot == same.boot != Index(far, moved["device"]).boot
    assert not same.entries[""].mount


@cases("ext4", "seconds", "vfat", "exfat", "overlay-ext4")
def test_a_stamp_changes_with_the_contents_alone(lab, kind):
    far = lab.far
    mount = make_source(far, kind)
    far.run(f"""cd tree; mkdir d e; : >empty; : >filled; lab-random {MiB + 1} 1 >large
        for name in a b c d/f e/f; do lab-random 70000 $(echo $name | cksum | cut -c-4) >$name; done
        cp a same; touch -d @1700000000 * */*""")
    first = indexed(lab)
    far.run("sync; echo 3 >/proc/sys/vm/drop_caches")
    far.run(f"{first.read('large')} | cmp - tree/large")
    equal(first.changed(), [])
    delete(lab)
    far.run(f"umount tree; {mount}")
    second = indexed(lab)
    assert all(first.stamps.values())
    equal(second.stamps, first.stamps)

    far.run("""cd tree; mv a x; mv b a; mv x b; mv d x; mv e d; mv x e; echo >filled
        printf X | dd of=c bs=1 seek=69999 conv=notrunc status=none
        touch -d @1700000000 c filled; sync; echo 3 >/proc/sys/vm/drop_caches""")
    changed = ["a", "b", "c", "d/f", "e/f"]
    for path in changed:
        fails(far, second.read(path), STALE)
    far.run(f"{second.read('same')} | cmp - tree/same")
    equal(second.changed(), ["filled"])
    equal(differing(second, indexed(lab)), [*changed, "filled"])


def test_two_images_that_agree_in_all_but_their_contents(lab):
    far, stamps = lab.far, []
    for text in ("one", "two"):
        far.run(f"""mkdir -p tree files; echo {text} >files/f; echo same >files/g
            mksquashfs files {text} -quiet -all-time 1700000000 -processors 1 -mem 16M
            mount -o loop,ro {text} tree""")
        stamps.append(indexed(lab))
        equal(far.out(stamps[-1].read("f")), text)
        delete(lab)
        far.run("umount tree")
    equal(differing(*stamps), ["f"])


def test_a_write_in_the_second_of_the_walk_is_noticed(lab):
    far = lab.far
    make_source(far, "seconds")
    indexed(lab)
    # An export takes less than a second, so without its wait both writes would get one time.
    result = far.run(f"""sleep $(date +%N | awk '{{ print 1.02 - $1 / 1e9 }}')
        echo AAAA >tree/f; {command('tree')} -j; echo BBBB >tree/f""")
    before = Index(far, result.json()["exports"][0]["namespaces"][0]["device"])
    fails(far, before.read("f"), STALE)
    equal(differing(before, indexed(lab)), ["f"])

    # This one is never open, so only its times can show that it does not come to rest.
    far.start("exec perl -e 'utime undef, undef, q(tree/f) while 1'")
    restless = wait_for(lambda: (entry := indexed(lab).entries["f"]).busy and entry, "a busy file")
    equal(restless.stamp, 0)


@cases("ext4", "tmpfs", "overlay-tmpfs")
def test_writers_and_mappings(lab, kind):
    far = lab.far
    make_source(far, kind)
    far.run("""cd tree; for name in open mapped later read; do lab-random 4096 1 >$name; done
        : >empty; : >filled; : >gone; truncate -s 1M hole stored""")
    writer = far.start("""exec 3>>tree/open 4<tree/read; exec python3 -IS -c '
import ctypes, os, time
fd = os.open("tree/mapped", os.O_RDWR)
assert ctypes.CDLL(None).mmap(None, 4096, 3, 1, fd, ctypes.c_long(0)) != -1
os.close(fd)
os.mkdir("ready")
time.sleep(600)'""")
    wait_for(lambda: far.exists("ready"), "the writer")
    result = far.run(command("tree") + " -j").json()
    equal([warning.split(":")[0] for warning in result["warnings"]],
          ["mapped is being written", "open is being written"])
    busy = Index(far, result["exports"][0]["namespaces"][0]["device"])
    equal({path: entry.stamp for path, entry in busy.entries.items() if entry.busy},
          {"mapped": 0, "open": 0})
    far.run(f"tar -xOf {busy.device} mapped | cmp - tree/mapped")
    writer.kill()
    wait_for(lambda: not writer.running, "the writer's end")

    quiet = indexed(lab)
    equal(differing(busy, quiet), ["mapped", "open"])
    equal([path for path, entry in quiet.entries.items() if entry.check],
          ["empty", "filled", "gone", "hole", "stored"])
    equal(quiet.changed(), [])
    far.run(f"cd tree; {STORE} later; {STORE} stored; echo >filled; rm gone")
    fails(far, quiet.read("later"), STALE)
    equal(quiet.changed(), ["filled", "gone", "stored"])
    far.run("touch tree/gone")
    after = indexed(lab)
    equal(differing(quiet, after), ["filled", "gone", "later", "stored"])

    # Nothing watches while the module is away.
    delete(lab)
    far.run(f"rmmod nvwan_dataset; {STORE} tree/read")
    assert "read" in differing(after, indexed(lab))


def test_depth_costs_lookups_in_proportion(lab):
    far, depth, tracing = lab.far, 500, "/sys/kernel/tracing"
    far.run("""mkdir tree; perl -e 'chdir "tree"; for (1..shift) {
        for $name ("a", "z") { open F, ">$name"; print F "$name$_\\n"; close F }
        mkdir "d"; mkdir "e"; chdir "d" }' """ + str(depth))
    far.run(f"mountpoint -q {tracing} || mount -t tracefs none {tracing}")

    def searches(script):
        """How often the script, and the module for it, had a permission checked."""
        return int(far.out(f"""cd {tracing}; echo p:search inode_permission >kprobe_events
            trap 'echo 0 >events/kprobes/search/enable; echo >kprobe_events' EXIT
            echo 1 >events/kprobes/search/enable; (cd /tmp; {script})
            awk '{{ print $2 }}' kprobe_profile""", timeout=120))

    add(lab, "tree")
    walk = searches(f"{command('tree')} -j >export")
    device = far.run("cat export").json()["exports"][0]["namespaces"][0]["device"]
    read = searches(f"dd if={device} of=archive iflag=direct bs=1M status=none")
    # Starting from the root each time would take depth times depth.
    assert depth < walk < 100 * depth and depth < read < 40 * depth, (walk, read)
    equal(far.out("tar -xOf archive").split(),
          [f"a{n}" for n in range(1, depth + 1)] + [f"z{n}" for n in range(depth, 0, -1)])
