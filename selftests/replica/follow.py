# SPDX-License-Identifier: GPL-2.0
"""A replica that follows its source, and what its monitoring shows."""

import signal

from harness import cases, equal, fails, in_lab, usual_kernels
from harness.datasets import URL, export, fetch, identical, listing, new_file_system
from harness.jobs import wait_state
from harness.replicas import cycles, label_metrics, logged, wait_equal, wait_text, wire_bytes
from harness.service import Client, serve
from harness.syncs import ends, prepare, wait_clean
from lab import NQN, KiB, MiB, Setup, wait_for

CONTROLLERS = "cat /sys/class/nvme/*/cntlid"


def test_changes_arrive_over_one_connection_and_idling_is_cheap(lab):
    near = lab.near
    near.run("mkdir tree; lab-random 300000 1 | split -b 1000 - tree/")
    export(lab, options="--refresh 1s")
    follower = near.start(f"exec nvwan -j fetch {URL} out --follow --delete --label run7")
    wait_state(near, "waiting", "up to date")
    controllers, before = near.out(CONTROLLERS), wire_bytes(near)
    writes = near.out("for i in $(seq 15); do stat -c %y /run/nvwan/live/*; sleep 0.2; done | uniq")
    assert wire_bytes(near) - before < 64 * KiB
    assert len(writes.splitlines()) < 8, writes
    equal(len(cycles(follower)), 1)

    near.run("echo new >t; mv t tree/new; rm tree/aa")
    wait_equal(near)
    wait_state(near, "waiting", "up to date")
    identical(lab, "out")
    equal(near.out(CONTROLLERS), controllers)
    equal(sum(cycle["job"]["total_bytes"] for cycle in cycles(follower)), 300004)
    metrics = label_metrics(near, "run7")
    equal((metrics["last_result"][0]["result"], metrics["following"][1]), ("done", 1))
    assert metrics["lag_seconds"][1] < 120, metrics

    lab.link.cut()
    wait_state(near, "waiting", "reconnecting", 90)
    equal(label_metrics(near, "run7")["last_result"][0]["cause"], "unreachable")
    near.run("echo later >t; mv t tree/later")
    lab.link.restore()
    wait_equal(near)
    near.run("nvwan job cancel")
    follower.wait(check=False)
    equal(label_metrics(near, "run7")["following"][1], 0)
    equal(near.out("ls /sys/class/nvme"), "")
    equal({entry["result"] for entry in logged(near)} - {"cancelled"}, {"done"})


def test_a_file_being_written_waits_and_one_that_grows_is_followed(lab):
    near = lab.near
    near.run(f"mkdir tree; echo 1 >tree/done; lab-random {MiB} 1 >tree/log; echo 1 >tree/open")
    writers = [near.start("exec 3>>tree/log; while :; do echo line >&3; sleep 0.2; done"),
               near.start("exec 3<>tree/open; while :; do date +%N 1<>tree/open; sleep 0.2; done")]
    export(lab, options="--refresh 1s")
    follower = near.start(f"exec nvwan -j fetch {URL} out --follow")
    wait_for(lambda: near.exists("/tmp/out/log"), "the growing file", 60)
    size = int(near.out("stat -c %s out/log"))
    wait_for(lambda: int(near.out("stat -c %s out/log")) > size, "more of it", 60)
    near.run("cp out/log got; cmp -n $(stat -c %s got) got tree/log; test ! -e out/open")
    for writer in writers:
        writer.signal(signal.SIGKILL)
    wait_equal(near)
    results = cycles(follower)
    equal([cycle for cycle in results if "error" in cycle], [])
    assert results[0]["job"]["files_deferred"] == 2, results[0]
    sent = sum(cycle["job"]["copied_bytes"] - cycle["job"]["resumed_bytes"] for cycle in results)
    assert MiB < sent < 2 * MiB, results


def test_the_service_follows_and_has_the_history(lab):
    near = lab.near
    near.run("mkdir tree out; echo 1 >tree/a")
    export(lab, options="--refresh 1s")
    serve(near, f"[fetch]\nsource = {URL}\ndestination = /tmp/out\nlabel = run7\n")
    wait_equal(near)
    near.run("echo 2 >t; mv t tree/b")
    wait_equal(near)
    wait_state(near, "waiting", "up to date")
    history = Client(near).call("GET", "/v1/history/run7")["transfers"]
    equal({(entry["label"], entry["result"]) for entry in history}, {("run7", "done")})
    equal(sum(entry["files_copied"] for entry in history), 2)
    equal(Client(near).call("GET", "/v1/history/other")["transfers"], [])


def test_a_word_tells_the_causes_apart(lab):
    near = lab.near

    def cause(arguments, message):
        result = fails(near, f"nvwan -j fetch {arguments} --label run7", message)
        word = result.json()["error"]["cause"]
        equal(logged(near)[-1]["cause"], word)
        equal(label_metrics(near, "run7")["last_result"][0]["cause"], word)
        return word
    near.run("mkdir tree small; echo 1 >tree/a; head -c 60M /dev/zero >tree/large")
    export(lab)
    new_file_system(near, "small", "ext4")
    equal(cause(f"{URL} small/out", "the fetch needs 60"), "no_space")
    equal(near.out("ls -A small/out"), "")
    near.run("echo 2 >tree/a")
    equal(cause(f"{URL} out --include a", "changed"), "source_changed")
    lab.far.run(f"nvwan export del -n {NQN}")
    equal(cause(f"{URL} out", "refused"), "unreachable")
    assert "last_success_timestamp_seconds" not in label_metrics(near, "run7")
    export(lab)
    fetch(near, f"{URL} out --include a --label run7")
    assert label_metrics(near, "run7")["last_success_timestamp_seconds"][1] > 1e9


@cases("pull", "push")
@in_lab(Setup(guests=2))
@usual_kernels("trixie-backports")
def test_sync_follows_with_checksums_at_each_end(lab, direction):
    prepare(lab)
    sender, receiver, sync = ends(lab, direction)
    sender.run("mkdir tree; echo 1 >tree/a")
    process = lab.near.start(f"exec {sync} --follow --refresh 1s --verify --manifest /tmp/sums")
    wait_text(receiver, "copy/a", "1")
    sender.run("echo 2 >t; mv t tree/b")
    wait_text(receiver, "copy/b", "2")
    wait_for(lambda: len(lab.near.out("cat sums").splitlines()) == 2, "the manifest")
    lab.near.run(f"cd {'copy' if direction == 'pull' else 'tree'}; sha256sum -c /tmp/sums")
    equal(listing(receiver, "copy"), listing(sender, "tree"))
    equal([cycle for cycle in cycles(process) if "error" in cycle], [])
    lab.near.run("nvwan job cancel")
    process.wait(check=False)
    wait_clean(lab)


def test_a_renamed_file_that_is_being_written_keeps_its_old_copy(lab):
    near = lab.near
    near.run("mkdir -p tree/run1; cd tree; echo 1 >run1/open; echo 2 >gone; echo old >log")
    export(lab)
    fetch(near, f"{URL} out")
    writer = near.start("""cd tree; exec 3<>run1/open 4>>log; mv run1 run2; mv log log.1
        echo new >log; rm gone; exec sleep 600""")
    wait_for(lambda: not near.exists("/tmp/tree/gone"), "the writer")
    export(lab, options="--refresh 1s")
    near.start(f"exec nvwan fetch {URL} out --follow --delete")
    wait_state(near, "waiting", "up to date")
    equal(near.out("cd out; grep -r . | sort"), "log:old\nrun1/open:1")
    writer.kill()
    wait_equal(near)


def test_a_follower_outlasts_cycles_that_cannot_start(lab):
    near = lab.near
    near.run("mkdir tree; echo 1 >tree/a")
    export(lab)
    follower = near.start(f"exec nvwan fetch {URL} out --follow --delete --label run7")
    wait_state(near, "waiting", "up to date")
    near.run("mv out away; echo 2 >tree/b")
    export(lab)
    wait_state(near, "waiting", "the last cycle failed")
    equal(label_metrics(near, "run7")["last_result"][0]["cause"], "missing")
    near.run("mkdir other; echo mine >other/thesis; mv other out")
    wait_state(near, "waiting", "is now another directory")
    near.run("test -e out/thesis; mv out other; mv away out")
    wait_equal(near)
    near.run("nvwan job cancel")
    assert "cancelled" in follower.wait(check=False).stderr
