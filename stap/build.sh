# SPDX-License-Identifier: GPL-2.0-or-later
# Compile the tracer, for "stap-iotrace build" and for "record" without --module.
# Sourced by stap-iotrace, whose functions it uses.
# shellcheck shell=sh disable=SC2154

# kernel_tree RELEASE: prints the directory of that kernel's headers, which may not exist.
# RHEL 9's kernel-devel lacks the link in /lib/modules, which comes with the kernel itself.
kernel_tree() {
	if [ ! -d "/lib/modules/$1/build" ] && [ -d "/usr/src/kernels/$1" ]; then
		echo "/usr/src/kernels/$1"
	else
		echo "/lib/modules/$1/build"
	fi
}

# compile RELEASE [STAP OPTION]...: leaves the module's path in _module, or exits.
# With no -m option, SystemTap caches the module, and only the first compilation is slow.
compile() {
	_for=$1 _headers=$(kernel_tree "$1")
	shift
	command -v stap >/dev/null ||
		die "stap is not installed; use 'record --module FILE', or see '$PROGRAM doctor'"
	case $_headers in /lib/*) _headers=$_for ;; esac
	say "compiling for $_for; the first time takes minutes"
	_module=$(cd "$_work" && stap -p4 -r "$_headers" --modinfo "systemtap=$(version_of stap)" \
		-I "$_data/tapset" "$_data/iotrace.stp" "$@" </dev/null) || compile_failed
	case $_module in /*) ;; *) _module=$_work/$_module ;; esac
}

compile_failed() {
	[ "${_for#/}" != "$_for" ] || [ -d "$(kernel_tree "$_for")" ] ||
		die "cannot compile the tracer for $_for: its kernel-devel is not installed"
	die "cannot compile the tracer for $_for; '$PROGRAM doctor' looks for the cause"
}

command_build() {
	: "${_release:=$(uname -r)}" "${_output:=iotrace-${_release##*/}.ko}"
	[ ! -d "$_output" ] || die "$_output: is a directory"
	[ -w "$(dirname -- "$_output")" ] || die "$_output: its directory is missing or read-only"
	make_work_directory
	# On a host that loads only signed modules, stap otherwise insists on a compile server.
	case $* in *--sign-module* | *--use-server*) ;; *) export SYSTEMTAP_NOSIGN=1 ;; esac
	case $_layers in *syscall*) ;; *sched* | *metadata*) _layers=syscall,$_layers ;; esac
	case $_layers in *block*) ;; *driver*) _layers=block,$_layers ;; esac
	# The script takes the layers to build in as its arguments.
	# shellcheck disable=SC2046
	compile "$_release" "$@" $(echo "$_layers" | tr , ' ')

	# Once signed, the module can no longer be renamed. A name from stap's -m is kept.
	_name=$(module_name "$_module")
	case $_name in stap_*) module_is_signed "$_module" || _name=$MODULE_NAME ;; esac
	copy_module "$_module" "$_name" >"$_output" || exit 1
	say "built $_output; run it with '$PROGRAM record --module FILE'"
}
