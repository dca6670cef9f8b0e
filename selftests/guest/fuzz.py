# SPDX-License-Identifier: GPL-2.0
"""Runs in a guest, after copy_client.py and dataset_client.py. Valid requests, bent at random."""
# flake8: noqa: F821

import collections
import random

ROUNDS = 1500
# Fewer, because making and removing a disk is slow.
DATASET_ROUNDS = 120
BUFFER, TAP, INLET, CLAIM = 5, 13, 43, 17
DUMPS = (1, 2, 5, 6)
EDGES = [0, 1, 2, 511, 4096, 2**20 - 1, 2**20, 2**31 - 1, 2**31, 2**32 - 1, 2**62, 2**63 - 1,
         2**63, 2**64 - 1]


def number(size, value):
    return (value % 256**size).to_bytes(size, "little")


def bend(rng, fields):
    """Encode (type, payload) pairs, where a payload may be a list of more."""
    message = b""
    for kind, payload in fields:
        if isinstance(payload, list):
            kind, payload = kind | NESTED, bend(rng, payload)
        fault = rng.randrange(60)
        if fault < 5 and len(payload) in (1, 4, 8):
            payload = number(len(payload), rng.choice(EDGES))
        elif fault == 5:
            payload = rng.randbytes(rng.choice((0, 1, 3, 7, 16, 40, 300)))
        elif fault == 6:
            kind = rng.choice((rng.randrange(40), kind ^ NESTED, 0x3fff))
        encoded = attr(kind, payload) * {7: 0, 8: 2}.get(fault, 1)
        if fault == 9:
            encoded = number(2, rng.choice((0, 3, len(encoded) + 4, 65535))) + encoded[2:]
        message += encoded
    return message


def some(rng, *fields):
    return [field for field in fields if rng.randrange(3) == 0]


def profile_request(rng):
    name = (2, rng.choice((b"a", b"b", b"x" * 31, b"x" * 32, b"\x1b/", b"")) + b"\0")
    peer = rng.choice(([], [(3, bytes([192, 0, 2, 0])), (4, b"\x18")], [(3, bytes(16))]))
    layout = [(kind, number(4, rng.randrange(16385))) for kind in range(2, 12)]
    return rng.choice((
        (rng.choice(DUMPS), []), (7, []), (8, layout), (4, [name]),
        *[(3, [name, *peer, *some(
            rng, (5, number(8, 10**9)), (6, number(4, 22000)), (7, number(8, 2**24)),
            (8, number(8, 10**8)), (9, rng.choice((b"bbr\0", b"reno\0", b"none\0"))),
            (10, b"\x20"))])] * 3))


def job_request(rng, fds, ids):
    def pair_fields():
        return (3, [(2, number(4, rng.choice(fds[:2]))), (4, number(4, rng.choice(fds[1:]))),
                    (6, number(8, rng.randrange(20000))),
                    *some(rng, (3, number(8, rng.randrange(9999))), (7, b""), (9, b""),
                          (5, number(8, rng.randrange(9999))), (8, number(8, 600)), (10, b""),
                          (11, b""))])

    if rng.randrange(12) == 0:
        inlet = rng.randrange(2)
        tap = exchange(FAMILY, TAP, attr(INLET, b"") * inlet)[0][INLET + 1]
        ends = (tap, number(4, fds[1]))[::1 if inlet else -1]
        return START, [(3, [*zip((2, 4), ends), (6, number(8, 20000)),
                            *some(rng, (5, number(8, 512)), (8, number(8, 600)),
                                  (CLAIM, rng.randbytes(24)))])]
    if rng.randrange(3):
        return rng.randrange(2, 8), [(2, number(4, rng.choice(ids[-5:]))), *some(rng, (20, b""))]
    return START, [*(pair_fields() for _ in range(rng.choice((1, 1, 1, 2)))),
                   *some(rng, (17, number(8, 10**9)), (22, b""), (24, number(8, 10**5)))]


def dataset_request(rng, fds, names):
    """@fds are a directory, a map of one chunk with its mark at 0, and a drive."""
    if rng.randrange(3) == 0:
        return DEL, [(1, rng.choice(names[-3:]))]
    tree = [(3, number(4, fds[0])), (4, number(4, fds[1])), (5, number(8, MiB)),
            (6, number(8, 0)), (7, number(4, 1))]
    drive = [(3, number(4, fds[2])), *some(rng, (8, b""))]
    if rng.randrange(5) == 0:
        return BUFFER, [(5, number(8, 2 * MiB)), (14, number(8, 7)), (15, number(8, 2 * MiB)),
                        *some(rng, (16, number(4, rng.choice(fds))), (17, number(4, 0)))]
    return ADD, [*some(rng, (2, b"label\0")), *rng.choice((tree, tree, drive))]


def fuzz_map(rng, outcomes):
    """The map may change under a live device."""
    valid = map_of(literal(b"head") + contents_of("/mnt", "in", gap=508) + literal(b"tail"))
    device, map_fd = add_tree("/mnt", valid, 2 * MiB)
    for _ in range(ROUNDS // 3):
        bent = bytearray(valid)
        for _ in range(rng.randrange(3)):
            size, at = rng.choice((1, 2, 8)), rng.randrange(len(bent))
            bent[at:at + size] = number(size, rng.choice(EDGES))
        os.pwrite(map_fd, bent, 0)
        try:
            read_direct(device, rng.choice((0, 512, MiB, MiB + 512)), 8192)
            outcomes["map", "ok"] += 1
        except OSError as error:
            outcomes["map", errno.errorcode[error.errno]] += 1
    assert all(outcomes["map", kind] > 5 for kind in ("ok", "EIO", "EREMOTEIO")), outcomes


def fuzz_buffer(rng, outcomes):
    """Any host that may connect can write any message, and use any position."""
    size, first = MiB, 1 << 48
    reply, = exchange(DATASET, BUFFER, b"".join(attr(kind, number(8, value)) for kind, value in
                                                ((5, size), (14, 7), (15, size))))
    fd, page = os.open(b"/dev/" + reply[1][:-1], os.O_RDWR | os.O_DIRECT), mmap.mmap(-1, 8192)
    base, states = first, set()
    for turn in range(ROUNDS):
        position = rng.choice((base + rng.randrange(9999), base + rng.randrange(2 * size), base,
                               rng.choice(EDGES)))
        try:
            if turn and rng.randrange(3) == 0:
                rng.choice((os.pwritev, os.preadv))(fd, [page], position % 2**62 & -512)
                continue
            struct.pack_into("8s7QI4B", page, 0, b"nvwanst1", 7, rng.randrange(1, 3), position,
                             rng.choice(EDGES), *rng.choices(range(2), k=3), rng.randrange(2**32),
                             rng.randrange(3), turn and rng.randrange(5), *rng.choices(range(7), k=2))
            for move in (os.pwritev, os.preadv):
                move(fd, [memoryview(page)[:1024]], 0)
        except OSError as error:
            outcomes["buffer", errno.errorcode[error.errno]] += 1
            continue
        base, tail, head, limit, _, state = struct.unpack_from("5QB", page, 64)
        assert first <= base <= tail <= head and limit <= tail + size, (base, tail, head, limit)
        states.add(state)
    assert base > first and len(states) > 3, (base, states)


def fuzz(seed, drive):
    rng, ids, outcomes = random.Random(seed), [1], collections.Counter()
    # Only these are to be reachable through a bent descriptor.
    report = os.dup2(2, 900)
    for fd in range(3):
        os.dup2(os.open("/dev/null", os.O_RDWR), fd)
    fds = [reader("/mnt/in"), os.open(drive, os.O_RDWR),
           os.open("/mnt/out", os.O_RDWR | os.O_CREAT)]
    families = {"nvwan": family_named(b"nvwan"), "nvwan_copy": FAMILY, "nvwan_dataset": DATASET}
    sources, names = [reader("/mnt"), map_file(map_of(literal(b"x"))), fds[1]], [b"none\0"]
    requests = {"nvwan": lambda: profile_request(rng),
                "nvwan_copy": lambda: job_request(rng, fds, ids),
                "nvwan_dataset": lambda: dataset_request(rng, sources, names)}
    sock.settimeout(60)

    for turn in range(ROUNDS + DATASET_ROUNDS):
        name = rng.choice(("nvwan", "nvwan_copy")) if turn < ROUNDS else "nvwan_dataset"
        command, fields = requests[name]()
        dump = (name == "nvwan" and command in DUMPS) != (rng.randrange(30) == 0)
        if rng.randrange(30) == 0:
            command = rng.randrange(256)
        try:
            replies = exchange(families[name], command, bend(rng, fields), DUMP if dump else ACK)
        except TimeoutError:
            raise
        except OSError as error:
            outcomes[name, errno.errorcode[error.errno]] += 1
            continue
        outcomes[name, "ok"] += 1
        if name == "nvwan_copy" and command == START:
            ids.append(int.from_bytes(replies[0][2], "little"))
        if name == "nvwan_dataset" and command == ADD:
            names.append(replies[0][1])

    os.dup2(report, 2)
    fuzz_map(rng, outcomes)
    fuzz_buffer(rng, outcomes)
    for job in jobs():
        ask(CANCEL, job["id"])
    while any("draining" in job or job["state"] == RUNNING for job in jobs()):
        time.sleep(0.05)
    for name in families:
        least = 1 if name == "nvwan_dataset" else 6
        assert all(outcomes[name, kind] >= least for kind in ("ok", "EINVAL", "ERANGE")), outcomes
    assert len(ids) > 30, outcomes
