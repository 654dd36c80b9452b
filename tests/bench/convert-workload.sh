# SPDX-License-Identifier: GPL-2.0-or-later
# In a guest: record the real inputs that tests/bench/convert repeats.
# shellcheck shell=bash
set -e

blktrace_ready() {
	[ "$(cat /sys/block/{vda,nvme0n1}/trace/enable)" = $'1\n1' ]
}

mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
make_fs ext4 "$DISK1" /mnt
fio --name=table --filename=/mnt/table --size=64m --rw=write --bs=1m >/dev/null
drop_caches

# Random direct I/O on NVMe, beside cached reads, a synced log and a large write on ext4.
jobs=(
	--name=random --filename="$NVME" --direct=1 --ioengine=libaio --iodepth=16 --rw=randrw
	--bssplit=4k/70:16k/20:64k/10 --number_ios=20000
	--name=table --filename=/mnt/table --rw=randread --bs=8k --io_size=160m
	--random_distribution=zipf:0.9
	--name=log --filename=/mnt/log --rw=write --bs=4k --size=8m --fdatasync=4
	--name=large --filename=/mnt/large --rw=write --bs=128k --size=64m --end_fsync=1
)
mkdir set
trace_start mixed.iot -b 16
blktrace -D set -d "$DISK1" -d "$NVME" >/dev/null &
blktrace=$!
wait_for blktrace_ready
env sleep 1 # not the function below
fio "${jobs[@]}" >/dev/null
sync
kill -TERM "$blktrace"
wait "$blktrace"
trace_stop

# The same jobs in a process that outlives the capture, as a database does. Nothing forks meanwhile.
mkfifo never
sleep() {
	read -rt "$1" <>never || :
}
fio --thread --loops=1000 "${jobs[@]}" >/dev/null &
server=$!
pause_server() {
	sleep 15
	kill -STOP "$server"
	sleep 3
}
pause_server
trace_start server.iot -b 16 -x "$server"
kill -CONT "$server"
pause_server
trace_stop
kill -KILL "$server"

# Many small files, written back and then read cold.
mkdir /mnt/small
trace_start files.iot -b 16
head -c 12M /dev/zero | split -a 4 -b 6k - /mnt/small/sample-
drop_caches
cat /mnt/small/* >/dev/null
trace_stop

# Many chunks of a packed file: mostly cached reads, as on a host whose captures grow large.
trace_start long.iot -b 16
fio --thread --time_based --runtime=40 \
	--name=table --filename=/mnt/table --rw=randread --bs=8k --invalidate=0 \
	--name=log --filename=/mnt/log --rw=write --bs=4k --size=8m --fdatasync=4 --rate_iops=200 \
	--name=large --filename=/mnt/large --rw=randwrite --bs=8k --size=64m --rate_iops=200 >/dev/null
trace_stop

cp -r set mixed.iot server.iot files.iot long.iot "$OUT"
