/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * capture_info.h - what a capture says of itself, and what its format cannot tell.
 */
#ifndef MODEL_CAPTURE_INFO_H
#define MODEL_CAPTURE_INFO_H

#include <stdbool.h>
#include <stdint.h>

#include "model/layers.h"

enum capture_flag {
	CAPTURE_NARROWED = 1 << 0,      /* calls are those of one process and its descendants */
	CAPTURE_DEVICE_FILTER = 1 << 1, /* block events are those of some devices only */
	CAPTURE_ALL_COMMANDS = 1 << 2,  /* of devices, and not only those that went wrong */
	CAPTURE_RING = 1 << 3,          /* its reader kept only the newest part */
};

enum cause {
	CAUSE_ASKED,
	CAUSE_CALL,
	CAUSE_REQUEST,
	CAUSE_COUNT
};

/* Why a flight recorder saved its ring. */
struct trigger {
	bool known;
	bool ended; /* or else the operation was still pending */
	enum cause cause;
	uint32_t subject; /* the call, or the request's disk */
	uint32_t pid;
	uint64_t start_ns, duration_ns;
	char comm[16], path[256];
};

/* Beyond its missing layers. Code outside input/ tests these, and never the format's name. */
enum input_lack {
	LACKS_FILES = 1 << 0,          /* whose pages a bio moves, and so its class and file */
	LACKS_SETTINGS = 1 << 1,       /* the host, the hooks, and which devices were traced */
	LACKS_RECORD_COUNTS = 1 << 2,  /* so a loss may leave no sign */
	LACKS_THREAD_FLAGS = 1 << 3,   /* so any thread may be the kernel's */
	LACKS_BIO_IDS = 1 << 4,        /* so a bio is known by its position alone */
	LACKS_FLUSH_REQUESTS = 1 << 5, /* on some devices, whose flushes show only as empty bios */
	LACKS_DIRTY_HISTORY = 1 << 6,  /* who dirtied pages before the part that is read */
	LACKS_READAHEAD_HISTORY = 1 << 7, /* likewise, which were read ahead and are used in it */
};

/* A text is empty, and a number 0, where the input cannot tell. */
struct capture_info {
	const char *format; /* its name, for outputs */
	uint32_t lacks;     /* enum input_lack */
	uint64_t id;
	uint64_t start_wall_ns; /* the instant that event times count from */
	uint32_t page_size;
	uint32_t layers; /* enum layer */
	uint64_t hooks;  /* 1 << enum hook, for each that was armed */
	uint32_t flags;  /* enum capture_flag */
	uint32_t target_pid;
	char host[65];
	char kernel[65];
	char architecture[65];
	char systemtap[65];
	char options[256];
	bool is_piece;           /* pack has cut it out of a longer one */
	uint64_t from_ns, to_ns; /* of a piece: what was asked for, which it has with margins */
	struct trigger trigger;  /* known only at the end */
};

#endif
