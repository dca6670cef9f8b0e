# SPDX-License-Identifier: GPL-2.0
"""DH-HMAC-CHAP and TLS. Debian's 6.1 has neither, and only Debian 13 has tlshd."""

import base64
import zlib
from contextlib import contextmanager

from harness import Skip, equal, fails, usual_kernels
from harness.service import Client, serve
from lab import MiB, controllers, digest, null_drive, ram_drive, stock_export
from lab.wait import Patience

NQN = "nqn.2024-01.org.example:lab"
CONNECT = f"nvwan connect -n {NQN} -a far -q nqn.guest"
NVMET = "/sys/kernel/config/nvmet"
USUAL_KERNELS = ["6.12"]


def secret(seed, size=32):
    key = bytes((seed * 37 + i) % 256 for i in range(size))
    return f"DHHC-1:00:{base64.b64encode(key + zlib.crc32(key).to_bytes(4, 'little')).decode()}:"


def put(lab, **files):
    for name, text in files.items():
        lab.near.run(f"umask 077; cat >{name}", stdin=text)


def refused(node, line, message, status=1):
    result = fails(node, line, message, status)
    assert "DHHC-1:0" not in result.stdout + result.stderr, result
    equal(controllers(node), [])


@contextmanager
def short_admin_timeout(node):
    """After a failed authentication, nvmet sometimes closes the connection before it has answered.

    The stock host then waits for its admin timeout, which is a minute by default.
    """
    setting = "/sys/module/nvme_core/parameters/admin_timeout"
    usual = node.out(f"modprobe nvme-tcp; cat {setting}; echo {10 * Patience.factor} >{setting}")
    yield
    node.run(f"echo {usual} >{setting}")


def needs_both(lab):
    if not (lab.kernel.has("NVME_TARGET_AUTH") and lab.kernel.has("NVME_TARGET_TCP_TLS")):
        raise Skip("this kernel has no DH-HMAC-CHAP or TLS")


def skips_secrets_over_tls(node):
    return "concat" in node.out("modprobe nvme-fabrics; cat /dev/nvme-fabrics")


def export(drive, options, nqn=NQN):
    return f"nvwan export add {drive} -n {nqn} -a far --allow nqn.guest --trusted-network {options}"


def test_every_lane_authenticates(lab):
    needs_both(lab)
    near, far, drive = lab.near, lab.far, ram_drive(lab.far, MiB)
    put(lab, host=secret(1), ctrl=secret(2, 48), wrong=secret(3, 64),
        pasted=f"\ufeff  {secret(1)} \r\n\r\n")
    shown = far.out(export(drive, "-S host -C ctrl"))
    assert "authenticated nqn.guest" in shown and "DHHC" not in shown, shown
    equal(far.out(f"stat -c %a {NVMET}/hosts/nqn.guest/dhchap_*key").split(), ["600"] * 2)
    with short_admin_timeout(near):
        refused(near, CONNECT, "requires authentication")
        refused(near, f"{CONNECT} -S wrong", "wrong secret")
        refused(near, f"{CONNECT} -S host -C wrong", "wrong controller secret")

    device = near.out(f"cat ctrl | {CONNECT} -S pasted -C /dev/stdin --lanes 1 -g -G")
    near.run(f"rm pasted; nvwan tune {device} --lanes 3")
    equal(near.out("cat /sys/class/nvme/*/dhchap_ctrl_secret").split(), [secret(2, 48)] * 3)
    equal(digest(near, device), digest(far, drive))
    equal(near.run("grep -r DHHC /run/nvwan /var/lib/nvwan", check=False).status, 1)
    fails(near, f"{CONNECT} -S wrong", "already connected without that secret")
    fails(near, f"NVWAN_RESOLVED=1 nvwan copy -q nqn.guest nvme+tcp://far/{NQN} /tmp/out",
          "give the same to use that connection")
    fails(far, export(null_drive(far), "-S wrong", "nqn.other"), f"uses {NQN} without that secret")


def test_a_url_takes_secrets(lab):
    needs_both(lab)
    near, drive = lab.near, ram_drive(lab.far, MiB)
    put(lab, host=secret(1), ctrl=secret(2))
    near.run("mkdir tree secrets; echo data >tree/file; cp host secrets")
    lab.far.run(f"{export(drive, '-S host')}; {export('tree', '-S host', 'nqn.tree')}")
    url, copy = f"nvme+tcp://far/{NQN}", "nvwan copy -q nqn.guest"
    with short_admin_timeout(near):
        refused(near, f"{copy} {url} out", "give --dhchap-secret FILE")
    refused(near, f"{copy} {url} out --tls", "--tls|TLS")
    refused(near, f"{copy} host out -S host", "need a URL", 2)

    # One pipe serves the connections of both URLs.
    near.run(f"printf '%s\\n' '{url} out' 'nvme+tcp://far/nqn.tree image' >list\n"
             f"cat host | {copy} --list list -S /dev/stdin")
    equal(digest(near, "out"), digest(lab.far, drive))
    near.run("nvwan fetch nvme+tcp://far/nqn.tree replica -q nqn.guest -S host")
    equal(near.read("replica/file"), "data")

    api = Client(near)
    serve(near, "[service]\nallow-directory = /tmp\nsecrets = /tmp/secrets")
    job = {"source": url, "destination": "/tmp/by-api", "hostnqn": "nqn.guest"}
    api.refused("/v1/jobs", job | {"dhchap_secret": "/tmp/host"}, 403, "not among")
    started = api.call("POST", "/v1/jobs", job | {"dhchap_secret": "/tmp/secrets/host"})
    equal(api.ended(started["job"]["id"])["state"], "done")
    equal(digest(near, "by-api"), digest(lab.far, drive))


def test_a_secret_is_never_silently_unused(lab):
    needs_both(lab)
    put(lab, host=secret(1), ctrl=secret(2))
    drive = null_drive(lab.far)
    lab.far.run(export(drive, ""))
    refused(lab.near, f"{CONNECT} -S host", "does not authenticate")
    refused(lab.far, export(drive, "-S host --tls"),
            "no secret over TLS" if skips_secrets_over_tls(lab.far)
            else "already serves clear text")
    equal(lab.far.read(f"{NVMET}/hosts/nqn.guest/dhchap_key"), "")
    lab.far.run(export(drive, "-S host"))
    with short_admin_timeout(lab.near):
        refused(lab.near, f"{CONNECT} -S host -C ctrl", "controller secret")


def test_tls_never_falls_back_to_clear_text(lab):
    needs_both(lab)
    made, = lab.far.run(export(null_drive(lab.far), "--tls -j")).json()["exports"]
    equal(made["ports"][0]["tls"], True)
    refused(lab.near, CONNECT, "requires --key or --tls")
    refused(lab.near, f"{CONNECT} --tls", "keyring has no key for host nqn.guest")


@usual_kernels("6.1")
def test_a_kernel_without_them_refuses_by_name(lab):
    if lab.kernel.has("NVME_TARGET_AUTH") or lab.kernel.has("NVME_TARGET_TCP_TLS"):
        raise Skip("this kernel has DH-HMAC-CHAP or TLS")
    put(lab, host=secret(1))
    drive = null_drive(lab.far)
    refused(lab.far, export(drive, "-S host"), "kernel's NVMe target has no DH-HMAC-CHAP")
    refused(lab.far, export(drive, "--tls"), "kernel has no TLS")
    equal(lab.far.glob(f"{NVMET}/*/*"), [])
    stock_export(lab.far, drive)
    refused(lab.near, f"{CONNECT} -S host", "kernel's NVMe host has no DH-HMAC-CHAP")
    refused(lab.near, f"{CONNECT} --tls", "kernel has no TLS")


def test_bad_secret_files_are_named(lab):
    put(lab, host=secret(1), empty="\n", prose="hunter2\n", two=f"{secret(1)}\n{secret(2)}\n",
        typo=secret(1)[:20] + "+" + secret(1)[21:])
    for options, message, status in (
            ("-S missing", "cannot read missing", 1), ("-S .", "Is a directory", 1),
            ("-S empty", "is empty", 1), ("-S prose", "gen-dhchap-key", 1),
            ("-S /dev/zero", "gen-dhchap-key", 1), ("-S two", "more than one", 1),
            ("-S typo", "damaged", 1), ("-S host -C host", "must differ", 1),
            ("-C host", "needs --dhchap-secret", 2),
            (f"--dhchap-secret={secret(1)}", "takes a file", 2)):
        refused(lab.near, f"{CONNECT} {options}", message, status)
    refused(lab.far, f"nvwan export add {null_drive(lab.far)} -n {NQN} -a far --allow-any -S host",
            "not --allow-any", 2)
