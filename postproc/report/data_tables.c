/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_tables.c - choose the data operations that a report shows, and word what became of them.
 */
#include "report/data_tables.h"

#include "base/text.h"
#include "findings/labels.h"
#include "findings/overview.h"
#include "training/tracks.h"

#define FEW_ROWS 10U /* checkpoints and passes are few, and each matters */

/* clang-format off */
#define TIMES { "Start", UNIT_NS }, { "Time", UNIT_NS }
#define OVERLAPS { "Storage", UNIT_PERCENT }, { "Device", UNIT_PERCENT }
#define READS { "Read", UNIT_BYTES }, { "Hit", UNIT_PERCENT }, \
	{ "From disk", UNIT_BYTES }, { "Source", UNIT_TEXT }
#define WRITES { "Written", UNIT_BYTES }, { "To disk", UNIT_BYTES }, \
	{ "Durable", UNIT_TEXT }
#define RATE { "Per second", UNIT_BYTES }
#define LAST(title) { title, UNIT_TEXT }, { 0 }

static const struct heading headings[GROUPING_COUNT][2][10] = {
	[BY_PATH] = { { TIMES, READS, LAST("Path") }, { TIMES, WRITES, LAST("Path") } },
	[BY_SPAN] = { { TIMES, OVERLAPS, READS, LAST("Span") },
		      { TIMES, OVERLAPS, WRITES, LAST("Span") } },
};

static const struct heading pass_headings[] = { TIMES, RATE, READS, LAST("Path") };

static const char *const titles[GROUPING_COUNT][DATA_KIND_COUNT][2] = {
	[BY_PATH] = {
		[DATA_CHECKPOINT] = { "Checkpoints restored", "Checkpoints saved" },
		[DATA_KV_TRANSFER] = { "KV cache read", "KV cache written" },
		[DATA_DATALOADER] = { "Training data read" },
	},
	[BY_SPAN] = {
		[DATA_CHECKPOINT] = { "Spans that restored a checkpoint (inferred)",
				      "Spans that saved a checkpoint (inferred)" },
		[DATA_KV_TRANSFER] = { "Spans that read a KV cache (inferred)",
				       "Spans that wrote a KV cache (inferred)" },
		[DATA_DATALOADER] = { "Waits for a batch (inferred)" },
	},
};
/* clang-format on */

/* An operation, or all that made one pass over a data set. */
struct data_row {
	struct data_op op; /* first, so that data_op.h can sort rows */
	uint64_t processes;
	bool numbered; /* its data set has had several passes */
};

static void add_share(struct table *t, bool known, uint64_t part, uint64_t whole)
{
	table_number(t, known && whole, whole ? percent_of(MIN(part, whole), whole) : 0);
}

static const char *source_word(const struct data_io *io, const struct known *known)
{
	const char *from = data_io_read_from(io, known);

	if (!from)
		return io->faults ? "mmap" : "-";
	if (strcmp(from, "memory") == 0)
		return io->prefetched_bytes ? "readahead" : "RAM";
	return strcmp(from, "device") == 0 ? "disk" : "both";
}

static const char *durable_word(const struct data_op *op)
{
	if (data_op_synced(op) == ANSWER_NO)
		return op->durability.in_memory ? "NEVER: IN RAM" : "NEVER SYNCED";
	if (data_op_synced(op) == ANSWER_NONE)
		return op->kind == DATA_CHECKPOINT && op->durability.files ? "unknown" : "-";
	if (data_op_rename_synced(op) == ANSWER_NO)
		return "data, not its rename";
	if (data_op_durability_unknown(op))
		return "data; rename unknown";
	if (op->grouping == BY_SPAN && op->durability.durable_ns > op->end_ns)
		return "later";
	return op->durability.by_close ? "on close" : "yes";
}

static void add_row(struct table *t, const struct data_op *op, const struct known *known,
		    const char *durable, const char *name)
{
	const struct data_io *io = &op->io;

	table_number(t, op->serial, op->start_ns);
	table_number(t, true, op->end_ns - op->start_ns);
	if (t->headings == pass_headings) {
		double rate =
			(double)io->read_bytes * 1e9 / (double)MAX(op->end_ns - op->start_ns, 1);

		/* A mapping's bytes are not seen, and the total's time is a sum. */
		table_number(t, op->serial && op->end_ns > op->start_ns && !io->faults,
			     (uint64_t)MIN(rate, 1e18));
	}
	if (op->grouping == BY_SPAN) {
		add_share(t, true, op->storage_overlap_ns, op->end_ns - op->start_ns);
		add_share(t, data_io_has_devices(io, known), op->device_overlap_ns,
			  op->end_ns - op->start_ns);
	}
	table_number(t, true, op->writes ? io->write_bytes : io->read_bytes);
	if (!op->writes)
		add_share(t, known->cache, io->cache_hit_bytes - io->prefetched_bytes,
			  overview_hit_base(io->read_bytes, io->cache_unknown_bytes));
	table_number(t, data_io_has_devices(io, known),
		     op->writes ? io->device_write_bytes : io->device_read_bytes);
	table_text(t, op->writes ? durable : source_word(io, known));
	table_text(t, name);
}

static void label_extent(GString *name, const struct data_row *row)
{
	g_autoptr(GString) extent = g_string_new(NULL);

	if (row->numbered)
		g_string_append_printf(extent, ", pass %s", text_count(row->op.pass).text);
	if (row->op.of_directory && row->op.files > 1)
		g_string_append_printf(extent, ", %s files", text_count(row->op.files).text);
	if (row->processes > 1)
		g_string_append_printf(extent, ", %s workers", text_count(row->processes).text);
	if (extent->len)
		g_string_append_printf(name, " (%s)", extent->str + strlen(", "));
}

static void add_operation(struct table *t, const struct data_row *row, const struct known *known)
{
	const struct data_op *op = &row->op;
	g_autoptr(GString) name = g_string_new(NULL);

	label_name(name,
		   g_str_has_prefix(op->name, KINETO_LOADER_PREFIX) ? "DataLoader" : op->name);
	label_extent(name, row);
	if (op->writes && op->grouping == BY_PATH && op->io.errors)
		g_string_append_printf(name, " (FAILED CALLS: %s)", text_count(op->io.errors).text);
	if (op->unsure)
		g_string_append(name, " (unsure)");
	add_row(t, op, known, durable_word(op), name->str);
}

static void add_total(struct table *t, const struct data_set *set, uint64_t rows, uint64_t time_ns,
		      const struct known *known)
{
	struct data_op all = {
		.grouping = set->grouping,
		.writes = set->writes,
		.end_ns = time_ns,
		.io = set->io,
		.storage_overlap_ns = set->storage_overlap_ns,
		.device_overlap_ns = set->device_overlap_ns,
	};
	g_autofree char *name = g_strconcat("all ", text_count(rows).text, NULL);
	g_autoptr(GString) durable = g_string_new(NULL);

	if (set->unsynced)
		g_string_printf(durable, "%s not durable", text_count(set->unsynced).text);
	if (set->durability_unknown)
		g_string_append_printf(durable, "%s%s unknown", durable->len ? ", " : "",
				       text_count(set->durability_unknown).text);
	add_row(t, &all, known, durable->len ? durable->str : "-", name);
}

/* Checkpoints that are not durable, and then the longest. */
static int compare_weights(const void *a, const void *b)
{
	const struct data_op *x = *(struct data_op *const *)a, *y = *(struct data_op *const *)b;
	int lost = (data_op_synced(y) == ANSWER_NO) - (data_op_synced(x) == ANSWER_NO);

	return lost ? lost : data_op_compare_lengths(a, b);
}

/* By data set and pass, and in those by start. */
static int compare_passes(const void *a, const void *b)
{
	const struct data_op *x = *(struct data_op *const *)a, *y = *(struct data_op *const *)b;

	if (x->corpus != y->corpus)
		return x->corpus < y->corpus ? -1 : 1;
	if (x->pass != y->pass)
		return x->pass < y->pass ? -1 : 1;
	return data_op_compare_starts(a, b);
}

static bool is_same_pass(const struct data_op *first, const struct data_op *op)
{
	return op->pass && op->corpus == first->corpus && op->pass == first->pass &&
	       op->start_ns < first->end_ns + DATA_IDLE_NS;
}

/* Returns struct data_rows, in an array for the caller to free. */
static GPtrArray *make_rows(const struct data_set *set)
{
	GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) ops = g_ptr_array_new();
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
	struct data_row *row = NULL;

	for (guint i = 0; i < set->listed->len; i++)
		g_ptr_array_add(ops, set->listed->pdata[i]);
	g_ptr_array_sort(ops, compare_passes);
	for (guint i = 0; i < ops->len; i++) {
		const struct data_op *op = ops->pdata[i];

		if (row && is_same_pass(&row->op, op)) {
			data_io_merge(&row->op.io, &op->io);
			row->op.end_ns = MAX(row->op.end_ns, op->end_ns);
			row->op.files += op->files;
			row->op.unsure |= op->unsure;
		} else {
			if (row && op->pass > 1 && op->corpus == row->op.corpus)
				row->numbered = true;
			row = g_new(struct data_row, 1);
			*row = (struct data_row){ *op, 0, op->pass > 1 };
			g_ptr_array_add(rows, row);
			g_hash_table_remove_all(pids);
		}
		row->processes += g_hash_table_add(pids, GUINT_TO_POINTER(op->pid));
	}
	return rows;
}

static bool has_several_passes(const GPtrArray *rows)
{
	for (guint i = 0; i < rows->len; i++)
		if (((const struct data_row *)rows->pdata[i])->numbered)
			return true;
	return false;
}

static uint64_t time_of(const GPtrArray *ops)
{
	uint64_t time_ns = 0;

	for (guint i = 0; i < ops->len; i++) {
		const struct data_op *op = ops->pdata[i];

		time_ns += op->end_ns - op->start_ns;
	}
	return time_ns;
}

static struct table *make_table(const struct data_set *set, const struct known *known, size_t limit)
{
	bool passes = set->kind == DATA_DATALOADER && set->grouping == BY_PATH;
	struct table *t = table_new(titles[set->grouping][set->kind][set->writes],
				    passes ? pass_headings : headings[set->grouping][set->writes]);
	g_autoptr(GPtrArray) rows = make_rows(set);
	uint64_t count = set->duration_ns.count - set->listed->len + rows->len;

	if (count > 1)
		add_total(t, set, count,
			  set->duration_ns.sum - time_of(set->listed) + time_of(rows), known);
	if (set->kind == DATA_CHECKPOINT || has_several_passes(rows))
		limit = MAX(limit, FEW_ROWS);
	g_ptr_array_sort(rows, compare_weights);
	g_ptr_array_set_size(rows, MIN(rows->len, limit));
	g_ptr_array_sort(rows, data_op_compare_starts);
	for (guint i = 0; i < rows->len; i++)
		add_operation(t, rows->pdata[i], known);
	t->omitted = count - rows->len;
	return t;
}

void data_tables_add(GPtrArray *tables, const struct data_ops *ops, const struct known *known,
		     size_t row_limit)
{
	for (size_t i = 0; ops && i < DATA_SET_COUNT; i++)
		if (ops->sets[i].duration_ns.count)
			g_ptr_array_add(tables, make_table(&ops->sets[i], known, row_limit));
}

void data_tables_print(FILE *out, const struct data_ops *ops, const struct known *known,
		       size_t row_limit)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new();

	data_tables_add(tables, ops, known, row_limit);
	for (guint i = 0; i < tables->len; i++) {
		struct table *t = tables->pdata[i];

		if (table_rows(t))
			fprintf(out, "\n%s:", t->name);
		table_print(t, out);
		table_free(t);
	}
}
