/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * page.h - gather what the HTML page holds, in memory that does not grow with the capture.
 */
#ifndef REPORT_PAGE_PAGE_H
#define REPORT_PAGE_PAGE_H

#include "report/page/ledger.h"
#include "report/page/picks.h"

struct page {
	const struct source *source;
	const struct diagnosis *diagnosis;
	struct subjects *subjects;
	struct ledger ledger;
	uint64_t op_count;
	unsigned thinnings; /* how often the subjects were halved to leave room for columns */
	struct picks *picks;
	GPtrArray *picked;     /* as picks_finish gives them; NULL before page_fit */
	GArray *lost;          /* of struct extent: the times in which records were */
	GArray *stacking;      /* of pairs of device numbers, the upper first */
	GHashTable *stackings; /* the same, as a set */
};

/* Borrows the diagnosis, whose consumer must come first. The caller frees the result. */
struct page *page_new(const struct source *source, const struct diagnosis *diagnosis);

struct consumer page_consumer(struct page *p);

/* Once the diagnosis is finished. Cuts the content down to a page's worth, halved so many times. */
void page_fit(struct page *p, unsigned halvings);

/* The subjects that a finding names. Each gives NULL if there is none. */
struct subject *page_find_process(const struct page *p, const struct leader *process);
struct subject *page_find_file(const struct page *p, const struct finding *f);
struct subject *page_find_device(const struct page *p, const struct device *device);

void page_free(struct page *p);

#endif
