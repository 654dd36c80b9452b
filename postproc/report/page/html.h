/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html.h - the report as one page, which carries its data, script and style.
 *
 * Every list in it has a limit and every text a greatest length, so the page stays under 5 MB.
 * The script in page/ draws it.
 */
#ifndef REPORT_PAGE_HTML_H
#define REPORT_PAGE_HTML_H

#include <stdio.h>

#include "explain/trees.h"
#include "findings/diagnosis.h"
#include "report/page/flows.h"
#include "report/page/timeline.h"
#include "training/data_ops.h"

#define HTML_TREES 20U

/* All are finished. There are at most HTML_TREES trees. */
struct html_content {
	const struct diagnosis *diagnosis;
	const struct timeline *timeline;
	const struct flows *flows;
	const GPtrArray *trees;
	const struct data_ops *data_ops; /* may be NULL */
};

void html_write(FILE *out, const struct html_content *content);

#endif
