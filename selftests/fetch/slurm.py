# SPDX-License-Identifier: GPL-2.0
"""The Slurm example of fetching.rst, on two nodes that share a directory by NFS."""

import re
from pathlib import Path

from harness import Skip, equal
from harness.datasets import URL, export, listing
from lab import MiB, Setup, host, nfs, slurm
from lab.extras import add_packages

SETUP = Setup(guests=2)
USUAL_KERNELS = ["6.12"]
LIMIT = 12 * MiB
# Each shard gets half of the tree, which is still more than the limit.
LARGE, SMALL = 14 * MiB, 20 * 5000
# The prolog runs in the task's cgroup, and the epilog while that still exists.
HOOKS = {
    "TaskProlog": "cut -d : -f 3 /proc/self/cgroup >/tmp/cgroup",
    "TaskEpilog": "cd /sys/fs/cgroup$(sed 's|/step_.*||' /tmp/cgroup) &&\n"
                  "grep . memory.max memory.peak memory.events >/tmp/memory",
}


def example():
    """The page's command for two nodes in place of its number, and its directory."""
    page = (host.ROOT / "Documentation/fetching.rst").read_text()
    command, = re.findall(r"^ +(srun .*)", page.replace("\\\n", ""), re.M)
    nodes = re.search(r"-N (\d+)", command)[1]
    directory = Path(re.search(r"URL (/\S+)", command)[1])
    # The test sets its own limit.
    command = re.sub(r" --mem[= ]\S+", "", command)
    return re.sub(rf"(-N |/){nodes}\b", r"\g<1>2", command).replace("URL", URL), directory


def memory_of_job(node):
    """Its cgroup's memory.max and memory.peak, and each count of memory.events."""
    return {name: int(value)
            for name, value in re.findall(r"^(\S+)[: ](\d+)$", node.read("/tmp/memory"), re.M)}


def test_shards_on_two_nodes_under_a_memory_limit(lab):
    if lab.kernel.system != Path("/") or not lab.kernel.has("NFSD_V4"):
        raise Skip("it needs this machine's programs, and a kernel with an NFS server")
    near, far = lab.near, lab.far
    command, directory = example()
    add_packages(lab, (*slurm.PACKAGES, *nfs.PACKAGES))
    nfs.share_directory(lab, str(directory.parent))
    for node in lab.nodes:
        for hook, script in HOOKS.items():
            node.run(f"cat >{hook}; chmod +x {hook}", stdin=f"#!/bin/sh\n{script}\n")
    slurm.start_slurm(lab, f"DefMemPerNode={LIMIT // MiB}\n"
                      + "".join(f"{hook}=/tmp/{hook}\n" for hook in HOOKS))
    far.run(f"""for i in 1 2; do
            mkdir -p tree/$i; lab-random {LARGE} $i >tree/$i/large
            lab-random {SMALL} 1$i | split -b 5000 - tree/$i/
        done
        ln tree/1/aa tree/2/link; ln -s 1/large tree/symlink; chmod 750 tree/2""")
    export(lab)

    near.run(command)
    equal(listing(far, f"{nfs.STORE}/{directory.name}"), listing(far, "tree"))
    for node in lab.nodes:
        transfer, = node.run("nvwan -j log").json()["transfers"]
        assert transfer["result"] == "done" and transfer["copied_bytes"] > LIMIT, transfer
        memory = memory_of_job(node)
        equal((memory["memory.max"], memory["memory.events:oom_kill"]), (LIMIT, 0))
        assert memory["memory.peak"] > 0, memory
    lab.check()
    lab.close()
