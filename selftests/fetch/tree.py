# SPDX-License-Identifier: GPL-2.0
"""nvwan fetch gives the same tree, and keeps it so."""

from harness import equal, fails, in_lab, usual_kernels
from harness.datasets import URL, export, fetch, identical, listing
from lab import NQN, MiB, Setup

SMALL = f"""mkdir -p tree/many tree/empty tree/fixed/sub; cd tree
    lab-random 300000 1 | split -b 1111 - many/
    lab-random {MiB + 700} 2 >medium; : >nothing; echo one >fixed/sub/file
    ln fixed/sub/file second; ln medium fixed/third; ln -s ../outside symlink
    touch -h -d @1.000000007 symlink fixed/sub nothing; chmod 444 fixed/sub/file
    chmod 555 fixed/sub fixed; chmod 1777 empty; chmod 666 many/aa"""


def counts(job, *keys):
    return [job[f"files_{key}"] for key in keys]


@in_lab(Setup(guests=2, rails=2))
@usual_kernels("6.1")
def test_over_rdma(lab):
    lab.link.add_rdma()
    lab.far.run(SMALL)
    export(lab, options="-t rdma")
    job = fetch(lab.near, f"nvme+rdma://far/{NQN} out --verify")
    equal(job["verified_bytes"], job["total_bytes"])
    identical(lab, "out")


def test_a_second_run_is_a_sync(lab):
    near = lab.near
    near.run(SMALL)
    export(lab)
    device = near.out(f"nvwan connect -a far -n {NQN} --lanes 1")
    fetch(near, f"{device} out")
    job = fetch(near, f"{device} out")
    equal(counts(job, "total", "skipped") + [job["total_bytes"]], [0, 277, 0])

    near.run("""cd tree; echo more >>many/ab; echo two >second; chmod 600 many/ac
        rm -r many/ad empty nothing; mkdir nothing; echo was a directory >empty
        mkdir -p ../out/old/mount; cd ../out; touch old/a old/keep.o many/.nvwan1-1-0-2-3
        mount -t tmpfs none old/mount; touch old/mount/file""")
    export(lab)
    before = listing(near, "out")
    options = "--delete --exclude '*.o'"
    plan = near.run(f"nvwan -j fetch {URL} out {options} --dry-run").json()
    equal(sorted((change["action"], change["path"]) for change in plan["changes"]),
          [("compare", "many/ac"), ("delete", "empty"), ("delete", "many/ad"),
           ("delete", "nothing"), ("delete", "old/a"), ("fetch", "empty"),
           ("fetch", "fixed/sub/file"), ("fetch", "many/ab"), ("fetch", "second"),
           ("mkdir", "nothing")])
    equal(listing(near, "out"), before)
    result = fails(near, f"nvwan -j fetch {URL} out", "empty: something of another type")
    equal(counts(result.json()["job"], "copied", "failed", "deleted"), [3, 2, 0])
    equal(counts(fetch(near, f"{URL} out {options}"), "copied", "deleted"), [1, 4])
    near.run("rm out/old/keep.o out/old/mount/file; umount out/old/mount")
    fetch(near, f"{URL} out --delete")
    identical(lab, "out")


def test_filters_and_verify(lab):
    near = lab.near
    near.run(f"{SMALL}; lab-random {9 * MiB} 3 >large")
    device = export(lab)["device"]
    fetch(near, f"{device} part --include 'a[ab]' --include second --include fixed/ "
                "--exclude /many/ab --exclude sub")
    equal(near.out("cd part; find . -mindepth 1 | sort; cat second").split(),
          "./fixed ./fixed/third ./many ./many/aa ./second one".split())
    near.run("cmp part/fixed/third tree/medium; mkdir part/empty; touch part/empty/x part/y")
    fetch(near, f"{device} part --include x --delete")
    near.run("[ ! -e part/empty/x -a -e part/y -a -e part/second ]")

    fetch(near, f"{device} out")
    near.run("""for file in large medium many/ac; do
        echo rot | dd of=out/$file bs=1 seek=1000 conv=notrunc status=none
        touch -r tree/$file out/$file; done""")
    job = fetch(near, f"{device} out --verify")
    equal(counts(job, "copied", "skipped"), [4, 274])
    identical(lab, "out")


def test_three_shards_at_once_as_a_user(lab):
    near = lab.near
    near.run(f"""{SMALL}; for i in 1 2 3; do lab-random 700000 $i >fixed/sub/$i; done
        mkdir -p shut/in; echo x >shut/in/x; chmod 0 shut/in/x shut/in shut
        mkdir -m 777 ../drop""")
    device = export(lab)["device"]
    command = f"nvwan -j fetch {device} drop/out --user nobody --delete --verify --shard"
    shards = [near.start(f"{command} {shard}/3") for shard in range(3)]
    jobs = [shard.wait().json()["job"] for shard in shards]
    equal(sum(job["files_copied"] for job in jobs), 281)
    assert all(600000 < job["total_bytes"] < 1900000 for job in jobs), jobs
    identical(lab, "drop/out")
    equal(near.out("find drop/out ! -user nobody"), "")
    # Each must get into directories that the others have shut again.
    near.run(f"rm drop/out/fixed/sub/2 drop/out/shut/in/x; for i in 2 1 0; do {command} $i/3; done")
    identical(lab, "drop/out")
    fails(near, f"nvwan fetch {device} /root/out --user nobody", "cannot create")


def test_privileges_need_their_options(lab):
    near = lab.near
    near.run("""mkdir tree; cd tree; echo x >tool; mknod node c 1 3; ln -s tool link
        chown -h 7:8 tool node link .; chmod 4755 tool; mkfifo pipe""")
    device = export(lab)["device"]
    warnings = near.run(f"nvwan fetch {device} out").stderr
    for words in ("pipe: it is a FIFO", "node: it is a device node", "tool: its set-id bits"):
        assert words in warnings, warnings
    equal(near.out("stat -c '%n %a %u' out/*").splitlines(), ["out/link 777 0", "out/tool 755 0"])
    fetch(near, f"{device} out --owners --set-id --devices")
    equal(near.out("stat -c '%a %u:%g %t:%T' out out/*").splitlines(),
          ["755 7:8 0:0", "777 7:8 0:0", "644 7:8 1:3", "4755 7:8 0:0"])
