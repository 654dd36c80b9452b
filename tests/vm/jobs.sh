# SPDX-License-Identifier: GPL-2.0-or-later
# Jobs whose waits lie outside reads and writes. See test_jobs.py.
# shellcheck shell=bash source=tests/vm/stalls.sh

. "$IN/stalls.sh"

# job NAME COMMAND...: what the kernel counted of it goes to $OUT/NAME.waited.
job() {
	STALL=$1
	shift
	mark begin
	waited "$OUT/$STALL.waited" "$@" >/tmp/output 2>>/tmp/errors || true
	mark end
}

# cold NAME COMMAND...: with nothing of /mnt/a in the cache, and the programs there.
cold() {
	umount /mnt/a
	mount -t ext4 -o noatime "$DISK" /mnt/a
	job "$@"
}

# straced NAME COMMAND...
straced() {
	local name=$1

	shift
	strace -f -c -o "$OUT/$name.strace" "$@" </tmp/output >/tmp/straced 2>&1
}

# make_tree DIRECTORY DIRECTORIES FILES
make_tree() {
	python3 - "$@" <<-'END'
		import os, sys
		for d in range(int(sys.argv[2])):
		    os.makedirs(f"{sys.argv[1]}/d{d}")
		    for f in range(int(sys.argv[3])):
		        open(f"{sys.argv[1]}/d{d}/f{f}", "w").close()
	END
}

local_jobs() {
	sysctl -qe kernel.task_delayacct=1
	null_disk jobs 64 2
	echo 128 >"/sys/block/${DISK#/dev/}/queue/read_ahead_kb"
	make_fs ext4 "$DISK" /mnt/a noatime
	act setup /mnt/a/model open times:48 write:$M:$M >/dev/null
	make_tree /mnt/a/tree 150 10
	make_tree /mnt/a/small 5 5
	truncate -s 8M /mnt/a/checkpoint-1.pt /mnt/a/checkpoint-2.pt
	find /mnt/a/small >/dev/null
	trace_start "$OUT/jobs.iot"
	cold load act loader /mnt/a/model open map:$((48 * M)) times:12288 peek:0:4096
	cold lookups act lookups /mnt/a/model open map:$((48 * M)) times:200 peek:70000:245760
	cold populate act populator /mnt/a/model open populate:$((48 * M)) peek
	cold copy act copier /mnt/a/model open map:$((48 * M)) copy:$((48 * M))
	cold scan find /mnt/a/tree -size +1
	cold remove rm -r /mnt/a/tree
	job misses act seeker /mnt/a/small times:10000 miss
	job saved act saver /mnt/a/checkpoint-1.pt open map:$((8 * M)) times:2048 poke:0:4096 \
		finally msync:$((8 * M))
	job half_saved act saver /mnt/a/checkpoint-2.pt open map:$((8 * M)) times:2048 poke:0:4096 \
		finally msync:$((4 * M))
	cold last_close act closer /mnt/a/model open unlink close
	cp /tmp/output "$OUT/last_close.times"
	rm /tmp/errors
	trace_stop

	cd /mnt/a || return
	tar cf small.tar small
	! command -v git >/dev/null || { cp -r small repo && git init -q repo && git -C repo add .; }
	trace_start "$OUT/straced.iot"
	straced find find small -size +1
	straced du du -s small
	straced rm rm -r small
	straced tar tar xf small.tar
	straced python3 python3 -c 'import json, logging'
	[ ! -d repo ] || straced git git -C repo status
	trace_stop
	cd /
}

start_server() {
	ip link set lo up
	modprobe -a nfsd nfsv3 nfsv4 sch_netem
	mkdir -p /srv/secret /var/lib/nfs/v4recovery /run/rpcbind
	touch /var/lib/nfs/{etab,rmtab}
	mount -t tmpfs tmpfs /srv/secret
	mount -t nfsd nfsd /proc/fs/nfsd
	rpcbind
	exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check,insecure 127.0.0.1:/srv/secret
	rpc.mountd -p 20048
	rpc.nfsd -U -H 127.0.0.1 4
	echo Y >/proc/fs/nfsd/v4_end_grace
	tc qdisc add dev lo root netem delay 1ms
}

# mount_nfs VERSION DIRECTORY [OPTIONS]
mount_nfs() {
	mkdir -p "$2"
	if [ "$1" = 3 ]; then
		mount -t nfs -o "vers=3,nolock,noacl,proto=tcp,nosharecache${3:+,$3}" 127.0.0.1:/srv/secret "$2"
	else
		mount -t nfs4 -o "vers=$1,nosharecache${3:+,$3}" 127.0.0.1:/ "$2"
	fi
	: <"$2" # which names it
}

network() {
	tc qdisc change dev lo root netem "$@"
}

# The tracer starts before any of NFS's modules is loaded.
nfs_jobs() {
	local version

	! grep -qw sunrpc /proc/modules || fail "sunrpc is loaded"
	trace_start "$OUT/nfs.iot"
	start_server
	act setup /srv/secret/shard open times:8 write:$M:$M >/dev/null
	make_tree /srv/secret/tree 4 25
	tar cf /dev/null -C /srv/secret tree
	cat "$(command -v tar)" "$(command -v dd)" >/dev/null # so that no job waits for a disk
	sleep 1
	for version in 3 4.2; do
		mount_nfs $version /nfs$version
		sleep 0.3
		cat /proc/self/mountstats >"$OUT/$version.before"
		STALL=all$version mark begin
		job epoch$version tar cf - -C /nfs$version tree shard
		job write$version dd if=/srv/secret/shard of=/nfs$version/copy$version bs=64k status=none
		job direct$version dd if=/nfs$version/shard of=/nfs$version/direct$version bs=1M \
			iflag=direct oflag=direct status=none
		act dirtier /nfs$version/later$version open write:$M sleep:400 >/dev/null &
		sleep 0.15
		sync
		wait $!
		sleep 0.3
		STALL=all$version mark end
		cat /proc/self/mountstats >"$OUT/$version.after"
	done
	mount_nfs 3 /noac noac,timeo=5
	job revalidate act poller /noac/shard times:300 stat
	network delay 25ms
	job slow act sluggard /noac/shard direct times:10 read:4096
	job close act closer /nfs4.2/closed open write:4096 close
	cp /tmp/output "$OUT/close.times"
	network delay 1ms loss 100%
	(sleep 2.5 && network delay 1ms loss 0%) &
	job silent cat /noac/tree/d0/f0
	wait $!

	mkdir /tmp/bound
	modprobe fuse
	bindfs -f /noac /tmp/bound &
	wait_for mountpoint -q /tmp/bound
	job fuse find /tmp/bound/tree -size +1
	umount /tmp/bound
	wait $!
	network loss 100%
	STALL=never mark begin
	cat /noac/tree/d1/f1 &
	sleep 2.6
	trace_stop
	network loss 0%
	wait $!
	umount /nfs3 /nfs4.2 /noac
}

# The tracer starts before SCSI's modules are loaded. scsi_debug's bad sector is 0x1234.
device_jobs() {
	local debug=/sys/bus/pseudo/drivers/scsi_debug scsi bad slow ms

	umount /mnt/a
	modprobe -r scsi_debug # which null_disk may have used
	trace_start "$OUT/devices.iot"
	modprobe sd_mod
	modprobe scsi_debug dev_size_mb=16
	wait_for disk_with scsi_debug
	scsi=$(disk_with scsi_debug) bad=$(disk_with bad) slow=$(disk_with slow)
	echo 2 >$debug/opts
	job medium dd if="$scsi" iflag=direct skip=$((0x1234)) count=1 status=none
	job nvme dd if="$bad" iflag=direct skip=4096 count=1 status=none
	for ms in 300 2500; do
		if on_rhel7; then
			echo $((ms / 1000 + 1)) >"/sys/block/${scsi#/dev/}/device/timeout"
		else
			echo $ms >"/sys/block/${scsi#/dev/}/queue/io_timeout"
		fi
		echo 4 >$debug/opts
		echo -1 >$debug/every_nth
		(sleep 0.2 && echo 0 >$debug/every_nth) &
		job timeout$ms dd if="$scsi" iflag=direct count=1 status=none
		wait $!
	done
	on_rhel7 || echo 1000 >"/sys/block/${slow#/dev/}/queue/io_timeout"
	job nvme_timeout dd if=/dev/zero of="$slow" oflag=direct bs=256k count=2 status=none
	job healthy dd if="$scsi" iflag=direct count=20 status=none
	trace_stop

	# With save_pid, the tracer attaches every tracepoint that it can.
	trace_start "$OUT/commands.iot" commands=all save_pid=$$
	dd if="$scsi" of="$NVME" iflag=direct oflag=direct bs=8k count=20 conv=fsync status=none
	trace_stop
	echo "${scsi#/dev/}" >"$OUT/scsi"
}
