# SPDX-License-Identifier: GPL-2.0
"""Replicas through power cuts of either end, and through any number of refreshes."""

import json
import os

from harness import equal
from harness.datasets import URL, listing
from harness.jobs import paced, wait_state
from harness.replicas import logged, wait_text
from harness.service import serve
from lab import NQN, MiB, Setup, wait_for

SETUP = Setup(guests=2, local_nvme=128 * MiB)
LONG = True
REFRESHES = int(os.environ.get("NVWAN_REFRESHES", 12))
MOUNT = """mount /dev/nvme0n1 /mnt; mkdir -p /mnt/state /mnt/log /mnt/tree
    mkdir -p /var/lib/nvwan /var/log/nvwan
    mount --bind /mnt/state /var/lib/nvwan; mount --bind /mnt/log /var/log/nvwan"""
OTHER = "nqn.2025-01.org.example:other"
ADD = f"nvwan export add /mnt/tree -n {NQN} -a far --allow-any >/dev/null"
FOLLOW = f"[fetch]\nsource = {URL}\ndestination = /mnt/tree\ndelete = yes\nlabel = soak\n"
# In KiB: the state, and what the tool's processes and the kernel's slabs hold for good.
HELD = """sync; echo 3 >/proc/sys/vm/drop_caches; du -sk /var/lib/nvwan | cut -f1
    du -sk /run/nvwan | cut -f1; awk '/SUnreclaim/ { print $2 }' /proc/meminfo
    for pid in $(pgrep ^nvwan); do cat /proc/$pid/status; done |
    awk '/RssAnon/ { sum += $2 } END { print sum + 0 }'"""
GROWTH_MAX = (64, 64, 4096, 1024)


def refresh(lab, first, count):
    lab.far.run(f"""for i in $(seq {first} {first + count - 1}); do
        echo $i >/mnt/new; mv /mnt/new /mnt/tree/$((i % 8)); {ADD}; done; sync""", 60 + 5 * count)
    last = first + count - 1
    wait_text(lab.near, f"/mnt/tree/{last % 8}", str(last), 120)
    wait_state(lab.near, "waiting", "up to date")
    equal(listing(lab.near, "/mnt/tree"), listing(lab.far, "/mnt/tree"))


def held(lab):
    wait_for(lambda: lab.far.run("pgrep -x nvwan-keeper", check=False).status,
             "old generations to go", 60, 1)
    return [list(map(int, node.out(HELD).split())) for node in lab.nodes]


def cut_the_sources_power(lab):
    """Under the follower, and under a plain fetch of another export."""
    near, far = lab.near, lab.far
    add = ADD.replace("/mnt/tree", "/mnt/large").replace(NQN, OTHER)
    far.run(f"mkdir /mnt/large; lab-random {12 * MiB} 1 | split -b 2M - /mnt/large/; sync; {add}")
    process = near.start(f"nvwan fetch {URL.replace(NQN, OTHER)} out {paced(8_000_000)}")
    wait_for(lambda: any(job["copied_bytes"] > MiB
                         for job in near.run("nvwan -j job").json()["jobs"]), "the first MiB", 60)
    lab.reboot(far)
    assert process.running
    far.run(f"{MOUNT}; {ADD}; {add}")
    process.wait(120)
    equal(listing(near, "out"), listing(far, "/mnt/large"))


def test_refreshes_and_fetches_go_on_through_power_cuts(lab):
    near, far, step = lab.near, lab.far, REFRESHES // 6
    for node in lab.nodes:
        node.run(f"mkfs.ext4 -qF /dev/nvme0n1; {MOUNT}; sync")
    far.run(ADD)
    serve(near, FOLLOW)
    refresh(lab, 0, step)
    cut_the_sources_power(lab)
    refresh(lab, step, step)
    lab.reboot(near)
    near.run(MOUNT)
    serve(near, FOLLOW)
    refresh(lab, 2 * step, step)
    early = held(lab)
    refresh(lab, 3 * step, REFRESHES - 3 * step)
    cycles = logged(near)
    bad = [json.dumps(entry) for entry in cycles if entry["result"] != "done"]
    assert cycles and not bad, "\n".join([f"{len(bad)} of {len(cycles)} cycles:", *bad])

    def has_not_grown():
        late = held(lab)
        print(f"# {len(cycles)} cycles; KiB held by near and far: {early}, and then {late}")
        return all(b - a <= most for before, after in zip(early, late)
                   for a, b, most in zip(before, after, GROWTH_MAX))
    # The kernel frees some of a removed device's memory only later.
    wait_for(has_not_grown, "memory and state to be as before", 60, 5)
