# SPDX-License-Identifier: GPL-2.0
"""Measure nvwan beside the stock stack. Fails if a bar is missed."""

import argparse
import fnmatch
import itertools
import sys
from contextlib import closing
from pathlib import Path

from lab import KERNELS, Lab, LabError, Labs, host

from . import accounting, datasets, gateway, lanes, results, scenarios
from .noise import Noise
from .results import Row

SCENARIOS = (scenarios.SCENARIOS + lanes.SCENARIOS + accounting.SCENARIOS + datasets.SCENARIOS
             + gateway.SCENARIOS)
CONTENDERS = sorted({name for scenario in SCENARIOS for name in scenario.contenders})


def _parse() -> argparse.Namespace:
    names = [scenario.name for scenario in SCENARIOS]
    parser = argparse.ArgumentParser(prog="tools/bench/run", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="SCENARIO", default=["*"],
        help=f"wildcards allowed: {', '.join(names)}")
    add("-k", "--kernel", action="append", choices=KERNELS)
    add("-c", "--contender", action="append", choices=CONTENDERS)
    add("-r", "--rounds", type=int, help="runs behind each median")
    add("-o", "--output", type=Path, default=host.BUILD / "bench.json")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no such scenario: {pattern}")
    if args.rounds is not None and args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def _take(lab: Lab, row: Row, contender: str) -> None:
    scenario = row.scenario
    # TCP would otherwise start from what it learned under the last contender.
    for node in (lab.near, lab.far):
        node.run("ip tcp_metrics flush all")
    for rail in lab.rails:
        rail.set(scenario.mbit, scenario.rtt_ms, scenario.loss)
    row.ping_ms = lab.link.verify()
    noise = Noise(lab)
    figure = scenario.measure(lab, contender)
    row.noise = max(row.noise, noise.cpus())
    lab.reset()
    lab.check()
    row.runs.setdefault(contender, []).append(figure)


def _run(labs: Labs, row: Row, contenders: list[str], rounds: int) -> None:
    """A contender that fails drops out, and the rest get a fresh lab."""
    # Each round starts with another contender, so that drift favours none.
    turns = [contenders[(first + turn) % len(contenders)]
             for first in range(rounds) for turn in range(len(contenders))]
    for contender in turns:
        if contender in row.errors:
            continue
        lab = labs.get(row.series, row.scenario.setup)
        try:
            _take(lab, row, contender)
        except LabError as error:
            print(f"{contender}: {error}\n{lab.report()}", file=sys.stderr)
            row.errors[contender] = str(error)
            lab.close()


def main() -> int:
    args = _parse()
    chosen = [scenario for scenario in SCENARIOS
              if any(fnmatch.fnmatch(scenario.name, pattern) for pattern in args.patterns)]
    rows: list[Row] = []
    print(results.HEADING)
    with closing(Labs()) as labs:
        for series, scenario in itertools.product(args.kernel or KERNELS, chosen):
            names = [name for name in scenario.contenders
                     if name in (args.contender or CONTENDERS)]
            rows.append(Row(series, scenario))
            _run(labs, rows[-1], names, args.rounds or scenario.rounds)
            print(rows[-1])
            results.save(rows, args.output)
    print(f"Every run is in {args.output}")
    return int(any(row.verdict in ("MISS", "ERROR") for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
