# SPDX-License-Identifier: GPL-2.0
"""OpenSSH from near to far, for root and for some users. It needs two guests of Debian 13."""

from . import resident
from .topology import Lab
from .wait import wait_for

USERS = {"alice": 1001, "bob": 1002, "eve": 1003}
GROUP = "movers"  # all but eve are in it
ACCOUNTS = ("root:x:0:0::/root:/bin/bash\nsshd:x:100:65534::/:/bin/false\n"
            "nobody:x:65534:65534::/:/bin/false\n"
            + "".join(f"{name}:x:{uid}:{uid}::/tmp/{name}:/bin/sh\n"
                      for name, uid in USERS.items()))
GROUPS = (f"root:x:0:\ndisk:x:6:\nnogroup:x:65534:\n{GROUP}:x:2000:alice,bob\n"
          + "".join(f"{name}:x:{uid}:\n" for name, uid in USERS.items()))
SERVER = f"""HostKey /etc/ssh/key
AuthorizedKeysFile /etc/ssh/authorized
StrictModes no
PerSourcePenalties no
SetEnv PATH=/lab/bin:/usr/bin {resident.ENVIRONMENT}
"""
CLIENT = """IdentityFile /etc/ssh/key-%u
UserKnownHostsFile /dev/null
StrictHostKeyChecking no
LogLevel ERROR
KexAlgorithms curve25519-sha256
"""


def as_user(name: str, command: str) -> str:
    return f"cd /tmp/{name}; exec setpriv --reuid {name} --regid {name} --init-groups {command}"


def start_sshd(lab: Lab) -> None:
    """Also after a reboot of either node. One key serves the host and every user."""
    makes_key = "[ -e key ] || ssh-keygen -q -t ed25519 -N '' -f key; cat key"
    key = lab.near.out(f"mkdir -p /etc/ssh; cd /etc/ssh; {makes_key}") + "\n"
    for node in lab.nodes:
        node.run(f"""mkdir -p /etc/ssh /run/sshd /root; cd /etc/ssh
            (umask 077; cat >key); ssh-keygen -y -f key >authorized
            printf %s '{ACCOUNTS}' >/etc/passwd; printf %s '{GROUPS}' >/etc/group
            printf %s '{SERVER}' >sshd_config; printf %s '{CLIENT}' >ssh_config
            cp -p key key-root
            for user in {' '.join(USERS)}; do
                install -o $user -m 600 key key-$user; install -d -o $user -m 700 /tmp/$user
            done""", stdin=key)
    if not lab.far.out("ss -Hltn sport = 22"):
        lab.far.start("exec /usr/sbin/sshd -D -e")
        wait_for(lambda: lab.far.out("ss -Hltn sport = 22"), "sshd")
