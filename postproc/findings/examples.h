/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * examples.h - the operations that the findings may yet give as their examples.
 */
#ifndef FINDINGS_EXAMPLES_H
#define FINDINGS_EXAMPLES_H

#include "findings/evidence.h"

/* Gives each id, some more than once. */
void examples_visit(const struct evidence *e, void (*visit)(void *context, uint64_t id),
		    void *context);

/* Whether a call, the last to be added to the evidence, is one of them. */
bool examples_include_last(struct evidence *e, const struct op *op);

#endif
