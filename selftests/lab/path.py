# SPDX-License-Identifier: GPL-2.0
"""The lab's own commands, link and fixtures, in one guest."""

import signal
import time

from harness import cases, equal, raises
from lab import (CommandFailed, MiB, Setup, Timeout, controllers, digest, null_drive, ram_drive,
                 slow_drive, stock_connect, stock_export, wait_for)

SETUP = Setup(rails=2, local_nvme=16 * MiB)
USUAL_KERNELS = ["6.1"]


def test_command_reports_status_and_both_streams(lab):
    result = lab.near.run("cat; echo no >&2; exit 3", stdin="yes" * 100000, check=False)
    equal((result.status, result.stdout, result.stderr), (3, "yes" * 100000, "no\n"))
    with raises(CommandFailed, "status 1"):
        lab.near.run("false; true")
    with raises(CommandFailed, "No such file"):
        lab.near.read("/missing")


def test_hung_command_times_out(lab):
    with raises(Timeout, "sleep 100"):
        lab.near.run("sleep 100", timeout=0.2)


def test_background_command_takes_signals(lab):
    process = lab.far.start("echo up; sleep 100")
    wait_for(lambda: process.result.stdout)
    assert process.running
    process.signal(signal.SIGTERM)
    equal(process.wait(check=False).status, 128 + signal.SIGTERM)


def test_link_changes_while_running(lab):
    lab.link.set(mbit=100, rtt_ms=200)
    assert lab.link.ping(1) >= 200
    lab.link.set(loss=100)
    equal(lab.near.run("ping -c 1 -W 0.3 far", check=False).status, 1)
    lab.link.reset()
    lab.near.run("ping -c 1 -M do -s 8900 far6")
    shaping = lab.far.out("tc qdisc show dev wan0")
    assert not any(word in shaping for word in ("delay", "loss", "rate")), shaping


def test_rails_are_cut_one_at_a_time(lab):
    def answering():
        return [lab.near.run(f"ping -c 1 -W 0.5 {rail.far.addr}", check=False).status == 0
                for rail in lab.rails]

    lab.rails[1].set(rtt_ms=50)
    lab.rails[1].cut()
    equal(answering(), [True, False])
    lab.rails[1].restore()
    assert lab.rails[1].ping(1) >= 50
    lab.rails[1].cut()
    lab.reset()
    equal(answering(), [True, True])


def test_caps_hold_back_a_connection_and_a_drive(lab):
    def seconds_to_read(device):
        start = time.monotonic()
        lab.near.run(f"dd if={device} of=/dev/null bs=1M count=4 iflag=direct")
        return time.monotonic() - start

    assert seconds_to_read(slow_drive(lab.near, 4)) > 0.9
    lab.link.set(rtt_ms=2, flow_mbit=16)
    stock_export(lab.far, null_drive(lab.far))
    assert seconds_to_read(stock_connect(lab.near, lab.far.addr, options="-i 1")) > 1.8
    lab.reset()
    assert "fq" not in lab.far.out("tc qdisc show dev wan0")


@cases("addr", "addr6")
def test_stock_stack_carries_a_drive(lab, family):
    address = getattr(lab.far, family)
    drive = ram_drive(lab.far, 2 * MiB)
    stock_export(lab.far, drive, addr=address, hosts=[lab.near.hostnqn])
    remote = digest(lab.near, stock_connect(lab.near, address))
    equal(remote, digest(lab.far, drive))
    assert remote != digest(lab.far, ram_drive(lab.far, 2 * MiB, seed=2))


def test_reset_leaves_only_the_local_drive(lab):
    near = lab.near
    before = near.read("/proc/sys/net/ipv4/tcp_rmem")
    near.sysctl("net.ipv4.tcp_rmem", "4096 8192 16384")
    stock_export(lab.far, ram_drive(lab.far, seed=None), null_drive(lab.far))
    device = stock_connect(near, lab.far.addr)
    near.run(f"mkfs.ext4 -q {device}; mount {device} /mnt")
    near.run(f"dmsetup create top --table '0 2048 linear {ram_drive(near, MiB)} 0'")
    holder = near.start("cd /mnt; sleep 100")

    lab.reset()
    assert not holder.running
    equal(controllers(near), [])
    equal(near.glob("/sys/kernel/config/nvmet/*/* /sys/block/dm-* /sys/block/nullb*"), [])
    wait_for(lambda: not near.out("losetup"), "loop devices to go")
    equal(near.glob("/dev/nvme*n*"), ["/dev/nvme0n1"])
    equal(near.read("/proc/sys/net/ipv4/tcp_rmem"), before)
