# SPDX-License-Identifier: GPL-2.0
"""Measure nvwan beside its peers, in the lab. Fails if a bar is missed."""

import argparse
import fnmatch
import itertools
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from lab import KERNELS, Lab, LabError, Labs, host, kernel, profile, qemu

from . import (accounting, cold_start, datasets, fast, gateway, lanes, peers, plots, program,
               protection, replicas, results, sharing, streams, through_ssh, windows)
from .noise import Noise
from .results import Row
from .scenario import LINK_MBIT, Scenario

SCENARIOS = (windows.SCENARIOS + lanes.SCENARIOS + accounting.SCENARIOS + datasets.SCENARIOS
             + gateway.SCENARIOS + peers.SCENARIOS + sharing.SCENARIOS + cold_start.SCENARIOS
             + protection.SCENARIOS + through_ssh.SCENARIOS + replicas.SCENARIOS + streams.SCENARIOS
             + fast.SCENARIOS)
CONTENDERS = sorted({name for scenario in SCENARIOS for name in scenario.contenders})
QUICK = ["dd-100ms", "file-22ms", "file-100ms", "size-16k", "size-4m", "cpu-drive"]
QUICK_ROUNDS = 2
CAPTION = f"Emulated guests, TCP, {LINK_MBIT} Mbit/s. Medians, with the lowest and highest run."


def _parse() -> argparse.Namespace:
    names = [scenario.name for scenario in SCENARIOS]
    parser = argparse.ArgumentParser(prog="tools/bench/run", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="SCENARIO",
        help=f"wildcards allowed (default: the full set): {', '.join(names)}")
    add("--quick", action="store_true", help="a few scenarios, twice, on the newest kernel")
    add("-k", "--kernel", action="append", choices=KERNELS)
    add("-c", "--contender", action="append", choices=CONTENDERS)
    add("-r", "--rounds", type=int, help="runs behind each median")
    add("-o", "--output", type=Path, default=host.BUILD / "bench.json",
        help="the JSON file; the plots go beside it")
    add("--emulator-mbit", type=float, default=fast.Emulator.mbit, metavar="RATE",
        help="slow the clock until a full link is this fast in real time (default: %(default)g)")
    add("--profile", action="store_true", help="show where near's time goes; needs perf")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no such scenario: {pattern}")
    if args.rounds is not None and args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not args.emulator_mbit > 0:
        parser.error("--emulator-mbit must be above 0")
    if args.quick:
        args.kernel = args.kernel or [kernel.NEWEST]
        args.rounds = args.rounds or QUICK_ROUNDS
    args.patterns = args.patterns or (QUICK if args.quick else ["*"])
    return args


def _new_row(series: str, scenario: Scenario) -> Row:
    booted, setup = kernel.get(series), scenario.setup
    facts: dict[str, object] = {
        "kernel": booted.release, "kvm": qemu.accelerator(booted, setup.needs_tcg) == qemu.KVM,
        "emulated": True, "slowed_clock": setup.slow_clock, "link_mbit": scenario.mbit}
    return Row(series, scenario.name, scenario.unit, scenario.bars, scenario.rtt_ms, scenario.loss,
               facts, scenario.workload, scenario.may_fail)


def _take(lab: Lab, scenario: Scenario, row: Row, contender: str) -> None:
    # TCP would otherwise start from what it learned under the last contender.
    for node in (lab.near, lab.far):
        node.run("ip tcp_metrics flush all")
    for rail in lab.rails:
        rail.set(scenario.mbit, scenario.rtt_ms, scenario.loss)
    # A slowed scenario checks its round trip itself, where the emulator adds nothing to it.
    row.ping_ms = None if scenario.setup.slow_clock else lab.link.verify()
    noise = Noise(lab)
    with ExitStack() as stack:
        spent = stack.enter_context(profile.profiled(lab.near)) if lab.setup.profile else None
        figure = scenario.measure(lab, contender)
    if spent:
        print(f"{scenario.name}, {contender}:\n{profile.table(spent)}", file=sys.stderr)
    row.noise = max(row.noise, noise.cpus())
    lab.reset()
    lab.check()
    row.runs.setdefault(contender, []).append(figure)


def _run(labs: Labs, series: str, scenario: Scenario, args: argparse.Namespace) -> Row:
    """A contender that fails drops out, and the rest get a fresh lab."""
    scenario = replace(scenario, setup=replace(scenario.setup, profile=args.profile))
    row = _new_row(series, scenario)
    names = [name for name in scenario.contenders if name in (args.contender or CONTENDERS)]
    for contender in results.turns(names, args.rounds or scenario.rounds):
        if contender in row.errors:
            continue
        lab = labs.get(series, scenario.setup)
        try:
            _take(lab, scenario, row, contender)
        except LabError as error:
            print(f"{contender}: {error}\n{lab.report()}", file=sys.stderr)
            row.errors[contender] = str(error)
            lab.close()
    return row


def _plan(kernels: Sequence[str], chosen: list[Scenario]) -> list[tuple[str, Scenario]]:
    usual = [scenario for scenario in chosen if not scenario.kernels]
    return [*itertools.product(kernels, usual),
            *((series, scenario) for scenario in chosen for series in scenario.kernels)]


def main() -> int:
    args = _parse()
    fast.Emulator.mbit = args.emulator_mbit
    chosen = [scenario for scenario in SCENARIOS
              if any(fnmatch.fnmatch(scenario.name, pattern) for pattern in args.patterns)]
    rows: list[Row] = []
    print("All is emulated. Rates are payload. Medians, with the lowest and highest run.")
    with closing(Labs()) as labs:
        for series, scenario in _plan(args.kernel or KERNELS, chosen):
            rows.append(_run(labs, series, scenario, args))
            print(rows[-1])
            results.save(rows, args.output)
    print("Every run is in", args.output, *plots.save(rows, args.output, CAPTION))
    return int(any(row.verdict in ("MISS", "ERROR") for row in rows))


if __name__ == "__main__":
    program.run("bench", main)
