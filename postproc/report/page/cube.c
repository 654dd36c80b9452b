/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cube.c - sums by column of time and by subject.
 */
#include "report/page/cube.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "report/page/subject_folds.h"

#define COLUMN_LIMIT 1024U
#define FIRST_COLUMN_NS 15625U /* doubling makes 1 ms of it, and later nearly a second */
#define FIGURES_AT_A_TIME 4U

void cube_init(struct cube *c, unsigned dimensions, uint64_t origin_ns)
{
	*c = (struct cube){ .dimensions = dimensions,
			    .origin_ns = origin_ns,
			    .column_ns = FIRST_COLUMN_NS,
			    .column_count = 1,
			    .cells = g_ptr_array_new() };
}

static uint64_t hash_of(const struct address *a, int32_t column)
{
	uint64_t words[2];

	G_STATIC_ASSERT(sizeof(words) == sizeof(*a));
	memcpy(words, a, sizeof(words));
	return map_mix(map_mix(words[0], words[1]), column);
}

static struct cube_cell *look_up(const struct cube *c, const struct address *a, int32_t column)
{
	for (struct map_node *n = map_find(&c->map, hash_of(a, column)); n; n = map_find_next(n)) {
		struct cube_cell *cell = (struct cube_cell *)n;

		if (cell->column == column && memcmp(&cell->address, a, sizeof(*a)) == 0)
			return cell;
	}
	return NULL;
}

static void insert(struct cube *c, struct cube_cell *cell)
{
	map_insert(&c->map, &cell->node, hash_of(&cell->address, cell->column));
	g_ptr_array_add(c->cells, cell);
	c->figure_count += cell->count;
}

static struct cube_cell *find(struct cube *c, struct address a, int32_t column)
{
	for (enum dimension d = 0; d < OWNER_DIMENSIONS; d++)
		if (!(c->dimensions >> d & 1))
			a.tags.of[d] = SUBJECT_NONE;

	struct cube_cell *cell = look_up(c, &a, column);

	if (!cell) {
		cell = xcalloc(1, sizeof(*cell));
		cell->address = a;
		cell->column = column;
		insert(c, cell);
	}
	return cell;
}

static void count(struct cube *c, struct cube_cell *cell, struct figure f)
{
	for (uint32_t i = 0; i < cell->count; i++) {
		uint64_t *value = &cell->figures[i].value;

		if (cell->figures[i].measure == f.measure) {
			*value = f.measure == MEASURE_LONGEST ? MAX(*value, f.value)
							      : *value + f.value;
			return;
		}
	}
	if (!f.value)
		return;
	if (cell->count % FIGURES_AT_A_TIME == 0)
		cell->figures =
			xreallocarray(cell->figures, cell->count + FIGURES_AT_A_TIME, sizeof(f));
	cell->figures[cell->count++] = f;
	c->figure_count++;
}

/* What was moved between two columns comes to 0 when they are merged. */
static void drop_zeros(struct cube *c, struct cube_cell *cell)
{
	for (uint32_t i = cell->count; i-- > 0;) {
		if (cell->figures[i].value)
			continue;
		cell->figures[i] = cell->figures[--cell->count];
		c->figure_count--;
	}
}

static void free_cell(struct cube_cell *cell)
{
	free(cell->figures);
	free(cell);
}

/* change says whether it changed a cell's address or column. Cells that come to be alike merge. */
static void change_cells(struct cube *c,
			 bool (*change)(struct cube_cell *cell, const void *context),
			 const void *context)
{
	g_autoptr(GPtrArray) changed = g_ptr_array_new();
	size_t kept = 0;

	for (size_t i = 0; i < c->cells->len; i++) {
		struct cube_cell *cell = c->cells->pdata[i];

		if (!change(cell, context)) {
			c->cells->pdata[kept++] = cell;
			continue;
		}
		map_remove(&c->map, &cell->node);
		c->figure_count -= cell->count;
		g_ptr_array_add(changed, cell);
	}
	g_ptr_array_set_size(c->cells, kept);
	for (size_t i = 0; i < changed->len; i++) {
		struct cube_cell *cell = changed->pdata[i];
		struct cube_cell *same = look_up(c, &cell->address, cell->column);

		if (!same) {
			insert(c, cell);
			continue;
		}
		for (uint32_t n = 0; n < cell->count; n++)
			count(c, same, cell->figures[n]);
		drop_zeros(c, same);
		free_cell(cell);
	}
}

static bool halve_column(struct cube_cell *cell, const void *context)
{
	(void)context;
	if (cell->column <= 0)
		return false;
	cell->column /= 2;
	return true;
}

static void halve(struct cube *c)
{
	c->column_ns *= 2;
	c->column_count = (c->column_count + 1) / 2;
	change_cells(c, halve_column, NULL);
}

static int32_t column_at(const struct cube *c, uint64_t time_ns)
{
	return time_ns < c->origin_ns ? -1 : (int32_t)((time_ns - c->origin_ns) / c->column_ns);
}

void cube_reach(struct cube *c, uint64_t time_ns)
{
	uint64_t since_ns = time_ns - MIN(time_ns, c->origin_ns);

	while (c->cells && since_ns / c->column_ns >= COLUMN_LIMIT)
		halve(c);
	c->column_count = MAX(c->column_count, since_ns / c->column_ns + 1);
}

void cube_add(struct cube *c, struct address a, uint64_t time_ns, const struct figures *f)
{
	if (!c->cells)
		return;
	cube_reach(c, time_ns);

	struct cube_cell *cell = find(c, a, MAX(column_at(c, time_ns), 0));

	for (size_t i = 0; i < f->count; i++)
		count(c, cell, f->list[i]);
}

/* How much of an amount has passed by an instant. */
static uint64_t passed(uint64_t amount, struct extent time, uint64_t ns)
{
	if (ns <= time.start || ns >= time.end)
		return ns >= time.end ? amount : 0;
	return MIN((double)amount * (ns - time.start) / extent_size(time), 0x1p63);
}

void cube_spread(struct cube *c, struct address a, struct extent time, uint64_t stop_ns,
		 bool counted, const struct figures *f)
{
	uint64_t last_ns = MIN(time.end, stop_ns - 1), from_ns = time.start;

	if (!c->cells || !f->count || !extent_size(time) || last_ns < MAX(time.start, c->origin_ns))
		return;
	cube_reach(c, last_ns);

	int32_t first = column_at(c, time.start), last = column_at(c, last_ns);

	for (int32_t column = first; column <= last && !(counted && first == last); column++) {
		struct cube_cell *cell = find(c, a, column);
		uint64_t to_ns =
			column == last ? stop_ns : c->origin_ns + (column + 1) * c->column_ns;

		for (const struct figure *one = f->list; one < f->list + f->count; one++) {
			uint64_t part =
				passed(one->value, time, to_ns) - passed(one->value, time, from_ns);

			part -= counted && column == last ? one->value : 0;
			count(c, cell, (struct figure){ one->measure, part });
		}
		from_ns = to_ns;
	}
}

static bool move_tags(struct cube_cell *cell, const void *subjects)
{
	return subjects_move(subjects, &cell->address.tags);
}

void cube_move(struct cube *c, const struct subjects *s)
{
	if (c->cells)
		change_cells(c, move_tags, s);
}

size_t cube_bytes(const struct cube *c)
{
	return c->cells ? 24 * (size_t)c->cells->len + 9 * c->figure_count : 0;
}

void cube_shrink(struct cube *c)
{
	if (c->cells && c->column_count > 1)
		halve(c);
	else
		cube_clear(c);
}

void cube_clear(struct cube *c)
{
	for (size_t i = 0; c->cells && i < c->cells->len; i++)
		free_cell(c->cells->pdata[i]);
	g_clear_pointer(&c->cells, g_ptr_array_unref);
	map_clear(&c->map);
}
