# SPDX-License-Identifier: GPL-2.0
"""A fetch as a job: control, interruptions, outages, and a source that changes."""

import signal

from harness import equal, fails, usual_kernels
from harness.datasets import URL, export, fetch, identical, listing
from harness.jobs import paced, shown, wait_bytes, wait_state
from lab import NQN, MiB, controllers, namespaces, wait_for


def fill(lab, seed=1, size=12 * MiB):
    lab.far.run(f"mkdir -p tree; cd tree; lab-random {size} {seed} | split -b 100000")


def test_a_killed_fetch_is_not_done_and_is_continued(lab):
    near = lab.near
    near.run(f"mkdir tree; lab-random {20 * MiB} 1 >tree/large; echo small >tree/small")
    device = export(lab)["device"]

    def interrupt(number):
        process = near.start(f"exec nvwan fetch {device} out {paced(32_000_000)}")
        wait_for(lambda: not process.running or near.glob("/tmp/out/.nvwan1-*-*-*-*-*-*"),
                 "recorded progress")
        assert process.running, process.result
        process.signal(number)
        return process.wait(check=False)

    interrupt(signal.SIGKILL)
    fails(near, f"nvwan fetch {device} out", "in use by another fetch")
    fails(near, "nvwan job wait", "its supervisor was killed")
    equal([entry["result"] for entry in near.run("nvwan -j log").json()["transfers"]][-1:],
          ["interrupted"])
    assert not near.exists("/tmp/out/large")
    job = fetch(near, f"{device} out --verify")
    assert 4 * MiB <= job["resumed_bytes"] < 20 * MiB <= job["verified_bytes"], job
    equal(job["repaired_bytes"], 0)
    identical(lab, "out")

    # The same size and time, but not the same file.
    near.run("rm out/large")
    assert "cancelled: out is incomplete" in interrupt(signal.SIGINT).stderr
    near.run(f"lab-random {20 * MiB} 2 >new; touch -r tree/large new; cp -p new tree/large")
    equal(fetch(near, f"{export(lab)['device']} out")["resumed_bytes"], 0)
    identical(lab, "out")

    # What a run has left is continued, unless it was written to.
    device = export(lab)["device"]
    for change in (":", "echo x | dd of=$(echo out/.nvwan1-*-*-*-*-*-*) conv=notrunc"):
        near.run("rm out/large")
        interrupt(signal.SIGINT)
        near.run(change)
        equal(bool(fetch(near, f"{device} out")["resumed_bytes"]), change == ":")
        identical(lab, "out")


def test_job_control_and_the_log(lab):
    near = lab.near
    fill(lab, size=6 * MiB)
    device = export(lab)["device"]
    fails(near, f"nvwan fetch {device} late --max-rate 1M --deadline 500ms", "--deadline")
    job = near.out(f"nvwan fetch {device} late --detach --max-rate 1M")
    fails(near, f"nvwan job cancel; nvwan job wait {job}", "cancelled: late is incomplete")
    equal(near.out("ls -A late"), "")
    job = near.out(f"nvwan fetch {device} out --detach {paced(16_000_000)} --label run7")
    assert "paused" in near.out("nvwan job pause")
    paused = wait_for(lambda: (now := shown(near)).get("files_total") and now)
    equal((paused["state"], paused["files_total"]), ("paused", 63))
    assert paused["files_copied"] < 63, paused
    near.run("nvwan job resume")
    result, = near.run(f"nvwan -j job wait {job}").json()["jobs"]
    entry, = near.run("nvwan -j log --label run7").json()["transfers"]
    for record in (result, entry):
        equal((record["files_copied"], record["flushed_bytes"]), (63, 6 * MiB))
    equal((result["state"], entry["result"], entry["kind"]), ("done", "done", "fetch"))
    identical(lab, "out")


def test_changed_files_are_named_and_their_neighbours_delivered(lab):
    near = lab.near
    fill(lab, size=MiB)
    near.run(f"cd tree; lab-random 9000 2 | split -b 90 - y; lab-random {9 * MiB} 3 >z; ln ybb zz")
    export(lab)
    near.run("cd tree; echo more | tee -a ybb >>z; rm xab")
    result = fails(near, f"nvwan -j fetch {URL} out", "4 files failed")
    failures = {item["path"]: item["reason"] for item in result.json()["job"]["failures"]}
    equal(sorted(failures), ["xab", "ybb", "z", "zz"])
    assert "changed or vanished" in failures["ybb"] and "ybb: it changed" in result.stderr, result
    near.run("rm tree/ybb tree/z tree/zz; touch -r out tree")
    identical(lab, "out")


def test_a_refresh_never_mixes_generations(lab):
    near = lab.near
    fill(lab, size=20 * MiB)
    near.run("cp -a tree old")
    export(lab)
    near.run(f"nvwan connect -a far -n {NQN} --lanes 1")
    process = near.start(f"nvwan fetch {URL} out {paced(24_000_000)}")
    near.run('until set -- out/x*; [ -e "$1" ]; do sleep 0.2; done; nvwan job pause')
    fill(lab, seed=2, size=20 * MiB)
    export(lab)
    near.run("nvwan job resume")
    result = process.wait(check=False)
    assert result.status == 1 and "changed or vanished at the source" in result.stderr, result
    arrived = {line for line in listing(near, "out") if not line.startswith(". ")}
    assert arrived and arrived < set(listing(near, "old")), arrived
    fetch(near, f"{URL} out")
    identical(lab, "out")


@usual_kernels("6.12")
def test_a_lost_device_is_found_again(lab):
    near = lab.near
    fill(lab, size=6 * MiB)
    export(lab)
    lab.link.set(rtt_ms=10)
    near.run(f"nvwan connect -a far -n {NQN} --lanes 1")
    near.write(f"/sys/class/nvme/{controllers(near)[0]}/ctrl_loss_tmo", 0)
    process = near.start(f"nvwan -j fetch {URL} out {paced(8_000_000)}")
    wait_bytes(near, "copied", 1)
    lab.link.cut()
    wait_state(near, "waiting", "connecting again", timeout=90)
    equal(namespaces(near), [])
    lab.link.restore()
    equal(process.wait(90).json()["job"]["copied_bytes"], 6 * MiB)
    identical(lab, "out")
