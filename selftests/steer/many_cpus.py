# SPDX-License-Identifier: GPL-2.0
"""Lanes, the engine and buffers on a host with two NUMA nodes, whose NIC is on the second."""

import re

from harness import cases, equal
from harness.streams import add_buffer
from lab import NQN, GiB, Setup, controllers, null_drive, ram_drive, stock_export, wait_for
from selftests.connect.lanes import settled
from selftests.copy import continuity

SETUP = Setup(guests=2, cpus=4, memory=GiB, two_nodes=True)
USUAL_KERNELS = ["6.12"]


def widths(lab):
    """Each lane's I/O queues."""
    listing = lab.near.run("cat /sys/class/nvme/*/queue_count", check=False).stdout
    return [int(count) - 1 for count in listing.split()]


def first_page_of_second_node(node):
    return min(map(int, re.findall(r"Node 1,(?:(?!Node).)*?start_pfn: *(\d+)",
                                   node.read("/proc/zoneinfo"), re.S)))


def test_wide_lanes_replace_the_first_and_writes_stay_proven(lab):
    """The push is idle meanwhile, so none of its own commands rules out a reboot."""
    lab.link.set(mbit=1000, rtt_ms=10)
    drive = ram_drive(lab.far, 2 * continuity.HALF, seed=None)
    stock_export(lab.far, drive)
    before = lab.near.out("dmesg").count("new ctrl")
    push = continuity.push_half(lab, drive, f"nvme+tcp://far/{NQN}")
    wait_for(lambda: lab.near.out("dmesg").count("new ctrl") >= before + 3, "three lanes", 30)
    equal(widths(lab), [4, 4])
    equal(re.findall(r"creating (\d+) I/O", lab.near.out("dmesg"))[-3:], ["2", "4", "4"])
    equal(continuity.finish(lab, push, drive), 0)


@cases("auto", "2")
def test_a_lasting_connection_keeps_its_first_lane(lab, lanes):
    lab.far.run(f"nvwan export add {null_drive(lab.far)} -n {NQN} -a far --allow-any")
    lab.link.set(rtt_ms=10)
    first, = lab.near.run(f"nvwan -j connect -a far -n {NQN} --lanes {lanes}").json()["controllers"]
    settled(lab, 30)
    equal((widths(lab), first in controllers(lab.near)), ([2, 2], True))


def test_the_engine_keeps_to_the_node_of_the_nic(lab):
    near = lab.near
    lab.far.run(f"nvwan export add {null_drive(lab.far)} -n {NQN} -a far --allow-any")
    device = near.out(f"nvwan connect -a far -n {NQN}")
    equal(near.read("/sys/class/net/wan0/device/../numa_node"), "1")
    target = null_drive(near, home_node=0)
    trace = near.out(f"""modprobe nvwan_copy; mkdir trace; mount -t tracefs none trace; cd trace
        echo 'rwbs ~ "R*" && bytes >= 65536' >events/block/block_rq_issue/filter
        echo 'order >= 4' >events/kmem/mm_page_alloc/filter
        echo block_rq_issue mm_page_alloc >set_event
        nvwan copy {device} {target} --length 16M --force >/dev/null
        echo >set_event; grep kworker trace; echo >trace""")
    equal(set(re.findall(r"\[(\d+)\].*block_rq_issue", trace)), {"002", "003"})
    pages = [int(pfn, 16) for pfn in re.findall(r"pfn=0x(\w+) order=8", trace)]
    assert pages and min(pages) >= first_page_of_second_node(near), pages


def test_a_buffer_keeps_to_the_node_of_the_nic(lab):
    """Its writer runs on the other node, where its own pages lie."""
    near = lab.near
    add_buffer(near, "8MiB")
    trace = near.out("""mkdir trace; mount -t tracefs none trace; cd trace
        disk=$(echo /sys/block/*/nvwan_buffer | cut -d/ -f4)
        echo 'order == 0' >events/kmem/mm_page_alloc/filter; echo mm_page_alloc >set_event
        taskset -c 0 dd if=/dev/zero of=/dev/$disk bs=64k count=128 oflag=direct
        echo >set_event; grep 'gfp_flags=GFP_NOIO$' trace; echo >trace""")
    pages = [int(pfn, 16) for pfn in re.findall(r"pfn=0x(\w+)", trace)]
    assert len(pages) >= 2048 and min(pages) >= first_page_of_second_node(near), trace[:1000]
