# SPDX-License-Identifier: GPL-2.0
"""What sites do: memory cgroups, VRFs, and connections that nvme-cli made with options."""

from contextlib import contextmanager

from harness import equal, fails
from harness.jobs import paced, wait_bytes, wait_state
from harness.observe import sockets
from lab import (NQN, MiB, Setup, controllers, digest, null_drive, ram_drive, stock_connect,
                 stock_export, wait_for)
from selftests.connect.lanes import each_lane

SETUP = Setup(rails=2)
GROUP = "/sys/fs/cgroup/job"
IN_GROUP = f"echo $$ >{GROUP}/cgroup.procs;"
FAR = "198.51.100.2"


def charged_for_unsent_writes(lab):
    near = lab.near
    near.run(f"{IN_GROUP} nvme connect -t tcp -a {lab.far.addr} -s 4420 -n {NQN} -k 60")
    wait_for(lambda: near.exists("/dev/nvme0n1"), "the device")
    lab.link.cut()
    writer = near.start("dd if=/dev/zero of=/dev/nvme0n1 bs=1M count=1 oflag=direct")
    wait_for(lambda: near.out("ss -Htn | awk '$3 > 8192'"), "data in a socket")
    # The kernel brings these figures up to date every two seconds.
    charged = int(near.out(f"sleep 3; sed -n 's/^sock //p' {GROUP}/memory.stat"))
    lab.link.restore()
    writer.wait()
    near.run(f"nvme disconnect -n {NQN}")
    return charged


def test_a_job_in_a_memory_cgroup_does_not_pay_for_the_window(lab):
    near, drive = lab.near, ram_drive(lab.far, 24 * MiB)
    near.run(f"""mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir {GROUP}; modprobe nvme-tcp""")
    stock_export(lab.far, null_drive(lab.far), inline_size=MiB)
    assert charged_for_unsent_writes(lab) > 0
    near.run(f"rmdir {GROUP}; mkdir {GROUP}; modprobe nvwan")
    equal(charged_for_unsent_writes(lab), 0)

    lab.far.run(f"nvwan export add {drive} -n nqn.big -a far -s 4421 --allow-any")
    lab.link.set(rtt_ms=100)
    copy = ram_drive(near, 24 * MiB, seed=None)
    near.run(f"echo 12M >{GROUP}/memory.max; {IN_GROUP} "
             f"nvwan copy nvme+tcp://far:4421/nqn.big {copy} --lanes 1")
    equal(digest(near, copy), digest(lab.far, drive))
    equal(near.out(f"grep oom_kill.0 {GROUP}/memory.events; rmdir {GROUP}"), "oom_kill 0")


@contextmanager
def vrfs(lab):
    """Both nodes get an address that only their VRF "science" can reach."""
    for node in (lab.near, lab.far):
        node.run(f"""modprobe -a vrf macvlan; ip link add science up type vrf table 10
            ip link add site0 link wan0 master science up type macvlan
            ip address add 198.51.100.{node.number}/24 dev site0""")
    lab.near.run("mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup")
    yield
    lab.near.run(f"nvwan disconnect -n {NQN}")
    for node in (lab.near, lab.far):
        node.run("ip link del site0; ip link del science")


def test_every_lane_stays_in_its_vrf(lab):
    near, far, drive = lab.near, lab.far, ram_drive(lab.far, 4 * MiB)
    export = f"nvwan export add {drive} -n {NQN} -a {FAR} --allow-any"
    connect = f"nvwan connect -n {NQN} -a {FAR} --lanes 1"
    with vrfs(lab):
        fails(far, export, "ip vrf exec science")
        far.run(f"ip vrf exec science {export}")
        fails(near, connect, "VRF science has a route to it: try -f science")
        for command in (connect, f"{connect} -f science", f"ip vrf exec science {connect}"):
            fails(near, f"{command} -w 198.51.100.1", "is in VRF science: give -f science instead")
        fails(near, f"{connect} -f absent", "no interface 'absent'")
        fails(near, f"{connect} -f science -t rdma", "-f is for TCP", 2)
        equal([near.run(f"nvwan -j doctor -a {FAR} {option}").json()["addresses"][0]["state"]
               for option in ("", "-f science")], ["other-vrf", "open"])

        # The supervisor makes a lost connection again.
        job = near.start(f"nvwan copy nvme+tcp://{FAR}/{NQN} out -f site0 {paced(8_000_000)}")
        wait_bytes(near, "copied", 1)
        lane, = controllers(near)
        near.write(f"/sys/class/nvme/{lane}/ctrl_loss_tmo", 0)
        lab.link.cut()
        wait_state(near, "waiting", "connecting again", timeout=90)
        lab.link.restore()
        job.wait()
        equal(digest(near, "out"), digest(far, drive))

        device = near.out(f"ip vrf exec science {connect}")
        fails(near, f"nvwan copy nvme+tcp://{FAR}/{NQN} out -f site0", "connected through science")
        near.run(f"nvwan tune {device} --lanes 2")
        equal(["host_iface=science" in text for text in each_lane(lab, "address")], [True] * 2)
        rail, = near.run("nvwan -j show").json()["connections"][0]["rails"]
        equal((rail["interface"], rail["live"]), ("science", 2))
        near.run("echo 1 | tee /sys/class/nvme/*/reset_controller")
        equal(digest(near, device), digest(far, drive))


def test_interfaces_make_rails(lab):
    stock_export(lab.far, null_drive(lab.far), addr="0.0.0.0")
    connect = f"nvwan connect -n {NQN} -a far -a {lab.rails[1].far.addr} -f wan0 -f wan1"
    fails(lab.near, f"{connect} -f lo", "once for each rail", 2)
    lab.near.run(f"{connect} --lanes 2")
    equal([text.split("host_iface=")[1][:4] for text in each_lane(lab, "address")],
          ["wan0", "wan1"])
    for name in ("'wan0 wan1'", "wan0,tls", "''", 16 * "x"):
        fails(lab.near, f"nvwan connect -n {NQN} -a far -f {name}", "not the name of one", 2)


def test_a_job_does_not_join_lanes_on_other_interfaces(lab):
    near, copy = lab.near, f"nvwan copy nvme+tcp://far/{NQN} out"
    stock_export(lab.far, ram_drive(lab.far, MiB))
    stock_connect(near, lab.far.addr)
    fails(near, f"{copy} -f wan0", "already connected through whatever the route is")
    equal((len(controllers(near)), near.exists("out")), (1, False))
    assert "also has lanes" in near.run(f"nvwan connect -n {NQN} -a far -f wan0").stderr
    near.run(copy)


def test_lanes_inherit_what_nvme_cli_was_given(lab):
    near = lab.near
    near.run("modprobe nvwan")
    stock_export(lab.far, ram_drive(lab.far, MiB))
    device = stock_connect(near, lab.far.addr, options="-f wan0 --tos 32 --ctrl-loss-tmo -1")
    first = controllers(near)
    # The copy replaces the controller, which has no digests.
    near.run(f"echo 7 >/sys/class/nvme/{first[0]}/fast_io_fail_tmo\n"
             f"nvwan copy {device} out; nvwan tune {device} --lanes 2")
    assert first[0] not in controllers(near)
    equal(["host_iface=wan0" in text for text in each_lane(lab, "address")], [True] * 2)
    equal(each_lane(lab, "ctrl_loss_tmo") + each_lane(lab, "fast_io_fail_tmo"),
          ["off", "off", "7", "7"])
    equal({one.tos for one in sockets(near)}, {32})

    def tos_check():
        path, = (path for path in near.run("nvwan -j doctor").json()["paths"]
                 if path["role"] == "host")
        return next(check["state"] for check in path["checks"] if check["check"] == "tos")

    equal(tos_check(), "ok")
    stock_export(lab.far, null_drive(lab.far), nqn="nqn.other")
    stock_connect(near, lab.far.addr, "nqn.other", options="--tos 64")
    equal(tos_check(), "warning")
