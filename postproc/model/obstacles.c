/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * obstacles.c - the rows of the table of obstacles.
 */
#include "model/obstacles.h"

#include <stddef.h>

#define OBSTACLE_INFO(id, name, reason, ...)                                                       \
	[OBSTACLE_##id] = { name, REASON_##reason, __VA_ARGS__ },
const struct obstacle_info obstacle_infos[OBSTACLE_COUNT] = { OBSTACLE_TABLE(OBSTACLE_INFO) };
