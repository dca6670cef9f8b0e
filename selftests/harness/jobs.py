# SPDX-License-Identifier: GPL-2.0
"""Following a copy from outside."""

import time
from collections.abc import Callable
from typing import Any

from lab import Node, wait_for
from lab.wait import Patience

START_SECONDS = 45  # after which a job that is not listed must have ended


def paced(bits: int) -> str:
    """A cap under which a job outlasts the test's next steps, on a slow kernel too."""
    return f"--max-rate {bits // Patience.factor}"


def shown(node: Node) -> Any:
    """The one job that "job show" lists, or an empty one."""
    jobs = node.run("nvwan -j job show").json()["jobs"]
    assert len(jobs) <= 1, jobs
    return jobs[0] if jobs else {"state": "", "copied_bytes": 0, "flushed_bytes": 0}


def _wait(node: Node, holds: Callable[[Any], bool], what: str, timeout: float,
          interval: float) -> Any:
    start = time.monotonic()

    def reached() -> Any:
        job = shown(node)
        assert job["state"] or time.monotonic() < start + START_SECONDS, f"no job for {what}"
        return job if holds(job) else None
    return wait_for(reached, what, timeout, interval)


def wait_state(node: Node, state: str, reason: str = "", timeout: float = 40) -> Any:
    return _wait(node, lambda job: job["state"] == state and reason in job.get("reason", ""),
                 f"a job that is {state} {reason}", timeout, 0.4)


def wait_bytes(node: Node, count: str, least: int) -> Any:
    """Until the job's copied or flushed bytes are that many."""
    return _wait(node, lambda job: int(job[f"{count}_bytes"]) >= least,
                 f"{least} bytes {count}", 60, 0.2)
