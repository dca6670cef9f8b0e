# SPDX-License-Identifier: GPL-2.0
"""Move real data over a long path, with the stock stack and then with nvwan."""

import argparse
import time
from collections.abc import Callable

from lab import KERNELS, GiB, Lab, MiB, Setup, ram_drive

from . import contenders, program

MBIT, RTT_MS = 1000, 100
SIZE = GiB
STOCK_SIZE = 32 * MiB  # the whole drive would take the stock stack some minutes


def _move(lab: Lab, title: str, attach: Callable[[Lab, str], str], command: str,
          size: int) -> float:
    """Time a command that copies {source} to {target}, and compare the bytes."""
    drive, target = ram_drive(lab.far, size), ram_drive(lab.near, size, seed=None)
    lab.link.set(MBIT, RTT_MS)
    print(f"\n{title} (ping: {lab.link.verify():.0f} ms)")
    command = command.format(source=attach(lab, drive), target=target)
    print(f"  near# {command}")

    start = time.monotonic()
    lab.near.run(command, timeout=120)
    seconds = time.monotonic() - start
    rate = size * 8e-6 / seconds
    print(f"  {size // MiB} MiB in {seconds:.1f} s: {rate:.0f} Mbit/s")

    # One guest holds both drives, so the comparison does not cross the link.
    lab.near.run(f"cmp {drive} {target}", timeout=120)
    print("  cmp: the bytes are identical")
    lab.reset()
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(prog="make demo", description=__doc__)
    parser.add_argument("-k", "--kernel", choices=KERNELS, default=KERNELS[-1])
    series = parser.parse_args().kernel

    print(f"Building nvwan and booting Linux {series}: two nodes, {MBIT} Mbit/s, {RTT_MS} ms.")
    with Lab(series, Setup(benchmark=True)) as lab:
        stock = _move(lab, "The stock stack: configfs, nvme connect", contenders.stock,
                      "dd if={source} of={target} bs=128k conv=fsync", STOCK_SIZE)
        nvwan = _move(lab, "nvwan: nvwan export, nvwan connect", contenders.nvwan_tool,
                      "nvwan copy {source} {target}", SIZE)
    print(f"\nPayload, start to finish: stock {stock:.0f} Mbit/s, nvwan {nvwan:.0f} Mbit/s.")


if __name__ == "__main__":
    program.run("demo", main)
