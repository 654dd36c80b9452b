/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * layout.c - share out the lines and columns. Widths are fixed, so that nothing moves between
 * frames.
 */
#include "report/top/layout.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "findings/labels.h"
#include "report/table.h"

#define CELL 8       /* a figure, and the space before it */
#define REASON 13    /* likewise, for all but the rarest */
#define NAME_ROOM 24 /* for which columns give way */

/* Those of a higher need stay on a narrow screen. */
static const struct {
	const char *title;
	enum unit unit;
	unsigned need;
} columns[COLUMN_COUNT] = {
	[COLUMN_READ] = { "READ/s", UNIT_BYTES, 2 },
	[COLUMN_WRITE] = { "WRITE/s", UNIT_BYTES, 3 },
	[COLUMN_DISK_READ] = { "DISK-R", UNIT_BYTES, 6 },
	[COLUMN_DISK_WRITE] = { "DISK-W", UNIT_BYTES, 7 },
	[COLUMN_CALLS] = { "CALLS/s", UNIT_COUNT, 4 },
	[COLUMN_MEAN] = { "AVG", UNIT_NS, 5 },
	[COLUMN_LONGEST] = { "MAX", UNIT_NS, 1 },
	[COLUMN_BUSY] = { "IO", UNIT_PERCENT, 8 },
};

static double per_second(const struct snapshot *s, uint64_t amount)
{
	return amount * 1e9 / s->length_ns;
}

/* NAN if it is unknown. */
static double value_of(const struct snapshot *s, const struct io_totals *io, enum column column)
{
	bool remote = column == COLUMN_DISK_READ || column == COLUMN_DISK_WRITE;
	double ns = io->time_ns + io->fault_ns;

	if (!(remote ? s->known.devices || s->known.rpcs : s->known.calls))
		return NAN;
	switch (column) {
	case COLUMN_READ:
		return per_second(s, io->read_bytes);
	case COLUMN_WRITE:
		return per_second(s, io->write_bytes);
	case COLUMN_DISK_READ:
		return per_second(s, io->device_read_bytes + io->network_read_bytes);
	case COLUMN_DISK_WRITE:
		return per_second(s, io->device_write_bytes + io->network_write_bytes);
	case COLUMN_CALLS:
		return per_second(s, io->calls);
	case COLUMN_MEAN:
		return io->calls ? ns / io->calls : NAN;
	case COLUMN_LONGEST:
		return io->calls ? io->longest_ns : NAN;
	case COLUMN_BUSY:
	case COLUMN_COUNT:
		break;
	}
	return 100 * ns / s->length_ns;
}

/* "12.3M", "1.25ms": the report's figures, without what a column has no room for. */
static void add_cell(GString *out, enum unit unit, double value)
{
	struct short_text cell = { "-" };
	uint64_t whole = value > 0 ? MIN(ceil(value - 0.5), 0x1p63) : 0;
	char *space;

	if (value > 0 && unit == UNIT_BYTES)
		cell = text_bytes(MAX(whole, 1));
	else if (value > 0 && unit == UNIT_NS)
		cell = text_duration(whole);
	else if (!isnan(value))
		snprintf(cell.text, sizeof(cell.text), "%.*f%s", value > 0 && value < 0.95, value,
			 unit == UNIT_PERCENT ? "%" : "");
	space = strchr(cell.text, ' ');
	if (space)
		memmove(space, space + 1, strlen(space));
	if (space && unit == UNIT_BYTES)
		space[1] = '\0';
	g_string_append_printf(out, " %*s", CELL - 1, cell.text);
}

static void add_line(GArray *lines, enum emphasis emphasis, GString *text)
{
	g_array_append_val(lines, ((struct screen_line){ g_strdup(text->str), emphasis }));
	g_string_truncate(text, 0);
}

static void add_heading(GArray *lines, const struct snapshot *s, GString *text)
{
	const struct io_totals *io = &s->all;

	add_line(lines, EMPHASIS_NONE, g_string_append(text, s->title));
	if (!s->known.calls) {
		g_string_append(text, "This input has no calls.");
	} else if (io->calls) {
		g_string_printf(text, "%s in calls that ended: ",
				text_duration(io->time_ns + io->fault_ns).text);
		label_reasons(text, io->reasons_ns, false);
	} else {
		g_string_append(text, "No call ended.");
	}
	add_line(lines, EMPHASIS_NONE, text);
	if (!s->loss)
		return;
	g_string_printf(text, "INCOMPLETE: %s", s->loss);
	add_line(lines, EMPHASIS_ALARM, text);
}

static void add_devices(GArray *lines, const struct snapshot *s, size_t room, GString *text)
{
	size_t shown = MIN(s->devices->len, room);

	g_string_append(text,
			"     R/s     W/s FLUSH/s  DISK-R  DISK-W     AVG     P99     MAX  DEVICE");
	if (shown < s->devices->len)
		g_string_append_printf(text, " (%zu of %u)", shown, s->devices->len);
	add_line(lines, EMPHASIS_HEADING, text);
	for (size_t i = 0; i < shown; i++) {
		const struct device_line *d = &g_array_index(s->devices, struct device_line, i);
		uint64_t count = 0;

		for (enum block_op op = 0; op < BLOCK_OP_COUNT; op++)
			count += d->requests[op];
		add_cell(text, UNIT_COUNT, per_second(s, d->requests[BLOCK_READ]));
		add_cell(text, UNIT_COUNT, per_second(s, d->requests[BLOCK_WRITE]));
		add_cell(text, UNIT_COUNT, per_second(s, d->requests[BLOCK_FLUSH]));
		add_cell(text, UNIT_BYTES, per_second(s, d->bytes[BLOCK_READ]));
		add_cell(text, UNIT_BYTES, per_second(s, d->bytes[BLOCK_WRITE]));
		add_cell(text, UNIT_NS, d->time_ns ? (double)d->time_ns / count : NAN);
		add_cell(text, UNIT_NS, d->time_ns ? d->p99_ns : NAN);
		add_cell(text, UNIT_NS, d->time_ns ? d->longest_ns : NAN);
		g_string_append_printf(text, "  %s", d->name);
		if (d->errors)
			label_count(g_string_append(text, ": "), d->errors, "error");
		add_line(lines, d->errors ? EMPHASIS_ALARM : EMPHASIS_NONE, text);
	}
	if (!shown)
		add_line(lines, EMPHASIS_NONE,
			 g_string_append(text, s->known.devices ? "  No request ended."
								: "  This input has no requests."));
}

/* A bit for each column that fits. */
static unsigned choose_columns(const struct layout *layout)
{
	unsigned chosen = 1U << layout->sort, used = CELL + REASON + NAME_ROOM;

	for (unsigned need = COLUMN_COUNT; need && used + CELL <= layout->width; need--) {
		for (enum column c = 0; c < COLUMN_COUNT; c++) {
			if (columns[c].need == need && c != layout->sort) {
				chosen |= 1U << c;
				used += CELL;
			}
		}
	}
	return chosen;
}

struct sorting {
	const struct layout *layout;
	const struct snapshot *snapshot;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct fold *a = *(void *const *)left, *b = *(void *const *)right;
	const struct sorting *by = context;
	double x = fmax(value_of(by->snapshot, &a->io, by->layout->sort), -1);
	double y = fmax(value_of(by->snapshot, &b->io, by->layout->sort), -1);

	return ((x < y) - (x > y)) * (by->layout->reversed ? -1 : 1);
}

static void add_rows(GArray *lines, const struct layout *layout, const struct snapshot *s,
		     size_t room, GString *text)
{
	const struct view *view = &g_array_index(s->views, struct view, layout->view);
	g_autofree char *heading = g_ascii_strup(view->heading, -1);
	g_autoptr(GPtrArray) order = g_ptr_array_new();
	unsigned chosen = choose_columns(layout);

	for (size_t i = 0; i < view->folds.rows->len; i++)
		g_ptr_array_add(order, &g_array_index(view->folds.rows, struct fold, i));
	g_ptr_array_sort_with_data(order, compare_rows, &(struct sorting){ layout, s });
	for (enum column c = 0; c < COLUMN_COUNT; c++)
		if (chosen >> c & 1)
			g_string_append_printf(text, "%*s%s", CELL - (int)strlen(columns[c].title),
					       c != layout->sort  ? ""
					       : layout->reversed ? "<"
								  : ">",
					       columns[c].title);
	g_string_append_printf(text, " %-*s %s", REASON - 2, "MOSTLY", heading);
	if (room < order->len)
		g_string_append_printf(text, " (%zu of %u)", room, order->len);
	add_line(lines, EMPHASIS_HEADING, text);
	for (size_t i = 0; i < MIN(order->len, room); i++) {
		const struct fold *row = order->pdata[i];
		enum reason top = reasons_largest(row->io.reasons_ns);

		for (enum column c = 0; c < COLUMN_COUNT; c++)
			if (chosen >> c & 1)
				add_cell(text, columns[c].unit, value_of(s, &row->io, c));
		g_string_append_printf(text, " %-*s %s", REASON - 2,
				       row->io.reasons_ns[top] ? reason_name(top) : "-",
				       row->label);
		add_line(lines, EMPHASIS_NONE, text);
	}
}

/* The ends of these sentences matter, so they go on in further lines. */
static void add_stuck(GArray *lines, const struct snapshot *s, unsigned width, size_t room,
		      GString *text)
{
	const glong fits = MAX(width, 20) - 4;

	g_string_printf(text, "STUCK (%s)", text_count(s->stuck_count).text);
	add_line(lines, EMPHASIS_HEADING, text);
	for (size_t i = 0; i < s->stuck->len; i++) {
		const char *rest = s->stuck->pdata[i], *indent = "  ";

		for (; *rest && lines->len < room; indent = "    ") {
			const char *end = g_utf8_strlen(rest, -1) > fits
						  ? g_utf8_offset_to_pointer(rest, fits)
						  : NULL;
			const char *space = end ? memrchr(rest + 1, ' ', end - rest) : NULL;

			end = space ? space : end ? end : strchr(rest, '\0');
			g_string_append_len(g_string_append(text, indent), rest, end - rest);
			add_line(lines, EMPHASIS_ALARM, text);
			rest = end + (*end == ' ');
		}
	}
}

static void clear_line(void *line)
{
	g_free(((struct screen_line *)line)->text);
}

GArray *layout_lines(const struct layout *layout, const struct snapshot *s)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct screen_line));
	g_autoptr(GArray) stuck = g_array_new(FALSE, FALSE, sizeof(struct screen_line));
	g_autoptr(GString) text = g_string_new(NULL);
	size_t used;

	g_array_set_clear_func(lines, clear_line);
	if (s->stuck_count)
		add_stuck(stuck, s, layout->width, MAX(layout->height / 3, 2), text);
	add_heading(lines, s, text);
	add_devices(lines, s, MAX(layout->height / 5, 1), text);
	used = lines->len + 1 + stuck->len;
	add_rows(lines, layout, s, layout->height - MIN(layout->height, used), text);
	g_array_append_vals(lines, stuck->data, stuck->len);
	return g_array_set_size(lines, MIN(lines->len, layout->height));
}
