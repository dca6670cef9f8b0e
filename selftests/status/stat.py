# SPDX-License-Identifier: GPL-2.0
"""stat in each form, monitor, and the tracepoints."""

import json
import shlex

from harness import equal, fails, in_lab
from harness.metrics import checked, total
from harness.observe import SYSFS
from lab import NQN, KiB, MiB, Setup, null_drive, wait_for
from lab.stock import NVMET

ODD = 'a"b\\c\\x41\033[2J\t{}'
# As the value of a label, and in text.
ODD_LABEL, ODD_TEXT = 'a"b\\c\\x5cx41\\x1b[2J\\x09{}', 'a"b\\\\c\\\\x41\\x1b[2J\\x09{}'


def attach(lab, **link):
    lab.far.run(f"nvwan export add {null_drive(lab.far, 1024 * MiB)} -n {NQN} -a far --allow-any")
    lab.link.set(**link)
    return lab.near.out(f"nvwan connect -n {NQN} -a far --lanes 1")


def test_metrics_pass_promtool_with_any_names(lab):
    near, name = lab.near, f"nqn.{ODD}"
    checked(near.run("nvwan stat --prometheus").stdout)
    attach(lab)
    near.run(f"""name={shlex.quote(name)}; cd {NVMET}/subsystems
        mkdir "$name" "$name/namespaces/5"; echo 1 >"$name/attr_allow_any_host"
        echo {null_drive(near)} >"$name/namespaces/5/device_path"
        echo 1 >"$name/namespaces/5/enable"; ln -s "$PWD/$name" ../ports/*/subsystems/""")
    near.write("/dev/nvme-fabrics", f"transport=tcp,traddr={lab.far.addr},trsvcid=4420,"
               f"nqn={name},hostnqn={name},hostid=00000000-0000-4000-8000-000000000001")
    device, = wait_for(lambda: near.glob("/dev/nvme1n1"), "the namespace")
    label = shlex.quote(ODD + "\n")
    near.run(f"dd if=/dev/zero of={device} bs=4k count=3 oflag=direct\n"
             f"nvwan copy /dev/nvme0n1 {null_drive(near)} --detach --max-rate 1M --label {label}")

    near.run("echo old >nvwan.prom; exec <nvwan.prom; nvwan stat --prometheus --output nvwan.prom\n"
             'read -r line; [ "$line" = old ]')
    equal(near.out("stat -c '%n %a' nvwan*"), "nvwan.prom 644")
    samples = checked(near.read("/tmp/nvwan.prom") + "\n")
    odd = {"op": "write", "subsysnqn": f"nqn.{ODD_LABEL}", "nsid": "5"}
    equal(total(samples, "nvwan_host_bytes_total", **odd), 12 * KiB)
    equal(total(samples, "nvwan_target_bytes_total", **odd, hostnqn=f"nqn.{ODD_LABEL}"), 12 * KiB)
    equal(total(samples, "nvwan_target_latency_seconds_bucket", **odd, le="+Inf"), 3)
    equal(total(samples, "nvwan_job_size_bytes", label=ODD_LABEL + "\\x0a"), 1024 * MiB)

    text = near.out("nvwan stat; nvwan job cancel")
    assert f"hostnqn nqn.{ODD_TEXT}" in text and text.replace("\n", "").isprintable(), text
    fails(near, "nvwan stat --prometheus --output /no/such", "cannot write /no/such: No such")
    fails(near, "nvwan stat --prometheus --output /dev/null", "not a regular file")


def test_watch_graphs_each_path_and_job(lab):
    near, device = lab.near, attach(lab, mbit=40, rtt_ms=20)
    near.run(f"nvwan copy {device} {null_drive(near)} --detach --label {'long' * 60}")
    for locale, full in (("C", "#"), ("C.UTF-8", "\u2588")):
        lines = near.out(f"LC_ALL={locale} nvwan stat --watch --count 3").splitlines()
        assert max(map(len, lines)) < 80, lines
        equal([line.split()[0] for line in lines[-4:]], ["job", "path", "path", "host"])
        assert all("Mbit/s" in line and full in line for line in lines[-4:]), lines
    frames = near.out("nvwan stat --watch --count 2 -j; nvwan job cancel >&2").splitlines()
    first, second = (json.loads(frame)["jobs"][0]["copied_bytes"] for frame in frames)
    assert first < second

    sender, = (path for path in near.run("nvwan -j stat").json()["paths"]
               if path["role"] == "target")
    assert sender["network_limited_seconds"] > 3, sender
    assert any(int(near.read(file)) > 3e6
               for file in near.glob(f"{SYSFS}/paths/*/network_limited_us"))


def test_monitor_gives_the_state_and_then_events(lab):
    near, device = lab.near, attach(lab, rtt_ms=10)
    monitor = near.start("nvwan monitor -j --stats")

    def events():
        return [json.loads(line) for line in monitor.result.stdout.split("\n")[:-1]]

    def await_event(**fields):
        wait_for(lambda: any(fields.items() <= event.items() for event in events()), str(fields))

    await_event(event="ready")
    equal([event["event"] for event in events()[:3]], ["target", "path", "path"])
    near.run(f"nvwan profile set p --window 9M; nvwan copy {device} out --length 1M --label run7")
    await_event(event="path", profile="p", window_bytes=9 * MiB)
    await_event(event="job", state="running")
    await_event(event="job", state="done", copied_bytes=MiB, label="run7")
    wait_for(lambda: any(event["event"] == "account" and event["read"]["bytes"] >= MiB
                         for event in events()), "the counters")
    near.run(f"nvwan disconnect -n {NQN}")
    await_event(event="path-gone", role="host")
    near.run("rmmod nvwan_copy")
    assert "nvwan_copy module was unloaded" in monitor.wait(check=False).stderr


def test_tracepoints(lab):
    near, device = lab.near, attach(lab, rtt_ms=10)
    trace = near.out(f"""modprobe nvwan_copy; mount -t tracefs none /mnt; : >/mnt/trace
        echo 1 | tee /mnt/events/nvwan*/enable; nvwan profile set p --window 9M
        nvwan copy {device} out --src-offset 8192 --length 4096; cat /mnt/trace""")
    for line in ("window=9437184 limit=profile",
                 "nvwan_copy_issue: job=1 pair=0 op=read offset=8192 length=4096",
                 "nvwan_copy_complete: job=1 pair=0 op=write offset=0 length=4096 result=4096"):
        assert line in trace, trace


@in_lab(Setup(cpus=1))
def test_doctor_finds_a_busy_core(lab):
    """An emulated CPU that stalls would make TCP send again, which the doctor takes for loss."""
    for node in (lab.near, lab.far):
        node.sysctl("net.ipv4.tcp_early_retrans", 0)
    device = attach(lab)
    lab.near.start(f"exec fio --name=x --filename={device} --rw=randread --direct=1 --size=1G "
                   "--ioengine=libaio --iodepth=32 --numjobs=2 --time_based --runtime=600")
    seen = []
    for _ in range(40):
        seen += [{path["bottleneck"] for path in lab.near.run("nvwan -j doctor").json()["paths"]}]
        if seen[-1] == {"busy-core"}:
            return
    raise AssertionError(seen)
