# SPDX-License-Identifier: GPL-2.0
"""export, connect and tune over Soft-RoCE."""

from harness import equal, fails
from lab import (MiB, Setup, controllers, digest, null_drive, ram_drive, random_file,
                 stock_connect, stock_export, wait_for)

SETUP = Setup(guests=2, rails=2)
NQN = "nqn.2024-01.org.example:lab"
CONNECT = f"nvwan connect -t rdma -n {NQN}"


def test_bytes_are_identical_over_lanes(lab):
    near, far = lab.near, lab.far
    lab.link.add_rdma()
    drive = ram_drive(far, 4 * MiB)
    far.run(f"nvwan export add --writable {drive} -n {NQN} -a far --allow-any")
    export, = far.run(f"nvwan -j export add --writable {drive} -n {NQN} -t rdma -a far "
                      "--allow-any").json()["exports"]
    equal([(port["transport"], port["inline_bytes"]) for port in export["ports"]],
          [("tcp", 4 * MiB), ("rdma", 16384)])
    lab.link.set(rtt_ms=20)
    device = near.out(f"{CONNECT} -a far --lanes 2")
    near.run(f"nvwan tune {device} --lanes 3")
    equal(near.out("cat /sys/class/nvme/*/transport").split(), ["rdma"] * 3)
    equal(digest(near, device), digest(far, drive))
    random_file(near, "data", 4 * MiB, seed=2)
    near.run(f"nvwan copy data {device} --force")
    equal(digest(far, drive), digest(near, "data"))
    near.run(f"nvwan disconnect -n {NQN}")
    assert near.run(f"{CONNECT} -a far -j").json()["lanes"] >= 8
    near.run(f"nvwan disconnect -n {NQN}")
    equal(controllers(near), [])


def test_a_profile_sets_the_traffic_class(lab):
    near = lab.near
    lab.link.add_rdma()
    stock_export(lab.far, null_drive(lab.far), transport="rdma")
    near.run(f"nvwan profile set all --tos 8; nvwan profile set far --peer {lab.far.addr} --tos 96")
    trace = near.run(f"strace -e trace=write -s 999 {CONNECT} -a far --lanes 1").stderr
    assert ",tos=96" in trace, trace


def test_the_module_sizes_a_plain_connect(lab):
    near = lab.near
    lab.link.add_rdma()
    stock_export(lab.far, null_drive(lab.far), transport="rdma")
    lab.link.set(rtt_ms=40)
    near.run("modprobe nvwan")
    device = stock_connect(near, lab.far.addr, transport="rdma")
    path, = wait_for(lambda: [path for path in near.run("nvwan -j show").json()["paths"]
                              if path["mode"] == "wan"], "a long path")
    equal(path["transport"], "rdma")
    assert path["rtt_seconds"] >= 0.04 and path["window_bytes"] >= MiB, path
    readahead = f"/sys/block/{device.removeprefix('/dev/')}/queue/read_ahead_kb"
    wait_for(lambda: int(near.read(readahead)) >= 1024, "readahead")
    tuned, = near.run("nvwan -j tune").json()["disks"]
    equal((tuned["settings"], tuned["changed"]), ("wan", True))


def test_each_failure_names_its_cause(lab):
    near, far, plain = lab.near, lab.far, lab.rails[1]
    lab.link.add_rdma()
    export = (f"nvwan export add {null_drive(far)} -n {NQN} -t rdma --allow nqn.guest"
              " --trusted-network")
    fails(far, f"{export} -a far -a {plain.far.addr}",
          f"no RDMA device has the address {plain.far.addr}")
    fails(far, f"{export} -a {near.addr}", "not an address of this host")
    equal(far.glob("/sys/kernel/config/nvmet/[ps]*/*"), [])
    far.run(f"{export} -a far")
    for line, message in (
            (f"-a far -a {plain.far.addr} -q nqn.guest",
             f"no RDMA device leads to {plain.far.addr}"),
            (f"-a far -w {plain.near.addr}", f"no RDMA device has the address {plain.near.addr}"),
            ("-a far -s 4421", f"port 4421 of {far.addr} is closed"),
            ("-a far", "is not allowed")):
        fails(near, f"{CONNECT} {line}", message)
        equal(controllers(near), [])
