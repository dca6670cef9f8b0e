# SPDX-License-Identifier: GPL-2.0
"""Jobs that scatter a device over many files, without fetch in front of them."""

import textwrap
from pathlib import Path

from lab import MiB, Setup, ram_drive

SETUP = Setup(parallel=True)
CLIENT = (Path(__file__).parents[1] / "guest/copy_client.py").read_text() + """
FEED, REAP, SEAL = range(8, 11)
STEP_READ, STEP_WRITE, STEP_VERIFY = 0, 2, 9


def scatter(source, directory):
    return attr(NESTED | 3, attr(2, struct.pack("I", reader(source)))
                + attr(4, struct.pack("I", reader(directory))) + attr(12, b""))


def feed(job, *extents, compare=False):
    array = b"".join(struct.pack("QQQII", *extent) for extent in extents)
    exchange(FAMILY, FEED, attr(2, struct.pack("I", job)) + attr(34, struct.pack("Q", 7))
             + attr(35, array) + (attr(36, b"") if compare else b""))


def faults(job, *extents, compare=False):
    feed(job, *extents, compare=compare)
    while True:
        try:
            reply, = exchange(FAMILY, REAP, attr(2, struct.pack("I", job)))
            return list(struct.iter_unpack("IHH", reply.get(37, b"")))
        except BlockingIOError:
            time.sleep(0.02)
"""


def client(lab, script):
    lab.near.run("modprobe nvwan_copy; python3 -IS -", stdin=CLIENT + textwrap.dedent(script))


def test_extents_reach_their_files_and_faults_stay_their_own(lab):
    near = lab.near
    drive, disk = ram_drive(near, 8 * MiB), ram_drive(near, 32 * MiB, seed=None)
    near.run(f"""mkfs.ext4 -q {disk}; mkdir /mnt/d; mount {disk} /mnt/d
        printf '0 16 linear {drive} 0\n16 8 error\n24 16360 linear {drive} 24\n' |
            dmsetup create holed
        dmsetup mknodes""")
    client(lab, f"""
        data, job = contents("{drive}"), start(scatter("/dev/mapper/holed", "/mnt/d"))
        sizes = [1, 4096, 700, 513] * 20 + [3 * MiB + 5, 2 * MiB + 1]
        extents, offset = [], 0
        for n, size in enumerate(sizes):
            flags = os.O_RDWR | os.O_CREAT | (os.O_DIRECT if size > 3 * MiB else 0)
            extents.append((offset, 0, size, os.open(f"/mnt/d/{{n}}", flags), 0))
            offset += -(-size // 512) * 512 + 1024

        shared = faults(job, *extents)
        assert shared == [(n, STEP_READ, errno.EIO) for n in range(80)], shared
        alone = faults(job, *((*extent[:4], 1) for extent in extents[:80]))
        assert [fault[0] for fault in alone] == [3, 4], alone
        assert not faults(job, *extents[5:80])
        for n, (offset, _, size, _, _) in enumerate(extents):
            assert contents(f"/mnt/d/{{n}}") == (b"" if n in (3, 4) else data[offset:][:size]), n

        assert not faults(job, *extents[5:], compare=True)
        for n in (7, 80, 81):
            os.pwrite(writer(f"/mnt/d/{{n}}"), b"damage", sizes[n] - 6)
        differ = faults(job, *extents[5:], compare=True)
        assert differ == [(n - 5, STEP_VERIFY, errno.EIO) for n in (7, 80, 81)], differ
        exchange(FAMILY, SEAL, attr(2, struct.pack("I", job)))
        assert finish(job)["state"] == DONE
    """)


def test_bad_batches_are_refused_and_a_closed_socket_ends_the_job(lab):
    near = lab.near
    drive = ram_drive(near, 4 * MiB)
    near.run("mkdir /mnt/d; mount -t tmpfs -o size=64k none /mnt/d; echo >file")
    client(lab, f"""
        refused("EINVAL", "from a block device", start, scatter("file", "."))
        refused("EINVAL", "to a directory", start, scatter("{drive}", "file"))
        refused("EINVAL", "is alone", start, *[scatter("{drive}", ".")] * 2)
        job, new = start(scatter("{drive}", ".")), writer("new")
        for name, words, *extents in (
            ("EINVAL", "from 1 to 1024", *[(0, 0, 1, new, 0)] * 1025),
            ("EINVAL", "empty", (0, 0, 0, new, 0)),
            ("EINVAL", "unknown flags", (0, 0, 1, new, 2)),
            ("EOVERFLOW", "too large", (0, 2**63, 1, new, 0)),
            ("ERANGE", "unaligned", (1, 0, 1, new, 0)),
            ("ERANGE", "beyond", (0, 0, 1, new, 0), (4 * MiB, 0, 1, new, 0)),
            ("EBADF", "not an open", (0, 0, 1, 999, 0)),
            ("EBADF", "not open for writing", (0, 0, 1, reader("file"), 0)),
            ("EINVAL", "not whole blocks", (0, 0, 1, writer("{drive}"), 0)),
        ):
            refused(name, words, feed, job, *extents)
        assert not contents("new")
        full = faults(job, (0, 0, 1, new, 0), (512, 0, MiB // 4, writer("/mnt/d/full"), 0))
        assert full == [(1, STEP_WRITE, errno.ENOSPC)], full

        ask(PAUSE, job)
        feed(job, (0, 0, 4 * MiB, new, 0))
        feeder, sock = sock, socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
        sock.setsockopt(SOL_NETLINK, CAP_ACK, 1)
        sock.setsockopt(SOL_NETLINK, EXT_ACK, 1)
        refused("EINVAL", "from this socket", feed, job, (0, 0, 1, new, 0))
        feeder.close()
        assert finish(job)["state"] == DONE and contents("new") == contents("{drive}")
    """)
