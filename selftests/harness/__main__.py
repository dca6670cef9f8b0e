# SPDX-License-Identifier: GPL-2.0
"""Run the linters, the unit tests and the guest tests, and print KTAP."""

import argparse
import fnmatch
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import KERNELS, host

from . import guest, lint, unit
from .ktap import Outcome, Report

# Nothing happens until a job is iterated.
Job = Iterator[Outcome]


class Selection:
    def __init__(self, patterns: list[str]) -> None:
        self._patterns = [Path(p).stem if p.endswith(".py") else p for p in patterns]
        self.unused = set(self._patterns)

    def wants(self, name: str) -> bool:
        """A pattern names a test, all cases of a test, or a whole file."""
        forms = (name, name.partition(":")[0], name.partition(".")[0])
        hits = {pattern for pattern in self._patterns if fnmatch.filter(forms, pattern)}
        self.unused -= hits
        return bool(hits) or not self._patterns


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="selftests/run", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="NAME",
                        help="lint, unit, FILE or FILE.TEST, with wildcards (default: all)")
    parser.add_argument("-k", "--kernel", action="append", choices=KERNELS)
    parser.add_argument("-j", "--jobs", type=int, default=2, help="labs at a time (default: 2)")
    parser.add_argument("-l", "--list", action="store_true", help="only list what would run")
    args = parser.parse_args()
    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    return args


def _plan(selection: Selection, kernels: list[str]) -> Iterator[tuple[list[str], list[Job]]]:
    """The names that were selected, with the jobs that run them."""
    for name, check in lint.checks(kernels).items():
        if selection.wants(name):
            yield [name], [lint.run(name, check)]
    if selection.wants("unit"):
        yield ["unit"], [unit.run()]
    for path in sorted((host.ROOT / "selftests").glob("*.py")):
        try:
            setup, tests = guest.load(path)
        except Exception:
            yield [path.stem], [iter([Outcome(path.stem, False, traceback.format_exc())])]
            continue
        if tests := [test for test in tests if selection.wants(test.name)]:
            yield [test.name for test in tests], [guest.run(k, setup, tests) for k in kernels]


def _drain(job: Job, report: Report) -> None:
    try:
        for outcome in job:
            report.add(outcome)
    except Exception:
        report.add(Outcome("harness", False, traceback.format_exc()))


def main() -> int:
    args = _parse()
    if not __debug__:
        sys.exit("selftests: PYTHONOPTIMIZE would turn every assert off")
    selection = Selection(args.patterns)
    plan = list(_plan(selection, args.kernel or list(KERNELS)))
    if selection.unused:
        print("selftests: no such test:", *sorted(selection.unused), file=sys.stderr)
        return 2
    if args.list:
        print("\n".join(name for names, _ in plan for name in names))
        return 0

    # Threads cannot be interrupted. Dying at once takes every QEMU along.
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    report = Report()
    with ThreadPoolExecutor(args.jobs) as pool:
        for _, jobs in plan:
            for job in jobs:
                pool.submit(_drain, job, report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
