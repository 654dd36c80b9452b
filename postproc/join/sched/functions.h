/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * functions.h - tell from a thread's kernel functions what it waits for.
 */
#ifndef JOIN_SCHED_FUNCTIONS_H
#define JOIN_SCHED_FUNCTIONS_H

#include "model/obstacles.h"

/*
 * Takes the functions, the innermost first, as "name" or "name [module]". *telling gets the first
 * of them that is not the scheduler's, or NULL.
 */
enum obstacle functions_classify(char *const *functions, const char **telling);

/* The name of the system call that they are in, as a part of one of them; or NULL. */
const char *functions_system_call(char *const *functions);

#endif
