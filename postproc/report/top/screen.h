/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * screen.h - top's screen and keys. It has a thread of its own, so that it answers while the input
 * is silent or busy.
 */
#ifndef REPORT_TOP_SCREEN_H
#define REPORT_TOP_SCREEN_H

#include <signal.h>

#include "report/top/layout.h"

struct screen;

/*
 * Takes over the terminal until it is closed, or the program dies. Returns NULL if standard output
 * is no terminal that can do that. *stop ends every wait, and the key that quits sets it.
 */
struct screen *screen_open(struct layout layout, bool live, uint64_t interval_ns,
			   volatile sig_atomic_t *stop);

/* For a stored capture, this waits until the snapshot's time has come. */
void screen_show_take(struct screen *screen, struct snapshot *snapshot);

/* Leaves the last snapshot there until the user quits. */
void screen_hold(struct screen *screen);

void screen_close(struct screen *screen);

#endif
