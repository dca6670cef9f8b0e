# SPDX-License-Identifier: GPL-2.0
"""--resume, --verify, ranges and holes, between local ends."""

import signal

from harness import cases, equal, fails, usual_kernels
from harness.jobs import paced, wait_bytes
from lab import MiB, digest, ram_drive, random_file, wait_for
from selftests.copy.local import mount

CHECKPOINTS = "/var/lib/nvwan/checkpoints"
SLOW = f"{paced(8_000_000)} --checkpoint-interval 200ms"


def interrupted(node, arguments):
    """Returns what the cancelled job reported."""
    copy = node.start(f"nvwan -j copy {arguments} {SLOW}")
    wait_bytes(node, "flushed", 1)
    copy.signal(signal.SIGINT)
    result = copy.wait(check=False)
    assert result.status == 1 and "--resume continues" in result.stderr, result
    return result.json()["job"]


def copied(node, arguments):
    return node.run(f"nvwan -j copy {arguments}").json()["job"]


def test_a_cancelled_copy_resumes_under_other_names(lab):
    near = lab.near
    source, target = ram_drive(near, 16 * MiB), ram_drive(near, 16 * MiB, seed=None)
    near.run(f"mkfs.ext4 -q -E nodiscard {source}")
    job = interrupted(near, f"{source} {target}")
    near.run(f"a=$(losetup -nO BACK-FILE {source}); b=$(losetup -nO BACK-FILE {target})\n"
             f"losetup -d {source} {target}; losetup {source} $b; losetup {target} $a")
    fails(near, f"nvwan copy {source} {target} --resume", "has no checkpoint")
    done = copied(near, f"{target} {source} --resume")
    equal((done["resumed_bytes"], done["copied_bytes"]), (job["flushed_bytes"], 16 * MiB))
    equal(digest(near, source), digest(near, target))
    fails(near, f"nvwan copy {target} {source} --resume", "has no checkpoint.*finished")


@usual_kernels("6.12")
def test_a_killed_supervisor_leaves_a_list_resumable(lab):
    near = lab.near
    near.run(f"lab-random {8 * MiB} 1 >a; lab-random 99 2 >b; printf 'a a2\\nb b2\\n' >list")
    copy = near.start(f"nvwan copy --list list {SLOW} --verify")
    flushed = wait_bytes(near, "flushed", 1000)["flushed_bytes"]
    copy.kill()
    fails(near, "nvwan copy --list list --resume", "in use by another")
    assert "unsupervised" in near.out("nvwan job; nvwan job cancel")
    wait_for(lambda: near.read("/sys/module/nvwan_copy/refcnt") == "0")
    done = copied(near, "--list list --resume")
    assert flushed <= done["resumed_bytes"] < done["verified_bytes"] == 8 * MiB + 99, done
    near.run("cmp a a2; cmp b b2")


@usual_kernels("6.1")
def test_what_is_not_the_same_is_refused(lab):
    near = lab.near
    random_file(near, "in", 16 * MiB)
    interrupted(near, "in out")
    near.run(f"cp -p in twin; cp out other; cp {CHECKPOINTS}/* saved; touch -r in stamp")
    restore = f"cp saved {CHECKPOINTS}/*; touch -r stamp in"
    before = digest(near, "out")
    for change, arguments, message in (
            (":", "twin out", "twin is not the one that was being copied"),
            (":", "in other", "other has no checkpoint"),
            (":", "in new", "new has no checkpoint"),
            (":", "in out --length 1M", "another range"),
            ("touch in", "in out", "in has changed"),
            (f"sed -i 's/\"flushed\":/&1/' {CHECKPOINTS}/*", "in out", "is damaged"),
            (f"truncate -s 99 {CHECKPOINTS}/*", "in out", "is damaged"),
            (f"sed -i 's/\"version\":2/&0/' {CHECKPOINTS}/*", "in out", "newer nvwan")):
        fails(near, f"{restore}; {change}; nvwan copy {arguments} --resume", message)
    equal(digest(near, "out"), before)

    near.run(f"{restore}; printf new | dd of=out conv=notrunc; cp out before")
    fails(near, "nvwan copy in out --resume", "has changed at offset 0 since the checkpoint")
    near.run("cmp out before")
    assert copied(near, "in out --resume --force")["repaired_bytes"]
    near.run("cmp in out")


@usual_kernels("6.12")
def test_another_copy_replaces_the_checkpoint(lab):
    near = lab.near
    random_file(near, "in", 16 * MiB)
    interrupted(near, "in out")
    near.run("echo other >other; nvwan copy other out")
    fails(near, "nvwan copy in out --resume", "has no checkpoint")


@usual_kernels("6.1")
def test_a_source_that_changes_fails_the_copy(lab):
    near = lab.near
    random_file(near, "in", 3 * MiB)
    near.run(f"nvwan copy in out --detach {SLOW}; nvwan job pause")
    fails(near, "printf x | dd of=in conv=notrunc; nvwan job resume; nvwan job wait",
          "source in changed while")


@cases("ext4", "tmpfs")
def test_verify_repairs_only_what_differs(lab, kind):
    near = lab.near
    mount(near, kind, 32 * MiB)
    size = 5 * MiB + 77
    random_file(near, "in", size)
    near.run(f"nvwan copy in /mnt/out --detach --verify {SLOW}")
    wait_bytes(near, "flushed", 1)
    near.run("nvwan job pause; printf damage | dd of=/mnt/out bs=1 seek=999 conv=notrunc,fsync\n"
             "nvwan job cancel; nvwan job wait || :")
    job = copied(near, "in /mnt/out --resume --force")
    assert job["verified_bytes"] == size and 0 < job["repaired_bytes"] <= MiB // 2, job
    near.run("cmp in /mnt/out")


def sparse_file(near, path, size):
    """Holes large and small, at both ends, and more of them than the engine takes at once."""
    near.run("python3 -IS -", stdin=f"""if True:
        with open("{path}", "wb") as file:
            for offset in [*range(1 << 20, 3 << 20, 1 << 14), {size // 2}]:
                file.seek(offset)
                file.write(b"%d" % offset * 900)
            file.truncate({size})""")


@cases("ext4", "xfs", "tmpfs")
@usual_kernels("6.1", "6.12")
def test_holes_stay_holes(lab, kind):
    near = lab.near
    mount(near, kind)
    sparse_file(near, "/mnt/in", 8 * MiB + 5)
    random_file(near, "/mnt/old", 9 * MiB)
    blocks = int(near.out("sync; stat -c %b /mnt/in"))
    for name in ("new", "old"):
        assert copied(near, f"/mnt/in /mnt/{name} --verify")["holes_bytes"] > 5 * MiB
        assert int(near.out(f"cmp /mnt/in /mnt/{name}; stat -c %b /mnt/{name}")) <= blocks * 1.25
    near.run("truncate -s 1T /mnt/in; nvwan copy /mnt/in /mnt/huge; cmp -n 9M /mnt/in /mnt/huge")
    equal(near.out("stat -c %s /mnt/huge"), str(1 << 40))


def test_holes_are_zeroed_on_a_device(lab):
    near = lab.near
    size = 12 * MiB + 5
    sparse_file(near, "in", size)
    drive = ram_drive(near, 13 * MiB)
    near.run(f"{{ head -c 100 {drive}; cat in; tail -c +{size + 101} {drive}; }} >expected")
    assert copied(near, f"in {drive} --dst-offset 100")["holes_bytes"] > 8 * MiB
    equal(digest(near, drive), digest(near, "expected"))
