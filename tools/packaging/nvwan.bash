# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for nvwan. Commands and options come from its --help, so none is listed here.

_nvwan_words() {
	local command=${COMP_WORDS[1]} program=${COMP_WORDS[0]} verbs

	if ((COMP_CWORD == 1)); then
		"$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
		echo --json --help --version
		return
	fi
	verbs=$("$program" "$command" --help | sed -n "s/^Usage: nvwan [a-z]* \([a-z]\+\)\( .*\)\?$/\1/p")
	if ((COMP_CWORD == 2)) && [[ $verbs ]]; then
		echo "$verbs"
	elif [[ $1 == -* ]]; then
		"$program" "$command" ${verbs:+"${COMP_WORDS[2]}"} --help | grep -o -- '--[a-z][a-z-]*'
		echo --json --help
	fi
}

_nvwan() {
	local word=${COMP_WORDS[COMP_CWORD]} words

	case ${COMP_WORDS[COMP_CWORD - 1]} in
	-t | --transport | --listen-transport) words="tcp rdma" ;;
	*) words=$(_nvwan_words "$word" 2>/dev/null) ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}

complete -o default -F _nvwan nvwan
