# SPDX-License-Identifier: GPL-2.0
"""Virtual data transfer nodes: Debian kernels in QEMU, joined by a long path."""

from .drives import GiB, KiB, MiB, digest, null_drive, ram_drive, random_file, slow_drive
from .errors import CommandFailed, GuestFailed, LabError, Timeout
from .kernel import KERNELS
from .node import Node
from .shell import Process, Result, Shell
from .stock import NQN, controllers, namespaces, stock_connect, stock_export
from .topology import Lab, Labs, Setup
from .wait import wait_for

__all__ = [
    "CommandFailed", "GiB", "GuestFailed", "KERNELS", "KiB", "Lab", "LabError", "Labs", "MiB",
    "NQN", "Node", "Process", "Result", "Setup", "Shell", "Timeout", "controllers", "digest",
    "namespaces", "null_drive", "ram_drive", "random_file", "slow_drive", "stock_connect",
    "stock_export", "wait_for",
]
