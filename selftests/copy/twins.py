# SPDX-License-Identifier: GPL-2.0
"""Two drives with one serial number are never taken for one."""

from harness import equal, fails
from lab import NQN, wait_for
from selftests.copy.still import SPOT, cancelled, paused

URL = f"nvme+tcp://far/{NQN}"


def add_twin(node, name):
    """Plugs in a drive of 8 MiB that is full of its name, and has the others' serial number."""
    if node.exists("/sys/module/scsi_debug"):
        node.write("/sys/bus/pseudo/drivers/scsi_debug/add_host", 1)
    else:
        node.run("modprobe sd_mod\n"
                 "modprobe scsi_debug per_host_store=1 vpd_use_hostno=0 dev_size_mb=8 delay=0")
    read = f"dd if=/dev/{name} of=/dev/null count=1"
    wait_for(lambda: node.run(read, check=False).status == 0, name)
    node.run(f"yes {name} | head -c 8M | dd of=/dev/{name} bs=1M iflag=fullblock oflag=direct")


def export(lab, devices):
    return lab.far.run(f"nvwan -j export add {devices} -n {NQN} -a far --allow-any").json()


def unplug(lab):
    lab.far.run(f"nvwan export del -n {NQN}")
    wait_for(lambda: lab.far.run("rmmod scsi_debug", check=False).status == 0, "no drives")


def test_twins_are_two_namespaces(lab):
    for name in ("sda", "sdb"):
        add_twin(lab.far, name)
    equal(lab.far.read("/sys/block/sda/device/wwid"), lab.far.read("/sys/block/sdb/device/wwid"))
    assert "no serial number or UUID of its own" in export(lab, "/dev/sda")["warnings"][0]
    first, second = export(lab, "/dev/sdb")["exports"][0]["namespaces"]
    assert first["uuid"] != second["uuid"], (first, second)
    for namespace in (first, second):
        lab.near.run(f"nvwan copy {URL}/{namespace['nsid']} out; cmp {namespace['device']} out")
    unplug(lab)


def test_a_pull_does_not_go_on_with_a_twin(lab):
    for name in ("sda", "sdb"):
        add_twin(lab.far, name)
    export(lab, "/dev/sda")
    paused(lab.near, f"{URL} out")
    lab.far.run(f"nvwan export del -n {NQN}")
    export(lab, "/dev/sdb")
    # A queued read can reach the target before the host has seen that its NSID is gone.
    fails(lab.near, "nvwan job resume; nvwan job wait",
          "no longer has the namespace|cannot read source")
    equal(lab.near.out("grep -ac sdb out || :"), "0")
    unplug(lab)


def test_a_twin_that_takes_the_place_of_a_drive_is_not_mixed_with_it(lab):
    """The two are never there together, so they have one identity."""
    near, far = lab.near, lab.far
    add_twin(far, "sda")
    before, = export(lab, "/dev/sda")["exports"][0]["namespaces"]
    cancelled(near, f"{URL} out")
    unplug(lab)
    add_twin(far, "sda")
    far.run(f"yes twin | head -c 512 | dd of=/dev/sda seek={SPOT} oflag=direct")
    equal(export(lab, "/dev/sda")["exports"][0]["namespaces"][0]["uuid"], before["uuid"])
    near.run(f"nvwan copy {URL} out --resume; cmp /dev/sda out")
    unplug(lab)
