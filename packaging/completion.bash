# SPDX-License-Identifier: GPL-2.0-or-later
# Bash completion for stap2chakra and stap-iotrace. Commands and options come from their --help.
# shellcheck shell=bash

# _iotrace_offer WORD CHOICES
_iotrace_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$2" -- "$1")
}

# Leaving COMPREPLY empty lets bash complete file names.
_iotrace_complete() {
	local program=${1/#\~/$HOME} word=$2 previous=$3 commands command='' earlier

	commands=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p')
	for earlier in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $earlier != -- ]] || return 0
	done
	if ((COMP_CWORD > 1)) && grep -qxF -e "${COMP_WORDS[1]}" <<<"$commands"; then
		command=${COMP_WORDS[1]}
	elif ((COMP_CWORD > 1)) && [[ $program == *stap2chakra ]]; then
		command=convert
	fi
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $word != = ]] || word=

	case $command:$previous in
	record:-l | top:-l | build:-l | *:--layers)
		_iotrace_offer "$word" "syscall vfs page block journal sched metadata nfs driver"
		;;
	record:-d | record:--device | top:-d)
		_iotrace_offer "$word" "$(cd /sys/class/block && echo *)"
		;;
	*:--by) _iotrace_offer "$word" "comm thread user cgroup unit container mount dir" ;;
	build:-r | build:--release)
		_iotrace_offer "$word" "$(ls /lib/modules; ls /usr/src/kernels)"
		;;
	convert:--profile) _iotrace_offer "$word" "storage timed astra-sim astra-sim-bandwidth" ;;
	check:--profile) _iotrace_offer "$word" "storage timed astra-sim" ;;
	replay:--root) compopt -o dirnames +o default ;;
	export:--format) _iotrace_offer "$word" "perfetto fio csv" ;;
	export:--table) _iotrace_offer "$word" "calls requests waits" ;;
	*)
		if [[ $word == -* ]]; then
			_iotrace_offer "$word" "$("$program" ${command:+"$command"} --help 2>/dev/null |
				sed -n 's/^  \(-.,\|   \) \(--[a-z0-9-]*\).*/\2/p')"
		elif ((COMP_CWORD == 1)); then
			_iotrace_offer "$word" "$commands"
		fi
		;;
	esac 2>/dev/null
}

complete -o default -F _iotrace_complete stap2chakra stap-iotrace
