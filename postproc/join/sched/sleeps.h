/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sleeps.h - follow threads off and onto their CPUs, and tell their calls what they waited for.
 */
#ifndef JOIN_SCHED_SLEEPS_H
#define JOIN_SCHED_SLEEPS_H

#include "join/sched/holders.h"
#include "join/sched/stacks.h"

/* Zero it, and set tasks. */
struct sched {
	struct tasks *tasks;
	struct stacks stacks;
	struct freezes freezes;
};

/* Each takes the event of its name; that of an ioctl's entry comes after the tasks have had it. */
void sched_on_away(struct sched *s, const struct event *ev);
void sched_on_wake(struct sched *s, const struct event *ev);
void sched_on_reclaim(struct sched *s, const struct event *ev);
void sched_on_ioctl(struct sched *s, const struct event *ev);

/* Names the holders of the calls that never woke, from what all the others are doing by now. */
void sched_on_end(struct sched *s);

void sched_clear(struct sched *s);

#endif
