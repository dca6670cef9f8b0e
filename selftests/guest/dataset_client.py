# SPDX-License-Identifier: GPL-2.0
"""Runs in a guest, after copy_client.py: speaks to nvwan_dataset directly."""
# flake8: noqa: F821

import mmap

ADD, DEL, INSPECT, MIRROR = 1, 2, 3, 4
BUSY, WATCHED, HASHED, REMOTE = 1, 2, 4, 8
DATASET = family_named(b"nvwan_dataset")
PATH_AT, CHUNK_AT = 24, 64


def literal(data, gap=0):
    return struct.pack("HHH", 0, gap, len(data)) + data


def contents_of(directory, name, path_size=0, gap=0):
    """A record for the file as it is now. Its directory is the start of the map's one path."""
    st = os.stat(f"{directory}/{name}")
    mtime, ctime = divmod(st.st_mtime_ns, 10**9), divmod(st.st_ctime_ns, 10**9)
    payload = struct.pack("QQqqIIQQ", st.st_size, st.st_ino, mtime[0], ctime[0], mtime[1],
                          ctime[1], PATH_AT, path_size) + name.encode()
    return struct.pack("HHH", 1, gap, len(payload)) + payload


def guarded(record, flags, value=0):
    _, gap, size = struct.unpack_from("HHH", record)
    return struct.pack("=HHHQQ", 2, gap, size + 16, flags, value) + record[6:]


def map_of(chunk, path=b""):
    return (struct.pack("QQQ", 0, CHUNK_AT, len(chunk)) + path).ljust(CHUNK_AT, b"\0") + chunk


def map_file(data):
    fd = os.memfd_create("map")
    os.write(fd, data)
    return fd


def add(*values):
    """Takes a source, and for a directory a map, a size, the marks' position and their count."""
    fields = zip(range(3, 8), "IIQQI", values)
    reply, = exchange(DATASET, ADD, b"".join(attr(kind, struct.pack(form, value))
                                             for kind, form, value in fields))
    return "/dev/" + reply[1][:-1].decode()


def add_tree(root, data, size):
    map_fd = map_file(data)
    return reader(add(reader(root), map_fd, size, 0, 1), os.O_DIRECT), map_fd


def remove(device):
    exchange(DATASET, DEL, attr(1, os.path.basename(device).encode() + b"\0"))


def inspect(directory, names):
    """Each name's flags and error."""
    reply, = exchange(DATASET, INSPECT, attr(3, struct.pack("I", directory)) + attr(9, names))
    return [state[2:] for state in struct.iter_unpack("QQII", reply[10])]


def read_direct(fd, offset, size):
    """Into a buffer that is not zeroes, so that what the module leaves unwritten shows."""
    buffer = mmap.mmap(-1, size)
    buffer.write(b"\xaa" * size)
    count = os.preadv(fd, [buffer], offset)
    return buffer[:count]
