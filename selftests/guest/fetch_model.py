# SPDX-License-Identifier: GPL-2.0
"""Runs in a guest: changes a tree at random, refreshes and fetches it, and compares."""

import collections
import ctypes
import hashlib
import json
import os
import random
import shutil
import stat
import struct
import subprocess

SOURCE, REPLICA = "/tmp/tree", "/mnt/replica/copy"
# Where each part of the source is mounted from.
MOUNTS = {SOURCE: "/mnt/top", f"{SOURCE}/memory": "/mnt/memory",
          f"{SOURCE}/seconds": "/mnt/seconds"}
# This file stays in each mount, so that no round empties one.
ANCHOR = "anchor"
NAMES = ("a", "b", "c", "d", "e", "A", "a b", "-é\n")
# Few sizes and times, so that different files often agree in both.
SIZES = (0, 1, 512, 4096, 4096, 4096, 5000, 5000, 70000)
TIMES = (1_700_000_000_000_000_000, 1_700_000_000_123_456_789)
LARGE = 2**20 + 1
ENTRIES_MAX = 50
# An NQN has 1024 NSIDs, and each refresh takes one.
REFRESHES_MAX = 1000
ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
MS_BIND, MNT_DETACH = 4096, 2

libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.restype = ctypes.c_void_p


def walk(top):
    yield top
    for entry in sorted(os.scandir(top), key=lambda entry: entry.name):
        yield from walk(entry.path) if entry.is_dir(follow_symlinks=False) else [entry.path]


def describe(top):
    tree, first_names = {}, {}
    for path in walk(top):
        st, name = os.lstat(path), path[len(top):]
        tree[name] = facts = {"mode": oct(st.st_mode), "mtime": st.st_mtime_ns}
        if stat.S_ISLNK(st.st_mode):
            facts["target"] = os.readlink(path)
            continue
        facts.update((key, os.getxattr(path, key).hex()) for key in os.listxattr(path))
        if stat.S_ISREG(st.st_mode):
            facts["first name"] = first_names.setdefault((st.st_dev, st.st_ino), name)
            with open(path, "rb") as file:
                facts["contents"] = hashlib.md5(file.read()).hexdigest()
    return tree


def remove(path):
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


class Mapping:
    """A shared mapping that outlives its descriptor. Its first access is a read."""

    def __init__(self, path):
        self.size, fd = os.stat(path).st_size, os.open(path, os.O_RDWR)
        self.address = libc.mmap(None, ctypes.c_size_t(self.size), 3, 1, fd, ctypes.c_long(0))
        os.close(fd)
        assert self.address != ctypes.c_void_p(-1).value, ctypes.get_errno()
        ctypes.string_at(self.address, 1)

    def store(self):
        ctypes.memset(self.address, (ctypes.string_at(self.address, 1)[0] + 1) % 256, 1)

    def close(self):
        libc.munmap(ctypes.c_void_p(self.address), ctypes.c_size_t(self.size))


class Changes:
    """Each change keeps to one mount, and returns its paths, or nothing if it found none."""

    KINDS = ("create", "create", "create", "make_directory", "append", "cut", "rewrite", "rewrite",
             "store", "rename", "swap", "swap", "link", "unshare", "symlink", "retype", "chmod",
             "set_acl", "set_acl", "drop_acl", "set_time", "delete")

    def __init__(self, rng):
        self.rng, self.top, self.paths = rng, None, []

    def enter(self, top):
        self.top = top
        self.paths = [path for path in walk(top) if path != top and not path.endswith(ANCHOR)
                      and not any(f"{path}/".startswith(f"{mount}/") for mount in MOUNTS
                                  if len(mount) > len(top))]

    def make_one(self, top):
        """Returns the kind of change and its paths."""
        self.enter(top)
        while True:
            kind = "delete" if len(self.paths) > ENTRIES_MAX else self.rng.choice(self.KINDS)
            if paths := getattr(self, kind)():
                return kind, paths

    def pick(self, wanted=lambda st: True, but=()):
        paths = [path for path in self.paths if path not in but and wanted(os.lstat(path))]
        return self.rng.choice(paths) if paths else None

    def file(self, least=0):
        return self.pick(lambda st: stat.S_ISREG(st.st_mode) and st.st_size >= least)

    def no_symlink(self):
        return self.pick(lambda st: not stat.S_ISLNK(st.st_mode))

    def free_name(self):
        parent = self.rng.random() < 0.6 and self.pick(lambda st: stat.S_ISDIR(st.st_mode))
        path = f"{parent or self.top}/{self.rng.choice(NAMES)}"
        return None if os.path.lexists(path) else path

    def fill(self, path):
        with open(path, "xb") as file:
            if self.rng.random() < 0.1:
                file.truncate(65536)
            else:
                file.write(self.rng.randbytes(
                    LARGE if self.rng.random() < 0.02 else self.rng.choice(SIZES)))
        if self.rng.random() < 0.7:
            os.utime(path, ns=(0, self.rng.choice(TIMES)))
        return path

    def create(self):
        return (path := self.free_name()) and self.fill(path)

    def make_directory(self):
        if path := self.free_name():
            os.mkdir(path)
        return path

    def append(self):
        if path := self.file():
            with open(path, "ab") as file:
                file.write(self.rng.randbytes(self.rng.choice((1, 4096))))
        return path

    def cut(self):
        if path := self.file():
            os.truncate(path, self.rng.choice(SIZES))
        return path

    def rewrite(self):
        """Keeps the size and the mtime."""
        if path := self.file(1):
            st, fd = os.stat(path), os.open(path, os.O_RDWR)
            at = self.rng.randrange(st.st_size)
            os.pwrite(fd, bytes([os.pread(fd, 1, at)[0] ^ 0xff]), at)
            os.close(fd)
            os.utime(path, ns=(0, st.st_mtime_ns))
        return path

    def store(self):
        if path := self.file(1):
            mapping = Mapping(path)
            mapping.store()
            mapping.close()
        return path

    def rename(self):
        old, new = self.pick(), self.free_name()
        if old and new and not new.startswith(f"{old}/"):
            os.rename(old, new)
            return old, new

    def swap(self):
        """Prefers two that look alike."""
        if not (one := self.pick()):
            return None
        size = os.lstat(one).st_size
        related = [path for path in self.paths
                   if f"{path}/".startswith(f"{one}/") or one.startswith(f"{path}/")]
        if other := self.pick(lambda st: st.st_size == size, related) or self.pick(but=related):
            for old, new in ((one, f"{self.top}/x"), (other, one), (f"{self.top}/x", other)):
                os.rename(old, new)
            return one, other

    def link(self):
        old, new = self.file(), self.free_name()
        if old and new:
            os.link(old, new)
            return old, new

    def unshare(self):
        """Turns one name of a file into an exact copy."""
        if path := self.pick(lambda st: stat.S_ISREG(st.st_mode) and st.st_nlink > 1):
            shutil.copy2(path, f"{self.top}/x")
            os.rename(f"{self.top}/x", path)
        return path

    def symlink(self):
        if path := self.pick(lambda st: stat.S_ISLNK(st.st_mode)) if self.rng.random() < 0.5 \
                else self.free_name():
            remove(path)
            os.symlink(self.rng.choice(("a", "b", "..", "../a", "/mnt/top")), path)
            os.utime(path, ns=(0, TIMES[0]), follow_symlinks=False)
        return path

    def retype(self):
        if path := self.pick():
            was_directory = stat.S_ISDIR(os.lstat(path).st_mode)
            remove(path)
            if not was_directory:
                os.mkdir(path)
            self.fill(path if was_directory else f"{path}/a")
        return path

    def chmod(self):
        if path := self.no_symlink():
            os.chmod(path, self.rng.choice((0, 0o400, 0o600, 0o640, 0o644, 0o755, 0o1777)))
        return path

    def set_acl(self):
        if path := self.no_symlink():
            nobody = 2**32 - 1
            entries = ((1, nobody), (2, self.rng.choice((7, 9))), (4, nobody), (8, 8),
                       (16, nobody), (32, nobody))
            acl = b"".join(struct.pack("<HHI", tag, self.rng.randrange(8), who)
                           for tag, who in entries)
            name = DEFAULT if os.path.isdir(path) and self.rng.random() < 0.5 else ACCESS
            os.setxattr(path, name, struct.pack("<I", 2) + acl)
        return path

    def drop_acl(self):
        acls = [(path, name) for path in self.paths
                for name in sorted(os.listxattr(path, follow_symlinks=False))]
        if acls:
            os.removexattr(*(acl := self.rng.choice(acls)))
            return acl

    def set_time(self):
        if path := self.pick():
            os.utime(path, ns=(0, self.rng.choice(TIMES)), follow_symlinks=False)
        return path

    def delete(self):
        if path := self.pick():
            remove(path)
        return path


class Model:
    def __init__(self, seed, nqn):
        self.seed, self.base_nqn, self.nqn = seed, nqn, None
        self.rng = random.Random(seed)
        self.changes = Changes(self.rng)
        self.history = collections.deque(maxlen=40)
        self.counts = collections.Counter()
        self.number = self.refreshes = 0
        self.in_step = False

    def require(self, holds, *what):
        assert holds, "\n".join(map(str, (
            *self.history, f"seed {self.seed}, round {self.number}:", *what)))

    def nvwan(self, arguments, before=""):
        done = subprocess.run(f"{before} nvwan {arguments}".split(), capture_output=True,
                              text=True, errors="replace", stdin=subprocess.DEVNULL)
        self.history.append((arguments, done.returncode, done.stderr))
        self.require(done.returncode in (0, 1), "an unexpected status")
        return done

    def refresh(self, options=""):
        self.refreshes += 1
        return self.nvwan(f"export add {SOURCE} -n {self.nqn} -a far --allow-any {options}",
                          "nsenter --net=/run/netns/far")

    def fetch(self):
        return self.nvwan(f"-j fetch nvme+tcp://far/{self.nqn} {REPLICA} --delete")

    def take_new_nqn(self):
        if self.nqn:
            self.require(not self.nvwan(f"disconnect -n {self.nqn}").returncode)
            self.require(not self.nvwan(f"export del -n {self.nqn}").returncode)
        self.nqn, self.refreshes = f"{self.base_nqn}-{self.number}", 0
        self.require(not self.refresh().returncode)
        self.require(not self.nvwan(f"connect -a far -n {self.nqn} --lanes 1").returncode)

    def mount(self, top):
        for path, origin in MOUNTS.items():
            if f"{path}/".startswith(f"{top}/"):
                assert not libc.mount(origin.encode(), path.encode(), None, MS_BIND, None)

    def change(self, count):
        for top in self.rng.choices(list(MOUNTS), (12, 7, 1), k=count):
            kind, paths = self.changes.make_one(top)
            self.history.append((kind, paths))

    def judge(self, done, expected, may_fail=False):
        """@expected is the source as the refresh saw it."""
        self.in_step = not done.returncode
        self.counts[f"status {done.returncode}"] += 1
        if done.returncode:
            self.require(may_fail, "the fetch of a tree at rest failed", done.stdout)
            return
        got = describe(REPLICA)
        wrong = [(name, got.get(name), expected.get(name)) for name in sorted({*got, *expected})
                 if got.get(name) != expected.get(name)]
        self.require(not wrong, "after status 0, these differ (name, replica, source):", *wrong[:5])

    def plain(self):
        self.change(self.rng.randint(1, 8))
        self.require(not self.refresh().returncode)
        self.judge(self.fetch(), describe(SOURCE))

    def unchanged(self):
        self.require(not self.refresh().returncode)
        self.judge(done := self.fetch(), describe(SOURCE))
        self.require(not json.loads(done.stdout)["job"]["files_copied"], "it sent files again")

    def changed_after_the_refresh(self):
        self.change(4)
        self.require(not self.refresh().returncode)
        expected = describe(SOURCE)
        self.change(3)
        self.judge(self.fetch(), expected, may_fail=True)
        # The fetch succeeds if it needs none of those three, which the next one must then bring.
        self.in_step = False

    def mapped_throughout(self):
        """Only the first store can set a time, and the next round must find the second."""
        mapping = Mapping(f"{self.rng.choice(list(MOUNTS))}/{ANCHOR}")
        mapping.store()
        self.require(not self.refresh().returncode)
        self.judge(self.fetch(), describe(SOURCE), may_fail=True)
        mapping.store()
        mapping.close()

    def replica_touched(self):
        self.changes.enter(REPLICA)
        for kind in self.rng.sample(("rewrite", "swap", "delete", "create", "chmod", "set_acl",
                                     "link", "unshare", "retype"), 2):
            self.history.append((kind, getattr(self.changes, kind)()))
            self.changes.enter(REPLICA)
        self.plain()

    def mount_lost(self):
        """The refresh must refuse. If it is forced, the fetch must."""
        lost, names = self.rng.choice(list(MOUNTS)), set(describe(REPLICA))
        self.history.append(("unmount", lost))
        assert not libc.umount2(lost.encode(), MNT_DETACH)
        self.require("is not mounted" in (done := self.refresh()).stderr and done.returncode)
        self.fetch()
        self.require(not self.refresh("--force").returncode)
        self.require(self.fetch().returncode, "a source without its mount was fetched")
        gone = names - set(describe(REPLICA))
        self.require(not gone, "a lost mount deleted these:", gone)
        self.mount(lost)
        self.plain()

    def run(self, rounds):
        self.mount(SOURCE)
        for top in MOUNTS:
            with open(f"{top}/{ANCHOR}", "wb") as file:
                file.write(self.rng.randbytes(100))
        self.change(40)
        kinds = 7 * [self.plain] + [self.unchanged, self.changed_after_the_refresh,
                                    self.mapped_throughout, self.replica_touched, self.mount_lost]
        deck = []
        for self.number in range(rounds):
            if not self.nqn or self.refreshes > REFRESHES_MAX:
                self.take_new_nqn()
            deck = deck or self.rng.sample(kinds, len(kinds))
            # The other kinds of round start from a replica that is known to be right.
            kind = deck.pop() if self.in_step else self.plain
            self.history.append(f"round {self.number}: {kind.__name__}")
            self.counts[kind.__name__] += 1
            kind()
        self.require(self.counts["status 0"] > rounds * 2 // 3, self.counts)
        print(f"seed {self.seed}, {rounds} rounds:",
              ", ".join(f"{name} {count}" for name, count in sorted(self.counts.items())))
