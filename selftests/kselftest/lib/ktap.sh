# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Runs a program's cases, checks what they find, and prints KTAP.

KSFT_FAIL=1
KSFT_SKIP=4
WAIT_SECONDS=60

# Ends the case, or before the first case the whole program.
skip() {
	echo "$*" >&3
	exit $KSFT_SKIP
}

fail() {
	echo "$*" >&2
	exit $KSFT_FAIL
}

skip_all() {
	printf 'KTAP version 1\n1..0 # SKIP %s\n' "$*"
	exit $KSFT_SKIP
}

# need PROGRAM...
need() {
	local program

	for program; do
		type -P "$program" >/dev/null || skip "$program is not installed"
	done
}

# equal GOT EXPECTED
equal() {
	[ "$1" = "$2" ] || fail "line ${BASH_LINENO[0]}: got '$1', expected '$2'"
}

# refused EXPRESSION COMMAND...: it ends with status 1, and what it prints matches.
refused() {
	local output status=0

	output=$("${@:2}" 2>&1) || status=$?
	[[ $status = 1 && $output =~ $1 ]] ||
		fail "${*:2}: expected status 1 and '$1', got status $status and '$output'"
}

# wait_for COMMAND...
wait_for() {
	local deadline=$((SECONDS + WAIT_SECONDS))

	until "$@"; do
		((SECONDS < deadline)) || fail "waited $WAIT_SECONDS s for: $*"
		sleep 0.1
	done
}

# field NAME JSON: the last number of that name.
field() {
	[[ $2 =~ .*\"$1\":([0-9]+) ]] || fail "no $1 in $2"
	echo "${BASH_REMATCH[1]}"
}

# What changes when the kernel warns, oopses, finds a bad page or locks up.
kernel_health() {
	local tainted

	read -r tainted </proc/sys/kernel/tainted
	echo $((tainted & (1 << 5 | 1 << 7 | 1 << 9 | 1 << 14)))
	cat /sys/kernel/warn_count /sys/kernel/oops_count 2>/dev/null || :
}

# A case is a function test_NAME, or NAME:ARGUMENT. Any command that fails ends it.
run_case() {
	local argument=''

	[[ $1 != *:* ]] || argument=${1#*:}
	set -eE -o pipefail
	shopt -s inherit_errexit
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $?: $BASH_COMMAND" >&2' ERR
	cd "$CASE_DIR"
	"test_${1%%:*}" "$argument"
	trap - ERR
}

# run_cases CASE...
run_cases() {
	local name status health number=0 passed=0 failed=0

	printf 'KTAP version 1\n1..%d\n' $#
	for name; do
		number=$((number + 1)) health=$(kernel_health)
		mkdir "$CASE_DIR"
		# In the background, a case does not hold up this shell's signals.
		(run_case "$name") >"$WORK/log" 2>&1 3>"$WORK/reason" &
		wait $!
		status=$?
		undo_case >>"$WORK/log" 2>&1 || status=$KSFT_FAIL
		if [ "$(kernel_health)" != "$health" ]; then
			dmesg | tail -n 60 >>"$WORK/log"
			status=$KSFT_FAIL
		fi
		if [ $status = 0 ]; then
			echo "ok $number $name"
			passed=$((passed + 1))
		elif [[ $status = "$KSFT_SKIP" && -s $WORK/reason ]]; then
			echo "ok $number $name # SKIP $(<"$WORK/reason")"
		else
			cat -v "$WORK/log" | sed 's/^/# /'
			echo "not ok $number $name"
			failed=$((failed + 1))
		fi
	done
	echo "# Totals: pass:$passed fail:$failed skip:$((number - passed - failed))"
	((!failed)) || exit $KSFT_FAIL
	((passed)) || exit $KSFT_SKIP
}
