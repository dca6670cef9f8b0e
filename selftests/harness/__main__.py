# SPDX-License-Identifier: GPL-2.0
"""Run the linters, the unit tests and the guest tests, and print KTAP."""

import argparse
import fnmatch
import os
import signal
import sys
import traceback
from collections.abc import Iterable, Iterator

from lab import KERNELS, kernel
from lab.kernel import ARM64, DEBUG
from lab.wait import Patience

from . import guest, lint, unit, workers
from .ktap import Outcome, Report
from .workers import Job


class Selection:
    def __init__(self, patterns: list[str]) -> None:
        self._patterns = [pattern.removeprefix("selftests/").removesuffix(".py").rstrip("/")
                          for pattern in patterns]
        self.unused = set(self._patterns)
        self.is_named = bool(patterns)

    def wants(self, name: str) -> bool:
        """A pattern names a test, all cases of a test, a whole file or a folder."""
        forms = (name, *(name.partition(mark)[0] for mark in ":./"))
        hits = {pattern for pattern in self._patterns if fnmatch.filter(forms, pattern)}
        self.unused -= hits
        return bool(hits) or not self._patterns


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="selftests/run", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="NAME",
                        help="lint, unit or FOLDER[/FILE[.TEST]], with wildcards (default: all)")
    parser.add_argument("-k", "--kernel", action="append", type=kernel.argument, help=kernel.HELP)
    parser.add_argument("--full", action="store_true", help="every test on 6.1 and on 6.12")
    parser.add_argument("-j", "--jobs", type=int, default=3, help="labs at a time (default: 3)")
    parser.add_argument("-l", "--list", action="store_true", help="only list what would run")
    args = parser.parse_args()
    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    return args


def _plain(name: str, outcomes: Iterable[Outcome]) -> Job:
    return Job(name, lambda _: outcomes)


def _in_guest(series: str, test: guest.Test) -> Job:
    # A CPU that has no core keeps another spinning, and a slowed clock does not wait for it.
    needs_speed = test.needs_speed or test.setup.parallel or test.setup.slow_clock
    return Job(test.name, lambda labs: [guest.run(labs, series, test)],
               (series, test.setup_on(series)), needs_speed, test.is_long)


def _kernels_for(test: guest.Test, full: bool) -> list[str]:
    return list(dict.fromkeys([*KERNELS, test.series])) if full else [test.series]


def _plan(selection: Selection, chosen: list[str], full: bool) -> Iterator[Job]:
    kernels = chosen or list(KERNELS)
    is_plain = not (chosen or full or selection.is_named)
    for name, check in lint.checks(kernels).items():
        if set(kernels) <= set(KERNELS) and selection.wants(name):
            yield _plain(name, lint.run(name, check))
    if selection.wants("unit"):
        yield _plain("unit", unit.run())
    for name in guest.files():
        try:
            tests = guest.load(name)
        except Exception:
            yield _plain(name, [Outcome(name, False, traceback.format_exc())])
            continue
        yield from (_in_guest(series, test) for test in tests
                    if selection.wants(test.name) and (test.is_usual or not is_plain)
                    for series in chosen or _kernels_for(test, full))


def main() -> int:
    args = _parse()
    if not __debug__:
        sys.exit("selftests: PYTHONOPTIMIZE would turn every assert off")
    Patience.factor = max({DEBUG: 5, ARM64: 2}.get(name, 1) for name in args.kernel or KERNELS)
    selection = Selection(args.patterns)
    plan = list(_plan(selection, args.kernel or [], args.full))
    if selection.unused:
        print("selftests: no such test:", *sorted(selection.unused), file=sys.stderr)
        return 2
    if args.list:
        print("\n".join(dict.fromkeys(job.name for job in plan)))
        return 0

    # Threads cannot be interrupted. Dying at once takes every QEMU along.
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    report = Report()
    workers.run(plan, args.jobs, report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
