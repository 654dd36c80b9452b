/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * kinds.h - the table of the kinds of finding, and what a finding holds.
 *
 * stap2chakra(1) states each kind's rule.
 */
#ifndef FINDINGS_KINDS_H
#define FINDINGS_KINDS_H

#include "findings/hang_evidence.h"
#include "findings/tallies.h"
#include "training/data_ops.h"

/* What is listed first, whatever it cost. */
enum urgency {
	URGENCY_BY_COST = 0,
	URGENCY_ERROR = 1,
	URGENCY_ERROR_IN_CALL = 2, /* a program saw it */
	URGENCY_STUCK = 3,
	URGENCY_SILENCE = 4, /* which is why others are stuck */
};

/* clang-format off */
/*
 * Identifier, name, function, the reason whose stalls it tells of (CPU for none), title, and the
 * word that joins the title to a file.
 *
 * rules.c, wording.c and advice.c each have a static function of that name, for the rule, the
 * evidence and what to try, and none of them compiles without it.
 */
#define FINDING_TABLE(ROW) \
	ROW(STUCK, "stuck", stuck, CPU, "Stuck", "on") \
	ROW(ERRORS, "io-errors", errors, CPU, "I/O errors", "on") \
	ROW(UNSYNCED, "unsynced-checkpoint", unsynced, CPU, "A checkpoint was never synced", "") \
	ROW(SILENT_SERVER, "silent-server", silent_server, CPU, "A server did not answer RPCs", \
	    "for") \
	ROW(CONTENTION, "contention", contention, CPU, "Calls", "on") \
	ROW(THROTTLING, "dirty-throttling", throttling, DIRTY_LIMIT, \
	    "Dirty-page throttling of writes", "to") \
	ROW(LOCK, "lock", stall, LOCK, "Lock waits", "on") \
	ROW(FROZEN, "frozen", stall, FROZEN, "A freeze stopped calls", "on") \
	ROW(JOURNAL_STALL, "journal-stall", stall, JOURNAL, "The journal held up calls", "on") \
	ROW(PAGE_WRITEBACK, "page-writeback", stall, PAGE_WRITEBACK, \
	    "Pages under writeback held up calls", "on") \
	ROW(QUEUE, "queueing", stall, QUEUED, "Queueing of I/O", "for") \
	ROW(SLOW_DEVICE, "slow-device", stall, DATA, "Slow I/O", "for") \
	ROW(IO_LIMIT, "io-limit", stall, IO_LIMIT, "A cgroup's limit held back I/O", "for") \
	ROW(RECLAIM, "reclaim", stall, RECLAIM, "A lack of memory held up calls", "on") \
	ROW(CPU_WAIT, "cpu-wait", stall, CPU_WAIT, "Waits for a CPU in calls", "on") \
	ROW(SERVER, "slow-server", stall, NETWORK, "Waits for a server in calls", "on") \
	ROW(RETRANSMISSIONS, "retransmissions", retransmissions, CPU, "RPCs were sent again", \
	    "for") \
	ROW(REVALIDATIONS, "revalidation-storm", revalidations, CPU, \
	    "A storm of revalidations", "of") \
	ROW(METADATA_STORM, "metadata-storm", storm, CPU, "A storm of metadata calls", "on") \
	ROW(FAILED_LOOKUPS, "failed-lookups", storm, CPU, "A storm of failed lookups", "on") \
	ROW(DAEMON, "slow-fuse", stall, FUSE, "Waits for a FUSE daemon in calls", "on") \
	ROW(SYNC_JOURNAL, "sync-journal", slow_syncs, CPU, "Journal commits dominate syncs", "of") \
	ROW(SYNC_FLUSH, "sync-flush", slow_syncs, CPU, "Device flushes dominate syncs", "of") \
	ROW(WASTED_READAHEAD, "wasted-readahead", wasted_readahead, CPU, "Wasted readahead", "on") \
	ROW(READ_AMPLIFICATION, "read-amplification", read_amplification, CPU, \
	    "Read amplification", "on") \
	ROW(CACHE_MISSES, "cache-misses", cache_misses, CPU, "Cache misses", "on") \
	ROW(MAJOR_FAULTS, "major-faults", major_faults, CPU, "Major faults", "on") \
	ROW(WRITE_AMPLIFICATION, "write-amplification", write_amplification, CPU, \
	    "Write amplification", "on") \
	ROW(SMALL_READS, "small-requests", small_requests, CPU, "Many small read requests", "for") \
	ROW(SMALL_WRITES, "small-requests", small_requests, CPU, \
	    "Many small write requests", "for") \
	ROW(TINY_READS, "tiny-calls", tiny_calls, CPU, "Many tiny reads", "of") \
	ROW(TINY_WRITES, "tiny-calls", tiny_calls, CPU, "Many tiny writes", "to")
/* clang-format on */

#define FINDING_NUMBER(id, ...) FINDING_##id,
enum finding_kind {
	FINDING_TABLE(FINDING_NUMBER)
};

#define FINDING_KIND_COUNT TABLE_ROWS(FINDING_TABLE)

/* For an array of one of those functions, by kind. */
#define FINDING_FUNCTION(id, name, function, ...) [FINDING_##id] = function,

enum doubt {
	DOUBT_NONE,
	DOUBT_LOSS,        /* records that bear on it were lost */
	DOUBT_NO_BASELINE, /* the calls were never seen without the other process */
	DOUBT_UNSEEN_USE,  /* the readahead may have been used in ways that the capture lacks */
	DOUBT_UNSEEN_END,  /* the operation may have ended */
};

/* It borrows from the evidence. Any pointer may be NULL. */
struct finding {
	enum finding_kind kind;
	const struct tally *tally;    /* its evidence, but for the next two kinds */
	const struct hang *hang;      /* FINDING_STUCK */
	const struct data_set *saves; /* FINDING_UNSYNCED, */
	const struct data_op *save;   /* with the latest of them that is not durable */
	enum urgency urgency;
	uint64_t cost_ns;
	const char *reason;  /* the name of the reason that most of the cost has */
	uint64_t example_id; /* of an operation that examples.c knows of; 0 if there is none */
	enum doubt doubt;
	size_t like_it; /* further files or processes, whose findings are in its cost */

	/* Its subject. */
	const char *path;
	const struct device *device;
	const struct leaders *users; /* by the time that it is about */
	const struct leader *user;   /* the process, or kernel thread, with half of that */
	bool by_kernel;              /* user is a kernel thread */

	/* What the rule worked out, beyond the tally. */
	const struct traffic *traffic; /* of the direction that it is about */
	const struct slow_syncs *syncs;
	const struct stall *stall;
	const struct storm *storm;
	uint64_t asked_bytes, moved_bytes; /* amplification, and readahead used and read */
	uint64_t added_bytes;              /* of moved_bytes: by a stacked device */
	struct usage quiet, crowded;       /* contention: the calls compared */
	const struct leaders *culprits;    /* those that were ahead, or held an obstacle */
	const struct leader *culprit;      /* the first of them, which may be a kernel thread */
};

/* Whether most of the waits for reads that it rests on were those of faults. */
static inline bool finding_is_of_faults(const struct finding *f)
{
	return f->tally->fault_misses.count > f->tally->read_waits.count / 2;
}

#endif
