# SPDX-License-Identifier: GPL-2.0
"""What the first release stored is still opened, whole. See fixtures/README."""

import base64
import io
import json
import shlex
import tarfile
from pathlib import Path

from harness import equal, fails
from harness.datasets import fetch
from harness.service import Client, serve, wait_log
from lab import MiB, wait_for

V1 = Path(__file__).parents[1] / "fixtures/v1"
FLUSHED = 1703936  # by the checkpoint
NQN = "nqn.2025-01.org.example:"


def send(node, data, command):
    node.run(f"base64 -d | {command}", stdin=base64.b64encode(data).decode())


def install_state(node):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in (V1 / "root").rglob("*.*"):
            tar.add(path, str(path.relative_to(V1 / "root")))
    send(node, archive.getvalue(), "tar -C / -x --no-same-owner")


def test_a_node_comes_back_from_its_state(lab):
    near, api = lab.near, Client(lab.near)
    near.run(f"""lab-random {4 * MiB} 1 >source; head -c {FLUSHED} source >target
        for name in source target shared offered; do
            truncate -s 4M $name
            echo "0 8192 linear $(losetup -f --show $name) 0" |
                dmsetup create $name -u fixture-$name
        done
        dmsetup mknodes""")
    install_state(near)
    wait_log(serve(near), ": resumed")
    job, = near.run("nvwan -j job wait").json()["jobs"]
    equal((job["resumed_bytes"], job["label"]), (FLUSHED, "unfinished"))
    near.run("cmp source /dev/mapper/target")

    equal(sorted((item["origin"], item["name"]) for item in api.settled()["kept"]),
          [("client", f"{NQN}offered"), ("client", "requested"),
           ("file", f"{NQN}shared"), ("file", "transatlantic")])
    equal({export["nqn"]: [(each["nsid"], each["uuid"]) for each in export["namespaces"]]
           for export in near.run("nvwan -j export").json()["exports"]},
          {f"{NQN}shared": [(2, "1289d622-6d49-5e82-8fcf-4bbf24ea0ad7")],
           f"{NQN}offered": [(1, "cd0918d0-5870-5e94-8c05-82573d99a3ff")]})
    equal([(entry["label"], entry["result"], entry["copied_bytes"])
           for entry in near.run("nvwan -j log").json()["transfers"]],
          [("finished", "done", 4 * MiB), ("unfinished", "interrupted", FLUSHED),
           ("unfinished", "done", 4 * MiB)])
    equal(near.out("cd /var/lib/nvwan; find . -path './t*' -o -path './jobs/*'"), "")


def test_a_fetch_of_an_old_dataset_continues_an_old_temporary(lab):
    near = lab.near
    send(near, (V1 / "dataset.img.xz").read_bytes(), "xz -d >dataset.img")
    near.run("mkdir out expected; tar -C expected -xf dataset.img")
    send(near, (V1 / "replica.tar.xz").read_bytes(), "tar -C out -xJ")
    job = fetch(near, f"{near.out('losetup -r -f --show dataset.img')} out")
    equal((job["files_total"], job["resumed_bytes"]), (6, 4 * MiB))
    near.run("diff -r --no-dereference expected out; [ out/link -ef out/sub/small ]")
    equal(near.out("yes 'nvwan fixture' | head -c 9M | cmp - out/large; cat out/symlink"), "small")


OLD_SUPERVISOR = """
import fcntl, time
claim = open("/run/nvwan/jobs/7.claim", "r+b", buffering=0)
fcntl.lockf(claim, fcntl.LOCK_EX)
print("locked", flush=True)
while claim.read(1) != b"c":
    time.sleep(0.05)
"""


def test_jobs_of_the_first_release_stay_under_control(lab):
    """One still has its supervisor during the upgrade, and one has ended unseen."""
    near = lab.near
    near.run("mkdir -p /run/nvwan/jobs; cd /run/nvwan/jobs; touch 6.claim 7.claim")
    for number, state in ((6, {"state": 2, "errno": 5, "error": "it broke"}), (7, {"state": 0})):
        near.run(f"cat >/run/nvwan/jobs/{number}.json", stdin=json.dumps(
            {"version": 1, "source": "a", "destination": f"b{number}", "copied": 9} | state))
    supervisor = near.start(f"exec python3 -c {shlex.quote(OLD_SUPERVISOR)}")
    wait_for(lambda: supervisor.result.stdout, "the lock")
    equal([(job["id"], job["state"], job["destination"], job["copied_bytes"], job["unsupervised"])
           for job in near.run("nvwan -j job").json()["jobs"]],
          [(6, "failed", "b6", 9, False), (7, "running", "b7", 9, False)])
    fails(near, "nvwan job wait 6", "it broke")
    near.run("nvwan job cancel 7")
    supervisor.wait()
    equal(near.out("echo x >in; nvwan copy in out --detach; nvwan job wait 8 >&2"), "8")
    assert not near.exists("/run/nvwan/jobs")

    # A program of that release which starts a job now does not know which IDs are taken.
    near.run("mkdir /run/nvwan/jobs; cd /run/nvwan/jobs; touch 8.claim; cat >8.json",
             stdin=json.dumps({"version": 1, "source": "a", "destination": "b8", "state": 2}))
    equal(near.run("nvwan -j job show 8").json()["jobs"][0]["state"], "done")
