# SPDX-License-Identifier: GPL-2.0
"""A mirror's reads, with the writes that a host could send: in parts, twice, late or astray."""

from lab import Setup
from selftests.drivers.dataset import client

SETUP = Setup(parallel=True)


def test_only_the_first_write_of_a_sector_reaches_its_read(lab):
    client(lab, """
        import select
        from concurrent.futures import ThreadPoolExecutor

        def mirror(size):
            reply, = exchange(DATASET, MIRROR, attr(5, struct.pack("Q", size)))
            return ("/dev/" + reply[1][:-1].decode(), "/dev/" + reply[12][:-1].decode(),
                    struct.unpack("I", reply[13])[0])

        def want(offset):
            read = pool.submit(read_direct, image, offset, 1024)
            assert select.select([control], [], [], 60)[0]
            position, *rest = struct.unpack("QQII", os.read(control, 1000))
            assert rest == [offset, 1024, 0], rest
            return read, position

        def put(position, letter, size=512):
            buffer = mmap.mmap(-1, size)
            buffer.write(letter * size)
            os.pwrite(inbox, buffer, position)

        refused("ERANGE", "whole sectors", mirror, 513)
        image_path, inbox_path, control = mirror(1 << 20)
        image, inbox = reader(image_path, os.O_DIRECT), os.open(inbox_path, os.O_RDWR | os.O_DIRECT)
        pool = ThreadPoolExecutor()

        read, first = want(4096)
        put(first + 512, b"b")
        refused("EIO", "", put, first + 512, b"x", 1024)
        refused("EIO", "", put, first + (1 << 40), b"x")
        assert not read.done()
        put(first, b"a", 1024)
        assert read.result() == b"a" * 512 + b"b" * 512

        read, second = want(4096)
        put(first, b"x", 1024)
        assert not read.done() and read_direct(inbox, second, 512) == bytes(512)
        os.write(control, struct.pack("QQII", second, 0, 0, errno.EREMOTEIO))
        refused("EREMOTEIO", "", read.result)

        read, _ = want(0)
        os.close(control)
        refused("EIO", "", read.result)
        assert not os.path.exists(image_path) and not os.path.exists(inbox_path)
        """)
