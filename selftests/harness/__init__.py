# SPDX-License-Identifier: GPL-2.0
"""Runs the linters, the unit tests and the guest tests. Test files import these helpers."""

from .checks import Skip, cases, equal, fails, in_lab, needs_speed, raises, usual_kernels

__all__ = ["Skip", "cases", "equal", "fails", "in_lab", "needs_speed", "raises", "usual_kernels"]
