/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * group_options.h - the options --by and --group, which fill a struct grouping.
 */
#ifndef CLI_GROUP_OPTIONS_H
#define CLI_GROUP_OPTIONS_H

#include "cli/options.h"

extern const struct option_spec group_options[];

#endif
