/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html_charts.h - the data of the HTML page's charts, as members of the object being written.
 */
#ifndef OUTPUT_HTML_CHARTS_H
#define OUTPUT_HTML_CHARTS_H

#include "output/html.h"
#include "output/json.h"

/* Writes valid UTF-8, without its middle if it is long. */
void html_text(struct json_writer *w, const char *key, const char *text);

/* An object of the parts that are not 0. */
void html_parts(struct json_writer *w, const uint64_t *parts_ns);

void html_timeline(struct json_writer *w, const struct timeline *t);
void html_flows(struct json_writer *w, const struct flows *flows);
void html_trees(struct json_writer *w, const GPtrArray *trees);

#endif
