# SPDX-License-Identifier: GPL-2.0
"""Random changes to a tree, each round followed by a refresh and a fetch.

NVWAN_ROUNDS sets the number of rounds, and NVWAN_SEED the seed.
"""

import os
from pathlib import Path

from lab import NQN

MODEL = (Path(__file__).parents[1] / "guest/fetch_model.py").read_text()
ROUNDS = int(os.environ.get("NVWAN_ROUNDS", 24))
SEED = int(os.environ.get("NVWAN_SEED", 1))


def test_the_replica_equals_the_source_after_every_status_0(lab):
    # The source spans ext4, tmpfs, and an ext4 that keeps whole seconds.
    lab.near.run("""mkdir -p tree /mnt/top /mnt/memory /mnt/seconds /mnt/replica
        for name in top seconds replica; do truncate -s 128M $name.img; done
        mkfs.ext4 -q -I 256 top.img; mkfs.ext4 -q -I 128 seconds.img; mkfs.ext4 -q replica.img
        for name in top seconds replica; do
            mount -o loop $name.img /mnt/$name; rmdir /mnt/$name/lost+found
        done
        mount -t tmpfs none /mnt/memory; mkdir /mnt/top/memory /mnt/top/seconds""")
    result = lab.near.run("python3 -IS -", timeout=60 + 30 * ROUNDS,
                          stdin=f"{MODEL}\nModel({SEED}, {NQN!r}).run({ROUNDS})")
    print(f"# {result.stdout.strip()}", flush=True)
