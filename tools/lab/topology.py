# SPDX-License-Identifier: GPL-2.0
"""A lab: two nodes and the rails between them, in one guest or in two."""

import os
import socket
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from . import host, image, kernel, resident
from .clock import SlowClock
from .drives import GiB
from .errors import GuestFailed
from .link import Link
from .node import MTU, Node
from .qemu import SECOND_BUS, Guest, Machine, accelerator
from .shares import escape
from .shell import Process

NEAR, FAR = 1, 2  # the last part of each node's addresses
# Clearing a page is next to free on hardware, and costs the emulator as much as copying it.
BENCHMARK_ARGUMENTS = "init_on_alloc=0"
# All that nvwan allocates is in these caches. Checking the others would only slow the guest.
TEST_ARGUMENTS = "slub_debug=FZP,kmalloc-*"
AMPLE_CORES = 8  # two labs of two guests of two CPUs
DEBUG_ARGUMENTS = "watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120"


@dataclass(frozen=True)
class Setup:
    guests: int = 1         # 1: far is a network namespace; 2: far has its own kernel
    rails: int = 1          # separate links between the nodes
    cpus: int = 2
    memory: int = 4 * GiB   # of each guest; only a benchmark takes it all at once
    local_nvme: int = 0     # size of an emulated PCI drive in each guest
    max_mtu: int = MTU      # that the NICs between two guests can be given
    benchmark: bool = False  # no slab debugging, and no other lab at the same time
    terminal: bool = False  # near's /dev/ttyS1 is this process's terminal
    slow_clock: bool = False  # Lab.clock can slow the guests down
    routed: bool = False    # see Link; for one guest
    two_nodes: bool = False  # of NUMA; with two guests and one rail, the NIC is on node 1
    profile: bool = False   # see profile.py
    parallel: bool = False  # for a test of races; see is_parallel
    near_kernel: str = ""   # with two guests, the name of another kernel for that node
    far_kernel: str = ""

    @property
    def needs_tcg(self) -> bool:
        """KVM has timers of its own, and no translated code to profile."""
        return self.slow_clock or self.profile

    @property
    def is_parallel(self) -> bool:
        """Whether emulated CPUs run at once. On a machine with few cores they otherwise take
        turns, because one would spin for another that has no core, for half of all the time."""
        return self.parallel or self.benchmark or (os.cpu_count() or 1) >= AMPLE_CORES


class Lab:
    """A context manager. A block that ends well still fails if a kernel complained."""

    near: Node
    far: Node
    rails: list[Link]
    clock: SlowClock  # only with Setup.slow_clock

    def __init__(self, series: str, setup: Setup = Setup()) -> None:
        self.kernel = kernel.get(series)
        self.setup = setup
        self.guests: list[Guest] = []
        self.history: list[Process] = []
        self.running = False
        self._disks: dict[str, Path] = {}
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

    def _new_disk(self, name: str) -> Path:
        """A benchmark's is in memory and allocated, or the first contender would pay for that."""
        if self.setup.benchmark:
            memory = os.memfd_create(name)
            self._resources.callback(os.close, memory)
            os.posix_fallocate(memory, 0, self.setup.local_nvme)
            return Path(f"/proc/{os.getpid()}/fd/{memory}")
        disk = self._directory / f"{name}.disk"
        with disk.open("wb") as file:
            file.truncate(self.setup.local_nvme)
        return disk

    def _start_guest(self, name: str, number: int) -> Guest:
        wires = [ends[number - NEAR] for ends in self._wires]
        devices = []
        for rail, wire in enumerate(wires):
            devices += ["-netdev", f"dgram,id=wan{rail},local.type=fd,local.str={wire.fileno()}",
                        "-device", f"virtio-net-pci,netdev=wan{rail},romfile=,"
                        f"host_mtu={self.setup.max_mtu},mac={Node.mac_of(number, rail)}"
                        + f",bus={SECOND_BUS}" * self.setup.two_nodes]
        if self.setup.local_nvme:
            disk = self._disks[name]
            devices += ["-drive", f"id=disk,if=none,format=raw,cache=unsafe,file={escape(disk)}",
                        "-device", f"nvme,drive=disk,serial=lab-{name}"]
        guest = Guest(name, self._machines[name], self._directory, devices,
                      [wire.fileno() for wire in wires],
                      terminal=self.setup.terminal and number == NEAR)
        self._resources.callback(guest.stop)
        return guest

    def _arguments(self, booted: kernel.Kernel) -> str:
        arguments = (DEBUG_ARGUMENTS if booted.is_debug else
                     BENCHMARK_ARGUMENTS if self.setup.benchmark else TEST_ARGUMENTS)
        # The kernel passes this on to init. In a benchmark it would favour nvwan's start.
        if not self.setup.benchmark:
            arguments += f" {resident.ENVIRONMENT}"
        # Over veth the receiver copies from the sender's own pages. Where 6.1 has joined two huge
        # ones in a packet, the stock stack trips its own check.
        if self.setup.guests == 1 and booted.series == "6.1":
            arguments += " hardened_usercopy=off"
        return arguments

    def _boot(self) -> None:
        setup, enter = self.setup, self._resources.enter_context
        kernels = {name: kernel.get(other) if other else self.kernel
                   for name, other in (("near", setup.near_kernel), ("far", setup.far_kernel))}
        images = {name: image.build(booted) for name, booted in kernels.items()}
        enter(host.machine(alone=setup.benchmark))
        self._directory = Path(enter(tempfile.TemporaryDirectory(prefix="nvwan-lab-")))
        if setup.slow_clock:
            self.clock = SlowClock(self._directory)
        self._machines = {
            name: Machine(booted, images[name], setup.cpus, setup.memory, self._arguments(booted),
                          setup.benchmark, accelerator(booted, setup.needs_tcg),
                          self.clock if setup.slow_clock else None, setup.profile,
                          setup.is_parallel, setup.two_nodes)
            for name, booted in kernels.items()}
        # Datagrams, whose ends stay open here, so that a guest can die in mid-packet and return.
        self._wires = [[enter(end) for end in socket.socketpair(type=socket.SOCK_DGRAM)]
                       for _ in range(setup.rails if setup.guests > 1 else 0)]
        for name, number in (("near", NEAR), ("far", FAR))[:setup.guests]:
            if setup.local_nvme:
                self._disks[name] = self._new_disk(name)
            self.guests.append(self._start_guest(name, number))
        for index in range(setup.guests):
            self._wait_booted(index)

    def _wait_booted(self, index: int) -> None:
        """On a busy host an emulated timer can fail to start. nvwan is not loaded yet."""
        guest = self.guests[index]
        try:
            guest.wait_booted()
        except GuestFailed:
            # A stall is silent, or RCU reports it.
            if (complaint := guest.complaint()) and "rcu" not in complaint:
                raise
            print(f"# {guest.name} stalled while booting: starting it again", file=sys.stderr)
            guest.cut_power()
            (self._directory / f"{guest.name}.console").unlink()
            self.guests[index] = self._start_guest(guest.name, NEAR + index)
            self.guests[index].wait_booted()

    def reboot(self, *nodes: Node) -> None:
        """Cut the power of one of two guests, or both, and boot. Only local drives are kept."""
        for node in nodes:
            node.guest.cut_power()
        for node in nodes:
            self.guests[node.number - NEAR] = self._start_guest(node.name, node.number)
        for node in nodes:
            self._wait_booted(node.number - NEAR)
            node.guest = self.guests[node.number - NEAR]
            node.run(self._guest_script(node))
        for node in nodes:
            for rail in self.rails:
                rail.bring_up(only=node)

    def find_leaks(self) -> str:
        """What kmemleak has found since it was last asked. Needs the debug kernel."""
        # An object is reported only if a second scan finds it unchanged, and five seconds old.
        script = ("d=/sys/kernel/debug; [ -e $d/kmemleak ] || mount -t debugfs none $d; cd $d\n"
                  "echo scan >kmemleak; sleep 5; echo scan >kmemleak\n"
                  "cat kmemleak; echo clear >kmemleak")
        scans = [node.start(script) for node in self.nodes
                 if self._machines[node.name].kernel.is_debug]
        return "".join(scan.wait().stdout for scan in scans)

    def _configure(self) -> None:
        shared = self.setup.guests == 1
        self.near = Node("near", NEAR, self.guests[0], self.history)
        self.far = Node("far", FAR, self.guests[-1], self.history,
                        "/run/netns/far" if shared else "")
        self.rails = [Link(self.near, self.far, rail, self.setup.routed)
                      for rail in range(self.setup.rails)]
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
            lines += [line for rail in self.rails for line in rail.veth_commands()]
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

    def has_stock_cycle(self) -> bool:
        return self.running and any(guest.has_stock_cycle() for guest in self.guests)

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
        """The last commands and each kernel's log, to explain a failure. A poll shows once."""
        results = [text for text, _ in groupby(str(process.result) for process in self.history)]
        parts = ["--- last commands", *results[-commands:]]
        for guest in self.guests:
            parts += [f"--- kernel log of {guest.name}", guest.log_tail()]
        return "\n".join(parts)


class Labs:
    """Keeps one lab running for as long as its users ask for the same."""

    def __init__(self) -> None:
        self.current: Lab | None = None

    def get(self, series: str, setup: Setup) -> Lab:
        lab = self.current
        if not (lab and lab.running and (lab.kernel, lab.setup) == (kernel.get(series), setup)):
            self.close()
            self.current = lab = Lab(series, setup).__enter__()
        return lab

    def close(self) -> None:
        if self.current:
            self.current.close()
