/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * time_index.h - what pack learns in its one pass, so that a later one can leave most out.
 *
 * It stands in a skippable zstd frame at the file's end. It is a cache of what this program makes
 * of the capture, so one that is damaged, or of another version, is simply not used.
 */
#ifndef INPUT_PACKED_TIME_INDEX_H
#define INPUT_PACKED_TIME_INDEX_H

#include "input/capture/record.h"

/* In these structures every member is a uint64_t, and times count from the capture's start. */

/* A watermark at which reading can begin. The first stands for the capture's start. */
struct checkpoint {
	uint64_t time_ns;
	uint64_t position; /* no frame before it, in the unpacked file, has a later record */
	uint64_t first_state, state_count; /* where each stream is */
	uint64_t last_id, event_count;     /* the join's */
	uint64_t oldest_ns;                /* when the oldest thing in flight began */
	uint64_t oldest_lock_ns;           /* the same, waits for file locks included */

	/* How far back the time up to the next checkpoint reaches. */
	uint64_t needs_ns; /* for the starts of calls that end in it, and for the join's guesses */
	uint64_t names_ns; /* for a name that the index lacks */
	uint64_t readahead_ns; /* for pages that are read for the first time */
};

/* An operation that took its id long after the time from which a reader would have seen it. */
struct straggler {
	uint64_t id, time_ns;
};

struct stored_name {
	uint64_t sent_ns;      /* for the first time */
	uint64_t used_ns;      /* the last checkpoint after which it is used */
	uint64_t offset, size; /* of its records */
};

struct index_head {
	uint64_t capture_id;
	uint64_t start_ns; /* monotonic */
	uint64_t chunk_bytes;
	uint64_t spare_cpu; /* higher than any that the capture has */

	/* At the end of a whole pass. */
	uint64_t end_ns, events, layers, hooks;
	struct loss loss;
};

struct time_index {
	struct index_head head;
	GArray *offsets; /* uint64_t: of each chunk in the file, and then of the index */
	GArray *checkpoints, *states, *stragglers, *names; /* each in order of time */
	GByteArray *name_records;
};

struct time_index *time_index_new(void);

/* Returns the skippable frame, for the caller to unref. */
GByteArray *time_index_encode(const struct time_index *index);

/*
 * Returns the index of a file that is not live, for the caller to free, or NULL. *damaged then says
 * whether the file ends as if it had one.
 */
struct time_index *time_index_read(const struct stream *file, uint64_t capture_id, bool *damaged);

static inline struct checkpoint *checkpoint_at(const struct time_index *index, size_t number)
{
	return &g_array_index(index->checkpoints, struct checkpoint, number);
}

static inline struct cpu_state *checkpoint_states(const struct time_index *index,
						  const struct checkpoint *point)
{
	return &g_array_index(index->states, struct cpu_state, point->first_state);
}

/* The number of the last checkpoint at or before this time. */
size_t checkpoint_before(const struct time_index *index, uint64_t time_ns);

void time_index_free(struct time_index *index);

#endif
