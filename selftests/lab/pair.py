# SPDX-License-Identifier: GPL-2.0
"""The lab's second shape: a kernel for each end."""

from harness import equal
from lab import MiB, Setup, digest, ram_drive, stock_connect, stock_export

SETUP = Setup(guests=2, rails=2)
USUAL_KERNELS = ["6.1"]


def test_stock_stack_joins_two_kernels(lab):
    lab.link.set(mbit=1000, rtt_ms=10)
    lab.near.run("ping -c 1 -M do -s 8900 far6")
    drive = ram_drive(lab.far, 2 * MiB)
    stock_export(lab.far, drive)
    device = stock_connect(lab.near, lab.far.addr)
    equal(digest(lab.near, device), digest(lab.far, drive))
    assert not lab.near.exists("/sys/module/nvmet")


def test_soft_roce_carries_a_drive_until_reset(lab):
    rail = lab.rails[1]
    rail.set(rtt_ms=10)
    rail.add_rdma()
    drive = ram_drive(lab.far, MiB)
    stock_export(lab.far, drive, addr=rail.far.addr, transport="rdma")
    device = stock_connect(lab.near, rail.far.addr, transport="rdma")
    equal(lab.near.read("/sys/class/nvme/nvme0/transport"), "rdma")
    equal(digest(lab.near, device), digest(lab.far, drive))
    lab.reset()
    equal([node.glob("/sys/class/infiniband/*") for node in lab.nodes], [[], []])
