/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * timed.h - write a capture's calls as a graph that takes the traced time when it is executed.
 *
 * Each thread is a chain of its calls and of the pauses between them, and edges between the chains
 * keep the order that the data needs. A call that began before a node that it follows had ended
 * gets only the time after that.
 */
#ifndef CHAKRA_TIMED_H
#define CHAKRA_TIMED_H

#include "chakra/nest.h"

struct timed;

/*
 * Borrows a writer from et_new_timed, which the caller finishes, and the nest that it writes to, if
 * there is one. The caller frees the result.
 */
struct timed *timed_new(struct et_writer *writer, const struct source *source, struct nest *nest);

struct consumer timed_consumer(struct timed *t);

void timed_free(struct timed *t);

#endif
