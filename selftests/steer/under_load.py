# SPDX-License-Identifier: GPL-2.0
"""Lanes and rails change under a running copy."""

import signal

from harness import equal, needs_speed
from lab import (NQN, GiB, MiB, Setup, controllers, null_drive, ram_drive, stock_connect,
                 stock_export, wait_for)

SETUP = Setup(rails=2)
USUAL_KERNELS = ["6.12"]


def connect(lab, drive, rails, options=""):
    addresses = " ".join(f"-a {rail.far.addr}" for rail in rails)
    lab.far.run(f"nvwan export add --writable {drive} -n {NQN} {addresses} --allow-any")
    return lab.near.out(f"nvwan connect -n {NQN} {addresses} {options}")


def shown(lab):
    [connection] = lab.near.run("nvwan show -j").json()["connections"]
    return connection


def wait_states(lab, *states):
    wait_for(lambda: tuple(rail["state"] for rail in shown(lab)["rails"]) == states,
             f"rails that are {states}", timeout=60, interval=0.5)


def written(lab, drive):
    return int(lab.near.read(f"/sys/block/{drive.removeprefix('/dev/')}/stat").split()[6]) * 512


def wait_progress(lab, drive, amount=4 * MiB):
    goal = written(lab, drive) + amount
    wait_for(lambda: written(lab, drive) >= goal, f"more data on {drive}", interval=0.25)


def cancel(copy):
    assert copy.running, copy.result
    copy.signal(signal.SIGINT)
    assert "cancelled" in copy.wait(check=False).stderr


def test_bytes_are_identical_across_a_cut(lab):
    for rail in lab.rails:
        rail.set(mbit=40, rtt_ms=10)
    source, target = ram_drive(lab.near, 128 * MiB), ram_drive(lab.far, 128 * MiB, seed=None)
    device = connect(lab, target, lab.rails, "--lanes 2")
    wait_states(lab, "up", "up")
    copy = lab.near.start(f"nvwan copy {source} {device}")
    wait_progress(lab, target)

    lab.rails[0].cut()
    wait_states(lab, "down", "up")
    wait_progress(lab, target)
    assert copy.running
    for rail in lab.rails:
        rail.set(rtt_ms=10)
    copy.wait()
    lab.near.run(f"cmp {source} {target}")
    wait_states(lab, "up", "up")


def test_lossy_rail_is_left_and_taken_back(lab):
    for rail in lab.rails:
        rail.set(mbit=100, rtt_ms=10)
    target = null_drive(lab.near, 2048 * GiB)
    device = connect(lab, null_drive(lab.far), lab.rails, "--lanes 2")
    wait_states(lab, "up", "up")
    copy = lab.near.start(f"nvwan copy {device} {target} --force")
    wait_progress(lab, target)

    lab.rails[1].set(mbit=100, rtt_ms=10, loss=20)
    wait_states(lab, "up", "left")
    assert "state left" in lab.near.out("nvwan show")
    wait_for(lambda: [rail["live"] for rail in shown(lab)["rails"]] == [2, 0], "lanes to move")
    lab.rails[1].set(mbit=100, rtt_ms=10)
    wait_states(lab, "up", "up")
    wait_for(lambda: [rail["lanes"] for rail in shown(lab)["rails"]] == [1, 1], "lanes to spread")
    wait_progress(lab, target)
    cancel(copy)


@needs_speed
def test_lanes_grow_under_a_cap_until_set_by_hand(lab):
    lab.link.set(rtt_ms=10, flow_mbit=8)
    source, target = ram_drive(lab.far, 512 * MiB), ram_drive(lab.near, 512 * MiB, seed=None)
    device = connect(lab, source, [lab.link])
    first = shown(lab)["wanted"]
    copy = lab.near.start(f"nvwan copy {device} {target}")
    # More than one trial adds, so the first was judged and kept.
    wait_for(lambda: len(controllers(lab.near)) > 2 * first, "more lanes", 120, interval=0.5)

    lab.near.run(f"nvwan tune {device} --lanes 3")
    wait_for(lambda: len(controllers(lab.near)) == 3, "three lanes")
    wait_progress(lab, target, 48 * MiB)
    assert copy.running
    lab.link.set(rtt_ms=10)
    copy.wait()
    equal((len(controllers(lab.near)), shown(lab)["auto"]), (3, False))
    lab.near.run(f"cmp {source} {target}")


def test_show_has_the_rails_of_a_stock_connection(lab):
    stock_export(lab.far, null_drive(lab.far))
    port = stock_export(lab.far, addr=lab.rails[1].far.addr)
    for rail in lab.rails:
        stock_connect(lab.near, rail.far.addr)
    equal([(rail["address"], rail["state"], rail["lanes"]) for rail in shown(lab)["rails"]],
          [(rail.far.addr, "up", 1) for rail in lab.rails])
    lab.far.run(f"rm {port}/subsystems/{NQN}")
    wait_states(lab, "up", "down")
