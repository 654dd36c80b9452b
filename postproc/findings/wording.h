/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wording.h - a finding in words, the same for the terminal, the page and JSON.
 */
#ifndef FINDINGS_WORDING_H
#define FINDINGS_WORDING_H

#include <glib.h>

#include "base/text.h"
#include "findings/kinds.h"

/* The texts are safe on a terminal. */
struct wording {
	GString *title, *evidence;
	struct short_text cost;
	const char *advice;
	const char *doubt; /* or NULL */
};

/* As the manual has it. Two kinds may share one. */
const char *wording_kind_name(enum finding_kind kind);

/* The caller passes the result to wording_clear. */
struct wording wording_make(const struct finding *f);

void wording_clear(struct wording *w);

#endif
