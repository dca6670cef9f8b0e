# SPDX-License-Identifier: GPL-2.0
"""Seeded, malformed and out-of-range messages to every family."""

import os
from pathlib import Path

from lab import MiB, Setup, null_drive, ram_drive, random_file, stock_connect, stock_export
from selftests.drivers.copy_engine import client
from selftests.drivers.dataset import DATASET_CLIENT

SETUP = Setup(parallel=True)
FUZZER = (Path(__file__).parents[1] / "guest/fuzz.py").read_text()


def test_every_family_refuses_or_obeys(lab):
    near = lab.near
    near.run("modprobe -a nvwan nvwan_dataset; mount -t tmpfs -o size=16M none /mnt")
    # Profiles that are accepted get a live path to act on.
    stock_export(lab.far, null_drive(lab.far))
    stock_connect(near, lab.far.addr)
    random_file(near, "/mnt/in", MiB)
    drive = ram_drive(near, MiB)
    seed = int(os.environ.get("NVWAN_SEED", 1))
    client(lab, f"{DATASET_CLIENT}\n{FUZZER}\nfuzz({seed}, '{drive}')")
    near.run(f"nvwan show; nvwan profile; nvwan copy --force {drive} out; cmp {drive} out")
