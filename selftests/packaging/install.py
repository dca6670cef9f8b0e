# SPDX-License-Identifier: GPL-2.0
"""Installing as an operator does, and a guest that has only what was installed."""

import shutil

from harness import Skip, cases, equal
from harness.chroot import chroot
from harness.datasets import URL, export, fetch, identical
from lab import MiB, Setup, controllers, digest, host, namespaces, ram_drive, stock_export, wait_for
from lab.kernel import KERNELS

SETUP = Setup(memory=2048 * MiB)
APT = "apt-get -qq install --no-install-recommends udev mdadm lvm2"
VERSION = host.run("tools/packaging/version").strip()


def install(copy, way):
    """Returns the tool's path, and the command that removes all."""
    if way == "packages":
        with host.locked(host.BUILD / "lab/lock"):
            host.run("make", "-s", "deb")
            for package in (host.BUILD / "deb").glob(f"nvwan-*_{VERSION}_*.deb"):
                shutil.copy(package, copy.input)
        copy.run(f"{APT} ./*.deb")
        return "/usr/sbin/nvwan", "dpkg --purge nvwan-tools nvwan-dkms"
    if not (host.ROOT / ".git").is_dir():
        raise Skip("this tree is not a git repository")
    copy.run(f"""{APT} dkms; export HOME=/tmp; git config --global safe.directory '*'
        git clone -q file:///tmp/checkout clone
        make -s -j2 -C clone install-dkms KDIR=/lib/modules/{copy.kernel.release}/build""")
    return "/usr/local/sbin/nvwan", "make -s -C clone uninstall"


def boot_with(near, installed):
    near.run(f"""rm /lab/bin/nvwan; modprobe overlay
        mount -t overlay -o lowerdir={installed}:/usr none /usr
        mount --bind /usr/lib/modules /lib/modules; ln -s /usr/lib/modprobe.d /lib/modprobe.d
        [ -e /lib/udev ] || ln -s /usr/lib/udev /lib/udev
        /lib/systemd/systemd-udevd --daemon >/dev/null 2>&1""")


def tuned(near):
    return [near.read(f"{disk}/queue/wbt_lat_usec") for disk in near.glob("/sys/block/nvme*c*n*")]


def check_members_are_left_alone(lab):
    near = lab.near
    raid, volume = ram_drive(near, 4 * MiB, seed=None), ram_drive(near, 8 * MiB, seed=None)
    # The far site's own udev would keep away from what it exports.
    near.run(f"""mkdir -p /run/udev/rules.d
        echo 'KERNEL=="loop*", ENV{{ID_FS_TYPE}}=""' >/run/udev/rules.d/61-far.rules
        udevadm control --reload
        mdadm --create /dev/md0 --run --level=1 --raid-devices=1 --force {raid}
        udevadm settle; mdadm --stop /dev/md0; pvcreate {volume}; udevadm settle""")
    before = [digest(near, drive) for drive in (raid, volume)]
    lab.far.run(f"nvwan export add {raid} {volume} -n nqn.members -a far --allow-any")
    devices = near.out("nvwan connect -a far -n nqn.members --lanes 1; udevadm settle").split()
    equal(sorted(near.out("\n".join(
        f"udevadm info -q property --property=ID_FS_TYPE,NVWAN_FS_TYPE --value {device}"
        for device in devices)).split()),
        ["LVM2_member", "linux_raid_member", "nvwan_member", "nvwan_member"])
    equal(near.glob("/sys/block/nvme*/holders/* /run/lvm/pvs_online/*"), [])
    near.run("nvwan disconnect -n nqn.members")
    equal([digest(near, drive) for drive in (raid, volume)], before)

    # The same members are taken when nvme-cli connects, so udev would have done it.
    near.run("nvme connect -t tcp -a 192.0.2.2 -s 4420 -n nqn.members")
    wait_for(lambda: near.glob("/sys/block/nvme*/holders/md*"), "md to take its member")
    near.run("udevadm settle; mdadm --stop --scan")


def check_installed(lab, tool):
    near = lab.near
    near.run(f"ln -s {tool} /lab/bin; modprobe nvme-tcp")
    equal((near.read("/sys/module/nvwan/version"), near.out("nvwan --version")),
          (VERSION, f"nvwan {VERSION}"))
    assert "/updates/dkms/" in near.out("modinfo -n nvwan")
    equal(near.out(f"""bash -c '. {tool.removesuffix("sbin/nvwan")}share/bash-completion/*/nvwan
        for line in "disc" "job p" "export add --allow-"; do
            COMP_WORDS=(nvwan $line); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _nvwan; echo "${{COMPREPLY[@]}}"
        done'""").split(), ["disconnect", "pause", "--allow-any"])

    lab.link.set(rtt_ms=20)
    stock_export(lab.far, ram_drive(lab.far, MiB), nqn="nqn.plain", port=8009)
    near.run("nvme connect-all -t tcp -a 192.0.2.2")
    wait_for(lambda: namespaces(near, "nqn.plain") and tuned(near) == ["0"], "udev to tune")
    disk, = near.glob("/sys/block/nvme*c*n*")
    near.run(f"udevadm settle; echo 2000 >{disk}/queue/wbt_lat_usec\n"
             f"echo 1 >/sys/class/nvme/{controllers(near, 'nqn.plain')[0]}/reset_controller")
    wait_for(lambda: tuned(near) == ["0"], "udev to tune after a reconnect")

    lab.far.run(f"mkdir tree; cd tree; lab-random {2 * MiB} 1 | split -b 100000")
    export(lab)
    fetch(near, f"{URL} out")
    identical(lab, "out")
    check_members_are_left_alone(lab)


@cases("packages", "clone")
def test_install_use_and_remove(lab, way):
    if lab.kernel.name not in KERNELS:
        raise Skip("the packages go into a copy of this machine, which lacks this kernel")
    with chroot(lab.kernel) as copy:
        tool, removal = install(copy, way)
        copy.run(f"""cd {tool.removesuffix("/sbin/nvwan")}; ls share/man/man5/nvwan.conf.5*
            grep -qx 'ExecStart={tool} serve' lib/systemd/system/nvwan.service""")
        boot_with(lab.near, copy.share())
        check_installed(lab, tool)
        lab.check()
        lab.close()
        copy.run(removal)
        equal([path for path in copy.changed() if "nvwan" in path], [])
        copy.run("! grep nvwan /lib/modules/*/modules.dep")
