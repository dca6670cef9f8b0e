# SPDX-License-Identifier: GPL-2.0
"""Which sockets and drives the module tunes, and which it leaves alone."""

import re

from harness import equal, needs_speed
from harness.observe import (STOCK_READAHEAD, keep_scale_small, readahead, sockets, wait_path,
                             wait_sockets)
from lab import MiB, Setup, digest, ram_drive, stock_connect, stock_export, wait_for

SETUP = Setup(local_nvme=16 * MiB)


def far_drive(lab, **export):
    drive = ram_drive(lab.far, 4 * MiB)
    stock_export(lab.far, drive, **export)
    return drive


def test_the_receive_window_is_open_before_any_data_has_come(lab):
    lab.link.set(rtt_ms=100)
    lab.near.run("modprobe nvwan")
    far_drive(lab)
    stock_connect(lab.near, lab.far.addr)

    def is_open(node):
        listing = node.out("ss -HOtnim state established")
        pairs = re.findall(r"rb(\d+).* rcv_ssthresh:(\d+)", listing)
        return len(pairs) == 3 and all(8 * int(window) >= int(buffer) for buffer, window in pairs)
    for node in (lab.near, lab.far):
        wait_sockets(node, is_tuned=True)
        wait_for(lambda: is_open(node), f"the window of {node.name}")


def test_large_sysctls_do_not_cost_the_head_start(lab):
    for node in (lab.near, lab.far):
        node.sysctl("net.ipv4.tcp_rmem", "4096 131072 1073741824")
        node.sysctl("net.ipv4.tcp_wmem", "4096 16384 1073741824")
    lab.link.set(rtt_ms=40)
    lab.near.run("modprobe nvwan")
    far_drive(lab)
    stock_connect(lab.near, lab.far.addr)
    for node in (lab.near, lab.far):
        wait_sockets(node, is_tuned=True)
        listing = node.out("ss -HOtni state established")
        flights = [int(mss) * int(cwnd)
                   for mss, cwnd in re.findall(r" mss:(\d+).* cwnd:(\d+)", listing)]
        # An idle one may begin with a sixteenth of what 1 Gbit/s holds. Stock has ten segments.
        assert len(flights) == 3 and min(flights) > 300_000, listing


@needs_speed
def test_a_lan_peer_stays_stock(lab):
    lab.near.run("modprobe nvwan")
    drive = far_drive(lab)
    device = stock_connect(lab.near, lab.far.addr)
    equal(digest(lab.near, device), digest(lab.far, drive))

    for node, role in ((lab.near, "host"), (lab.far, "target")):
        wait_path(node, role, mode="lan", window=0, buffers=0)
        wait_sockets(node, is_stock=True)
    equal(readahead(lab.near, device), STOCK_READAHEAD)


def test_leaves_sysctls_other_sockets_and_local_drives_alone(lab):
    def settings():
        return [node.out("sysctl -a -r '^(net.core|net.ipv4.tcp_|vm.)' | grep -v -e _available_ "
                         "-e _allowed_") for node in (lab.near, lab.far)]

    def ordinary_connection(port):
        lab.far.start(f"socat -u TCP-LISTEN:{port} /dev/null")
        lab.near.start(f"socat -u EXEC:'sleep 600' TCP:far:{port},retry=100,interval=0.1")
        return [wait_for(lambda: sockets(node, port), "socat") for node in (lab.near, lab.far)]

    lab.link.set(rtt_ms=40)
    before, stock = settings(), ordinary_connection(7000)
    lab.near.run("modprobe nvwan")
    far_drive(lab)
    device = stock_connect(lab.near, lab.far.addr)
    wait_sockets(lab.near, is_tuned=True)

    equal(ordinary_connection(7001), stock)
    equal([sockets(node, 7000) for node in (lab.near, lab.far)], stock)
    assert stock[0][0].receive_scale < 14
    equal(settings(), before)
    assert readahead(lab.near, device) > STOCK_READAHEAD
    equal(readahead(lab.near, "/dev/nvme0n1"), STOCK_READAHEAD)


def test_adopts_a_port_that_was_enabled_first(lab):
    lab.link.set(rtt_ms=40)
    far_drive(lab)
    lab.near.run("modprobe nvwan")
    stock_connect(lab.near, lab.far.addr)
    wait_sockets(lab.far, is_tuned=True, receive_scale=14)


def test_an_older_connection_gets_its_scale_at_the_next_reset(lab):
    keep_scale_small(lab.near)
    lab.link.set(rtt_ms=40)
    far_drive(lab)
    device = stock_connect(lab.near, lab.far.addr)
    lab.near.run("modprobe nvwan")
    wait_path(lab.near, limit="local-scale", connections=3)
    assert readahead(lab.near, device) > STOCK_READAHEAD

    lab.near.run(f"echo 1 >$(echo /sys/block/{device[5:]}/device/nvme*/reset_controller)")
    wait_sockets(lab.near, is_tuned=True, receive_scale=14)
    wait_path(lab.near, limit="initial")
