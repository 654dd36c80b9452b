/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * identities.h - the tables of cgroups and of titles. Their entries last as long as the join.
 */
#ifndef JOIN_CORE_IDENTITIES_H
#define JOIN_CORE_IDENTITIES_H

#include <glib.h>

#include "model/op.h"

struct identity_table {
	GHashTable *entries;
	uint64_t refused;
};

/* Zero it. */
struct identities {
	struct identity_table cgroups, titles;
};

/* Both give NULL for a text that is NULL or empty, and for a new one when the table is full. */
const struct cgroup *identities_cgroup(struct identities *all, const char *path);
const struct title *identities_title(struct identities *all, const char *text);

void identities_clear(struct identities *all);

#endif
