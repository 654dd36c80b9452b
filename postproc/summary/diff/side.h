/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * side.h - one run, as figures under names that another run can share: never a pid or an inode.
 */
#ifndef SUMMARY_DIFF_SIDE_H
#define SUMMARY_DIFF_SIDE_H

#include "summary/stored_groups.h"
#include "summary/totals.h"

/* Each level divides the same I/O in its own way. */
enum level {
	LEVEL_CALL_ON, /* a call on like files, or in a group; only a capture has it */
	LEVEL_CALL,
	LEVEL_FILES,
	LEVEL_GROUP,
	LEVEL_DEVICE, /* a kind of request on a device */
	LEVEL_COUNT
};

struct figures {
	enum level level;
	const char *verb; /* the call or the kind of request, which is never freed; or NULL */
	char *name;       /* UTF-8, with other bytes escaped; or NULL */
	uint64_t count, bytes, ns;
	uint64_t longest_ns; /* 0 if unknown, as the squares then are */
	double squares;      /* of each one's time */
	uint64_t reasons_ns[REASON_COUNT];
	uint64_t parts_ns[PART_COUNT];
};

struct side {
	GHashTable *figures; /* a set */
	bool has[LEVEL_COUNT];
	uint64_t duration_ns;
	uint32_t reasons; /* a bit for each that it can tell */
	bool complete, has_metadata;
	uint64_t unlisted;                    /* calls that LEVEL_CALL_ON had no room for */
	char *host, *start_time, *grouped_by; /* any may be NULL */

	const struct grouping *by; /* or NULL */
	GString *scratch, *escaped;
};

/* Borrows by. The caller frees the side. */
struct side *side_new(const struct grouping *by);

/* For a capture: a consumer, and then the finished totals of the same operations. */
struct consumer side_consumer(struct side *side);
void side_add_totals(struct side *side, const struct totals *t);

/* For a stored summary, whose groups are those to compare. */
int side_add_summary(struct side *side, const struct summary_file *file, struct error *err);

/* Those of the same level, verb and name; or NULL. */
const struct figures *side_find(const struct side *side, const struct figures *like);

/* The sums of one level. */
struct figures side_total(const struct side *side, enum level level);

void side_free(struct side *side);

#endif
