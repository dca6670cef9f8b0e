#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The copy engine moves exactly the bytes that it was asked to.

# shellcheck source=lib/fabric.sh
. "$(dirname "$0")/lib/fabric.sh"

is_copying() {
	[[ $(nvwan -j job show) =~ \"copied_bytes\":[1-9] ]]
}

test_pull_and_push_are_identical() {
	need_jobs
	link 22
	far_drive=$(drive $((24 * MiB)) random 4096)
	near_drive=$(drive $((24 * MiB)) zero)
	offer "$far_drive" --writable
	nvwan copy "$URL" "$near_drive"
	same "$near_drive" "$far_drive"

	random $((24 * MiB)) | dd of="$near_drive" bs=1M conv=fsync
	nvwan copy "$near_drive" "$URL" --force
	same "$near_drive" "$far_drive"
	equal "$(controllers)" ""
}

# The one destination is created, then made to shrink and to grow.
test_a_file_is_exact_at_any_size() {
	need_jobs
	mount_new "$1"
	for size in $((3 * MiB + 513)) 0 1 511 4095 4096 4097 $((MiB - 1)) $((MiB + 1)); do
		random $size >mnt/in
		nvwan copy mnt/in mnt/out
		cmp mnt/in mnt/out
	done
}

test_a_range_changes_nothing_else() {
	local start=513 at=$((MiB + 7)) length=$((2 * MiB + 1))
	local range=(--src-offset "$start" --length "$length" --verify)

	need_jobs
	source=$(drive $((3 * MiB)))
	target=$(drive $((4 * MiB)) random 4096)
	dd if="$source" of=part bs=1M skip=$start count=$length iflag=skip_bytes,count_bytes
	tee file <"$target" >expected
	dd if=part of=expected bs=1M seek=$at oflag=seek_bytes conv=notrunc
	for out in "$target" file; do
		nvwan copy "$source" "$out" "${range[@]}" --dst-offset $at --force
		same "$out" expected
	done
	nvwan copy "$source" file "${range[@]}"
	cmp file part
	refused 'too small' nvwan copy "$source" "$target" --dst-offset $((MiB + 1)) --force
}

test_a_large_hole_is_zeroed_whole() {
	need_jobs
	link 22
	profile --window 2M
	target=$(drive $((48 * MiB)))
	offer "$target" --writable
	truncate -s 47M in
	echo end >>in
	equal "$(field holes_bytes "$(nvwan -j copy in "$URL" --force)")" $((47 * MiB))
	same in "$target" -n $((47 * MiB + 4))
}

test_a_copy_outlives_a_controller_reset() {
	need_jobs
	source=$(drive $((16 * MiB)))
	target=$(drive $((16 * MiB)) zero)
	offer "$target" --writable
	link 22
	connect
	link 22 rate 10mbit
	nvwan copy "$source" "$remote" --force &
	wait_for is_copying
	echo 1 >"/sys/class/nvme/$(controllers)/reset_controller"
	link 22 rate 1gbit
	wait $!
	same "$source" "$target"
}

run_cases pull_and_push_are_identical a_file_is_exact_at_any_size:{ext4,xfs,tmpfs} \
	a_range_changes_nothing_else a_large_hole_is_zeroed_whole a_copy_outlives_a_controller_reset
