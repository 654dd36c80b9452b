/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * totals_tables.c - the tables of a report: devices, calls, files and processes.
 */
#include "report/totals_tables.h"

#include "findings/labels.h"
#include "findings/overview.h"
#include "report/folds.h"

/* clang-format off */
static const struct heading device_headings[] = {
	{ "Device", UNIT_TEXT }, { "Op", UNIT_TEXT },
	{ "Requests", UNIT_COUNT }, { "Bytes", UNIT_BYTES },
	{ "p50", UNIT_NS }, { "p99", UNIT_NS }, { "Max", UNIT_NS },
	{ "Errors", UNIT_COUNT }, { 0 },
};

static const struct heading call_headings[] = {
	{ "Call", UNIT_TEXT }, { "Count", UNIT_COUNT },
	{ "Bytes", UNIT_BYTES }, { "Time", UNIT_NS },
	{ "p50", UNIT_NS }, { "p99", UNIT_NS }, { "Max", UNIT_NS },
	{ "Errors", UNIT_COUNT }, { "Mostly", UNIT_TEXT }, { 0 },
};

#define IO_HEADINGS \
	{ "Read", UNIT_BYTES }, { "Hit", UNIT_PERCENT }, { "Written", UNIT_BYTES }, \
	{ "From disk", UNIT_BYTES }, { "To disk", UNIT_BYTES }, { "Time", UNIT_NS }, \
	{ "Mostly", UNIT_TEXT }

static const struct heading file_headings[] = {
	IO_HEADINGS, { "File", UNIT_TEXT }, { 0 },
};

static const struct heading process_headings[] = {
	IO_HEADINGS, { "Process", UNIT_TEXT }, { 0 },
};

static const struct heading mount_headings[] = {
	IO_HEADINGS, { "Mount", UNIT_TEXT }, { 0 },
};

#define GROUP_HEADINGS(id, name, heading, ...) \
	{ IO_HEADINGS, { heading, UNIT_TEXT }, { 0 } },

static const struct heading group_headings[GROUP_KEY_COUNT][G_N_ELEMENTS(mount_headings)] = {
	KEY_TABLE(GROUP_HEADINGS)
};

static const struct heading rpc_headings[] = {
	{ "RPC", UNIT_TEXT }, { "Count", UNIT_COUNT },
	{ "Bytes", UNIT_BYTES }, { "RTT p50", UNIT_NS },
	{ "p99", UNIT_NS }, { "Max", UNIT_NS }, { "Resent", UNIT_COUNT },
	{ "Errors", UNIT_COUNT }, { "Mount", UNIT_TEXT }, { 0 },
};
/* clang-format on */

static void add_main_reason(struct table *table, const uint64_t *reasons_ns)
{
	enum reason largest = reasons_largest(reasons_ns);

	table_text(table, reasons_ns[largest] ? reason_name(largest) : "-");
}

static void add_latencies(struct table *table, const struct histogram *h)
{
	table_number(table, h->count, histogram_percentile(h, 500));
	table_number(table, h->count, histogram_percentile(h, 990));
	table_number(table, h->count, h->max);
}

static uint64_t request_time(const struct device_totals *d)
{
	uint64_t ns = 0;

	for (enum block_op op = 0; op < BLOCK_OP_COUNT; op++)
		ns += d->ops[op].total_ns.sum;
	return ns;
}

static int slower_device_first(const void *a, const void *b)
{
	uint64_t x = request_time(*(struct device_totals *const *)a);
	uint64_t y = request_time(*(struct device_totals *const *)b);

	return (x < y) - (x > y);
}

static void add_requests(struct table *table, const struct device_totals *d, enum block_op op)
{
	const struct request_totals *r = &d->ops[op];
	g_autoptr(GString) name = g_string_new(NULL);

	label_name(name, d->device.name);
	if (d->device.stacked)
		g_string_append(name, " (stacked)");
	table_text(table, name->str);
	table_text(table, block_op_name(op));
	table_number(table, true, r->count);
	table_number(table, op != BLOCK_FLUSH, r->bytes);
	add_latencies(table, &r->total_ns);
	table_number(table, true, r->errors);
}

static struct table *device_table(const struct totals *t, size_t row_limit)
{
	struct table *table = table_new("Devices", device_headings);
	g_autoptr(GPtrArray) order = g_ptr_array_new();

	for (size_t i = 0; i < t->device_count; i++)
		g_ptr_array_add(order, t->devices[i]);
	g_ptr_array_sort(order, slower_device_first);
	for (size_t i = 0; i < order->len; i++) {
		const struct device_totals *d = order->pdata[i];
		bool fits = table_rows(table) < row_limit; /* a device's rows stay together */

		for (enum block_op op = 0; op < BLOCK_OP_COUNT; op++) {
			if (d->ops[op].count && fits)
				add_requests(table, d, op);
			else if (d->ops[op].count)
				table->omitted++;
		}
	}
	return table;
}

static int slower_call_first(const void *a, const void *b)
{
	uint64_t x = (*(struct call_totals *const *)a)->latency_ns.sum;
	uint64_t y = (*(struct call_totals *const *)b)->latency_ns.sum;

	return (x < y) - (x > y);
}

static struct table *call_table(const struct totals *t, size_t row_limit)
{
	struct table *table = table_new("Calls", call_headings);
	g_autoptr(GPtrArray) order = g_ptr_array_new();

	for (enum call call = 0; call < CALL_COUNT; call++) {
		if (t->calls[call].count)
			g_ptr_array_add(order, (void *)&t->calls[call]);
	}
	g_ptr_array_sort(order, slower_call_first);
	for (size_t i = 0; i < MIN(order->len, row_limit); i++) {
		const struct call_totals *c = order->pdata[i];

		table_text(table, call_name(c - t->calls));
		table_number(table, true, c->count);
		table_number(table, c->size_bytes.count, c->bytes);
		table_number(table, true, c->latency_ns.sum);
		add_latencies(table, &c->latency_ns);
		table_number(table, true, c->errors);
		add_main_reason(table, c->reasons_ns);
	}
	table->omitted = order->len - table_rows(table);
	return table;
}

static void add_io(struct table *table, const struct io_totals *io, const struct known *known,
		   bool disk_known)
{
	unsigned hit_percent = 0;
	bool hits_known = known->cache && overview_hit_percent(io, &hit_percent);

	table_number(table, known->calls, io->read_bytes);
	table_number(table, hits_known, hit_percent);
	table_number(table, known->calls, io->write_bytes);
	table_number(table, disk_known, io->device_read_bytes + io->network_read_bytes);
	table_number(table, disk_known, io->device_write_bytes + io->network_write_bytes);
	table_number(table, known->calls, io->time_ns + io->fault_ns);
	add_main_reason(table, io->reasons_ns);
}

static struct table *fold_table_take(const char *name, const struct heading *headings,
				     struct folds folds, const struct known *known, bool disk_known)
{
	struct table *table = table_new(name, headings);

	for (size_t i = 0; i < folds.rows->len; i++) {
		const struct fold *fold = &g_array_index(folds.rows, struct fold, i);

		add_io(table, &fold->io, known, disk_known);
		table_text(table, fold->label);
	}
	table->omitted = folds.omitted;
	folds_clear(&folds);
	return table;
}

/* One mount says nothing that the heading has not. */
static struct table *mount_table(const struct totals *t, size_t row_limit)
{
	struct table *table = table_new("Mounts", mount_headings);
	size_t count = 0;

	while (count < t->mounts->len && ((struct mount_totals *)t->mounts->pdata[count])->slot)
		count++;
	for (size_t i = 0; count > 1 && i < MIN(count, row_limit); i++) {
		const struct mount_totals *mount = t->mounts->pdata[i];
		g_autoptr(GString) name = g_string_new(NULL);

		label_name(name, mount->path);
		label_name(g_string_append(name, " ("), mount->fs_type);
		g_string_append_c(name, ')');
		add_io(table, &mount->io, &t->known, t->known.attribution);
		table_text(table, name->str);
		table->omitted = count - table_rows(table);
	}
	return table;
}

static void add_rpcs(struct table *table, const struct rpc_totals *sum, const char *path)
{
	g_autoptr(GString) name = g_string_new(NULL);

	label_name(name, path ? path : "(none)");
	table_text(table, sum->procedure);
	table_number(table, true, sum->count);
	table_number(table, sum->bytes, sum->bytes);
	add_latencies(table, &sum->round_trip_ns);
	table_number(table, true, sum->retransmissions);
	table_number(table, true, sum->errors);
	table_text(table, name->str);
}

static struct table *rpc_table(const struct totals *t, size_t row_limit)
{
	struct table *table = table_new("RPCs", rpc_headings);
	size_t mounts = 0;

	for (size_t i = 0; i < t->mounts->len; i++) {
		const struct mount_totals *mount = t->mounts->pdata[i];
		size_t shown = mounts < row_limit ? MIN(mount->rpcs->len, row_limit) : 0;

		for (size_t row = 0; row < shown; row++)
			add_rpcs(table, mount->rpcs->pdata[row], mount->path);
		table->omitted += mount->rpcs->len - shown;
		mounts += shown != 0;
	}
	return table;
}

static void free_table(void *table)
{
	table_free(table);
}

GPtrArray *tables_make(const struct totals *t, size_t row_limit)
{
	GPtrArray *tables = g_ptr_array_new_with_free_func(free_table);
	const struct groups *groups = totals_groups(t);
	const struct known *known = &t->known;

	g_ptr_array_add(tables, device_table(t, row_limit));
	g_ptr_array_add(tables, rpc_table(t, row_limit));
	g_ptr_array_add(tables, call_table(t, row_limit));
	if (groups)
		g_ptr_array_add(tables, fold_table_take("Groups", group_headings[groups->by->key],
							folds_of_groups(t, groups, row_limit),
							known, known->devices));
	g_ptr_array_add(tables, fold_table_take("Files", file_headings,
						folds_of_files(t, row_limit, row_limit), known,
						known->attribution));
	g_ptr_array_add(tables, fold_table_take("Processes", process_headings,
						folds_of_processes(t, row_limit, row_limit), known,
						known->devices));
	if (!groups || groups->by->key != BY_KEY_MOUNT)
		g_ptr_array_add(tables, mount_table(t, row_limit));
	return tables;
}
