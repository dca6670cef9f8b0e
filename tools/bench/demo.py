# SPDX-License-Identifier: GPL-2.0
"""Sync a directory both ways, and then copy a drive with the stock stack and with nvwan."""

import argparse
import time
from collections.abc import Callable

from lab import KERNELS, GiB, Lab, MiB, Setup, ram_drive, ssh, tls
from lab.kernel import DEBIAN_13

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


def _sync(lab: Lab) -> None:
    """An emulated cipher is slow, so this shows the commands and not their speed."""
    tls.start_tlshd(lab)
    ssh.start_sshd(lab)
    lab.far.run("mkdir -p run7/raw; head -c 16M /dev/urandom | split -b 1M - run7/raw/")
    lab.link.set(MBIT, RTT_MS)
    for command in ("nvwan sync far:/tmp/run7 run7", "nvwan sync run7 far:/tmp/back"):
        print(f"  near# {command}\n  {lab.near.out(command, timeout=120)}")
    lab.far.run("diff -r run7 back")
    print("  diff: what has come back is identical\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make demo", description=__doc__)
    parser.add_argument("-k", "--kernel", choices=KERNELS, default=KERNELS[-1])
    series = parser.parse_args().kernel

    print(f"Building nvwan and booting two guests of Debian 13, {RTT_MS} ms apart.")
    with Lab(DEBIAN_13[0], Setup(guests=2)) as lab:
        _sync(lab)
    print(f"Booting Linux {series}: two nodes, {MBIT} Mbit/s, {RTT_MS} ms.")
    with Lab(series, Setup(benchmark=True)) as lab:
        stock = _move(lab, "The stock stack: configfs, nvme connect", contenders.stock,
                      "dd if={source} of={target} bs=128k conv=fsync", STOCK_SIZE)
        nvwan = _move(lab, "nvwan: nvwan export, nvwan connect", contenders.nvwan_tool,
                      "nvwan copy {source} {target}", SIZE)
    print(f"\nPayload, start to finish: stock {stock:.0f} Mbit/s, nvwan {nvwan:.0f} Mbit/s.")


if __name__ == "__main__":
    program.run("demo", main)
