/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * critical_path.c - give each node its earliest end, and go back from the latest.
 */
#include "chakra/critical_path.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/extent.h"
#include "chakra/et_reader.h"

#define NOWHERE UINT32_MAX
#define NAME_LIMIT 4096U /* further ones count as "others" */
#define NAME_CHARACTERS 40
#define NAMES_SHOWN 3

struct timed_node {
	uint64_t ns;     /* its duration, and once it has run, its end */
	uint32_t latest; /* the dependency that ends last */
	uint32_t tid;
	uint16_t name;
};

struct path_finder {
	GArray *nodes;
	GPtrArray *names;
	GHashTable *numbers; /* of the names */
	struct extent span;
	bool has_starts;
};

struct path_finder *path_finder_new(void)
{
	struct path_finder *f = xcalloc(1, sizeof(*f));

	f->nodes = g_array_new(FALSE, FALSE, sizeof(struct timed_node));
	f->names = g_ptr_array_new_with_free_func(g_free);
	f->numbers = g_hash_table_new(g_str_hash, g_str_equal);
	f->span.start = UINT64_MAX;
	g_ptr_array_add(f->names, g_strdup("others"));
	return f;
}

static struct timed_node *node_at(const struct path_finder *f, uint32_t place)
{
	return &g_array_index(f->nodes, struct timed_node, place);
}

static uint16_t number_of(struct path_finder *f, const char *whole_name)
{
	char name[NAME_CHARACTERS + 1];

	g_strlcpy(name, whole_name, sizeof(name));

	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(f->numbers, name));

	if (!number && f->names->len < NAME_LIMIT) {
		number = f->names->len;
		g_ptr_array_add(f->names, g_strdup(name));
		g_hash_table_insert(f->numbers, f->names->pdata[number], GUINT_TO_POINTER(number));
	}
	return number;
}

void path_finder_add(struct path_finder *f, const ChakraProtoMsg__Node *node)
{
	uint64_t start_ns = et_micros_to_ns(node->start_time_micros);
	struct timed_node row = {
		.ns = et_micros_to_ns(node->duration_micros),
		.latest = NOWHERE,
		.tid = et_attribute_number(et_attribute(node->attr, node->n_attr, "os_tid")),
		.name = number_of(f, node->name),
	};

	g_array_append_val(f->nodes, row);
	if (!row.ns)
		return;
	f->has_starts |= start_ns != 0;
	f->span.start = MIN(f->span.start, start_ns);
	f->span.end = MAX(f->span.end, add_capped(start_ns, row.ns));
}

static uint64_t start_of(const struct path_finder *f, const struct timed_node *node)
{
	return node->latest == NOWHERE ? 0 : node_at(f, node->latest)->ns;
}

void path_finder_wait(struct path_finder *f, uint32_t place, uint32_t dependency)
{
	struct timed_node *node = node_at(f, place);

	if (node_at(f, dependency)->ns >= start_of(f, node))
		node->latest = dependency;
}

void path_finder_run(struct path_finder *f, uint32_t place)
{
	struct timed_node *node = node_at(f, place);

	node->ns = add_capped(start_of(f, node), node->ns);
}

/* A leg, and where it ends. */
struct stretch {
	struct path_leg leg;
	uint32_t last;
};

static char *describe(const struct path_finder *f, const struct stretch *s)
{
	uint64_t ns[NAME_LIMIT] = { 0 };
	GString *text = g_string_new(NULL);
	uint32_t place = s->last;

	for (uint64_t i = 0; i < s->leg.nodes; i++, place = node_at(f, place)->latest) {
		const struct timed_node *node = node_at(f, place);

		ns[node->name] += node->ns - start_of(f, node);
	}
	for (int shown = 0; shown < NAMES_SHOWN; shown++) {
		guint most = 0;

		for (guint i = 1; i < f->names->len; i++)
			if (ns[i] > ns[most])
				most = i;
		if (shown && ns[most] <= s->leg.ns / 100)
			break;
		g_string_append_printf(text, "%s%s %.0f%%", shown ? ", " : "",
				       (char *)f->names->pdata[most],
				       100.0 * (double)ns[most] / (double)s->leg.ns);
		ns[most] = 0;
	}
	return g_string_free(text, FALSE);
}

/* Returns the leg that ends at this node. One that names no thread stays in the leg. */
static struct stretch stretch_ending(const struct path_finder *f, uint32_t *place)
{
	struct stretch s = { .last = *place };

	while (*place != NOWHERE) {
		const struct timed_node *node = node_at(f, *place);

		if (node->tid && s.leg.tid && node->tid != s.leg.tid)
			break;
		s.leg.tid = node->tid ? node->tid : s.leg.tid;
		s.leg.start_ns = start_of(f, node);
		s.leg.nodes++;
		*place = node->latest;
	}
	s.leg.ns = node_at(f, s.last)->ns - s.leg.start_ns;
	return s;
}

void path_finder_finish(struct path_finder *f, struct critical_path *path)
{
	struct stretch kept[PATH_LEGS + 1]; /* the latest first */
	uint32_t place = NOWHERE, count = 0;

	for (uint32_t i = 0; i < f->nodes->len; i++) {
		if (node_at(f, i)->ns > path->ns) {
			path->ns = node_at(f, i)->ns;
			place = i;
		}
	}
	path->span_ns = f->has_starts ? extent_size(f->span) : 0;
	while (place != NOWHERE) {
		uint32_t least = 0;

		kept[count] = stretch_ending(f, &place);
		if (kept[count].leg.ns <= path->ns / 200) {
			path->legs_omitted += kept[count].leg.ns != 0;
			continue;
		}
		if (++count <= PATH_LEGS)
			continue;
		for (uint32_t i = 1; i < count; i++)
			if (kept[i].leg.ns < kept[least].leg.ns)
				least = i;
		memmove(kept + least, kept + least + 1, (--count - least) * sizeof(*kept));
		path->legs_omitted++;
	}
	while (count--) {
		kept[count].leg.mostly = describe(f, &kept[count]);
		path->legs[path->leg_count++] = kept[count].leg;
	}
}

void critical_path_clear(struct critical_path *path)
{
	while (path->leg_count)
		g_free(path->legs[--path->leg_count].mostly);
}

void path_finder_free(struct path_finder *f)
{
	g_array_unref(f->nodes);
	g_hash_table_unref(f->numbers);
	g_ptr_array_unref(f->names);
	free(f);
}
