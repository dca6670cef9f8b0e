# SPDX-License-Identifier: GPL-2.0
"""A lab: two nodes and the rails between them, in one guest or in two."""

import socket
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from . import host, image, kernel
from .drives import GiB
from .link import MTU, Link
from .node import Node, Process
from .qemu import Guest, Machine, escape

NEAR, FAR = 1, 2  # the last part of each node's addresses
# Clearing a page is next to free on hardware, and costs the emulator as much as copying it.
BENCHMARK_ARGUMENTS = "init_on_alloc=0"


@dataclass(frozen=True)
class Setup:
    guests: int = 1         # 1: far is a network namespace; 2: far has its own kernel
    rails: int = 1          # separate links between the nodes
    cpus: int = 2
    memory: int = 4 * GiB   # of each guest; only a benchmark takes it all at once
    local_nvme: int = 0     # size of an emulated PCI drive in each guest
    benchmark: bool = False  # no slab debugging, and no other lab at the same time
    terminal: bool = False  # near's /dev/ttyS1 is this process's terminal


class Lab:
    """A context manager. A block that ends well still fails if a kernel complained."""

    near: Node
    far: Node
    rails: list[Link]

    def __init__(self, series: str, setup: Setup = Setup()) -> None:
        self.kernel = kernel.get(series)
        self.setup = setup
        self.guests: list[Guest] = []
        self.history: list[Process] = []
        self.running = False
        self._resources = ExitStack()

    def __enter__(self) -> "Lab":
        try:
            self._boot()
            self._configure()
        except BaseException:
            self.close()
            raise
        self.running = True
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if self.running and not error:
                self.check()
        finally:
            self.close()

    def close(self) -> None:
        self.running = False
        self._resources.close()

    @property
    def link(self) -> Link:
        """The first rail, which has the nodes' own addresses."""
        return self.rails[0]

    @property
    def nodes(self) -> list[Node]:
        """One node for each kernel, for what is done once a kernel, such as modprobe."""
        return [self.near, self.far][:self.setup.guests]

    def _start_guest(self, name: str, number: int, machine: Machine, directory: Path,
                     wires: list[socket.socket]) -> None:
        devices = []
        for rail, wire in enumerate(wires):
            devices += ["-netdev", f"stream,id=wan{rail},addr.type=fd,addr.str={wire.fileno()}",
                        "-device", f"virtio-net-pci,netdev=wan{rail},romfile=,"
                        f"host_mtu={MTU},mac={Node.mac_of(number, rail)}"]
        if self.setup.local_nvme:
            disk = directory / f"{name}.disk"
            with disk.open("wb") as file:
                file.truncate(self.setup.local_nvme)
            devices += ["-drive", f"id=disk,if=none,format=raw,cache=unsafe,file={escape(disk)}",
                        "-device", f"nvme,drive=disk,serial=lab-{name}"]
        guest = Guest(name, machine, directory, devices, [wire.fileno() for wire in wires],
                      terminal=self.setup.terminal and number == NEAR)
        self._resources.callback(guest.stop)
        self.guests.append(guest)

    def _boot(self) -> None:
        setup = self.setup
        machine = Machine(self.kernel, image.build(self.kernel), setup.cpus, setup.memory,
                          BENCHMARK_ARGUMENTS if setup.benchmark else "slub_debug=FZP",
                          preallocate=setup.benchmark)
        self._resources.enter_context(host.machine(alone=setup.benchmark))
        directory = Path(self._resources.enter_context(
            tempfile.TemporaryDirectory(prefix="nvwan-lab-")))
        if setup.guests == 1:
            self._start_guest("near", NEAR, machine, directory, [])
        else:
            with ExitStack() as ours:
                wires = [[ours.enter_context(end) for end in socket.socketpair()]
                         for _ in range(setup.rails)]
                self._start_guest("near", NEAR, machine, directory, [ends[0] for ends in wires])
                self._start_guest("far", FAR, machine, directory, [ends[1] for ends in wires])
        for guest in self.guests:
            guest.wait_booted()

    def _configure(self) -> None:
        shared = self.setup.guests == 1
        self.near = Node("near", NEAR, self.guests[0], self.history)
        self.far = Node("far", FAR, self.guests[-1], self.history,
                        "/run/netns/far" if shared else "")
        self.rails = [Link(self.near, self.far, rail) for rail in range(self.setup.rails)]
        for process in [node.start(self._guest_script(node)) for node in self.nodes]:
            process.wait()
        for rail in self.rails:
            rail.bring_up()
        self.history.clear()

    def _guest_script(self, node: Node) -> str:
        near, far = self.near, self.far
        lines = [f"echo {node.hostnqn} >/etc/nvme/hostnqn",
                 f"echo {node.hostid} >/etc/nvme/hostid",
                 "echo 127.0.0.1 localhost >/etc/hosts",
                 *(f"echo {end.addr} {end.name} >>/etc/hosts" for end in (near, far)),
                 *(f"echo {end.addr6} {end.name}6 >>/etc/hosts" for end in (near, far)),
                 "ln -s /proc/self/fd /dev/fd",
                 "cd /dev; ln -s fd/0 stdin; ln -s fd/1 stdout; ln -s fd/2 stderr"]
        if self.setup.guests == 1:
            lines += ["modprobe -a veth sch_netem loop", "ip netns add far"]
            lines += [f"ip link add {rail.near.interface} address {rail.near.mac} type veth "
                      f"peer name {rail.far.interface} address {rail.far.mac} netns far"
                      for rail in self.rails]
        else:
            lines += ["modprobe -a virtio_net sch_netem loop"]
            lines += [f"ip link set eth{number} name {rail.near.interface}"
                      for number, rail in enumerate(self.rails)]
        if self.setup.local_nvme:
            lines += ["modprobe nvme", "until [ -b /dev/nvme0n1 ]; do sleep 0.05; done"]
        return "\n".join(lines)

    def check(self) -> None:
        for guest in self.guests:
            guest.check()

    def reset(self) -> None:
        """Undo what a test did. guest/lab-reset has the details."""
        for rail in self.rails:
            rail.reset()
        for stage in ("host", "target"):
            for node in self.nodes:
                node.run(f"exec lab-reset {stage}")
        self.near.restore_sysctls()
        self.far.restore_sysctls()

    def report(self, commands: int = 8) -> str:
        """The last commands and each kernel's log, to explain a failure."""
        parts = ["--- last commands", *(str(p.result) for p in self.history[-commands:])]
        for guest in self.guests:
            parts += [f"--- kernel log of {guest.name}", guest.log_tail()]
        return "\n".join(parts)


class Labs:
    """Keeps one lab running for as long as its users ask for the same."""

    def __init__(self) -> None:
        self._lab: Lab | None = None

    def get(self, series: str, setup: Setup) -> Lab:
        lab = self._lab
        if not (lab and lab.running and (lab.kernel.series, lab.setup) == (series, setup)):
            self.close()
            self._lab = lab = Lab(series, setup).__enter__()
        return lab

    def close(self) -> None:
        if self._lab:
            self._lab.close()
