# SPDX-License-Identifier: GPL-2.0
"""Both ends count exactly what was done."""

from collections import Counter

from harness import cases, equal
from harness.observe import SYSFS
from lab import NQN, KiB, MiB, Setup, controllers, ram_drive, wait_for

SETUP = Setup(guests=2, rails=2)
# Who, which namespace, in which direction, the size of a command, and how many.
MIX = (("near", 1, "read", 4 * KiB, 7), ("near", 1, "write", 64 * KiB, 3),
       ("near", 2, "read", 128 * KiB, 2), ("far", 1, "read", 512, 5),
       ("far", 2, "write", 8 * KiB, 11), ("far", 2, "read", 32 * KiB, 1))


def counted(node):
    """By role, host, NSID, direction and count."""
    counts = Counter()
    for account in node.run("nvwan -j stat").json()["accounts"]:
        equal(account["subsysnqn"], NQN)
        host = account.get("hostnqn", f"nqn.{node.name}").removeprefix("nqn.")
        for op in ("read", "write"):
            seen = account[op] | {"timed": sum(account[op]["latency_buckets"])}
            for name in ("bytes", "commands", "errors", "timed", "in_flight_bytes"):
                counts[account["role"], host, account["nsid"], op, name] += seen[name]
    return counts


def both_ends(lab):
    return counted(lab.near) + counted(lab.far)


def expect(lab, expected):
    counts = both_ends(lab)
    equal({"too many": counts - expected, "too few": expected - counts},
          {"too many": {}, "too few": {}})


def settled(lab):
    """Once the partition scans are over, both ends have seen the same."""
    def agree():
        counts = both_ends(lab)
        sides = [{key[1:]: value for key, value in counts.items() if key[0] == role}
                 for role in ("host", "target")]
        scanned = {key[:2] for key in sides[0]}
        return counts if len(scanned) == 4 and sides[0] == sides[1] else None
    return wait_for(agree, "both ends to agree")


def run_mix(lab, devices):
    expected, scripts = Counter(), {"near": [], "far": []}
    for who, nsid, op, size, count in MIX:
        device = devices[who][nsid - 1]
        ends = (f"if={device} of=/dev/null iflag" if op == "read" else
                f"if=/dev/zero of={device} oflag")
        scripts[who].append(f"dd {ends}=direct bs={size} count={count}")
        for role in ("host", "target"):
            expected.update({(role, who, nsid, op, name): value for name, value in
                             (("bytes", size * count), ("commands", count), ("timed", count))})
    for process in [getattr(lab, who).start("\n".join(lines)) for who, lines in scripts.items()]:
        process.wait()
    return expected


@cases("tcp", "rdma")
def test_a_known_mix_from_two_hosts(lab, transport):
    near, far = lab.near, lab.far
    if transport == "rdma":
        lab.link.add_rdma()
    drives = " ".join(ram_drive(far, MiB) for _ in range(2))
    far.run(f"nvwan export add --writable {drives} -t {transport} -n {NQN} -a far --allow-any")
    devices = {node.name: node.out(f"nvwan connect -t {transport} -n {NQN} -a far "
                                   f"-q nqn.{node.name} --lanes {lanes}").split()
               for node, lanes in ((near, 2), (far, 1))}
    near.run("nvwan tune --lanes 2")
    expected = settled(lab) + run_mix(lab, devices)
    expect(lab, expected)

    for name in controllers(near):
        near.write(f"/sys/class/nvme/{name}/reset_controller", 1)
    near.run("nvwan tune --lanes 1")
    expect(lab, expected)
    expected += run_mix(lab, devices)

    # Passthrough commands count too. The second lies beyond the end.
    read = f"nvme read {devices['near'][0]} -c 1 -z 1024 -d /dev/null"
    near.run(f"{read} -s 0; ! {read} -s 99999")
    for role in ("host", "target"):
        expected.update({(role, "near", 1, "read", name): value for name, value in
                         (("bytes", 1024), ("commands", 2), ("errors", 1))})
    # Only a 6.1 host takes a start time for them.
    expected["host", "near", 1, "read", "timed"] += lab.kernel.series == "6.1"
    expected["target", "near", 1, "read", "timed"] += 1
    expect(lab, expected)

    path, = near.run("nvwan -j stat").json()["paths"]
    equal(path["reconnects"], 2)
    near.run(f"nvwan disconnect -n {NQN}")
    expect(lab, expected)
    for node, role in ((near, "host"), (far, "target")):
        equal(int(node.read(f"{SYSFS}/{role}/write_bytes")),
              sum(value for key, value in expected.items() if key[0] == role
                  and key[3:] == ("write", "bytes") and (role == "target" or key[1] == "near")))
