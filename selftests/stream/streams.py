# SPDX-License-Identifier: GPL-2.0
"""send and receive."""

import signal

from harness import equal, fails
from harness.datasets import new_file_system
from harness.streams import URL, add_buffer, broke, buffer, wait_buffer, wait_reason
from lab import NQN, MiB, controllers, ram_drive, random_file, wait_for

SIZE = 5 * MiB + 777
# It writes a page, lends one and gives one. Once those have left the pipe, it changes them.
SPLICER = """import ctypes, fcntl, mmap, os, termios, time
os.write(1, b"w" * 4096)
while not os.path.exists("go"):
    time.sleep(0.1)
pages = mmap.mmap(-1, 8192, mmap.MAP_PRIVATE)
pages[:] = b"o" * 8192
start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
for at, gift in ((0, 0), (4096, 8)):
    assert ctypes.CDLL(None).vmsplice(1, (ctypes.c_size_t * 2)(start + at, 4096), 1, gift) == 4096
while any(fcntl.ioctl(1, termios.FIONREAD, bytes(4))):
    time.sleep(0.1)
pages[:] = b"n" * 8192
open("changed", "w").close()
"""


def wait_size(node, path, size):
    wait_for(lambda: node.out(f"stat -c %s {path} || :") == str(size), f"{size} bytes in {path}")


def test_streams_longer_than_the_buffer_pass_in_turn_from_either_end(lab):
    near, far = lab.near, lab.far
    add_buffer(far, "1MiB")
    random_file(near, "in", SIZE)
    lab.link.set(rtt_ms=4)
    receiver = far.start(f"nvwan receive {URL} | cmp - in")
    job = near.run(f"dd if=in bs=3333 | nvwan -j send {URL} --lanes 2 --label run7").json()["job"]
    equal((job["state"], job["copied_bytes"]), ("done", SIZE))
    receiver.wait()
    sender = far.start(f"nvwan send {URL} in")
    result = near.run(f"nvwan -j receive {URL} --lanes 2 >out")
    assert '"state":"done"' in result.stderr.replace(" ", ""), result
    sender.wait()
    near.run("cmp in out")

    lab.link.cut()
    far.run(f"nvwan send {URL} </dev/null; nvwan receive {URL} empty; cmp empty /dev/null")
    equal((controllers(near), buffer(far)["memory_used"]), ([], 0))
    entries = near.run("nvwan -j log --label run7").json()["transfers"]
    equal([(entry["kind"], entry["copied_bytes"]) for entry in entries], [("stream", SIZE)])


def test_a_trickle_comes_at_once_and_a_second_party_is_refused(lab):
    near, far = lab.near, lab.far
    add_buffer(far, "1MiB")
    receiver = near.start(f"nvwan receive {URL}")
    wait_reason(near, "no sender yet")
    near.run("mkfifo fifo")
    holder = near.start("exec 3>fifo; until [ -e end ]; do sleep 0.2; done")
    sender = near.start(f"nvwan send {URL} fifo")
    sent = ""
    for record in ("a", "b" * 510, "cd", "e" * 5000):
        near.run("cat >fifo", stdin=record)
        sent += record
        wait_for(lambda: receiver.result.stdout == sent, "the record")
    fails(far, f"echo x | nvwan send {URL}", "has a sender already")
    fails(far, f"nvwan receive {URL} other", "has a receiver already")
    assert not far.exists("other")
    near.run("touch end")
    for process in (holder, sender, receiver):
        process.wait()
    equal(receiver.result.stdout, sent)


def test_a_given_page_is_not_copied_and_a_lent_one_is(lab):
    near, far = lab.near, lab.far
    add_buffer(far, "1MiB")
    near.write("/tmp/splicer.py", SPLICER)
    sender = near.start(f"python3 splicer.py | nvwan send {URL} --no-digest --lanes 1")
    wait_buffer(far, "backlog", 4096)
    lab.link.cut()
    near.run("touch go")
    wait_for(lambda: near.exists("changed"), "the pages to leave the pipe")
    lab.link.restore()
    sender.wait()
    equal(far.out(f"nvwan receive {URL}"), "w" * 4096 + "o" * 4096 + "n" * 4096)


def test_a_broken_stream_is_an_error_with_its_offset(lab):
    near, far = lab.near, lab.far
    add_buffer(far, "1MiB")
    random_file(near, "in", SIZE)
    held = "{ head -c 70001 in; echo $$ >pid; exec sleep 1000; }"
    for pipeline, victim, cause in (
            (f"sh -c '{held}' |", "$(cat pid)", "its producer has failed or was killed"),
            (f"sh -c '{held}' | cat |", "$(cat pid)", "its producer has failed or was killed"),
            (f"sh -c '{held}' |", "$(pgrep -f '^nvwan send')", "its sender has failed")):
        sender = near.start(f"{pipeline} nvwan send {URL}")
        receiver = far.start(f"nvwan receive {URL} out --force")
        wait_size(far, "out", 70001)
        near.run(f"kill -KILL {victim}")
        equal(broke(receiver, cause), 70001)
        if victim == "$(cat pid)":
            equal(broke(sender, "was killed by signal 9"), 70001)
        sender.kill()
        far.run("head -c 70001 in | cmp - out; rm out")

    sender = near.start(f"{{ cat in; exit 3; }} | nvwan send {URL}")
    equal(broke(far.start(f"nvwan receive {URL} out"), "its producer has failed"), SIZE)
    equal(broke(sender, "ended with status 3"), SIZE)

    sender = near.start(f"nvwan send {URL} in")
    wait_reason(near, "the buffer is full, and it has no receiver")
    equal(buffer(far)["memory_used"], MiB)
    far.run("echo more >>in")
    broke(far.start(f"nvwan receive {URL} /dev/null"), "its producer has failed")
    broke(sender, "in has changed while it was read")

    parties = [near.start(f"nvwan send {URL} /dev/zero --max-rate 8Mbit"),
               far.start(f"nvwan receive {URL} /dev/null")]
    wait_buffer(far, "memory_used", 1)
    wait_for(lambda: len(near.run("nvwan -j job show").json()["jobs"]) >= 2, "both jobs")
    far.run(f"nvwan export del -n {NQN}")
    for party in parties:
        broke(party, "is gone")


def test_a_receiver_into_a_file_continues(lab):
    near, far = lab.near, lab.far
    add_buffer(far, "1MiB")
    random_file(near, "in", SIZE)
    sender = far.start(f"nvwan send {URL} in")
    near.run("echo precious >kept; mkdir small; mount -t tmpfs -o size=1200k none small")
    fails(near, f"nvwan receive {URL} kept", "kept is not empty.*--force")
    equal(near.read("kept"), "precious")
    receive = f"nvwan receive {URL} small/out"
    offset = broke(near.start(receive), "No space left on device; the same command continues it")
    near.run(f"cmp -n {offset} in small/out; mount -o remount,size=8m small")

    receiver = near.start(f"{receive} --max-rate 4Mbit")
    wait_for(lambda: int(near.out("stat -c %s small/out")) > offset + 100000, "more bytes")
    fails(near, receive, "small/out is in use")
    receiver.signal(signal.SIGKILL)
    receiver.wait(check=False)
    fails(far, f"nvwan receive {URL}", "has a receiver already|--rest takes what is left")
    near.run("cp small/out saved; lab-random 3000000 2 >small/out")
    fails(near, f"{receive} --force", "small/out no longer has the .* bytes that it has received")
    near.run(f"cp saved small/out; echo never flushed >>small/out\n"
             f"nvwan job wait $({receive} --detach)")
    near.run("cmp in small/out")
    sender.wait()


def test_a_flush_that_fails_ends_the_receiver_and_frees_nothing(lab):
    far = lab.far
    add_buffer(far, "1MiB")
    random_file(far, "in", SIZE)
    sender = far.start(f"nvwan send {URL} in")
    far.run("dmsetup create broken; dmsetup mknodes", stdin="0 65536 error")
    fails(far, f"nvwan receive {URL} >/dev/mapper/broken", "cannot flush standard output")
    far.run(f"nvwan receive {URL} | cmp - in")
    sender.wait()


def test_the_rest_of_a_stream_must_be_asked_for(lab):
    far = lab.far
    add_buffer(far, "8MiB")
    random_file(far, "in", SIZE)
    far.run(f"nvwan send {URL} in")
    fails(far, f"nvwan send {URL} in", f"holds an earlier stream, with {SIZE} bytes left")
    result = far.run(f"nvwan receive {URL} | head -c 1 >/dev/null")
    assert "cannot write standard output: Broken pipe" in result.stderr, result
    refusal = fails(far, f"nvwan receive {URL}", "--rest takes what is left")
    offset = int(refusal.stderr.partition("offset ")[2].partition(":")[0])
    far.run(f"nvwan receive {URL} rest --rest; cmp -i {offset}:0 in rest")


def test_a_stream_spills_and_outlasts_a_full_spill_drive(lab):
    near, far = lab.near, lab.far
    new_file_system(far, "/mnt", "ext4")
    add_buffer(far, "24MiB --memory 2MiB --spill /mnt")
    random_file(near, "in", 3 * SIZE)
    far.run("fallocate -l $(($(df -B1 --output=avail /mnt | tail -1) - 3000000)) /mnt/other")
    sender = near.start(f"cat in | nvwan send {URL}")
    wait_reason(near, "the buffer's spill disk is full")
    tiers = buffer(far)
    assert tiers["memory_used"] <= 4 * MiB and tiers["spill_used"] > 2 * MiB, tiers
    far.run(f"nvwan receive {URL} | cmp - in")
    sender.wait()
    wait_for(lambda: buffer(far)["spill_used"] < MiB / 4, "a spill file that is empty")

    far.run("rm /mnt/other")
    near.run(f"nvwan send {URL} in")
    assert buffer(far)["spill_used"] > 2 * SIZE
    near.run(f"nvwan receive {URL} | cmp - in")


def test_no_message_gets_into_a_stream(lab):
    far = lab.far
    add_buffer(far, "1MiB")
    random_file(far, "in", 5000)
    for way in ("/dev/stdout | cat >out", "out >out", ">out 2>&1", "2>&- >out"):
        far.run(f"nvwan send {URL} in; nvwan receive {URL} {way}; cmp in out; rm out")
    result = far.run(f"cat in | {{ sleep 0.5; exec nvwan send {URL}; }}")
    assert "ended too soon to tell if it failed" in result.stderr, result


def test_refusals(lab):
    near, far = lab.near, lab.far
    drive = ram_drive(far, MiB)
    far.run(f"cp {drive} before; nvwan export add {drive} --writable -n {NQN} -a far --allow-any")
    fails(near, f"echo x | nvwan send {URL}", "is not a buffer")
    far.run(f"cmp {drive} before")
    fails(near, "nvwan send", "needs the URL", 2)
    fails(near, f"nvwan send before {URL}", "not a buffer's URL", 2)
    fails(near, f"nvwan receive {URL} --detach", "--detach does not go with standard", 2)
    fails(near, f"nvwan receive {URL} {drive}", "is a block device")
    fails(near, f"nvwan send {URL} /tmp", "is a directory")
    fails(near, f"nvwan send {URL} absent", "absent does not exist")
