# SPDX-License-Identifier: GPL-2.0
"""The examples of streams.rst, with a key and between two kernels."""

import re
from textwrap import dedent

from harness import equal
from harness.datasets import listing
from harness.syncs import need_tlshd
from lab import NQN, Setup, host

SETUP = Setup(guests=2)
USUAL_KERNELS = ["trixie-backports"]


def blocks(heading):
    page = (host.ROOT / "Documentation/streams.rst").read_text()
    section = re.split(r"\n.*\n===+\n", page.partition(heading + "\n")[2])[0]
    return [dedent(block) for block in re.findall(r"::\n\n((?:  .*\n|\n)+)", section)]


def run_example(lab, text):
    """Returns what the last command prints."""
    for word, value in (("\\\n", ""), ("HOSTNQN", lab.near.hostnqn), ("NQN", NQN),
                        ("ADDR", lab.far.addr), ("1TiB", "32MiB"), ("256MiB", "4MiB"),
                        ("/data/", ""), ("/scratch/", ""), ("/nvme", "/mnt")):
        text = text.replace(word, value)
    add, *parties = re.findall(r"^(\w+)# +(.*)", text, re.M)
    lab.far.run(add[1])
    lab.near.run("umask 077; cat >near.key", stdin=lab.far.read("near.key"))
    processes = [getattr(lab, node).start("bash -o pipefail", line) for node, line in parties]
    results = [process.wait() for process in processes]
    lab.far.run(f"nvwan export del -n {NQN}")
    return results[-1].stdout


def test_tar_and_frames(lab):
    near, far = lab.near, lab.far
    need_tlshd(lab)
    far.run("mkdir -p run7/a; lab-random 6000000 1 >run7/a/large; ln -s a run7/link\n"
            "find run7 -exec touch -h -d @1000000 {} +\n"
            "truncate -s 64M image; mkfs.ext4 -q image; mount image /mnt")
    near.run("mkdir run7")
    run_example(lab, *blocks("Send a tree through tar"))
    equal(listing(near, "run7"), listing(far, "run7"))

    detector, analysis, commands = blocks("Stream frames from an instrument")
    far.write("/tmp/detector.py", detector)
    near.write("/tmp/analysis.py", analysis)
    equal(run_example(lab, commands).splitlines(),
          [f"frame {number} has its peak at {number}" for number in range(100)])
