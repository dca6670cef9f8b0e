# SPDX-License-Identifier: GPL-2.0
"""Lanes and rails, as connect, tune and disconnect make and remove them."""

from harness import equal, fails
from lab import (GiB, KiB, MiB, Setup, controllers, digest, namespaces, null_drive, ram_drive,
                 random_file, stock_connect, stock_export, wait_for)

SETUP = Setup(rails=2)
NQN = "nqn.2024-01.org.example:lab"
CONNECT = f"nvwan connect -n {NQN}"


def each_lane(lab, name):
    return [lab.near.read(f"/sys/class/nvme/{lane}/{name}") for lane in controllers(lab.near)]


def settled(lab, timeout=60):
    """The lanes, once no background process is adding any."""
    wait_for(lambda: lab.near.run("pgrep -x nvwan", check=False).status, "the last lane", timeout)
    return controllers(lab.near)


def test_disconnect_stops_the_background(lab):
    stock_export(lab.far, null_drive(lab.far))
    lab.link.set(rtt_ms=20)
    result = lab.near.run(f"dev=$({CONNECT} -a far --lanes 64); nvwan -j disconnect -n {NQN}")
    assert len(result.json()["removed"]) < 64, result
    equal(settled(lab), [])


def test_a_url_gets_lanes_only_for_a_job_that_outlasts_them(lab):
    near, url = lab.near, f"nvme+tcp://far/{NQN}"
    stock_export(lab.far, null_drive(lab.far))
    lab.link.set(rtt_ms=60)
    near.run(f"dmesg -C; nvwan copy {url} short --length 1M")
    equal((settled(lab), near.out("dmesg").count("new ctrl")), ([], 1))

    near.run(f"nvwan copy {url} long --length 64M --max-rate 10M --detach")
    wait_for(lambda: len(controllers(near)) == 2, "a second lane", 60)
    near.run("nvwan job cancel")
    equal(settled(lab), [])


def test_a_large_source_gets_its_second_lane_before_the_job_starts(lab):
    """A job that is refused never starts."""
    near, url = lab.near, f"nvme+tcp://far/{NQN}"
    stock_export(lab.far, null_drive(lab.far, 8 * GiB))
    lab.link.set(rtt_ms=30)
    small, large = null_drive(near, MiB), null_drive(near, 16 * GiB)
    for ends, lanes in ((f"{url} {small}", 2), (f"{large} {url}", 2),
                        (f"{url} {small} --length 2M", 1)):
        fails(near, f"dmesg -C; nvwan copy {ends}", "too small")
        equal((ends, settled(lab), near.out("dmesg").count("new ctrl")), (ends, [], lanes))


def test_a_job_does_not_wait_for_a_lane_that_it_no_longer_needs(lab):
    near, url = lab.near, f"nvme+tcp://far/{NQN}"
    stock_export(lab.far, null_drive(lab.far))
    lab.link.set(rtt_ms=100)
    job = near.start(f"nvwan copy {url} long --length 64M --max-rate 1M")
    wait_for(lambda: len(controllers(near)) > 1, "the second lane to begin", 30)
    adder = near.out("pid=$(pgrep -nx nvwan); kill -STOP $pid; echo $pid")
    near.run("nvwan job cancel")
    job.wait(check=False)
    assert controllers(near)

    # The next job does not inherit the connection that is about to end.
    other = f"nvwan -j copy {url} short --length 1M -q nqn.other"
    assert "is still ending" in near.run(f"timeout -s INT 2 {other}", check=False).stdout
    near.run(f"kill -CONT {adder}")
    assert "warnings" not in near.run(other).json()
    equal(settled(lab), [])


def test_a_disconnect_on_a_dead_link_does_not_wait_for_the_io_timeout(lab):
    stock_export(lab.far, null_drive(lab.far))
    lab.link.set(mbit=20, rtt_ms=10)
    lab.near.run(f"nvwan copy nvme+tcp://far/{NQN} long --length 64M --lanes 1 --detach")
    lab.link.cut()
    lab.near.run("sleep 0.5; nvwan job cancel")
    equal(settled(lab, 40), [])


def test_auto_starts_from_the_rate_and_the_round_trip(lab):
    stock_export(lab.far, null_drive(lab.far))
    lab.link.set(rtt_ms=10)
    for profile, lanes in (("--rate 1G", 1), ("--rate 100G", 13), ("--off", 1),
                           ("--rate 100G --max-rate 20G", 3), ("--rate 100G --rtt 1ms", 1)):
        result = lab.near.run(f"nvwan profile set p --peer {lab.far.addr} {profile}; "
                              f"{CONNECT} -a far -j; nvwan disconnect -n {NQN}")
        equal((profile, result.json()["lanes"]), (profile, lanes))


def test_the_count_changes_under_a_writer(lab):
    near, drive = lab.near, ram_drive(lab.far, 8 * MiB, seed=None)
    stock_export(lab.far, drive)
    random_file(near, "data", 8 * MiB)
    lab.link.set(rtt_ms=10)
    device = near.out(f"{CONNECT} -a far --lanes 1")
    writer = near.start(f"""until [ -e stop ]; do
        dd if=/dev/zero of={device} bs=1M count=8 oflag=direct
        dd if=data of={device} bs=1M oflag=direct
        cmp data {device}
        done""")
    for command, count in ((f"nvwan tune {device} --lanes 4", 4),
                           (f"{CONNECT} -a far --lanes 2", 2),
                           (f"{CONNECT} -a far --lanes 3", 3), ("nvwan tune --lanes 1", 1)):
        near.run(command)
        equal(len(settled(lab)), count)
    assert writer.running, writer.result
    near.run("touch stop")
    writer.wait()
    equal(digest(lab.far, drive), digest(near, "data"))


def test_a_split_write_outlasts_the_lane_of_its_last_part(lab):
    """The debug kernel sees whether the end of the write reads that lane's freed disk."""
    near, drive = lab.near, ram_drive(lab.far, MiB, seed=None)
    quick, slow = (rail.far.addr for rail in lab.rails[:2])
    random_file(near, "data", 384 * KiB)
    stock_export(lab.far, drive, addr="0.0.0.0")
    near.run("modprobe nvwan")
    device = stock_connect(near, quick)
    removed, = controllers(near)
    stock_connect(near, slow, options="--keep-alive-tmo 120")
    wait_for(lambda: len(near.glob("/sys/block/nvme*c*n1")) == 2, "the second lane")
    near.run("echo round-robin | tee /sys/class/nvme-subsystem/*/iopolicy\n"
             f"echo 64 >/sys/block/{device.removeprefix('/dev/')}/queue/max_sectors_kb")
    lab.rails[1].cut()
    # Each write has three parts, so one of the two ends on each lane.
    writers = []
    for block in (0, 1):
        writers += [near.start(f"dd if=data of={device} bs=192k skip={block} seek={block} count=1 "
                               "oflag=direct")]
        wait_for(lambda: near.run("pgrep -c -r D -x dd", check=False).stdout == f"{block + 1}\n")
    near.run(f"sleep 1; echo 1 >/sys/class/nvme/{removed}/delete_controller; sleep 2")
    assert all(writer.running for writer in writers)
    lab.rails[1].restore()
    for writer in writers:
        writer.wait()
    near.run(f"cmp -n 384k {drive} data")


def test_what_nvme_cli_made_gets_lanes_only_when_asked(lab):
    near = lab.near
    stock_export(lab.far, null_drive(lab.far), hosts=["nqn.guest"])
    lab.link.set(rtt_ms=10)
    near.run(f"{CONNECT} -a far -q nqn.guest --lanes 2")
    settled(lab)
    near.run(f"nvme disconnect -n {NQN}")
    device = stock_connect(near, lab.far.addr, options="-q nqn.guest")
    near.run(f"nvwan tune; {CONNECT} -a far")
    equal(len(settled(lab)), 1)
    near.run(f"nvwan tune {device} --lanes 3")
    equal(each_lane(lab, "hostnqn"), ["nqn.guest"] * 3)


def test_lanes_spread_over_rails(lab):
    near, (first, second) = lab.near, lab.rails
    lab.far.run(f"nvwan export add {null_drive(lab.far)} -n {NQN} -a {first.far.addr} "
                f"-a {second.far.addr} --allow-any")
    for rail in lab.rails:
        rail.set(rtt_ms=10)
    near.run(f"{CONNECT} -a {first.far.addr} -w {first.near.addr} --lanes 2")
    settled(lab)
    result = near.run(f"{CONNECT} -a {first.far.addr} -a {second.far.addr} "
                      f"-w {first.near.addr} -w {second.near.addr} --lanes 4")
    equal((result.stdout.split(), result.stderr), (namespaces(near), ""))

    def spread():
        addresses = each_lane(lab, "address")
        return [sum(f"host_traddr={rail.near.addr}" in text for text in addresses)
                for rail in lab.rails]

    settled(lab)
    equal((spread(), each_lane(lab, "kato")), ([2, 2], ["4"] * 4))
    fails(near, "nvwan tune --lanes 1", "each of the 2 rails needs one", 2)
    near.run("nvwan tune --lanes 2")
    equal(spread(), [1, 1])


def test_a_url_takes_rails_and_lanes(lab):
    near, (first, second) = lab.near, lab.rails
    drive, url = ram_drive(lab.far, 4 * MiB), f"nvme+tcp://{first.far.addr}/{NQN}"
    lab.far.run(f"nvwan export add {drive} -n {NQN} -a {first.far.addr} -a {second.far.addr} "
                "--allow-any")
    fails(near, f"nvwan copy {url} {url}2 -a {second.far.addr}", "must name the same export", 2)
    near.run(f"nvwan copy {url} copy -a {second.far.addr} -w {first.near.addr} "
             f"-w {second.near.addr} --lanes 4 --max-rate 8M --detach; nvwan job pause")
    wait_for(lambda: len(controllers(near)) == 4, "four lanes", 60)
    addresses = each_lane(lab, "address")
    equal([sum(f"host_traddr={rail.near.addr}" in text for text in addresses)
           for rail in lab.rails], [2, 2])
    near.run("nvwan job resume; nvwan job wait")
    equal((settled(lab), digest(near, "copy")), ([], digest(lab.far, drive)))


def test_a_job_leaves_the_lanes_of_a_lasting_connection(lab):
    near = lab.near
    lab.far.run(f"nvwan export add {ram_drive(lab.far, MiB)} -n {NQN} -a far --allow-any")
    near.run(f"{CONNECT} -a far --lanes 2")
    wait_for(lambda: len(controllers(near)) == 2, "two lanes")
    result = near.run(f"nvwan copy nvme+tcp://far/{NQN} copy --lanes 1")
    assert "keeps its lanes" in result.stderr, result
    equal(len(controllers(near)), 2)
    result = near.run(f"nvwan copy nvme+tcp://far/{NQN} copy -q nqn.another")
    assert "also has lanes without this -q" in result.stderr, result
    equal(len(controllers(near)), 2)


def test_a_job_adds_no_lanes_to_what_nvme_cli_made(lab):
    near, second = lab.near, lab.rails[1].far.addr
    lab.far.run(f"nvwan export add {ram_drive(lab.far, 2 * MiB)} -n {NQN} -a far -a {second} "
                "--allow-any")
    lab.link.set(rtt_ms=20)
    stock_connect(near, lab.far.addr)
    near.run(f"nvwan copy nvme+tcp://{second}/{NQN} copy --no-digest --max-rate 4M")
    equal(len(settled(lab)), 1)


def test_bad_input_is_named_and_leaves_nothing(lab):
    second = lab.rails[1].far.addr
    stock_export(lab.far, null_drive(lab.far))
    for line, message, status in (
            (f"{CONNECT} -a far -a {second}", f"port 4420 of {second} is closed", 1),
            (f"{CONNECT} -a far --lanes 65", "limit of 64", 2),
            (f"{CONNECT} -a far --lanes 0", "neither auto nor 1 to", 2),
            (f"{CONNECT} -a far --lanes 2 --lanes 3", "only once", 2),
            (f"{CONNECT} -a far -t rdma", f"no RDMA device leads to {lab.far.addr}", 1),
            (f"{CONNECT} -a far -t rdma -G", "RDMA has no digests", 2),
            (f"{CONNECT} -a far -t rdma --tls", "RDMA has no TLS", 2),
            ("nvwan tune --lanes 2", "nothing is an NVMe over Fabrics device", 1),
            ("nvwan tune -g", "only with --lanes", 2)):
        equal(fails(lab.near, line, message, status).stdout, "")
        equal(controllers(lab.near), [])


def test_a_lane_that_is_refused_is_reported(lab):
    stock_export(lab.far, null_drive(lab.far), hosts=["nqn.guest"])
    lab.near.run(f"{CONNECT} -a far -q nqn.guest --lanes 1")
    lab.far.run(f"rm /sys/kernel/config/nvmet/subsystems/{NQN}/allowed_hosts/nqn.guest")
    fails(lab.near, "nvwan tune --lanes 3", "only 1 of 3 lanes: host nqn.guest is not allowed")
    equal(each_lane(lab, "state"), ["live"])
