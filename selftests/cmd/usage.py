# SPDX-License-Identifier: GPL-2.0
"""What every command of the tool shares, and profiles and paths as it shows them."""

from harness import cases, equal, fails
from lab import MiB, null_drive, stock_connect, stock_export, wait_for

USUAL_KERNELS = ["6.1"]
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


def test_help_and_version(lab):
    overview = lab.near.out("nvwan --help")
    for command in ("show", "profile set", "tune", "export add", "connect", "disconnect", "stat",
                    "monitor", "log", "doctor"):
        assert f"  {command} " in overview, command
        text = lab.near.out(f"nvwan {command} --help")
        assert text.startswith(f"Usage: nvwan {command}"), text
        assert max(map(len, (text + "\n" + overview).splitlines())) <= 80, text
    equal(lab.near.out("nvwan --version"),
          "nvwan " + lab.near.run("nvwan --version -j").json()["nvwan"])


def test_wrong_usage_is_named_and_loads_nothing(lab):
    for arguments, message in (
            ("sho", "unknown command 'sho'"),
            ("export ad", "unknown command 'export ad'"),
            ("show more", "unexpected argument 'more'"),
            ("show -x", "unknown option '-x'"),
            ("stat --count 2", "needs --watch"),
            ("stat --watch --count 0", "out of range"),
            ("stat --output f", "needs --prometheus"),
            ("stat --prometheus --watch", "does not go with --watch"),
            ("monitor all", "unexpected argument 'all'"),
            ("doctor -s 4420", "-s needs -a"),
            ("copy a b --label " + "a" * 256, "longer than 255 bytes"),
            ("profile set", "NAME is required"),
            ("profile set a/b", "not a profile name"),
            ("profile set " + "a" * 32, "not a profile name"),
            ("profile set p --win 1M", "unknown option '--win'"),
            ("profile set p --rate", "needs a value"),
            ("profile set p --rate 1GB", "ambiguous.*12.5GB/s"),
            ("profile set p --rtt 22", "ambiguous.*22ms"),
            ("profile set p --window 99999999999999999999G", "out of range"),
            ("profile set p --tos 256", "out of range"),
            ("profile set p --peer 192.0.2.0/33", "not an address range"),
            ("profile set p --off --window 1M", "--off")):
        equal(fails(lab.near, f"nvwan {arguments}", message, status=2).stdout, "")
    assert not lab.near.exists("/sys/module/nvwan")


def test_names_stay_text(lab):
    name = r'''"$(printf 'a\033[2J\377\302\233"')"'''
    result = fails(lab.near, f"nvwan {name} -j", r"a\\x1b\[2J\\xff\\xc2\\x9b", status=2)
    assert result.stdout.isascii() and result.stdout.strip().isprintable(), result
    document = result.json()
    equal((document["version"], document["error"]["usage"]), (1, True))
    assert 'a\x1b[2J\\xff\x9b"' in document["error"]["message"], document


def test_full_output_is_a_failure(lab):
    fails(lab.near, "nvwan --version >/dev/full", "No space left")


def test_why_the_module_did_not_load_is_named(lab):
    near = lab.near
    stock_export(lab.far, null_drive(lab.far))
    near.run("modprobe nvme-tcp; modprobe crc32c")
    # Otherwise the kernel loads it by its alias, for anyone who asks for the family.
    near.sysctl("kernel.modprobe", "/bin/false")
    uninstalled = "unshare -m sh -c 'mount -t tmpfs none /lib/modules/$(uname -r); exec {}'"
    missing = "nvwan module is not installed for kernel " + lab.kernel.series
    fails(near, uninstalled.format("nvwan show"), missing)
    fails(near, f"{NOBODY} nvwan show", "cannot load the nvwan module.*root")
    result = near.run(uninstalled.format("nvwan connect -a far -n nqn.2024-01.org.example:lab"))
    assert missing in result.stderr and result.stdout.startswith("/dev/nvme"), result


def test_only_root_changes_things(lab):
    near = lab.near
    near.run("nvwan profile set kept --rtt 1s")
    for arguments in ("profile set p", "profile del kept", "tune", "connect -a far -n nqn.x",
                      "disconnect -n nqn.x", "export del -n nqn.x",
                      "export add /dev/loop0 -n nqn.x -a near --allow-any"):
        fails(near, f"{NOBODY} nvwan {arguments}", "needs root privilege")
    equal(near.out(f"{NOBODY} nvwan profile show"), "kept  rtt 1 s")


def test_profiles_round_trip_in_base_units(lab):
    near = lab.near
    near.run("nvwan profile set a --peer 2001:db8::7/32 --rate 12.5GB/s --rtt 0.022s "
             "--window 512MiB --max-rate '40 Gbps' --cc cubic --tos 0x20")
    near.run("nvwan profile set b --peer 192.0.2.9 --off")
    shown = near.run("nvwan -j profile show").json()["profiles"]
    equal(sorted(shown, key=lambda profile: profile["name"]), [
        {"name": "a", "peer": "2001:db8::/32", "rate_bps": 100 * 10**9, "rtt_seconds": 0.022,
         "window_bytes": 512 * MiB, "max_rate_bps": 40 * 10**9, "cc": "cubic", "tos": 32,
         "off": False},
        {"name": "b", "peer": "192.0.2.9/32", "off": True}])
    near.run("nvwan profile set a --tos 0; nvwan profile del b")
    equal(near.out("nvwan profile"), "a  tos 0")


def test_the_modules_reason_is_passed_on(lab):
    fails(lab.near, "nvwan profile del absent", "cannot delete profile absent: .*profile")
    fails(lab.near, "nvwan profile set p --cc nonesuch", "congestion control")
    equal(lab.near.run("nvwan profile show -j").json(), {"version": 1, "profiles": []})


@cases("addr", "addr6")
def test_show_describes_a_path(lab, family):
    near, peer = lab.near, getattr(lab.far, family)
    equal(near.run("nvwan -j").json(),
          {"version": 1, "paths": [], "connections": [], "buffers": []})
    lab.link.set(rtt_ms=40)
    near.run(f"nvwan profile set far --peer {peer} --window 8M")
    stock_export(lab.far, null_drive(lab.far), addr=peer)
    device = stock_connect(near, peer)

    def host_path():
        return [path for path in near.run("nvwan show -j").json()["paths"]
                if path["role"] == "host" and path["devices"]]

    path, = wait_for(host_path, "the path")
    equal([path[key] for key in ("peer", "mode", "limit", "profile", "window_bytes", "lanes")],
          [peer, "wan", "profile", "far", 8 * MiB, 1])
    equal(path["devices"], [device.removeprefix("/dev/")])
    assert 0.04 <= path["rtt_seconds"] < 1, path
    text = near.out("nvwan")
    assert f"{peer}  role host" in text and "window 8 MiB" in text, text
    assert max(map(len, text.splitlines())) <= 80, text
