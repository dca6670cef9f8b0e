# SPDX-License-Identifier: GPL-2.0
"""A second fetch misses no change and sends nothing unchanged; none misses a disturbance."""

from harness import cases, equal, fails
from harness.datasets import URL, export, fetch, identical, listing, new_file_system
from harness.jobs import paced
from lab import MiB, wait_for

ROT = "echo rot | dd of=out/$f bs=1 seek=100 conv=notrunc status=none; touch -r tree/$f out/$f"


def sent(job):
    return job["total_bytes"] + job["verified_bytes"]


def test_changes_that_keep_size_and_time_are_fetched(lab):
    near = lab.near
    near.run("""mkdir tree; cd tree; lab-random 40000 1 | split -b 10000; ln xad parted
        touch -r xaa x*""")
    fetch(near, f"{export(lab)['device']} out")
    near.run("""cd tree; mv xaa t; mv xab xaa; mv t xab
        lab-random 10000 2 | dd of=xac conv=notrunc status=none; touch -r xaa xac
        cp -p xad t; mv t parted""")
    device = export(lab)["device"]
    plan = near.run(f"nvwan -j fetch {device} out --dry-run").json()["changes"]
    equal([change["path"] for change in plan if change["action"] == "compare"],
          ["xaa", "xab", "xac"])
    fetch(near, f"{device} out")
    identical(lab, "out")
    equal(sent(fetch(near, f"{export(lab)['device']} out")), 0)

    near.run(f"f=xaa; {ROT}; chmod 666 out/xab; mv out moved")
    job = fetch(near, f"{export(lab)['device']} moved")
    equal((job["files_copied"], sent(job) <= 30000), (1, True))
    identical(lab, "moved")


@cases("ext4 -I 128", "vfat", "exfat")
def test_rounded_times_cause_no_second_trip(lab, kind):
    near = lab.near
    near.run("mkdir -p tree/sub; lab-random 5000 1 | split -b 1000 - tree/sub/\n"
             "touch -d @1700000001.987654321 tree/sub/*")
    remount = new_file_system(near, "/mnt", kind)
    device = export(lab)["device"]
    equal(fetch(near, f"{device} /mnt/out")["files_copied"], 5)
    near.run(remount)
    equal(sent(fetch(near, f"{device} /mnt/out")), 0)
    # As after a fetch by a release that kept no record.
    near.run("rm /var/lib/nvwan/replicas/*")
    equal(sent(fetch(near, f"{device} /mnt/out")), 0)
    near.run("lab-random 1000 2 >tree/sub/ab; touch -d @1700000001.99 tree/sub/ab")
    equal(fetch(near, f"{export(lab)['device']} /mnt/out")["files_copied"], 1)
    near.run("diff -r tree /mnt/out")


def test_verify_names_what_differs_and_a_dry_run_repairs_nothing(lab):
    near = lab.near
    near.run(f"""mkdir tree; cd tree; lab-random 3000 1 | split -b 1000; : >empty
        lab-random {8 * MiB + 1} 2 >large""")
    device = export(lab)["device"]
    fails(near, f"nvwan fetch {device} out --verify --dry-run", "out does not exist")
    fetch(near, f"{device} out")
    job = fetch(near, f"{device} out --verify --dry-run")
    equal((job["differing"], job["verified_bytes"]), ([], 8 * MiB + 3001))

    near.run(f"for f in large xab; do {ROT}; done; echo more >>out/xac; : >out/extra")
    before = listing(near, "out")
    result = fails(near, f"nvwan -j fetch {device} out --verify --dry-run --delete",
                   "4 names differ from the source")
    differing = [{"path": name} for name in ("large", "xab", "xac")]
    equal(result.json()["job"]["differing"], differing)
    equal(listing(near, "out"), before)
    equal(fetch(near, f"{device} out --verify --delete")["differing"], differing)
    identical(lab, "out")


def test_a_file_without_data_that_is_filled_after_the_export_is_named(lab):
    near = lab.near
    near.run("mkdir tree; cd tree; : >log; : >quiet; truncate -s 4M image still")
    export(lab)
    near.run("cd tree; echo text >log; echo text | dd of=image conv=notrunc status=none")
    result = fails(near, f"nvwan -j fetch {URL} out", "2 files failed")
    equal(sorted(item["path"] for item in result.json()["job"]["failures"]), ["image", "log"])
    equal(near.out("ls -A out").split(), ["quiet", "still"])
    fetch(near, f"{export(lab)['device']} out")
    identical(lab, "out")


DISTURBANCES = {
    "rewritten": (f"f=a/file; {ROT}", "a/file: something else changed it"),
    "removed": ("rm out/a/file", "a/file: it went from the destination"),
    "swapped": ("cp -a out/a t; rm -r out/a; mv t out/a", "a/file: something else changed it"),
    "temporary": ("echo rot | dd of=$(echo out/.nvwan1-*) conv=notrunc status=none",
                  "large: something else changed it"),
    "taken": ("echo mine >out/large", "large: its name is taken"),
    "moved": ("mv out elsewhere; mkdir out", "destination out was moved"),
}


@cases(*DISTURBANCES)
def test_a_disturbed_destination_fails_the_fetch(lab, kind):
    disturb, message = DISTURBANCES[kind]
    near = lab.near
    near.run(f"mkdir -p tree/a; lab-random 999 1 >tree/a/file; lab-random {9 * MiB} 2 >tree/large")
    device = export(lab)["device"]
    process = near.start(f"nvwan fetch {device} out {paced(20_000_000)}")
    wait_for(lambda: near.exists("/tmp/out/a/file"), "the first file", interval=0.05)
    near.run(f"nvwan job pause; {disturb}; nvwan job resume")
    result = process.wait(check=False)
    assert result.status == 1 and message in result.stderr, result
    fetch(near, f"{device} out")
    identical(lab, "out")


def test_shards_of_two_generations_leave_no_gap(lab):
    near = lab.near
    near.run("mkdir tree; lab-random 40000 1 | split -b 1000 - tree/")
    fetch(near, f"{export(lab)['device']} out --shard 0/2 --delete")
    near.run("rm tree/a[a-j]")
    device = export(lab)["device"]
    assert "did the rest" in near.run(f"nvwan fetch {device} out --shard 1/2 --delete").stderr
    identical(lab, "out")
    for shard in range(2):
        equal(sent(fetch(near, f"{device} out --shard {shard}/2")), 0)
    identical(lab, "out")


def test_the_calls_of_a_fetch_grow_linearly_with_depth(lab):
    def calls(depth):
        lab.near.run(f"""mkdir t{depth}; perl -e 'chdir "t{depth}";
            for (1..{depth}) {{ open F, ">f"; print F "x"; close F; mkdir "d"; chdir "d" }}'""")
        device = export(lab, f"t{depth}", "--force")["device"]
        return int(lab.near.out(
            f"strace -f --seccomp-bpf -e trace=openat -o log nvwan fetch {device} o{depth} >&2\n"
            "grep -c 'openat(.*\"d\"' log"))

    shallow, deep = calls(100), calls(400)
    assert 100 < shallow < deep < 7 * shallow, (shallow, deep)
