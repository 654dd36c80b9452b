/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_verdict.h - the rules that a graph's consumers need kept, and a count of their breaches.
 */
#ifndef CHAKRA_ET_VERDICT_H
#define CHAKRA_ET_VERDICT_H

#include <stdbool.h>
#include <stdint.h>

#include "chakra/critical_path.h"

#define CHECK_NODE_LIMIT 50000000U
#define CHECK_EDGE_LIMIT 200000000U
#define CHECK_EXAMPLES 3U

enum et_rule {
	RULE_EMPTY,
	RULE_UTF8,
	RULE_REPEATED_ID,
	RULE_DANGLING_CTRL,
	RULE_DANGLING_DATA,
	RULE_REPEATED_EDGE,
	RULE_CYCLE,
	RULE_UNORDERED,
	RULE_FAR_EDGE,
	RULE_ASTRA_TYPE,
	RULE_ASTRA_SIZE,
	RULE_ASTRA_COMPRESSED,

	/* The rest are warnings. */
	RULE_WARNINGS,
	RULE_CTRL_ONLY = RULE_WARNINGS,
	RULE_COMPRESSED,
	RULE_MANY_NODES,
	RULE_ATTRIBUTE_TYPE,
	RULE_UNKNOWN_VALUE,
	RULE_NO_PATH,
	RULE_NO_SIZE,
	RULE_NO_DEVICE,
	RULE_NO_DURATIONS,
	RULE_TORCH_ATTRIBUTE,
	RULE_ASTRA_WIDE,
	RULE_ASTRA_ALONE,
	RULE_COUNT
};

struct rule_text {
	const char *name;        /* one word */
	const char *breach;      /* what is wrong */
	const char *consequence; /* who fails, and how */
};

const struct rule_text *et_rule_text(enum et_rule rule);

struct breach {
	uint64_t count;
	char *examples[CHECK_EXAMPLES]; /* the first; they hold no text from the file */
};

/* Zero it, and set astra_sim. */
struct et_verdict {
	bool astra_sim; /* the graph is meant for it */
	uint64_t nodes, edges;
	uint64_t foreign_nodes; /* of types that ASTRA-sim does not know */
	struct breach breaches[RULE_COUNT];
	bool timed;                /* it is of that profile */
	struct critical_path path; /* empty if there is a cycle */
};

/* Counts a breach. The example is formatted only if it is one of the first. */
void et_verdict_add(struct et_verdict *v, enum et_rule rule, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

void et_verdict_clear(struct et_verdict *v);

#endif
