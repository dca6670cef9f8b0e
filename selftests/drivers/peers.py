# SPDX-License-Identifier: GPL-2.0
"""Either end works against a kernel without nvwan."""

from harness import cases, equal
from harness.observe import keep_scale_small, wait_path, wait_sockets
from lab import MiB, Setup, digest, ram_drive, stock_connect, stock_export

SETUP = Setup(guests=2, rails=2)


@cases("host", "target")
def test_nvwan_only_on_the(lab, role):
    tuned, stock = (lab.near, lab.far) if role == "host" else (lab.far, lab.near)
    keep_scale_small(stock)
    lab.link.set(rtt_ms=40)
    tuned.run("modprobe nvwan")
    drive = ram_drive(lab.far, 4 * MiB)
    stock_export(lab.far, drive)
    device = stock_connect(lab.near, lab.far.addr)

    wait_path(tuned, role, mode="wan", limit="peer-scale")
    wait_sockets(tuned, is_tuned=True)
    wait_sockets(stock, is_stock=True, send_scale=14)
    equal(digest(lab.near, device), digest(lab.far, drive))
    lab.near.run(f"lab-random {4 * MiB} 2 | tee data | dd of={device} bs=1M conv=fsync")
    equal(digest(lab.far, drive), digest(lab.near, "data"))
