#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An exported drive takes only the writes that were allowed.

# shellcheck source=lib/fabric.sh
. "$(dirname "$0")/lib/fabric.sh"

test_an_export_takes_no_writes_unless_asked() {
	need_jobs
	need blkdiscard
	source=$(drive $((4 * MiB)))
	cat "$source" >before
	offer "$source"
	connect
	[[ $(nvwan -j export show) = *"$NQN"*'"read_only":true'* ]]
	random $MiB >in
	refused 'exported read-only.*--writable' nvwan copy in "$remote" --force
	refused error dd if=in of="$remote" oflag=direct bs=1M
	blkdiscard -f "$remote" || :
	blkdiscard -fz "$remote" || :
	same "$source" before
}

test_a_writable_export_passes_zeroing_and_discards_on() {
	need blkdiscard
	target=$(drive $((4 * MiB)))
	{ head -c 2M /dev/zero; tail -c 2M "$target"; } >expected
	offer "$target" --writable
	connect
	blkdiscard -f -l 1M "$remote"
	blkdiscard -f -z -o 1M -l 1M "$remote"
	same "$target" expected
}

run_cases an_export_takes_no_writes_unless_asked a_writable_export_passes_zeroing_and_discards_on
