# SPDX-License-Identifier: GPL-2.0
"""Completed TLS handshakes, with the steps that security.rst gives."""

from harness import Skip, equal, fails
from harness.datasets import identical
from harness.syncs import need_tlshd
from lab import NQN, MiB, Setup, controllers, digest, ram_drive, stock_connect, stock_export
from lab.tls import new_key
from selftests.connect.secrets import NVMET, secret, short_admin_timeout, skips_secrets_over_tls

SETUP = Setup(guests=2)
USUAL_KERNELS = ["trixie-backports"]
URL = f"nvme+tcp://far/{NQN}"


def export(lab, source, options, nqn=NQN):
    return f"nvwan export add {source} -n {nqn} -a far --allow {lab.near.hostnqn} {options}"


def test_every_lane_is_encrypted(lab):
    need_tlshd(lab)
    near, drive = lab.near, ram_drive(lab.far, 2 * MiB)
    new_key(lab, *lab.nodes)
    lab.far.run(export(lab, drive, "--tls"))
    near.run(f"nvwan copy {URL} copy --tls")
    equal(digest(near, "copy"), digest(lab.far, drive))

    device = near.out(f"nvwan connect -a far -n {NQN} --tls --lanes 1")
    near.run(f"nvwan tune {device} --lanes 2")
    keys = near.out("cat /sys/class/nvme/*/tls_key").split()
    assert len(keys) == 2 and all(int(key, 16) for key in keys), keys
    equal(digest(near, device), digest(lab.far, drive))


def test_lanes_inherit_the_key_that_nvme_cli_was_given(lab):
    """The key is named for another subsystem, so the kernel would not find it by itself."""
    need_tlshd(lab)
    near, drive = lab.near, ram_drive(lab.far, MiB)
    new_key(lab, *lab.nodes, nqn="nqn.shared")
    key = int(near.out("grep nqn.shared /proc/keys").split()[0], 16)
    port = stock_export(lab.far, drive, nqn="nqn.keyed")
    lab.far.run(f"""cd {port}; rm subsystems/*; echo tls1.3 >addr_tsas; echo required >addr_treq
        ln -s {NVMET}/subsystems/nqn.keyed subsystems""")
    device = stock_connect(near, lab.far.addr, "nqn.keyed",
                           options=f"--tls --keyring .nvme --tls_key {key}")
    near.run(f"nvwan tune {device} --lanes 2")
    equal(near.out("cat /sys/class/nvme/*/tls_key").split(), [f"{key:08x}"] * 2)
    equal(digest(near, device), digest(lab.far, drive))


def test_lanes_inherit_a_key_that_is_made_from_the_secret(lab):
    need_tlshd(lab)
    near, far, drive = lab.near, lab.far, ram_drive(lab.far, MiB)
    if "concat" not in near.out("modprobe nvme-tcp; cat /dev/nvme-fabrics"):
        raise Skip("this kernel has no secure concatenation")
    port = stock_export(far, drive, hosts=[near.hostnqn])
    far.run(f"""cd {NVMET}/hosts/{near.hostnqn}; cat >dhchap_key; echo ffdhe2048 >dhchap_dhgroup
        cd {port}; rm subsystems/*; echo tls1.3 >addr_tsas; echo 'not required' >addr_treq
        ln -s {NVMET}/subsystems/{NQN} subsystems""", stdin=secret(1))
    device = stock_connect(near, far.addr, options=f"--concat -i 1 -S {secret(1).strip()}")
    near.run(f"nvwan tune {device} --lanes 2")
    equal(near.out("cat /sys/class/nvme/*/tls_mode").split(), ["concat"] * 2)
    equal(digest(near, device), digest(far, drive))


def test_a_key_that_far_lacks_is_refused(lab):
    need_tlshd(lab)
    new_key(lab, lab.near, nqn="nqn.other")
    lab.far.run(export(lab, ram_drive(lab.far, MiB), "--tls", "nqn.other"))
    fails(lab.near, "nvwan connect -a far -n nqn.other --tls", "TLS handshake")
    equal(controllers(lab.near, "nqn.other"), [])


def test_a_secret_over_tls_is_asked_for_or_refused(lab):
    need_tlshd(lab)
    near, far, url = lab.near, lab.far, "nvme+tcp://far/nqn.tree"
    new_key(lab, *lab.nodes, nqn="nqn.tree")
    for node in lab.nodes:
        node.run("umask 077; cat >host", stdin=secret(1))
    far.run("mkdir tree; echo data >tree/file")
    both = export(lab, "tree", "--tls -S host", "nqn.tree")
    if skips_secrets_over_tls(far):
        fails(far, both, "no secret over TLS")
        # The port goes on requiring TLS, whether or not a later command says so.
        far.run(export(lab, "tree", "--tls", "nqn.tree"))
        for nqn in ("nqn.tree", "nqn.second"):
            fails(far, export(lab, "tree", "-S host --trusted-network", nqn), "no secret over")
        near.run(f"nvwan fetch {url} out --tls")
        # Another tool's port may accept TLS without requiring it.
        far.run(f"""mkdir {NVMET}/ports/7; cd {NVMET}/ports/7; echo tcp >addr_trtype
            echo ipv4 >addr_adrfam; echo {far.addr} >addr_traddr; echo 4421 >addr_trsvcid
            echo tls1.3 >addr_tsas; echo 'not required' >addr_treq""")
        fails(far, export(lab, "tree", "-S host -s 4421 --trusted-network", "nqn.third"),
              "no secret over TLS")
    else:
        far.run(both)
        with short_admin_timeout(near):
            fails(near, f"nvwan fetch {url} out --tls", "requires authentication")
        near.run(f"nvwan fetch {url} out --tls -S host")
    identical(lab, "out")
