# SPDX-License-Identifier: GPL-2.0
"""Keeps the dependencies of the C code running one way. Each check returns its complaints."""

import graphlib
import re
from collections.abc import Iterator
from pathlib import Path

from lab import host

Graph = dict[Path, set[Path]]

TOOL = host.ROOT / "tools/nvwan"
FILES_IN_FOLDER_MAX = 45
# What each folder of the tool may use. It may also use whatever those folders may.
FOLDERS = {
    "lib": (),
    "nvme": ("lib",),
    "genl": ("lib",),
    "dataset": ("genl",),
    "connect": ("nvme", "genl"),
    "steer": ("connect",),
    "export": ("dataset", "connect"),
    "job": ("steer",),
    "copy": ("job",),
    "replica": ("job", "dataset"),
    "fetch": ("replica",),
    "status": ("job",),
    "sync": ("export", "fetch"),
    "stream": ("copy", "export"),
    "cmd": ("sync", "stream", "status"),
    "serve": ("cmd",),
}


def _allowed(folder: str) -> set[str]:
    return {folder}.union(*map(_allowed, FOLDERS[folder]))


def _includes(top: Path) -> Graph:
    """Which of the headers under top each of its files includes."""
    def resolve(path: Path) -> Iterator[Path]:
        for name in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
            yield from (place / name for place in (path.parent, top) if (place / name).exists())
    return {path: {header.resolve() for header in resolve(path)} for path in top.rglob("*.[ch]")}


def _uses(top: Path, build: Path) -> Graph:
    """Whose functions and variables each C file under top uses, as its object in build shows."""
    def symbols(source: Path, which: str) -> list[str]:
        built = build / source.relative_to(top).with_suffix(".o")
        return host.run("nm", "--extern-only", "--just-symbols", which, built).split()
    sources = list(top.rglob("*.c"))
    home = {name: source for source in sources for name in symbols(source, "--defined-only")}
    return {source: {home[name] for name in symbols(source, "--undefined-only") if name in home}
            for source in sources}


def _name(path: Path) -> str:
    return str(path.relative_to(host.ROOT))


def _circles(graph: Graph) -> Iterator[str]:
    graph = {path: set(used) for path, used in graph.items()}
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            graph[circle[0]].remove(circle[1])
            yield "a circle: " + " uses ".join(map(_name, circle))


def _misplaced(graph: Graph) -> Iterator[str]:
    for path, used in sorted(graph.items()):
        if path.parent.name not in FOLDERS:
            yield f"{_name(path)} is in none of the tool's folders"
            continue
        yield from (f"{_name(path)} may not use {_name(other)}" for other in sorted(used)
                    if other.parent.name not in _allowed(path.parent.name))


def _crowded() -> Iterator[str]:
    for folder in FOLDERS:
        if (count := len(list((TOOL / folder).glob("*.[ch]")))) > FILES_IN_FOLDER_MAX:
            yield f"{_name(TOOL / folder)} has {count} files; the limit is {FILES_IN_FOLDER_MAX}"


def check_tool(build: Path) -> list[str]:
    graphs = (_includes(TOOL), _uses(TOOL, build))
    return [*_crowded(), *(complaint for graph in graphs
                           for complaint in (*_misplaced(graph), *_circles(graph)))]


def check_modules(build: Path) -> list[str]:
    drivers = host.ROOT / "drivers"
    modules = [kbuild.parent for kbuild in sorted(drivers.glob("*/Kbuild"))]
    graphs = [_includes(drivers), *(_uses(top, build / "drivers" / top.name) for top in modules)]
    return [complaint for graph in graphs for complaint in _circles(graph)]
