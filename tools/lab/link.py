# SPDX-License-Identifier: GPL-2.0
"""The emulated path: netem on the way out of each end."""

import re

from .errors import LabError
from .node import Node

MTU = 9000
QUEUE_LIMIT = 1_000_000  # packets; netem counts those it delays too


class Link:
    def __init__(self, near: Node, far: Node) -> None:
        self._near, self._far = near, far
        self.mbit = self.rtt_ms = self.loss = 0.0

    def bring_up(self) -> None:
        # Fixed neighbours: resolution would add a round trip, and fail at full loss.
        for node, peer in ((self._near, self._far), (self._far, self._near)):
            device = f"dev {node.interface}"
            node.run("ip -batch -", stdin=f"""\
                link set dev lo up
                link set {device} mtu {MTU} up
                address add {node.addr}/24 {device}
                address add {node.addr6}/64 {device} nodad
                neighbour add {peer.addr} lladdr {peer.mac} {device}
                neighbour add {peer.addr6} lladdr {peer.mac} {device}\n""")

    def set(self, mbit: float = 0, rtt_ms: float = 0, loss: float = 0) -> None:
        """Replace the wire rate (0: no limit), round trip, and percent lost each way."""
        for node in (self._near, self._far):
            node.run(f"tc qdisc replace dev {node.interface} root netem limit {QUEUE_LIMIT} "
                     f"delay {rtt_ms * 500:.0f}us loss {loss:f}% rate {mbit * 1e6:.0f}bit")
        self.mbit, self.rtt_ms, self.loss = mbit, rtt_ms, loss
        # Traffic can lengthen the round trip, so only a short one proves a fault.
        if rtt_ms and not loss and (measured := self.ping(1)) < rtt_ms * 0.95:
            raise LabError(f"asked for a round trip of {rtt_ms} ms, measured {measured} ms")

    def reset(self) -> None:
        if self.mbit or self.rtt_ms or self.loss:
            self.set()

    def ping(self, count: int = 3) -> float:
        """The shortest of some round trips, in milliseconds."""
        output = self._near.out(f"ping -nq -c {count} -i 0.05 -w 30 {self._far.addr}")
        if not (match := re.search(r"= ([\d.]+)/", output)):
            raise LabError(f"no round trip in: {output}")
        return float(match[1])

    def verify(self) -> float:
        """Require the idle path to have its round trip, and return what was measured."""
        measured = self.ping()
        if not self.rtt_ms * 0.95 <= measured <= self.rtt_ms * 1.05 + 3:
            raise LabError(f"asked for a round trip of {self.rtt_ms} ms, measured {measured} ms")
        return measured
