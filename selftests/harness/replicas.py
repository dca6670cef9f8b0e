# SPDX-License-Identifier: GPL-2.0
"""Watching a replica that follows its source."""

import json
from typing import Any

from lab import Lab, Node, Process, wait_for

from .metrics import checked

WIRE = "cat /sys/class/net/wan0/statistics/[rt]x_bytes"


def wire_bytes(node: Node) -> int:
    """Both directions, with all headers."""
    return sum(map(int, node.out(WIRE).split()))


def wait_equal(node: Node, original: str = "tree", copy: str = "out", timeout: float = 60) -> None:
    """Within one guest."""
    wait_for(lambda: not node.run(f"diff -r {original} {copy}", check=False).status,
             f"{copy} to equal {original}", timeout, 0.3)


def wait_text(node: Node, path: str, text: str, timeout: float = 60) -> None:
    wait_for(lambda: node.out(f"cat {path} 2>/dev/null || :") == text, f"{text!r} in {path}",
             timeout, 0.3)


def cycles(follower: Process) -> list[Any]:
    """The JSON results that it has printed so far."""
    return [json.loads(line) for line in follower.result.stdout.split("\n")[:-1]]


def logged(node: Node) -> list[Any]:
    entries: list[Any] = node.run("nvwan -j log").json()["transfers"]
    return entries


def namespaces(lab: Lab) -> list[Any]:
    """Of the one export, without the superseded generations."""
    export, = lab.far.run("nvwan -j export").json()["exports"]
    found: list[Any] = export["namespaces"]
    return found


def label_metrics(node: Node, label: str) -> dict[str, tuple[dict[str, str], float]]:
    """The other labels and the value, by the end of the metric's name."""
    return {name.removeprefix("nvwan_label_"): (dict(labels), value)
            for (name, labels), value in checked(node.out("nvwan stat --prometheus") + "\n").items()
            if name.startswith("nvwan_label_") and ("label", label) in labels}
