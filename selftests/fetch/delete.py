# SPDX-License-Identifier: GPL-2.0
"""--delete removes only what the source's owner has removed, and filters mean what they say."""

from harness import equal, fails
from harness.datasets import export, fetch, identical, listing

VOLUME = """mkdir -p tree/vol; mount -t tmpfs none tree/vol; echo top >tree/top
    for i in 1 2 3; do echo $i >tree/vol/$i; done"""


def refused(lab, arguments, message, directory="out"):
    before = listing(lab.near, directory)
    fails(lab.near, f"nvwan fetch {arguments}", message)
    equal(listing(lab.near, directory), before)


def test_a_missing_mount_at_the_source_deletes_nothing(lab):
    near = lab.near
    near.run(VOLUME)
    fetch(near, f"{export(lab)['device']} out --delete")
    near.run("cp -a out unrecorded; umount tree/vol")
    device = export(lab, options="--force")["device"]
    for options in ("--delete", ""):
        refused(lab, f"{device} out {options}", "'vol' was a mount there, and is now empty")
    refused(lab, f"{device} unrecorded --delete", "'vol' has no files", "unrecorded")

    near.run("echo written into the mount point >tree/vol/stray")
    device = export(lab)["device"]
    refused(lab, f"{device} out --delete", "'vol' is no longer a mount")
    fetch(near, f"{device} out")
    refused(lab, f"{device} out --delete", "'vol' is no longer a mount")
    near.run("rm -r tree/vol")
    device = export(lab)["device"]
    refused(lab, f"{device} out --delete", "'vol' was a mount, and is now gone")
    fetch(near, f"{device} out --delete --force")
    identical(lab, "out")


def test_deletion_follows_delivery_and_has_a_limit(lab):
    near = lab.near
    near.run("mkdir -p tree/old; cd tree; echo data >name; touch old/1 old/2 kind pipe")
    fetch(near, f"{export(lab)['device']} out")
    near.run("cd tree; mv name renamed; rm -r old kind pipe; mkdir kind; mkfifo pipe")
    device = export(lab)["device"]
    result = fails(near, f"nvwan -j fetch {device} out --delete --max-delete 5",
                   "6 names are to be deleted, and --max-delete allows 5")
    equal((result.json()["job"]["files_deleted"], near.out("cat out/renamed")), (0, "data"))

    near.run("rm out/renamed; echo more >>tree/renamed")
    result = fails(near, f"nvwan fetch {device} out --delete", "renamed: it changed")
    assert "nothing more is deleted" in result.stderr, result
    equal(near.out("cd out; ls -AF").split(), ["kind/", "name", "old/", "pipe"])
    job = fetch(near, f"{export(lab)['device']} out --delete --max-delete 5")
    equal((job["files_deleted"], near.out("ls -A out").split()), (5, ["kind", "renamed"]))
    fails(near, f"nvwan fetch {device} out --max-delete 5", "needs --delete", 2)


def test_what_the_export_withholds_is_not_deleted(lab):
    near = lab.near
    near.run("mkdir -p tree/raw; cd tree; touch a raw/b c.key gone")
    fetch(near, f"{export(lab)['device']} out")
    near.run("rm tree/gone")
    device = export(lab, options="--exclude /raw --exclude '*.key'")["device"]
    equal(fetch(near, f"{device} out --delete")["files_deleted"], 1)
    identical(lab, "out")


def test_a_destination_that_overlaps_its_source_is_refused(lab):
    near = lab.near
    near.run("""mkdir -p site/tree/sub bound outer/sub; cd site/tree; echo 1 >a; echo 2 >sub/b
        cd /tmp; mount --bind site/tree/sub bound; ln -s site/tree link""")
    device = export(lab, "site/tree")["device"]
    for directory in ("site/tree", "site/tree/sub", "site/tree/new", "site", "link", "bound"):
        refused(lab, f"{device} {directory} --delete", "overlaps the exported directory", "site")
    near.run("mount --bind site/tree outer/sub")
    refused(lab, f"{device} outer --delete", "overlaps the exported directory", "site")
    fetch(near, f"{device} site/tree2")
    identical(lab, "site/tree2", "site/tree")


def test_filters_are_rsyncs_and_must_be_meant(lab):
    near = lab.near
    near.run("mkdir -p tree/raw/a/b; cd tree; touch x.h5 raw/y.h5 raw/a/b/z.h5 raw/a/log")
    device = export(lab)["device"]
    fetch(near, f"{device} part --include 'raw/**.h5'")
    equal(near.out("find part -type f | sort").split(), ["part/raw/a/b/z.h5", "part/raw/y.h5"])
    fails(near, f"nvwan fetch {device} out --include raw --include '*.hdf5'",
          r"--include '\*.hdf5' matches nothing")
    fails(near, f"nvwan fetch {device} part --delete --include nothing", "matches nothing")
    fails(near, f"nvwan fetch {device} out --exclude 'raw/[a'", "--exclude", 2)
    assert not near.exists("/tmp/out")
