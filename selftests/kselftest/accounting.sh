#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Both ends count what moves, and keep the counts when the connection has gone.

# shellcheck source=lib/fabric.sh
. "$(dirname "$0")/lib/fabric.sh"

# metric NAME LABEL...: the sum of the samples that have those labels.
metric() {
	local line label sum=0

	while read -r line; do
		[[ $line = "nvwan_$1{"* ]] || continue
		for label in "${@:2}"; do
			[[ $line = *"${label/=/=\"}\""* ]] || continue 2
		done
		sum=$((sum + ${line##* }))
	done <metrics
	echo $sum
}

# The machine may hold the counts of earlier runs.
counts() {
	nvwan stat --prometheus >metrics
	metric host_bytes_total op=write "subsysnqn=$NQN"
	metric host_commands_total op=write "subsysnqn=$NQN"
	metric target_bytes_total op=write "subsysnqn=$NQN"
	metric path_received_bytes_total role=host "peer=$FAR"
	metric path_sent_bytes_total role=target "peer=$NEAR"
	metric path_sent_segments_total role=target "peer=$NEAR"
}

test_counts_outlast_a_connection_that_is_torn_down() {
	[ -e /sys/kernel/btf/nvmet ] || skip "without BTF, the target is not counted by host"
	source=$(drive $((4 * MiB)) zero)
	offer "$source" --writable
	link 60
	mapfile -t before < <(counts)
	connect
	dd if="$remote" of=/dev/null bs=1M count=2 iflag=direct
	dd if=/dev/zero of="$remote" bs=8k count=3 oflag=direct
	nvwan disconnect -n "$NQN"
	wait_for has_no_path
	mapfile -t after < <(counts)
	for i in "${!after[@]}"; do
		moved[i]=$((after[i] - before[i]))
	done
	echo "moved: ${moved[*]}"
	equal "${moved[*]:0:3}" "$((24 * KiB)) 3 $((24 * KiB))"
	# A real host's udev reads a little of each new device too.
	((moved[3] > 2 * MiB && moved[3] < 6 * MiB && moved[4] > 2 * MiB && moved[4] < 6 * MiB))
	((moved[5] < 1500))
}

run_cases counts_outlast_a_connection_that_is_torn_down
