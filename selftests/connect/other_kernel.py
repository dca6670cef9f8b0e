# SPDX-License-Identifier: GPL-2.0
"""The kernel under test moves data with a peer that runs Debian 12's newest."""

from harness import Skip, equal, in_lab
from harness.datasets import URL, export, identical
from lab import MiB, Setup, digest, ram_drive, random_file
from lab.kernel import NEWEST

USUAL_KERNELS = ["trixie-backports", "6.1"]


def move_everything(lab):
    near, far = lab.near, lab.far
    if near.out("uname -r") == far.out("uname -r"):
        raise Skip("the peer runs this very kernel")
    lab.link.set(rtt_ms=20)
    far.run(f"mkdir tree; lab-random {3 * MiB} 1 | split -b 1100001 - tree/; ln -s aa tree/link")
    export(lab)
    near.run(f"nvwan fetch {URL} out")
    identical(lab, "out")

    drive, url = ram_drive(far, 6 * MiB), "nvme+tcp://far/nqn.drive"
    far.run(f"nvwan export add {drive} -n nqn.drive -a far --allow-any --writable")
    near.run(f"nvwan copy {url} pulled --lanes 2")
    equal(digest(near, "pulled"), digest(far, drive))
    near.run(f"nvwan copy {random_file(near, 'pushed', 6 * MiB, seed=2)} {url} --verify")
    equal(digest(far, drive), digest(near, "pushed"))
    equal({account["hostnqn"] for account in far.run("nvwan -j stat").json()["accounts"]},
          {near.hostnqn})


@in_lab(Setup(guests=2, far_kernel=NEWEST))
def test_as_near(lab):
    move_everything(lab)


@in_lab(Setup(guests=2, near_kernel=NEWEST))
def test_as_far(lab):
    move_everything(lab)
