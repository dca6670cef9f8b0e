# SPDX-License-Identifier: GPL-2.0
"""Generations never run out, and do not interrupt their readers."""

import json
import time

from harness import cases, equal, fails
from harness.datasets import URL, export, fetch, identical
from harness.jobs import paced, wait_bytes, wait_state
from harness.replicas import cycles, logged, namespaces, wait_text
from lab import NQN, MiB, ram_drive, stock_connect, wait_for

TABLE = f"/var/lib/nvwan/exports/{NQN}.json"
NAMESPACES = f"/sys/kernel/config/nvmet/subsystems/{NQN}/namespaces"
ENABLED = f"ls {NAMESPACES}"


def publish(lab, text):
    lab.near.run(f"mkdir -p tree; echo {text} >new; mv new tree/a")
    return export(lab)["nsid"]


def disk_of(node, nsid):
    """The host's name for the namespace, or ""."""
    return node.out(f"grep -lx {nsid} /sys/block/nvme*/nsid | cut -d/ -f4 | grep -v c || :")


def test_the_nsids_go_round_from_a_table_of_version_1(lab):
    near = lab.near
    table = {"version": 1,
             "namespaces": [{"nsid": 1022, "uuid": "11111111-1111-4111-8111-111111111111"}]}
    near.run(f"mkdir -p tree /var/lib/nvwan/exports; cat >{TABLE}", stdin=json.dumps(table))
    nsids = []
    for number in range(4):
        near.run(f"echo {number} >tree/{number}")
        nsids.append(export(lab)["nsid"])
    equal(nsids, [1023, 1024, 1, 2])
    fetch(near, f"{URL} out")
    identical(lab, "out")


def test_an_unchanged_tree_and_a_failed_export_use_up_nothing(lab):
    near = lab.near
    near.run("mkdir tree; echo 1 >tree/a")
    first = export(lab)
    for _ in range(2):
        fails(lab.far, f"nvwan export add tree -n {NQN} -a 203.0.113.9 --allow-any", "203.0.113.9")
    again = export(lab)
    equal([again[key] for key in ("nsid", "uuid")], [first[key] for key in ("nsid", "uuid")])
    near.run("echo 2 >tree/a")
    equal(export(lab)["nsid"], first["nsid"] + 1)


def test_a_drive_keeps_its_nsid_from_the_generations(lab):
    near, drive = lab.near, ram_drive(lab.far, MiB)
    near.run("mkdir tree; echo 1 >tree/a")
    nsid = export(lab, drive)["nsid"]
    lab.far.run(f"nvwan export del -n {NQN}")
    assert export(lab)["nsid"] != nsid
    export(lab, drive)
    equal([ns["nsid"] for ns in namespaces(lab) if ns["device"] == drive], [nsid])


@cases("refresh", "host", "removal")
def test_a_fetch_goes_on_through(lab, change):
    near, far = lab.near, lab.far
    near.run(f"mkdir tree; lab-random {12 * MiB} 1 | split -b 4M - tree/")
    host = near.out("cat /etc/nvme/hostnqn")
    add = f"nvwan export add tree -n {NQN} -a far --trusted-network --allow"
    far.run(f"{add} {host}")
    process = near.start(f"nvwan -j fetch {URL} out {paced(20_000_000)}")
    wait_bytes(near, "copied", MiB)
    far.run({"refresh": f"echo new >tree/new; {add} {host}",
             "host": f"{add} nqn.2025-01.org.example:another",
             "removal": f"echo new >tree/new; {add} {host} --exclude none"}[change])
    job = process.wait(90).json()["job"]
    # Only a reader that lost its generation goes over to the next.
    equal(near.exists("/tmp/out/new"), change == "removal")
    near.run("diff -r -x new tree out")
    assert job["index_age_seconds"] > 0, job
    assert logged(near)[-1]["index_age_seconds"] > 0
    wait_for(lambda: len(near.out(ENABLED).split()) == 1, "the old generation to go", 40)


def test_a_read_until_the_last_moment_keeps_a_generation(lab):
    near, far = lab.near, lab.far
    view = near.read(f"{NAMESPACES}/{publish(lab, 1)}/device_path").strip()
    sysfs = view.replace("/dev/", "/sys/block/") + "/nvwan"
    read = f"dd if={stock_connect(near, far.addr)} of=/dev/null count=1 iflag=direct"
    # The refresh sees the generation as it was before the read.
    far.run(f"echo 99999 >idle; mount --bind idle {sysfs}/idle_ms; {read}")
    publish(lab, 2)
    far.run(f"{read}; umount {sysfs}/idle_ms; echo 0 >{sysfs}/close_if_idle_ms")
    fails(near, read, "Input/output error")


def test_a_follower_meets_devices_that_come_and_go(lab):
    near = lab.near
    publish(lab, 1)
    follower = near.start(f"echo $$ >pid; exec nvwan -j fetch {URL} out --follow")
    wait_state(near, "waiting", "up to date")
    pid = near.out("cat pid")

    def publish_unseen(text):
        near.run(f"kill -STOP {pid}")
        nsid = publish(lab, text)
        return nsid, wait_for(lambda: disk_of(near, nsid), "the device")

    # The device is listed, but does not open yet.
    _, disk = publish_unseen(2)
    near.run(f"""mv /dev/{disk} /dev/late; mknod /dev/{disk} b 259 99999; kill -CONT {pid}
        sleep 0.7; mv /dev/late /dev/{disk}""")
    wait_text(near, "out/a", "2")
    wait_state(near, "waiting", "up to date")

    # It goes while the follower, which has chosen it, is held up in tuning it.
    nsid, disk = publish_unseen(3)
    near.run(f"mkfifo fifo; mount --bind fifo /sys/block/{disk}/queue/max_sectors_kb")
    holder = near.start(f"kill -CONT {pid}; exec 3>fifo; touch held; exec sleep 600")
    wait_for(lambda: near.exists("/tmp/held"), "the tuning")
    near.run(f"umount -l /sys/block/{disk}/queue/max_sectors_kb")
    last = publish(lab, 4)
    wait_for(lambda: not disk_of(near, nsid), "the device to go")
    holder.kill()
    wait_text(near, "out/a", "4")
    wait_state(near, "waiting", "up to date")
    equal([cycle for cycle in cycles(follower) if "error" in cycle], [])

    # For a while the host has only generations that the follower has left behind.
    near.write(f"{NAMESPACES}/{last}/enable", "0")
    wait_for(lambda: not disk_of(near, last), "the device to go")
    time.sleep(1)
    equal(near.out("cat out/a"), "4")
    publish(lab, 5)
    wait_text(near, "out/a", "5")


def test_a_latest_symlink_is_followed_as_a_refresh(lab):
    near = lab.near
    near.run("""mkdir 1 2; lab-random 200000 1 >1/same; cp -p 1/same 2; echo 2 >2/new
        ln -s 1 latest""")
    export(lab, "latest")
    fetch(near, f"{URL} out")
    near.run("ln -sfn 2 latest")
    export(lab, "latest")
    equal([ns["generation"] for ns in namespaces(lab)], [2])
    fetch(near, f"{URL} out")
    identical(lab, "out", "2")


def test_a_keeper_follows_a_symlink_only_to_the_same_owners_directory(lab):
    near = lab.near
    near.run("""mkdir -p home/1 home/2 secret; echo 2 >home/2/new; echo x >secret/key
        ln -s 1 home/latest; chown -hR 1000 home""")
    export(lab, "home/latest", "--refresh 1s")
    near.run("ln -sfn 2 home/latest")
    wait_for(lambda: namespaces(lab)[0]["generation"] == 2, "the next snapshot")
    near.run("ln -sfn ../secret home/latest")
    wait_for(lambda: "has another owner" in str(namespaces(lab)), "the refusal")
    equal([entry["path"] for entry in near.run(f"nvwan -j ls {URL}").json()["entries"]], ["new"])
