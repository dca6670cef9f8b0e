# SPDX-License-Identifier: GPL-2.0
"""A guest's initramfs: the agent, and nvwan as just built. The rest is the host's /usr."""

import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import arm64, host, resident, shares
from .kernel import Kernel

GUEST = Path(__file__).parent / "guest"
BOOT_MODULES = ("virtio_pci", "virtio_console", "configfs")
DIRECTORIES = ("dev", "etc/nvme", "lab/bin", "lab/boot", "lab/lib", "lab/modules", "lab/share",
               "lib", "mnt", "proc", "root", "run/lock", "sys", "tmp", "usr", "var/lib", "var/log")
FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/sh\n",
    "etc/group": "root:x:0:\ndisk:x:6:\nnogroup:x:65534:\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}
HOST_FILES = ("etc/ld.so.cache", "etc/mke2fs.conf", "etc/protocols")
HOST_DIRECTORIES = ("etc/alternatives", "etc/libibverbs.d")


def make(*arguments: str, inside: Sequence[str] = (), quiet: bool = False) -> str:
    """A compiler disturbs a benchmark as much as a lab does, and gives way to other guests."""
    with host.machine(alone=False):
        return host.run("nice", *inside, "make", "-s", f"-j{os.cpu_count()}", *arguments,
                        quiet=quiet)


def _install_base(root: Path, programs: Path) -> None:
    for name in DIRECTORIES:
        (root / name).mkdir(parents=True)
    for name, text in FILES.items():
        (root / name).write_text(text)
    for name in HOST_FILES:
        if Path(programs, name).exists():
            shutil.copy(Path(programs, name), root / name)
    for name in HOST_DIRECTORIES:
        if Path(programs, name).exists():
            shutil.copytree(Path(programs, name), root / name, symlinks=True)
    for name in ("bin", "sbin", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    # /lib is a directory of links, so that it can hold the guest's own modules.
    for path in (programs / "usr/lib").iterdir():
        if path.name not in ("modules", "modprobe.d"):
            (root / "lib" / path.name).symlink_to(f"/usr/lib/{path.name}")
    (root / "etc/mtab").symlink_to("/proc/mounts")
    (root / "var/run").symlink_to("/run")


def _install_programs(root: Path, prefix: str) -> None:
    cc = (f"{prefix}gcc", "-static", "-s", "-O2", "-Wall", "-Werror", "-o")
    host.run(*cc, root / "init", GUEST / "agent.c", GUEST / "boot.c")
    host.run(*cc, root / "lab/bin/lab-random", GUEST / "random.c")
    shutil.copy(GUEST / "lab-reset", root / "lab/bin")


def _install_modules(root: Path, kernel: Kernel, modules: list[Path]) -> None:
    plan = host.run("modprobe", "-C", "/dev/null", "-d", kernel.root, "-S", kernel.release,
                    "--show-depends", "-a", *BOOT_MODULES, *shares.guest_modules(kernel))
    paths = [line.removeprefix("insmod ").strip() for line in plan.splitlines()
             if line.startswith("insmod ")]
    for index, path in enumerate(dict.fromkeys(paths)):
        shutil.copy(path, root / f"lab/boot/{index:02}.ko")

    directory = root / "lib/modules" / kernel.release
    (directory / "updates").mkdir(parents=True)
    for module in modules:
        shutil.copy(module, directory / "updates")
    for name in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
        shutil.copy(kernel.modules / name, directory)
    stock = directory / "kernel"
    stock.symlink_to(kernel.modules / "kernel")
    host.run("depmod", "-b", root, kernel.release)
    stock.unlink()
    stock.symlink_to("/lab/modules")


def _pack(image: Path, kernel: Kernel, modules: list[Path], programs: list[Path]) -> None:
    with tempfile.TemporaryDirectory(dir=image.parent) as scratch:
        root, archive = Path(scratch, "root"), Path(scratch, "archive")
        _install_base(root, kernel.system)
        _install_programs(root, arm64.PREFIX if kernel.is_arm64 else "")
        _install_modules(root, kernel, modules)
        for program in programs:
            shutil.copy(program, root / "lab/bin")
        if not kernel.is_arm64:
            resident.install(root, kernel.system, programs)
        host.run("chmod", "-R", "a+rX", root)
        host.run("cpio", "-o", "-H", "newc", "-R", "0:0", "-O", archive, cwd=root,
                 stdin=host.run("find", ".", cwd=root))
        archive.rename(image)


def _fingerprint(paths: list[Path]) -> str:
    state = [(str(path), path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(repr(state).encode()).hexdigest()


def _is_linted(kernel: Kernel) -> bool:
    """Its build may print no warning: neither the compiler's, nor objtool's or modpost's."""
    return not (kernel.is_debug or kernel.is_arm64)


def _module_arguments(kernel: Kernel) -> list[str]:
    return [f"KDIR={kernel.headers}", "CONFIG_DEBUG_INFO_BTF_MODULES=",
            *(("W=1", "KCFLAGS=-g0 -Werror") if _is_linted(kernel) else ("KCFLAGS=-g0",))]


def make_for(kernel: Kernel, *arguments: str, quiet: bool = False) -> str:
    """Runs make with the kernel's headers, and with the compiler and libraries of its guests."""
    return make(*_module_arguments(kernel), *arguments,
                *(arm64.make_arguments() if kernel.is_arm64 else ()),
                inside=kernel.wrapper, quiet=quiet)


def tool_directory(kernel: Kernel) -> Path:
    return host.BUILD / ("tool" if kernel.system == Path("/") else f"tool-{kernel.system.name}")


@functools.cache
def _build(kernel: Kernel) -> Path:
    tool = tool_directory(kernel)
    make_for(kernel, f"TOOL_DIR={tool}", quiet=_is_linted(kernel))
    directory = host.BUILD / kernel.release
    modules = sorted(directory.glob("drivers/*/*.ko"))
    programs = [tool / "nvwan", tool / "nvwan-serve"]

    image = host.BUILD / "lab" / f"{kernel.name}.cpio"
    stamp = image.with_suffix(".stamp")
    current = _fingerprint([*modules, *programs, *sorted(GUEST.iterdir()), Path(__file__),
                            Path(resident.__file__), kernel.image, Path("/etc/ld.so.cache")])
    if not (image.exists() and stamp.exists() and stamp.read_text() == current):
        _pack(image, kernel, modules, programs)
        stamp.write_text(current)
    return image


@functools.cache
def build(kernel: Kernel) -> Path:
    """Bring the modules, the tool and the initramfs up to date, once a process."""
    with host.locked(host.BUILD / "lab/lock"):
        return _build(kernel)
