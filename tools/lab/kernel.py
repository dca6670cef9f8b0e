# SPDX-License-Identifier: GPL-2.0
"""Debian's kernels, unpacked into the cache and never installed."""

import functools
import lzma
import re
import shutil
import struct
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import arm64, cache, debug, host
from .errors import LabError

# Series, and the suffix of its image and headers meta packages.
KERNELS = {"6.1": "amd64", "6.12": "6.12-amd64"}
NEWEST = list(KERNELS)[-1]
SOURCE = f"linux-source-{NEWEST}"
# Stands in for a series: the newest one, built with every checker.
DEBUG = "debug"
# Likewise: the newest one, for arm64.
ARM64 = "arm64"
STAND_INS = (DEBUG, ARM64)

# Most of a kernel's modules drive hardware that no guest has, and slow depmod down.
MODULES = (
    "arch/**", "block/**", "crypto/**", "fs/**", "lib/**", "mm/**", "net/**", "security/**",
    "drivers/block/**", "drivers/char", "drivers/dax/**", "drivers/infiniband/core",
    "drivers/infiniband/sw/**", "drivers/md/**", "drivers/net", "drivers/nvme/**",
    "drivers/scsi", "drivers/virtio",
)


@dataclass(frozen=True)
class Kernel:
    series: str
    release: str
    root: Path
    is_debug: bool = False
    is_arm64: bool = False

    @property
    def system(self) -> Path:
        """Where its guests' programs come from."""
        return arm64.system() if self.is_arm64 else Path("/")

    @property
    def image(self) -> Path:
        return self.root / "vmlinux"

    @property
    def headers(self) -> Path:
        return self.root / "usr/src" / f"linux-headers-{self.release}"

    @property
    def modules(self) -> Path:
        return self.root / "lib/modules" / self.release


def _field(package: str, name: str, apt: Sequence[str] = ()) -> str:
    try:
        record = host.run("apt-cache", *apt, "show", "--no-all-versions", package)
    except LabError:
        record = ""
    if not (match := re.search(rf"^{name}: (.*)", record, re.M)):
        raise LabError(f"apt does not know {package}: the lab needs Debian 12's main and "
                       "security archives, and 'apt-get update'")
    return match[1]


def _depends(package: str, prefix: str, apt: Sequence[str] = ()) -> str:
    names = (entry.split()[0] for entry in _field(package, "Depends", apt).split(","))
    return next(name for name in names if name.startswith(prefix))


def _extract_elf(bzimage: Path, elf: Path) -> None:
    """QEMU boots the ELF directly, which saves the guest seconds of decompression."""
    data = bzimage.read_bytes()
    # The x86 boot protocol's setup_sects, payload_offset and payload_length.
    offset, length = struct.unpack_from("<II", data, 0x248)
    start = (data[0x1f1] + 1) * 512 + offset
    payload = data[start:start + length - 4]  # the last word is the unpacked size
    program = "xz" if payload.startswith(b"\xfd7zXZ") else "zstd"
    with elf.open("wb") as output:
        subprocess.run([program, "-dc"], input=payload, stdout=output, check=True)


def _take_modules(source: Path, target: Path) -> None:
    def take(module: Path) -> None:
        path = target / module.relative_to(source)
        path.parent.mkdir(parents=True, exist_ok=True)
        if module.suffix == ".xz":
            path.with_suffix("").write_bytes(lzma.decompress(module.read_bytes()))
        else:
            module.rename(path)

    wanted = [path for pattern in MODULES for path in source.glob(f"kernel/{pattern}/*.ko*")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(take, wanted + list(source.glob("modules.*"))))


def _fill_kernel(series: str, release: str, entry: Path, scratch: Path) -> None:
    kernel = Kernel(series, release, entry)
    apt = arm64.apt_options() if series == ARM64 else ()
    headers = f"linux-headers-{release}"
    cache.unpack([f"linux-image-{release}", headers, _depends(headers, "linux-headers-", apt)],
                 scratch, apt)
    # The build's helpers run here, whatever the kernel is for.
    cache.unpack([_depends(headers, "linux-kbuild-", apt)], scratch)
    packed = scratch / "boot" / f"vmlinuz-{release}"
    if series == ARM64:
        packed.rename(kernel.image)
    else:
        _extract_elf(packed, kernel.image)
    _take_modules(scratch / "lib/modules" / release, kernel.modules)
    host.run("depmod", "-b", entry, release)

    (scratch / "usr").rename(entry / "usr")
    makefile = kernel.headers / "Makefile"
    makefile.write_text(makefile.read_text().replace(
        "/usr/src/", "$(dir $(realpath $(lastword $(MAKEFILE_LIST))))../"))


@functools.cache
def get(series: str) -> Kernel:
    """The current kernel of a series, downloaded on first use."""
    if series == DEBUG:
        return Kernel(NEWEST, *debug.build(SOURCE, _field(SOURCE, "Version")), is_debug=True)
    if series == ARM64:
        image = _depends(f"linux-image-{NEWEST}-arm64", "linux-image-", arm64.apt_options())
    else:
        image = _depends(f"linux-image-{KERNELS[series]}", "linux-image-")
    release = image.removeprefix("linux-image-")
    root = cache.entry(release, functools.partial(_fill_kernel, series, release))
    return Kernel(NEWEST if series == ARM64 else series, release, root, is_arm64=series == ARM64)


def checkpatch() -> Path:
    """checkpatch.pl of the newest series. Debian ships it only with the source."""
    def fill(entry: Path, scratch: Path) -> None:
        files = [f"{SOURCE}/scripts/{name}"
                 for name in ("checkpatch.pl", "spelling.txt", "const_structs.checkpatch")]
        cache.unpack([SOURCE], scratch)
        host.run("tar", "-I", "xz -T0", "-xf", scratch / "usr/src" / f"{SOURCE}.tar.xz",
                 "--occurrence", *files, cwd=scratch)
        for file in files:
            shutil.move(scratch / file, entry)

    return cache.entry(f"checkpatch-{SOURCE}", fill) / "checkpatch.pl"
