# SPDX-License-Identifier: GPL-2.0
"""An NVMe/TCP host whose Connect's data digest comes late, or never.

Usage: ADDRESS NQN late|never|refused. The last sends a write instead, which comes too early to be
accepted, and whose digest never comes either.
"""

import socket
import struct
import sys
import time

DATA_DIGEST = 2
WRITE, FABRICS = 0x01, 0x7f


def crc32c(data: bytes) -> int:
    crc = 0xffffffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82f63b78 if crc & 1 else 0)
    return crc ^ 0xffffffff


def main(address: str, nqn: str, when: str) -> None:
    peer = socket.create_connection((address, 4420), timeout=20)
    peer.sendall(struct.pack("<BBBBIHBB", 0, 0, 128, 0, 128, 0, 0, DATA_DIGEST).ljust(128, b"\0"))
    assert peer.recv(128, socket.MSG_WAITALL)[11] == DATA_DIGEST
    time.sleep(0.5)

    data = struct.pack("<16sH238x256s256s256x", b"host", 0xffff, nqn.encode(), b"nqn.late")
    opcode = WRITE if when == "refused" else FABRICS
    command = struct.pack("<BBHB19xQI3xBHHH18x", opcode, 0x40, 1, 1, 0, len(data), 1, 0, 0, 31)
    header = struct.pack("<BBBBI", 4, DATA_DIGEST, 72, 72, 72 + len(data) + 4)
    digest = struct.pack("<I", crc32c(data))
    peer.sendall(header + command + data)
    time.sleep(0.2)
    peer.sendall(digest[:1])
    time.sleep(0.2)
    if when == "late":
        peer.sendall(digest[1:])
        answer = peer.recv(24, socket.MSG_WAITALL)
        assert (answer[0], answer[22:]) == (5, b"\0\0"), answer


main(*sys.argv[1:])
