/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * caps.h - the caps that bound the join's memory and its time an event.
 *
 * The manual page states the first group.
 */
#ifndef JOIN_CORE_CAPS_H
#define JOIN_CORE_CAPS_H

enum {
	MAX_DEVICES = 16384,
	MAX_FILES = 262144,
	MAX_THREADS = 65536,
	MAX_CALLS = 65536,
	MAX_BIOS = 131072,
	MAX_REQUESTS = 131072,
	MAX_HELD = 262144,   /* finished operations that wait for a cause to finish */
	MAX_RANGES = 262144, /* dirty, or read ahead and not yet used */

	MAX_EXITED_THREADS = 4096,
	MAX_ANCESTORS = 256,
	MAX_REMAPS = 65536,
	MAX_JOURNALS = 4096,
	MAX_STRETCHES = 2097152, /* of all calls in flight together */
	MAX_WAITS = 256,         /* listed for one call */
	MAX_TIES = 1024,         /* causes and waiters of one bio; waiters of one journal */
	MAX_SHARES = 4096,       /* of one bio or request */
	MAX_SCAN = 1024,         /* entries looked at in a search of what is in flight */
	MAX_STACK_SCAN = 16384,  /* likewise, for the parent of a bio that a worker passes on */
	MAX_AHEAD = 256,         /* bios looked at to see who is in a bio's way */
	MAX_TWINS = 16,          /* entries looked at under one key */
};

#endif
