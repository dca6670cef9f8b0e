# SPDX-License-Identifier: GPL-2.0
"""Each bottleneck that the lab can make, seen from an end that cannot see the other."""

import time

from harness import cases, equal
from harness.observe import keep_scale_small
from lab import NQN, MiB, Setup, null_drive, slow_drive, stock_connect, stock_export
from lab.wait import Patience

SETUP = Setup(guests=2, cpus=1, memory=768 * MiB, local_nvme=96 * MiB)
NEEDS_SPEED = True
LOOKS = 10


def attach(lab, drive=None, **link):
    lab.far.run(f"nvwan export add --writable {drive or null_drive(lab.far)} "
                f"-n {NQN} -a far --allow-any")
    lab.link.set(**{"mbit": 60, "rtt_ms": 20, **link})
    return lab.near.out(f"nvwan connect -n {NQN} -a far --lanes 1")


def copy(lab, source, destination, options=""):
    lab.near.run(f"nvwan copy {source} {destination} --force --detach --length 64G {options}")


def named(node, bottleneck, warnings=()):
    """A transfer takes some seconds to settle, so the doctor may look a few times."""
    time.sleep(Patience.factor)
    for _ in range(LOOKS):
        result = node.run("nvwan -j doctor").json()
        seen, = result["paths"] or result["jobs"]
        failed = [check["check"] for check in seen.get("checks", ()) if check["state"] != "ok"]
        if (seen["bottleneck"], failed) == (bottleneck, list(warnings)):
            assert seen["evidence"] and seen["remedy"] and "warnings" not in result, result
            return seen
    raise AssertionError(f"expected {bottleneck} and warnings {warnings}, got {seen}")


def stop(lab):
    lab.link.set()
    lab.near.run("nvwan job cancel")


@cases("pull", "push")
def test_a_healthy_path_is_limited_by_the_network(lab, direction):
    ends = [attach(lab), null_drive(lab.near)]
    equal([path["bottleneck"] for path in lab.near.run("nvwan -j doctor").json()["paths"]],
          ["idle"])
    copy(lab, *(ends if direction == "pull" else ends[::-1]))
    seen = named(lab.near, "network")
    equal({check["check"] for check in seen["checks"]},
          {"damage", "digests", "mtu", "multipath", "bbr", "old-connection", "stock-peer", "loss",
           "tcp_mem", "tos"})
    named(lab.far, "network")
    assert "bottleneck network" in lab.near.out("nvwan show")
    text = lab.near.out("nvwan doctor")
    assert "warning" not in text and max(map(len, text.splitlines())) <= 80, text
    stop(lab)


@cases("source:far", "source:near", "destination:far", "destination:near")
def test_a_slow_drive(lab, where):
    role, node = where.split(":")
    drives = {one.name: slow_drive(one, 3) if one.name == node else null_drive(one)
              for one in lab.nodes}
    drives["far"] = attach(lab, drives["far"], mbit=200)
    lab.near.run("nvwan profile set p --window 4M")
    ends = [drives.pop(node), *drives.values()]
    copy(lab, *(ends if role == "source" else ends[::-1]))
    named(lab.near, f"{role}-drive")
    if node == "far":
        named(lab.far, f"{role}-drive")
    stop(lab)


def test_a_slow_drive_without_a_path(lab):
    copy(lab, null_drive(lab.near), slow_drive(lab.near, 10))
    named(lab.near, "destination-drive")
    stop(lab)


def test_loss(lab):
    copy(lab, attach(lab), null_drive(lab.near))
    lab.link.set(mbit=60, rtt_ms=50, loss=2)
    named(lab.near, "loss", ["loss"])
    named(lab.far, "loss", ["loss"])
    stop(lab)


def test_a_rate_cap_of_a_job_or_a_profile(lab):
    ends = attach(lab), null_drive(lab.near)
    copy(lab, *ends, "--max-rate 20M")
    assert "--max-rate" in named(lab.near, "rate-cap")["remedy"]
    lab.near.run("nvwan job cancel; nvwan profile set p --max-rate 20M")
    copy(lab, *ends)
    assert "profile" in named(lab.near, "rate-cap")["remedy"]
    stop(lab)


def test_the_memory_budget(lab):
    device = attach(lab, mbit=0)
    lab.near.write("/sys/module/nvwan/parameters/memory_budget", "8M")
    lab.link.set(rtt_ms=400)
    copy(lab, device, null_drive(lab.near))
    time.sleep(3 * Patience.factor)
    named(lab.near, "memory-budget")
    stop(lab)


@cases("stock-peer", "old-connection")
def test_a_small_window_scale(lab, cause):
    first = lab.near if cause == "stock-peer" else lab.far
    first.run("modprobe nvwan")
    keep_scale_small(*lab.nodes)
    stock_export(lab.far, null_drive(lab.far))
    lab.link.set(rtt_ms=200)
    # With digests the emulator would be slower than the window allows, on a busy machine.
    copy(lab, stock_connect(lab.near, lab.far.addr), null_drive(lab.near), "--no-digest")
    time.sleep(2 * Patience.factor)
    named(lab.near, cause, ["digests", cause])
    stop(lab)


def test_multipath_turned_off(lab):
    unload = """for m in nvme_tcp nvme_rdma nvme_fabrics nvmet_tcp nvmet_rdma nvmet nvme nvme_core
        do [ ! -d /sys/module/$m ] || rmmod $m; done"""
    lab.near.run(f"{unload}; modprobe nvme_core multipath=N")
    copy(lab, attach(lab, mbit=400, flow_mbit=40), null_drive(lab.near))
    named(lab.near, "multipath-off", ["multipath"])
    stop(lab)
    lab.reboot(lab.near)


def test_a_reader_that_asks_for_little(lab):
    lab.near.start(f"dd if={attach(lab, rtt_ms=60)} of=/dev/null bs=16k iflag=direct")
    named(lab.near, "application")
    named(lab.far, "application")


def test_settings_that_would_hurt(lab):
    near = lab.near
    near.run("modprobe nvme; until [ -e /dev/nvme0n1 ]; do sleep 0.1; done")
    near.run(f"nvwan copy /dev/nvme0n1 {attach(lab)} --detach --max-rate 8M")
    near.write("/sys/kernel/nvwan/defaults/congestion_control", "cubic")
    near.run("nvwan profile set p --window 64M")
    near.sysctl("net.ipv4.tcp_mem", "4096 8192 16384")
    # A guest has one node, so files of the test's own stand in for the devices' numbers.
    near.run(f"""echo 0 >zero; echo 1 >one
        mount --bind zero /sys/class/net/wan0/device/../numa_node
        mount --bind one /sys/class/nvme/nvme0/numa_node
        ip route add {lab.far.addr} dev wan0 mtu 1500""")
    named(near, "rate-cap", ["numa", "mtu", "bbr", "tcp_mem"])
    text = near.out(f"nvwan doctor; ip route del {lab.far.addr}")
    assert "wan0 is on node 0, and nvme0n1 on node 1" in text, text
    stop(lab)


def test_an_address_is_closed_filtered_or_behind_a_black_hole(lab):
    near, far = lab.near, lab.far

    def state(options):
        seen, = near.run(f"nvwan -j doctor {options}").json()["addresses"]
        return seen["state"], seen["evidence"]

    stock_export(far, null_drive(far))
    stock_export(far, addr=far.addr6)
    lab.link.set(rtt_ms=10)
    for name in ("far", "far6"):
        verdict, evidence = state(f"-a {name}")
        assert verdict == "open" and "9000 bytes" in evidence, evidence
    equal(state("-a far -s 4421")[0], "closed")
    equal(state("-a 198.51.100.1")[0], "unreachable")

    far.run("ip rule add ipproto tcp sport 4421 blackhole")
    filtered = near.start("nvwan doctor -a far -s 4421")
    # A bucket drops each packet that is larger than itself, without a word.
    near.run("tc qdisc add dev wan0 parent 2:1 handle 9: tbf rate 1gbit burst 1600 limit 1m")
    equal(state("-a far"),
          ("mtu-black-hole", "packets of 9000 bytes vanish, and those of 1500 arrive"))
    assert "state filtered" in filtered.wait().stdout
    far.run("ip rule del ipproto tcp sport 4421 blackhole")
    near.run("tc qdisc del dev wan0 parent 2:1")
