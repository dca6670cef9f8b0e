# SPDX-License-Identifier: GPL-2.0
"""Installs the kselftest suite where guests see it, and runs it there."""

import functools

from lab import Node, host

PROGRAMS = [line.partition(":")[2]
            for line in host.run("make", "-s", "-C", "selftests", "emit_tests").split()]


@functools.cache
def _install() -> None:
    host.run("make", "-s", "-C", "selftests", "install", f"INSTALL_PATH={host.SHARE}/kselftest")


def installed() -> str:
    """The suite's directory in a guest."""
    with host.locked(host.BUILD / "lab/kselftest.lock"):
        _install()
    return "/lab/share/kselftest"


def passes(node: Node, command: str, timeout: float = 300) -> None:
    """A guest has all that the programs need, so a skipped case is a failure too."""
    result = node.run(command, timeout, check=False)
    if result.status or "SKIP" in result.stdout or "fail:0" not in result.stdout:
        raise AssertionError(result.stdout + result.stderr)
