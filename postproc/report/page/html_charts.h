/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html_charts.h - the data of the HTML page's charts, as members of the object being written.
 */
#ifndef REPORT_PAGE_HTML_CHARTS_H
#define REPORT_PAGE_HTML_CHARTS_H

#include "base/json_writer.h"
#include "explain/trees.h"
#include "report/page/flows.h"
#include "report/page/timeline.h"

/* Writes valid UTF-8, without its middle if it is long. */
void html_text(struct json_writer *w, const char *key, const char *text);

/* An object of the reasons that are not 0. */
void html_reasons(struct json_writer *w, const uint64_t *reasons_ns);

void html_timeline(struct json_writer *w, const struct timeline *t);
void html_flows(struct json_writer *w, const struct flows *flows);
void html_trees(struct json_writer *w, const GPtrArray *trees);

#endif
