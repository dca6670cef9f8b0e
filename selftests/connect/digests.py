# SPDX-License-Identifier: GPL-2.0
"""Every TCP connection that nvwan makes has digests, and no job runs over one without."""

from harness import equal, fails
from harness.datasets import URL
from harness.jobs import paced, wait_bytes, wait_state
from harness.service import Client, serve
from harness.wire import handshakes
from lab import (NQN, MiB, controllers, digest, null_drive, ram_drive, stock_connect, stock_export,
                 wait_for)

CONNECT = f"nvwan connect -a far -n {NQN}"


def state(node):
    connection, = node.run("nvwan -j show").json()["connections"]
    return connection["digests"]


def checks(node):
    return {check["check"]: check["state"] for path in node.run("nvwan -j doctor").json()["paths"]
            for check in path["checks"] if path["role"] == "host"}


def test_every_way_to_connect(lab):
    near = lab.near
    stock_export(lab.far, ram_drive(lab.far, MiB))
    for command, undo in (
        (f"{CONNECT} --lanes 1 OPTION; nvwan tune /dev/nvme*n1 --lanes 2", "disconnect"),
        (f"nvwan copy {URL} out OPTION", ""),
        (f"nvwan gateway add -a far -n {NQN} --listen near --allow-any OPTION", "gateway del"),
    ):
        for option in ("", "--no-digest"):
            with handshakes(lab.far) as seen:
                near.run(command.replace("OPTION", option))
                equal((command, seen.with_digests > 0, seen.without_digests > 0),
                      (command, not option, bool(option)))
            if undo:
                near.run(f"nvwan {undo} -n {NQN}")
    fails(near, f"{CONNECT} -G --no-digest", "does not go with", status=2)


def test_the_service(lab):
    near, api = lab.near, Client(lab.near)
    for nqn in (NQN, "nqn.plain"):
        lab.far.run(f"nvwan export add {ram_drive(lab.far, MiB)} -n {nqn} -a far --allow-any")
    near.run("mkdir data")
    serve(near, f"[service]\nallow-directory = /tmp/data\n[connection]\nnqn = {NQN}\n"
          "address = far\n[connection]\nnqn = nqn.plain\naddress = far\nno-digest = yes\n")
    api.settled()

    def states():
        return {connection["nqn"]: connection["digests"]
                for connection in near.run("nvwan -j show").json()["connections"]}

    for body, expected in (({"no_digest": True}, "off"), ({}, "on")):
        job = api.call("POST", "/v1/jobs", {"source": "nvme+tcp://far/nqn.plain",
                                            "destination": "/tmp/data/out", **body})
        equal(api.ended(job["job"]["id"])["state"], "done")
        equal(states(), {NQN: "on", "nqn.plain": expected})


def test_a_job_gives_digests_to_a_connection_of_nvme_cli(lab):
    near, drive = lab.near, ram_drive(lab.far, MiB)
    stock_export(lab.far, drive)
    near.run("modprobe nvwan")
    device = stock_connect(near, lab.far.addr, options="--keep-alive-tmo 17")
    near.run(f"nvwan copy --no-digest {device} out")
    equal((state(near), checks(near)["digests"]), ("off", "warning"))
    near.run(f"nvwan copy {device} out")
    equal((state(near), checks(near)["digests"]), ("on", "ok"))
    lane, = controllers(near)
    equal(near.read(f"/sys/class/nvme/{lane}/kato"), "17")
    equal(digest(near, device), digest(lab.far, drive))


def test_a_mounted_file_system_keeps_its_lanes(lab):
    """It has not learnt to hold its pages still, and would spoil the digests."""
    near, drive = lab.near, ram_drive(lab.far, 16 * MiB, seed=None)
    lab.far.run(f"mkfs.ext4 -q {drive}")
    stock_export(lab.far, drive)
    near.run(f"mount {stock_connect(near, lab.far.addr)} /mnt; echo data >in")
    before = controllers(near)
    fails(near, "nvwan copy in /mnt/out", "mounted for writing.*--no-digest")
    near.run("nvwan copy --no-digest in /mnt/out; cmp in /mnt/out")
    equal(controllers(near), before)


def test_a_lost_connection_comes_back_with_digests(lab):
    near, drive = lab.near, ram_drive(lab.far, 4 * MiB)
    add = f"nvwan export add {drive} -n {NQN} -a far --allow-any"
    lab.far.run(add)
    device = stock_connect(near, lab.far.addr, options="-g -G -c 1 -l 1")
    with handshakes(lab.far) as seen:
        copy = near.start(f"nvwan copy {device} out {paced(8_000_000)}")
        wait_bytes(near, "copied", 1)
        lab.far.run(f"nvwan export del -n {NQN}")
        wait_state(near, "waiting", "connecting again")
        before = seen.with_digests
        lab.far.run(add)
        copy.wait()
        assert seen.with_digests > before and not seen.without_digests
    equal(digest(near, "out"), digest(lab.far, drive))


def test_a_lane_without_digests_stops_a_job(lab):
    near = lab.near
    stock_export(lab.far, null_drive(lab.far))
    copy = near.start(f"nvwan copy {near.out(CONNECT)} {null_drive(near)} {paced(8_000_000)}")
    wait_bytes(near, "copied", 1)
    stock_export(lab.far, port=4421)
    near.run(f"nvme connect -t tcp -a {lab.far.addr} -s 4421 -n {NQN}")
    wait_for(lambda: not copy.running, "the job to stop")
    assert copy.result.status == 1 and "without digests" in copy.result.stderr, copy.result
