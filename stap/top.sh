# SPDX-License-Identifier: GPL-2.0-or-later
# The "top" command of stap-iotrace: a recording, piped into the converter's screen.
# shellcheck shell=sh disable=SC2154

# command_top OPTION...: the options are the converter's.
command_top() {
	command -v stap2chakra >/dev/null ||
		die "top needs stap2chakra; from a host that has it: ssh -n HOST $PROGRAM record" \
			"-o - | stap2chakra top -"
	set -- ${_by:+--by "$_by"} ${_interval:+--interval "$_interval"} "$@"
	# Before the tracer is compiled and loaded for nothing.
	stap2chakra top "$@" --help >/dev/null || exit
	make_work_directory
	mkfifo "$_work/capture" || exit 1
	"$0" record --output - ${_module:+--module "$_module"} ${_pid:+--pid "$_pid"} \
		${_layers:+--layers "$_layers"} ${_devices:+--device "$_devices"} \
		${_duration:+--duration "$_duration"} ${_buffer:+--buffer "$_buffer"} \
		${_command_lines:+--command-lines} >"$_work/capture" &
	_recorder=$!
	exec 3<"$_work/capture"

	# A shell would see to a signal only after a program in the foreground had ended.
	stap2chakra top "$@" - <&3 &
	_screen=$!
	trap '_interrupted=yes; kill -TERM "$_screen" "$_recorder" 2>/dev/null' HUP INT QUIT TERM
	await_exit "$_screen"
	_status=$_awaited

	# The tracer ends in order only if what it has left is read.
	kill -TERM "$_recorder" 2>/dev/null
	cat <&3 >/dev/null
	await_exit "$_recorder"
	[ "$_status" -ne 0 ] || _status=$_awaited
	exit "$_status"
}
