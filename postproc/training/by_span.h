/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * by_span.h - make data operations of a PyTorch profile's spans, and the calls made during them.
 *
 * Only a process id and two clocks tie a profile to a capture, and a loader's workers read ahead of
 * the batch that is waited for. So whatever comes of this is inferred.
 */
#ifndef TRAINING_BY_SPAN_H
#define TRAINING_BY_SPAN_H

#include "training/kineto.h"
#include "training/path_rules.h"

struct span_settings {
	const struct kineto *profile;
	const enum data_kind *kinds; /* for each pattern that the profile was read with */
	uint32_t pid;                /* the process as the host knows it; 0 to go by the profile */
};

struct span_totals {
	uint32_t pid;             /* as the host knows it */
	uint64_t spans_outside;   /* not wholly within the capture, and left out */
	uint64_t workers;         /* processes below it that read */
	struct data_io worker_io; /* during a wait or not */

	/* Where the profile's thread ids do not name threads of the capture. */
	uint32_t assumed_tid;         /* the one thread that made calls during the spans; or 0 */
	uint64_t spans_of_any_thread; /* unsure: they may hold calls of other threads */
	uint64_t spans_of_no_thread;  /* unsure: their thread made no call, and others did */
};

struct by_span;

/* Borrows everything. A loader's calls are those on its files, if the rules name any. */
struct by_span *by_span_new(const struct span_settings *settings, const struct path_rules *rules,
			    const struct source *source, const char *scratch);

/* Returns the span that a call belongs to, which lasts as long as s; otherwise NULL. */
struct data_op *by_span_add(struct by_span *s, const struct op *op);

/* Hands over the spans. Returns -1 if the profile is of another time or process. */
int by_span_finish(struct by_span *s, struct data_sink sink, struct error *err);

/* Once finished: the serial of the span that a call belongs to, or 0. */
uint64_t by_span_owner(struct by_span *s, uint64_t call_id);

const struct span_totals *by_span_totals(const struct by_span *s);

/* Returns -1 if a temporary file has failed. */
int by_span_check(const struct by_span *s, struct error *err);

void by_span_free(struct by_span *s);

#endif
