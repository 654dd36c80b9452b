/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * capture.h - merge a capture's frames into events in time order.
 *
 * The order is by time, then CPU, then place in that CPU's stream, however records were framed.
 */
#ifndef INPUT_CAPTURE_CAPTURE_H
#define INPUT_CAPTURE_CAPTURE_H

#include "input/capture/frameset.h"

struct capture;

/* Borrows both. */
struct capture *capture_new(struct frameset *frames, struct reading *reading);

/* As input_next. */
int capture_next(struct capture *c, const struct event **ev, struct error *err);

void capture_free(struct capture *c);

#endif
