/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_dump.h - print anyone's Chakra graph, a message a line, as text or as JSON.
 */
#ifndef CHAKRA_ET_DUMP_H
#define CHAKRA_ET_DUMP_H

#include <stdio.h>

#include "chakra/et_reader.h"
#include "select/consumer.h"

/* With a rewriter, every text but the names of attributes goes through it. */
int et_dump(struct et_reader *reader, FILE *out, bool json, const struct rewriter *rewriter,
	    struct error *err);

#endif
