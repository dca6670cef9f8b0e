#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: probe.sh HEADER CC FLAGS...
#
# Compiles each file in probes/ and writes a #define for those that compile.
# One probe must pass and one must fail, or the compiler's answers mean nothing.
set -eu

header=$1
shift

for probe in "$(dirname "$0")"/probes/*.c; do
	name=$(basename "$probe" .c | tr '[:lower:]' '[:upper:]')
	if log=$("$@" -Wno-error -Werror=implicit-function-declaration \
		-Werror=incompatible-pointer-types -Werror=int-conversion \
		-Wno-missing-prototypes -Wno-missing-declarations \
		-fsyntax-only "$probe" 2>&1); then
		if [ "$name" = MUST_FAIL ]; then
			echo "nvwan: the compiler accepts a broken probe" >&2
			exit 1
		fi
		echo "#define NVWAN_HAVE_$name 1"
	elif [ "$name" = MUST_PASS ]; then
		printf 'nvwan: cannot compile against these headers:\n%s\n' "$log" >&2
		exit 1
	fi
done >"$header.tmp"
mv "$header.tmp" "$header"
