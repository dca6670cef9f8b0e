# SPDX-License-Identifier: GPL-2.0
"""Users' own transfers, which the service runs with their rights."""

import json

from harness import cases, equal, fails
from harness.jobs import paced, wait_bytes
from harness.service import serve
from harness.syncs import prepare, wait_clean
from lab import NQN, Setup
from lab.ssh import GROUP, as_user

SETUP = Setup(guests=2)
USUAL_KERNELS = ["trixie-backports"]
CONFIG = (f"[service]\ntune = no\nuser-group = {GROUP}\nuser-peer = 192.0.2.0/24\n"
          "user-transfers = 1\n")


def start(lab):
    prepare(lab)
    for node in lab.nodes:
        serve(node, CONFIG)
        for user in ("alice", "bob"):
            node.run(as_user(user, f"sh -c 'mkdir of-{user}; echo {user} >of-{user}/file'"))


def sync(direction, source, target):
    return "nvwan sync " + (f"far:{source} {target}" if direction == "pull"
                            else f"{source} far:{target}")


@cases("pull", "push")
def test_files_move_with_the_callers_rights(lab, direction):
    start(lab)
    near, receiver = lab.near, lab.near if direction == "pull" else lab.far
    near.run(as_user("alice", sync(direction, "of-alice", "copy")))
    equal(receiver.out("cd alice/copy; stat -c %U . file; cat file").split(), ["alice"] * 3)
    for node in lab.nodes:
        equal(json.loads(node.read("/var/log/nvwan/transfers.jsonl"))["user"], "alice")
    wait_clean(lab)
    for command, message in (
            (sync(direction, "/tmp/alice/of-alice", "stolen"), "Permission denied"),
            (sync(direction, "/etc/ssh/key", "stolen"), "key.*Permission denied"),
            (sync(direction, "of-bob", "/tmp/alice/copy --delete"), "Permission denied"),
            (sync(direction, "of-bob", "/etc"), "cannot write to destination"),
            (sync(direction, "of-bob", "copy --user alice"), "only root may name another"),
            (sync(direction, "of-bob", "copy --set-id"), "only root may")):
        fails(near, as_user("bob", command), message)
        wait_clean(lab)
    equal(receiver.out("cat alice/copy/*; find bob/stolen -type f || :"), "alice")


@cases("pull", "push")
def test_a_job_is_its_owners_alone(lab, direction):
    start(lab)
    near, sender = lab.near, lab.far if direction == "pull" else lab.near
    sender.run("head -c 16M /dev/urandom >alice/of-alice/large")
    command = sync(direction, "of-alice", "to-alice")
    number = near.out(as_user("alice", f"{command} --detach {paced(2 * 10**6)}"))
    wait_bytes(near, "copied", 1)
    [job] = near.run(as_user("alice", "nvwan -j job show")).json()["jobs"]
    equal((job["state"], job["unsupervised"]), ("running", False))
    fails(near, as_user("alice", command), "at most 1 transfers at once")
    for node in lab.nodes:
        equal(node.run(as_user("bob", "nvwan -j job show")).json()["jobs"], [])
        for verb in ("show", "pause", "cancel", "wait"):
            fails(node, as_user("bob", f"nvwan job {verb} {number}"), "there is no job")
        seen = node.out(as_user("bob", """sh -c 'exec 2>&1; ps axww; nvwan; nvwan export; nvwan log
            nvwan stat; nvwan connections; nvwan doctor; cat /sys/block/nvwan*/nvwan/label
            grep -rs . /run/nvwan /var/lib/nvwan /var/log/nvwan; :'"""))
        assert "nvwan-keeper" in node.out("ps ax -o comm") and "-alice" not in seen, seen
    assert "unsupervised" not in near.out(as_user("eve", "nvwan job show"))
    near.run(as_user("alice", "nvwan job cancel"))
    wait_clean(lab)


def test_the_administrator_sets_the_limits(lab):
    start(lab)
    near, far, url = lab.near, lab.far, f"nvme+tcp://far/{NQN}"
    for user, command, message in (
            ("eve", "nvwan sync far:. copy", "sync needs root, or a service"),
            ("bob", "nvwan sync far:. copy --trusted-network", "must go over TLS"),
            ("bob", "nvwan sync far:. copy -s 80", "only on port 4421"),
            ("bob", "nvwan sync far:. copy -a far6", "not a peer that users may reach"),
            ("bob", "nvwan fetch /dev/loop0 copy", "only root may fetch from a device"),
            ("bob", f"nvwan fetch {url} copy", "must go over TLS"),
            ("bob", f"nvwan fetch {url} copy --key /etc/ssh/key", "Permission denied")):
        fails(near, as_user(user, command), message)
    wait_clean(lab)

    # The refusal tells the user which name the export must allow.
    export = f"nvwan export add alice/of-alice -n {NQN} -a far --key key --allow"
    far.run(f"{export} nqn.somebody")
    near.run("cat >bob/key; chown bob bob/key; chmod 600 bob/key", stdin=far.read("key"))
    fetch = as_user("bob", f"nvwan fetch {url} copy --key key")
    host = fails(near, fetch, "this key for host nqn").stderr.split("for host ")[1].split()[0]
    assert host != near.hostnqn
    far.run(f"{export} {host}")
    near.run(fetch)
    equal(near.out("stat -c %U bob/copy/file"), "bob")
