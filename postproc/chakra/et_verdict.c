/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_verdict.c - what each rule is called, and who fails without it.
 */
#include "chakra/et_verdict.h"

#include <glib.h>

#define LINTER "a storage-aware linter objects"

static const struct rule_text rule_texts[] = {
	[RULE_EMPTY] = { "empty", "there is no node", "the feeders and ASTRA-sim stall or crash" },
	[RULE_UTF8] = { "utf8", "a string is not valid UTF-8",
			"the jsonizer ends, and feeder v1 drops the rest of the file" },
	[RULE_REPEATED_ID] = { "repeated-id", "two nodes have one id",
			       "the feeders lose one of them" },
	[RULE_DANGLING_CTRL] = { "dangling-ctrl-dep", "ctrl_deps names a node that does not exist",
				 "feeder v3, and so ASTRA-sim, stalls or crashes" },
	[RULE_DANGLING_DATA] = { "dangling-data-dep", "data_deps names a node that does not exist",
				 "feeders v1 and v3, and so ASTRA-sim, stall or crash" },
	[RULE_REPEATED_EDGE] = { "repeated-dep", "a list has an id twice",
				 "a feeder may stall, or issue the node twice" },
	[RULE_CYCLE] = { "cycle", "ctrl_deps and data_deps form a cycle",
			 "ASTRA-sim exits with status 0 and too short a time" },
	[RULE_UNORDERED] = { "unordered", "a node has ctrl_deps and no data_deps",
			     "feeder v1 ignores ctrl_deps, and issues it at once" },
	[RULE_FAR_EDGE] = { "far-data-dep", "data_deps reaches back over a million nodes",
			    "feeder v1 stalls; keep such an edge in ctrl_deps" },
	[RULE_ASTRA_TYPE] = { "node-type", "a node is not of a type from 0 to 7",
			      "ASTRA-sim exits; convert with --profile astra-sim" },
	[RULE_ASTRA_SIZE] = { "tensor-size", "a memory node has no uint64 tensor_size",
			      "ASTRA-sim aborts" },
	[RULE_ASTRA_COMPRESSED] = { "compressed", "the file is compressed", "ASTRA-sim aborts" },
	[RULE_CTRL_ONLY] = { "ctrl-only", "a node in ctrl_deps is not in data_deps",
			     "feeder v1 ignores it, and may issue the two out of order" },
	[RULE_COMPRESSED] = { "compressed", "the file is compressed",
			      "feeder v3 and ASTRA-sim abort; Python and feeder v1 read gzip" },
	[RULE_MANY_NODES] = { "many-nodes", "there are very many nodes",
			      "the feeders take about 1.3 KB of memory for each" },
	[RULE_ATTRIBUTE_TYPE] = { "attribute-type",
				  "an attribute is not of the type that feeders read",
				  "feeder v1 takes it for 0 or empty; feeder v3 converts integers, "
				  "and throws on the rest" },
	[RULE_UNKNOWN_VALUE] = { "unknown-value", "a storage or data node lacks its type", LINTER },
	[RULE_NO_PATH] = { "no-path", "an open has no path", LINTER },
	[RULE_NO_SIZE] = { "zero-size", "a transfer has a size of 0", LINTER },
	[RULE_NO_DEVICE] = { "no-device", "a block operation has no device", LINTER },
	[RULE_NO_DURATIONS] = { "zero-durations", "most storage nodes take no time", LINTER },
	[RULE_TORCH_ATTRIBUTE] = { "pytorch-attribute", "a storage node has a tid or rf_id",
				   "a storage-aware linter takes the graph for PyTorch's" },
	[RULE_ASTRA_WIDE] = { "wide", "many nodes are ready at once",
			      "ASTRA-sim takes quadratic time" },
	[RULE_ASTRA_ALONE] = { "one-rank", "it is not one of PREFIX.0.et, PREFIX.1.et, ...",
			       "ASTRA-sim needs two ranks or more" },
};

const struct rule_text *et_rule_text(enum et_rule rule)
{
	return &rule_texts[rule];
}

void et_verdict_add(struct et_verdict *v, enum et_rule rule, const char *format, ...)
{
	struct breach *breach = &v->breaches[rule];
	va_list args;

	va_start(args, format);
	if (breach->count < CHECK_EXAMPLES)
		breach->examples[breach->count] = g_strdup_vprintf(format, args);
	va_end(args);
	breach->count++;
}

void et_verdict_clear(struct et_verdict *v)
{
	critical_path_clear(&v->path);
	for (size_t rule = 0; rule < RULE_COUNT; rule++)
		for (size_t i = 0; i < CHECK_EXAMPLES; i++)
			g_clear_pointer(&v->breaches[rule].examples[i], g_free);
}
