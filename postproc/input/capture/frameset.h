/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * frameset.h - read one capture's files as a single series of frames.
 *
 * Frames come in roughly the order in which they were sent, whatever the files' names and order.
 * Making that order exact is capture.c's job.
 */
#ifndef INPUT_CAPTURE_FRAMESET_H
#define INPUT_CAPTURE_FRAMESET_H

#include "input/capture/frame.h"

struct frameset;

struct frameset *frameset_new(struct reading *reading);

/*
 * Looks for the stream's first frame. Returns 1 if there is one, 0 if not, or -1 with err set. A
 * short stream without one is kept, as it may finish another's last frame. Streams are borrowed.
 */
int frameset_add(struct frameset *set, struct stream *stream, struct error *err);

/* Returns SCAN_FRAME and a frame for the caller to free, SCAN_SILENT, SCAN_END or SCAN_ERROR. */
enum scan_result frameset_next(struct frameset *set, int wait_ms, struct frame **out,
			       struct error *err);

/* Once the loss is known: refuses or warns of the files that nothing was taken from. */
int frameset_review(struct frameset *set, struct error *err);

void frameset_free(struct frameset *set);

#endif
