# SPDX-License-Identifier: GPL-2.0
"""Programs that move far's SOURCE directory into near's TARGET, each tuned as its docs advise."""

from collections.abc import Callable
from dataclasses import dataclass

from lab import NQN, Lab, wait_for

from .contenders import NVWAN, tune_sysctls

RSYNC, GRIDFTP, XRDCP = "rsync", "gridftp", "xrdcp"
SOURCE, TARGET = "/mnt/source/tree", "/mnt/target/tree"


@dataclass(frozen=True)
class Mover:
    """Both commands are timed. A server's start is not, because it runs all day."""

    on_near: str
    on_far: str = ""


def _serve(lab: Lab, command: str, port: int, client: str) -> None:
    tune_sysctls(lab)
    lab.far.start(command)
    wait_for(lambda: lab.far.out(f"ss -Hltn sport = {port}"), f"port {port} to open", 60)
    # A first start reads the program from the host, which no real node has to.
    lab.near.run(client, check=False)


def nvwan(lab: Lab) -> Mover:
    for node in lab.nodes:
        node.run("modprobe -a nvwan_copy nvwan_dataset nvme_tcp nvmet_tcp tcp_bbr; nvwan stat")
    return Mover(f"nvwan fetch nvme+tcp://{lab.far.addr}/{NQN} {TARGET}",
                 f"nvwan export add {SOURCE} -n {NQN} -a {lab.far.addr} --allow-any")


def rsync(lab: Lab) -> Mover:
    lab.far.write("/tmp/rsyncd.conf", f"reverse lookup = no\n[tree]\npath = {SOURCE}\nuid = root\n")
    _serve(lab, "rsync --daemon --no-detach --config=/tmp/rsyncd.conf </dev/null", 873, "rsync -V")
    return Mover(f"rsync -a --whole-file rsync://{lab.far.addr}/tree/ {TARGET}/")


def gridftp(lab: Lab) -> Mover:
    _serve(lab, "globus-gridftp-server -p 2811 -aa -anonymous-user nobody -d error", 2811,
           "globus-url-copy -version")
    return Mover(f"globus-url-copy -fast -p 4 -pp -cc 8 -bs 4M -cd -r "
                 f"ftp://{lab.far.addr}:2811{SOURCE}/ file://{TARGET}/")


def xrdcp(lab: Lab) -> Mover:
    _serve(lab, f"xrootd -R nobody -p 1094 -l /tmp/xrootd.log {SOURCE}", 1094, "xrdcp --version")
    return Mover("env XRD_CPPARALLELCHUNKS=16 xrdcp --silent --recursive --parallel 16 "
                 f"root://{lab.far.addr}/{SOURCE} {TARGET}/..")


MOVERS: dict[str, Callable[[Lab], Mover]] = {
    NVWAN: nvwan, RSYNC: rsync, GRIDFTP: gridftp, XRDCP: xrdcp}
