# SPDX-License-Identifier: GPL-2.0
"""A sync in each direction, through a real sshd and tlshd."""

import base64
import json
import shlex

from harness import cases, equal, fails, usual_kernels
from harness.datasets import DIRECTORY, FILE, SYMLINK, Entry, image, listing
from harness.jobs import paced, wait_bytes, wait_state
from harness.syncs import ends, prepare, wait_clean
from lab import MiB, Setup

SETUP = Setup(guests=2)
USUAL_KERNELS = ["trixie-backports"]
MARKER = "PAYLOAD-IN-CLEAR"
AWKWARD = f"""mkdir -p tree/a/b tree/empty tree/'sp ace'; cd tree
    yes {MARKER} | head -c {8 * MiB + 7} >large; : >nothing; ln large a/hard; ln -s ../none a/link
    truncate -s 3M sparse; echo end >>sparse
    for name in 'new
line' -dash '$(id)' "$(printf 'bad\\377')" 'é\\'; do echo "$name" >"a/b/$name"; done
    chmod 400 sparse; chmod 750 a .; touch -d 2001-02-03 a/b nothing"""
FIREWALL = """nft -f - <<EOF
table inet near { chain input { type filter hook input priority 0
    iifname wan0 tcp flags & (syn | ack) == syn drop; }; }
EOF"""


def same(sender, receiver, copy="copy"):
    equal(sorted(set(listing(sender, "tree")) ^ set(listing(receiver, copy))), [])


@usual_kernels("trixie", "trixie-backports")
@cases("pull", "push")
def test_a_tree_arrives_exact_and_encrypted(lab, direction):
    prepare(lab)
    sender, receiver, sync = ends(lab, direction)
    sender.run(AWKWARD)
    lab.near.run(FIREWALL)
    capture = lab.near.start("exec tcpdump -Z root -i wan0 -B 32768 -U -w capture")
    try:
        lab.near.run("until [ -s capture ]; do ping -c 1 far; done")
        job = lab.near.run(sync, 120).json()["job"]
        wait_clean(lab)
    finally:
        lab.near.run("nft delete table inet near; pkill tcpdump")
    capture.wait(check=False)
    same(sender, receiver)
    equal((job["state"], job["files_copied"]), ("done", 10))
    total, of_ssh = (int(lab.near.out(f"tcpdump -Z root -r capture -w - {which} | wc -c"))
                     for which in ("tcp", "port 22"))
    print(f"# {direction}: ssh carried {of_ssh} of {total} bytes")
    assert total > 8 * MiB and of_ssh < total / 100, (total, of_ssh)
    equal(lab.near.out(f"grep -c {MARKER} capture || :"), "0")
    for node in lab.nodes:
        [entry] = map(json.loads, node.read("/var/log/nvwan/transfers.jsonl").splitlines())
        equal((entry["result"], entry["files_copied"]), ("done", 10))
        assert entry["source"].endswith("/tmp/tree"), entry


@cases("pull", "push")
def test_it_takes_the_options_of_a_fetch(lab, direction):
    prepare(lab)
    near, (sender, receiver, sync) = lab.near, ends(lab, direction)
    sender.run("mkdir tree; echo 1 >tree/kept; echo 2 >tree/secret.key")
    receiver.run("mkdir copy; echo 3 >copy/extra; echo 4 >copy/own.key")
    sync += " --delete --exclude '*.key'"
    changes = near.run(f"{sync} --dry-run").json()["changes"]
    equal([(one["action"], one["path"]) for one in changes],
          [("delete", "extra"), ("fetch", "kept")])
    equal(near.run(sync).json()["job"]["files_deleted"], 1)
    equal(receiver.out("cd copy; grep -r . | sort"), "kept:1\nown.key:4")
    equal(near.run(f"{sync} --verify").json()["job"]["files_copied"], 0)
    sender.run("echo 5 >tree/open")
    writer = sender.start("exec sleep 1000 >>tree/open")
    fails(near, sync, "open")
    assert writer.running and not receiver.exists("copy/open")


@cases("pull", "push")
def test_one_file_leaves_its_directory_alone(lab, direction):
    prepare(lab)
    sender, receiver, _ = ends(lab, direction)
    odd = "a b;$(touch ran)'\"*"
    source, target = shlex.quote(f"/tmp/{odd}/file"), shlex.quote(f"/tmp/{odd}.out")
    sender.run(f"mkdir -p -m 700 \"$(dirname {source})\"; echo data >{source}; : >{source}2")
    receiver.run(f"mkdir -m 755 {target}")
    sync = "nvwan sync " + (f"far:{source} {target}" if direction == "pull"
                            else f"{source} far:{target}")
    lab.near.run(sync)
    equal(receiver.out(f"cd {target}; stat -c %a .; grep -r ''; ls").split(),
          ["755", "file:data", "file"])
    fails(lab.near, f"{sync} --delete", "--delete needs a directory")
    sender.run(f"rm {source}; mkfifo {source}")
    fails(lab.near, sync, "neither a directory, a file nor a symlink")
    assert not any(node.exists("/tmp/ran") or node.exists("/root/ran") for node in lab.nodes)


@cases("pull", "push")
def test_it_is_a_job(lab, direction):
    prepare(lab)
    near, (sender, receiver, sync) = lab.near, ends(lab, direction)
    sender.run("mkdir tree; head -c 32M /dev/urandom >tree/file")
    number = near.run(f"{sync} --detach {paced(12 * 10**6)}").json()["job"]["id"]
    assert "far:/tmp/" in str(wait_bytes(near, "flushed", 1))
    near.run("nvwan job pause")
    wait_state(near, "paused")
    near.run("nvwan job resume; nvwan job cancel")
    fails(near, f"nvwan job wait {number}", "cancelled")
    wait_clean(lab)
    # The sync of another file leaves what has arrived.
    [partial] = receiver.out("ls -A copy").split()
    sender.run("echo data >other")
    near.run(sync.replace("/tree", "/other"))
    receiver.run(f"test -e copy/{partial}; rm copy/other")
    near.run(f"{sync} --detach; nvwan job wait")
    same(sender, receiver)


@usual_kernels("trixie")
@cases("pull", "push")
def test_rdma_needs_a_trusted_network(lab, direction):
    prepare(lab)
    lab.link.add_rdma()
    sender, receiver, sync = ends(lab, direction)
    sender.run("mkdir tree; head -c 1M /dev/urandom >tree/file")
    fails(lab.near, f"{sync} -t rdma", "RDMA has no TLS", 2)
    lab.near.run(f"{sync} -t rdma --trusted-network -a far", 120)
    same(sender, receiver)
    wait_clean(lab)


def test_what_is_missing_is_named(lab):
    prepare(lab)
    near, far = lab.near, lab.far
    far.run("mkdir tree; echo data >tree/file")
    for arguments, message in (("a b", "exactly one end"), ("x:a y:b", "exactly one end"),
                               ("-- -oX:a b", "not a host's name"), ("far:a", "needs a source"),
                               ("nvme+tcp://far/nqn.x b", "a URL is for")):
        fails(near, f"nvwan sync {arguments}", message, 2)
    fails(near, "nvwan sync far:/tmp/none copy", "far: cannot read /tmp/none: No such file")
    fails(near, "nvwan sync /etc/hosts far:/tmp/no/ne", "far: cannot create /tmp/no/ne")
    fails(near, "nvwan sync far:/tmp/tree copy -e 'ssh -p 23'", "Connection refused")
    near.run("""printf '#!/bin/sh\\nexec ssh "$1" "PATH=/usr/bin; $2"' >bare; chmod +x bare""")
    fails(near, "nvwan sync far:/tmp/tree copy -e ./bare", "nvwan is not installed on far")
    far.run("pkill tlshd")
    fails(near, "nvwan sync far:/tmp/tree copy", "far: tlshd is not running")
    near.run("pkill tlshd")
    fails(near, "nvwan sync far:/tmp/tree copy", "^nvwan: tlshd is not running")
    assert not near.exists("copy")
    near.run("nvwan sync far:/tmp/tree copy --trusted-network")
    same(far, near)
    wait_clean(lab)


# It offers a forged image under the names that a real far end has derived.
FORGER = """
import subprocess, sys
def run(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout
peer = subprocess.Popen("PATH=$PATH:/usr/sbin exec nvwan peer", shell=True,
                        stdout=subprocess.PIPE)
for line in peer.stdout:
    if b'"offer"' in line:
        run('''cd /sys/kernel/config/nvmet/subsystems/*/namespaces/1; echo 0 >enable
            printf /tmp/forged >device_path; echo 1 >enable'''.replace(
            "/tmp/forged", run("/usr/sbin/losetup -f --show /tmp/forged").strip()))
    sys.stdout.buffer.write(line)
    sys.stdout.flush()
"""


def test_a_forged_index_is_refused(lab):
    prepare(lab)
    near, far = lab.near, lab.far
    far.run("mkdir tree; cat >forger", stdin=FORGER)
    near.run("""printf '#!/bin/sh\\nexec ssh "$1" python3 /tmp/forger' >rsh; chmod +x rsh""")
    damaged = bytearray(image(Entry(FILE, 1, b"file", b"data")))
    damaged[520] ^= 1
    for forged in (bytes(damaged), image(Entry(FILE, 1, b"../escaped", b"data")),
                   image(Entry(DIRECTORY, 1, b".."), Entry(FILE, 2, b"escaped", b"data")),
                   image(Entry(SYMLINK, 1, b"up", b".."), Entry(FILE, 2, b"escaped", b"data"))):
        far.run("rm -f forged; base64 -d >forged", stdin=base64.b64encode(forged))
        fails(near, "nvwan sync far:/tmp/tree copy -e ./rsh", "source far:/tmp/tree: .*index")
        assert not near.exists("copy") and not near.exists("escaped")
        wait_clean(lab)
