/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * side.c - gather a run's figures from the fields of its summary, whether stored or just made.
 */
#include "summary/diff/side.h"

#include <string.h>

#include "base/glob.h"
#include "base/text.h"
#include "summary/shapes.h"

#define MAX_CALLS_ON 65536U

static guint hash_figures(const void *pointer)
{
	const struct figures *f = pointer;

	return (f->level * 31 + g_str_hash(f->verb ? f->verb : "")) * 31 +
	       g_str_hash(f->name ? f->name : "");
}

static gboolean same_figures(const void *left, const void *right)
{
	const struct figures *a = left, *b = right;

	return a->level == b->level && g_strcmp0(a->verb, b->verb) == 0 &&
	       g_strcmp0(a->name, b->name) == 0;
}

static void free_figures(void *pointer)
{
	g_free(((struct figures *)pointer)->name);
	g_free(pointer);
}

struct side *side_new(const struct grouping *by)
{
	struct side *side = g_new0(struct side, 1);

	side->figures = g_hash_table_new_full(hash_figures, same_figures, free_figures, NULL);
	side->by = by;
	side->scratch = g_string_new(NULL);
	side->escaped = g_string_new(NULL);
	return side;
}

const struct figures *side_find(const struct side *side, const struct figures *like)
{
	return g_hash_table_lookup(side->figures, like);
}

/* Returns NULL for new ones if there is no room. */
static struct figures *figures_for(struct side *side, enum level level, const char *verb,
				   const char *name)
{
	struct figures like = { .level = level, .verb = verb, .name = (char *)name };
	struct figures *f = g_hash_table_lookup(side->figures, &like);

	if (f || (level == LEVEL_CALL_ON && g_hash_table_size(side->figures) >= MAX_CALLS_ON))
		return f;
	f = g_new(struct figures, 1);
	*f = like;
	f->name = g_strdup(name);
	g_hash_table_add(side->figures, f);
	return f;
}

static void add_call(void *context, const struct op *op)
{
	struct side *side = context;
	const struct op_call *call = &op->call;
	uint64_t ns = op->end_ns - op->start_ns;
	const char *name;

	if (op->kind != OP_CALL || op->incomplete || call->second_half || op_is_pseudo(op))
		return;

	struct group_subject subject = group_subject_of(op, op, NULL);
	g_autofree char *like = subject.path && !side->by ? glob_of_like(subject.path) : NULL;

	name = side->by ? grouping_name(side->by, &subject, side->scratch) : like;
	if (!name)
		return;

	struct figures *f = figures_for(side, LEVEL_CALL_ON, call_name(call->call),
					text_utf8(side->escaped, name));

	side->unlisted += !f;
	if (!f)
		return;
	f->count++;
	f->bytes += op_call_bytes(call);
	f->ns += ns;
	f->longest_ns = MAX(f->longest_ns, ns);
	f->squares += (double)ns * ns;
	reasons_add(f->reasons_ns, call->timing.reasons_ns);
	for (enum part part = 0; part < PART_COUNT; part++)
		f->parts_ns[part] += call->timing.breakdown_ns[part];
}

struct consumer side_consumer(struct side *side)
{
	side->has[LEVEL_CALL_ON] = true;
	return (struct consumer){ .context = side, .op = add_call };
}

static const struct fields *members_of(const struct fields *f, const char *key)
{
	return fields_find(f, key)->members;
}

static void add_times(struct figures *f, const struct fields *from, const char *key)
{
	const struct histogram *h = fields_find(from, key)->stat;
	double mean = histogram_average(h), deviation = histogram_deviation(h);

	f->count += h->count;
	f->ns += h->sum;
	f->longest_ns = MAX(f->longest_ns, h->max);
	f->squares += h->count * (mean * mean + deviation * deviation);
	f->bytes += fields_count(from, "bytes");
}

static void add_reasons(struct side *side, struct figures *f, const struct fields *from)
{
	const struct fields *reasons = members_of(from, "reasons_ns");

	for (enum reason r = 0; fields_find(from, "reasons_ns")->known && r < REASON_COUNT; r++) {
		side->reasons |= (uint32_t)fields_find(reasons, reason_name(r))->known << r;
		f->reasons_ns[r] += fields_count(reasons, reason_name(r));
	}
}

static void add_calls(struct side *side, const char *verb, const struct fields *calls)
{
	struct figures *f = figures_for(side, LEVEL_CALL, verb, NULL);

	add_times(f, calls, "latency_ns");
	add_reasons(side, f, calls);
	for (enum part part = 0; part < PART_COUNT; part++)
		f->parts_ns[part] +=
			fields_count(members_of(calls, "breakdown_ns"), part_name(part));
}

static void add_head(struct side *side, const struct fields *head)
{
	const struct fields *capture = members_of(head, "capture"),
			    *calls = members_of(head, "syscalls");
	const struct fields *layers = members_of(capture, "layers");

	side->duration_ns = fields_count(capture, "duration_ns");
	side->complete = fields_count(members_of(head, "loss"), "complete");
	side->host = g_strdup(fields_text(capture, "host"));
	side->start_time = g_strdup(fields_text(capture, "start_time"));
	side->grouped_by = g_strdup(fields_text(head, "grouped_by"));
	for (uint32_t i = 0; i < layers->count; i++)
		side->has_metadata |= strcmp(layers->all[i].text, layer_name(LAYER_METADATA)) == 0;
	side->has[LEVEL_CALL] = side->has[LEVEL_FILES] = fields_find(head, "syscalls")->known;
	side->has[LEVEL_CALL_ON] &= side->has[LEVEL_CALL];
	side->has[LEVEL_GROUP] = side->has[LEVEL_CALL] && side->grouped_by;
	side->has[LEVEL_DEVICE] = fields_find(head, "devices")->known;
	for (uint32_t i = 0; i < calls->count; i++)
		add_calls(side, calls->all[i].key, calls->all[i].members);
	if (fields_find(head, "timed_faults")->known)
		add_calls(side, call_name(CALL_FAULT), members_of(head, "timed_faults"));
}

/* A row counts no other calls than these, though its time has them all. */
static void add_owner(struct side *side, enum level level, const char *name,
		      const struct fields *row)
{
	static const char *const counted[] = { "opens", "reads", "writes", "syncs" };
	struct figures *f = figures_for(side, level, NULL, name);

	for (size_t i = 0; i < G_N_ELEMENTS(counted); i++)
		f->count += fields_count(row, counted[i]);
	if (fields_count(row, "fault_ns"))
		f->count += fields_count(row, "faults");
	f->bytes += fields_count(row, "read_bytes") + fields_count(row, "write_bytes");
	f->ns += fields_count(row, "time_ns") + fields_count(row, "fault_ns");
	add_reasons(side, f, row);
}

static void add_file(struct side *side, const struct fields *row)
{
	const char *path = fields_text(row, fields_text(row, "io_path") ? "io_path" : "path");
	g_autofree char *like = path ? glob_of_like(path) : NULL;

	if (like && !fs_path_is_pseudo(path))
		add_owner(side, LEVEL_FILES, like, row);
}

static void add_group(struct side *side, const struct fields *row)
{
	add_owner(side, LEVEL_GROUP, fields_text(row, "name"), row);
}

static void add_device(struct side *side, const struct fields *row)
{
	for (enum block_op op = 0; op < BLOCK_OP_COUNT; op++) {
		const struct fields *requests = members_of(row, block_op_name(op));
		struct figures *f = figures_for(side, LEVEL_DEVICE, block_op_name(op),
						fields_text(row, "name"));
		uint64_t all_ns = fields_find(requests, "total_ns")->stat->sum;
		uint64_t queued_ns = MIN(fields_find(requests, "queue_ns")->stat->sum, all_ns);

		add_times(f, requests, "total_ns");
		f->parts_ns[PART_QUEUED] += queued_ns;
		f->parts_ns[op == BLOCK_FLUSH ? PART_FLUSH : PART_DATA] += all_ns - queued_ns;
	}
}

static const struct {
	const char *key;
	void (*add)(struct side *side, const struct fields *row);
} tables[] = { { "files", add_file }, { "groups", add_group }, { "devices", add_device } };

void side_add_totals(struct side *side, const struct totals *t)
{
	struct field_context context = { t, &t->known, false };
	struct fields *head = fields_new(&summary_shape, &(int64_t){ 0 }, &context);

	add_head(side, head);
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		const struct fields *rows = members_of(head, tables[i].key);

		for (size_t n = 0; rows->sources && n < rows->sources->len; n++) {
			struct fields *row =
				fields_new(rows->shape, rows->sources->pdata[n], &context);

			tables[i].add(side, row);
			fields_free(row);
		}
	}
	fields_free(head);
}

int side_add_summary(struct side *side, const struct summary_file *file, struct error *err)
{
	add_head(side, file->head);
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		const struct field *table = fields_find(file->head, tables[i].key);
		struct fields *row;
		size_t place = 0;
		int found;

		while ((found = summary_next_row(file, table, &place, &row, err)) > 0) {
			tables[i].add(side, row);
			fields_free(row);
		}
		if (found < 0)
			return error_wrap(err, "%s", table->key);
	}
	return 0;
}

struct figures side_total(const struct side *side, enum level level)
{
	struct figures total = { .level = level };
	GHashTableIter iter;
	void *pointer;

	for (g_hash_table_iter_init(&iter, side->figures);
	     g_hash_table_iter_next(&iter, &pointer, NULL);) {
		const struct figures *f = pointer;

		if (f->level != level)
			continue;
		total.count += f->count;
		total.bytes += f->bytes;
		total.ns += f->ns;
	}
	return total;
}

void side_free(struct side *side)
{
	if (!side)
		return;
	g_hash_table_unref(side->figures);
	g_string_free(side->scratch, TRUE);
	g_string_free(side->escaped, TRUE);
	g_free(side->host);
	g_free(side->start_time);
	g_free(side->grouped_by);
	g_free(side);
}
