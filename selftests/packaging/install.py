# SPDX-License-Identifier: GPL-2.0
"""Installing as an operator does, and two guests that have only what was installed."""

import os
import shutil
import signal
from contextlib import contextmanager

from harness import Skip, equal, kselftest, release
from harness.chroot import chroot
from harness.datasets import URL, export, fetch, identical
from harness.jobs import paced, wait_bytes, wait_state
from harness.service import Client, serve
from lab import (MiB, Setup, controllers, digest, host, image, namespaces, ram_drive, stock_export,
                 wait_for)

SETUP = Setup(guests=2)
USUAL_KERNELS = ["6.12"]
LONG = True
APT = "apt-get -qq install --no-install-recommends"
VERSION = host.run("tools/packaging/version").strip()
# Options for the packaged kselftest suite. The other programs run in kselftest/programs.
KSELFTESTS = os.environ.get("NVWAN_KSELFTESTS", "-t nvwan:accounting.sh")


@contextmanager
def machine(lab, removal):
    """A copy of this machine, from which that command removes every trace of nvwan."""
    if not lab.kernel.is_native:
        raise Skip("the packages go into a copy of this machine, which lacks this kernel")
    with chroot(lab.kernel) as copy:
        yield copy
        lab.check()
        lab.close()
        copy.run(removal)
        equal([path for path in copy.changed() if "nvwan" in path], [])
        copy.run("! grep nvwan /lib/modules/*/modules.dep")


def build(kind, copy):
    with host.locked(host.BUILD / "lab/lock"):
        image.make(kind)
        for package in (host.BUILD / kind).glob(f"nvwan-*{VERSION}*.{kind}"):
            shutil.copy(package, copy.input)


def put_in_guests(lab, copy, prefix="/usr"):
    copy.run(f"""cd {prefix}; ls share/man/man5/nvwan.conf.5*
        grep -qx 'ExecStart={prefix}/sbin/nvwan serve' lib/systemd/system/nvwan.service""")
    installed = copy.share()
    for node in lab.nodes:
        node.run(f"""rm -f /lab/bin/nvwan* /lab/lib/*; ln -s {prefix}/sbin/nvwan /lab/bin
            modprobe overlay
            mount -t overlay -o lowerdir={installed}:/usr none /usr
            mount --bind /usr/lib/modules /lib/modules
            for name in modprobe.d udev; do [ -e /lib/$name ] || ln -s /usr/lib/$name /lib; done""")


def check_it_moves_a_tree(lab):
    lab.near.run("modprobe nvme-tcp")
    equal((lab.near.read("/sys/module/nvwan/version"), lab.near.out("nvwan --version")),
          (VERSION, f"nvwan {VERSION}"))
    assert "/updates/dkms/" in lab.near.out("modinfo -n nvwan")
    lab.far.run(f"mkdir tree; cd tree; lab-random {2 * MiB} 1 | split -b 100000")
    export(lab)
    fetch(lab.near, f"{URL} out")
    identical(lab, "out")


def check_completion(node):
    equal(node.out("""bash -c '. /usr/share/bash-completion/completions/nvwan
        for line in "disc" "job p" "export add --allow-"; do
            COMP_WORDS=(nvwan $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _nvwan; echo "${COMPREPLY[@]}"
        done'""").split(), ["disconnect", "pause", "--allow-any"])


def tuned(near):
    return [near.read(f"{disk}/queue/wbt_lat_usec") for disk in near.glob("/sys/block/nvme*c*n*")]


def check_members_are_left_alone(lab):
    near, far = lab.near, lab.far
    raid, volume = ram_drive(far, 4 * MiB, seed=None), ram_drive(far, 8 * MiB, seed=None)
    far.run(f"""mdadm --create /dev/md0 --run --level=1 --raid-devices=1 --force {raid}
        mdadm --stop /dev/md0; pvcreate {volume}""")
    before = [digest(far, drive) for drive in (raid, volume)]
    far.run(f"nvwan export add {raid} {volume} -n nqn.members -a far --allow-any")
    devices = near.out("nvwan connect -a far -n nqn.members --lanes 1; udevadm settle").split()
    equal(sorted(near.out("\n".join(
        f"udevadm info -q property --property=ID_FS_TYPE,NVWAN_FS_TYPE --value {device}"
        for device in devices)).split()),
        ["LVM2_member", "linux_raid_member", "nvwan_member", "nvwan_member"])
    equal(near.glob("/sys/block/nvme*/holders/* /run/lvm/pvs_online/*"), [])
    near.run("nvwan disconnect -n nqn.members")
    equal([digest(far, drive) for drive in (raid, volume)], before)

    # The same members are taken when nvme-cli connects, so udev would have done it.
    near.run("nvme connect -t tcp -a 192.0.2.2 -s 4420 -n nqn.members")
    wait_for(lambda: near.glob("/sys/block/nvme*/holders/md*"), "md to take its member")
    near.run("udevadm settle; mdadm --stop --scan")


def check_udev_tunes(lab):
    near = lab.near
    lab.link.set(rtt_ms=20)
    stock_export(lab.far, ram_drive(lab.far, MiB), nqn="nqn.plain", port=8009)
    near.run("nvme connect-all -t tcp -a 192.0.2.2")
    wait_for(lambda: namespaces(near, "nqn.plain") and tuned(near) == ["0"], "udev to tune")
    disk, = near.glob("/sys/block/nvme*c*n*")
    near.run(f"udevadm settle; echo 2000 >{disk}/queue/wbt_lat_usec\n"
             f"echo 1 >/sys/class/nvme/{controllers(near, 'nqn.plain')[0]}/reset_controller")
    wait_for(lambda: tuned(near) == ["0"], "udev to tune after a reconnect")


def check_upgrade(lab, copy):
    """The release's service, modules and supervisor are running as the new files arrive."""
    near, far, drive = lab.near, lab.far, ram_drive(lab.far, 4 * MiB)
    for package in (release.build(lab.kernel, "deb") / "deb").glob("*.deb"):
        shutil.copy(package, copy.input)
    copy.run(f"{APT} udev mdadm lvm2 ./*.deb; rm *.deb")
    put_in_guests(lab, copy)
    equal(near.out("nvwan --version"), "nvwan 0.1.0")
    service = serve(far, f"[export]\nnqn = nqn.kept\naddress = far\ndevice = {drive}\n"
                         "allow-any = yes\nread-only = yes\n")
    wait_for(lambda: far.glob("/sys/kernel/config/nvmet/ports/*/subsystems/*"), "the export")
    device = near.out("nvwan connect -a far -n nqn.kept --lanes 1")
    job = near.out(f"nvwan copy {device} image --detach {paced(4_000_000)}")
    wait_bytes(near, "copied", 1)
    near.run("nvwan job pause")

    def exported():
        return far.out("cd /sys/kernel/config/nvmet; grep . subsystems/*/namespaces/*/device_uuid")

    before = controllers(near, "nqn.kept"), exported()
    build("deb", copy)
    copy.run(f"{APT} ./*.deb; [ ! -e /var/lib/dkms/nvwan/0.1.0 ]")
    put_in_guests(lab, copy)
    equal((near.out("nvwan --version"), near.read("/sys/module/nvwan/version")),
          (f"nvwan {VERSION}", "0.1.0"))
    service.signal(signal.SIGTERM)
    service.wait()
    service = serve(far)
    equal([kept["name"] for kept in Client(far).settled()["kept"]], ["nqn.kept"])

    equal(wait_state(near, "paused")["id"], int(job))
    near.run(f"nvwan job resume {job}; nvwan job wait {job}")
    equal([digest(near, "image"), digest(near, device)], [digest(far, drive)] * 2)
    equal((controllers(near, "nqn.kept"), exported()), before)
    equal(near.run("nvwan -j log").json()["transfers"][-1]["result"], "done")

    service.kill()
    lab.reset()
    near.run("rmmod nvme_tcp")


def test_the_debs_replace_those_of_the_release(lab):
    with machine(lab, "dpkg --purge nvwan-tools nvwan-dkms") as copy:
        check_upgrade(lab, copy)
        assert "invalid" not in copy.run("dpkg-query -Wf '${Maintainer}' nvwan-tools nvwan-dkms")
        lab.near.run("/lib/systemd/systemd-udevd --daemon >/dev/null 2>&1")
        kselftest.passes(lab.near, f"/usr/share/nvwan/kselftest/run_kselftest.sh {KSELFTESTS}", 900)
        equal(lab.near.glob("/run/nvwan/*/*selftest* /var/*/nvwan"), [])
        check_completion(lab.near)
        check_it_moves_a_tree(lab)
        check_udev_tunes(lab)
        check_members_are_left_alone(lab)


def test_the_rpms(lab):
    rpm = "rpm --force-debian --dbpath /var/lib/rpm --nodeps"
    with machine(lab, f"{rpm} -e nvwan-tools nvwan-dkms; rm -r /var/lib/rpm") as copy:
        build("rpm", copy)
        host.run("rpmlint", "--strict", "--config", "tools/packaging/el/rpmlint.toml",
                 *copy.input.glob("*.rpm"))
        copy.run(f"{APT} dkms; {rpm} -i nvwan-dkms-*.rpm nvwan-tools-*.rpm")
        put_in_guests(lab, copy)
        check_it_moves_a_tree(lab)


def test_a_clone(lab):
    if not (host.ROOT / ".git").is_dir():
        raise Skip("this tree is not a git repository")
    with machine(lab, "make -s -C clone uninstall") as copy:
        copy.run(f"""{APT} dkms; export HOME=/tmp; git config --global safe.directory '*'
            git clone -q file:///tmp/checkout clone
            make -s -j2 -C clone install-dkms CFLAGS=-O0 \\
                KDIR=/lib/modules/{copy.kernel.release}/build""")
        put_in_guests(lab, copy, "/usr/local")
        check_it_moves_a_tree(lab)
