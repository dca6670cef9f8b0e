# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for nvwan. Commands and options come from its --help, so none is listed here.

_nvwan_words() {
	local command=${COMP_WORDS[1]} program=${COMP_WORDS[0]} verbs help
	local before=${COMP_WORDS[COMP_CWORD - 1]}

	if ((COMP_CWORD == 1)); then
		"$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
		echo --json --help --version
		return
	fi
	verbs=$("$program" "$command" --help | sed -n "s/^Usage: nvwan [a-z]* \([a-z]\+\)\( .*\)\?$/\1/p")
	if ((COMP_CWORD == 2)) && [[ $verbs ]]; then
		echo "$verbs"
		return
	fi
	help=$("$program" "$command" ${verbs:+"${COMP_WORDS[2]}"} --help | grep -E '^  (-.,|   ) --')
	if [[ $1 == -* ]]; then
		cut -c 7- <<<"$help" | cut -d ' ' -f 1
		echo --json --help
	elif [[ $before == -* ]]; then
		# A value that the help gives as "tcp|rdma" is one of those words.
		grep -F -e " $before, " -e " $before " <<<"$help" | cut -c 7- | cut -d ' ' -f 2 |
			grep -F '|' | tr '|' '\n' | grep '^[a-z]'
	fi
}

_nvwan() {
	local word=${COMP_WORDS[COMP_CWORD]} words

	words=$(_nvwan_words "$word" 2>/dev/null)
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}

complete -o default -F _nvwan nvwan
