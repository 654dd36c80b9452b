/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stored_groups.h - the groups of a stored summary: those that it holds, or those that follow from
 * its rows of processes or mounts.
 */
#ifndef SUMMARY_STORED_GROUPS_H
#define SUMMARY_STORED_GROUPS_H

#include "select/grouping.h"
#include "summary/summary_reader.h"

/*
 * Gives the summary these groups in place of its own, unless it has them or by asks for none. A
 * name may then have several rows. Returns -1 if only the capture can tell them.
 */
int stored_groups_make(struct summary_file *file, const struct grouping *by, struct error *err);

#endif
