/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_ops.h - find a capture's data operations, add them up, and keep the longest.
 */
#ifndef TRAINING_DATA_OPS_H
#define TRAINING_DATA_OPS_H

#include "base/histogram.h"
#include "training/by_span.h"

#define DATA_OPS_LISTED 10000U

/* The operations of one kind, grouping and direction. */
struct data_set {
	enum data_kind kind;
	enum data_grouping grouping;
	bool writes;
	struct histogram duration_ns; /* its count is theirs */
	struct data_io io;
	uint64_t unsynced, durability_unknown, unsure;
	uint64_t storage_overlap_ns, device_overlap_ns;
	GPtrArray *listed; /* of struct data_op; once finished, by their start */
};

#define DATA_SET_COUNT ((size_t)DATA_KIND_COUNT * GROUPING_COUNT * 2)

struct data_settings {
	struct path_rules rules;
	struct span_settings spans;      /* without a profile, there are none */
	const struct rewriter *rewriter; /* for the operations' names; may be NULL */
	const char *scratch;             /* the directory for temporary files */
	struct data_sink sink; /* may be empty; if not, calls' owners are remembered for it */
};

struct data_ops {
	struct data_set sets[DATA_SET_COUNT];
	const struct kineto *profile;          /* or NULL */
	const struct span_totals *span_totals; /* likewise */
	uint64_t unseen_files;                 /* as by_path_unseen_files gives */
	struct data_state *state;
};

/* Copies the settings, and borrows what they point to. The caller frees the result. */
struct data_ops *data_ops_new(const struct data_settings *settings, const struct source *source);

struct consumer data_ops_consumer(struct data_ops *d);

/* After the capture has ended. Returns -1 if the profile does not go with it. */
int data_ops_finish(struct data_ops *d, struct error *err);

/* Once finished: the serial of the operation that a call belongs to, or 0. */
uint64_t data_ops_owner(const struct data_ops *d, enum data_grouping grouping, uint64_t call_id);

/* Returns -1 if a temporary file has failed, so that figures or owners may be wrong. */
int data_ops_check(const struct data_ops *d, struct error *err);

void data_ops_free(struct data_ops *d);

#endif
