# SPDX-License-Identifier: GPL-2.0
"""A sick kernel must fail a test whose own commands look fine."""

import os
import signal

from harness import equal, raises
from harness.guest import Test, run_one
from harness.unit import parse
from lab import GuestFailed
from lab.qemu import STOCK_CYCLE

USUAL_KERNELS = ["6.12"]


def must_fail(lab, action, reason):
    outcome = run_one(lab, Test("inner", lambda _: action()))
    lab.close()
    assert not outcome.passed
    assert reason in outcome.detail, outcome.detail


def test_unit_program_that_stops_early_fails(lab):
    def verdicts(output, status):
        return [outcome.passed for outcome in parse("unit", output, status)]

    equal(verdicts("1..2\nok 1 a\nnot ok 2 b\n", 1), [True, False])
    equal(verdicts("1..2\nok 1 a\n", 0), [True, False])
    equal(verdicts("1..1\nok 1 a\nleak\n", 23), [True, False])
    equal(verdicts("", 0), [False])


def test_silence_fails(lab):
    guest = lab.near.guest
    os.kill(guest.pid, signal.SIGSTOP)
    with raises(GuestFailed, "does not answer"):
        guest.check(timeout=0.5)
    os.kill(guest.pid, signal.SIGCONT)


def test_taint_and_warning_fail(lab):
    lab.near.write("/proc/sys/kernel/tainted", 1 << 5)
    with raises(GuestFailed, "tainted"):
        lab.check()
    must_fail(lab, lambda: lab.near.write("/dev/kmsg", "<4>WARNING: staged\n"),
              "near: [")


def test_only_the_stock_lock_cycle_is_let_pass(lab):
    def stage(*frames):
        lab.near.run("\n".join(f"echo '<4>{line}' >/dev/kmsg" for line in (
            "WARNING: possible circular locking dependency detected", *frames, "</TASK>")))

    stage(*STOCK_CYCLE)
    lab.check()
    assert lab.has_stock_cycle()
    must_fail(lab, lambda: stage(*STOCK_CYCLE, "on_complete [nvwan]"), "circular")


def test_crash_fails(lab):
    must_fail(lab, lambda: lab.near.write("/proc/sysrq-trigger", "c", check=False),
              "sysrq triggered crash")
