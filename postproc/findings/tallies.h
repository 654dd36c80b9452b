/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tallies.h - the counts that findings rest on, by file, by process and for the whole capture.
 *
 * Of many files or processes, those that took least time are forgotten, and stay only in the wider
 * scopes.
 */
#ifndef FINDINGS_TALLIES_H
#define FINDINGS_TALLIES_H

#include "findings/crowding.h"
#include "findings/directories.h"
#include "findings/stalls.h"
#include "summary/rows.h"

#define SMALL_REQUEST_BYTES 16384U /* at most */

enum scope {
	SCOPE_FILE, /* or device, for the requests that have no known file */
	SCOPE_PROCESS,
	SCOPE_ALL,
	SCOPE_COUNT
};

/* Of the small requests of one direction. */
struct small_requests {
	struct usage all;
	uint64_t scattered;             /* did not follow on from a recent one */
	uint64_t cached;                /* moved pages of the page cache */
	uint64_t latency_ns, queued_ns; /* added up, though they overlap */
	struct usage direct_waits;      /* of small, direct, synchronous calls */
};

/* A request that is alone in flight also takes a moment to be issued. */
static inline bool small_requests_queue_is_full(const struct small_requests *small)
{
	return small->queued_ns > small->latency_ns / 3 &&
	       small->latency_ns > small->all.ns / 2 * 3;
}

/* What is counted once for reads and once for writes. */
struct traffic {
	struct usage calls;
	struct usage tiny_calls;
	uint64_t scattered_tiny_calls;
	/* On the bottom devices, for the processes that made those calls; overhead included. */
	struct usage requests;
	/* Beside those: what stacked devices added to them, in either direction. */
	struct usage added;
	const struct device *added_by; /* the one that added most, by a majority vote */
	uint64_t added_lead_bytes;
	uint64_t request_count; /* of all, whoever made them */
	struct small_requests small;
};

/* Syncs and synchronous writes in each of which one reason took more time than any other. */
struct slow_syncs {
	struct usage calls;
	uint64_t reasons_ns[REASON_COUNT];
	/* Each call is in one of these at most. */
	uint64_t of_directories, of_file_systems, first_of_file, data_only;
};

/* Many calls about names. Their time leaves out any stalls, which have findings of their own. */
struct storm {
	struct usage calls;
	uint64_t reasons_ns[REASON_COUNT];
	struct directories directories;
	enum call commonest; /* by a majority vote */
	uint64_t lead;
};

struct rpc_tally {
	struct usage all; /* that were answered */
	uint64_t round_trip_ns, backlog_ns;
	struct usage revalidations;
	struct usage resent; /* with the time before their last transmission */
	uint64_t retransmissions;
	struct usage unanswered; /* with the time for which their server was silent */
	uint64_t unended;
	bool may_have_ended;
	struct leaders users;

	/* The slowest. */
	uint64_t worst_ns, worst_start_ns;
	char worst_procedure[PROCEDURE_BYTES];
	char *server; /* NULL if unknown */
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
	char *path;                  /* SCOPE_FILE: at its latest I/O; NULL if unknown */
	const char *container;       /* in whose own tree that is; or NULL */
	const struct device *device; /* set if the tally is that of a device and not of a file */
	const struct device *disk;   /* that its requests went to, unless several_disks */
	bool several_disks;
	struct leaders users; /* by time */
	bool unsure;          /* records were lost while one of its operations ran */
	bool mapped;          /* there were faults, whose use of readahead is not seen */

	struct traffic traffic[2]; /* by direction */
	uint64_t wait_ns;          /* all that its calls waited for devices */

	uint64_t buffered_bytes, missed_bytes;
	struct usage read_waits;
	struct usage misses; /* but for a first sequential pass with working readahead */
	uint64_t random_misses, repeated_misses, opening_misses; /* the last at a file's start */
	uint64_t readahead_bytes, readahead_used_bytes;
	struct leaders readers_ahead; /* by bytes */
	struct usage other_reads;     /* beside traffic's requests: for faults, and from servers */
	struct usage faults;          /* that were timed */
	struct usage fault_misses;    /* of those, the ones in data that nothing had read ahead */

	uint64_t touched_bytes; /* writes, widened to whole pages */
	struct usage overhead;  /* of the write requests: journal and metadata */
	struct usage throttled;
	struct usage syncs;
	uint64_t sync_data_ns; /* their waits for data, queued or not */
	struct slow_syncs journal_syncs, flush_syncs;

	struct crowding crowding[DIRECTION_NONE + 1]; /* of reads, writes and syncs */

	struct stalls stalls;
	struct storm metadata, failed_lookups; /* not in SCOPE_FILE */
	struct rpc_tally rpcs;

	struct usage failed_calls, failed_requests;
	uint32_t call_error, request_error; /* the first of each */
	const struct device *failed_device;
	bool write_failed;
	struct usage retried_requests; /* that succeeded after a command had gone wrong */
	const struct device *troubled_device;
	struct command_result trouble; /* the first of a request that failed; or else of any */

	/* SCOPE_FILE alone keeps this, to classify the next operation. */
	struct {
		struct streams calls[2], requests;
		uint64_t extent, missed_bytes;
		bool synced;
	} history;
};

static inline void tally_add_readahead(struct tally *t, const struct process *process,
				       uint64_t bytes)
{
	t->readahead_bytes += bytes;
	if (bytes)
		leaders_add(&t->readers_ahead, process, bytes);
}

static inline uint64_t tally_unused_readahead(const struct tally *t)
{
	return t->readahead_bytes - MIN(t->readahead_bytes, t->readahead_used_bytes);
}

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

/*
 * Any of the last three may be NULL. device stands in for an unknown file. A file's tally keeps its
 * name until tallies_name gives it another.
 */
struct targets tallies_find(struct tallies *all, const struct file *file,
			    const struct device *device, const struct process *process);

/* Gives a file's tally the name under which I/O was just done. Either may be NULL. */
void tallies_name(struct tally *file, const char *path);

/* Returns NULL if the process has no tally. */
const struct tally *tallies_of_process(const struct tallies *all, const struct process *process);

/*
 * Says whether a transfer begins where a recent one ended, or up to `overlap` before, and remembers
 * where it ends.
 */
bool streams_follow(struct streams *s, uint64_t offset, uint64_t size, uint64_t overlap);

void tallies_clear(struct tallies *all);

#endif
