# SPDX-License-Identifier: GPL-2.0
"""nvwan export, seen through configfs and by a stock host."""

from harness import Skip, cases, equal, fails, usual_kernels
from lab import (MiB, Setup, controllers, digest, null_drive, ram_drive, stock_connect,
                 stock_export)

SETUP = Setup(local_nvme=16 * MiB)
USUAL_KERNELS = ["6.1"]
NQN = "nqn.2024-01.org.example:lab"
OTHER = "nqn.2024-01.org.example:other"
NVMET = "/sys/kernel/config/nvmet"
LEDGER = f"/var/lib/nvwan/exports/{NQN}.json"


def command(devices, options="-a far --allow-any", nqn=NQN):
    return f"nvwan export add {devices} -n {nqn} {options}"


def add(lab, *arguments, **named):
    export, = lab.far.run(command(*arguments, **named) + " -j").json()["exports"]
    return export


def delete(lab, nqn=NQN):
    lab.far.run(f"nvwan export del -n {nqn}")


def names(export):
    return {ns["device"]: (ns["nsid"], ns["uuid"]) for ns in export["namespaces"]}


def configured(lab):
    return lab.far.glob(f"{NVMET}/*/* {NVMET}/*/*/subsystems/* {NVMET}/*/*/namespaces/* "
                        f"{NVMET}/*/*/allowed_hosts/*")


def small_drive(lab, seed=None):
    return ram_drive(lab.far, 2 * MiB, seed=seed)


def partitioned(lab):
    disk = ram_drive(lab.far, 16 * MiB, seed=None)
    lab.far.run(f"sfdisk -q {disk}", stdin=",4M\n,4M\n")
    return disk


@cases("addr", "addr6")
def test_a_stock_host_reads_it(lab, family):
    drive = small_drive(lab, seed=1)
    export = add(lab, f"{drive} --writable",
                 f"-a far -a {lab.far.addr6} -s 4421 --allow {lab.near.hostnqn} --trusted-network")
    assert lab.far.exists("/sys/module/nvwan")
    equal([(port["address"], port["port"], port["inline_bytes"]) for port in export["ports"]],
          [(lab.far.addr, 4421, 4 * MiB), (lab.far.addr6, 4421, 4 * MiB)])
    equal((export["allow"], export["allow_any"]), ([lab.near.hostnqn], False))
    equal(lab.far.run("nvwan export show -j").json()["exports"], [export])

    device = stock_connect(lab.near, getattr(lab.far, family), port=4421)
    equal(digest(lab.near, device), digest(lab.far, drive))
    equal(lab.near.read(f"/sys/block/{device[5:]}/uuid"), export["namespaces"][0]["uuid"])
    equal(lab.near.read(f"/sys/block/{device[5:]}/device/serial"), export["serial"])
    lab.near.run(f"nvme disconnect -n {NQN}")
    delete(lab)
    equal(configured(lab), [])


def test_identity_follows_the_drive_and_not_its_name(lab):
    far = lab.far
    far.run("truncate -s 1M a b c; losetup /dev/loop0 a; losetup /dev/loop1 b")
    first = add(lab, "/dev/loop0 /dev/loop1")
    a, b = names(first)["/dev/loop0"], names(first)["/dev/loop1"]
    delete(lab)

    far.run("losetup -D; losetup /dev/loop0 c; losetup /dev/loop1 a; losetup /dev/loop2 b")
    second = add(lab, "/dev/loop0 /dev/loop2")
    equal(names(second)["/dev/loop2"], b)
    equal(names(second)["/dev/loop0"][0], 3)
    equal(second["serial"], first["serial"])
    equal(names(add(lab, "/dev/loop1"))["/dev/loop1"], a)


def test_every_kind_of_device_keeps_its_identity_in_any_order(lab):
    far, disk = lab.far, partitioned(lab)
    far.run("modprobe brd rd_nr=1 rd_size=1024\n"
            f"dmsetup create -u lab-top top --table '0 2048 linear {small_drive(lab)} 0'")
    null = null_drive(far)
    devices = ["/dev/nvme0n1", f"{disk}p1", f"{disk}p2", "/dev/dm-0", "/dev/ram0", null]
    first = far.run(command(" ".join(devices)) + " -j").json()
    equal(sorted(warning.split()[0] for warning in first["warnings"]), [null, "/dev/ram0"])
    equal(len({uuid for _, uuid in names(first["exports"][0]).values()}), len(devices))
    delete(lab)
    far.run(f"rm {LEDGER}")
    second = add(lab, " ".join(reversed(devices)))
    for namespace in first["exports"][0]["namespaces"] + second["namespaces"]:
        del namespace["through"]
    equal(second, first["exports"][0])


def test_a_ram_disk_made_again_is_other_content(lab):
    lab.far.run("modprobe brd rd_nr=1 rd_size=1024")
    before = names(add(lab, "/dev/ram0"))["/dev/ram0"]
    delete(lab)
    lab.far.run("rmmod brd; modprobe brd rd_nr=1 rd_size=1024")
    after = names(add(lab, "/dev/ram0"))["/dev/ram0"]
    assert before[0] != after[0] and before[1] != after[1], (before, after)


def test_adding_again_extends_without_disturbing(lab):
    drive = small_drive(lab, seed=1)
    first = add(lab, drive)
    device = stock_connect(lab.near, lab.far.addr)
    equal(add(lab, drive), first)
    lab.far.run(f"rm {LEDGER} $(cat /sys/block/{drive[5:]}/loop/backing_file)")
    equal(add(lab, drive), first)
    second = small_drive(lab)
    equal(names(add(lab, second, "-a far6 --allow-any"))[second][0], 2)
    fails(lab.far, command(drive, "-a far --allow nqn.x"), "already exported with --allow-any")
    equal(digest(lab.near, device), digest(lab.far, drive))


def test_a_ledger_that_cannot_be_trusted_or_written_stops_it(lab):
    far, drive = lab.far, small_drive(lab)
    far.run("mkdir -p /var/lib/nvwan/exports")
    for text, message in (('{"version": 1, "names', "damaged"), ("[]", "damaged"),
                          ('{"version": 1, "namespaces": [7]}', "damaged"),
                          ('{"version": 3}', "newer nvwan")):
        far.run(f"cat >{LEDGER}", stdin=text)
        fails(far, command(drive), message)
        equal(far.read(LEDGER), text)
    fails(far, f"unshare -m sh -c 'mount -t tmpfs -o ro none /var/lib; {command(drive)}'",
          "cannot record.*Read-only")
    equal(configured(lab), [])


def test_other_tools_exports_are_left_alone(lab):
    far, theirs = lab.far, small_drive(lab, seed=1)
    port = stock_export(far, theirs, nqn=OTHER, hosts=[lab.near.hostnqn])
    device = stock_connect(lab.near, far.addr, nqn=OTHER)
    before, ours = configured(lab), small_drive(lab)

    fails(far, command(ours, nqn=OTHER), "another tool")
    fails(far, f"nvwan export del -n {OTHER}", "another tool")
    fails(far, command(f"{theirs} --writable"), f"exported as {OTHER}.*--force")
    equal(far.out("nvwan export show"), "")
    joined = far.run(command(ours, f"-a far --allow {lab.near.hostnqn} --trusted-network"))
    assert "already enabled: its inline data size stays 16 KiB" in joined.stderr, joined
    assert far.exists(f"{port}/subsystems/{NQN}")
    delete(lab)

    equal(configured(lab), before)
    equal(lab.near.read(f"/sys/class/nvme/{controllers(lab.near, OTHER)[0]}/state"), "live")
    equal(digest(lab.near, device), digest(far, theirs))


def test_a_port_goes_with_its_last_export_only_if_nvwan_made_it(lab):
    add(lab, small_drive(lab))
    equal(lab.far.run(command(small_drive(lab), nqn=OTHER)).stderr, "")
    delete(lab)
    equal(len(lab.far.glob(f"{NVMET}/ports/*")), 1)
    delete(lab, OTHER)
    equal(configured(lab), [])

    port = stock_export(lab.far, small_drive(lab), nqn=OTHER)
    lab.far.run(f"rm {port}/subsystems/*")
    equal(add(lab, small_drive(lab))["ports"][0]["inline_bytes"], 4 * MiB)
    delete(lab)
    equal(lab.far.glob(f"{NVMET}/ports/*"), [port])


def test_a_late_failure_undoes_everything(lab):
    # Each of these is free until the other listens.
    clash = "-a far -a 0.0.0.0 --allow nqn.a --allow nqn.b --trusted-network"
    fails(lab.far, command(small_drive(lab), clash), "port 4420 of 0.0.0.0 is already in use")
    equal(configured(lab), [])
    add(lab, small_drive(lab), "-a far -s 4421 --allow nqn.a --trusted-network")
    before = configured(lab)
    fails(lab.far, command(small_drive(lab), clash), "already in use")
    equal(configured(lab), before)


@cases("mounted", "partition", "disk", "held", "swap")
def test_a_device_in_use_needs_force(lab, use):
    far, disk = lab.far, partitioned(lab)
    part = f"{disk}p1"
    device, prepare, message = {
        "mounted": (part, f"mkfs.ext4 -q {part}; mount -r {part} /mnt", "mounted on /mnt"),
        "partition": (disk, f"mkfs.ext4 -q {part}; mount {part} /mnt", "mounted on /mnt"),
        "disk": (part, f"dmsetup create top --table '0 2048 linear {disk} 0'", "held by dm-0"),
        "held": (disk, f"dmsetup create top --table '0 2048 linear {part} 0'", "held by dm-0"),
        "swap": (part, f"mkswap -q {part}; swapon {part}", "swap"),
    }[use]
    far.run(prepare)
    fails(far, command(f"{device} --writable"), f"{message}.*--force")
    equal(configured(lab), [])
    if use == "mounted":
        add(lab, f"{disk}p2 --writable", nqn=OTHER)
    equal(list(names(add(lab, device, "-a far --allow-any --writable --force"))), [device])
    if use == "swap":
        far.run(f"swapoff {part}")


def test_bad_input_changes_nothing(lab):
    far, drive, disk = lab.far, small_drive(lab), partitioned(lab)
    frozen = far.out("truncate -s 1M file; losetup --find --show --read-only file")
    for line, message, status in (
            (command(drive, "-a far"), "who may connect", 2),
            (command(drive, "-a far --allow-any --allow nqn.a"), "who may connect", 2),
            (command(drive, "--allow-any"), "-a ADDR is required", 2),
            (command(""), "DEVICE", 2),
            (command(drive, nqn="../hosts/x"), "not a valid NQN", 2),
            (command(drive, nqn="''"), "the NQN is empty", 2),
            (command(drive, nqn="n" * 223), "1 to 222 bytes", 2),
            (command(drive, "-a far --allow a/b"), "not a valid NQN", 2),
            (command(drive, "-a far --allow-any -s 65536"), "out of range", 2),
            (command(drive, "-a far --allow-any -t fc"), "transport 'fc'", 2),
            (command(drive, "-a far --allow-any --user nobody"), "are for a DIR", 2),
            (command(drive, "-a near --allow-any"), "192.0.2.1 is not an address of this", 1),
            (command(drive, "-a nonesuch --allow-any"), "cannot resolve 'nonesuch'", 1),
            (command(f"{drive} /dev/missing"), "/dev/missing: No such file", 1),
            (command("/dev/null"), "not a block device", 1),
            (command(f"{drive} /tmp"), "a directory", 2),
            (command(f"{frozen} --writable"), "is read-only", 1),
            (command("/dev/loop7"), "size is 0", 1),
            (command(f"{drive} {drive}"), "same identity", 1),
            (command(f"{disk} {disk}p2"), "overlap", 1),
            (f"nvwan export del -n {NQN}", "is not exported", 1)):
        fails(far, line, message, status)
    equal(configured(lab), [])
    assert not far.exists(LEDGER)


@usual_kernels("trixie-backports")
def test_hosts_are_told_the_largest_command(lab):
    add(lab, ram_drive(lab.far, MiB))
    if not lab.far.glob("/sys/kernel/config/nvmet/ports/*/param_mdts"):
        raise Skip("this kernel's nvmet cannot tell them")
    device = stock_connect(lab.near, lab.far.addr)
    equal(4096 << lab.near.run(f"nvme id-ctrl {device} -o json").json()["mdts"], 4 * MiB)
