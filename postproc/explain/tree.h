/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tree.h - a call, with everything that it caused or waited for as the steps below it.
 */
#ifndef EXPLAIN_TREE_H
#define EXPLAIN_TREE_H

#include <glib.h>

#include "model/op.h"

/* A process, without what it points to. */
struct actor {
	bool known;
	uint32_t pid;
	char comm[16];
	const struct title *title;
	const struct cgroup *cgroup;
};

enum step_kind {
	STEP_CALL,
	STEP_PAGES,
	STEP_REQUEST,
	STEP_WAIT, /* a bio that the call waited for, and that is no request of its tree */
	STEP_RPC,
	STEP_SLEEP,
	STEP_HOLDER, /* under its sleep, or under the holder that it held up in turn */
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
	uint32_t count; /* of the like steps that it stands for, from the first to the last */
	uint64_t start_ns, issue_ns, end_ns; /* issue_ns is start_ns if no queueing was seen */
	uint64_t place;                      /* a request's sector, or the offset of pages */
	uint64_t size_bytes;
	enum io_class io_class;
	enum page_op page_op;
	struct file_id file; /* of pages */

	/* Requests and waits. */
	const struct device *device;
	enum block_op block_op;
	uint32_t opf, error, requeues;
	const char *said;      /* what the device or the server said of trouble; or NULL */
	const char *procedure; /* of an RPC */
	bool merged;  /* it shares a request below with another step, which has it as a child */
	bool foreign; /* the call did not cause it */
	struct actor owner; /* known only if that is not the root's process */

	/* Sleeps and holders. */
	enum reason reason;
	uint64_t ns;          /* of the time from start_ns to end_ns */
	const char *text;     /* safe on a terminal */
	const char *function; /* the kernel's; or NULL */
};

struct tree {
	uint64_t id;
	struct actor process;
	uint32_t tid;
	bool has_file;
	struct file_id file;
	char *path; /* NULL if unknown */
	struct op_call
		call; /* without its pointers but second_path; zeroed if the root is a request */
	struct stuck stuck;
	GPtrArray *steps; /* the root first, and every step after its parent */
	GStringChunk *texts;
	GPtrArray *unmatched; /* waits, until the end shows which of them are requests here */

	/* The longest wait that had much I/O of others ahead of it; ahead.known if any had. */
	struct actor ahead;
	const struct device *ahead_device;
	uint64_t ahead_bytes;
	uint32_t ahead_count;
};

/* Takes the step, which is on the heap. parent is NULL for the root. */
static inline void tree_attach(struct tree *tree, struct step *parent, struct step *step)
{
	step->tree = tree;
	step->parent = parent;
	step->depth = parent ? parent->depth + 1 : 0;
	step->index = tree->steps->len;
	step->count = MAX(step->count, 1);
	g_ptr_array_add(tree->steps, step);
}

static inline const struct step *tree_root(const struct tree *tree)
{
	return tree->steps->pdata[0];
}

/* The reason that a request or wait gives to a call's time, once it has left the queue. */
static inline enum reason step_reason(const struct step *step)
{
	if (step->text)
		return step->reason;
	if (step->kind == STEP_RPC)
		return REASON_NETWORK;
	if (step->block_op == BLOCK_FLUSH)
		return REASON_FLUSH;
	return step->io_class == CLASS_JOURNAL ? REASON_JOURNAL : REASON_DATA;
}

static inline uint64_t step_duration_ns(const struct step *step)
{
	return step->text ? step->ns : step->end_ns - step->start_ns;
}

#endif
