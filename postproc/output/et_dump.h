/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_dump.h - print anyone's Chakra graph, a message a line, as text or as JSON.
 */
#ifndef OUTPUT_ET_DUMP_H
#define OUTPUT_ET_DUMP_H

#include <stdio.h>

#include "input/et_reader.h"
#include "stats/consumer.h"

/* With a rewriter, every text but the names of attributes goes through it. */
int et_dump(struct et_reader *reader, FILE *out, bool json, const struct rewriter *rewriter,
	    struct error *err);

#endif
