/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stuck.h - what is known of an operation that hung.
 */
#ifndef MODEL_STUCK_H
#define MODEL_STUCK_H

#include "model/device.h"

/* An operation is stuck once it has been outstanding this long, with no gap since it began. */
#define STUCK_NS UINT64_C(2000000000)

/* How far down it had come. */
enum depth {
	DEPTH_SYSCALL, /* it had no I/O in flight that we could see */
	DEPTH_PAGE,    /* it was paused for dirtying pages */
	DEPTH_JOURNAL, /* it waited for a commit that had no I/O in flight */
	DEPTH_BLOCK,   /* its I/O was queued on the device, or held by a stacked one */
	DEPTH_DRIVER,  /* the device's driver had been given its I/O */
	DEPTH_NFS,     /* it is an RPC, and its server answered nothing */
};

struct stuck {
	uint64_t ns;    /* how long it is known to have been outstanding; 0 if it is not stuck */
	uint64_t io_ns; /* the longest that it waited for any one bio */
	const struct device *device; /* the lowest that it reached; or NULL */
	enum depth depth;            /* where it was for most of the time */
	bool unsure;                 /* its end was not seen, and may only be missing */
};

static inline const char *depth_name(enum depth depth)
{
	switch (depth) {
	case DEPTH_PAGE:
		return "page";
	case DEPTH_JOURNAL:
		return "journal";
	case DEPTH_BLOCK:
		return "block";
	case DEPTH_DRIVER:
		return "driver";
	case DEPTH_NFS:
		return "nfs";
	case DEPTH_SYSCALL:
		break;
	}
	return "syscall";
}

#endif
