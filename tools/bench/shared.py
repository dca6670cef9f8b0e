# SPDX-License-Identifier: GPL-2.0
"""Several scenarios from one run."""

from collections.abc import Callable

from lab import Lab

Measure = Callable[[Lab, str], float]


class SharedRun:
    """A run that gives several figures. Each is handed out once; then it runs again."""

    def __init__(self, run: Callable[[Lab, str], dict[str, float]]) -> None:
        self._run = run
        self._unclaimed: dict[tuple[str, str], dict[str, float]] = {}

    def figure(self, name: str) -> Measure:
        def measure(lab: Lab, contender: str) -> float:
            key = lab.kernel.series, contender
            if name not in self._unclaimed.get(key, {}):
                self._unclaimed[key] = self._run(lab, contender)
            return self._unclaimed[key].pop(name)
        return measure
