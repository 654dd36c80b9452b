/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * mounts.h - the table of mounted file systems, by device, by RPC client and by path.
 */
#ifndef JOIN_CORE_MOUNTS_H
#define JOIN_CORE_MOUNTS_H

#include <glib.h>

#include "model/op.h"

struct mounts {
	GPtrArray *all;
	GHashTable *by_dev, *by_client;
	GHashTable *places; /* by path: where the tracer itself has them */
};

void mounts_init(struct mounts *mounts);

/* Takes in an EVENT_MOUNT. Returns false if there is no room for it. */
bool mounts_note(struct mounts *mounts, const struct event *ev);

/* Each returns NULL if it is unknown. A mount lasts as long as the table. */
const struct mount *mount_of_device(const struct mounts *mounts, uint32_t dev);
const struct mount *mount_of_client(const struct mounts *mounts, uint32_t client);

/* Goes by the text of an absolute path, and so knows nothing of symbolic links. */
const struct mount *mount_of_path(const struct mounts *mounts, const char *path, uint64_t now_ns);

void mounts_clear(struct mounts *mounts);

#endif
