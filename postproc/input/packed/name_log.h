/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * name_log.h - find the names that a reader would lack if it began at a checkpoint.
 *
 * Those are the ones that are used after a checkpoint, and were last sent before it. Each is kept
 * for the index once, while there is room. For the others a reader must begin earlier.
 */
#ifndef INPUT_PACKED_NAME_LOG_H
#define INPUT_PACKED_NAME_LOG_H

#include "input/packed/time_index.h"

struct name_log;

struct name_log *name_log_new(void);

/* Takes every event. */
void name_log_note(struct name_log *log, const struct event *ev);

/*
 * Tells of a checkpoint, and of how many bytes of names may be kept in all. Returns when the oldest
 * name was sent that was lacking since the last one and had no room, or UINT64_MAX.
 */
uint64_t name_log_mark(struct name_log *log, uint64_t time_ns, size_t room_bytes);

/* Adds those that were kept to the index, if a reader can begin after them. */
void name_log_write(struct name_log *log, struct time_index *index);

void name_log_free(struct name_log *log);

#endif
