# SPDX-License-Identifier: GPL-2.0
"""The transfer log has one line for each job, however it ended."""

import json
import re

from harness import equal, fails
from harness.jobs import wait_bytes
from lab import NQN, MiB, controllers, ram_drive, random_file, wait_for
from selftests.drivers.copy_engine import client

LOG = "/var/log/nvwan/transfers.jsonl"
# As the first release wrote it. It must open in every later one.
VERSION_1 = {
    "version": 1, "host": "dtn1", "uuid": "0b0e6f0e-5f0c-4c56-9d0b-6a1f4e0f2a11", "id": 3,
    "uid": 1000, "user": "ops", "started": "2025-01-31T12:00:00.000000Z", "lanes": 4, "retries": 1,
    "label": "run 7", "direction": "pull", "source": "/dev/nvme1n1", "source_nqn": NQN,
    "destination": "/data/a=b", "peer": "192.0.2.2", "window_bytes": 1024,
    "ended": "2025-01-31T12:00:02.500000Z", "time_seconds": 2.5, "total_bytes": 900,
    "copied_bytes": 900, "flushed_bytes": 900, "resumed_bytes": 100, "holes_bytes": 0,
    "rewritten_bytes": 0, "verified_bytes": 0, "repaired_bytes": 0, "rate_bps": 2560,
    "result": "done"}


def logged(node, *keys):
    return [tuple(entry.get(key) for key in keys)
            for entry in node.run("nvwan -j log").json()["transfers"]]


def orphan(node, label):
    node.run(f"nvwan copy in {label} --label {label} --max-rate 2M --detach; pkill -KILL -x nvwan")


def test_who_moved_what_and_how(lab):
    near = lab.near
    lab.far.run(f"nvwan export add --writable {ram_drive(lab.far, 4 * MiB)} "
                f"-n {NQN} -a far --allow-any")
    device = near.out(f"nvwan connect -n {NQN} -a far --lanes 2; nvwan tune --lanes 2 >&2")
    near.run(f"nvwan copy {device} out --max-rate 8M --detach --label \"$(printf 'a\\nb\\377')\"")
    wait_bytes(near, "copied", 1)
    near.write(f"/sys/class/nvme/{controllers(near)[0]}/reset_controller", 1)
    # Nobody waits for it.
    entry = json.loads(wait_for(lambda: near.exists(LOG) and near.read(LOG), "a line"))
    expected = {"version": 1, "user": "root", "uid": 0, "label": "a\nb\\xff", "source": device,
                "source_nqn": NQN, "destination": "/tmp/out", "peer": lab.far.addr, "lanes": 2,
                "direction": "pull", "copied_bytes": 4 * MiB, "retries": 1, "result": "done"}
    equal({key: entry[key] for key in expected}, expected)
    assert entry["started"] < entry["ended"] and entry["time_seconds"] > 3, entry

    near.run(f"echo out {device} | nvwan copy --list - --force --label 'run 7'")
    equal(logged(near, "direction", "pairs")[1:],
          [("push", [{"source": "/tmp/out", "destination": device, "destination_nqn": NQN}])])
    line = near.out("nvwan log --gridftp --label 'run 7'")
    assert re.fullmatch(r"DATE=\d{14}\.\d{6} HOST=\S+ PROG=nvwan NL.EVNT=FTP_INFO "
                        r"START=\d{14}\.\d{6} USER=root FILE=/tmp/out BUFFER=\d+ BLOCK=1048576 "
                        r"NBYTES=4194304 VOLUME=/ STREAMS=2 STRIPES=1 DEST=\[192.0.2.2\] "
                        r"TYPE=RETR CODE=226 TASKID=run%207", line), line


def test_none_is_lost_or_doubled(lab):
    near = lab.near
    random_file(near, "in", MiB)
    fails(near, "nvwan copy in a --label late --max-rate 1M --deadline 200ms", "deadline")
    near.run("nvwan copy in b --label cancelled --max-rate 1M --detach; nvwan job cancel")
    orphan(near, "orphan")
    client(lab, 'wait(start(pair(reader("in"), writer("d"), 4096)))')
    wait_for(lambda: len(logged(near)) == 4, "the jobs without a supervisor")
    near.run("nvwan job wait", check=False)
    orphan(near, "unloaded")
    wait_for(lambda: near.run("rmmod nvwan_copy", check=False).status == 0)
    equal(sorted(logged(near, "label", "result"), key=str), sorted([
        ("late", "failed"), ("cancelled", "cancelled"), ("orphan", "done"), (None, "done"),
        ("unloaded", "interrupted")], key=str))
    equal(near.glob("/var/lib/nvwan/jobs/*"), [])


def test_a_result_that_nobody_collects_is_logged_once(lab):
    near = lab.near
    random_file(near, "in", MiB)
    orphan(near, "orphan")
    wait_for(lambda: logged(near), "the job without a supervisor")
    # These stand for the records of 300 later jobs, so the next job removes the oldest.
    near.run("""nvwan copy in later --label later
        for id in $(seq 3 300); do : >/run/nvwan/live/$id; done
        nvwan copy in last --label last""")
    assert not near.exists("/run/nvwan/live/2")
    equal(logged(near, "label"), [("orphan",), ("later",), ("last",)])


def test_no_result_is_made_up_for_a_job_of_another_program(lab):
    near = lab.near
    random_file(near, "in", MiB)
    client(lab, 'wait(start(pair(reader("in"), writer("out"), 4096)))')
    (number,), = logged(near, "id")
    near.run(f"nvwan job wait {number}")
    fails(near, f"nvwan job wait {number}", "there is no job")


def test_a_full_or_damaged_log(lab):
    near = lab.near
    random_file(near, "in", MiB)
    near.run("mkdir /var/log/nvwan; cd /var/log/nvwan; mount -t tmpfs -o size=8k none .\n"
             "head -c 8192 /dev/zero >/var/log/nvwan/filler")
    result = near.run("nvwan copy in out --label kept")
    assert "cannot write the transfer log" in result.stderr and "No space" in result.stderr, result

    near.run(f"rm /var/log/nvwan/filler; cat >{LOG}",
             stdin=json.dumps(VERSION_1) + '\n{"version":2}\n{"version":1,"cut')
    result = near.run("nvwan -j log")
    equal([entry["label"] for entry in result.json()["transfers"]], ["run 7", "kept"])
    equal(result.json()["transfers"][0], VERSION_1)
    assert "line 2: written by a newer" in result.stderr and "2 lines" in result.stderr, result
    equal(near.out(f"head -1 {LOG} >old; nvwan log --gridftp old"),
          "DATE=20250131120002.500000 HOST=dtn1 PROG=nvwan NL.EVNT=FTP_INFO "
          "START=20250131120000.000000 USER=ops FILE=/data/a%3Db BUFFER=1024 BLOCK=1048576 "
          "NBYTES=800 VOLUME=/ STREAMS=4 STRIPES=1 DEST=[192.0.2.2] TYPE=STOR CODE=226 "
          "TASKID=run%207")
    fails(near, "nvwan log /no/such", "cannot read /no/such")
