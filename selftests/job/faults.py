# SPDX-License-Identifier: GPL-2.0
"""The fault matrix. Each row ends in identical bytes, at once or after a named failure."""

from harness import cases, equal, fails, needs_speed
from harness.jobs import paced, shown, wait_bytes, wait_state
from lab import (NQN, MiB, Setup, controllers, digest, namespaces, ram_drive, random_file,
                 stock_connect, wait_for)

SETUP = Setup(guests=2, cpus=1, memory=768 * MiB, local_nvme=96 * MiB)
SIZE = 8 * MiB
RATE = 2_000_000  # bytes a second
SLOW = paced(8 * RATE)
transports = cases("tcp", "rdma", in_turn=True)


def export(lab, transport, *drives):
    if transport == "rdma":
        lab.link.add_rdma()
    lab.far.run(f"nvwan export add --writable {' '.join(drives)} -t {transport} "
                f"-n {NQN} -a far --allow-any")


def connect(lab, transport, lanes=1):
    return lab.near.out(f"nvwan connect -t {transport} -n {NQN} -a far --lanes {lanes}")


def attach(lab, transport, drive, lanes=1):
    export(lab, transport, drive)
    lab.link.set(rtt_ms=10)
    return connect(lab, transport, lanes)


def start(lab, arguments, rate=SLOW):
    copy = lab.near.start(f"nvwan -j copy {arguments} {rate}")
    wait_bytes(lab.near, "copied", 1)
    return copy


def set_lanes(lab, attribute, value):
    lab.near.run("\n".join(f"echo {value} >/sys/class/nvme/{name}/{attribute}"
                           for name in controllers(lab.near)))


def identical(lab, near_path, far_path):
    equal(digest(lab.near, near_path), digest(lab.far, far_path))


def mapped(node, name, table):
    """Make or change a device whose identity stays the same."""
    node.run(f"if [ -e /dev/mapper/{name} ]; then dmsetup load {name}; dmsetup resume {name}\n"
             f"else dmsetup create {name} -u {name}; dmsetup mknodes; fi", stdin=table)
    return f"/dev/mapper/{name}"


@transports
def test_outages_outlast_the_keep_alive_and_then_the_device(lab, transport):
    near = lab.near
    source, drive = random_file(near, "in", 3 * SIZE), ram_drive(lab.far, 3 * SIZE, seed=None)
    copy = start(lab, f"{source} {attach(lab, transport, drive)} --checkpoint-interval 500ms")
    lab.link.cut()
    job = wait_state(near, "waiting", f"reconnecting to {NQN}")
    lab.link.restore()
    wait_bytes(near, "flushed", job["flushed_bytes"] + 1)

    # One attempt to reconnect over a dead RDMA link takes minutes.
    set_lanes(lab, "ctrl_loss_tmo", 2 if transport == "tcp" else 0)
    lab.link.cut()
    wait_state(near, "waiting", "connecting again", timeout=90)
    equal(namespaces(near), [])
    lab.link.restore()
    equal(copy.wait(90).json()["job"]["id"], job["id"])
    identical(lab, source, drive)


@transports
def test_repeated_resets(lab, transport):
    source, drive = random_file(lab.near, "in", SIZE), ram_drive(lab.far, SIZE, seed=None)
    device = attach(lab, transport, drive, lanes=2)
    wait_for(lambda: len(lab.near.glob("/sys/class/nvme-fabrics/ctl/*/nvme*n1")) == 2, "both lanes")
    copy = start(lab, f"{source} {device} --checkpoint-interval 500ms")
    for _ in range(4):
        assert copy.running, copy.result
        # A reset is refused while the last is under way.
        for reset in [lab.near.start(f"echo 1 >/sys/class/nvme/{name}/reset_controller")
                      for name in controllers(lab.near)]:
            reset.wait(check=False)
    assert copy.wait().json()["job"]["rewritten_bytes"]
    identical(lab, source, drive)


@transports
@needs_speed
def test_the_target_unexports(lab, transport):
    near, drive = lab.near, ram_drive(lab.far, SIZE)
    export(lab, transport, drive)
    url = f"nvme+{transport}://far/{NQN}"
    copy = start(lab, f"{url} out --outage-time 3s --checkpoint-interval 200ms")
    near.run("nvwan job pause")
    # Another export keeps the port open, so that the host is refused for good.
    other = f"{ram_drive(lab.far, MiB)} -t {transport} -n nqn.other -a far --allow-any"
    lab.far.run(f"nvwan export add {other}")
    set_lanes(lab, "ctrl_loss_tmo", 2)
    lab.far.run(f"nvwan export del -n {NQN}")
    near.run("nvwan job resume")
    result = copy.wait(check=False)
    assert result.status == 1 and "gave up" in result.stderr, result
    assert "unknown NQN" in result.stderr, result

    export(lab, transport, drive)
    assert near.run(f"nvwan -j copy {url} out --resume").json()["job"]["resumed_bytes"]
    identical(lab, "out", drive)
    equal(controllers(near), [])


@transports
@needs_speed
def test_the_rate_falls_a_hundredfold(lab, transport):
    near, drive = lab.near, ram_drive(lab.far, 8 * SIZE)
    device = attach(lab, transport, drive)
    near.run("nvwan profile set full --window 48M")
    lab.link.set(mbit=1000, rtt_ms=10)
    # The sender is at speed, and a whole window is asked for as the rate falls.
    near.run(f"dd if={device} of=/dev/null bs=8M count=4 iflag=direct; dmesg -C")
    lab.link.set(mbit=10, rtt_ms=10)
    near.run(f"nvwan copy {device} out --detach")
    # The window now takes 40 s to drain, and the stock timeout is 30 s.
    near.run("sleep 34")
    assert shown(near)["state"] in ("running", "waiting")
    lab.link.set(rtt_ms=10)
    near.run("nvwan job wait")
    log = near.out("dmesg")
    assert log.count("starting error recovery") <= 1, log
    identical(lab, "out", drive)


@transports
def test_read_and_write_errors_and_a_full_file_system(lab, transport):
    near, drive, half = lab.near, ram_drive(lab.far, SIZE), SIZE // 1024
    good = f"0 {2 * half} linear {drive} 0"
    bad = f"0 {half} linear {drive} 0\n{half} {half} flakey {drive} {half} 0 999"
    device = attach(lab, transport, mapped(lab.far, "drive", good))
    near.run("mount -t tmpfs -o size=4M none /mnt")
    fails(near, f"nvwan copy {device} /mnt/out", "No space left")
    near.run("mount -o remount,size=16M /mnt")
    random_file(near, "in", SIZE, seed=2)

    for ends, message, local in (
            (f"{device} /mnt/out --resume --checkpoint-interval 100ms", "read source", "/mnt/out"),
            (f"in {device} --force", "write destination", "in")):
        mapped(lab.far, "drive", bad)
        fails(near, f"nvwan copy {ends} --max-rate 50M",
              f"cannot {message} {device} at offset \\d+: .*error.*--resume")
        mapped(lab.far, "drive", good)
        near.run(f"nvwan copy {' '.join(ends.split()[:2])} --resume")
        identical(lab, local, drive)


@transports
def test_verify_finds_silent_damage(lab, transport):
    near, drive, sectors = lab.near, ram_drive(lab.far, SIZE // 2), SIZE // 1024
    good = f"0 {sectors} linear {drive} 0"

    def corrupting(direction):
        if (direction, lab.kernel.series) == ("r", "6.1"):
            # Its dm-flakey leaves these reads whole, so they come from the wrong place instead.
            return f"0 2048 linear {drive} 8\n2048 {sectors - 2048} linear {drive} 2048"
        return (f"0 2048 flakey {drive} 0 0 999 5 corrupt_bio_byte 33 {direction} 7 0\n"
                f"2048 {sectors - 2048} linear {drive} 2048")

    device = attach(lab, transport, mapped(lab.far, "drive", good))
    mapped(lab.far, "drive", corrupting("r"))
    copy = start(lab, f"{device} out --verify", paced(8_000_000))
    near.run("nvwan job pause")
    mapped(lab.far, "drive", good)
    near.run("nvwan job resume")
    job = copy.wait().json()["job"]
    assert 0 < job["repaired_bytes"] <= MiB and job["verified_bytes"] == SIZE // 2, job
    identical(lab, "out", drive)

    mapped(lab.far, "drive", corrupting("w"))
    fails(near, f"nvwan copy {random_file(near, 'in', SIZE // 2, seed=2)} {device} --verify",
          "verification failed: .* at offset 0 ")
    mapped(lab.far, "drive", good)
    assert near.run(f"nvwan -j copy in {device} --resume").json()["job"]["repaired_bytes"] <= MiB
    identical(lab, "in", drive)


@transports
def test_a_huge_optimal_size_and_other_sectors(lab, transport):
    near, far = lab.near, lab.far
    stripes = " ".join(f"{ram_drive(far, SIZE, seed, 4096)} 0" for seed in (1, 2))
    drive = mapped(far, "wide", f"0 {SIZE // 256} striped 2 {SIZE // 1024} {stripes}")
    equal(far.out(f"blockdev --getioopt {drive}"), str(SIZE))
    export(lab, transport, drive)
    lab.link.set(rtt_ms=10)
    # No tuning by the tool, which would lower the size of a command.
    near.run("modprobe nvwan")
    device = stock_connect(near, far.addr, transport=transport)
    local = ram_drive(near, 2 * SIZE - 512, seed=3)
    near.run(f"nvwan copy {local} {device} --verify; nvwan copy {device} out")
    identical(lab, "out", drive)
    near.run(f"cmp -n {2 * SIZE - 512} out {local}")


@transports
@needs_speed
def test_a_target_short_of_memory(lab, transport):
    near, far, size = lab.near, lab.far, 48 * MiB
    # A buffered loop device needs memory for all that is written to it.
    drive = far.out("losetup --find --show /dev/nvme0n1")
    device = attach(lab, transport, drive)
    if lab.kernel.is_debug:
        # It reclaims too slowly for the usual reserve, from which the NIC's driver allocates.
        far.sysctl("vm.min_free_kbytes", 32768)
    available = "awk '/^MemAvailable/ { print $2 }' /proc/meminfo"
    far.run(f"""sync; echo 3 >/proc/sys/vm/drop_caches; size=0
        while free=$({available}); [ $free -gt 28000 ]; do
            size=$((size + free - 24000)); fallocate -l ${{size}}K hog
        done""")
    near.run(f"nvwan copy {random_file(near, 'in', size)} {device} --force", timeout=120)
    far.run("rm hog")
    equal(digest(far, drive, size), digest(near, "in"))
    far.run(f"blkdiscard {drive} || :")


@transports
@needs_speed
def test_cancel_and_unload_with_the_link_dead(lab, transport):
    near, drive = lab.near, ram_drive(lab.far, SIZE)
    copy = start(lab, f"{attach(lab, transport, drive)} out")
    set_lanes(lab, "ctrl_loss_tmo", 0)
    lab.link.cut()
    # Whatever waits for the link would wait for ever here.
    near.run("sleep 0.5; nvwan job cancel")
    assert "cancelled" in copy.wait(check=False).stderr
    wait_for(lambda: near.run("rmmod nvwan_copy", check=False).status == 0, "a drain", 90, 1)
    near.run("rmmod nvwan")
    lab.link.restore()
    wait_for(lambda: not controllers(near), "the connection to go")
    near.run(f"nvwan copy {connect(lab, transport)} out --resume")
    identical(lab, "out", drive)
