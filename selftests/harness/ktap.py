# SPDX-License-Identifier: GPL-2.0
"""Results, and their KTAP form."""

import threading
from dataclasses import dataclass

EXIT_PASS, EXIT_FAIL, EXIT_SKIP = 0, 1, 4


@dataclass(frozen=True)
class Outcome:
    name: str
    passed: bool
    detail: str = ""
    seconds: float = 0
    skipped: str = ""  # the reason


class Report:
    """Prints results as threads deliver them, so the plan comes last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._outcomes: list[Outcome] = []
        print("KTAP version 1")

    def add(self, outcome: Outcome) -> None:
        with self._lock:
            self._outcomes.append(outcome)
            lines = [f"# {line}" for line in outcome.detail.splitlines()]
            result = f"{'ok' if outcome.passed else 'not ok'} {len(self._outcomes)} {outcome.name}"
            if outcome.skipped:
                result += f" # SKIP {outcome.skipped}"
            elif outcome.seconds:
                result += f" # {outcome.seconds:.1f} s"
            print("\n".join([*lines, result]))

    def finish(self) -> int:
        """Print the totals and return the exit status."""
        failed = [outcome for outcome in self._outcomes if not outcome.passed]
        skipped = sum(bool(outcome.skipped) for outcome in self._outcomes)
        passed = len(self._outcomes) - len(failed) - skipped
        print(f"1..{len(self._outcomes)}")
        for outcome in failed:
            print(f"# failed: {outcome.name}")
        if skipped:
            print(f"# {skipped} skipped")
        print(f"{passed} passed, {len(failed)} failed")
        return EXIT_FAIL if failed else EXIT_PASS if passed else EXIT_SKIP
