/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * perform.h - make the system call of one step. root.h says why that is safe.
 */
#ifndef REPLAY_PERFORM_H
#define REPLAY_PERFORM_H

#include "replay/step.h"

/*
 * Takes the replay's directory and, for a read or a write, a buffer of the step's size. Returns the
 * call's result, or minus errno. A close leaves the handle open unless it is its last use.
 */
int64_t step_perform(const struct step *step, int root, void *buffer);

#endif
