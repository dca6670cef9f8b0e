#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lanes stand behind one device, and share its reads.

# shellcheck source=lib/fabric.sh
. "$(dirname "$0")/lib/fabric.sh"

has_live_lanes() {
	[[ $(nvwan -j show) =~ \"address\":\"$FAR\"[^}]*\"lanes\":$1,\"live\":$1, ]] &&
		[ "$(lane_disks | wc -l)" = "$1" ]
}

lane_disks() {
	local name

	for name in $(controllers); do
		compgen -G "/sys/class/nvme/$name/nvme*c*n1" || :
	done
}

test_lanes_follow_in_the_background_and_share_the_drives() {
	local -A before

	need_jobs
	[ "$(cat /sys/module/nvme_core/parameters/multipath || echo Y)" = Y ] ||
		skip "NVMe multipath is off"
	first=$(drive $((8 * MiB)))
	second=$(drive $((4 * MiB)))
	offer "$first" "$second"
	link 20
	mapfile -t devices < <(nvwan connect -n "$NQN" -a "$FAR" --lanes 3 2>&1)
	equal ${#devices[@]} 2
	wait_for has_live_lanes 3
	[[ $(<"/sys/block/${devices[0]##*/}/device/iopolicy") =~ round-robin|queue-depth ]]

	for disk in $(lane_disks); do
		before[$disk]=$(bytes_read "$disk")
	done
	same "${devices[0]}" "$first"
	same "${devices[1]}" "$second"
	for device in "${devices[@]}"; do
		nvwan copy "$device" copy --max-rate 1G
	done
	for disk in "${!before[@]}"; do
		(($(bytes_read "$disk") > ${before[$disk]}))
	done
	[[ $(nvwan -j connect -n "$NQN" -a "$FAR") = *'"created":[]'* ]]
	equal "$(controllers | wc -l)" 3
}

run_cases lanes_follow_in_the_background_and_share_the_drives
