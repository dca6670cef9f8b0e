# SPDX-License-Identifier: GPL-2.0
"""A scenario's figures on one kernel, as a line of the table and as JSON."""

import json
import os
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from lab import kernel, qemu

from .contenders import STOCK
from .noise import NOTABLE
from .scenarios import LINK_MBIT, Bar, Scenario

FORMAT_VERSION = 1
HEADING = f"Rates are payload, over a link of {LINK_MBIT} Mbit/s on the wire, unless on rails."


def _describe_bar(bar: Bar) -> dict[str, object]:
    return asdict(bar) | {"of_stock": bar.of == STOCK}


@dataclass
class Row:
    series: str
    scenario: Scenario
    ping_ms: float | None = None
    noise: float = 0  # CPUs that other work took, in the worst run
    runs: dict[str, list[float]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def figures(self) -> dict[str, float]:
        return {contender: statistics.median(runs) for contender, runs in self.runs.items()
                if contender not in self.errors}

    @property
    def verdict(self) -> str:
        if set(self.errors) - ({STOCK} if self.scenario.stock_may_fail else set()):
            return "ERROR"
        met = {bar.met(self.figures) for bar in self.scenario.bars}
        return "MISS" if False in met else "-" if None in met else "pass"

    def __str__(self) -> str:
        cells = {name: f"{figure:.0f}" for name, figure in self.figures.items()}
        cells |= dict.fromkeys(self.errors, "error")
        note = f" (other work took {self.noise:.1f} CPUs)" if self.noise > NOTABLE else ""
        return (f"{self.series:6}{self.scenario.name:19}{self.verdict:6}"
                + ", ".join(f"{name} {cell}" for name, cell in cells.items())
                + f" {self.scenario.unit}; bar {', '.join(map(str, self.scenario.bars))}{note}")

    def describe(self) -> dict[str, object]:
        scenario, booted = self.scenario, kernel.get(self.series)
        return {
            "kernel": booted.release, "kvm": qemu.accelerator(booted) == qemu.KVM,
            "scenario": scenario.name, "link_mbit": scenario.mbit, "rtt_ms": scenario.rtt_ms,
            "ping_ms": self.ping_ms, "loss_percent": scenario.loss, "unit": scenario.unit,
            "figures": self.figures, "runs": self.runs, "errors": self.errors,
            "bar": _describe_bar(scenario.bar), "bars": list(map(_describe_bar, scenario.bars)),
            "verdict": self.verdict.lower(), "other_work_cpus": self.noise,
        }


def save(rows: list[Row], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"version": FORMAT_VERSION, "host_cpus": os.cpu_count(),
                                "results": [row.describe() for row in rows]}, indent=2) + "\n")
