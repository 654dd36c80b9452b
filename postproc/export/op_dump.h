/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op_dump.h - write each operation as a line of JSON, with all that the join found out about it.
 */
#ifndef EXPORT_OP_DUMP_H
#define EXPORT_OP_DUMP_H

#include "base/json_writer.h"
#include "select/consumer.h"

/* Borrows the writer. */
struct consumer op_dump_consumer(struct json_writer *w);

#endif
