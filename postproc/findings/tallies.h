/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tallies.h - the counts that findings rest on, by file, by process and for the whole capture.
 *
 * Of many files or processes, those that took least time are forgotten, and stay only in the wider
 * scopes.
 */
#ifndef FINDINGS_TALLIES_H
#define FINDINGS_TALLIES_H

#include "findings/leaders.h"
#include "summary/rows.h"

enum scope {
	SCOPE_FILE, /* or device, for the requests that have no known file */
	SCOPE_PROCESS,
	SCOPE_ALL,
	SCOPE_COUNT
};

/* Some calls or requests. For requests, ns is their share of the device's busy time. */
struct usage {
	uint64_t count, bytes, ns;
	uint64_t worst_ns, worst_id; /* the call that added most to ns; no id for requests */
};

/* What is counted once for reads and once for writes. */
struct traffic {
	struct usage calls;
	struct usage tiny_calls;
	struct usage requests; /* on the bottom devices, the journal's and metadata included */
	struct usage small_requests;
	uint64_t scattered;     /* small requests that did not follow on from a recent one */
	uint64_t small_wait_ns; /* of small, direct, synchronous calls */
};

/* Calls of one kind that waited for a device, by whether another process had filled its queue. */
struct crowding {
	struct usage quiet, crowded; /* crowded.bytes is what was ahead */
};

/* Where the latest sequential streams have got to. */
struct streams {
	uint64_t ends[4];
	unsigned next;
};

struct tally {
	struct row row;
	struct map_node path_node;
	struct map *paths; /* that path_node is in */
	enum scope scope;
	uint64_t birth;              /* breaks ties */
	struct file_id file;         /* SCOPE_FILE */
	char *path;                  /* SCOPE_FILE; NULL if unknown */
	const struct device *device; /* set if the tally is that of a device and not of a file */
	struct leaders users;        /* by time */
	bool unsure;                 /* records were lost while one of its operations ran */
	bool mapped;                 /* there were faults, whose use of readahead is not seen */

	struct traffic traffic[2]; /* by direction */
	uint64_t wait_ns;          /* all that its calls waited for devices */

	uint64_t buffered_bytes, missed_bytes;
	struct usage read_waits;
	struct usage misses; /* but for a first sequential pass with working readahead */
	uint64_t random_misses, repeated_misses;
	uint64_t readahead_bytes, readahead_used_bytes;

	uint64_t touched_bytes; /* writes, widened to whole pages */
	struct usage overhead; /* of the write requests: journal and metadata */
	struct usage throttled;
	struct usage syncs;
	uint64_t sync_parts_ns[PART_COUNT];

	struct crowding crowding[DIRECTION_NONE + 1]; /* of reads, writes and syncs */
	struct leaders culprits;
	const struct device *crowded_device;

	struct usage failed_calls, failed_requests;
	uint32_t call_error, request_error; /* the first of each */
	const struct device *failed_device;

	/* SCOPE_FILE alone keeps this, to classify the next operation. */
	struct {
		struct streams reads, requests;
		uint64_t extent, missed_bytes;
	} history;
};

struct tallies {
	struct rows scopes[SCOPE_COUNT]; /* each row is a struct tally */
	struct map paths;
	uint64_t births;
};

/* The tallies that an operation counts towards. */
struct targets {
	struct tally *all[SCOPE_COUNT];
	size_t count;
	struct tally *file; /* or NULL */
};

/* Takes zeroed tallies. */
void tallies_init(struct tallies *all);

/* Any of the last three may be NULL. device stands in for an unknown file. */
struct targets tallies_find(struct tallies *all, const struct file *file,
			    const struct device *device, const struct process *process);

void tallies_clear(struct tallies *all);

#endif
