/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * consumer.h - what statistics and writers implement to be fed a capture, in its single pass.
 */
#ifndef SELECT_CONSUMER_H
#define SELECT_CONSUMER_H

#include "base/error.h"
#include "select/source.h"

/* Any function may be NULL. Consumers are called in the order in which they were added. */
struct consumer {
	void *context;
	/* Each operation that the filters keep, a shared request narrowed to the shares kept. */
	void (*op)(void *context, const struct op *op);
	/* Each operation that they do not. */
	void (*skipped)(void *context, const struct op *op);
	/* Of those, each that they would keep if it did not end after --to. */
	void (*late)(void *context, const struct op *op);
	/* Each event that the filters keep, the header first, just after the join has seen it. */
	void (*event)(void *context, const struct event *ev);
	/*
	 * Time has reached now_ns, and the join has yet to see the event that says so. It is called
	 * for the first event, and returns the time at which it is next due.
	 */
	uint64_t (*tick)(void *context, uint64_t now_ns);
	/*
	 * Asked now and then: would the rest of the capture change nothing? If the only consumer
	 * says so, the capture ends there, and its loss is that so far.
	 */
	bool (*has_enough)(void *context);
	/* The capture has ended, and every operation has been handed over. */
	void (*finish)(void *context);
	/* Asked now and then, and after finish. Returning -1 with err set fails the run. */
	int (*check)(void *context, struct error *err);
	/* It is shown names as they were before the rewriter, and so must not write them. */
	bool real_names;
	/* It goes by what lies outside --from and --to, or by the loss so far at any time. */
	bool needs_history;
};

/* Changes names between the filters and the consumers. A result lasts until the next call. */
struct rewriter {
	void *context;
	void (*info)(void *context, struct capture_info *info);
	const struct op *(*op)(void *context, const struct op *op);
	const struct event *(*event)(void *context, const struct event *ev);
	/* Any other path or name; the caller frees the result with g_free. */
	char *(*text)(void *context, const char *text);
};

#endif
