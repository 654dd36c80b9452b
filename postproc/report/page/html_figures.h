/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html_figures.h - the page's numbers, as members of the object being written.
 */
#ifndef REPORT_PAGE_HTML_FIGURES_H
#define REPORT_PAGE_HTML_FIGURES_H

#include "base/json_writer.h"
#include "report/page/page.h"

/* Writes them into the array that is open. */
void html_tags(struct json_writer *w, const struct tags *tags);

void html_figures(struct json_writer *w, const struct page *p);

#endif
