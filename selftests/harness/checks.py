# SPDX-License-Identifier: GPL-2.0
"""What tests use besides the lab and assert."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from lab import Node, Result, Setup

Test = TypeVar("Test", bound=Callable[..., None])


class Skip(Exception):
    """Raised, with the reason, by a test that this kernel cannot run."""


def cases(*values: object, in_turn: bool = False) -> Callable[[Test], Test]:
    """Run test(lab, value) once for each value, as a test of its own.

    The costly tests of a file can take the values in turn, so that a plain run has one of each.
    """
    def mark(test: Test) -> Test:
        setattr(test, "cases", values)
        setattr(test, "in_turn", in_turn)
        return test
    return mark


def usual_kernels(*series: str) -> Callable[[Test], Test]:
    """Without --full or -k, the test's cases take turns on these kernels."""
    def mark(test: Test) -> Test:
        setattr(test, "series", series)
        return test
    return mark


def in_lab(setup: Setup) -> Callable[[Test], Test]:
    """Give one test another lab than its file's SETUP."""
    def mark(test: Test) -> Test:
        setattr(test, "setup", setup)
        return test
    return mark


def needs_speed(test: Test) -> Test:
    """For a test of what the guest measures. It has priority, and on the debug kernel a slowed
    clock."""
    setattr(test, "needs_speed", True)
    return test


def equal(got: object, expected: object) -> None:
    if got != expected:
        raise AssertionError(f"got {got!r}, expected {expected!r}")


def fails(node: Node, command: str, message: str, status: int = 1) -> Result:
    """Require a command to end with that status, and its stderr to match an expression."""
    result = node.run(command, check=False)
    if result.status != status or not re.search(message, result.stderr):
        raise AssertionError(f"expected status {status} and {message!r} from {result}")
    return result


@contextmanager
def raises(kind: type[Exception], message: str = "") -> Iterator[None]:
    try:
        yield
    except kind as error:
        if not re.search(message, str(error)):
            raise AssertionError(f"expected {message!r} in {str(error)!r}") from error
    else:
        raise AssertionError(f"{kind.__name__} was not raised")
