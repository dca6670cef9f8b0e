# SPDX-License-Identifier: GPL-2.0
"""Boot a lab, and give a shell in it or run a script."""

import argparse
import runpy
import shutil
import sys
import traceback
from pathlib import Path

from . import Lab, LabError, MiB, Setup, kernel


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("script", nargs="?", type=Path,
        help="a shell script to run on near, or a .py file to run here with 'lab' defined")
    add("-c", "--command", help="a shell command to run on near")
    add("-k", "--kernel", type=kernel.argument, default=kernel.NEWEST, help=kernel.HELP)
    add("--guests", type=int, choices=(1, 2), default=1)
    add("--rails", type=int, choices=range(1, 5), default=1)
    add("--rdma", action="store_true", help="Soft-RoCE on each rail; implies two guests")
    add("--cpus", type=int, default=Setup.cpus)
    add("--local-nvme", type=int, default=0, metavar="MIB", help="add a PCI NVMe drive")
    add("--mbit", type=float, default=0, help="the link's rate")
    add("--rtt-ms", type=float, default=0, help="the link's round trip")
    add("--loss", type=float, default=0, metavar="PERCENT", help="packets lost each way")
    add("--flow-mbit", type=float, default=0, help="the rate of each connection")
    add("--slowdown", type=int, metavar="FACTOR", help="real seconds in one of the guest's")
    add("--benchmark", action="store_true", help="run alone, without slab debugging")
    add("--kdir", action="store_true", help="only print where the kernel's headers are")
    args = parser.parse_args()
    if args.script and not args.script.is_file():
        parser.error(f"no such file: {args.script}")
    return args


def _shell(lab: Lab) -> int:
    print(f"This is near ({lab.near.addr}); far is {lab.far.addr}. Exit to stop.", end="\r\n")
    if lab.setup.guests == 1:
        print("Run a command on far with: nsenter --net=/run/netns/far COMMAND", end="\r\n")
    columns, rows = shutil.get_terminal_size()
    lab.near.run(f"exec <>/dev/ttyS1 >&0 2>&0; stty cols {columns} rows {rows}\n"
                 "PS1='near:\\w# ' exec bash --norc -i", timeout=None, check=False)
    return 0


def _shell_script(lab: Lab, script: str) -> int:
    result = lab.near.run(script, timeout=600, check=False)
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    return result.status or 0


def _work(lab: Lab, args: argparse.Namespace) -> int:
    for rail in lab.rails:
        rail.set(args.mbit, args.rtt_ms, args.loss, args.flow_mbit)
        if args.rdma:
            rail.add_rdma()
    if args.slowdown is not None:
        lab.clock.set(args.slowdown)
    if args.script and args.script.suffix == ".py":
        runpy.run_path(str(args.script), {"lab": lab}, "__main__")
        return 0
    if args.script or args.command:
        return _shell_script(lab, args.command or args.script.read_text())
    return _shell(lab)


def _run(args: argparse.Namespace) -> int:
    setup = Setup(guests=2 if args.rdma else args.guests, rails=args.rails, cpus=args.cpus,
                  local_nvme=args.local_nvme * MiB, benchmark=args.benchmark,
                  slow_clock=args.slowdown is not None,
                  terminal=not (args.script or args.command))
    with Lab(args.kernel, setup) as lab:
        try:
            status = _work(lab, args)
            lab.check()
            return status
        except Exception:
            traceback.print_exc()
            print(lab.report(), file=sys.stderr)
            sys.exit(1)


def main() -> int:
    args = _parse()
    try:
        if args.kdir:
            print(kernel.get(args.kernel).headers)
            return 0
        return _run(args)
    except LabError as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
