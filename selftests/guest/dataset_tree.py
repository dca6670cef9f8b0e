# SPDX-License-Identifier: GPL-2.0
"""Runs in a guest: makes a tree with one of everything, and describes trees."""

import hashlib
import os
import random
import stat

MiB = 1 << 20


def write(name, size, **at):
    fd = os.open(name, os.O_WRONLY | os.O_CREAT, 0o644, **at)
    os.write(fd, random.randbytes(size))
    os.close(fd)


def make(root):
    random.seed(1)
    os.mkdir(root)
    os.chdir(root)
    for name in ("empty", "many", "sub", "sub/mounted"):
        os.mkdir(name)
    assert os.system("mount -t tmpfs none sub/mounted") == 0
    write("sub/mounted/file", MiB + 1)
    for number in range(300):
        write(f"many/{number}", random.choice((0, 1, 511, 512, 513, 5000)))
    # Their headers differ in size, and each needs another padding.
    for number in range(4):
        write(f"large{number}" + "l" * 60 * number, MiB + 700 * number)
    os.utime("large0", (1, 1))
    for name in (b"-x\n\x1b\xff", "é".encode(), b"n" * 100, b"n" * 101, b"\xfe" * 255):
        write(name, 10)
    os.link(b"\xfe" * 255, b"\xff second name")
    os.link("large0", "sub/link")
    os.symlink("../outside", "symlink")
    os.symlink(b"\xfd/" * 300, "long symlink")
    os.mknod("char", stat.S_IFCHR | 0o600, os.makedev(4095, 1048575))
    os.mknod("block", stat.S_IFBLK | 0o640, os.makedev(7, 200))
    with open("sparse", "wb") as file:
        file.seek(MiB)
        file.write(b"data")
        file.truncate(3 * MiB)
    os.setxattr("many/1", "user.binary", b"\0\n=\xff" * 200)
    os.setxattr("many/1", "user.empty", b"")
    os.setxattr("sub", "user.note", b"a directory's")
    os.chown("many/2", 3000000, 4000000000)
    os.chmod("many/3", 0o4751)
    os.utime("many/4", (0, -86400))
    os.utime("many/5", ns=(0, 9000000000123456789))
    os.chdir("..")


def make_deep(root, depth):
    """One file, at a path longer than PATH_MAX."""
    fd = os.open(root, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir("d" * 250, dir_fd=fd)
        fd = os.open("d" * 250, os.O_RDONLY, dir_fd=fd)
    os.write(os.open("file", os.O_WRONLY | os.O_CREAT, dir_fd=fd), b"at the bottom")


def facts(path, first_names):
    st = os.lstat(path)
    found = [st.st_mode, st.st_uid, st.st_gid, st.st_mtime_ns, st.st_rdev,
             first_names.setdefault((st.st_dev, st.st_ino), path),
             {name: os.getxattr(path, name) for name in os.listxattr(path, follow_symlinks=False)}]
    if stat.S_ISLNK(st.st_mode):
        found.append(os.readlink(path))
    if stat.S_ISREG(st.st_mode):
        with open(path, "rb") as file:
            found.append(hashlib.md5(file.read()).hexdigest())
    return found


def describe(root):
    os.chdir(root)
    paths = [os.path.join(top, name) for top, directories, files in os.walk(b".")
             for name in directories + files]
    first_names = {}
    return {path: facts(path, first_names) for path in sorted(paths)}


def compare(original, *copies):
    expected = describe(original)
    assert len(expected) > 300
    for copy in copies:
        got = describe(copy)
        wrong = {path: (got.get(path), expected.get(path)) for path in {*got, *expected}
                 if got.get(path) != expected.get(path)}
        assert not wrong, (copy, list(wrong.items())[:5])
