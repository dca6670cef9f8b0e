# SPDX-License-Identifier: GPL-2.0
"""Destinations of every ordinary kind, and a replica that grants no more than its source."""

from harness import cases, equal, fails
from harness.datasets import export, fetch, identical, new_file_system
from lab import MiB
from selftests.copy.continuity import connect, reset
from selftests.copy.stacked import EXT4, OVERLAY

ACLS = """mkdir -p /mnt/tree/shared; cd /mnt/tree; echo secret | tee masked denied >plain
    mknod node c 1 3; chgrp 100 *; chmod 600 masked node; setfacl -m u:7:rw masked node
    setfacl -m u:9:- denied; setfacl -m u:9:-,d:u:7:rwx shared; echo x >shared/inherits
    echo x >shared/bare; setfacl -b shared/bare; ln -s /mnt/tree /tmp"""


def acls(node, directory):
    return node.out(f"cd {directory}; find . | sort | xargs getfacl -n")


def can_read(node, path):
    reader = "setpriv --reuid 9 --regid 100 --clear-groups"
    return node.run(f"{reader} cat {path}", check=False).status == 0


def test_acls_are_kept_and_none_is_inherited(lab):
    near = lab.near
    new_file_system(near, "/mnt", "ext4")
    near.run(f"{ACLS}; mkdir /mnt/site; setfacl -m d:u:9:rwx /mnt/site")
    options = "/mnt/site/out --owners --devices"
    fetch(near, f"{export(lab, 'tree/')['device']} {options}")
    equal(acls(near, "/mnt/site/out"), acls(near, "tree"))
    equal([can_read(near, f"/mnt/site/out/{name}") for name in ("masked", "denied", "plain")],
          [False, False, True])

    near.run("cd tree; setfacl -m u:9:- plain; setfacl -b denied node; setfacl -k shared\n"
             "setfacl -m u:9:r /mnt/site/out/masked")
    equal(fetch(near, f"{export(lab, 'tree/')['device']} {options}")["total_bytes"], 0)
    equal(acls(near, "/mnt/site/out"), acls(near, "tree"))


def test_without_acls_the_mode_narrows(lab):
    near = lab.near
    new_file_system(near, "/mnt", "ext4")
    near.run(f"{ACLS}; cd /tmp; mkdir bare; mount -t ramfs none bare")
    device = export(lab, "tree/")["device"]
    warnings = near.run(f"nvwan fetch {device} bare/out --owners").stderr
    assert "masked: its ACL cannot be set" in warnings, warnings
    equal([can_read(near, f"bare/out/{name}")
           for name in ("masked", "denied", "shared/bare", "plain")], [False, False, False, True])
    equal(fetch(near, f"{device} bare/out --owners")["files_total"], 0)


@cases("vfat", "exfat")
def test_a_file_system_without_modes_or_links_gets_the_contents(lab, kind):
    near = lab.near
    near.run(f"""mkdir -p tree/sub; cd tree; echo a >small; ln small sub/second; : >empty
        lab-random {8 * MiB + 1} 1 >large; lab-random {MiB + 1} 2 >medium; truncate -s 1M hole""")
    remount = new_file_system(near, "/mnt", kind, "umask=0")
    device = export(lab)["device"]
    warnings = near.run(f"nvwan fetch {device} /mnt/out --user 1000:1000").stderr
    assert "keeps no modes" in warnings and "so they are copies" in warnings, warnings
    near.run(f"{remount}; diff -r tree /mnt/out")
    equal(fetch(near, f"{device} /mnt/out --user 1000:1000")["files_total"], 0)

    near.run("echo secret >tree/private; chmod 600 tree/private")
    device = export(lab)["device"]
    fails(near, f"nvwan fetch {device} /mnt/out", "private: its mode cannot be narrowed")
    equal(near.out("grep -rl secret /mnt/out || :"), "")
    near.run(f"nvwan fetch {device} /mnt/out --force; diff -r tree /mnt/out")


def test_an_overlay_takes_large_files(lab):
    near = lab.near
    new_file_system(near, "/mnt", "ext4")
    near.run(f"{OVERLAY}; mkdir tree; lab-random {8 * MiB + 1} 1 >tree/a; ln tree/a tree/b")
    device = export(lab)["device"]
    fetch(near, f"{device} top/out")
    identical(lab, "top/out")
    job = fetch(near, f"{device} top/out")
    equal((job["total_bytes"], job["verified_bytes"]), (0, 0))
    near.run("umount top")


def test_a_link_that_would_cross_a_mount_is_a_copy(lab):
    near = lab.near
    near.run("mkdir -p tree/sub out/sub; echo x >tree/f; ln tree/f tree/sub/g\n"
             "mount -t tmpfs none out/sub")
    device = export(lab)["device"]
    equal([fetch(near, f"{device} out")["files_copied"] for _ in range(2)], [2, 0])
    near.run("diff -r tree out; echo y >tree/f")
    near.run(f"nvwan fetch {export(lab)['device']} out; diff -r tree out")


@cases("ext4 -O casefold", "vfat")
def test_names_that_the_destination_takes_for_one_are_reported(lab, kind):
    near = lab.near
    new_file_system(near, "/mnt", kind)
    near.run("""mkdir -p /mnt/out tree/Run tree/run; chattr +F /mnt/out 2>/dev/null || :
        cd tree; echo upper >Data; echo lower >data; echo upper >Run/f; echo lower >run/f""")
    device = export(lab)["device"]
    for options in ("--verify", "--delete"):
        result = fails(near, f"nvwan fetch {device} /mnt/out {options}", "its name is taken")
        names = near.out("cd /mnt/out; find . -type f").split()
        equal((len(names), result.stderr.count("warning: ") >= 2), (2, True))
        for name in names:
            near.run(f"cmp tree/{name} /mnt/out/{name}")

    near.run("cd tree; rm -r Data run; mv data DATA; mv Run RUN")
    fetch(near, f"{export(lab)['device']} /mnt/out --delete")
    near.run("diff -r tree /mnt/out")


def test_each_file_is_flushed_where_syncfs_is_no_barrier(lab):
    near = lab.near
    new_file_system(near, "/mnt", "vfat")
    near.run(f"mkdir -p tree/sub; echo a >tree/sub/small; lab-random {8 * MiB + 1} 1 >tree/large")
    calls = near.out("strace -f -y --seccomp-bpf -e trace=fsync,renameat2 -o log "
                     f"nvwan fetch {export(lab)['device']} /mnt/out >&2; cat log").splitlines()

    def first(*words):
        return next(i for i, call in enumerate(calls) if all(word in call for word in words))

    def last(*words):
        return max(i for i, call in enumerate(calls) if all(word in call for word in words))

    assert (first("fsync", "/out/sub/.nvwan1") < first("rename", '"small"') <
            last("fsync", "/out/sub>")), calls
    assert (last("fsync", "/out/.nvwan1") < first("rename", '"large"') <
            last("fsync", "/out>")), calls
    first("fsync", "</mnt>")


def test_a_reset_target_beneath_the_destination_fails_the_fetch(lab):
    near = lab.near
    _, remote = connect(lab, 32 * MiB)
    near.run(f"""{EXT4} {remote}; mount {remote} /mnt; mkdir tree; lab-random {MiB} 1 >tree/a
        nvwan export add tree -n nqn.tree -a near --allow-any; nvwan fetch /dev/nvwan-* /mnt/first
        nvwan fetch /dev/nvwan-* /mnt/out --detach --max-rate 2M; nvwan job pause""")
    result = near.run(f"{reset(lab)}; nvwan job resume || :; nvwan job wait", check=False)
    assert result.status == 1 and "/mnt/out was cut off" in result.stderr, result
    equal(near.out("ls /mnt/out; umount /mnt"), "")
