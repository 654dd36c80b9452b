/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wording.h - a finding in words, the same for the terminal and the HTML page.
 */
#ifndef REPORT_WORDING_H
#define REPORT_WORDING_H

#include "findings/findings.h"

/* The texts are safe on a terminal. */
struct wording {
	const char *kind; /* its name in the manual */
	GString *title, *evidence;
	const char *advice;
	const char *doubt; /* or NULL */
};

/* The caller passes the result to wording_clear. */
struct wording wording_make(const struct finding *f);

void wording_clear(struct wording *w);

/* What this input cannot show, so that no finding is not taken for no problem; or NULL. */
const char *wording_unchecked(const struct totals *t);

#endif
