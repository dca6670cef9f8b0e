# SPDX-License-Identifier: GPL-2.0
"""Race nvwan and its peers between this DTN and a far one. Run as root on an idle pair."""

import argparse
import fnmatch
import importlib.util
import re
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from lab import LabError, MiB, Shell

from . import plots, program, results
from .contenders import NVWAN, STOCK, TUNED
from .course import LONG, Course
from .movers import FILE_MOVERS, GRIDFTP, IPERF, MOVERS, RSYNC, XRDCP, Load
from .race import race
from .real_host import RealHost
from .results import Row
from .workloads import FILE, SIZES, TREE, Workload

WORKLOADS = (FILE, TREE, *SIZES)
OVER_NVME = (NVWAN, STOCK, TUNED)
# The programs that each contender needs on near, and on far.
PROGRAMS = {NVWAN: ("nvwan nvme", "nvwan"), STOCK: ("fio nvme", ""), TUNED: ("fio nvme", ""),
            GRIDFTP: ("globus-url-copy", "globus-gridftp-server"), XRDCP: ("xrdcp", "xrootd"),
            RSYNC: ("rsync", "rsync"), IPERF: ("iperf3", "iperf3")}
GENERATOR = ("head -c {size} /dev/zero | openssl enc -aes-128-ctr -K $(openssl rand -hex 16) "
             "-iv $(openssl rand -hex 16)")
PROFILE = "nvwan-bench"
CAPTION = "Medians, with the lowest and highest run."
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _matching(pattern: str, form: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise argparse.ArgumentTypeError(f"{text!r} is not {form}")
        return text
    return check


def _parse() -> argparse.Namespace:
    names = [workload.name for workload in WORKLOADS]
    directory = _matching(r"/[\w./+-]*", "an absolute path of letters, digits and _ . / + -")
    parser = argparse.ArgumentParser(prog="tools/bench/dtn", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="WORKLOAD", default=["*"],
        help=f"wildcards allowed: {', '.join(names)}")
    add("--ssh", required=True, metavar="COMMAND", help='reaches far as root: "ssh root@dtn2"')
    add("-a", "--address", required=True, type=_matching(r"[\d.]+", "an IPv4 address"),
        help="far's, on the path")
    add("--gbit", required=True, type=float, help="the path's rate, for tuning the peers")
    add("--rtt-ms", type=float, help="its round trip (default: ping's)")
    add("--source-dir", required=True, type=directory, help="on far: where to make the files")
    add("--target-dir", required=True, type=directory, help="here: where to bring them")
    add("-t", "--transport", action="append", choices=("tcp", "rdma"), help="default: tcp")
    add("-c", "--contender", action="append", choices=MOVERS)
    add("-r", "--rounds", type=int, default=3, help="runs behind each median")
    add("--scale", type=float, help="times the lab's data (default: the rate in Gbit/s)")
    add("--patience", type=float, default=120, metavar="SECONDS", help="for one transfer")
    add("-o", "--output", type=Path, default=Path("dtn.json"))
    add("--no-plots", action="store_true", help="they need python3-matplotlib")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no such workload: {pattern}")
    for name in ("gbit", "rtt_ms", "rounds", "scale", "patience"):
        if getattr(args, name) is not None and not getattr(args, name) > 0:
            parser.error(f"--{name.replace('_', '-')} must be above 0")
    if not (args.no_plots or importlib.util.find_spec("matplotlib")):
        parser.error("install python3-matplotlib, or give --no-plots")
    return args


def _check_host(node: Shell, programs: list[str], directory: str, size: int) -> None:
    if node.out("id -u") != "0":
        raise LabError(f"{node.name}: this needs root")
    if missing := node.out(f"for p in {' '.join(programs)}; do command -v $p >/dev/null || "
                           "echo $p; done").split():
        raise LabError(f"{node.name} lacks {', '.join(dict.fromkeys(missing))}: "
                       "install that, or choose contenders with -c")
    if (free := int(node.out(f"df -B1 --output=avail {directory}").split()[-1])) < size:
        raise LabError(f"{node.name}: {directory} has {free >> 20} MiB free and needs "
                       f"{size >> 20}: lower --scale")


def _ping(near: Shell, far: Shell) -> float:
    output = near.run(f"ping -nq -c 3 {far.addr}", check=False).stdout
    if match := re.search(r"= ([\d.]+)/", output):
        return float(match[1])
    raise LabError(f"{far.addr} answers no ping: give --rtt-ms")


def _scratch(stack: ExitStack, node: Shell, parent: str) -> str:
    directory = node.out(f"d=$(mktemp -d -p {parent} nvwan-bench.XXXXXX); chmod 755 $d; echo $d")
    stack.callback(node.run, f"rm -rf {directory}", LONG)
    return directory


@contextmanager
def _untuned(course: Course) -> Iterator[None]:
    """An installed nvwan loads with the stock drivers, and would tune them."""
    with ExitStack() as stack:
        for node, peer in ((course.near, course.far), (course.far, course.near)):
            if not node.run("command -v nvwan", check=False).status:
                node.run(f"nvwan profile set {PROFILE}-{node.name} --peer {peer.addr} --off")
                stack.callback(node.run, f"nvwan profile del {PROFILE}-{node.name}")
        yield


def _rows(course: Course, workload: Workload, load: Load, args: argparse.Namespace) -> list[Row]:
    """The rate, and the CPU time. The peers that are not NVMe-oF always use TCP."""
    facts: dict[str, object] = {
        "kernel": course.near.out("uname -r"), "far_kernel": course.far.out("uname -r"),
        "transport": course.transport, "link_mbit": course.mbit}
    rate = Row(course.transport, workload.name, "Mbit/s", (), course.rtt_ms, 0, facts, workload)
    cpu = Row(course.transport, f"cpu-{workload.name}", "s/GB", (), course.rtt_ms, 0, facts)
    names = [name for name in args.contender
             if (name in OVER_NVME or course.transport == "tcp") and
             (name in FILE_MOVERS or workload.name in (FILE.name, TREE.name))]
    for name in results.turns(names, args.rounds):
        try:
            with ExitStack() as stack:
                if name in (STOCK, TUNED):
                    stack.enter_context(_untuned(course))
                lap = race(course, name, load, args.patience)
        except LabError as error:
            print(f"{name}: {error}", file=sys.stderr)
            rate.errors[name] = cpu.errors[name] = str(error)
            continue
        rate.runs.setdefault(name, []).append(lap.mbit)
        cpu.runs.setdefault(name, []).append(lap.cpu_per_gb)
    return [rate, cpu] if names else []


def _run(stack: ExitStack, args: argparse.Namespace) -> Iterator[Row]:
    scale = args.scale or args.gbit
    chosen = [workload.scaled(scale) for workload in WORKLOADS
              if any(fnmatch.fnmatch(workload.name, pattern) for pattern in args.patterns)]
    largest = max(workload.bytes for workload in chosen)
    stand_in = Workload("stand-in", ((1, -(-largest // MiB) * MiB),))
    made = chosen + [stand_in] * bool({STOCK, TUNED} & set(args.contender))
    near, far = RealHost("near", ""), RealHost("far", args.address, shlex.split(args.ssh))
    for side, (node, directory, size) in enumerate((
            (near, args.target_dir, largest),
            (far, args.source_dir, sum(workload.bytes for workload in made)))):
        programs = [PROGRAMS[name][side] for name in args.contender]
        _check_host(node, [*programs, "ss ip", ("ping", "openssl")[side]], directory, size)
    near.addr = near.run(f"ip -j route get {far.addr}").json()[0]["prefsrc"]
    rtt_ms = args.rtt_ms or _ping(near, far)
    sources = _scratch(stack, far, args.source_dir)
    course = Course(near, far, "", f"{_scratch(stack, near, args.target_dir)}/target",
                    args.gbit * 1000, rtt_ms)
    print(f"{near.addr} to {far.addr}: {rtt_ms:g} ms. Making the files.")
    for workload in made:
        workload.make(far, f"{sources}/{workload.name}", GENERATOR)
    for transport in args.transport or ["tcp"]:
        for workload in chosen:
            yield from _rows(
                replace(course, source=f"{sources}/{workload.name}", transport=transport), workload,
                Load(workload.bytes, workload.files, f"{sources}/{stand_in.name}/*/*"), args)


def _interrupt(*_: object) -> None:
    """Once only, so that nothing cuts the clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> int:
    args = _parse()
    for number in STOP_SIGNALS:
        signal.signal(number, _interrupt)
    args.contender = args.contender or list(MOVERS)
    rows: list[Row] = []
    with ExitStack() as stack:
        for row in _run(stack, args):
            print(row)
            rows.append(row)
            results.save(rows, args.output)
    drawn = [] if args.no_plots else plots.save(rows, args.output, CAPTION)
    print("Every run is in", args.output, *drawn)
    return int(any(row.errors for row in rows))


if __name__ == "__main__":
    program.run("dtn", main)
