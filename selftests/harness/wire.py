# SPDX-License-Identifier: GPL-2.0
"""Watching and damaging the packets that arrive at a node. A veth trusts their checksums."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lab import Node

# Beyond the answer to any admin command, so that only payload is hit.
PAYLOAD_OFFSET = 4400
# NVMe/TCP's first PDU, behind IPv4 and a TCP header with timestamps, and its byte of digests.
_ICREQ = "match u32 0x00008000 0xffffffff at 52 match u32 0x80000000 0xffffffff at 56"
_BOTH_DIGESTS = "match u8 3 0xff at 63"


@dataclass(frozen=True)
class Ingress:
    node: Node

    def add(self, priority: int, rule: str) -> None:
        self.node.run(f"tc filter add dev {self.node.interface} ingress prio {priority} "
                      f"protocol ip u32 {rule}")

    def packets(self, priority: int) -> int:
        """How many have reached the last action of that filter."""
        entries = self.node.run(f"tc -s -j filter show dev {self.node.interface} ingress "
                                f"prio {priority}").json()
        return sum(entry["options"]["actions"][-1]["stats"]["packets"]
                   for entry in entries if "actions" in entry.get("options", {}))


@contextmanager
def _ingress(node: Node) -> Iterator[Ingress]:
    node.run(f"tc qdisc add dev {node.interface} ingress")
    try:
        yield Ingress(node)
    finally:
        node.run(f"tc qdisc del dev {node.interface} ingress")


@dataclass(frozen=True)
class Damage:
    ingress: Ingress

    @property
    def events(self) -> int:
        return self.ingress.packets(2)

    def stop(self) -> None:
        self.ingress.add(1, "match u32 0 0 action pass")


@contextmanager
def damaged(node: Node, every: int = 1, offset: int = PAYLOAD_OFFSET,
            byte: int | None = None) -> Iterator[Damage]:
    """Inverts a byte in one of every so many large packets, or of those that hold this byte."""
    match = f"u32 0 0 at {offset}" if byte is None else (
        f"u32 0x{f'{byte:02x}' * 4} 0xffffffff at {offset}")
    choice = f"action pass random determ pipe {every}" if every > 1 else ""
    with _ingress(node) as ingress:
        ingress.add(2, f"match {match} {choice} action pedit munge offset {offset} u8 invert")
        yield Damage(ingress)


@dataclass(frozen=True)
class Handshakes:
    ingress: Ingress

    @property
    def with_digests(self) -> int:
        return self.ingress.packets(1)

    @property
    def without_digests(self) -> int:
        return self.ingress.packets(2)


@contextmanager
def handshakes(target: Node) -> Iterator[Handshakes]:
    """Counts the NVMe/TCP connections over IPv4 by whether their hosts ask for both digests."""
    with _ingress(target) as ingress:
        ingress.add(1, f"{_ICREQ} {_BOTH_DIGESTS} action pass")
        ingress.add(2, f"{_ICREQ} action pass")
        yield Handshakes(ingress)
