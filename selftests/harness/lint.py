# SPDX-License-Identifier: GPL-2.0
"""The linters. Each is a check that fails on a bad status or on any output."""

import functools
import hashlib
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from lab import LabError, host, image, kernel

from . import layers, options
from .ktap import Outcome

PYTHON_PACKAGES = ("tools/lab", "tools/bench", "selftests/harness")
SOURCE_TREES = (".ci", "Documentation", "drivers", "selftests", "tools")
# Userspace has none of the kernel's attribute macros, and needs libc's PRIu64 and the like.
# FUSE answers ENOSYS for what a file system lacks.
KERNEL_ONLY_ADVICE = ("PREFER_DEFINED_ATTRIBUTE_MACRO", "CAMELCASE", "PREFER_KERNEL_TYPES",
                      "ENOSYS")


def _files() -> list[Path]:
    paths = (path for tree in SOURCE_TREES for path in (host.ROOT / tree).rglob("*"))
    return sorted(path.relative_to(host.ROOT) for path in paths
                  if path.is_file() and "__pycache__" not in path.parts)


def _named(*suffixes: str) -> list[Path]:
    return [path for path in _files() if path.suffix in suffixes]


def _first_lines(path: Path) -> list[str]:
    return (host.ROOT / path).read_text(errors="replace").split("\n", 2)[:2]


def _scripts() -> list[Path]:
    return [path for path in _files() if path.suffix in (".sh", ".bash")
            or _first_lines(path)[0] in ("#!/bin/sh", "#!/bin/bash")]


def _complaints(*argv: str | Path, cwd: Path = host.ROOT) -> str:
    with host.machine(alone=False):
        done = subprocess.run(["nice", *argv], cwd=cwd, env=host.environment(), text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    return done.stdout or (f"{argv[0]}: status {done.returncode}\n" if done.returncode else "")


def _checkpatch_files(paths: list[Path], *more: str) -> str:
    """checkpatch is slow, so a file that was clean is not checked again until it changes."""
    flags = ["--strict", "--no-tree", "--terse", "--no-summary", "--show-types", "--file", *more]
    directory = host.BUILD / "lint/checkpatch"
    directory.mkdir(parents=True, exist_ok=True)
    marks = {host.ROOT / path: directory / hashlib.sha256(
        repr((flags, path)).encode() + (host.ROOT / path).read_bytes()).hexdigest()
        for path in paths}
    unchecked = [path for path, mark in marks.items() if not mark.exists()]
    if not unchecked:
        return ""
    # It leaves a list of the names in ROOT/include wherever it runs.
    complaints = _complaints(kernel.checkpatch(), "--root", host.ROOT / "drivers", *flags,
                             "--quiet", *unchecked, cwd=directory)
    blamed = {line.partition(":")[0] for line in complaints.splitlines()}
    if blamed <= set(map(str, unchecked)):
        for path in unchecked:
            if str(path) not in blamed:
                marks[path].touch()
    return complaints


def checkpatch() -> str:
    # These fill in a copy of a socket's operations at run time.
    copiers = [Path("drivers/nvwan/late_digest.c"), Path("drivers/nvwan/admission.c")]
    # These macros take the name of a member, which is never evaluated.
    members = Path("tools/nvwan/lib/options.h")
    files = [path for path in _named(".c", ".h") if path not in (*copiers, members)]
    return (_checkpatch_files([path for path in files if path.parts[0] == "drivers"])
            + _checkpatch_files(copiers, "--ignore", "CONST_STRUCT")
            + _checkpatch_files([members], "--ignore", ",".join(
                (*KERNEL_ONLY_ADVICE, "MACRO_ARG_REUSE", "MACRO_ARG_PRECEDENCE")))
            + _checkpatch_files([path for path in files if path.parts[0] != "drivers"],
                                "--ignore", ",".join(KERNEL_ONLY_ADVICE)))


def spdx() -> str:
    """checkpatch checks these lines only inside a kernel tree, and only in C."""
    return "\n".join(f"{path}: no SPDX line" for path in _named(".c", ".h", ".py") + _scripts()
                     if "SPDX-License-Identifier: " not in "".join(_first_lines(path)))


def sparse(series: str) -> str:
    """The lab's own build has W=1 and fails on a warning, so only sparse is left to run."""
    chosen = kernel.get(series)
    image.build(chosen)
    return image.make_for(chosen, "modules", "C=2", quiet=True)


def layering(series: str) -> str:
    """The objects of a build show which file uses which."""
    chosen = kernel.get(series)
    image.build(chosen)
    return "\n".join(layers.check_tool(image.tool_directory(chosen))
                     + layers.check_modules(host.BUILD / chosen.release))


def option_tables(series: str) -> str:
    chosen = kernel.get(series)
    image.build(chosen)
    return "\n".join(options.check(image.tool_directory(chosen) / "nvwan"))


def shellcheck() -> str:
    return _complaints("shellcheck", "--external-sources", "--source-path=SCRIPTDIR", *_scripts())


def mypy() -> str:
    return _complaints(sys.executable, "-m", "mypy", "--strict", "--no-error-summary",
                       "--cache-dir", host.BUILD / "lint/mypy", *PYTHON_PACKAGES)


def flake8() -> str:
    return _complaints(sys.executable, "-m", "flake8", "--max-line-length=100", *_named(".py"))


def docutils() -> str:
    return "".join(_complaints("/usr/bin/rst2html", "--report=warning", "--exit-status=warning",
                               page, "/dev/null") for page in _named(".rst"))


def checks(kernels: list[str]) -> dict[str, Callable[[], str]]:
    plain = (checkpatch, spdx, shellcheck, mypy, flake8, docutils)
    return {**{f"lint.{check.__name__}": check for check in plain},
            "lint.layers": functools.partial(layering, kernels[-1]),
            "lint.options": functools.partial(option_tables, kernels[-1]),
            **{f"lint.sparse:{series}": functools.partial(sparse, series) for series in kernels}}


def run(name: str, check: Callable[[], str]) -> Iterator[Outcome]:
    start = time.monotonic()
    try:
        complaints = check()
    except (LabError, OSError) as error:
        complaints = str(error)
    yield Outcome(name, not complaints, complaints, time.monotonic() - start)
