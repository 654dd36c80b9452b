# SPDX-License-Identifier: GPL-2.0-or-later
# The workload of el*.iot, which tests/cli/test_rhel_captures.py holds them to. To make one again:
#
#   tests/vm/run KIT tests/data/workload.sh OUTDIR
#
# and keep run.iot, before.diskstats and after.diskstats as KIT.iot, KIT.before.diskstats and so on.
# shellcheck shell=bash
set -e

# XFS on dm-linear is what RHEL installs. A kit names a single-queue disk if its kernel has them.
dm_linear root "$DISK1" 2048
make_fs xfs /dev/mapper/root /mnt/xfs noatime
make_fs ext4 "${SINGLE_QUEUE_DISK:-$NVME}" /mnt/ext4 noatime,noinit_itable

written_back() {
	grep -q '^Dirty: *0 kB' /proc/meminfo && grep -q '^Writeback: *0 kB' /proc/meminfo
}

for directory in /mnt/xfs /mnt/ext4; do
	dd if=/dev/zero of=$directory/cold bs=1M count=4 status=none
done
drop_caches
echo 100 >/proc/sys/vm/dirty_expire_centisecs
echo 50 >/proc/sys/vm/dirty_writeback_centisecs

# A frozen file system does no I/O, so the kernel's counters cover just what the capture does.
freeze() {
	fsfreeze "$1" /mnt/xfs
	fsfreeze "$1" /mnt/ext4
}

freeze --freeze
trace_start "$OUT/run.iot"
diskstats before
freeze --unfreeze
for directory in /mnt/xfs /mnt/ext4; do
	cd $directory
	dd if=cold of=/dev/null bs=64k count=64 status=none
	dd if=cold of=/dev/null bs=64k count=64 status=none
	for block in 0 1 2 3 4; do
		dd if=/dev/zero of=synced bs=16k count=1 seek=$block conv=notrunc,fsync status=none
	done
	dd if=/dev/zero of=direct bs=128k count=8 oflag=direct status=none
	dd if=direct of=/dev/null bs=128k count=8 iflag=direct status=none
done
for directory in /mnt/xfs /mnt/ext4; do
	dd if=/dev/zero of=$directory/background bs=64k count=32 status=none
done
until written_back; do sleep 0.5; done
freeze --freeze
diskstats after
trace_stop
freeze --unfreeze
