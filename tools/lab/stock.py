# SPDX-License-Identifier: GPL-2.0
"""Exports and connections made without nvwan: configfs by hand, and nvme-cli."""

import re
import zlib
from collections.abc import Sequence

from .node import Node
from .wait import wait_for

NQN = "nqn.2024-01.org.example:lab"
NVMET = "/sys/kernel/config/nvmet"


def stock_export(node: Node, *devices: str, nqn: str = NQN, addr: str | None = None,
                 port: int = 4420, hosts: Sequence[str] | None = None,
                 inline_size: int | None = None) -> str:
    """Export devices over TCP to some hosts (None: any). Returns the port's directory."""
    addr = addr or node.addr
    subsystem = f"{NVMET}/subsystems/{nqn}"
    # The same address and port always get the same number, so subsystems can share one.
    directory = f"{NVMET}/ports/{1000 + zlib.crc32(f'{addr} {port}'.encode()) % 60000}"
    lines = ["[ -d /sys/module/nvmet_tcp ] || modprobe nvmet-tcp", f"mkdir {subsystem}"]
    if hosts is None:
        lines += [f"echo 1 >{subsystem}/attr_allow_any_host"]
    for host in hosts or ():
        lines += [f"mkdir -p {NVMET}/hosts/{host}",
                  f"ln -s {NVMET}/hosts/{host} {subsystem}/allowed_hosts/"]
    for nsid, device in enumerate(devices, 1):
        namespace = f"{subsystem}/namespaces/{nsid}"
        lines += [f"mkdir {namespace}", f"printf %s {device} >{namespace}/device_path",
                  f"echo 1 >{namespace}/enable"]
    lines += [f"if [ ! -d {directory} ]; then", f"mkdir {directory}; cd {directory}",
              f"echo {'ipv6' if ':' in addr else 'ipv4'} >addr_adrfam; echo tcp >addr_trtype",
              f"echo {addr} >addr_traddr; echo {port} >addr_trsvcid"]
    if inline_size is not None:
        lines += [f"echo {inline_size} >param_inline_data_size"]
    lines += ["fi", f"ln -s {subsystem} {directory}/subsystems/"]
    node.run("\n".join(lines))
    return directory


def _members(node: Node, nqn: str, pattern: str) -> list[str]:
    listing = node.out(f"""for s in /sys/class/nvme-subsystem/*; do
        if read -r n <$s/subsysnqn && [ "$n" = '{nqn}' ]; then echo $s/nvme*; fi
        done 2>/dev/null""")
    names = (path.rpartition("/")[2] for path in listing.split())
    return sorted((name for name in names if re.fullmatch(pattern, name)),
                  key=lambda name: (len(name), name))


def controllers(node: Node, nqn: str = NQN) -> list[str]:
    """The names of a subsystem's controllers, such as nvme0."""
    return _members(node, nqn, r"nvme\d+")


def namespaces(node: Node, nqn: str = NQN) -> list[str]:
    """The devices of a subsystem, such as /dev/nvme0n1."""
    return [f"/dev/{name}" for name in _members(node, nqn, r"nvme\d+n\d+")]


def stock_connect(node: Node, addr: str, nqn: str = NQN, port: int = 4420,
                  options: str = "") -> str:
    """A plain "nvme connect". Returns the first namespace's device, once it can be opened."""
    node.run("[ -d /sys/module/nvme_tcp ] || modprobe nvme-tcp\n"
             f"nvme connect -t tcp -a {addr} -s {port} -n {nqn} {options}")
    device = wait_for(lambda: namespaces(node, nqn), f"a namespace of {nqn}")[0]
    wait_for(lambda: node.run(f": <{device}", check=False).status == 0, device)
    return device
