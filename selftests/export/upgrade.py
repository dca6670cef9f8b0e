# SPDX-License-Identifier: GPL-2.0
"""An export of the first release, whose module stays loaded after the tool is upgraded."""

from harness import equal, fails, release
from harness.dataset_index import Index
from lab import wait_for
from selftests.export.changes import STALE, indexed, make_source
from selftests.export.drives import command, configured, delete

USUAL_KERNELS = ["6.12"]


def test_it_is_refreshed_and_deleted(lab):
    release.build(lab.kernel)
    far, built = lab.far, f"/lab/share/{release.COMMIT}/build"
    tool, modules = f"{built}/tool/nvwan", f"{built}/{lab.kernel.release}/drivers"
    make_source(far, "ext4")
    far.run("cd tree; mkdir memory; mount -t tmpfs none memory; : >empty\n"
            "for name in data open x.key memory/f; do echo one >$name; done")
    far.run(f"insmod {modules}/nvwan/nvwan.ko; insmod {modules}/nvwan_dataset/nvwan_dataset.ko")
    far.run(command("tree").replace("nvwan", tool, 1))
    writer = far.start("exec 3>>tree/open; mkdir ready; exec sleep 600")
    wait_for(lambda: far.exists("ready"), "the writer")

    result = far.run(command("tree") + " -j").json()
    dataset, = result["exports"][0]["namespaces"]
    equal(dataset["generation"], 2)
    assert "older than this tool" in result["warnings"][-1], result
    old = Index(far, dataset["device"])
    equal([path for path, stamp in old.stamps.items() if not stamp], ["memory/f", "open"])
    equal([path for path, entry in old.entries.items() if entry.busy], ["open"])
    equal(far.out(f"tar -xOf {old.device}").split(), 4 * ["one"])
    far.run("echo two >tree/x.key")
    fails(far, old.read("x.key"), STALE)
    writer.kill()
    delete(lab)

    # It kept no record of its patterns, so the first refresh cannot be checked.
    narrowed = command("tree --exclude '*.key'")
    by_release = "rm -r /var/lib/nvwan/exports; " + narrowed.replace("nvwan", tool, 1)
    far.run(by_release)
    fails(far, narrowed, "add --force once")
    far.run(f"{narrowed} --force; {narrowed}")
    delete(lab)
    far.run(by_release)
    delete(lab)
    equal((configured(lab), far.glob("/sys/block/nvwan-*")), ([], []))
    far.run("rmmod nvwan_dataset")
    fails(far, command("tree"), "after an upgrade, reboot or unload nvwan's modules")
    far.run("rmmod nvwan")
    equal(indexed(lab).stamps["data"], old.stamps["data"])
