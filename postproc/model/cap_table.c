/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cap_table.c - the rows of the table of caps.
 */
#include "model/cap_table.h"

#define CAP_INFO(id, ...) [CAP_##id] = { __VA_ARGS__ },
const struct cap_info cap_infos[CAP_COUNT] = { CAP_TABLE(CAP_INFO) };
