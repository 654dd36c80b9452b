/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * event.c - the names and topics of events, and the names of the values in them.
 */
#include "model/event.h"

#include <glib.h>

#include "base/alloc.h"

#define EVENT_INFO(id, name, topic) [EVENT_##id] = { name, TOPIC_##topic },
static const struct {
	const char *name;
	enum event_topic topic;
} event_infos[] = { EVENT_TABLE(EVENT_INFO) };

enum event_topic event_topic(enum event_kind kind)
{
	return event_infos[kind].topic;
}

const char *event_name(enum event_kind kind)
{
	return event_infos[kind].name;
}

const char *file_type_name(enum file_type type)
{
	static const char *const names[] = {
		[FILE_REGULAR] = "regular",
		[FILE_DIRECTORY] = "directory",
		[FILE_BLOCK_DEVICE] = "block_device",
	};
	_Static_assert(ARRAY_SIZE(names) == FILE_TYPE_COUNT, "each needs a name");

	return names[type];
}

const char *page_op_name(enum page_op op)
{
	static const char *const names[] = {
		[PAGE_ADD] = "add_to_cache",
		[PAGE_DELETE] = "delete_from_cache",
		[PAGE_DIRTY] = "dirty",
		[PAGE_READAHEAD_SYNC] = "readahead_sync",
		[PAGE_READAHEAD_ASYNC] = "readahead_async",
		[PAGE_FAULT] = "fault",
	};
	_Static_assert(ARRAY_SIZE(names) == PAGE_OP_COUNT, "each needs a name");

	return names[op];
}

const char *bio_owner_name(enum bio_owner owner)
{
	static const char *const names[] = {
		[OWNER_UNKNOWN] = "unknown", [OWNER_CACHE] = "cache", [OWNER_USER] = "user",
		[OWNER_KERNEL] = "kernel",   [OWNER_SWAP] = "swap",   [OWNER_LOG] = "log",
	};
	_Static_assert(ARRAY_SIZE(names) == OWNER_COUNT, "each needs a name");

	return names[owner];
}

const char *reclaim_name(enum reclaim reclaim)
{
	static const char *const names[] = {
		[RECLAIM_NONE] = "none",
		[RECLAIM_HOST] = "host",
		[RECLAIM_CGROUP] = "cgroup",
		[RECLAIM_COMPACTION] = "compaction",
	};
	_Static_assert(ARRAY_SIZE(names) == RECLAIM_COUNT, "each needs a name");

	return names[reclaim];
}

void rpc_request_name(struct rpc_request *request, const char *procedure)
{
	g_strlcpy(request->procedure, *procedure ? procedure : "NULL", sizeof(request->procedure));
	g_strcanon(request->procedure, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
}
