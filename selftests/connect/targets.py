# SPDX-License-Identifier: GPL-2.0
"""Two hosts that export under one NQN are never taken for one."""

from harness import equal, fails
from lab import NQN, controllers
from selftests.job.faults import SETUP as TWO_GUESTS

SETUP = TWO_GUESTS
MIXED = "different targets with one NQN"


def test_one_nqn_on_two_hosts(lab):
    """Near is a source too. Both drives have one identity, as those of cloned machines do."""
    near, far = lab.near, lab.far
    for node in (near, far):
        node.run(f"""mkdir tree; echo {node.name} >tree/who; yes {node.name} | head -c 1M >drive
            echo "0 2048 linear $(losetup -f --show drive) 0" | dmsetup create v -u LVM-clone
            dmsetup mknodes
            nvwan export add tree -n {NQN} -a {node.name} --allow-any
            nvwan export add /dev/mapper/v -n nqn.drive -a {node.name} --allow-any""")
    fails(near, "nvwan connect -a near -a far -n nqn.drive", MIXED)
    equal(controllers(near, "nqn.drive"), [])

    # With another client, far gives a controller ID that does not clash with near's.
    far.run(f"nvwan connect -a far -n {NQN}; nvwan connect -a far -n nqn.drive")
    near.run(f"nvwan connect -a near -n {NQN}")
    device = near.out("nvwan connect -a near -n nqn.drive")
    fails(near, f"nvwan fetch nvme+tcp://far/{NQN} out", MIXED)
    fails(near, "nvwan copy nvme+tcp://far/nqn.drive image", MIXED)
    near.run(f"nvwan copy {device} image; cmp drive image; nvwan disconnect -n {NQN}")
    equal(near.out(f"nvwan fetch nvme+tcp://far/{NQN} out >/dev/null; cat out/who"), "far")

    # nvme-cli lets the kernel join them.
    near.run(f"nvme connect -t tcp -a {far.addr} -s 4420 -n nqn.drive -g -G")
    fails(near, f"nvwan copy {device} image", MIXED)
    fails(near, f"nvwan copy --no-digest {device} image", MIXED)
