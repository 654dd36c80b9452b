# SPDX-License-Identifier: GPL-2.0-or-later
# The workload that format-1.iot recorded, under tests/vm/run. The capture is never made again:
# every later converter must read it as it is. tests/cli/test_format_1.py has the totals.
# shellcheck shell=bash
set -e

dm_linear volume "$DISK2" 2048
make_fs ext4 "$DISK1" /mnt
head -c 1M /dev/zero >/mnt/cold
head -c 1M /dev/zero >zeros
umount /mnt
mount "$DISK1" /mnt
dd if=zeros of=/dev/null status=none

trace_start "$OUT/format-1.iot"
taskset -c 0 dd if=/mnt/cold of=/dev/null bs=64k count=16 status=none
taskset -c 1 dd if=/mnt/cold of=/dev/null bs=64k count=16 status=none
dd if=zeros of=/mnt/synced bs=8k count=25 conv=fsync status=none
dd if="$NVME" of=/dev/null bs=4k count=50 iflag=direct status=none
dd if=zeros of=/dev/mapper/volume bs=16k count=10 oflag=direct conv=nocreat,notrunc status=none
trace_stop
