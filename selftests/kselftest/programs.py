# SPDX-License-Identifier: GPL-2.0
"""The kselftest programs in a guest, and what they must leave alone."""

import signal
import tempfile
from pathlib import Path

from harness import cases, equal, usual_kernels
from harness.kselftest import PROGRAMS, installed, passes
from lab import (NQN, MiB, controllers, digest, host, image, ram_drive, stock_connect, stock_export,
                 wait_for)


def state(node):
    """All of the machine that a program might change."""
    return node.out("""ip -br address; losetup; cat /proc/mounts; ls /sys/block /sys/class/nvme
        find /sys/kernel/config/nvmet /run/nvwan /var/lib /var/log -type d -o -name '*.json*' |
            sort
        cat /var/log/nvwan/* || :; grep -o '^nvwan[a-z_]*' /proc/modules | sort
        [ ! -d /sys/module/nvwan ] || nvwan profile show""")


@cases(*PROGRAMS)
def test_passes(lab, program):
    lab.near.run("modprobe -a nvme-tcp nvmet-tcp")
    before = state(lab.near)
    passes(lab.near, f"{installed()}/run_kselftest.sh -t nvwan:{program}")
    equal(state(lab.near), before)


@usual_kernels("6.12")
def test_a_machine_in_use_is_not_disturbed(lab):
    near, drive, suite = lab.near, ram_drive(lab.far, MiB), f"{installed()}/nvwan"

    def skipped(program, reason):
        result = near.run(f"{suite}/{program}", check=False)
        assert result.status == 4 and reason in result.stdout, result

    stock_export(lab.far, drive)
    device = stock_connect(near, lab.far.addr)
    skipped("window.sh", "load it first")
    assert not near.exists("/sys/module/nvwan")

    near.run(f"""nvwan export add {drive} -n nqn.site -a 0.0.0.0 --allow-any
        nvwan profile set site --off; nvwan copy {device} out
        nvwan copy {device} slow --max-rate 100k --detach; nvwan job pause""")
    before, lanes = state(near), controllers(near, NQN)
    skipped("lanes.sh", "this machine has jobs")
    output = near.out(f"{suite}/sockets.sh", timeout=180)
    assert "pass:3 fail:0 skip:1" in output and "may be in use" in output, output
    equal((state(near), controllers(near, NQN)), (before, lanes))
    equal(digest(near, device), digest(lab.far, drive))
    near.run("nvwan job cancel; nvwan job wait || :")


@cases("SIGTERM", "SIGKILL")
def test_an_interrupted_program_cleans_up(lab, name):
    near = lab.near
    near.run("modprobe -a nvme-tcp nvmet-tcp")
    before = state(near)
    program = near.start(f"echo $$ >pid; exec {installed()}/run_kselftest.sh -t nvwan:copy.sh")
    wait_for(lambda: near.exists("/sys/block/nvme*n1"), "a connection")
    if name == "SIGKILL":
        program.signal(signal.SIGKILL)
    else:
        near.run("kill $(cat pid)")
    result = program.wait(check=False)
    assert result.status and "Totals" not in result.stdout, result
    if name == "SIGKILL":
        passes(near, f"{installed()}/nvwan/accounting.sh")
        # That run took the modules for the machine's own.
        near.run("cd /sys/module; rmmod nvwan_* nvwan")
    wait_for(lambda: state(near) == before, "the clean-up")


@usual_kernels("6.12")
def test_a_fault_in_a_module_is_found(lab):
    """The faulty module answers a drive's writes, and drops them."""
    right, wrong = "source->write(source, bio);", "bio_endio(bio);"
    with tempfile.TemporaryDirectory(dir=host.SHARE) as scratch:
        host.run("cp", "-R", "--parents", "Kbuild", "dkms.conf", "drivers/compat",
                 "drivers/include", "drivers/nvwan_dataset", scratch)
        source = Path(scratch, "drivers/nvwan_dataset/disk.c")
        assert right in source.read_text()
        source.write_text(source.read_text().replace(right, wrong))
        image.make_for(lab.kernel, "-C", str(lab.kernel.headers), f"M={scratch}", "modules",
                       f"KBUILD_EXTRA_SYMBOLS={host.BUILD / lab.kernel.release}/Module.symvers")
        lab.near.run(f"modprobe nvwan; cd /lab/share/{Path(scratch).name}/drivers\n"
                     "insmod nvwan_dataset/nvwan_dataset.ko")
    result = lab.near.run(f"{installed()}/run_kselftest.sh -t nvwan:export.sh", 120, check=False)
    assert result.status == 1 and "not ok 2 a_writable_export" in result.stdout, result
