# SPDX-License-Identifier: GPL-2.0
"""A directory that two guests share by NFS. They need PACKAGES; see extras.py."""

from .topology import Lab

PACKAGES = ("nfs-kernel-server",)
STORE = "/tmp/nfs"  # on far


def share_directory(lab: Lab, directory: str) -> None:
    """Far is the server, and also a client like near."""
    server = lab.far.addr
    lab.far.run(f"""modprobe nfsd; mount -t nfsd none /proc/fs/nfsd
        mkdir -p {STORE} /var/lib/nfs/v4recovery; touch /var/lib/nfs/etab /var/lib/nfs/rmtab
        exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check \\
            {lab.near.addr}:{STORE} {server}:{STORE}
        rpc.mountd --no-nfs-version 3; rpc.nfsd --no-nfs-version 3 --port 2049 4
        # A new server would wait 90 s for the clients of an earlier one.
        echo Y >/proc/fs/nfsd/v4_end_grace""")
    mounts = [node.start(f"""modprobe nfsv4; mkdir -p {directory}
        mount -i -t nfs4 -o vers=4.2,sec=sys,addr={server},clientaddr={node.addr} \\
            {server}:/ {directory}""") for node in lab.nodes]
    for mount in mounts:
        mount.wait()
