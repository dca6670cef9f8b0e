# SPDX-License-Identifier: GPL-2.0
"""tools/bench/dtn, run on near as an operator would, with far behind ssh."""

import json
import signal
import sys

from bench.movers import NQN
from harness import cases, equal, fails
from lab import GiB, Setup, controllers, host, wait_for
from lab.stock import NVMET

SETUP = Setup(guests=2, cpus=1, memory=2 * GiB)
USUAL_KERNELS = ["6.12"]
DTN = ("/lab/share/tools/bench/dtn --ssh 'dbclient -y -y -i /tmp/key root@far' -a 192.0.2.2 "
       "--gbit 0.1 --source-dir /tmp --target-dir /mnt -r 1 --no-plots")


def serve_ssh(lab):
    with host.locked(host.SHARE / "tools.lock"):
        host.run("rsync", "-r", "--exclude=__pycache__", "--chmod=a+rx", "tools/bench", "tools/lab",
                 f"{host.SHARE}/tools")
        # The guests cannot write there, and would compile it all at every start.
        host.run(sys.executable, "-m", "compileall", "-q", f"{host.SHARE}/tools")
    key = lab.near.out("dropbearkey -t ed25519 -f key | grep ^ssh-")
    lab.far.run(f"mkdir -p -m 700 /root/.ssh; echo {key} >/root/.ssh/authorized_keys\n"
                "chmod go= /root /root/.ssh/*; echo /bin/bash >/etc/shells\n"
                "dropbearkey -t ed25519 -f hostkey\n"
                "echo 'PATH=/lab/bin:$PATH' >/root/.bashrc")
    lab.far.start("dropbear -F -E -r hostkey -P /tmp/pid")
    wait_for(lambda: lab.far.out("ss -Hltn sport = 22"), "dropbear")


def state(lab):
    return [(node.glob(f"{NVMET}/*/* /sys/class/nvme/* /mnt/* /var/lib/nvwan/exports/* "
                       "/tmp/nvwan-bench* /tmp/tmp.*"), node.out("ss -Hltn | sort"),
             node.out("cd /proc/sys/net/ipv4; cat tcp_?mem tcp_congestion_control"))
            for node in lab.nodes]


@cases("tcp", "rdma", in_turn=True)
def test_it_gives_figures_and_leaves_nothing(lab, transport):
    serve_ssh(lab)
    if transport == "rdma":
        lab.link.add_rdma()
    lab.link.set(mbit=100, rtt_ms=4)
    before = state(lab)
    # Neither refusal depends on the transport.
    if transport == "tcp":
        fails(lab.near, f"{DTN} -c nvwan --scale 1000 file", "near: /mnt has .* lower --scale")
        fails(lab.near, f"{DTN} --source-dir '/a b'", "not an absolute path", status=2)
    lab.near.run(f"{DTN} -t {transport} -c nvwan -c tuned -c rsync --scale 0.008 file", 400)
    rate, cpu = json.loads(lab.near.read("/tmp/dtn.json"))["results"]
    equal(set(rate["figures"]), {"nvwan", "tuned"} | ({"rsync"} if transport == "tcp" else set()))
    assert all(0 < figure < 100 for figure in rate["figures"].values()), rate
    assert rate["transport"] == transport and min(cpu["figures"].values()) > 0, cpu
    equal(state(lab), before)

    lab.link.set(mbit=1, rtt_ms=4)
    script = lab.near.start(f"{DTN} -t {transport} -c tuned --scale 0.008 file")
    wait_for(lambda: controllers(lab.near, NQN), "a connection", timeout=90, interval=0.5)
    script.signal(signal.SIGHUP)
    lab.link.set()
    equal(script.wait(200, check=False).status, 130)
    equal(state(lab), before)
