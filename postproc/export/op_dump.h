/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op_dump.h - write each operation as a line of JSON, with all that the join found out about it.
 */
#ifndef EXPORT_OP_DUMP_H
#define EXPORT_OP_DUMP_H

#include "base/json_writer.h"
#include "select/consumer.h"

struct op_dump {
	struct json_writer *writer;
	const struct source *source;
};

/* Borrows it. */
struct consumer op_dump_consumer(struct op_dump *d);

#endif
