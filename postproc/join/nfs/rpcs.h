/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rpcs.h - follow the NFS client's RPCs, and say whose each is and who waits for it.
 */
#ifndef JOIN_NFS_RPCS_H
#define JOIN_NFS_RPCS_H

#include "join/task/task.h"

struct rpcs {
	struct tasks *tasks;
	struct map by_id;
	struct list all;       /* oldest first */
	struct vec replied_ns; /* when each mount last had a reply, by its index plus 1 */
	bool ends_are_seen;    /* so one that has no reply is still waiting for it */
};

/* Takes a zeroed table. */
void rpcs_init(struct rpcs *r, struct tasks *tasks);

/* Each takes the event of its name. */
void rpc_on_begin(struct rpcs *r, const struct event *ev);
void rpc_on_reply(struct rpcs *r, const struct event *ev);
void rpc_on_end(struct rpcs *r, const struct event *ev);

/* Gives the oldest up until `keep` are left. Returns how many that were. */
uint64_t rpcs_abandon_oldest(struct rpcs *r, uint32_t keep);

/* When the oldest in flight began, or TIME_UNKNOWN. */
uint64_t rpcs_oldest_ns(const struct rpcs *r);

void rpcs_clear(struct rpcs *r);

#endif
