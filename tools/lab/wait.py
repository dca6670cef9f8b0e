# SPDX-License-Identifier: GPL-2.0
"""Polling with a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

from .errors import Timeout

T = TypeVar("T")


class Patience:
    """What every timeout is multiplied by. The debug kernel needs more."""

    factor = 1


def wait_for(condition: Callable[[], T | None], what: str = "the condition",
             timeout: float = 30, interval: float = 0.1) -> T:
    """Return the first true value of condition()."""
    deadline = time.monotonic() + timeout * Patience.factor
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Timeout(f"waited {timeout:g} s for {what}")
        time.sleep(interval * Patience.factor)
    return value
