# SPDX-License-Identifier: GPL-2.0
"""Finds the test functions of a file, and runs them in a lab."""

import runpy
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lab import Lab, Setup

from .checks import Skip
from .ktap import Outcome


@dataclass(frozen=True)
class Test:
    name: str
    function: Callable[..., None]
    arguments: tuple[object, ...] = ()


def load(path: Path) -> tuple[Setup, list[Test]]:
    names = runpy.run_path(str(path))
    tests = []
    for name, function in names.items():
        if not name.startswith("test_"):
            continue
        name = f"{path.stem}.{name.removeprefix('test_')}"
        if hasattr(function, "cases"):
            tests += [Test(f"{name}:{value}", function, (value,)) for value in function.cases]
        else:
            tests.append(Test(name, function))
    return names.get("SETUP", Setup()), tests


def _explain(error: Exception) -> str:
    """The traceback, less the frames of the lab and of this harness."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__)
              if Path(frame.filename).parent.name not in ("lab", "harness")]
    return "".join(traceback.format_list(frames)) + f"{type(error).__name__}: {error}\n"


def run_one(lab: Lab, test: Test) -> Outcome:
    """The clean-up is part of the test: what cannot be undone is a failure."""
    name, start, skipped = f"{lab.kernel.series} {test.name}", time.monotonic(), ""
    lab.history.clear()
    try:
        try:
            test.function(lab, *test.arguments)
        except Skip as reason:
            skipped = str(reason) or "no reason given"
        if lab.running:
            lab.reset()
            lab.check()
    except Exception as error:
        return Outcome(name, False, _explain(error) + lab.report(), time.monotonic() - start)
    return Outcome(name, True, "", time.monotonic() - start, skipped)


def run(series: str, setup: Setup, tests: list[Test]) -> Iterator[Outcome]:
    """One boot serves every test, until one fails or closes the lab."""
    pending = list(tests)
    while pending:
        try:
            with Lab(series, setup) as lab:
                while pending and lab.running:
                    outcome = run_one(lab, pending.pop(0))
                    if not outcome.passed:
                        lab.close()
                    yield outcome
        except Exception as error:
            yield Outcome(f"{series} lab", False, _explain(error))
            yield from (Outcome(f"{series} {test.name}", False, "not run") for test in pending)
            return
