# SPDX-License-Identifier: GPL-2.0
"""nvwan copy with lists, URLs and --dry-run."""

import signal

from harness import equal, fails
from lab import (MiB, controllers, digest, null_drive, ram_drive, random_file, stock_connect,
                 stock_export, wait_for)
from lab.drives import add_partition
from lab.stock import NQN

USUAL_KERNELS = ["6.12"]
URL = f"nvme+tcp://far/{NQN}"


def test_drives_by_url_are_identical(lab):
    near, far = lab.near, lab.far
    lab.link.set(mbit=1000, rtt_ms=10)
    there = [ram_drive(far, 3 * MiB, seed=seed) for seed in (1, 2, 3)]
    here = [ram_drive(near, 3 * MiB, seed=seed) for seed in (4, 5)]
    expected = [digest(far, there[0]), digest(far, there[1]), digest(near, here[1])]
    stock_export(far, *there, addr=far.addr6)
    url = f"nvme+tcp://[{far.addr6}]:4420/{NQN.replace(':', '%3A')}"
    job = near.run("nvwan copy -j -G --list -", stdin=(
        f"# pulls\r\n{url}/1 {here[0]}\r\n{url}/2\t'an image'\n\n{here[1]} {url}/3 # a push"
    )).json()["job"]
    equal([(pair["line"], pair["state"], pair["flushed_bytes"]) for pair in job["pairs"]],
          [(line, "done", 3 * MiB) for line in (2, 3, 5)])
    equal(job["rewritten_bytes"], 0)
    equal([digest(near, here[0]), digest(near, "'/tmp/an image'"), digest(far, there[2])], expected)
    equal(controllers(near), [])


def test_bad_list_writes_nothing(lab):
    near = lab.near
    source, first, small = (ram_drive(near, size * MiB, seed=size) for size in (2, 3, 1))
    add_partition(near, first, MiB, MiB)
    near.run("mount -t tmpfs -o size=3M none /mnt")
    before = digest(near, first)
    for line, message, status in (
        ("one", "only one name", 2),
        (f"nvme+tcp://far:0/{NQN} out", "port", 2),
        ("absent out", "source absent does not exist", 1),
        (f"{source} {small}", "too small", 1),
        (f"{small} {first}p1", f"overlaps destination {first} of line 1", 1),
        (f"{first} out", f"source {first} overlaps destination", 1),
        (f"{small} {source}", "overlaps source", 1),
        (f"{small} /mnt/../mnt/new", "overlaps destination /mnt/new of line 2", 1),
        (f"{source} /mnt/more", "No space left", 1),
    ):
        near.write("/tmp/list", f"{source} {first}\n{source} /mnt/new\n{line}\n")
        fails(near, "nvwan copy --list list", f"list, line 3: .*{message}", status)
    equal((digest(near, first), near.glob("/mnt/* /tmp/out")), (before, []))


def test_each_pair_has_its_own_outcome(lab):
    near = lab.near
    good = ram_drive(near, 4096)
    near.run("dmsetup create bad --table '0 2048 error'; dmsetup mknodes\n"
             f"{{ echo /dev/mapper/bad lost; seq -f '{good} out%g' 255; }} >list")
    result = fails(near, "nvwan copy -j --list list", "1 of 256 pairs failed: list, line 1: cannot")
    job = result.json()["job"]
    equal([pair["state"] for pair in [job] + job["pairs"]], ["failed"] * 2 + ["done"] * 255)
    assert "Input/output error" in job["pairs"][0]["error"] and not near.exists("/tmp/lost")
    near.run(f"cmp {good} out1; cmp {good} out255; echo a b >>list")
    fails(near, "nvwan copy --list list", "line 257: .*at most 256 pairs", status=2)


def test_dry_run_shows_both_sides(lab):
    near, far = lab.near, lab.far
    drive = ram_drive(far, 8 * MiB, seed=None)
    far.run(f"mkfs.ext4 -q {drive}")
    stock_export(far, drive)
    random_file(near, "/tmp/in", MiB)
    before = digest(far, drive)

    pair = near.run(f"nvwan copy -j --dry-run {URL} new").json()["pairs"][0]
    serial = far.read(f"/sys/kernel/config/nvmet/subsystems/{NQN}/attr_serial").strip()
    equal([pair["source"][key] for key in ("host", "serial", "size_bytes", "holds")],
          [far.addr, serial, 8 * MiB, "an ext4 file system"])
    equal([pair["destination"][key] for key in ("host", "holds")], ["local", "nothing yet"])
    assert "size 8 MiB" in fails(near, f"nvwan copy --dry-run in {URL}", "ext4.*--force").stdout
    near.run(f"nvwan copy --dry-run --force in {URL}")
    equal((digest(far, drive), near.exists("/tmp/new"), controllers(near)), (before, False, []))


def test_signatures_take_few_reads(lab):
    near, far = lab.near, lab.far
    stock_export(far, ram_drive(far, 64 * MiB, seed=None))
    remote = stock_connect(near, far.addr)
    stat, = near.glob("/sys/block/nvme*c*n*/stat")
    before = int(near.read(stat).split()[0])
    near.run(f": >empty; nvwan copy --no-digest empty {remote}")
    reads = int(near.read(stat).split()[0]) - before
    assert 0 < reads <= 16, reads


def test_bad_urls_leave_no_connection(lab):
    near, far = lab.near, lab.far
    stock_export(far, ram_drive(far, MiB), ram_drive(far, MiB))
    for ends, message in (
        (f"{URL} out", "ambiguous: add /NSID, one of 1, 2"),
        (f"{URL}/3 out", "does not exist"),
        (f"{URL}/1 nvme+tcp://{far.addr}/{NQN}/1", "overlap"),
        (f"{URL}/1 nvme+tcp://far:4421/{NQN}x", "closed"),
    ):
        fails(near, f"nvwan copy {ends}", message)
        equal(controllers(near), [])

    remote, theirs = stock_connect(near, far.addr), controllers(near)
    fails(near, f"nvwan copy {remote} {URL}/1", "overlap")
    fails(near, f"nvwan copy -G {remote} out", "need a URL", status=2)
    near.run(f"nvwan copy {URL}/1 out; cmp out {remote}")
    equal(len(controllers(near)), len(theirs))


def test_interrupt_disconnects_unless_another_copy_runs(lab):
    near = lab.near
    stock_export(lab.far, null_drive(lab.far))
    near.run("modprobe nvwan_copy")

    def start(jobs):
        process = near.start(f"nvwan copy --max-rate 10M {URL} {null_drive(near)}")
        wait_for(lambda: near.read("/sys/module/nvwan_copy/refcnt") == str(jobs), "the job")
        return process

    def interrupt(process):
        process.signal(signal.SIGINT)
        result = process.wait(check=False)
        assert result.status == 1 and "cancelled" in result.stderr, result
        return result.stderr

    interrupt(start(1))
    equal(controllers(near), [])
    first, second = start(1), start(2)
    interrupt(first)
    assert controllers(near)
    interrupt(second)
