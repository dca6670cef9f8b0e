# SPDX-License-Identifier: GPL-2.0
"""A Slurm cluster of two guests, with near as its controller. They need PACKAGES; see extras.py."""

from .topology import Lab
from .wait import wait_for

PACKAGES = ("slurmctld", "slurmd", "slurm-client", "munge")
CLUSTER = """ClusterName=lab
SlurmctldHost=near
SlurmUser=root
StateSaveLocation=/tmp/slurm
SlurmdSpoolDir=/tmp/slurm
MailProg=/bin/true
MessageTimeout=60
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=near,far CPUs=1 RealMemory=1024
PartitionName=all Nodes=ALL Default=YES
"""
CGROUPS = """CgroupPlugin=cgroup/v2
IgnoreSystemd=yes
ConstrainRAMSpace=yes
MinRAMSpace=1
"""
# What the packages' scripts and systemd would do. The daemons go by their own names: as
# "slurmstepd-wlm", that one runs jobs without their limits, and does not fail.
NODE = """mkdir -p /etc/slurm /etc/munge /run/munge /var/lib/munge /var/log/munge /tmp/slurm
    for name in slurmctld slurmd slurmstepd; do
        ln -s $(command -v $name || command -v $name-wlm) /lab/bin/$name
    done
    (umask 077; echo 'The key of a cluster that lasts for one test.' >/etc/munge/munge.key)
    munged --force
    mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
    cd /sys/fs/cgroup; mkdir -p system.slice/slurmd.service
    # Slurm 22.05 overlooks the last controller of the list, so that must not be memory.
    for group in . system.slice; do
        echo +cpuset +cpu +memory +pids >$group/cgroup.subtree_control
    done"""
SLURMD = """echo $$ >/sys/fs/cgroup/system.slice/slurmd.service/cgroup.procs
    exec slurmd -D -d /lab/bin/slurmstepd"""


def start_slurm(lab: Lab, settings: str = "") -> None:
    """The settings are further lines of slurm.conf."""
    setups = [node.start(f"""echo {node.name} >/proc/sys/kernel/hostname; {NODE}
        printf %s '{CLUSTER}{settings}' >/etc/slurm/slurm.conf
        printf %s '{CGROUPS}' >/etc/slurm/cgroup.conf""") for node in lab.nodes]
    for setup in setups:
        setup.wait()
    lab.near.start("exec slurmctld -D")
    for node in lab.nodes:
        node.start(SLURMD)
    wait_for(lambda: lab.near.run("sinfo -h -o '%D %t'", check=False).stdout == "2 idle\n",
             "Slurm's nodes")
