/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * flows.h - the bottom devices' bytes, from processes through files to devices.
 *
 * The heaviest of each are named and the rest share a node, so each column adds up to all bytes.
 */
#ifndef REPORT_PAGE_FLOWS_H
#define REPORT_PAGE_FLOWS_H

#include <glib.h>

#include "select/consumer.h"

#define FLOW_NAMED 8U /* in a column */

enum flow_column {
	FLOW_PROCESS,
	FLOW_FILE,
	FLOW_DEVICE,
	FLOW_COLUMNS
};

/* The members that do not go with its column are zero. */
struct flow_node {
	enum flow_column column;
	bool rest; /* it stands for all that are not named */
	bool known;
	char comm[16]; /* processes of one name are one node */
	struct file_id file;
	const char *path;       /* NULL if unknown */
	enum io_class io_class; /* where there is no known file */
	const struct device *device;
};

struct flow_link {
	size_t from, to; /* indices of nodes */
	enum direction direction;
	uint64_t bytes;
};

struct flows {
	/* Valid once the capture has ended. */
	GArray *nodes; /* of struct flow_node */
	GArray *links; /* of struct flow_link */

	struct flows_state *state;
};

/* The caller frees it. */
struct flows *flows_new(void);

struct consumer flows_consumer(struct flows *f);

void flows_free(struct flows *f);

#endif
