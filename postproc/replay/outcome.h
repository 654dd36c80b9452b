/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * outcome.h - print a replay's times beside the job's, and every way in which the two differed.
 */
#ifndef REPLAY_OUTCOME_H
#define REPLAY_OUTCOME_H

#include <stdio.h>

#include "replay/player.h"

void outcome_print(FILE *out, const struct plan *plan, const struct root *root,
		   const struct replayed *replayed, bool pauses);

#endif
