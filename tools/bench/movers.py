# SPDX-License-Identifier: GPL-2.0
"""Programs that bring a course's source to its target, each tuned as its docs advise.

Each is a context manager that takes away all it has set up.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

from lab import stock_export, wait_for
from lab.stock import NVMET, stock_unexport

from . import by_hand
from .contenders import NVWAN, STOCK, TUNED
from .course import Course

RSYNC, GRIDFTP, XRDCP, IPERF = "rsync", "gridftp", "xrdcp", "iperf3"
# A name and ports that a node's own services are unlikely to have.
NQN = "nqn.2025-01.org.example:nvwan-bench"
LEDGER = f"/var/lib/nvwan/exports/{NQN}.json"
NVME_PORT, RSYNC_PORT, GRIDFTP_PORT, XROOTD_PORT, IPERF_PORT = range(4429, 4434)
STREAMS_MIN, STREAM_MBIT = 4, 12_500  # a userspace program gets more streams on a faster link


@dataclass(frozen=True)
class Load:
    """What a mover may know of the source."""

    size: int
    files: int
    stand_in: str = ""  # a file on far with at least that size, for movers that take no tree


@dataclass(frozen=True)
class Mover:
    """Both commands are timed. A server's start is not, because it runs all day."""

    on_near: str
    on_far: str = ""
    # For one that stores nothing: a command that prints a count of the bytes it has received.
    received: str = ""


def streams(course: Course) -> int:
    return max(math.ceil(course.mbit / STREAM_MBIT), STREAMS_MIN)


@contextmanager
def _serving(course: Course, command: str, port: int, warm_up: str) -> Iterator[None]:
    with course.tuned_sysctls():
        server = course.far.start(command)
        try:
            wait_for(lambda: course.far.out(f"ss -Hltn sport = {port}") or not server.running,
                     f"port {port} to open", 60)
            if not server.running:
                server.wait()
            # A first start reads the program from its disk.
            course.near.run(warm_up, check=False)
            yield
        finally:
            server.kill()


def _disconnect(course: Course) -> None:
    course.near.run(f"nvme disconnect -n {NQN}", 300)


@contextmanager
def nvwan(course: Course, _: Load) -> Iterator[Mover]:
    transport, far = course.transport, course.far
    for node in course.kernels:
        node.run(f"modprobe -a nvwan_copy nvwan_dataset nvme_{transport} nvmet_{transport}\n"
                 "nvwan stat")
    with ExitStack() as stack:
        # With no host left that knows its NSIDs, their record can go too.
        stack.callback(far.run, f"nvwan export del -n {NQN} || :; rm -f {LEDGER}")
        stack.callback(_disconnect, course)
        yield Mover(f"nvwan fetch nvme+{transport}://{far.addr}:{NVME_PORT}/{NQN} {course.target}"
                    + " --no-digest" * (transport == "tcp" and not course.checksums),
                    f"nvwan export add {course.source} -t {transport} -n {NQN} -a {far.addr} "
                    f"-s {NVME_PORT} --allow {by_hand.host_nqn(course.near)} --trusted-network")


@contextmanager
def stock(course: Course, load: Load, tuned: bool = False) -> Iterator[Mover]:
    """The stock stack has no copy and no trees: fio reads as many bytes, and stores none."""
    transport, far, host = course.transport, course.far, by_hand.host_nqn(course.near)
    course.near.run(f"modprobe nvme_{transport}; fio --version")
    with ExitStack() as stack:
        if not far.exists(f"{NVMET}/hosts/{host}"):
            stack.callback(far.run, f"rmdir {NVMET}/hosts/{host}", check=False)
        stack.callback(stock_unexport, far, NQN, NVME_PORT, transport)
        stack.callback(_disconnect, course)
        stock_export(far, load.stand_in, nqn=NQN, port=NVME_PORT, hosts=[host], transport=transport,
                     inline_size=by_hand.INLINE_SIZE[transport] if tuned else None)
        yield Mover(by_hand.connect_script(course, NQN, NVME_PORT, tuned) + "\nexec "
                    + by_hand.fio_command(course, "read", load.size, tuned),
                    received=f"cd $(dirname $(grep -lxF {NQN} /sys/class/nvme-subsystem/*/"
                    "subsysnqn)); awk '{ n += $3 * 512 } END { print n }' nvme*/nvme*c*n*/stat")


@contextmanager
def tuned(course: Course, load: Load) -> Iterator[Mover]:
    with course.tuned_sysctls(), stock(course, load, tuned=True) as mover:
        yield mover


@contextmanager
def rsync(course: Course, _: Load) -> Iterator[Mover]:
    config = course.far.out("mktemp")
    course.far.write(config, f"reverse lookup = no\nhosts allow = {course.near.addr}\n"
                             f"[tree]\npath = {course.source}\nuid = root\n")
    try:
        with _serving(course, f"rsync --daemon --no-detach --config={config} --port={RSYNC_PORT} "
                      f"--address={course.far.addr} </dev/null", RSYNC_PORT, "rsync -V"):
            yield Mover(f"rsync -a --whole-file {'--checksum-choice=none' * (not course.checksums)}"
                        f" rsync://{course.far.addr}:{RSYNC_PORT}/tree/ {course.target}/")
    finally:
        course.far.run(f"rm {config}")


def gridftp_server(course: Course, paths: str) -> AbstractContextManager[None]:
    return _serving(course, f"globus-gridftp-server -c /dev/null -p {GRIDFTP_PORT} -aa "
                    f"-control-interface {course.far.addr} -allow-from {course.near.addr} "
                    f"-anonymous-user nobody -rp {paths} -bs 4194304 -d error",
                    GRIDFTP_PORT, "globus-url-copy -version")


@contextmanager
def gridftp(course: Course, load: Load) -> Iterator[Mover]:
    """It fails on the checksum of a directory, so with checksums it gets a list of the files."""
    source, target = f"ftp://{course.far.addr}:{GRIDFTP_PORT}{course.source}", course.target
    with gridftp_server(course, f"R{course.source}"), ExitStack() as stack:
        ends = f"-r {source}/ file://{target}/"
        if course.checksums:
            listing = course.near.out("mktemp")
            stack.callback(course.near.run, f"rm {listing}")
            names = course.far.out(f"find {course.source} -type f -printf '%P\\n'").split()
            course.near.write(listing, "".join(f"{source}/{name} file://{target}/{name}\n"
                                               for name in names))
            ends = f"-verify-checksum -f {listing}"
        yield Mover(f"globus-url-copy -fast -p {streams(course)} -pp -cc {min(load.files, 8)} "
                    f"-bs 4M -cd {ends}")


@contextmanager
def xrdcp(course: Course, load: Load) -> Iterator[Mover]:
    """Its checksums are the CRC-32C of each page."""
    state = course.far.out("dir=$(mktemp -d); chown nobody $dir; echo $dir")
    course.far.write(f"{state}/config", f"all.export {course.source} r/o\nall.adminpath {state}\n"
                                        f"all.pidpath {state}\nxrd.allow host {course.near.addr}\n")
    parallel = min(load.files, 16)
    try:
        with _serving(course, f"xrootd -R nobody -p {XROOTD_PORT} -c {state}/config "
                      f"-l {state}/log", XROOTD_PORT, "xrdcp --version"):
            yield Mover(f"env XRD_CPPARALLELCHUNKS=16 XRD_CPUSEPGWRTRD={course.checksums:d} "
                        f"xrdcp --silent --recursive --parallel {parallel} "
                        f"--streams {min(streams(course), 15)} "
                        f"root://{course.far.addr}:{XROOTD_PORT}/{course.source} {course.target}")
    finally:
        course.far.run(f"rm -r {state}")


@contextmanager
def iperf(course: Course, load: Load) -> Iterator[Mover]:
    """The limit of the path: memory to memory."""
    with _serving(course, f"iperf3 -s -B {course.far.addr} -p {IPERF_PORT}", IPERF_PORT,
                  "iperf3 --version"):
        yield Mover(f"iperf3 -c {course.far.addr} -p {IPERF_PORT} --reverse --zerocopy -l 1M -i 0 "
                    f"-P {streams(course)} -n {load.size}",
                    received=f"ss -Htin dport = {IPERF_PORT} | grep -o 'bytes_received:[0-9]*' |\n"
                    "awk -F : '{ n += $2 } END { print n }'")


MOVERS: dict[str, Callable[[Course, Load], AbstractContextManager[Mover]]] = {
    NVWAN: nvwan, STOCK: stock, TUNED: tuned, GRIDFTP: gridftp, XRDCP: xrdcp, RSYNC: rsync,
    IPERF: iperf}
FILE_MOVERS = (NVWAN, GRIDFTP, XRDCP, RSYNC)
