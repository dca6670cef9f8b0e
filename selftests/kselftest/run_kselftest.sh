#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the installed test programs, and prints KTAP.
set -u -o pipefail

usage() {
	cat <<END
Usage: $0 [-l] [-t COLLECTION:PROGRAM]... [-c COLLECTION]... [-o SECONDS]
  -l, --list              only list the programs
  -t, --test              run this program
  -c, --collection        run this collection's programs
  -o, --override-timeout  give each program this long
The status is 1 if a program fails, and 4 if every one is skipped.
END
	exit "$1"
}

cd "$(dirname "$0")" || exit 2
mapfile -t available <kselftest-list.txt
chosen=() list='' limit=''
options=$(getopt -o lt:c:o:h -l list,test:,collection:,override-timeout:,help -- "$@") || usage 2
eval "set -- $options"

choose() {
	local name count=${#chosen[@]}

	for name in "${available[@]}"; do
		[[ $name != "$1" && $name != "$1":* ]] || chosen+=("$name")
	done
	((${#chosen[@]} > count)) || { echo "$0: no such test: $1" >&2; exit 2; }
}

while [ "$1" != -- ]; do
	case $1 in
	-l | --list) list=1 ;;
	-t | --test | -c | --collection) choose "$2"; shift ;;
	-o | --override-timeout) limit=$2; shift ;;
	*) usage 0 ;;
	esac
	shift
done
[[ $# = 1 && $limit =~ ^[0-9]*$ ]] || usage 2 >&2
((${#chosen[@]})) || chosen=("${available[@]}")
[ -z "$list" ] || { printf '%s\n' "${chosen[@]}"; exit; }

printf 'KTAP version 1\n1..%d\n' ${#chosen[@]}
trap 'kill "$(jobs -p)"; wait; exit 130' INT TERM HUP
number=0 passed=0 failed=0
for name in "${chosen[@]}"; do
	label="selftests: ${name/:/: }"
	seconds=${limit:-$(sed -n 's/^timeout=//p' "${name%:*}/settings")}
	echo "# $label"
	# The filter outlives an interrupt, so that the program can still report as it cleans up.
	timeout --foreground "$seconds" bash "${name/://}" </dev/null 2>&1 |
		(trap '' INT TERM; sed -u 's/^/# /') &
	wait $!
	status=$? number=$((number + 1))
	case $status in
	0) echo "ok $number $label"; passed=$((passed + 1)) ;;
	4) echo "ok $number $label # SKIP" ;;
	124) echo "not ok $number $label # TIMEOUT $seconds seconds"; failed=$((failed + 1)) ;;
	*) echo "not ok $number $label # exit=$status"; failed=$((failed + 1)) ;;
	esac
done
echo "# Totals: pass:$passed fail:$failed skip:$((number - passed - failed))"
((!failed)) || exit 1
((passed)) || exit 4
