/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tracks.h - the files whose calls are being gathered, and the data operations that they make up.
 *
 * A track is one writing of a file, by anyone, or one reading of it by one process. It keeps its
 * own figures until it is retired, since a rename or a new pass may yet move it to another
 * operation, and a sync or writeback may come long after its last call. An operation is finished
 * when all its tracks are.
 */
#ifndef TRAINING_TRACKS_H
#define TRAINING_TRACKS_H

#include "base/disk_array.h"
#include "base/list.h"
#include "training/file_sync.h"
#include "training/path_rules.h"

/* A pause of this length ends a data operation. */
#define DATA_IDLE_NS 30000000000ULL

/* Each sort of track has a limit of its own, so that a data loader cannot crowd a checkpoint out.
 */
enum track_sort {
	TRACK_WRITTEN = 1 << 0,
	TRACK_MATCHED = 1 << 1,
	TRACK_SORTS = 4
};

struct track {
	struct map_node by_file, by_path;
	struct list lru;
	unsigned sort;
	struct list renamed; /* while a rename of it is not synced */
	uint64_t serial;
	struct file_id file;
	uint64_t reader; /* the process's serial; 0 if the track is of writes */
	uint32_t pid;
	char *path;          /* NULL if unknown */
	struct group *group; /* NULL until it has moved data under a name that matches */
	bool active;         /* it has more than an open and a close */
	bool open, unsure;
	bool replaced; /* another track has taken its file or its name */
	uint64_t start_ns, end_ns;
	struct data_io io;

	/* Until a read or a write tells whose they are. */
	uint64_t open_id, close_id;
	bool for_writing, truncated;

	uint64_t first_offset;
	struct file_sync sync;
	struct data_op *span; /* a checkpoint's span in which it was written */

	/* Of training data. A file that stays open is cut into a track for each pass. */
	struct corpus *corpus;
	struct list on_trial; /* while it may yet go to the next pass */
	uint64_t loader;      /* the serial of the reader, or of its parent if it is a worker */
	uint64_t opening;     /* the serial of the track that it was first cut from, or its own */
	uint64_t pass;
	bool has_read;
	bool continues; /* its operation has the track that it was cut from */
};

/* Zero it, set the first members and call tracks_init. */
struct tracks {
	const struct path_rules *rules;
	struct data_sink sink;
	struct loss *loss;
	struct disk_array *operations; /* for a track's serial, its operation's; may be NULL */

	struct map by_file, by_path;
	struct list lru[TRACK_SORTS];
	size_t counts[TRACK_SORTS];
	struct list renamed;
	GHashTable *directories, *corpora;
	size_t reads_seen;
	uint64_t track_serial, group_serial, corpus_serial;
};

void tracks_init(struct tracks *all);

struct track *tracks_find(const struct tracks *all, const struct file_id *file, uint64_t reader);

/* Starts a track, without a name, for an operation's file, in place of any that it had. */
struct track *tracks_add(struct tracks *all, const struct op *op, uint64_t reader);

/* Notes a call that the track has taken. */
void tracks_touch(struct tracks *all, struct track *t, uint64_t now_ns);

/* Gives a track a name. With move, it also goes to the operation for that name, if it matches. */
void tracks_name(struct tracks *all, struct track *t, const char *path, uint64_t now_ns, bool move);

/* Returns the track that a read or a fault belongs to: t, or one cut from it for another pass. */
struct track *tracks_read(struct tracks *all, struct track *t, const struct op *op);

/* Says whether a track is part of a checkpoint, or may yet be. */
bool track_needs_sync(const struct track *t);

/* Returns the tracks of writes, oldest first, in an array for the caller to free. */
GPtrArray *tracks_written(const struct tracks *all);

void tracks_retire(struct tracks *all, struct track *t);

/* Retires the least recently used tracks that are over the limits. */
void tracks_trim(struct tracks *all);

/* Retires every track. */
void tracks_clear(struct tracks *all);

#endif
