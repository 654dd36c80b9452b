/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * group_options.c - parse --by and --group.
 */
#include "cli/group_options.h"

#include <string.h>

#include "select/grouping.h"

#define KEYS "comm, thread, user, cgroup, unit, container, mount or dir[:DEPTH]"

static int parse_key(const char *value, void *grouping, struct error *err)
{
	return grouping_set_key(grouping, value) ? 0 : error_set(err, "expected " KEYS);
}

static int parse_group(const char *value, void *field, struct error *err)
{
	const char *equals = strchr(value, '=');

	if (!equals || equals == value || !equals[1])
		return error_set(err, "expected a name and a pattern for paths, as in wal=pg_wal");
	return option_texts(value, field, err);
}

const struct option_spec group_options[] = {
	{ "by", 0, "KEY", parse_key, 0, "add up by " KEYS },
	{ "group", 0, "NAME=GLOB", parse_group, offsetof(struct grouping, named),
	  "add up the I/O of these files under this name" },
	{ 0 },
};
