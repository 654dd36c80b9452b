/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html_trees.h - the calls that the page explains, as a member of the object being written.
 */
#ifndef REPORT_PAGE_HTML_TREES_H
#define REPORT_PAGE_HTML_TREES_H

#include "base/json_writer.h"
#include "report/page/page.h"

void html_trees(struct json_writer *w, const struct page *p, size_t step_limit);

#endif
