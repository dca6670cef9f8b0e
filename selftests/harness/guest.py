# SPDX-License-Identifier: GPL-2.0
"""Finds the test functions of a file, and runs them in a lab."""

import runpy
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import count, cycle
from pathlib import Path

from lab import Lab, Labs, Setup, host
from lab.kernel import DEBUG, KERNELS, NEWEST
from lab.wait import Patience

from .checks import Skip
from .ktap import Outcome

SELFTESTS = host.ROOT / "selftests"
HELPER_FOLDERS = ("guest", "harness")
STOCK_CYCLE_NOTE = "lockdep reported the stock cycle between nvmet and rdma_cm; see lab.rst"


@dataclass(frozen=True)
class Test:
    name: str
    function: Callable[..., None]
    arguments: tuple[object, ...] = ()
    setup: Setup = Setup()
    series: str = NEWEST  # the one kernel that an ordinary run uses for it
    needs_speed: bool = False
    is_long: bool = False  # so it starts early
    is_usual: bool = True  # a plain run has it

    def setup_on(self, series: str) -> Setup:
        slowed = self.needs_speed and series == DEBUG
        return replace(self.setup, slow_clock=True) if slowed else self.setup


def files() -> list[str]:
    """Every file of guest tests, as FOLDER/FILE."""
    return sorted(f"{path.parent.name}/{path.stem}" for path in SELFTESTS.glob("*/*.py")
                  if path.parent.name not in HELPER_FOLDERS)


def load(file: str) -> list[Test]:
    names = runpy.run_path(f"{SELFTESTS / file}.py")
    setup, tests = names.get("SETUP", Setup()), []
    usual_in_file = cycle(names.get("USUAL_KERNELS", KERNELS))
    turns = count()
    for name, function in names.items():
        if not name.startswith("test_"):
            continue
        name = f"{file}.{name.removeprefix('test_')}"
        series = cycle(function.series) if hasattr(function, "series") else usual_in_file
        variants: list[tuple[str, tuple[object, ...]]] = [
            (f"{name}:{value}", (value,)) for value in getattr(function, "cases", ())]
        needs_speed = getattr(function, "needs_speed", names.get("NEEDS_SPEED", False))
        taken = [variants[next(turns) % len(variants)]] if getattr(function, "in_turn", 0) else []
        tests += [Test(label, function, arguments, getattr(function, "setup", setup), usual,
                       needs_speed, names.get("LONG", False),
                       (label, arguments) in taken or not taken)
                  for (label, arguments), usual in zip(variants or [(name, ())], series)]
    return tests


def _explain(error: Exception) -> str:
    """The traceback, less the frames of the lab and of this harness."""
    hidden = (host.ROOT / "tools/lab", SELFTESTS / "harness")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__)
              if Path(frame.filename).resolve().parent not in hidden]
    return "".join(traceback.format_list(frames)) + f"{type(error).__name__}: {error}\n"


def run_one(lab: Lab, test: Test) -> Outcome:
    """The clean-up is part of the test: what cannot be undone is a failure."""
    name, start, skipped = f"{lab.kernel.name} {test.name}", time.monotonic(), ""
    lab.history.clear()
    try:
        try:
            with (lab.clock.slowed(Patience.factor) if test.needs_speed and lab.kernel.is_debug
                  else nullcontext()):
                test.function(lab, *test.arguments)
        except Skip as reason:
            skipped = str(reason) or "no reason given"
        if lab.running:
            lab.reset()
            lab.check()
    except Exception as error:
        return Outcome(name, False, _explain(error) + lab.report(), time.monotonic() - start)
    note = STOCK_CYCLE_NOTE if lab.has_stock_cycle() else ""
    return Outcome(name, True, note, time.monotonic() - start, skipped)


def run(labs: Labs, series: str, test: Test) -> Outcome:
    """One boot serves test after test, until one fails or closes the lab."""
    try:
        lab = labs.get(series, test.setup_on(series))
    except Exception as error:
        return Outcome(f"{series} {test.name}", False, _explain(error))
    outcome = run_one(lab, test)
    if not outcome.passed:
        lab.close()
    return outcome


def check_leaks(labs: Labs) -> list[Outcome]:
    """A scan is slow, so it follows the last test of each boot."""
    lab, start = labs.current, time.monotonic()
    if not (lab and lab.running and lab.kernel.is_debug):
        return []
    try:
        leaks = lab.find_leaks()
    except Exception as error:
        leaks = _explain(error)
    return [Outcome("debug kmemleak", not leaks, leaks, time.monotonic() - start)]
