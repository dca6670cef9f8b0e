# SPDX-License-Identifier: GPL-2.0
"""The stock steps to TLS, which security.rst gives. They need two guests of Debian 13."""

from .node import Node
from .stock import NQN
from .topology import Lab
from .wait import wait_for


def start_tlshd(lab: Lab) -> None:
    for node in lab.nodes:
        # udev would load the CPU's cipher, without which the kernel takes its generic one.
        node.run("[ $(uname -m) != x86_64 ] || modprobe aesni_intel")
        # The keyring must exist before tlshd starts.
        node.run("modprobe nvme-keyring; cat >/etc/tlshd.conf", stdin="[authenticate]\n")
        daemon = node.start("exec tlshd -s")
        wait_for(lambda: "Built from" in daemon.result.stderr, "tlshd")


def new_key(lab: Lab, *nodes: Node, nqn: str = NQN) -> None:
    key = lab.near.out("nvme gen-tls-key --hmac 1")
    for node in nodes:
        node.run(f"nvme check-tls-key --keydata {key} --hostnqn {lab.near.hostnqn} "
                 f"--subsysnqn {nqn} --identity 1 --insert")
