# SPDX-License-Identifier: GPL-2.0
"""nvwan connect, disconnect and tune."""

from harness import cases, equal, fails, needs_speed
from lab import (MiB, Setup, controllers, digest, namespaces, null_drive, ram_drive,
                 random_file, stock_connect, stock_export, wait_for)

SETUP = Setup(local_nvme=16 * MiB)
USUAL_KERNELS = ["6.12"]
NQN = "nqn.2024-01.org.example:lab"
CONNECT = f"nvwan connect -n {NQN}"
QUEUE = ("scheduler", "wbt_lat_usec", "io_timeout", "max_sectors_kb")


def attribute(lab, name):
    return lab.near.read(f"/sys/class/nvme/{controllers(lab.near)[0]}/{name}")


def queue(lab, disk):
    text = lab.near.out(f"cd /sys/block/{disk}/queue; grep . {' '.join(QUEUE)} || :")
    return dict(line.split(":") for line in text.splitlines())


def hidden_disk(lab):
    path, = lab.near.glob(f"/sys/class/nvme/{controllers(lab.near)[0]}/nvme*c*n1")
    return path.rpartition("/")[2]


def assert_tuned(settings):
    assert "[none]" in settings["scheduler"], settings
    equal(settings.get("wbt_lat_usec", "0"), "0")
    assert int(settings["io_timeout"]) > 120000, settings
    assert int(settings["max_sectors_kb"]) <= 4096, settings


def test_long_path_to_an_nvwan_export(lab):
    near, far = lab.near, lab.far
    drives = [ram_drive(far, 8 * MiB, seed=seed) for seed in (1, 2)]
    export, = far.run(f"nvwan -j export add --writable {' '.join(drives)} -n {NQN} -a far "
                      f"--allow {near.hostnqn} --trusted-network").json()["exports"]
    lab.link.set(rtt_ms=100)
    result = near.run(f"{CONNECT} -a far --lanes 1")
    devices = result.stdout.splitlines()
    equal((devices, result.stderr), (namespaces(near), ""))
    equal([digest(near, device) for device in devices],
          [digest(far, ns["device"]) for ns in export["namespaces"]])
    equal((attribute(lab, "sqsize"), attribute(lab, "reconnect_delay")), ("1023", "2"))
    assert int(attribute(lab, "kato")) > 5
    assert_tuned(queue(lab, hidden_disk(lab)))

    random_file(near, "data", 8 * MiB, seed=3)
    near.run(f"dd if=data of={devices[0]} bs=1M oflag=direct")
    equal(digest(far, export["namespaces"][0]["device"]), digest(near, "data"))

    equal(near.out(f"{CONNECT} -a {far.addr}").splitlines(), devices)
    again = near.run(f"{CONNECT} -a far -j").json()
    equal((again["devices"], again["created"]), ([{"path": path} for path in devices], []))
    equal(near.out(f"nvwan disconnect -n {NQN}"), "")
    equal(controllers(near), [])


@needs_speed
def test_a_near_stock_target_gets_stock_settings(lab):
    stock_export(lab.far, null_drive(lab.far))

    def settings():
        return (queue(lab, hidden_disk(lab)),
                [attribute(lab, name) for name in ("sqsize", "kato", "reconnect_delay")])

    stock_connect(lab.near, lab.far.addr)
    stock = settings()
    lab.near.run(f"nvwan disconnect -n {NQN}; {CONNECT} -a far")
    assert lab.near.exists("/sys/module/nvwan")
    equal(settings(), stock)


def test_ipv6_port_source_host_and_digests(lab):
    near, drive = lab.near, ram_drive(lab.far, MiB)
    stock_export(lab.far, drive, addr=lab.far.addr6, port=4421, hosts=["nqn.guest"])
    device = near.out(f"{CONNECT} -t tcp -a far6 -s 4421 -w {near.addr6} -q nqn.guest -g -G "
                      "--lanes 1")
    equal(digest(near, device), digest(lab.far, drive))
    equal(attribute(lab, "hostnqn"), "nqn.guest")
    assert f"host_traddr={near.addr6}" in attribute(lab, "address")
    equal(near.out(f"{CONNECT} -a '[2001:DB8:0::2]' -s 4421"), device)
    equal(len(controllers(near)), 1)


def test_two_addresses_share_one_device(lab):
    drive = null_drive(lab.far)
    lab.far.run(f"nvwan export add {drive} -n {NQN} -a far -a far6 --allow-any")
    equal([lab.near.out(f"{CONNECT} -a far -a far6 --lanes 2")], namespaces(lab.near))
    equal(len(controllers(lab.near)), 2)
    equal(len(lab.near.run(f"nvwan -j disconnect -n {NQN}").json()["removed"]), 2)


def test_no_hostnqn_file_still_gives_a_lasting_name(lab):
    stock_export(lab.far, null_drive(lab.far))
    seen = []
    for _ in range(2):
        lab.near.run(f"unshare -m sh -c 'mount -t tmpfs none /etc/nvme; {CONNECT} -a far'")
        seen.append(attribute(lab, "hostnqn"))
        lab.near.run(f"nvwan disconnect -n {NQN}; rmmod nvwan nvme_tcp nvme_fabrics")
    equal(seen[0], seen[1])
    assert seen[0].startswith("nqn.2014-08.org.nvmexpress:uuid:"), seen


def test_shares_a_host_nqn_with_nvme_cli(lab):
    other = NQN + "2"
    stock_export(lab.far, null_drive(lab.far))
    stock_export(lab.far, null_drive(lab.far), nqn=other)
    stock_connect(lab.near, lab.far.addr, nqn=other, options="-q nqn.guest")
    lab.near.run(f"{CONNECT} -a far -q nqn.guest --lanes 1\n"
                 f"{CONNECT} -a far -q {lab.near.hostnqn} --lanes 2")
    equal(len(controllers(lab.near)), 2)
    lab.near.run(f"nvwan disconnect -n {NQN}")
    equal(len(controllers(lab.near, other)), 1)


def test_two_at_once_make_one_controller(lab):
    stock_export(lab.far, null_drive(lab.far))
    lab.link.set(rtt_ms=40)
    both = [lab.near.start(f"{CONNECT} -a far --lanes 1") for _ in range(2)]
    equal([process.wait().stdout.split() for process in both], [namespaces(lab.near)] * 2)
    equal(len(controllers(lab.near)), 1)


def test_each_failure_names_its_cause_and_leaves_nothing(lab):
    near, far = lab.near, lab.far
    stock_export(far, null_drive(far), hosts=["nqn.guest"])
    stock_export(far, nqn="nqn.empty", hosts=[near.hostnqn])
    stock_export(far, null_drive(far), nqn="nqn.six", addr=far.addr6)
    for line, message, status in (
            (f"{CONNECT} -a far -s 4421", "port 4421 of 192.0.2.2 is closed", 1),
            (f"{CONNECT} -a 198.51.100.1", "no route to 198.51.100.1", 1),
            (f"{CONNECT} -a nonesuch", "cannot resolve 'nonesuch'", 1),
            (f"{CONNECT} -a far -w 192.0.2.77", "not an address of this host", 1),
            (f"{CONNECT} -a far", f"host {near.hostnqn} is not allowed", 1),
            ("nvwan connect -a far -n nqn.absent", "unknown NQN.*nqn.absent", 1),
            ("nvwan connect -a far -n 'nqn.\u00e9\\'", "unknown NQN", 1),
            ("nvwan connect -a far -n nqn.empty", "no namespaces", 1),
            (f"{CONNECT} -a far -a far6 -q nqn.guest", "unknown NQN: 2001:db8::2", 1),
            (f"nvwan disconnect -n {NQN}", "is not connected", 1),
            (f"{CONNECT},hostnqn=nqn.guest -a far", "not a valid NQN", 2),
            (f"{CONNECT} -a far -q 'nqn.guest\ntos=1'", "not a valid NQN", 2),
            (f"{CONNECT} -a 192.0.514", "not a valid address", 2),
            (f"{CONNECT} -a far -w near6", "both be IPv4", 2),
            (f"{CONNECT} -a far -s 0", "out of range", 2),
            (f"{CONNECT} -a far -n nqn.second", "only once", 2),
            (CONNECT, "-a ADDR is required", 2),
            ("nvwan connect -a far", "-n NQN is required", 2),
            ("nvwan disconnect", "-n NQN is required", 2)):
        equal(fails(near, line, message, status).stdout, "")
        equal(near.glob("/sys/class/nvme/*"), ["/sys/class/nvme/nvme0"])


def test_a_silent_path_is_named(lab):
    stock_export(lab.far, null_drive(lab.far))
    lab.link.ping(1)
    lab.link.set(loss=100)
    fails(lab.near, f"{CONNECT} -a far", "no answer from port 4420|no route to")


def test_a_mounted_device_is_disconnected_only_by_force(lab):
    stock_export(lab.far, ram_drive(lab.far, 8 * MiB, seed=None))
    device = lab.near.out(f"{CONNECT} -a far --lanes 1")
    lab.near.run(f"mkfs.ext4 -q {device}; mount -r {device} /mnt")
    fails(lab.near, f"nvwan disconnect -n {NQN}", "mounted on /mnt.*--force")
    equal(len(controllers(lab.near)), 1)
    lab.near.run(f"nvwan disconnect -n {NQN} --force")
    equal(controllers(lab.near), [])


@cases("all", "device", "disk", "controller")
def test_tune_after_a_plain_connect(lab, naming):
    near = lab.near
    stock_export(lab.far, null_drive(lab.far))
    lab.link.set(rtt_ms=22)
    device = stock_connect(near, lab.far.addr, options="--nr-io-queues 1")
    disk, local = hidden_disk(lab), queue(lab, "nvme0n1")
    near.write(f"/sys/block/{disk}/queue/wbt_lat_usec", 2000)
    near.write(f"/sys/block/{disk}/queue/max_sectors_kb", 8192)
    name = {"all": "", "device": device, "disk": disk, "controller": controllers(near)[0]}[naming]

    for changed in (True, False):
        tuned, = near.run(f"nvwan tune {name} -j").json()["disks"]
        equal((tuned["disk"], tuned["settings"], tuned["changed"]), (disk, "wan", changed))
    assert_tuned(queue(lab, disk))
    equal(queue(lab, "nvme0n1"), local)


def test_tune_obeys_a_profile_that_is_off(lab):
    lab.near.run("nvwan profile set plain --off")
    stock_export(lab.far, null_drive(lab.far))
    lab.link.set(rtt_ms=22)
    stock_connect(lab.near, lab.far.addr)
    wait_for(lambda: "mode off" in lab.near.out("nvwan show"), "the path")
    before = queue(lab, hidden_disk(lab))
    assert "settings stock" in lab.near.out("nvwan tune")
    equal(queue(lab, hidden_disk(lab)), before)


def test_tune_leaves_local_drives_alone(lab):
    before = queue(lab, "nvme0n1")
    result = lab.near.run("nvwan tune /dev/nvme0n1")
    assert "left alone" in result.stderr, result
    equal(queue(lab, "nvme0n1"), before)
    fails(lab.near, "nvwan tune /dev/missing", "No such file")
    fails(lab.near, "nvwan tune /dev/null", "not a block device")
