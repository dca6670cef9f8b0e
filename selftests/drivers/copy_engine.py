# SPDX-License-Identifier: GPL-2.0
"""The nvwan_copy family, without the tool's own checks in front of it."""

import textwrap
from pathlib import Path

from harness import equal
from lab import MiB, Setup, digest, null_drive, ram_drive, random_file, stock_connect, stock_export
from lab.drives import add_partition

SETUP = Setup(parallel=True)
CLIENT = (Path(__file__).parents[1] / "guest/copy_client.py").read_text()


def client(lab, script):
    lab.near.run("modprobe nvwan_copy; python3 -IS -", stdin=CLIENT + textwrap.dedent(script))


def stuck_drive(lab, size=16 * MiB, suspend=True):
    """A device whose I/O waits until "dmsetup resume stuck"."""
    near = lab.near
    near.run(f"dmsetup create stuck --table '0 {size // 512} linear {ram_drive(near, size)} 0'\n"
             "dmsetup mknodes" + ("; dmsetup suspend stuck" if suspend else ""))
    return "/dev/mapper/stuck"


def test_bad_requests_are_refused(lab):
    near = lab.near
    drive, locked = ram_drive(near, 4 * MiB), ram_drive(near, MiB)
    random_file(near, "/tmp/file", MiB)
    add_partition(near, drive, MiB, MiB)
    near.run(f"blockdev --setro {locked}; ln file link")
    before = digest(near, drive), digest(near, "/tmp/file")
    client(lab, f"""
        src, dst, new = reader("file"), writer("{drive}"), writer("new")
        whole, part = reader("{drive}"), writer("{drive}p1")
        for name, words, *pairs in (
            ("EINVAL", "from 1 to 256"),
            ("E2BIG", "from 1 to 256", *[pair(src, new, 0)] * 257),
            ("ERANGE", "rate cap", pair(src, dst, 1), max_rate(1)),
            ("ERANGE", "flush interval", pair(src, dst, 1), attr(24, bytes(8))),
            ("ERANGE", "job ID", pair(src, dst, 1), attr(2, struct.pack("I", 2**31))),
            ("ERANGE", "resume beyond", pair(src, dst, 1, more=attr(8, struct.pack("Q", 2)))),
            ("EBADF", "must be readable", pair(src, dst, 1, more=attr(10, b""))),
            ("EINVAL", "needs a source", attr(NESTED | 3, b"")),
            ("EINVAL", "Unknown attribute", attr(NESTED | 3, attr(99, b""))),
            ("EBADF", "source is not an open", pair(999, dst, 1)),
            ("EBADF", "not open for reading", pair(new, dst, 0)),
            ("EBADF", "not open for writing", pair(src, whole, 1)),
            ("EBADF", "appending", pair(src, writer("new", os.O_APPEND), 1)),
            ("EINVAL", "neither", pair(src, os.pipe()[1], 1)),
            ("ERANGE", "end of the source", pair(src, dst, MiB, 1)),
            ("ENOSPC", "too small", pair(src, dst, MiB, 0, 3 * MiB + 1)),
            ("EOVERFLOW", "too large", pair(src, new, 2, 0, 2**64 - 1)),
            ("EROFS", "read-only", pair(src, writer("{locked}"), 1)),
            ("EINVAL", "truncated", pair(src, dst, 1, truncate=True)),
            ("EINVAL", "overlap", pair(src, writer("link"), 2, 0, 1)),
            ("EINVAL", "overlap", pair(src, writer("link"), 1, 9, 0, truncate=True)),
            ("EINVAL", "overlap", pair(whole, part, MiB, 1)),
            ("EINVAL", "another pair", pair(src, dst, MiB, 0, 1), pair(src, part, 1)),
            ("EINVAL", "another pair", pair(src, dst, 1), pair(whole, new, 1)),
        ):
            refused(name, words, start, *pairs)
        refused("ESRCH", "no such job", ask, GET, 12345)
        refused("EINVAL", "ID is needed", request, CANCEL)
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (MiB, MiB))
        refused("EFBIG", "size limit", start, pair(src, new, MiB, 0, 1))
        os.setuid(65534)
        refused("EPERM", "", start, pair(src, dst, 1))
        refused("EPERM", "", ask, CANCEL, 1)
        assert jobs() == []
    """)
    near.run(f"blockdev --setrw {locked}")
    equal((digest(near, drive), digest(near, "/tmp/file")), before)


def test_ranges_at_any_offset_change_nothing_else(lab):
    source = ram_drive(lab.near, 12 * MiB)
    target = ram_drive(lab.near, 12 * MiB, seed=2, block_size=4096)
    client(lab, f"""
        data, expected = contents("{source}"), bytearray(contents("{target}"))
        ranges = [(2 * MiB + 1, 0, 0), (2 * MiB, 7, 2 * MiB + 1), (1, 511, 4 * MiB + 1),
                  (2 * MiB + 512, 512, 5 * MiB + 512), (0, 0, 0), (MiB, 11 * MiB, 11 * MiB)]
        src, dst = reader("{source}"), writer("{target}")
        result = finish(start(*(pair(src, dst, *numbers) for numbers in ranges)))
        assert result["state"] == DONE and result["written"] == result["total"], result
        for length, here, there in ranges:
            expected[there:there + length] = data[here:here + length]
        assert contents("{target}") == expected
    """)


def test_stuck_pair_delays_no_other(lab):
    source, stuck = ram_drive(lab.near, 8 * MiB), stuck_drive(lab)
    client(lab, f"""
        src = reader("{source}")
        job = start(pair(src, writer("{stuck}"), 8 * MiB), pair(src, writer("out"), 8 * MiB))
        wait(job, lambda status: (status["read"], status["written"]) == (16 * MiB, 8 * MiB))
        assert contents("out") == contents("{source}")
        refused("EBUSY", "still running", ask, COLLECT, job)
        assert os.system("dmsetup resume stuck") == 0
        assert finish(job)["state"] == DONE
    """)
    equal(digest(lab.near, stuck, 8 * MiB), digest(lab.near, source))


def test_file_that_may_not_shrink_is_refused_at_the_start(lab):
    near = lab.near
    near.run(f"mkfs.ext4 -q {(drive := ram_drive(near, 8 * MiB, seed=None))}; mount {drive} /mnt\n"
             "echo new >in; echo longer >/mnt/out")
    client(lab, """
        src, dst = reader("in"), writer("/mnt/out")
        assert os.system("chattr +a /mnt/out") == 0
        refused("EPERM", "may not be truncated", start, pair(src, dst, 4, truncate=True))
    """)


def test_stuck_job_leaves_room_on_its_device(lab):
    near = lab.near
    good, stuck = ram_drive(near, 4 * MiB), stuck_drive(lab, 48 * MiB, suspend=False)
    near.run("dmsetup create both; dmsetup mknodes; dmsetup suspend stuck",
             stdin=f"0 8192 linear {good} 0\n8192 98304 linear {stuck} 0\n")
    client(lab, f"""
        src = reader("/dev/mapper/both")
        job = start(pair(src, writer("{null_drive(near)}"), 48 * MiB, 4 * MiB))
        wait(job, lambda status: status["in_flight"] == 32 * MiB)
        assert finish(start(pair(src, writer("out"), 4 * MiB)))["state"] == DONE
        assert contents("out") == contents("{good}")
        assert os.system("dmsetup resume stuck") == 0
        assert finish(job)["state"] == DONE
    """)


def test_jobs_share_a_capped_path(lab):
    near = lab.near
    near.run("modprobe nvwan_copy; nvwan profile set slow --max-rate 80M --window 8M")
    lab.link.set(rtt_ms=10)
    stock_export(lab.far, null_drive(lab.far))
    client(lab, f"""
        src, dst = reader("{stock_connect(near, lab.far.addr)}"), writer("{null_drive(near)}")
        GiB = 1024 * MiB
        start(pair(src, dst, GiB))
        start(pair(src, dst, GiB, 0, GiB))
        capped = start(*(pair(src, dst, GiB, 0, n * GiB) for n in (2, 3)), max_rate(4_000_000))
        before = jobs()
        wait(before[0]["id"], lambda status: status["read"] >= before[0]["read"] + 12 * MiB)
        after = jobs()
        one, two, _ = (b["read"] - a["read"] for a, b in zip(before, after))
        assert abs(one - two) <= 3 * MiB, (before, after)
        # A slow guest only moves less. Each cap lets one block pass unpaid.
        assert 0 < after[2]["read"] <= after[2]["elapsed"] / 2 + MiB, after
        assert sum(job["read"] for job in after) <= after[0]["elapsed"] * 10 + 2 * MiB, after
        for job in after:
            ask(CANCEL, job["id"])
            wait(job["id"], lambda status: "draining" not in status)
    """)


def test_reads_fill_their_window_and_no_more(lab):
    stuck = stuck_drive(lab, 48 * MiB)
    client(lab, f"""
        job = start(pair(reader("{stuck}"), writer("{null_drive(lab.near)}"), 48 * MiB))
        assert wait(job, lambda status: status["in_flight"])["in_flight"] == 32 * MiB
        assert os.system("dmsetup resume stuck") == 0
        assert finish(job)["written"] == 48 * MiB
    """)


def test_source_that_shrinks_fails_the_job(lab):
    random_file(lab.near, "/tmp/file", 2 * MiB)
    drive = ram_drive(lab.near, 64 * MiB, seed=None)
    client(lab, f"""
        os.system("mkfs.ext4 -q {drive}; mount {drive} /mnt")
        src, dst = reader("file"), writer("/mnt/out")
        assert os.system("fsfreeze -f /mnt") == 0
        job = start(pair(src, dst, 2 * MiB))
        os.truncate("file", MiB + 5)
        assert os.system("fsfreeze -u /mnt") == 0
        result = finish(job)
        assert (result["state"], result["error_step"]) == (FAILED, 1), result
        assert result["error_offset"] == MiB + 5, result
    """)


def test_jobs_and_results_are_bounded(lab):
    stuck = stuck_drive(lab)
    client(lab, f"""
        src, dst = reader("{stuck}"), writer("{null_drive(lab.near)}")
        running = [start(pair(src, dst, 512)) for _ in range(128)]
        refused("EBUSY", "128 jobs", start, pair(src, dst, 512))
        assert os.system("dmsetup resume stuck") == 0
        assert all(wait(job)["state"] == DONE for job in running)
        later = [wait(start(pair(src, dst, 0)))["id"] for _ in range(256)]
        assert [job["id"] for job in jobs()] == later
    """)
    lab.near.run("rmmod nvwan_copy")


def test_many_jobs_in_the_smallest_budget(lab):
    near = lab.near
    source = ram_drive(near, 3 * MiB)
    near.run("modprobe nvwan memory_budget=8M")
    client(lab, f"""
        src = reader("{source}")
        running = [start(pair(src, writer(f"out{{n}}"), MiB + n, 512 * n)) for n in range(64)]
        assert sum(job["in_flight"] for job in jobs()) <= 4 * MiB
        data = contents("{source}")
        for n, job in enumerate(running):
            assert finish(job)["state"] == DONE
            assert contents(f"out{{n}}") == data[512 * n:][:MiB + n]
    """)
