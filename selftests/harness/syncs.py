# SPDX-License-Identifier: GPL-2.0
"""What the tests of sync and of keys share."""

from typing import Any

from lab import Lab, Node, ssh, tls, wait_for

from .checks import Skip

LEFTOVERS = """set +e; cd /sys/kernel/config
    ls -d nvmet/*/* /sys/class/nvme/*/hostnqn /sys/block/nvwan* /run/nvwan/leases/* 2>/dev/null
    grep ' psk ' /proc/keys | grep -v '^[0-9a-f]* ......i'
    ss -Hltn '( sport = 4421 or sport = 4422 )' 2>&1
    pgrep -l '^(nvwan|nvwan-keeper|ssh)$'; :"""


def need_tlshd(lab: Lab) -> None:
    if not lab.near.exists("/usr/sbin/tlshd"):
        raise Skip("Debian 12 has no tlshd")
    tls.start_tlshd(lab)


def prepare(lab: Lab) -> None:
    need_tlshd(lab)
    ssh.start_sshd(lab)


def ends(lab: Lab, direction: str) -> tuple[Node, Node, str]:
    """The sender, the receiver, and the command that makes the receiver's copy of tree."""
    if direction == "pull":
        return lab.far, lab.near, "nvwan -j sync far:/tmp/tree /tmp/copy"
    return lab.near, lab.far, "nvwan -j sync /tmp/tree far:/tmp/copy"


def leftovers(lab: Lab) -> list[str]:
    return [f"{node.name}: {line}" for node in lab.nodes
            for line in node.out(LEFTOVERS).splitlines()]


def wait_clean(lab: Lab, timeout: float = 30) -> None:
    """Until neither end has an export, key, port, connection, device or process of a sync."""
    seen: list[Any] = []

    def clean() -> bool:
        seen[:] = leftovers(lab)
        return not seen
    try:
        wait_for(clean, "the clean-up", timeout, 0.3)
    finally:
        assert not seen, seen
