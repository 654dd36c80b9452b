# SPDX-License-Identifier: GPL-2.0-or-later
# stap-iotrace doctor - find what would stop the tracer, and say how to mend it. Changes nothing.
# Sourced by stap-iotrace, whose functions it uses along with those of build.sh.
# shellcheck shell=sh disable=SC2154

_running=$(uname -r)
_tree=$(kernel_tree "$_running")
_faults=0

# good SUBJECT FINDING
good() {
	printf 'ok    %s: %s\n' "$1" "$2"
}

# bad SUBJECT FINDING COMMAND
bad() {
	printf 'FAIL  %s: %s\n      fix: %s\n' "$1" "$2" "$3" | tr '\000-\011\013-\037\177' '?'
	_faults=$((_faults + 1))
}

# quoted TEXT: prints it as one word of a shell command.
quoted() {
	case $1 in
	*[!-+./0-9A-Z_a-z]*) printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")" ;;
	*) printf %s "$1" ;;
	esac
}

# launcher: prints the word that runs this program. RHEL's sudo does not search /usr/local.
launcher() {
	if command -v "$PROGRAM" >/dev/null; then echo "$PROGRAM"; else quoted "$0"; fi
}

# install_command RPM_PACKAGES DEBIAN_PACKAGES [reinstall]: prints the one for this host.
install_command() {
	if command -v dnf >/dev/null; then
		echo "dnf ${3:-install} $1"
	elif command -v yum >/dev/null; then
		echo "yum ${3:-install} $1"
	else
		echo "apt-get install ${3:+--reinstall }$2"
	fi
}

# setting_is FILE VALUE
setting_is() {
	[ "$(cat "$1" 2>/dev/null)" = "$2" ]
}

check_privileges() {
	if [ "$(id -u)" -eq 0 ]; then
		# CAP_SYS_MODULE is bit 16.
		if [ $((0x$(sed -n 's/^CapEff:\t//p' /proc/self/status) >> 16 & 1)) -eq 1 ]; then
			good privileges root
		else
			bad privileges "root without CAP_SYS_MODULE, as in a container" \
				"run $PROGRAM on the host itself"
		fi
	elif [ "$(id -Gn | tr ' ' '\n' | grep -cx 'stapusr\|stapdev')" -eq 2 ]; then
		good privileges "in the groups stapusr and stapdev"
	else
		bad privileges "neither root nor in both stapusr and stapdev" \
			"sudo usermod -aG stapusr,stapdev $(id -un)   # and log in again; or use sudo"
	fi
}

# check_program PROGRAM PACKAGE [OLDEST VERSION]
check_program() {
	if [ -e "/usr/bin/$1" ] && [ ! -x "/usr/bin/$1" ]; then
		good "$1" "installed, for privileged users only"
	elif ! command -v "$1" >/dev/null; then
		bad "$1" "not installed" "$(install_command "$2" "$2")"
	elif [ $# -eq 2 ]; then
		good "$1" "$(command -v "$1")"
	elif _found=$(version_of "$1") && older "$_found" "$3"; then
		bad "$1" "version $_found is older than $3" "$(install_command "$2" "$2")"
	else
		good "$1" "version ${_found:-unknown}"
	fi
}

# generated MACRO: prints a string from the kernel's generated headers.
generated() {
	cat "$_tree"/include/generated/uts*.h "$_tree/include/generated/compile.h" 2>/dev/null |
		sed -n "s/^#define ${1}[[:space:]]*\"\(.*\)\"/\1/p"
}

check_kernel_devel() {
	# Variants such as +rt, +64k and +debug have packages of other names, which all provide this.
	set -- "'kernel-devel-uname-r = $_running'" "linux-headers-$_running"
	if [ ! -f "$_tree/.config" ] || [ ! -f "$_tree/Module.symvers" ]; then
		bad kernel-devel "$_tree is missing or incomplete" "$(install_command "$@")"
	elif [ "$(generated UTS_RELEASE) $(generated UTS_VERSION)" != "$(uname -rv)" ]; then
		bad kernel-devel "$_tree is for '$(generated UTS_RELEASE) $(generated UTS_VERSION)',\
 but '$(uname -rv)' is running" "$(install_command "$@" reinstall)   # or boot that kernel"
	else
		good kernel-devel "$_tree"
	fi
}

# stap takes the first of these files that it can open.
check_system_map() {
	_map=$_tree/System.map
	[ -r "$_map" ] || _map=/boot/System.map-$_running
	if grep -qs '^0*[1-9a-f][0-9a-f]* T vfs_read$' "$_map"; then
		good System.map "$_map"
	else
		bad System.map "$_map is missing, unreadable or a stub, so no kprobe would resolve" \
			"grep -vF '[' /proc/kallsyms >$_map"
	fi
}

# signature_rule: prints why the kernel loads only signed modules, if it does.
signature_rule() {
	for _variable in /sys/firmware/efi/efivars/SecureBoot-*; do
		if [ "$(od -An -tu1 -j4 -N1 "$_variable" 2>/dev/null | tr -d ' ')" = 1 ]; then
			echo "Secure Boot is on"
			return
		fi
	done
	if grep -qs '\[integrity\]' /sys/kernel/security/lockdown ||
		setting_is /sys/kernel/security/securelevel 1; then
		echo "the kernel is locked down"
	elif setting_is /sys/module/module/parameters/sig_enforce Y; then
		echo "module.sig_enforce is set"
	fi
}

# signing_command: prints the way to a signed module. Before 4.5, stap cannot be kept from asking
# for a compile server on a host that wants signatures.
signing_command() {
	set -- "scripts/sign-file sha256 KEY.priv KEY.der" "iotrace-$_running.ko" \
		"once enrolled (mokutil --import KEY.der); then: record --module"
	if [ -n "$_module" ] && [ -x "$_tree/scripts/sign-file" ]; then
		printf '%s\n' "$_tree/$1 $(quoted "$_module")   # $3"
	elif command -v stap >/dev/null && ! older "$(version_of stap)" 4.5; then
		printf '%s\n' "$(launcher) build && $_tree/$1 $2   # $3"
	else
		echo "$PROGRAM build -r $_running && /usr/src/kernels/$_running/$1 $2" \
			"  # on another host, $3"
	fi
}

# boot_option_command OPTION: prints the way to boot with that kernel option.
boot_option_command() {
	if command -v grubby >/dev/null; then
		echo "grubby --update-kernel=ALL --args=$1   # and reboot"
	else
		echo "# put $1 on the kernel's command line, and reboot"
	fi
}

check_module_loading() {
	_rule=$(signature_rule)
	if setting_is /proc/sys/kernel/modules_disabled 1; then
		bad "module loading" "kernel.modules_disabled is set until the next boot" \
			"grep -rls modules_disabled /etc/sysctl.conf /etc/sysctl.d   # remove it; reboot"
	elif grep -qs '\[confidentiality\]' /sys/kernel/security/lockdown; then
		bad "module loading" "lockdown is in confidentiality mode, which forbids kprobes" \
			"$(boot_option_command lockdown=integrity)"
	elif [ -z "$_rule" ]; then
		good "module loading" "no signature is needed"
	elif [ -n "$_module" ] && module_is_signed "$_module" 2>/dev/null; then
		good "module loading" "$_rule, and the module is signed; its key must be enrolled"
	else
		bad "module loading" "$_rule, so the module must be signed with an enrolled key" \
			"$(signing_command)"
	fi
}

check_kprobes() {
	case $(cat /sys/kernel/debug/kprobes/enabled 2>/dev/null) in
	0) bad kprobes "switched off" "echo 1 >/sys/kernel/debug/kprobes/enabled" ;;
	1) good kprobes "not switched off" ;;
	*) good kprobes "not checked, since debugfs cannot be read" ;;
	esac
}

check_leftovers() {
	_before=$_faults
	for _orphan in $(orphans); do
		bad leftovers "the module $_orphan is still loaded, after its recording was killed" \
			"staprun -d $_orphan"
	done
	if [ -s "$SAVED_OPTIMIZATION" ] && setting_is "$KPROBE_OPTIMIZATION" 0 &&
		flock -n "$SAVED_OPTIMIZATION" true 2>/dev/null; then
		bad leftovers "an earlier recording left kprobe optimisation off" \
			"echo 1 >$KPROBE_OPTIMIZATION && true >$SAVED_OPTIMIZATION"
	fi
	[ "$_faults" -ne "$_before" ] || good leftovers "none from a killed recording"
}

# header_has NAME TEXT: true if the kernel's include/linux/NAME has it. Debian's are in two trees.
header_has() {
	grep -qs "$2" "$_tree/include/linux/$1" "${_tree%/*}/source/include/linux/$1"
}

# Stable kernels change interfaces under the SystemTap that was released for them.
check_mismatches() {
	_runtime=$(dirname "$(readlink -f "$(command -v stap)")")
	_runtime=${SYSTEMTAP_RUNTIME:-${_runtime%/*}/share/systemtap/runtime}
	_rc=${SYSTEMTAP_DIR:-$HOME/.systemtap}/rc
	_before=$_faults

	if header_has task_work.h task_work_cancel_func &&
		! grep -qs task_work_cancel_func "$_runtime/stp_task_work.c"; then
		bad mismatch "this kernel renamed task_work_cancel, and SystemTap uses the old name" \
			"sed -i 's/\\([&\"]task_work_cancel\\)\\([)\"]\\)/\\1_func\\2/' \
$_runtime/stp_task_work.c"
	fi
	if ! grep -qw module_mutex "$_tree/Module.symvers" &&
		grep -qs 'lock(&module_mutex)' "$_runtime/linux/kprobes.c" &&
		! grep -qs STAPCONF_MODULE_MUTEX "$_runtime/linux/kprobes.c"; then
		bad mismatch "this kernel does not export module_mutex, which SystemTap takes" \
			"sed -i '/lock(&module_mutex);/d' $_runtime/linux/kprobes.c"
	fi
	if header_has cred.h task_uid && ! header_has cred.h task_euid &&
		grep -qs 'task_euid(' "$_runtime/linux/runtime.h" &&
		! grep -rqs 'define *task_euid' "$_runtime"; then
		bad mismatch "this kernel has no task_euid, which SystemTap calls" \
			"sed -i 's/\\btask_euid(\\([a-z]*\\))/task_cred_xxx(\\1, euid)/' \
\$(grep -rl task_euid $_runtime)"
	fi
	if grep -qw uprobe_unregister_nosync "$_tree/Module.symvers" &&
		! grep -rqs uprobe_unregister_nosync "$_runtime/linux"; then
		check_rc_line '-B CFLAGS_MODULE=-Wno-error' \
			"this kernel's warnings make SystemTap find no tracepoint"
		check_rc_line -DSTAPCONF_UPROBE_UNREGISTER_EXPORTED \
			"this kernel has no uprobe_unregister, so no module would load"
	fi
	[ "$_faults" -ne "$_before" ] || good mismatch "none of those known"
}

# check_rc_line LINE FINDING: a fault unless SystemTap's rc file has that line.
check_rc_line() {
	grep -qsF -e "$1" "$_rc" || bad mismatch "$2" \
		"mkdir -p $(quoted "${_rc%/*}") && echo '$1' >>$(quoted "$_rc")"
}

check_module() {
	_fault=$(module_fault "$_module")
	if [ -n "$_fault" ]; then
		bad module "$_fault" "$PROGRAM build -r $_running   # on a host with a compiler"
	else
		good module "built for $_running"
	fi
}

command_doctor() {
	check_privileges
	check_program staprun systemtap-runtime 4.0
	if [ -n "$_module" ]; then
		check_module
	else
		check_program stap systemtap 4.0
		check_program gcc gcc
		check_program make make
		check_kernel_devel
		check_system_map
		if command -v stap >/dev/null && [ -f "$_tree/Module.symvers" ]; then
			check_mismatches
		fi
	fi
	check_module_loading
	check_kprobes
	check_leftovers
	[ "$_faults" -eq 0 ]
}
