/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cube.h - sums by column of time and by subject, from which the page works out any selection.
 *
 * An operation counts in the column of its end, as it does under --from and --to. To get smaller, a
 * cube merges neighbouring columns.
 */
#ifndef REPORT_PAGE_CUBE_H
#define REPORT_PAGE_CUBE_H

#include "report/page/subjects.h"

/* Latency bins rise evenly on a logarithmic scale, from 100 ns to 100 s. The ends take the rest. */
#define FIRST_BIN_NS 100U
#define BINS_PER_DECADE 6U
#define BIN_COUNT 54U

/* clang-format off */
/* Identifier, and the script's name for it. */
#define MEASURE_TABLE(ROW) \
	ROW(OPS,        "count") \
	ROW(ERRORS,     "errors") \
	ROW(UNFINISHED, "unfinished") \
	ROW(NS,         "ns") \
	ROW(QUEUED,     "queued") /* or in an RPC's backlog */ \
	ROW(RESENT,     "resent") \
	ROW(LONGEST,    "longest") /* the only one that is no sum */ \
	ROW(BYTES,      "bytes") \
	ROW(HIT,        "hit") \
	ROW(UNSEEN,     "unseen") /* bytes read from a source that was not seen */ \
	ROW(MOVING,     "moving") /* what to add to the bytes, for those that moved in this column */
/* clang-format on */

#define MEASURE_NUMBER(id, ...) MEASURE_##id,
enum measure {
	MEASURE_TABLE(MEASURE_NUMBER)
	/* The first of each of three runs. The second is to the first as MOVING is to BYTES. */
	MEASURE_REASONS,
	MEASURE_PASSING = MEASURE_REASONS + REASON_COUNT,
	MEASURE_BINS = MEASURE_PASSING + REASON_COUNT,
};

struct figure {
	uint32_t measure;
	uint64_t value; /* signed, for what is to be added */
};

struct figures {
	size_t count;
	struct figure list[MEASURE_PASSING + 1];
};

static inline void figures_put(struct figures *f, uint32_t measure, uint64_t value)
{
	if (value)
		f->list[f->count++] = (struct figure){ measure, value };
}

/* Whose some figures are. */
struct address {
	struct tags tags;
	/*
	 * A request counts once, however many of its shares a selection has. Bit S is set if an
	 * earlier share has the same subjects in S, a set of the owner's dimensions.
	 */
	uint16_t repeats;
};

struct cube_cell {
	struct map_node node;
	struct address address;
	int32_t column; /* -1 for the time before the origin */
	uint32_t count;
	struct figure *figures;
};

struct cube {
	unsigned dimensions; /* a bit for each that it tells apart */
	uint64_t origin_ns, column_ns;
	size_t column_count;
	GPtrArray *cells; /* NULL once it has been given up */
	size_t figure_count;
	struct map map;
};

void cube_init(struct cube *c, unsigned dimensions, uint64_t origin_ns);

/* Makes the columns wide enough to reach this time. */
void cube_reach(struct cube *c, uint64_t time_ns);

void cube_add(struct cube *c, struct address a, uint64_t time_ns, const struct figures *f);

/*
 * Shares the figures out evenly over the time, as far as stop_ns. If they were also counted at its
 * end, under another measure, they are taken off there.
 */
void cube_spread(struct cube *c, struct address a, struct extent time, uint64_t stop_ns,
		 bool counted, const struct figures *f);

/* After subjects_fold. */
void cube_move(struct cube *c, const struct subjects *s);

/* About what it takes in the page. */
size_t cube_bytes(const struct cube *c);

/* Halves the columns, or gives the cube up if there is only one. */
void cube_shrink(struct cube *c);

void cube_clear(struct cube *c);

#endif
