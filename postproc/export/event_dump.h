/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * event_dump.h - write each event on a line, as text or as JSON, with the same fields in both.
 */
#ifndef EXPORT_EVENT_DUMP_H
#define EXPORT_EVENT_DUMP_H

#include "base/json_writer.h"
#include "select/consumer.h"

/* Zero it, and set writer.out, source and json. */
struct event_dump {
	struct json_writer writer;
	const struct source *source;
	bool json;
	bool begun;
	GHashTable *opening; /* the threads that are inside an open */
};

struct consumer event_dump_consumer(struct event_dump *d);

void event_dump_clear(struct event_dump *d);

#endif
