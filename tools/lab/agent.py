# SPDX-License-Identifier: GPL-2.0
"""The runner's end of the control channel. guest/agent.c is the other."""

import enum
import itertools
import socket
import struct
import threading
from dataclasses import dataclass, field

HEADER = struct.Struct("<III")  # request, operation, length of the body

Op = enum.IntEnum("Op", "RUN READ WRITE SIGNAL STDOUT STDERR EXIT READY", start=0)


@dataclass
class Call:
    """A request in flight. Done without a status means that the guest has gone."""

    id: int
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    status: int | None = None
    done: threading.Event = field(default_factory=threading.Event)


class Agent:
    def __init__(self, channel: socket.socket) -> None:
        self.boot = Call(0)
        self._channel = channel
        self._ids = itertools.count(1)
        self._sending = threading.Lock()
        self._lock = threading.Lock()  # _calls and _gone
        self._calls = {0: self.boot}
        self._gone = False
        threading.Thread(target=self._receive, daemon=True).start()

    def call(self, op: Op, netns: str, argument: str, data: bytes = b"") -> Call:
        with self._lock:
            call = Call(next(self._ids))
            if self._gone:
                call.done.set()
                return call
            self._calls[call.id] = call
        self._send(call.id, op, netns, argument, data)
        return call

    def signal(self, call: Call, number: int) -> None:
        self._send(call.id, Op.SIGNAL, "", str(int(number)), b"")

    def _send(self, request: int, op: Op, netns: str, argument: str, data: bytes) -> None:
        body = f"{netns}\0{argument}\0".encode(errors="surrogateescape") + data
        try:
            with self._sending:
                self._channel.sendall(HEADER.pack(request, op, len(body)) + body)
        except OSError:
            pass  # _receive sees the same end, and fails the call

    def _dispatch(self, request: int, op: int, body: bytes) -> None:
        with self._lock:
            if not (call := self._calls.get(request)):
                return  # output of a process that outlived its command
            if op == Op.STDOUT:
                call.stdout += body
            elif op == Op.STDERR:
                call.stderr += body
            else:
                call.status = int.from_bytes(body, "little")
                del self._calls[request]
                call.done.set()

    def _receive(self) -> None:
        try:
            with self._channel, self._channel.makefile("rb") as stream:
                while len(header := stream.read(HEADER.size)) == HEADER.size:
                    request, op, length = HEADER.unpack(header)
                    self._dispatch(request, op, stream.read(length))
        except ConnectionError:
            pass
        with self._lock:
            self._gone = True
            for call in self._calls.values():
                call.done.set()
