# SPDX-License-Identifier: GPL-2.0
"""Buffers, and the parties of their streams."""

from lab import NQN, Node, Process, Result, wait_for

from .checks import equal

URL = f"nvme+tcp://far/{NQN}"


def add_buffer(node: Node, options: str) -> None:
    node.run(f"nvwan export add -n {NQN} -a {node.name} --allow-any --buffer {options}")


def buffer(node: Node) -> dict[str, int]:
    """The files in sysfs of the only buffer."""
    lines = node.out("cd /sys/block/*/nvwan_buffer; grep . *").splitlines()
    return {name: int(value) for name, value in (line.split(":") for line in lines)}


def wait_buffer(node: Node, name: str, least: int) -> None:
    wait_for(lambda: buffer(node)[name] >= least, f"a {name} of {least}", 60, 0.2)


def wait_reason(node: Node, reason: str) -> None:
    """Until some job waits for that."""
    def waiting() -> bool:
        jobs = node.run("nvwan -j job show").json()["jobs"]
        return any(reason in job.get("reason", "") for job in jobs)
    wait_for(waiting, f"a job that says {reason!r}", 60, 0.3)


def broke(party: Process, cause: str) -> int:
    """Requires a failure for that cause, and returns its offset."""
    result = party.wait(check=False)
    equal(result.status, 1)
    assert cause in result.stderr, result
    return offset_of(result)


def offset_of(result: Result) -> int:
    return int(result.stderr.partition("broke off at offset ")[2].partition(":")[0])
