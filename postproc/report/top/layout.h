/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * layout.h - a snapshot as lines of text, the same for a screen and for plain output.
 */
#ifndef REPORT_TOP_LAYOUT_H
#define REPORT_TOP_LAYOUT_H

#include "report/top/snapshot.h"

enum column {
	COLUMN_READ,
	COLUMN_WRITE,
	COLUMN_DISK_READ,
	COLUMN_DISK_WRITE,
	COLUMN_CALLS,
	COLUMN_MEAN,
	COLUMN_LONGEST,
	COLUMN_BUSY,
	COLUMN_COUNT
};

struct layout {
	size_t view;
	enum column sort;
	bool reversed;
	unsigned width, height;
};

enum emphasis {
	EMPHASIS_NONE,
	EMPHASIS_HEADING,
	EMPHASIS_ALARM
};

struct screen_line {
	char *text;
	enum emphasis emphasis;
};

/* Returns at most height struct screen_lines for the caller to free. A line may be too wide. */
GArray *layout_lines(const struct layout *layout, const struct snapshot *s);

#endif
