# SPDX-License-Identifier: GPL-2.0
"""The service keeps a node as its file describes it."""

import signal

from harness import equal, fails, in_lab, needs_speed
from harness.jobs import paced, wait_bytes
from harness.service import Client, reload, serve, wait_log
from lab import (NQN, MiB, controllers, digest, namespaces, null_drive, ram_drive, stock_connect,
                 stock_export, wait_for)
from selftests.job.faults import SETUP as TWO_GUESTS
from selftests.job.power_loss import MOUNT, format_drive, loops

NVMET = "/sys/kernel/config/nvmet"


def exports(node):
    found = node.run("nvwan -j export").json()["exports"]
    for export in found:
        for namespace in export["namespaces"]:
            namespace.pop("index_age_seconds", None)
    return {export["nqn"]: export for export in found}


def profiles(node):
    return [profile["name"] for profile in node.run("nvwan -j profile").json()["profiles"]]


def section(nqn, source, more=""):
    return (f"[export]\nnqn = {nqn}\n{source}\naddress = near\nallow = nqn.host\n"
            f"trusted-network = yes\n{more}\n")


def test_a_buffer_keeps_its_stream_through_a_reload_and_a_restart(lab):
    near, api, url = lab.near, Client(lab.near), "nvme+tcp://near/nqn.buffer"
    service = serve(near, section("nqn.buffer", "buffer = 2MiB"))
    api.settled()
    near.run(f"echo kept >in; nvwan send {url} in")
    reload(near, service, section("nqn.buffer", "buffer = 2MiB", "allow = nqn.second"))
    api.settled()
    service.kill()
    service = serve(near)
    api.settled()
    equal(exports(near)["nqn.buffer"]["allow"], ["nqn.host", "nqn.second"])
    equal(near.out(f"nvwan receive {url} --outage-time 5s"), "kept")
    reload(near, service, "")
    wait_for(lambda: not near.exists("/sys/block/*/nvwan_buffer"), "the end of the buffer")


def test_the_node_follows_the_file(lab):
    near, api = lab.near, Client(lab.near)
    drive, by_hand = ram_drive(near, MiB), ram_drive(near, MiB)
    near.run(f"mkdir tree; nvwan profile set mine; nvwan export add {by_hand} -n nqn.hand -a near "
             "--allow nqn.host --trusted-network")
    tree = section("nqn.tree", "directory = /tmp/tree")
    rest = (f"[profile]\nname = p\npeer = 203.0.113.0/24\n"
            f"[connection]\nnqn = {NQN}\naddress = far\n"
            + section("nqn.hand", f"device = {by_hand}"))
    service = serve(near, tree + section("nqn.drive", f"device = {drive}") + rest)
    fails(near, "nvwan serve", "already running")

    wait_log(service, f"connection {NQN}: ")
    assert not api.call("GET", "/healthz")["settled"]
    stock_export(lab.far, null_drive(lab.far))
    api.settled()
    equal((len(namespaces(near)), sorted(profiles(near))), (1, ["mine", "p"]))

    # As nvmetcli clears it. A service that looked half way would only update it.
    service.signal(signal.SIGSTOP)
    near.run(f"cd {NVMET}; rm ports/*/subsystems/nqn.drive subsystems/nqn.drive/allowed_hosts/*\n"
             "rmdir subsystems/nqn.drive/namespaces/* subsystems/nqn.drive")
    service.signal(signal.SIGCONT)
    wait_log(service, "export nqn.drive: made", 2)

    reload(near, service, "[profile]\nname = other\nrate = fast")
    assert "nothing changed: /etc/nvwan/nvwan.conf: line 3" in service.result.stderr
    reload(near, service, tree + "allow = nqn.second\n" + rest
           + section("nqn.drive", f"device = {drive}", "writable = yes"))
    api.settled()
    before = exports(near)
    equal(before["nqn.tree"]["allow"], ["nqn.host", "nqn.second"])
    assert not before["nqn.drive"]["namespaces"][0]["read_only"]
    assert "nqn.tree: removed" not in service.result.stderr

    lanes = controllers(near)
    service.kill()
    service = serve(near)
    api.settled()
    equal((exports(near), controllers(near)), (before, lanes))

    reload(near, service, "")
    equal(api.settled()["kept"], [])
    equal((list(exports(near)), profiles(near), controllers(near)), (["nqn.hand"], ["mine"], []))
    service.signal(signal.SIGTERM)
    service.wait()


@needs_speed
def test_plain_connections_are_tuned_and_lanes_scaled(lab):
    near = lab.near
    serve(near, "")
    stock_export(lab.far, null_drive(lab.far))
    stock_export(lab.far, null_drive(lab.far), nqn="nqn.plain")
    lab.link.set(rtt_ms=20, flow_mbit=10)
    stock_connect(near, lab.far.addr, "nqn.plain")
    disk, = near.glob("/sys/block/nvme*c*n1")
    wait_for(lambda: near.read(f"{disk}/queue/wbt_lat_usec") == "0", "tuning")

    connection = near.run(f"nvwan -j connect -a far -n {NQN}").json()
    near.start(f"dd if={connection['devices'][0]['path']} of=/dev/null bs=128k")
    wait_for(lambda: len(controllers(near)) > connection["lanes"], "more lanes", 60, 0.5)


@in_lab(TWO_GUESTS)
def test_a_job_is_resumed_after_a_power_cut(lab):
    near, api, size = lab.near, Client(lab.near), 12 * MiB
    drive, config = ram_drive(lab.far, size), "[service]\nallow-device = /dev/loop*"
    stock_export(lab.far, drive)
    format_drive(near, "spare", "out")
    target, = loops(near, "out")
    serve(near, config)
    source = api.call("POST", "/v1/connections", {"nqn": NQN, "address": "far"})["devices"][0]
    api.call("POST", "/v1/jobs", {"source": source["path"], "destination": target,
                                  "max_rate": paced(12_000_000).split()[1],
                                  "checkpoint_interval": "500ms"})
    flushed = wait_bytes(near, "flushed", 1)["flushed_bytes"]

    lab.reboot(near)
    near.run(MOUNT)
    spare, target = loops(near, "spare", "out")
    wait_log(serve(near, config), ": resumed")
    job, = near.run("nvwan -j job wait", timeout=90).json()["jobs"]
    assert job["resumed_bytes"] >= flushed, job
    equal(digest(near, target, size), digest(lab.far, drive))
    near.run(f"cmp -n {size} {spare} /dev/zero")
    equal(near.glob("/var/lib/nvwan/jobs/*"), [])
