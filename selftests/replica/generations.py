# SPDX-License-Identifier: GPL-2.0
"""Generations never run out, and do not interrupt their readers."""

import json

from harness import cases, equal, fails
from harness.datasets import URL, export, fetch, identical
from harness.jobs import paced, wait_bytes
from harness.replicas import logged, namespaces
from lab import NQN, MiB, ram_drive, wait_for

TABLE = f"/var/lib/nvwan/exports/{NQN}.json"
ENABLED = f"ls /sys/kernel/config/nvmet/subsystems/{NQN}/namespaces"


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
