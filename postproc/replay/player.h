/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * player.h - run a plan's chains on real threads, each step when it is due.
 */
#ifndef REPLAY_PLAYER_H
#define REPLAY_PLAYER_H

#include "replay/root.h"

#define PLAYER_THREAD_LIMIT 8192U

struct replayed {
	uint64_t ns;        /* from the start of the first call to the end of the last */
	uint64_t ideal_ns;  /* the same, had the replayer itself taken no time */
	uint64_t paused_ns; /* of that, on the way to the call that ended last */
};

struct player;

/*
 * Starts the threads, or refuses a plan that needs more threads, descriptors or memory than there
 * are. Borrows the plan. Either way the caller frees the player.
 */
int player_open(struct player **out, struct plan *plan, bool pauses, struct error *err);

/* Leaves each call's time and result in its step. Fails if the storage does, or fills up. */
int player_run(struct player *p, const struct root *root, struct watcher watcher,
	       struct replayed *out, struct error *err);

void player_free(struct player *p);

#endif
