# SPDX-License-Identifier: GPL-2.0-or-later
# What an operator does: services and containers, a flight recorder, and a change. One boot runs
# them all. See test_operator.py.
# shellcheck shell=bash
# shellcheck disable=SC2153 # The guest provides DISK1, DISK2 and NVME.

# within CGROUP COMMAND...: that is a directory, which is made if need be.
within() {
	mkdir -p "$1"
	(echo 0 >"$1/cgroup.procs" && shift && exec "$@")
}

# container DIGIT MIB: writes that much to /data/table, in a root of its own.
container() {
	local home=/mnt/c/$1

	mkdir -p "$home"/{upper,work,root}
	# shellcheck disable=SC2016
	within "$CG/machine.slice/libpod-$(printf "$1%.0s" {1..64}).scope/container" unshare -m sh -ec '
		mount -t overlay -o lowerdir=/,upperdir=$1/upper,workdir=$1/work none $1/root
		cd $1/root
		mkdir -p old data
		pivot_root . old
		dd if=/old/dev/zero of=/data/table bs=1M count=$2 conv=fsync status=none' sh "$home" "$2"
}

services() {
	local db=$CG/system.slice/db.service backup=$CG/system.slice/backup.service

	mkdir -p "$db" "$backup" /v1/{systemd,jobs}
	! has_cgroup_v2 || echo +io +memory | tee "$CG"/{,system.slice/}cgroup.subtree_control >/dev/null
	mount -t cgroup -o none,name=systemd none /v1/systemd
	mount -t cgroup -o none,name=jobs none /v1/jobs
	make_fs ext4 "$DISK1" /mnt/s
	make_fs ext4 "$DISK2" /mnt/c
	modprobe overlay
	chmod 777 /mnt/s
	dd if=/dev/zero of=/mnt/s/cold bs=1M count=6 oflag=direct status=none

	trace_start "$OUT/services.iot"
	sh -c "cat /mnt/s/lost+found || :" password=hunter2 2>/dev/null
	within "$db" setpriv --reuid 26 act db /mnt/s/log open times:40 write:131072:131072 sync
	within "$db" setpriv --reuid 26 cat /mnt/s/cold >/dev/null
	within "$db" setpriv --reuid 26 dd if=/dev/zero of=/mnt/s/table bs=1M count=4 oflag=direct status=none
	# The flusher writes this, after dd has gone.
	within "$backup" dd if=/dev/zero of=/mnt/s/dump bs=1M count=12 status=none
	container a 2
	container b 3
	# One thread, with no exec between its writes.
	mkdir "$CG"/{first,second}.service
	python3 -c "
import os
fd = os.open('/mnt/c/moved', os.O_WRONLY | os.O_CREAT)
for unit, size in ('first', 4096), ('second', 8192):
    open(f'$CG/{unit}.service/cgroup.procs', 'w').write('0')
    os.write(fd, bytes(size))
os.seteuid(27)
os.write(fd, bytes(16384))"
	mkdir -p /v1/jobs/slurm/uid_0/job_7/step_0
	within /v1/systemd/system.slice/old.service act old /mnt/c/old open write:4096:0
	within /v1/systemd/system.slice/slurmd.service sh -c '
		echo 0 >/v1/jobs/slurm/uid_0/job_7/step_0/cgroup.procs
		exec act job /mnt/c/job open write:4096:0'
	sync
	trace_stop
	if has_cgroup_v2; then
		grep "^$(dev_number "$DISK1") " "$db/io.stat" >"$OUT/db.service"
		grep "^$(dev_number "$DISK1") " "$backup/io.stat" >"$OUT/backup.service"
	fi
	umount /mnt/s /mnt/c
}

# recorder NAME OPTION...: starts one, as $RECORDER, with its files in $OUT/NAME.
recorder() {
	local name=$1

	shift
	mkdir "$OUT/$name"
	stap-iotrace record --module "$IOTRACE_KO" -o "$OUT/$name/run.iot" "$@" 2>"$OUT/$name.err" &
	RECORDER=$!
	wait_for grep -qs 'Ctrl-C stops' "$OUT/$name.err"
}

stop_recorder() {
	kill -TERM "$RECORDER"
	wait "$RECORDER"
}

# In KiB, of all that the recorder has running.
recorder_memory() {
	pgrep -x 'stap-iotrace|stapio|sed|tail' | sed 's|.*|/proc/&/status|' | xargs grep -sh RssAnon |
		awk '{ sum += $2 } END { print sum }'
}

freeze_for() {
	fsfreeze -f /mnt/a
	(sleep "$1" && fsfreeze -u /mnt/a) &
}

# None of these may fire a trigger.
wait_idly() {
	mkfifo /mnt/a/fifo
	touch /mnt/a/lock
	flock /mnt/a/lock sleep 4 &
	cat /mnt/a/fifo &
	timeout 4 cat /proc/kmsg >/dev/null &
	sleep 1
	flock /mnt/a/lock true
	: >/mnt/a/fifo
}

# night SECONDS: that are quiet, before two stalls.
night() {
	local background

	recorder night --ring 256K --trigger 1s
	python3 -c "
import os, time
fd = os.open('/etc/passwd', os.O_RDONLY)
while True:
    for _ in range(100):
        os.pread(fd, 1, 0)
    time.sleep(0.1)" &
	background=$!
	wait_idly
	sleep $(($1 / 3))
	recorder_memory >"$OUT/memory"
	sleep $(($1 * 2 / 3))
	recorder_memory >>"$OUT/memory"
	ls "$OUT/night" >"$OUT/quiet"

	# Three calls wait for one freeze, and come at different times.
	freeze_for 3
	act first /mnt/a/one open write:4096:0 &
	sleep 1
	act second /mnt/a/two open write:4096:0 &
	sleep 1
	act third /mnt/a/three open write:4096:0
	wait_for test -e "$OUT/night/run-1.iot"
	sleep 2

	delay 1500
	act syncer /mnt/a/log direct write:4096:0
	delay 0
	wait_for test -e "$OUT/night/run-2.iot"
	sleep $(($1 / 5))
	recorder_memory >>"$OUT/memory"
	kill "$background"
	stop_recorder
}

small_ring() {
	local number busy

	mkdir -p /mnt/a/busy
	recorder small --ring 64K --keep 2
	echo precious >"$OUT/small/run-3.iot"
	within "$CG/busy.service" python3 -c "
import os, time
fds = [os.open(f'/mnt/a/busy/{n}', os.O_RDWR | os.O_CREAT) for n in range(8)]
while True:
    for fd in fds:
        for _ in range(40):
            os.pwrite(fd, b'x', 0)
        os.fsync(fd)
        time.sleep(0.002)" &
	busy=$!
	for number in 4 5 6; do
		sleep 1
		kill -USR1 "$RECORDER"
		wait_for test -e "$OUT/small/run-$number.iot"
	done
	pkill -P "$busy"
	wait "$busy" 2>/dev/null || :
	stop_recorder
}

# other_triggers [all]: one of each other kind; with the word, also a stall that outlasts the
# wait for its end.
other_triggers() {
	null_disk crawl 4 400
	dd if=/dev/zero of=/mnt/a/mapped bs=4k count=1 conv=fsync status=none
	dd if=/mnt/a/mapped iflag=nocache count=0 status=none

	recorder kinds --ring 1M --trigger 300ms --layers block --device "$DISK"
	dd if="$DISK" of=/dev/null bs=4k count=1 iflag=direct status=none
	wait_for test -e "$OUT/kinds/run-1.iot"
	stop_recorder

	recorder calls --ring 1M --trigger 1s
	dmsetup load slow --table "0 $(sectors "$DISK1") delay $DISK1 0 1200"
	dmsetup resume --nolockfs slow
	act mapper /mnt/a/mapped open map:4096 peek:1:0
	wait_for test -e "$OUT/calls/run-1.iot"
	sleep 2
	fio --name=async --filename=/mnt/a/mapped --ioengine=libaio --direct=1 --size=4k >/dev/null
	wait_for test -e "$OUT/calls/run-2.iot"
	delay 0
	if [ $# -gt 0 ]; then
		sleep 2
		freeze_for 14
		act hung /mnt/a/mapped open write:4096:0
		sleep 2
	fi
	stop_recorder
}

# logger NAME SEGMENT...: each is a file of the log, which is synced 40 times.
logger() {
	local name=$1 segment

	shift
	trace_start "$OUT/$name.iot"
	for segment; do
		act db "/mnt/a/pg_wal/00000001000000$segment" open times:40 write:8192:8192 sync
		cat /etc/passwd >/dev/null
	done
	trace_stop
}

change() {
	mkdir /mnt/a/pg_wal
	delay 4
	logger before 01 02 03
	logger again 04 05 06 07 08
	delay 20
	logger after 09 0A
	delay 0
}

watch() {
	(sleep 2 && act watched /mnt/a/watched open times:200 write:4096:0 sync) &
	stap-iotrace top --module "$IOTRACE_KO" --duration 4 --by comm >"$OUT/top" 2>"$OUT/top.err"
	grep iotrace /proc/modules >"$OUT/leftovers" || :
}

# operate [all]: without the word, it leaves out what takes long and is the same on every kernel.
operate() {
	mountpoint -q "$CG" || mount -t cgroup2 none "$CG" || mount -t cgroup -o blkio none "$CG"
	services
	dm_delay slow "$DISK1" 0 0
	make_fs ext4 /dev/mapper/slow /mnt/a
	if [ $# -eq 0 ]; then
		night 0
	else
		night 60
		change
		watch
	fi
	small_ring
	other_triggers "$@"
}
