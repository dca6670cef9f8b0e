# SPDX-License-Identifier: GPL-2.0
"""Following a copy from outside."""

from typing import Any

from lab import Node, wait_for


def shown(node: Node) -> Any:
    """The one job that "job show" lists, or an empty one."""
    jobs = node.run("nvwan -j job show").json()["jobs"]
    assert len(jobs) <= 1, jobs
    return jobs[0] if jobs else {"state": "", "copied_bytes": 0, "flushed_bytes": 0}


def wait_state(node: Node, state: str, reason: str = "", timeout: float = 40) -> Any:
    def reached() -> Any:
        job = shown(node)
        return job if job["state"] == state and reason in job.get("reason", "") else None
    return wait_for(reached, f"a job that is {state} {reason}", timeout, interval=0.4)


def wait_bytes(node: Node, count: str, least: int) -> Any:
    """Until the job's copied or flushed bytes are that many."""
    def reached() -> Any:
        job = shown(node)
        return job if job[f"{count}_bytes"] >= least else None
    return wait_for(reached, f"{least} bytes {count}", 60, interval=0.2)
