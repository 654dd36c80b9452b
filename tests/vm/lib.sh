# SPDX-License-Identifier: GPL-2.0-or-later
# Functions that every script has inside a guest.
# shellcheck shell=bash

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# wait_for COMMAND...: until it succeeds, for five minutes at most.
wait_for() {
	local deadline=$((SECONDS + 300))

	until "$@"; do
		[ "$SECONDS" -lt "$deadline" ] || fail "timed out waiting for: $*"
		sleep 0.05
	done
}

# trace_start FILE [STAPRUN OPTION | NAME=VALUE]...: returns once the probes are armed.
# Runs $IOTRACE_KO. $TRACE_PID is the reader, stapio.
trace_start() {
	local file=$1

	shift
	rm -f "$file"
	staprun -o "$file" "$IOTRACE_KO" "$@" &
	TRACE_PID=$!
	wait_for trace_armed "$file"
}

# trace_armed FILE: true once the capture has bytes, which come only after the probes are armed.
trace_armed() {
	kill -0 "$TRACE_PID" 2>/dev/null || fail "the tracer did not start"
	[ -s "$1" ]
}

# trace_catch_up FILE: returns once all that CPU 0 has recorded so far is in FILE. After a loss,
# SystemTap's reader waits some seconds for the missing frames, and drops the rest if it is stopped.
trace_catch_up() {
	wait_for trace_shows_mark "$1" "mark.$RANDOM.$RANDOM"
}

# A mark can be lost as well, so each try makes a new one.
trace_shows_mark() {
	taskset 1 touch "$2.$RANDOM"
	grep -qF "$2" "$1"
}

# trace_stop: as Ctrl-C does. Returns once the capture is complete and the module is gone.
trace_stop() {
	kill -INT "$TRACE_PID"
	wait "$TRACE_PID"
}

on_rhel7() {
	[[ $(uname -r) = 3.10.* ]]
}

# Its kernel mounts no XFS that has the newer features.
if on_rhel7; then
	mkfs.xfs() { command mkfs.xfs -m reflink=0,inobtcount=0,bigtime=0 "$@"; }
fi

# make_fs ext4|xfs DEVICE DIRECTORY [MOUNT OPTIONS]: with no initialisation left for later.
# $MKFS_OPTIONS goes to mkfs.
make_fs() {
	local -a mkfs

	case $1 in
	ext4) mkfs=(mkfs.ext4 -qF -E "lazy_itable_init=0,lazy_journal_init=1,nodiscard") ;;
	xfs) mkfs=(mkfs.xfs -qfK) ;;
	*) fail "make_fs: $1 is neither ext4 nor xfs" ;;
	esac
	# shellcheck disable=SC2086
	"${mkfs[@]}" ${MKFS_OPTIONS-} "$2" && mkdir -p "$3" && mount -t "$1" -o "${4:-defaults}" "$2" "$3"
}

drop_caches() {
	sync
	echo 3 >/proc/sys/vm/drop_caches
}

# enable_io_uring: switches it on, as RHEL needs. Fails if the kernel has none.
enable_io_uring() {
	sysctl -qe kernel.io_uring_disabled=0
	grep -qw io_uring_setup /proc/kallsyms
}

# RHEL 10 has no parameter that would show it.
has_nvme_multipath() {
	grep -qw nvme_mpath_add_disk /proc/kallsyms
}

# sectors DEVICE: its size.
sectors() {
	blockdev --getsz "$1"
}

# dev_number DEVICE: MAJOR:MINOR.
dev_number() {
	echo "$((0x$(stat -Lc %t "$1"))):$((0x$(stat -Lc %T "$1")))"
}

# dev_name DEVICE: the kernel's name for it, such as dm-0.
dev_name() {
	basename "$(readlink "/sys/dev/block/$(dev_number "$1")")"
}

# disk_with MODEL: prints its node.
disk_with() {
	local file

	for file in /sys/block/*/device/{model,serial}; do
		! grep -qsw "$1" "$file" || { file=${file#/sys/block/} && echo "/dev/${file%%/*}" && return; }
	done
	return 1
}

# dm_create NAME TABLE: makes /dev/mapper/NAME, as do the functions below.
dm_create() {
	modprobe dm-mod && dmsetup create "$1" --table "$2" && dmsetup mknodes "$1"
}

# dm_linear NAME DEVICE [OFFSET IN SECTORS]
dm_linear() {
	dm_create "$1" "0 $(($(sectors "$2") - ${3:-0})) linear $2 ${3:-0}"
}

# dm_stripe NAME DEVICE DEVICE: in 64 KiB chunks.
dm_stripe() {
	dm_create "$1" "0 $((2 * $(sectors "$2"))) striped 2 128 $2 0 $3 0"
}

# dm_delay NAME DEVICE READ_MS WRITE_MS [FLUSH_MS]
dm_delay() {
	dm_create "$1" "0 $(sectors "$2") delay $2 0 $3 $2 0 $4${5:+ $2 0 $5}"
}

# can_delay_flushes: true if dm_delay takes FLUSH_MS. If not, dm-delay would delay flushes like
# writes, so this turns off the virtio disks' write caches, and they are sent no flushes.
can_delay_flushes() {
	dm_delay probe "$NVME" 0 0 0 2>/dev/null && dmsetup remove probe && return
	echo 'write through' | tee /sys/block/vd[ab]/cache_type >/dev/null
	return 1
}

# dm_crypt NAME DEVICE
dm_crypt() {
	dm_create "$1" "0 $(sectors "$2") crypt aes-xts-plain64 $(printf '%064x' 1) 0 $2 0"
}

# dm_multipath NAME DEVICE: request-based, with one path.
dm_multipath() {
	modprobe dm-round-robin &&
		dm_create "$1" "0 $(sectors "$2") multipath 0 0 1 1 round-robin 0 1 1 $2 1"
}

# diskstats NAME: saves /proc/diskstats as $OUT/NAME.diskstats.
diskstats() {
	cat /proc/diskstats >"$OUT/$1.diskstats"
}
