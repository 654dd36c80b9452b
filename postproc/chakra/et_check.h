/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_check.h - find what in a Chakra graph would make one of its consumers fail.
 */
#ifndef CHAKRA_ET_CHECK_H
#define CHAKRA_ET_CHECK_H

#include "base/error.h"
#include "chakra/et_verdict.h"

/* Returns -1 if the file cannot be read as a graph. Either way the caller clears the verdict. */
int et_check(struct et_verdict *v, const char *path, struct error *err);

#endif
