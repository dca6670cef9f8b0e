# SPDX-License-Identifier: GPL-2.0
"""Exports that are opened by a key, and by nothing else."""

from harness import equal, fails, usual_kernels
from harness.service import reload, serve, wait_log
from harness.syncs import need_tlshd
from lab import NQN, MiB, Setup, controllers, digest, ram_drive, stock_connect, wait_for
from selftests.connect.secrets import short_admin_timeout

SETUP = Setup(guests=2)
USUAL_KERNELS = ["trixie-backports"]
REFUSED = "TLS handshake .* failed|refuses the key"


def export(lab, drive, key, nqn=NQN, host="nqn.one", more=""):
    lab.far.run(f"nvwan export add {drive} -n {nqn} -a far --allow {host} --key {key} {more}")
    lab.near.run(f"umask 077; cat >{key}", stdin=lab.far.read(key))


def connect(key, nqn=NQN, host="nqn.one"):
    return f"nvwan connect -a far -n {nqn} -q {host} --lanes 1 --key {key}"


def is_live(lab, nqn=NQN):
    return "live" in lab.near.out(
        f"for at in /sys/class/nvme/*; do ! grep -qx {nqn} $at/subsysnqn || cat $at/state; done")


def test_only_its_own_key_opens_an_export(lab):
    need_tlshd(lab)
    near, far, drive = lab.near, lab.far, ram_drive(lab.far, MiB)
    bare = f"nvwan export add {drive} -n {NQN} -a far --allow nqn.one"
    fails(far, bare, "anyone can state the name", 2)
    export(lab, drive, "key")
    export(lab, ram_drive(far, MiB), "other", "nqn.other")
    equal(far.out("stat -c %a key"), "600")
    fails(far, f"{bare} -s 4430 --trusted-network", "only over TLS")
    near.run("umask 077; nvme gen-tls-key --hmac 1 >wrong")
    fails(near, f"nvwan connect -a far -n {NQN} -q nqn.one", "requires --key or --tls")
    fails(near, connect("wrong"), REFUSED)
    fails(near, connect("other"), REFUSED)
    fails(near, connect("key", host="nqn.two"), REFUSED)
    equal(controllers(near, NQN), [])

    # nvme-cli can shake hands with one export's key, and then name another.
    near.run("nvme check-tls-key --keydata $(cat other) --hostnqn nqn.one --subsysnqn nqn.other "
             "--identity 1 --insert")
    serial = int(near.out("grep 'nqn.one nqn.other' /proc/keys").split()[0], 16)
    options = f"--tls --keyring .nvme --tls_key {serial} -q nqn.one"
    fails(near, f"nvme connect -t tcp -a {far.addr} -s 4420 -n {NQN} {options}", "")
    assert "its key is NVMe1R01 nqn.one nqn.other" in far.out("dmesg")
    stock_connect(near, far.addr, "nqn.other", options=options)
    near.run("nvme disconnect-all")

    device = near.out(connect("key"))
    near.run(f"nvwan tune {device} --lanes 2")
    equal(digest(near, device), digest(far, drive))
    near.run(f"nvwan disconnect -n {NQN}")
    assert f"{near.addr} has connected as nqn.one to {NQN}" in far.out("dmesg")
    wait_for(lambda: sum(map(int, far.out(
        f"dmesg | sed -n 's/.* got \\([0-9]*\\) bytes from {NQN} .*/\\1/p'").split())) > MiB,
        "the bytes in far's log")


@usual_kernels("trixie")
def test_one_host_is_revoked_or_gets_a_new_key(lab):
    need_tlshd(lab)
    near, far, drive = lab.near, lab.far, ram_drive(lab.far, MiB)
    export(lab, drive, "one")
    export(lab, drive, "two", host="nqn.two")
    device = near.out(connect("one"))
    far.run(f"nvwan export del -n {NQN} --allow nqn.two")
    equal(digest(near, device), digest(far, drive))
    equal(far.run("nvwan -j export").json()["exports"][0]["keyed"], ["nqn.one"])

    far.run(f"nvwan export add -n {NQN} --allow nqn.one --key new")
    reader = near.start(f"exec dd if={device} of=read bs=4k count=1 iflag=direct")
    wait_for(lambda: not is_live(lab), "the end of the old key's connection")
    near.run(f"nvwan disconnect -n {NQN} --force")
    assert reader.wait(check=False).status
    fails(near, connect("one"), REFUSED)
    fails(near, connect("two", host="nqn.two"), REFUSED)
    near.run("umask 077; cat >new", stdin=far.read("new"))
    equal(digest(near, near.out(connect("new"))), digest(far, drive))


def test_an_export_ends_with_its_term(lab):
    """Its key expires even if no process is left to delete it."""
    need_tlshd(lab)
    far = lab.far
    export(lab, ram_drive(far, MiB), "key", more="--for 3s")
    far.run("pkill -KILL nvwan")
    export(lab, ram_drive(far, MiB), "other", "nqn.other", more="--for 5s")
    wait_for(lambda: len(far.run("nvwan -j export").json()["exports"]) == 1, "the end")
    fails(lab.near, connect("key"), REFUSED)


def test_the_service_restores_and_revokes_keys(lab):
    need_tlshd(lab)
    near, far, drive = lab.near, lab.far, ram_drive(lab.far, MiB)
    export(lab, drive, "key")
    far.run(f"nvwan export del -n {NQN}")
    common = f"nqn = {NQN}\naddress = far\nkey = /tmp/key\n"
    config = f"[export]\n{common}device = {drive}\nallow = nqn.one\n"
    service = serve(far, config + "allow = nqn.two\n")
    serve(near, f"[connection]\n{common}hostnqn = nqn.one\n")
    wait_for(lambda: is_live(lab), "the connection", 60)
    reload(far, service, config)
    wait_log(service, "updated")
    equal(far.run("nvwan -j export").json()["exports"][0]["keyed"], ["nqn.one"])
    assert "removed" not in service.result.stderr and is_live(lab)


@usual_kernels("6.12")
def test_on_a_trusted_network_the_key_is_a_secret(lab):
    near, drive = lab.near, ram_drive(lab.far, MiB)
    if lab.kernel.series == "6.1":
        add = f"nvwan export add {drive} -n {NQN} -a far --allow nqn.one --key key"
        fails(lab.far, add, "no TLS for NVMe: .* --trusted-network")
        fails(lab.far, f"{add} --trusted-network", "no DH-HMAC-CHAP")
        return
    export(lab, drive, "key", more="--trusted-network")
    near.run("umask 077; nvme gen-tls-key --hmac 1 >wrong")
    with short_admin_timeout(near):
        fails(near, f"{connect('wrong')} --no-tls", "secret")
    equal(digest(near, near.out(f"{connect('key')} --no-tls")), digest(lab.far, drive))
    lab.far.run(f"nvwan export del -n {NQN} --allow nqn.one")
    wait_for(lambda: not is_live(lab), "the end of the connection")
