# SPDX-License-Identifier: GPL-2.0
"""Prometheus text: checked by promtool, and parsed."""

import re
from pathlib import Path

from lab import cache, host

Labels = frozenset[tuple[str, str]]


def promtool(*arguments: str | Path, stdin: str = "") -> str:
    """Installing Debian's package would start a server."""
    def fill(entry: Path, scratch: Path) -> None:
        cache.unpack(["prometheus" if host.RELEASE == host.DEBIAN_12 else "promtool"], scratch)
        (scratch / "usr/bin/promtool").rename(entry / "promtool")
    return host.run(cache.entry("promtool", fill) / "promtool", *arguments, stdin=stdin)


def checked(text: str) -> dict[tuple[str, Labels], float]:
    """Each sample by its name and labels, with the format's own escapes undone."""
    promtool("check", "metrics", stdin=text)
    samples = {}
    lines = [line for line in text.split("\n") if line and not line.startswith("#")]
    for line in lines:
        series, _, value = line.rpartition(" ")
        name, _, rest = series.partition("{")
        labels = frozenset((key, re.sub(r"\\(.)", r"\1", quoted))
                           for key, quoted in re.findall(r'(\w+)="((?:\\.|[^"\\])*)"', rest))
        samples[name, labels] = float(value)
    assert len(samples) == len(lines), "a series is repeated"
    return samples


def total(samples: dict[tuple[str, Labels], float], name: str, **labels: str) -> float:
    """The sum of the samples that have these labels. There must be one."""
    found = [value for (other, has), value in samples.items()
             if other == name and set(labels.items()) <= has]
    assert found, f"no {name} with {labels} among {list(samples)}"
    return sum(found)
