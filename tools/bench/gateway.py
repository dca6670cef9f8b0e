# SPDX-License-Identifier: GPL-2.0
"""A host without nvwan reads a far drive: directly, and through a gateway.

Near is the host. The other guest is the gateway, and has the long path and the far
site in a network namespace. Without a gateway it only routes.
"""

import os
from functools import partial
from pathlib import Path

from lab import NQN, GiB, Lab, LabError, Node, Setup, null_drive, stock_connect
from lab.link import Link

from .contenders import NVWAN, STOCK, wait_for_lanes
from .meter import start_dd
from .scenario import LINK_MBIT, Bar, Scenario, SharedRun

RTT_MS, WARM_UP, WINDOW = 100, 6, 10
RAIL = 1
# A SmartNIC hands its host 64 KiB at a time by segmentation offload. The emulated NIC has none.
SHORT_LINK_MTU = 65520


def _far_site(lab: Lab) -> Link:
    gateway = lab.far
    site = Node("site", 3, gateway.guest, lab.history, "/run/netns/site")
    link = Link(gateway, site, RAIL)
    gateway.run("\n".join(["modprobe veth; ip netns add site", *link.veth_commands()]))
    link.bring_up()
    link.set(LINK_MBIT, RTT_MS)
    link.verify()
    for node in (lab.near, gateway):
        node.run(f"ip link set {node.interface} mtu {SHORT_LINK_MTU}")
    gateway.sysctl("net.ipv4.ip_forward", 1)
    site.run(f"ip route add default via {link.near.addr}")
    lab.near.run(f"ip route replace {link.far.addr} via {gateway.addr}")
    return link


def _cpu_seconds(lab: Lab) -> float:
    """Of the host's whole virtual machine. Its own clock ticks would miss short interrupts."""
    fields = Path(f"/proc/{lab.near.guest.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def through_gateway(lab: Lab, contender: str) -> dict[str, float]:
    link = _far_site(lab)
    addr, nqn = link.far.addr, NQN
    link.far.node.run(f"nvwan export add {null_drive(lab.far)} -n {NQN} -a {addr} --allow-any")
    if contender == NVWAN:
        lab.far.run(f"nvwan gateway add -a {addr} -n {NQN} --listen {lab.far.addr} --allow-any")
        wait_for_lanes(lab, lab.far)
        addr, nqn = lab.far.addr, f"{NQN}:gateway"
    meter = start_dd(lab.near, stock_connect(lab.near, addr, nqn))
    meter.mbit(WARM_UP - 1, 1)
    before = _cpu_seconds(lab)
    mbit = meter.mbit(0, WINDOW)
    spent = _cpu_seconds(lab) - before
    if lab.near.exists("/sys/module/nvwan"):
        raise LabError("the host has loaded nvwan")
    meter.process.kill()
    lab.near.run(f"nvme disconnect -n {nqn}")
    lab.far.run(f"nvwan gateway del -n {NQN} || :; ip link del {link.near.interface}")
    return {"rate": mbit, "cpu": spent / (mbit * WINDOW / 8000)}


_RUN = SharedRun(through_gateway)
_scenario = partial(Scenario, mbit=0, contenders=(STOCK, NVWAN),
                    setup=Setup(benchmark=True, guests=2, cpus=1, memory=2 * GiB,
                                max_mtu=SHORT_LINK_MTU))

SCENARIOS = (
    _scenario("gateway-dd", _RUN.figure("rate"), (Bar(10, of=STOCK),)),
    _scenario("gateway-cpu", _RUN.figure("cpu"), (Bar(1, of=STOCK, at_most=True),), unit="s/GB"),
)
