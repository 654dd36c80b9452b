/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html_names.h - what the page calls its capture and its subjects, and the options that choose
 * them.
 *
 * Each function writes members of the object that is open.
 */
#ifndef REPORT_PAGE_HTML_NAMES_H
#define REPORT_PAGE_HTML_NAMES_H

#include "base/json_writer.h"
#include "report/page/page.h"

/* The captures, as the command line had them. */
struct page_origin {
	char *const *paths;
	size_t path_count;
	bool anonymized; /* so no word of the command line may be shown */
};

/* Writes valid UTF-8, without its middle if it is long. */
void html_text(struct json_writer *w, const char *key, const char *text);

void html_command_line(struct json_writer *w, const struct page *p,
		       const struct page_origin *origin);
void html_subjects(struct json_writer *w, const struct page *p, const struct page_origin *origin);

#endif
