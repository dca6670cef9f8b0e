# SPDX-License-Identifier: GPL-2.0
"""Run the linters, the unit tests and the guest tests, and print KTAP."""

import argparse
import fnmatch
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

from lab import KERNELS, Labs, Setup, kernel
from lab.kernel import ARM64, DEBUG
from lab.wait import Patience

from . import guest, lint, unit
from .ktap import Outcome, Report


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[[Labs], Iterable[Outcome]]
    lab: tuple[str, Setup] | None = None  # the kernel and shape that it needs


class Queue:
    """Hands out jobs so that a worker seldom has to boot."""

    def __init__(self, jobs: list[Job]) -> None:
        self._jobs = jobs
        self._lock = threading.Lock()
        self._begun: set[object] = set()

    def take(self, last: Job | None) -> Job | None:
        with self._lock:
            same = [job for job in self._jobs if job.lab == (last.lab if last else None)]
            fresh = [job for job in self._jobs if job.lab not in self._begun]
            if job := next(iter(same or fresh or self._jobs), None):
                self._jobs.remove(job)
                self._begun.add(job.lab)
            return job


class Selection:
    def __init__(self, patterns: list[str]) -> None:
        self._patterns = [pattern.removeprefix("selftests/").removesuffix(".py").rstrip("/")
                          for pattern in patterns]
        self.unused = set(self._patterns)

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
    parser.add_argument("-j", "--jobs", type=int, default=2, help="labs at a time (default: 2)")
    parser.add_argument("-l", "--list", action="store_true", help="only list what would run")
    args = parser.parse_args()
    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    return args


def _plain(name: str, outcomes: Iterable[Outcome]) -> Job:
    return Job(name, lambda _: outcomes)


def _in_guest(series: str, test: guest.Test) -> Job:
    return Job(test.name, lambda labs: [guest.run(labs, series, test)],
               (series, test.setup_on(series)))


def _kernels_for(test: guest.Test, full: bool) -> list[str]:
    return list(dict.fromkeys([*KERNELS, test.series])) if full else [test.series]


def _plan(selection: Selection, chosen: list[str], full: bool) -> Iterator[Job]:
    kernels = chosen or list(KERNELS)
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
        yield from (_in_guest(series, test) for test in tests if selection.wants(test.name)
                    for series in chosen or _kernels_for(test, full))


def _work(queue: Queue, report: Report) -> None:
    with closing(Labs()) as labs:
        job = queue.take(None)
        while job:
            try:
                for outcome in job.run(labs):
                    report.add(outcome)
            except Exception:
                report.add(Outcome(job.name, False, traceback.format_exc()))
            done, job = job, queue.take(job)
            spent = labs.current and labs.current.has_stock_cycle()
            if spent or not job or job.lab != done.lab:
                for outcome in guest.check_leaks(labs):
                    report.add(outcome)
            if spent:
                labs.close()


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
    queue, report = Queue(plan), Report()
    workers = [threading.Thread(target=_work, args=(queue, report)) for _ in range(args.jobs)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
