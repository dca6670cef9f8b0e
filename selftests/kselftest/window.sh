#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Readahead and profiles on live connections.

# shellcheck source=lib/fabric.sh
. "$(dirname "$0")/lib/fabric.sh"

has_read() {
	(($(bytes_read "$source") - before >= $1))
}

connected() {
	link 40
	profile
	source=$(drive $((64 * MiB)) zero)
	offer "$source"
	before=$(bytes_read "$source")
	plain_connect 4420
}

is_capped() {
	[[ $1 =~ pacing_rate\ [0-9]+bps/([0-9]+)bps.*rcv_ssthresh:([0-9]+) ]] &&
		((BASH_REMATCH[1] <= 8000000 && BASH_REMATCH[2] <= 64 * KiB))
}

test_a_reader_right_after_the_connect_gets_the_readahead() {
	connected
	dd if="$remote" of=/dev/null bs=128k count=32
	wait_for has_read $((8 * MiB))
}

test_an_open_file_follows_the_window() {
	connected
	profile --window 256K
	exec <"$remote"
	profile --window 16M
	dd of=/dev/null bs=128k count=64
	wait_for has_read $((16 * MiB))
}

test_a_rate_cap_paces_the_sender_and_narrows_the_receiver() {
	connected
	profile --max-rate 8M
	wait_for has_path host limit=max-rate max_rate=8000000
	all_sockets near is_capped
	profile
	[[ $(sockets near) != *bps/* ]]
}

test_only_an_administrator_changes_settings() {
	local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)

	need setpriv
	refused 'privilege|root|CAP_NET_ADMIN' "${nobody[@]}" nvwan profile set "$NAME" --peer "$FAR"
	refused 'Permission denied' "${nobody[@]}" tee /sys/kernel/nvwan/defaults/lan_rtt_us </dev/null
	"${nobody[@]}" nvwan show
}

run_cases a_reader_right_after_the_connect_gets_the_readahead an_open_file_follows_the_window \
	a_rate_cap_paces_the_sender_and_narrows_the_receiver only_an_administrator_changes_settings
