/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * trees.h - keep the slowest calls, each with everything that it caused or waited for.
 *
 * A call comes before what it caused, so the slowest so far are held, and later operations are hung
 * on them. In a capture without calls the roots are requests. Memory follows the number of trees.
 */
#ifndef EXPLAIN_TREES_H
#define EXPLAIN_TREES_H

#include <glib.h>

#include "base/map.h"
#include "select/consumer.h"

#define TREES_LIMIT 1000U

struct tree_choice {
	size_t count;   /* at most TREES_LIMIT */
	uint64_t id;    /* only this one; 0 for any */
	uint64_t at_ns; /* only those in progress then; TIME_UNKNOWN for any */
};

/* A process, without what it points to. */
struct actor {
	bool known;
	uint32_t pid;
	char comm[16];
};

enum step_kind {
	STEP_CALL,
	STEP_PAGES,
	STEP_REQUEST,
	STEP_WAIT, /* a bio that the call waited for, and that is no request of its tree */
};

struct step {
	struct map_node node; /* under its operation's id */
	struct tree *tree;
	struct step *parent; /* NULL for the root */
	uint32_t index, depth;
	uint64_t dropped; /* children for which the tree had no room */

	enum step_kind kind;
	enum link link;
	bool incomplete, unsure;
	uint64_t start_ns, issue_ns, end_ns; /* issue_ns is start_ns if no queueing was seen */
	uint64_t place;                      /* a request's sector, or the offset of pages */
	uint64_t size_bytes;
	enum io_class io_class;
	enum page_op page_op;

	/* Requests and waits. */
	const struct device *device;
	enum block_op block_op;
	uint32_t opf, error, requeues;
	bool merged;  /* it shares a request below with another step, which has it as a child */
	bool foreign; /* the call did not cause it */
	struct actor owner; /* known only if that is not the root's process */
};

struct tree {
	uint64_t id;
	struct actor process;
	uint32_t tid;
	bool has_file;
	struct file_id file;
	char *path;          /* NULL if unknown */
	struct op_call call; /* without its pointers; zeroed if the root is a request */
	struct stuck stuck;
	GPtrArray *steps;     /* the root first, and every step after its parent */
	GPtrArray *unmatched; /* waits, until the end shows which of them are requests here */

	/* The longest wait that had much I/O of others ahead of it; ahead.known if any had. */
	struct actor ahead;
	const struct device *ahead_device;
	uint64_t ahead_bytes;
	uint32_t ahead_count;
};

struct trees;

struct trees *trees_new(const struct source *source, struct tree_choice choice);

struct consumer trees_consumer(struct trees *t);

/* Of struct tree, the longest first. Valid once the capture has ended. */
const GPtrArray *trees_list(const struct trees *t);

void trees_free(struct trees *t);

static inline const struct step *tree_root(const struct tree *tree)
{
	return tree->steps->pdata[0];
}

/* The reason that a request or wait gives to a call's time, once it has left the queue. */
static inline enum reason step_reason(const struct step *step)
{
	if (step->block_op == BLOCK_FLUSH)
		return REASON_FLUSH;
	return step->io_class == CLASS_JOURNAL ? REASON_JOURNAL : REASON_DATA;
}

static inline uint64_t step_duration_ns(const struct step *step)
{
	return step->end_ns - step->start_ns;
}

#endif
