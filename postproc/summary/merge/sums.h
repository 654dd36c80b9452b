/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sums.h - add one object of a summary to another, each member by its own rule.
 *
 * A sum is a JSON object with the members that its shape names, in that order. As a rule, a member
 * that is null in any addend is null in the sum, since a partial total would pass for the whole.
 */
#ifndef SUMMARY_MERGE_SUMS_H
#define SUMMARY_MERGE_SUMS_H

#include "base/histogram.h"
#include "base/json_split.h"

enum sum_rule {
	SUM_ADD,
	SUM_KNOWN, /* adds what is not null: a rank may know only a part of a file's row */
	SUM_MAX,
	SUM_ALL,    /* booleans */
	SUM_ANY,    /* booleans, which may be absent */
	SUM_SAME,   /* kept while all agree */
	SUM_COMMON, /* the words that every array has */
	SUM_STAT,   /* in the sum, an index for sums_histogram */
	SUM_OBJECT, /* of the given shape */
	SUM_MAP,    /* an object with any keys, and values of the given shape */
};

/* A shape is a list of these that ends with one that has no keys. */
struct shape {
	const char *const *keys; /* ends with NULL */
	enum sum_rule rule;
	const struct shape *shape;
};

extern const struct shape summary_shape[], device_shape[], process_shape[], file_shape[],
	data_set_shape[];

/* Zero it. */
struct sums {
	GArray *histograms;
	uint64_t buckets;
};

/* Returns -1, naming the member, if the addend is not of the shape or a total outgrows 2^63. */
int sums_add(struct sums *s, const struct shape *shape, json_t *sum, const json_t *addend,
	     struct error *err);

const struct histogram *sums_histogram(const struct sums *s, const json_t *stat);

/* A member as a count; 0 if it is anything else. */
uint64_t sums_count(const json_t *object, const char *key);

bool is_plain_key(const char *key);

void sums_clear(struct sums *s);

#endif
