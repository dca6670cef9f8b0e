# SPDX-License-Identifier: GPL-2.0
"""The target's counters as nvmet comes and goes, their limits, and the fallback."""

from harness import equal
from harness.observe import SYSFS
from lab import NQN, KiB, MiB, null_drive, stock_connect, stock_export, wait_for
from selftests.drivers.copy_engine import client, stuck_drive

STATE = f"{SYSFS}/target/state"
UNLOAD = """for m in nvmet_rdma nvmet_tcp nvmet; do
    [ ! -d /sys/module/$m ] || rmmod $m; done"""


def accounts(lab, role):
    return [account for account in lab.near.run("nvwan -j stat").json()["accounts"]
            if account["role"] == role]


def write_once(lab, drive, size):
    lab.far.run(f"nvwan export add --writable {drive} -n {NQN} -a far --allow-any")
    device = lab.near.out(f"nvwan connect -n {NQN} -a far --lanes 1")
    lab.near.run(f"dd if=/dev/zero of={device} bs={size} count=1 oflag=direct\n"
                 f"nvwan disconnect -n {NQN}; nvwan export del -n {NQN}")


def test_nvmet_is_unloaded_and_loaded_again(lab):
    near, drive = lab.near, null_drive(lab.far)
    near.run(f"{UNLOAD}; modprobe nvwan")
    for done in range(1, 3):
        equal(near.read(STATE), "absent")
        near.run("modprobe nvmet")
        equal(near.read(STATE), "waiting")
        write_once(lab, drive, 8 * KiB)
        equal(near.read(STATE), "counting")
        near.run(UNLOAD)
        equal([account["write"]["bytes"] for account in accounts(lab, "target")], [done * 8 * KiB])


def test_a_wrong_or_stale_layout_is_not_used(lab):
    near = lab.near
    stock_export(lab.far, null_drive(lab.far))
    client(lab, """
        core = family_named(b"nvwan")
        generation, = struct.unpack("I", exchange(core, 7, b"")[0][2])

        def give(generation, offsets):
            exchange(core, 8, b"".join(attr(kind, struct.pack("I", value % 2**32))
                                       for kind, value in enumerate([generation, *offsets], 2)))

        refused("ESTALE", "another load", give, generation + 1, [8] * 9)
        refused("EINVAL", "every offset", give, generation, [8] * 8)
        refused("ERANGE", "", give, generation, [2**20] * 9)
        give(generation, [24] * 9)
    """)
    device = stock_connect(near, lab.far.addr)
    equal(near.read(STATE), "refuted")
    result = near.run(f"dd if={device} of=/dev/null bs=4k count=1 iflag=direct; nvwan -j stat")
    assert "contradict" in result.json()["warnings"][0], result
    equal(accounts(lab, "target"), [])


def test_without_btf_it_says_so_and_counts_by_peer(lab):
    near = lab.near
    stock_export(lab.far, null_drive(lab.far))
    near.run("modprobe nvwan")
    device = stock_connect(near, lab.far.addr)
    near.run(f"dd if={device} of=/dev/null bs=1M count=2 iflag=direct")
    result = near.run("setpriv --bounding-set -sys_module nvwan stat")
    assert "CAP_SYS_MODULE" in result.stderr, result

    result = near.run("mount -t tmpfs none /sys/kernel/btf; nvwan -j stat")
    assert "by TCP peer only" in result.stderr and "BTF" in result.stderr, result
    equal(result.json()["target_state"], "waiting")
    path, = (path for path in result.json()["paths"] if path["role"] == "target")
    assert path["peer"] == near.addr and 2 * MiB < path["sent_bytes"] < 3 * MiB, path


def test_what_finds_no_room_goes_to_the_overflow(lab):
    near = lab.near
    near.run("modprobe nvwan max_accounts=1")
    drives = " ".join(null_drive(lab.far) for _ in range(3))
    lab.far.run(f"nvwan export add {drives} -n {NQN} -a far --allow-any --writable")
    near.run(f"for device in $(nvwan connect -n {NQN} -a far --lanes 1); do\n"
             "dd if=/dev/zero of=$device bs=4k count=1 oflag=direct; done")
    for role in ("host", "target"):
        equal([(account["overflow"], account["write"]["bytes"]) for account in accounts(lab, role)],
              [(True, 8 * KiB), (False, 4 * KiB)])
    equal([path["overflow"] for path in near.run("nvwan -j stat").json()["paths"]], [True, False])
    assert near.write("/sys/module/nvwan/parameters/max_accounts", 4097, check=False).status


def test_bytes_in_flight_and_latency(lab):
    near, drive = lab.near, stuck_drive(lab, suspend=False)
    lab.far.run(f"nvwan export add --writable {drive} -n {NQN} -a far --allow-any")
    device = near.out(f"nvwan connect -n {NQN} -a far --lanes 1")

    def reads(key):
        return [account["read"][key] for account in near.run("nvwan -j stat").json()["accounts"]]

    near.run(f"dd if={device} of=/dev/null bs=4k count=1 iflag=direct; dmsetup suspend stuck")
    reader = near.start(f"dd if={device} of=/dev/null bs=96k count=1 iflag=direct")
    wait_for(lambda: reads("in_flight_bytes") == [96 * KiB] * 2, "a read in flight at both ends")
    near.run("sleep 1.1; dmsetup resume stuck")
    reader.wait()
    equal(reads("in_flight_bytes"), [0, 0])
    # Bucket 14 ends at 2^20 microseconds.
    assert all(sum(buckets[15:]) >= 1 for buckets in reads("latency_buckets"))
