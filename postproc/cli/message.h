/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * message.h - what the program says on standard error: diagnostics, and a progress line.
 */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Prints one line after the program's name. Names in it need no escaping. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A zeroed one shows nothing. */
struct progress {
	int64_t due_us;
	bool shown;
};

/* The line appears only on a terminal, and only once the work has taken a second. */
void progress_start(struct progress *p);

bool progress_is_due(const struct progress *p);

/* Once it is due. share is from 0 to 1, or negative if unknown. */
void progress_show(struct progress *p, double share, const char *text);

/* Both of those, for the reading of a capture. */
void progress_update(struct progress *p, double share, uint64_t events, uint64_t time_ns);

/* Erases the line. */
void progress_end(struct progress *p);

#endif
