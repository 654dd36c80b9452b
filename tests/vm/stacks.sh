# SPDX-License-Identifier: GPL-2.0-or-later
# The guest's side of test_stacks.py: build each stack, and trace two writers on it.
# shellcheck shell=bash

# The size of a volume. XFS takes no less.
MEBIBYTES=320
SECTORS=$((MEBIBYTES * 2048))

# Each stack_NAME makes $DEV out of $BOTTOM, and fails only if the kernel lacks the driver. Where
# there is a later_NAME, it runs once the files exist, and they are then overwritten.

stack_nvme() {
	has_nvme_multipath || return
	wait_for both_paths_are_up
	DEV=/dev/$(basename -a /sys/block/nvme*c*n1 | sed 's/c[0-9]*//; q')
	BOTTOM=$DEV
	echo round-robin | tee /sys/class/nvme-subsystem/*/iopolicy >/dev/null
}

both_paths_are_up() {
	[ "$(echo /sys/block/nvme*c*n1 | wc -w)" -ge 2 ]
}

# array LEVEL DISK... [OPTION]...: with its superblocks at the disks' ends.
array() {
	mdadm -q --create /dev/md0 --run --assume-clean -e 1.0 -l "$@" || fail "mdadm -l $*"
	DEV=/dev/md0
}

# The first disk gives so little that the files lie on both.
stack_linear() {
	modprobe -q linear || modprobe -q md-linear || return
	echo 2048,20480, | sfdisk -q "$DISK1"
	wait_for test -b "${DISK1}1"
	BOTTOM="$DISK1 $DISK2"
	array linear -n2 "${DISK1}1" "$DISK2"
}

stack_raid0() {
	modprobe -q raid0 || return
	BOTTOM="$DISK1 $DISK2"
	array 0 -c64 -n2 "$DISK1" "$DISK2"
}

stack_raid5() {
	modprobe -q raid456 || return
	BOTTOM="$DISK1 $DISK2 $NVME"
	array 5 -c64 -n3 --bitmap=internal "$DISK1" "$DISK2" "$NVME"
}

stack_raid10() {
	modprobe -q raid10 || return
	BOTTOM="$DISK1 $DISK2 $NVME"
	array 10 -c64 -n3 --bitmap=internal "$DISK1" "$DISK2" "$NVME"
}

# As LVM lays it out: the pool's metadata and data are linear volumes of one disk.
stack_thin() {
	modprobe -q dm-thin-pool || return
	dm_create metadata "0 16384 linear $DISK1 0"
	dm_create data "0 $SECTORS linear $DISK1 16384"
	dm_create pool "0 $SECTORS thin-pool /dev/mapper/metadata /dev/mapper/data 128 0"
	dmsetup message pool 0 create_thin 0
	dm_create volume "0 $SECTORS thin /dev/mapper/pool 0"
	DEV=/dev/mapper/volume BOTTOM=$DISK1
}

stack_thinsnap() {
	stack_thin
}

later_thinsnap() {
	dmsetup suspend volume
	dmsetup message pool 0 create_snap 1 0
	dmsetup resume volume
}

stack_snapshot() {
	modprobe -q dm-snapshot || return
	dm_create real "0 $SECTORS linear $DISK1 0"
	dm_create cow "0 $SECTORS linear $DISK2 0"
	dm_create volume "0 $SECTORS snapshot-origin /dev/mapper/real"
	DEV=/dev/mapper/volume BOTTOM="$DISK1 $DISK2"
}

later_snapshot() {
	dmsetup suspend volume
	dm_create snapshot "0 $SECTORS snapshot /dev/mapper/real /dev/mapper/cow P 8"
	dmsetup resume volume
}

# stack_loop [OPTION OF LOSETUP]
stack_loop() {
	modprobe -q loop || return
	MKFS_OPTIONS="-b4096" make_fs ext4 "$DISK1" /mnt/backing
	truncate -s "${MEBIBYTES}M" /mnt/backing/image
	DEV=$(losetup --find --show "$@" /mnt/backing/image) BOTTOM=$DISK1
}

stack_loopdirect() {
	! on_rhel7 && stack_loop --direct-io=on
}

stack_btrfs() {
	modprobe -q btrfs || return
	tar -C /tmp -xf "$IN/btrfs.tar"
	dd if=/tmp/btrfs.img of="$DISK1" bs=1M conv=sparse,fsync status=none
	DEV=$DISK1 BOTTOM=$DISK1
}

# One subvolume is a snapshot of the other, so their files agree in inode number and generation.
make_subvolumes() {
	python3 - <<-'END'
		import fcntl, os
		SUBVOL_CREATE, SNAP_CREATE = 0x5000940E, 0x50009401
		def create(request, source, name):
		    arguments = bytearray(source.to_bytes(8, "little") + name.ljust(4088, b"\0"))
		    fcntl.ioctl(os.open("/mnt/t", os.O_RDONLY), request, arguments)
		create(SUBVOL_CREATE, 0, b"one")
		open("/mnt/t/one/one", "w").close()
		create(SNAP_CREATE, os.open("/mnt/t/one", os.O_RDONLY), b"three")
	END
	mv /mnt/t/three/one /mnt/t/three/three
}

# both write|read TAG: one process moves three times what the other does.
both() {
	tagged "$1" "$2" /mnt/t/one/one 2 &
	tagged "$1" "$2" /mnt/t/three/three 6
	wait $!
}

md_is_clean() {
	[ ! -e /sys/block/md0 ] || grep -qxE "clean|active-idle" /sys/block/md0/md/array_state
}

# Leaves the stack with nothing to write.
settle() {
	sync
	fsfreeze -f /mnt/t
	sync
	wait_for md_is_clean
}

take_apart() {
	local name disk

	umount /mnt/t
	[ ! -e /sys/block/md0 ] || mdadm -q --stop /dev/md0
	for name in snapshot volume real cow pool data metadata; do
		[ ! -e /dev/mapper/$name ] || { dmsetup remove $name && rm -f /dev/mapper/$name; }
	done
	! mountpoint -q /mnt/backing || { losetup -d "$DEV" && wait_for umount -q /mnt/backing; }
	[ ! -e "${DISK1}1" ] || wipefs -qa "$DISK1" >/dev/null
	for disk in "$DISK1" "$DISK2" "$NVME"; do
		blkdiscard -f "$disk" 2>/dev/null || dd if=/dev/zero of="$disk" bs=1M count=2 conv=fsync status=none
	done
}

# trace_stack FILE_SYSTEM STACK
trace_stack() {
	local case=$1-$2 disk

	"stack_$2" || return 0
	mkdir -p /mnt/t
	if [ "$1" = btrfs ]; then
		mount -t btrfs "$DEV" /mnt/t
		make_subvolumes
	else
		# XFS would clear a log of 64 MiB a page at a time on some stacks.
		MKFS_OPTIONS=$([ "$1" = xfs ] || echo -b4096 -N256) make_fs "$1" "$DEV" /mnt/t
		mkdir /mnt/t/one /mnt/t/three
	fi
	if declare -F "later_$2" >/dev/null; then
		both write old
		sync
		"later_$2"
	fi
	settle
	diskstats "$case-0"
	trace_start "$OUT/$case.iot"
	diskstats "$case-1"
	fsfreeze -u /mnt/t
	both write "$case"
	sync
	both read "$case"
	settle
	diskstats "$case-2"
	trace_stop
	diskstats "$case-3"
	for disk in $BOTTOM; do
		tagged find "$case" "$disk" 1024 | sed "s|^|${disk#/dev/} |"
	done >"$OUT/$case.pages"
	dev_name "$DEV" >"$OUT/$case.top"
	fsfreeze -u /mnt/t
	take_apart
}

# Eight dm devices in turn under one number: four on one disk, then four on another.
trace_reuse() {
	local use disks=("$DISK1" "$DISK2")

	trace_start "$OUT/reuse.iot"
	for use in {1..8}; do
		dm_linear volume "${disks[use > 4]}"
		dd if=/dev/zero of=/dev/mapper/volume bs=64k count="$use" oflag=direct status=none
		dev_number /dev/mapper/volume >>"$OUT/reuse.numbers"
		dmsetup remove volume
		rm -f /dev/mapper/volume
	done
	trace_stop
}
