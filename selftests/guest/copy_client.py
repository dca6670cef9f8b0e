# SPDX-License-Identifier: GPL-2.0
"""Runs in a guest: speaks to nvwan_copy directly, so it can ask what the tool never would."""

import errno
import os
import socket
import struct
import time

START, GET, CANCEL, COLLECT, _, PAUSE, RESUME = range(1, 8)
RUNNING, DONE, FAILED, CANCELLED = range(4)
JOB_FIELDS = dict(enumerate(
    "id pair state draining uid pairs total read written in_flight elapsed"
    " error error_pair error_step error_offset max_rate flushed rewritten with_reports report"
    " paused idle flush_interval resumed holes verified repaired".split(), 2))
NETLINK_GENERIC, SOL_NETLINK, CAP_ACK, EXT_ACK = 16, 270, 10, 11
REQUEST, ACK, DUMP, NESTED = 1, 4, 0x300, 0x8000
MSG_ERROR, MSG_DONE = 2, 3
MiB = 1 << 20

sock = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
sock.setsockopt(SOL_NETLINK, CAP_ACK, 1)
sock.setsockopt(SOL_NETLINK, EXT_ACK, 1)


def attr(kind, data):
    return struct.pack("HH", 4 + len(data), kind) + data + bytes(-len(data) % 4)


def attrs(data):
    found = {}
    while data:
        length, kind = struct.unpack_from("HH", data)
        found[kind] = data[4:length]
        data = data[(length + 3) & ~3:]
    return found


def exchange(family, command, payload, flags=ACK):
    sock.send(struct.pack("IHHIIBBH", 20 + len(payload), family, REQUEST | flags, 0, 0,
                          command, 1, 0) + payload)
    replies = []
    while True:
        data = sock.recv(65536)
        while data:
            length, kind = struct.unpack_from("IH", data)
            body, data = data[16:length], data[length:]
            if kind not in (MSG_ERROR, MSG_DONE):
                replies.append(attrs(body[4:]))
            elif code := -struct.unpack_from("i", body)[0]:
                raise OSError(code, attrs(body[20:]).get(1, b"").decode())
            else:
                return replies


def family_named(name):
    return struct.unpack("H", exchange(16, 3, attr(2, name + b"\0"))[0][1])[0]


FAMILY = family_named(b"nvwan_copy")


def request(command, payload=b"", flags=ACK):
    return [{JOB_FIELDS[kind]: int.from_bytes(value, "little")
             for kind, value in reply.items() if kind in JOB_FIELDS}
            for reply in exchange(FAMILY, command, payload, flags)]


def pair(src, dst, length, src_offset=0, dst_offset=0, truncate=False, more=b""):
    values = (("I", src), ("Q", src_offset), ("I", dst), ("Q", dst_offset), ("Q", length))
    body = b"".join(attr(kind, struct.pack(*value)) for kind, value in enumerate(values, 2))
    return attr(NESTED | 3, body + (attr(7, b"") if truncate else b"") + more)


def max_rate(bits):
    return attr(17, struct.pack("Q", bits))


def start(*pairs):
    return request(START, b"".join(pairs))[0]["id"]


def ask(command, job):
    return request(command, attr(2, struct.pack("I", job)))[0]


def jobs():
    return request(GET, flags=DUMP)


def wait(job, until=lambda status: status["state"] != RUNNING):
    while not until(status := ask(GET, job)):
        time.sleep(0.02)
    return status


def finish(job):
    wait(job)
    return ask(COLLECT, job)


def reader(path, flags=0):
    return os.open(path, os.O_RDONLY | flags)


def writer(path, flags=0):
    return os.open(path, os.O_WRONLY | os.O_CREAT | flags)


def contents(path):
    with open(path, "rb") as file:
        return file.read()


def refused(name, words, call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        assert errno.errorcode[error.errno] == name and words in error.strerror, error
    else:
        raise AssertionError(f"not refused: {words}")
