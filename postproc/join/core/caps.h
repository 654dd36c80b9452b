/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * caps.h - the join's bounds that are not yet rows of the table of caps.
 */
#ifndef JOIN_CORE_CAPS_H
#define JOIN_CORE_CAPS_H

#include "model/cap_table.h"

enum {
	MAX_REMAPS = 65536,
	MAX_JOURNALS = 4096,
	MAX_TIES = 1024,        /* causes and waiters of one bio; waiters of one journal */
	MAX_SHARES = 4096,      /* of one bio or request */
	MAX_SCAN = 1024,        /* entries looked at in a search of what is in flight */
	MAX_STACK_SCAN = 16384, /* likewise, for the parent of a bio that a worker passes on */
	MAX_AHEAD = 256,        /* bios looked at to see who is in a bio's way */
	MAX_TWINS = 16,         /* entries looked at under one key */
};

#endif
