/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html.h - the report as one page, which carries its data, script and style.
 *
 * The page stays under 5 MB. The script beside this file draws it, and works out each selection.
 */
#ifndef REPORT_PAGE_HTML_H
#define REPORT_PAGE_HTML_H

#include <stdio.h>

#include "report/page/html_names.h"

/* The page's diagnosis is finished. data_ops may be NULL. */
void html_write(FILE *out, struct page *page, const struct data_ops *data_ops,
		const struct page_origin *origin);

#endif
