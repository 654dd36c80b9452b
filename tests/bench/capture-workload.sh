#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The guest's half of the capture benchmark. Each line of $IN/plan is a tracer and its cases.
# Each line of $OUT/results is a tracer, a case, the instructions that one operation took, the
# number of operations, and the bytes of trace that they made.
set -e

TRACING=/sys/kernel/tracing
# Its delay is on the guest's clock. That of an emulated disk would depend on the host.
SLOW_DISK=/dev/nullb0
declare -A COUNTS=([pread]=60000 [pwrite]=60000 [read]=60000 [overwrite]=60000 [dd]=60000
	[append]=20000 [readv]=30000 [getppid]=40000 [socket]=20000 [direct]=3000 [cold]=4000
	[write]=4000 [switch]=20000 [stat]=20000 [fault]=20000)
declare -A FILES=([pread]=/mnt/cached [pwrite]=/mnt/cached [read]=/mnt/cached
	[overwrite]=/mnt/cached [dd]=/mnt/cached [readv]=/mnt/cached [append]=/mnt/new
	[direct]=$SLOW_DISK [cold]=/mnt/cold [write]=/mnt/new)
SLOW_TRACER_COUNT=2000

start_module() {
	IOTRACE_KO=$IN/$1.ko trace_start /tmp/trace/capture "${@:2}"
	# Time for a sweep or two, after which the probes are as they will stay.
	echo >/mnt/settle
	read -r </mnt/settle
	sleep 0.6
}

# start_ftrace [FUNCTION AND WHAT TO FETCH]...
start_ftrace() {
	echo 1 >$TRACING/events/raw_syscalls/enable
	if [ $# != 0 ]; then
		printf 'p %s\n' "$@" >$TRACING/kprobe_events
		echo 1 >$TRACING/events/kprobes/enable
	fi
}

# start_sched [TRIGGER]
start_sched() {
	echo 1 | tee $TRACING/events/sched/sched_{switch,waking}/enable >/dev/null
	[ $# = 0 ] || echo "$1" >$TRACING/events/sched/sched_switch/trigger
}

start_program() {
	local armed=$1

	shift
	env --default-signal=INT "$@" >/tmp/trace/output &
	export TRACE_PID=$! # for trace_stop
	wait_for grep -qsE "$armed" /tmp/trace/output "/sys/block/${SLOW_DISK#/dev/}/trace/enable"
	sleep 1
}

start() {
	case $1 in
	iotrace | iotrace_block | floor | floor_kprobe) start_module "$1" ;;
	iotrace_recorder) start_module iotrace ring_kib=65536 trigger_us=10000000 ;;
	iotrace_titles) start_module iotrace command_lines=1 ;;
	iotrace_switched) start_module iotrace layers=block ;;
	iotrace_no_sched) start_module iotrace layers=syscall,vfs,page,block,journal,metadata,nfs,driver ;;
	ftrace) start_ftrace ;;
	ftrace_path) start_ftrace '__x64_sys_newfstatat path=+0(+104(%di)):ustring' ;;
	ftrace_sched) start_sched ;;
	ftrace_stack) start_sched 'stacktrace if prev_state & 2' ;;
	ftrace_kprobe) start_ftrace vfs_read vfs_write vfs_readv ;;
	ftrace_fetch) start_ftrace 'vfs_read file=%di count=%dx position=+0(%cx)' ;;
	blktrace) start_program '^1$' blktrace -d "$SLOW_DISK" -D /tmp/trace ;;
	bpftrace)
		start_program armed bpftrace -e 'BEGIN { printf("armed\n") }
			tracepoint:raw_syscalls:sys_enter /args->id == 17/ { @start[tid] = nsecs }
			tracepoint:raw_syscalls:sys_exit /args->id == 17/ {
				printf("%d %d %d\n", tid, nsecs - @start[tid], args->ret) }'
		;;
	esac
}

stop() {
	case $1 in
	none | strace) ;;
	ftrace*)
		echo 0 >$TRACING/events/enable
		! grep -E ' 0 +[0-9]+$' $TRACING/kprobe_profile || fail "the kprobe was never hit"
		echo >$TRACING/kprobe_events
		[ "$1" != ftrace_stack ] || echo '!stacktrace' >$TRACING/events/sched/sched_switch/trigger
		;;
	# It does not always end at SIGINT, and its output has been counted by now.
	bpftrace) kill -KILL "$TRACE_PID" && ! wait "$TRACE_PID" 2>/dev/null ;;
	*) trace_stop ;;
	esac
}

trace_bytes() {
	du -sb /tmp/trace | cut -f1
}

# measure TRACER CASE
measure() {
	local count=${COUNTS[$2]} before result
	local -a command=(cost)

	case $1 in strace | bpftrace) count=$SLOW_TRACER_COUNT ;; esac
	[ "$1" != strace ] || command=(strace -f -y -ttt -T -o /tmp/trace/strace cost)
	case $2 in
	cold) dd if=/mnt/cold iflag=nocache count=0 status=none ;;
	write | append) rm -f /mnt/new && sync ;;
	esac
	before=$(trace_bytes)
	result=$("${command[@]}" "$2" "$count" ${FILES[$2]:+"${FILES[$2]}"})
	# What is still on its way to the file belongs to this case.
	if [ "$1" = blktrace ]; then trace_stop; else sleep 0.7; fi
	echo "$1 $2 $result $(($(trace_bytes) - before))" >>"$OUT/results"
	# Or the writeback of its pages would count to a later case.
	sync
}

mountpoint -q $TRACING || mount -t tracefs tracefs $TRACING
make_fs ext4 "$DISK1" /mnt
head -c 4M /dev/zero >/mnt/cached
head -c 20M /dev/zero >/mnt/cold
mkdir -p /mnt/some/where/further/down/in/the/tree
touch /mnt/some/where/further/down/in/the/tree/file
modprobe null_blk irqmode=2 completion_nsec=200000
sync

while read -r -u 3 tracer cases; do
	rm -rf /tmp/trace && mkdir /tmp/trace
	start "$tracer"
	for name in $cases; do measure "$tracer" "$name"; done
	[ "$tracer" = blktrace ] || stop "$tracer"
done 3<"$IN/plan"
