# SPDX-License-Identifier: GPL-2.0-or-later
# Classic stalls, each planted on purpose. Every stall_NAME runs one program twice: as "calm", and
# then as "victim" with something in its way. See lib/stalls.py.
# shellcheck shell=bash
# shellcheck disable=SC2153 # The guest provides DISK1 and DISK2.

M=$((1 << 20))
CG=/sys/fs/cgroup

# delay MS [FLUSH_MS]: of every write to /dev/mapper/slow from now on.
delay() {
	dmsetup load slow --table "0 $(sectors "$DISK1") delay $DISK1 0 0 $DISK1 0 $1${2:+ $DISK1 0 $2}"
	dmsetup resume --nolockfs slow
}

# fresh [MOUNT OPTIONS]: a new $FS on /dev/mapper/slow, at /mnt/a.
fresh() {
	make_fs "$FS" /dev/mapper/slow /mnt/a "$@"
}

# The same as null_disk, where null_blk keeps no data. Only one disk at a time can be slow.
rhel7_disk() {
	if [ "$3" = 0 ]; then
		modprobe loop
		truncate -s 512M "/tmp/$1.img"
		DISK=$(losetup --find --show "/tmp/$1.img")
		return
	fi
	modprobe -r scsi_debug
	modprobe scsi_debug dev_size_mb=512 max_queue="$2" delay=$(($3 + 1)) # the first tick is partial
	wait_for disk_with scsi_debug >/dev/null
	DISK=$(disk_with scsi_debug)
	wait_for test -b "$DISK"
	echo "$2" >"/sys/block/${DISK#/dev/}/device/queue_depth"
	echo noop >"/sys/block/${DISK#/dev/}/queue/scheduler"
}

# null_disk NAME DEPTH MS: makes $DISK, whose every request takes that long.
null_disk() {
	local home=/sys/kernel/config/nullb/$1

	modprobe null_blk nr_devices=0
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	[ -d "${home%/*}" ] || { rhel7_disk "$@" && return; }
	mkdir "$home"
	echo 512 >"$home/size"
	echo 1 >"$home/memory_backed"
	echo 2 >"$home/irqmode"
	echo "$2" >"$home/hw_queue_depth"
	echo $(($3 * 1000000)) >"$home/completion_nsec"
	echo 1 >"$home/power"
	DISK=/dev/$1
	[ -b "$DISK" ] || DISK=/dev/nullb$(cat "$home/index")
	echo none >"/sys/block/${DISK#/dev/}/queue/scheduler"
}

# new_group FILE VALUE: makes $GROUP, a cgroup with that setting.
new_group() {
	GROUP=$CG/g$((++GROUPS_MADE))
	mkdir "$GROUP"
	echo "$2" >"$GROUP/$1"
}

in_group() {
	(echo 0 >"$GROUP/cgroup.procs" && exec "$@")
}

# new_group_with V2_FILE VALUE V1_FILE VALUE: the same, under either version of cgroups.
new_group_with() {
	has_cgroup_v2 || shift 2
	new_group "$1" "$2"
}

has_cgroup_v2() {
	[ -e $CG/cgroup.controllers ]
}

# meanwhile COMMAND...: starts it, and gives it time to get in the way.
meanwhile() {
	"$@" >/dev/null &
	OTHERS+=($!)
	sleep 0.15
}

# mark WORD: a lookup that fails, and so shows in the capture when this stall began or ended.
mark() {
	[ ! -e "/mark/$STALL/$1" ]
}

# needs FEATURE COMMAND...: fails, and notes why the stall is not planted, if the command does.
needs() {
	"${@:2}" || ! echo "lacks $1" >"$OUT/$STALL.times"
}

calm() {
	act calm "$@" >"$OUT/$STALL.times"
	sync
	mark begin
}

# victim PATH STEP...: in the cgroup, if the stall has made one.
victim() {
	${GROUP:+in_group} act victim "$@" >>"$OUT/$STALL.times"
}

stall_inode_writer() {
	fresh
	calm /mnt/a/f open write:4096
	delay 700
	meanwhile act writer /mnt/a/f direct touch:$M write:$M
	victim /mnt/a/f open write:4096
}

stall_inode_truncate() {
	fresh
	calm /mnt/a/f open write:4096
	act setup /mnt/a/f open write:$M sync write:$M >/dev/null
	delay 700
	meanwhile act logrotate /mnt/a/f open start-writeback truncate
	victim /mnt/a/f open write:4096
}

stall_directory() {
	fresh dirsync
	mkdir /mnt/a/d
	calm /mnt/a/d miss
	delay 300
	meanwhile act maker /mnt/a/d mkdir
	victim /mnt/a/d miss
}

stall_flock() {
	fresh
	calm /mnt/a/f open lock
	meanwhile act locker /mnt/a/f open lock sleep:700
	victim /mnt/a/f open lock
}

# thaw_later COMMAND...
thaw_later() {
	sleep 0.7
	"$@"
}

stall_freeze() {
	fresh
	calm /mnt/a/f open write:4096
	fsfreeze -f /mnt/a &
	echo $! >"$OUT/$STALL.culprit"
	wait $!
	meanwhile thaw_later fsfreeze -u /mnt/a
	victim /mnt/a/f open write:4096
}

stall_suspend() {
	fresh
	calm /mnt/a/f open write:4096
	dmsetup suspend slow
	meanwhile thaw_later dmsetup resume slow
	victim /mnt/a/f open write:4096
}

stall_suspend_unfrozen() {
	fresh
	act setup /mnt/a/f open write:4096 sync >/dev/null
	calm /mnt/a/f direct read:4096
	dmsetup suspend --nolockfs slow
	meanwhile thaw_later dmsetup resume slow
	victim /mnt/a/f direct read:4096
}

stall_ext4_journal_full() {
	FS=ext4 MKFS_OPTIONS="-b 1024 -J size=1 -N 8192 -O ^resize_inode" fresh
	calm /mnt/a times:1200 mkdir
	delay 15
	victim /mnt/a times:1200 mkdir
}

# Each sync takes a stripe of a fast log, whose tail moves only when the slow device is written.
stall_xfs_log_full() {
	local flush_ms=0

	can_delay_flushes || flush_ms=
	FS=xfs MKFS_OPTIONS="-l logdev=$DISK2,size=64m,su=256k" fresh "logdev=$DISK2,logbsize=256k"
	calm /mnt/a/f open times:300 truncate:4096 truncate sync
	delay 900 $flush_ms
	mkdir /mnt/a/pin
	victim /mnt/a/f open times:300 truncate:4096 truncate sync
}

# The two inodes share a block.
stall_journal_buffer() {
	FS=ext4 fresh
	act setup /mnt/a/other open write:4096 >/dev/null
	calm /mnt/a/f open write:4096
	delay 450
	meanwhile act syncer /mnt/a/other open truncate sync
	victim /mnt/a/f open write:4096
}

stall_stable_page() {
	local setting

	setting=/sys/block/$(dev_name /dev/mapper/slow)/queue/stable_writes
	needs "a setting for stable writes" test -e "$setting" || return 0
	echo 1 >"$setting"
	fresh lazytime
	calm /mnt/a/f open write:4096
	delay 700
	meanwhile act flusher /mnt/a/f open write:4096 start-writeback
	victim /mnt/a/f open write:4096
}

# crowd VICTIM'S_DEVICE HOG'S_DEVICE
crowd() {
	calm "$1" direct times:20 read:4096:8192
	meanwhile fio --name=hog --filename="$2" --thread --numjobs=8 --direct=1 --rw=randread \
		--bs=16k --time_based --runtime=1500ms
	until [ "$(awk '{print $1}' "/sys/block/${DISK#/dev/}/inflight")" -ge 2 ]; do sleep 0.05; done
	victim "$1" direct times:20 read:4096:8192
}

stall_tags() {
	null_disk tags 2 10
	crowd "$DISK" "$DISK"
}

# Two volumes of one disk.
stall_tags_under_lvm() {
	null_disk lvm 2 10
	dm_create one "0 262144 linear $DISK 0"
	dm_create two "0 262144 linear $DISK 262144"
	crowd /dev/mapper/one /dev/mapper/two
}

stall_wbt() {
	needs "writeback throttling" test -e "/sys/block/${DISK1#/dev/}/queue/wbt_lat_usec" || return 0
	null_disk wbt 512 20
	echo 0 >"/sys/block/${DISK#/dev/}/queue/wbt_lat_usec"
	calm "$DISK" open times:400 write:4096:8192 finally sync
	echo 1000 >"/sys/block/${DISK#/dev/}/queue/wbt_lat_usec"
	meanwhile act reader "$DISK" direct times:50 read:4096
	victim "$DISK" open times:400 write:4096:8192 finally sync
}

# limited DEVICE STEP...: ten requests a second, on that device. Cgroup v2 gets only two writes,
# since Linux 6.1 lets several syncs through for each, and the stall must dwarf the host's delays.
limited() {
	local device

	device=$(dev_number "$1")
	shift
	fresh lazytime
	act setup /mnt/a/f open times:16 write:$M:$M finally sync >/dev/null
	drop_caches
	act setup /mnt/a/f direct read:4096 >/dev/null
	calm /mnt/a/f "$@"
	dd if=/mnt/a/f iflag=nocache count=0 status=none
	new_group_with io.max "$device riops=10 wiops=2" blkio.throttle.read_iops_device "$device 10"
	has_cgroup_v2 || echo "$device 10" >"$GROUP/blkio.throttle.write_iops_device"
	victim /mnt/a/f "$@"
}

stall_io_max_direct() { limited /dev/mapper/slow direct times:8 read:4096:$M; }
stall_io_max_buffered() { limited /dev/mapper/slow open times:8 read:4096:$((2 * M)); }
stall_io_max_synced() { limited /dev/mapper/slow open times:8 write:4096:$M sync; }
stall_io_max_direct_below() { limited "$DISK1" direct times:8 read:4096:$M; }
stall_io_max_buffered_below() { limited "$DISK1" open times:8 read:4096:$((2 * M)); }
stall_io_max_synced_below() { limited "$DISK1" open times:8 write:4096:$M sync; }

# With large folios and no pauses, the writes would be over before the kernel had counted them.
dirty() {
	fresh lazytime
	calm /mnt/a/calm open times:24 write:$M:$M sleep:2
	delay 200
	"$@"
	victim /mnt/a/f open times:24 write:$M:$M sleep:2
}

stall_host_dirty() {
	dirty sysctl -q vm.dirty_bytes=$((6 * M))
	sysctl -q vm.dirty_ratio=20
}

# Newer kernels go by counts that are seconds old, unless someone reads them.
small_group() {
	new_group memory.max $((40 * M))
	meanwhile bash -c "for i in {1..200}; do read -r <$GROUP/memory.stat; sleep 0.005; done"
}

stall_cgroup_dirty() {
	needs "a dirty limit under cgroup v1" has_cgroup_v2 || return 0
	dirty small_group
}

# Reading holes fills the cache with no I/O, so that only reclaim is added.
stall_memory_max() {
	fresh
	truncate -s 256M /mnt/a/calm /mnt/a/f
	calm /mnt/a/calm open touch:$((M / 4)) times:512 read:$((M / 4)):$((M / 4))
	new_group_with memory.max $((8 * M)) memory.limit_in_bytes $((8 * M))
	# Reclaim looks into each of these, so that it costs more than the reading does.
	! has_cgroup_v2 || echo +memory >"$GROUP/cgroup.subtree_control"
	mkdir "$GROUP"/{1..400}
	GROUP+=/1
	victim /mnt/a/f open touch:$((M / 4)) times:512 read:$((M / 4)):$((M / 4))
}

# busy COMMAND...: reads from the cache, in calls that are long beside a turn on the CPU.
busy() {
	fresh
	truncate -s 32M /mnt/a/f
	cat /mnt/a/f >/dev/null
	calm /mnt/a/f open touch:$((32 * M)) times:32 read:$((32 * M))
	"$@"
	victim /mnt/a/f open touch:$((32 * M)) times:32 read:$((32 * M))
}

# A read yields its CPU only between batches of folios, and a wait after the last is in no call.
# With no readahead, each folio is one page.
stall_cpu_max() {
	local sectors

	sectors=$(blockdev --getra /dev/mapper/slow)
	blockdev --setra 0 /dev/mapper/slow
	busy new_group_with cpu.max "10000 100000" cpu.cfs_quota_us 10000
	blockdev --setra "$sectors" /dev/mapper/slow
}

stall_cpu_hog() {
	taskset -p 1 $BASHPID >/dev/null
	busy meanwhile sha256sum /dev/zero
	kill "${OTHERS[-1]}"
	taskset -p ff $BASHPID >/dev/null
}

# It is still asleep when the capture ends, behind a writer on a suspended device.
stall_never() {
	fresh
	calm /mnt/a/f open write:4096
	dmsetup suspend --nolockfs slow
	meanwhile act writer /mnt/a/f direct touch:$M write:$M
	meanwhile act victim /mnt/a/f open write:4096
	sleep 3
	mark end
	trace_stop
	TRACE_PID=
	dmsetup resume slow
}

stall_compaction() {
	calm /proc/version open
	echo 1 >/proc/sys/vm/compact_memory
}

# Nothing is in its way: it writes, syncs, reads cold and reads again.
stall_none() {
	fresh
	calm /mnt/a/f open
	victim /mnt/a/f open touch:$M times:32 write:$M:$M finally sync
	dd if=/mnt/a/f iflag=nocache count=0 status=none
	cat /mnt/a/f /mnt/a/f >/dev/null
}

# Prints the version that the kernel's distribution uses: 1 up to RHEL 8.
usual_cgroups() {
	if [[ $(uname -r) = [34].* ]]; then echo 1; else echo 2; fi
}

# plant CGROUP_VERSION FILE_SYSTEM NAME...: all in one capture, $OUT/stalls.iot. What the programs
# said of their times is in $OUT/stalls.txt.
plant() {
	if [ "$1" = 1 ]; then
		mount -t cgroup -o blkio,memory,cpu none $CG
		echo 1 >$CG/memory.use_hierarchy
	else
		mount -t cgroup2 none $CG
		echo +io +memory +cpu >$CG/cgroup.subtree_control
	fi
	FS=$2
	shift 2
	dm_delay slow "$DISK1" 0 0
	trace_start "$OUT/stalls.iot"
	for STALL; do
		OTHERS=() GROUP=
		"stall_$STALL"
		[ ${#OTHERS[@]} = 0 ] || wait "${OTHERS[@]}" || true
		mark end
		delay 0
		! mountpoint -q /mnt/a || umount /mnt/a
	done
	[ -z "$TRACE_PID" ] || trace_stop
	for STALL; do sed "s/^/$STALL /" "$OUT/$STALL.times"; done >"$OUT/stalls.txt"
	grep -Ew '_stext|_etext' /proc/kallsyms >"$OUT/text"
}
