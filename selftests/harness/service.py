# SPDX-License-Identifier: GPL-2.0
"""Running the service, and calling it with curl."""

import json
import shlex
import signal
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lab import Node, Process, wait_for

CONFIG = "/etc/nvwan/nvwan.conf"
LOCAL = "--unix-socket /run/nvwan/api.sock http://localhost"
ENDS = ("done", "failed", "cancelled")
TOKEN = "0123456789abcdef0123"


def configure(node: Node, text: str | bytes) -> None:
    node.run(f"mkdir -p /etc/nvwan; cat >{CONFIG}", stdin=text)


def wait_log(process: Process, text: str, count: int = 1) -> None:
    def logged() -> bool:
        running, result = process.running, process.result
        assert running or result.stderr.count(text) >= count, result
        return result.stderr.count(text) >= count
    wait_for(logged, f"{text!r} in the log of {process.result}", 40)


def serve(node: Node, text: str | None = None) -> Process:
    if text is not None:
        configure(node, text)
    process = node.start("nvwan serve")
    wait_log(process, "serving")
    return process


def reload(node: Node, process: Process, text: str) -> None:
    before = process.result.stderr.count("reloaded")
    configure(node, text)
    process.signal(signal.SIGHUP)
    wait_log(process, "reloaded", before + 1)


def add_credentials(node: Node) -> str:
    """A token, and a certificate for the node's name. Returns their lines of [service]."""
    node.run(f"""mkdir -p /etc/nvwan; cd /etc/nvwan; umask 077; echo {TOKEN} >token
        openssl req -config /dev/null -x509 -newkey ed25519 -nodes -keyout key -out certificate \
            -subj /CN={node.name} -addext subjectAltName=DNS:{node.name}""")
    return ("token-file = /etc/nvwan/token\ntoken-user = 0\ntls-key = /etc/nvwan/key\n"
            "tls-certificate = /etc/nvwan/certificate\n")


@dataclass(frozen=True)
class Client:
    node: Node
    server: str = LOCAL  # curl's options, and last the URL's start
    before: str = ""     # a command that runs curl

    def ask(self, method: str, path: str, body: str | bytes | None = None,
            options: str = "") -> tuple[int, str]:
        data = "" if body is None else "--data-binary @-"
        result = self.node.run(f"exec {self.before} curl -sS -w %{{http_code}} -X {method} {data} "
                               f"{options} {self.server}{shlex.quote(path)}", stdin=body or b"")
        return int(result.stdout[-3:]), result.stdout[:-3]

    def call(self, method: str, path: str, body: object = None, status: int = 200) -> Any:
        got, text = self.ask(method, path, None if body is None else json.dumps(body))
        assert got == status, (method, path, got, text)
        return json.loads(text)

    def refused(self, path: str, body: object, status: int, words: str) -> None:
        message = self.call("POST", path, body, status)["error"]["message"]
        assert words in message, message

    def _await(self, path: str, holds: Callable[[Any], object], what: str) -> Any:
        def reached() -> Any:
            answer = self.call("GET", path)
            return answer if holds(answer) else None
        return wait_for(reached, what, 90, 0.5)

    def settled(self) -> Any:
        return self._await("/healthz", lambda now: now["settled"], "the service to settle")

    def job(self, number: int) -> Any:
        return self.call("GET", f"/v1/jobs/{number}")["jobs"][0]

    def ended(self, number: int) -> Any:
        return self._await(f"/v1/jobs/{number}", lambda now: now["jobs"][0]["state"] in ENDS,
                           f"the end of job {number}")["jobs"][0]
