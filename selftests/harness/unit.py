# SPDX-License-Identifier: GPL-2.0
"""Runs the userspace unit tests and takes over their KTAP results."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lab import LabError, host, image

from .ktap import Outcome

TIMEOUT = 120
FUZZ_RUNS = 200_000
RESULT = re.compile(r"(not )?ok \d+ ?(?:- )?([^#]*)(?:# *(SKIP.*)|#.*)?")


def parse(prefix: str, output: str, status: int) -> Iterator[Outcome]:
    """A program that crashes or stops short of its plan fails, whatever it printed."""
    notes: list[str] = []
    results = []
    for line in output.splitlines():
        if match := RESULT.fullmatch(line):
            passed = not match[1]
            results.append(passed)
            yield Outcome(f"{prefix}.{match[2].strip()}", passed,
                          "" if passed else "\n".join(notes),
                          skipped=(match[3] or "") if passed else "")
            notes = []
        else:
            notes.append(line)
    complete = results and re.search(rf"^1\.\.{len(results)}$", output, re.M)
    if not complete or (status and all(results)):
        yield Outcome(prefix, False,
                      "\n".join([*notes, f"status {status} after {len(results)} results"]))


def _run_program(program: Path) -> Iterator[Outcome]:
    done = subprocess.run(["timeout", str(TIMEOUT), program], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace")
    return parse(f"unit {program.name.removesuffix('_test')}", done.stdout, done.returncode)


def _fuzz(program: Path) -> Outcome:
    """The program puts its sample into the corpus. What breaks it is kept beside it."""
    with tempfile.TemporaryDirectory() as corpus:
        done = subprocess.run(
            [program, corpus, f"-seed={os.environ.get('NVWAN_SEED', 1)}", f"-runs={FUZZ_RUNS}",
             "-max_len=1024", "-timeout=10", f"-artifact_prefix={program}-"],
            capture_output=True, text=True, errors="replace")
    passed = not done.returncode and f"Done {FUZZ_RUNS} runs" in done.stderr
    return Outcome(f"unit {program.name}", passed, "" if passed else done.stderr[-4000:])


def run() -> Iterator[Outcome]:
    try:
        image.make("unit")
    except LabError as error:
        yield Outcome("unit build", False, str(error))
        return
    if not (programs := sorted(host.BUILD.glob("unit/*_test"))):
        yield Outcome("unit build", False, "it made no test programs")
    for program in programs:
        yield from _run_program(program)
    yield from map(_fuzz, sorted(host.BUILD.glob("unit/*_fuzz")))
