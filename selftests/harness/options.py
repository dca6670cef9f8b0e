# SPDX-License-Identifier: GPL-2.0
"""Holds the commands' option tables against the man pages, openapi.yaml and the completion."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml  # type: ignore

from lab import host

DOCUMENTATION = host.ROOT / "Documentation"
# The section of nvwan.conf, and the schema of the API, that stands for each command.
SECTIONS = {"profile set": "profile", "export add": "export", "connect": "connection",
            "gateway add": "gateway", "fetch": "fetch", "sync": "sync"}
SCHEMAS = {"profile set": "Profile", "export add": "Export", "connect": "Connection",
           "copy": "Copy", "fetch": "Fetch"}
Arguments = list[dict[str, Any]]


def _page(name: str) -> str:
    def included(match: re.Match[str]) -> str:
        return _page(match[1])
    text = (DOCUMENTATION / "man" / name).read_text()
    return re.sub(r"^\.\. include:: (.*)$", included, text, flags=re.M)


def _section(page: str, title: str) -> str:
    parts = re.split(r"^(.+)\n[-=]{3,}\n", _page(page), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2])).get(title, "")


def _compare(where: str, table: Iterable[str], documented: Iterable[str]) -> Iterator[str]:
    has, said = set(table), set(documented)
    yield from (f"{where} lacks {item}" for item in sorted(has - said))
    yield from (f"{where} has {item}, which the table has not" for item in sorted(said - has))


def _check_manual(name: str, arguments: Arguments) -> Iterator[str]:
    """An object's commands share a section, whose option lists have all of their options."""
    own = f"nvwan-{name}.8.rst"
    text = (_section(own, "OPTIONS") if (DOCUMENTATION / "man" / own).exists()
            else _section("nvwan.8.rst", name))
    listed = re.findall(r"^((?:-\w(?: \S+)?, )?--[a-z-]+)( \S)?", text, re.M)
    yield from _compare(
        f"the man page of {name}",
        [(f"-{row['letter']}, " if "letter" in row else "") + f"--{row['option']}"
         + (" VALUE" if "value" in row else "") for row in arguments if "option" in row],
        [re.sub(r" \S+,", ",", option) + (" VALUE" if value else "") for option, value in listed
         if option != "-j, --json"])


def _check_conf(section: str, arguments: Arguments) -> Iterator[str]:
    entry = re.search(rf"^\[{section}\]\n((?:  .+\n)+)",
                      _section("nvwan.conf.5.rst", "Other sections"), re.M)
    yield from _compare(
        f"[{section}] in nvwan.conf(5)",
        [row["key"].replace("_", "-") + "..." * row["repeats"]
         for row in arguments if "key" in row],
        map("".join, re.findall(r"``([a-z-]+)``(\.\.\.)?", entry[1] if entry else "")))


def _properties(schemas: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    schema = schemas[schema["$ref"].split("/")[-1]] if "$ref" in schema else schema
    found = dict(schema.get("properties", {}))
    for part in schema.get("allOf", ()):
        found |= _properties(schemas, part)
    return found


def _check_api(name: str, arguments: Arguments) -> Iterator[str]:
    def describe(key: str, is_flag: bool, repeats: bool) -> str:
        return key + " (a flag)" * is_flag + " (a list)" * repeats
    schemas = yaml.safe_load((DOCUMENTATION / "openapi.yaml").read_text())["components"]["schemas"]
    yield from _compare(
        f"{name} in openapi.yaml",
        [describe(row["key"], "value" not in row, row["repeats"])
         for row in arguments if "key" in row],
        [describe(key, kind.get("type") == "boolean", "'array'" in repr(kind))
         for key, kind in _properties(schemas, schemas[name]).items() if key != "kind"])


def _complete(tool: Path, *words: str) -> list[str]:
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _nvwan; '
              'echo "${COMPREPLY[@]}"')
    return host.run("bash", "-c", script, host.ROOT / "tools/packaging/nvwan.bash", tool,
                    *words).split()


def _check_completion(tool: Path, command: str, arguments: Arguments) -> Iterator[str]:
    yield from _compare(
        f"the completion of {command}",
        ["--json", "--help", *(f"--{row['option']}" for row in arguments if "option" in row)],
        _complete(tool, *command.split(), "--"))
    for row in arguments:
        if "|" in row.get("value", ""):
            yield from _compare(f"the completion of {command} --{row['option']}",
                                filter(str.islower, row["value"].split("|")),
                                _complete(tool, *command.split(), f"--{row['option']}", ""))


def check(tool: Path) -> Iterator[str]:
    by_name: dict[str, Arguments] = {}
    for entry in json.loads(host.run(tool, "--help", "--json"))["commands"]:
        command, arguments = f"{entry['name']} {entry.get('verb', '')}".strip(), entry["arguments"]
        by_name.setdefault(entry["name"], []).extend(arguments)
        yield from _check_completion(tool, command, arguments)
        if command in SECTIONS:
            yield from _check_conf(SECTIONS[command], arguments)
        if command in SCHEMAS:
            yield from _check_api(SCHEMAS[command], arguments)
    for name, arguments in by_name.items():
        yield from _check_manual(name, arguments)
