/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * aside.h - show operations to some consumers on another thread, a little later.
 *
 * They get copies, without a process's parent or a call's previous one. Until they are finished,
 * they may look at nothing else that the pass changes, such as the loss or a device's name.
 */
#ifndef SELECT_ASIDE_H
#define SELECT_ASIDE_H

#include "select/consumer.h"

struct aside;

/* Borrows the consumers, and calls only their op. */
struct aside *aside_new(const struct consumer *consumers, size_t count);

void aside_add(struct aside *a, const struct op *op);

/* Returns once they have seen all. What the copies share with the join may then be changed. */
void aside_catch_up(struct aside *a);

/* Catches up first. */
void aside_free(struct aside *a);

#endif
