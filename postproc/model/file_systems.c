/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * file_systems.c - the types of file system that are known by name.
 */
#include "model/file_systems.h"

#include <glib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/device_number.h"

/* clang-format off */
static const struct {
	enum fs_kind kind;
	const char *const *types;
} known[] = {
	{ FS_DISK, (const char *const[]){ "xfs", "ext4", NULL } }, /* to end most searches early */
	{ FS_POOLED, (const char *const[]){ "zfs", "bcachefs", NULL } },
	{ FS_BTRFS, (const char *const[]){ "btrfs", NULL } },
	{ FS_MEMORY, (const char *const[]){ "tmpfs", "ramfs", "devtmpfs", "hugetlbfs", "rootfs",
		NULL } },
	{ FS_NETWORK, (const char *const[]){ "nfs", "nfs4", "cifs", "smb3", "ceph", "lustre", "gpfs",
		"beegfs", "wekafs", "9p", "afs", NULL } },
	{ FS_FUSE, (const char *const[]){ "fuse", "fuseblk", "virtiofs", NULL } },
	{ FS_PSEUDO, (const char *const[]){ "proc", "sysfs", "cgroup", "cgroup2", "cpuset", "debugfs",
		"tracefs", "securityfs", "selinuxfs", "smackfs", "apparmorfs", "configfs", "bpf",
		"pstore", "efivarfs", "nsfs", "pidfs", "mqueue", "devpts", "fusectl", "binfmt_misc",
		"rpc_pipefs", "nfsd", "autofs", "resctrl", "xenfs", "anon_inodefs", NULL } },
};
/* clang-format on */

static bool is_under(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/');
}

bool fs_path_is_pseudo(const char *path)
{
	return path && (is_under(path, "/proc") || is_under(path, "/sys"));
}

enum fs_kind fs_kind_of(const char *type, uint32_t dev, const char *path)
{
	for (size_t i = 0; *type && i < ARRAY_SIZE(known); i++) {
		if (g_strv_contains(known[i].types, type))
			return known[i].kind;
	}
	if (DEV_MAJOR(dev))
		return FS_DISK;
	if (*type || !path)
		return FS_UNKNOWN;
	if (is_under(path, "/dev/shm"))
		return FS_MEMORY;
	return fs_path_is_pseudo(path) ? FS_PSEUDO : FS_UNKNOWN;
}

bool fs_shows_its_io(enum fs_kind kind)
{
	switch (kind) {
	case FS_DISK:
	case FS_BTRFS:
	case FS_MEMORY:
	case FS_PSEUDO:
		return true;
	case FS_UNKNOWN:
	case FS_POOLED:
	case FS_NETWORK:
	case FS_FUSE:
		break;
	}
	return false;
}
