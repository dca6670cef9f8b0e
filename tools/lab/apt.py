# SPDX-License-Identifier: GPL-2.0
"""Asks apt about Debian's packages, also those of other releases and architectures."""

import functools
import re
import time
from collections.abc import Sequence

from . import host
from .errors import LabError

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
LISTS_LAST = 24 * 3600  # seconds


def _source(suite: str) -> str:
    mirrors = host.run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
    if not mirrors:
        raise LabError("apt knows no Debian mirror: run 'apt-get update'")
    return f"deb [signed-by={KEYRING}] {mirrors.split()[0]} {suite} main\n"


@functools.cache
def options(suite: str = "", architecture: str = "amd64") -> tuple[str, ...]:
    """Options that give apt package lists of its own, so that the machine's stay as they are.

    Without a suite, the lists come from the machine's own sources.
    """
    top = host.CACHE / f"apt-{suite or 'own'}-{architecture}"
    sources = f"-oDir::Etc::SourceList={top}/sources.list", "-oDir::Etc::SourceParts=/dev/null"
    words = (f"-oAPT::Architecture={architecture}", f"-oAPT::Architectures={architecture}",
             *(sources if suite else ()),
             f"-oDir::Cache={top}", f"-oDir::State::Lists={top}/lists",
             "-oDir::State::status=/dev/null", f"-oDir::State::extended_states={top}/states",
             "-oDebug::NoLocking=true")
    updated = top / "updated"
    with host.locked(top / "lock"):
        if not updated.exists() or time.time() > updated.stat().st_mtime + LISTS_LAST:
            for name in ("lists", "archives"):
                (top / name / "partial").mkdir(parents=True, exist_ok=True)
            if suite:
                (top / "sources.list").write_text(_source(suite))
            host.run("apt-get", *words, *(["--error-on=any"] if suite else []), "update")
            updated.touch()
    return words


def field(package: str, name: str, apt: Sequence[str] = ()) -> str:
    try:
        record = host.run("apt-cache", *apt, "show", "--no-all-versions", package)
    except LabError:
        record = ""
    if not (match := re.search(rf"^{name}: (.*)", record, re.M)):
        raise LabError(f"apt does not know {package}: the lab needs Debian's main and security "
                       "archives, and 'apt-get update'")
    return match[1]


def depends(package: str, prefixes: str | tuple[str, ...], apt: Sequence[str] = ()) -> list[str]:
    """The packages that this one needs and whose names start so."""
    names = (entry.split()[0] for entry in field(package, "Depends", apt).split(","))
    return [name for name in names if name.startswith(prefixes)]
