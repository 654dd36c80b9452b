/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * summary_writer.c - write totals as the JSON that iotrace-summary(5) describes.
 */
#include "summary/summary_writer.h"

#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "summary/op_json.h"

#define WAITS_SHOWN 16U

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

static void write_stat_members(struct json_writer *w, const struct histogram *h)
{
	static const struct {
		const char *key;
		unsigned per_mille;
	} percentiles[] = { { "p50", 500 }, { "p90", 900 }, { "p99", 990 }, { "p999", 999 } };
	bool any = h->count > 0;

	jw_uint(w, "count", h->count);
	jw_uint(w, "sum", h->sum);
	jw_real(w, "average", any ? histogram_average(h) : NAN);
	jw_uint_if(w, "min", any, h->min);
	jw_uint_if(w, "max", any, h->max);
	jw_real(w, "standard_deviation", any ? histogram_deviation(h) : NAN);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		jw_uint_if(w, percentiles[i].key, any,
			   histogram_percentile(h, percentiles[i].per_mille));
}

void summary_write_stat(struct json_writer *w, const char *key, const struct histogram *h)
{
	jw_object(w, key);
	if (!h->count)
		jw_one_line(w);
	write_stat_members(w, h);
	jw_array(w, "histogram");
	jw_one_line(w);
	for (uint32_t i = 0; i < h->length; i++) {
		if (!h->buckets[i])
			continue;
		jw_array(w, NULL);
		jw_uint(w, NULL, histogram_value(h->first + i));
		jw_uint(w, NULL, h->buckets[i]);
		jw_array_end(w);
	}
	jw_array_end(w);
	jw_object_end(w);
}

static void write_layers_and_hooks(struct json_writer *w, const struct capture_info *info)
{
	jw_array(w, "layers");
	jw_one_line(w);
	for (uint32_t bit = 1; layer_name(bit); bit <<= 1)
		if (info->layers & bit)
			jw_string(w, NULL, layer_name(bit));
	jw_array_end(w);
	jw_array(w, "hooks");
	jw_one_line(w);
	for (int hook = 0; hook < HOOK_COUNT; hook++)
		if (info->hooks >> hook & 1)
			jw_string(w, NULL, hook_name(hook));
	jw_array_end(w);
}

static void write_capture(struct json_writer *w, const struct totals *t)
{
	const struct capture_info *info = &t->info;

	jw_object(w, "capture");
	jw_string(w, "format", info->format);
	jw_name(w, "host", unless_empty(info->host));
	jw_name(w, "kernel", unless_empty(info->kernel));
	jw_name(w, "architecture", unless_empty(info->architecture));
	jw_name(w, "systemtap", unless_empty(info->systemtap));
	jw_name(w, "options", unless_empty(info->options));
	jw_uint_if(w, "page_size", info->page_size, info->page_size);
	jw_uint_if(w, "target_pid", info->target_pid, info->target_pid);
	jw_string(w, "start_time",
		  info->start_wall_ns ? text_wall_time(info->start_wall_ns).text : NULL);
	jw_uint(w, "from_ns", t->start_ns);
	jw_uint(w, "duration_ns", t->end_ns - t->start_ns);
	jw_uint(w, "events", t->events);
	write_layers_and_hooks(w, info);
	jw_bool(w, "all_devices", !(info->lacks & LACKS_SETTINGS) && !(info->flags & CAPTURE_DEVICE_FILTER));
	jw_bool(w, "filtered", t->filter != NULL);
	jw_object_end(w);
}

static void write_loss(struct json_writer *w, const struct totals *t)
{
	jw_object(w, "loss");
	jw_bool(w, "complete", loss_complete(&t->loss));
	for (int i = 0; i < LOSS_COUNT; i++)
		jw_uint_if(w, loss_name(i), loss_known(i, &t->info),
			   t->loss.counts[i]);
	jw_object_end(w);
}

static void write_syscalls(struct json_writer *w, const char *key, const struct totals *t)
{
	jw_object(w, key);
	for (int call = 0; call < CALL_COUNT; call++) {
		const struct call_totals *sum = &t->calls[call];

		if (!sum->count && !sum->incomplete)
			continue;
		jw_object(w, call_name(call));
		jw_uint(w, "count", sum->count);
		jw_uint(w, "bytes", sum->bytes);
		jw_uint(w, "errors", sum->errors);
		jw_uint(w, "incomplete", sum->incomplete);
		op_json_breakdown(w, sum->breakdown_ns);
		summary_write_stat(w, "latency_ns", &sum->latency_ns);
		summary_write_stat(w, "size_bytes", &sum->size_bytes);
		jw_object_end(w);
	}
	jw_object_end(w);
}

static void write_requests(struct json_writer *w, const char *key, const struct request_totals *sum)
{
	jw_object(w, key);
	jw_uint(w, "count", sum->count);
	jw_uint(w, "bytes", sum->bytes);
	jw_uint(w, "errors", sum->errors);
	jw_uint(w, "requeues", sum->requeues);
	jw_uint(w, "incomplete", sum->incomplete);
	summary_write_stat(w, "queue_ns", &sum->queue_ns);
	summary_write_stat(w, "device_ns", &sum->device_ns);
	summary_write_stat(w, "total_ns", &sum->total_ns);
	summary_write_stat(w, "size_bytes", &sum->size_bytes);
	jw_object_end(w);
}

static void write_devices(struct json_writer *w, const char *key, const struct totals *t)
{
	jw_array(w, key);
	for (size_t i = 0; i < t->device_count; i++) {
		const struct device_totals *d = t->devices[i];

		jw_object(w, NULL);
		jw_name(w, "name", d->device.name);
		jw_string(w, "dev", text_device(d->device.dev).text);
		jw_bool(w, "stacked", d->device.stacked);
		jw_object(w, "events");
		jw_one_line(w);
		for (int stage = 0; stage < STAGE_COUNT; stage++)
			jw_uint_if(w, (char[]){ STAGE_LETTERS[stage], '\0' },
				   t->known.device_events, d->device.events[stage]);
		jw_object_end(w);
		for (int op = 0; op < BLOCK_OP_COUNT; op++)
			write_requests(w, block_op_name(op), &d->ops[op]);
		jw_object_end(w);
	}
	jw_array_end(w);
}

/* Where only some processes or devices were traced, a row with nothing may be one of the others. */
static struct known known_of_row(const struct totals *t, const struct io_totals *io)
{
	struct known known = t->known;

	if (t->info.flags & CAPTURE_NARROWED && !io->opens && !io->reads && !io->writes &&
	    !io->syncs && !io->time_ns)
		known.calls = known.cache = known.readahead = false;
	if (t->info.flags & CAPTURE_DEVICE_FILTER && !io->device_read_bytes &&
	    !io->device_write_bytes && !io->journal_bytes && !io->metadata_bytes)
		known.devices = known.attribution = known.readahead = false;
	return known;
}

static void write_io(struct json_writer *w, const struct known *known, bool device_bytes_known,
		     const struct io_totals *io)
{
	jw_uint_if(w, "read_bytes", known->calls, io->read_bytes);
	jw_uint_if(w, "write_bytes", known->calls, io->write_bytes);
	jw_uint_if(w, "cache_hit_bytes",
		   known->cache && (!io->read_bytes || io->cache_unknown_bytes < io->read_bytes),
		   io->cache_hit_bytes);
	jw_uint_if(w, "cache_unknown_bytes", known->calls, io->cache_unknown_bytes);
	jw_uint_if(w, "device_read_bytes", device_bytes_known, io->device_read_bytes);
	jw_uint_if(w, "device_write_bytes", device_bytes_known, io->device_write_bytes);
	jw_uint_if(w, "journal_bytes", known->attribution, io->journal_bytes);
	jw_uint_if(w, "metadata_bytes", known->attribution, io->metadata_bytes);
	jw_uint_if(w, "mmap_bytes", known->attribution && known->faults, io->mmap_bytes);
	jw_uint_if(w, "opens", known->calls, io->opens);
	jw_uint_if(w, "reads", known->calls, io->reads);
	jw_uint_if(w, "writes", known->calls, io->writes);
	jw_uint_if(w, "syncs", known->calls, io->syncs);
	jw_uint_if(w, "errors", known->calls, io->errors);
	jw_uint_if(w, "time_ns", known->calls, io->time_ns);
	jw_uint_if(w, "faults", known->faults, io->faults);
}

static double ratio(bool known, uint64_t device_bytes, uint64_t call_bytes)
{
	return known && call_bytes ? round(1000.0 * device_bytes / call_bytes) / 1000 : NAN;
}

static void write_file(struct json_writer *w, const struct totals *t, const struct file_totals *f)
{
	const struct io_totals *io = &f->io;
	struct known known = known_of_row(t, io);
	bool other = f == &t->other_files;

	jw_object(w, NULL);
	jw_one_line(w);
	jw_name(w, "path", f->path);
	jw_string(w, "dev", other ? NULL : text_device(f->id.dev).text);
	jw_uint_if(w, "ino", !other, f->id.ino);
	if (other)
		jw_bool(w, "other", true);
	if (f->name_flags & NAME_DELETED)
		jw_bool(w, "deleted", true);
	if (f->name_flags & NAME_TRUNCATED)
		jw_bool(w, "path_truncated", true);
	write_io(w, &known, known.attribution, io);
	jw_uint_if(w, "readahead_bytes", known.readahead, f->readahead_bytes);
	jw_uint_if(w, "readahead_unused_bytes", known.readahead, file_unused_readahead_bytes(f));
	jw_real(w, "read_amplification",
		ratio(known.attribution, io->device_read_bytes - io->mmap_bytes, io->read_bytes));
	jw_real(w, "write_amplification",
		ratio(known.attribution, io->device_write_bytes + io->journal_bytes,
		      io->write_bytes));
	jw_object_end(w);
}

static void write_files(struct json_writer *w, const char *key, const struct totals *t)
{
	jw_array(w, key);
	for (size_t i = 0; i < t->file_count; i++)
		write_file(w, t, t->files[i]);
	if (io_totals_used(&t->other_files.io))
		write_file(w, t, &t->other_files);
	jw_array_end(w);
}

static void write_process(struct json_writer *w, const struct totals *t,
			  const struct process_totals *row)
{
	const struct process *process = &row->process;
	struct known known = known_of_row(t, &row->io);
	bool other = row == &t->other_processes;

	jw_object(w, NULL);
	jw_one_line(w);
	op_json_process(w, other ? NULL : process);
	jw_uint_if(w, "namespace_pid", process->namespace_pid, process->namespace_pid);
	jw_uint_if(w, "parent_pid", process->parent_pid, process->parent_pid);
	if (other)
		jw_bool(w, "other", true);
	write_io(w, &known, known.devices, &row->io);
	jw_object_end(w);
}

static void write_processes(struct json_writer *w, const char *key, const struct totals *t)
{
	jw_array(w, key);
	for (size_t i = 0; i < t->process_count; i++)
		write_process(w, t, t->processes[i]);
	if (io_totals_used(&t->other_processes.io))
		write_process(w, t, &t->other_processes);
	jw_array_end(w);
}

static void write_attribution(struct json_writer *w, const char *key, const struct totals *t)
{
	jw_object(w, key);
	for (int io_class = 0; io_class < CLASS_COUNT; io_class++) {
		g_autofree char *name = g_strconcat(io_class_name(io_class), "_bytes", NULL);

		jw_uint(w, name, t->class_bytes[io_class]);
	}
	jw_object_end(w);
}

static void write_slow_call(struct json_writer *w, const struct op *op)
{
	const struct op_call *call = &op->call;

	jw_object(w, NULL);
	jw_uint(w, "id", op->self->id);
	jw_string(w, "syscall", call_name(call->call));
	jw_name(w, "path", op_path(op));
	op_json_process(w, op->process);
	jw_uint(w, "tid", op->tid);
	jw_uint_if(w, "offset", call->offset != OFFSET_UNKNOWN, call->offset);
	jw_uint(w, "size_bytes", call->size_bytes);
	jw_int(w, "result", call->result);
	jw_uint(w, "start_ns", op->start_ns);
	jw_uint(w, "duration_ns", op->end_ns - op->start_ns);
	op_json_breakdown(w, call->timing.breakdown_ns);
	jw_bool(w, "unsure", op->unsure);
	op_json_waits(w, call, WAITS_SHOWN);
	jw_object_end(w);
}

static void write_slowest(struct json_writer *w, const char *key, const struct totals *t)
{
	jw_array(w, key);
	for (size_t i = 0; i < t->slowest.count; i++)
		write_slow_call(w, t->slowest.calls[i]);
	jw_array_end(w);
}

static void write_if(struct json_writer *w, const char *key, bool known, const struct totals *t,
		     void (*write)(struct json_writer *, const char *, const struct totals *))
{
	if (known)
		write(w, key, t);
	else
		jw_null(w, key);
}

void summary_write(struct json_writer *w, const struct totals *t, int64_t rank)
{
	const struct known *known = &t->known;

	jw_string(w, "schema", SUMMARY_SCHEMA);
	jw_int(w, "rank", rank);
	write_capture(w, t);
	write_loss(w, t);
	write_if(w, "attribution", known->attribution, t, write_attribution);
	jw_uint_if(w, "inferred_bytes", known->attribution, t->inferred_bytes);
	jw_uint_if(w, "faults", known->faults, t->faults);
	write_if(w, "syscalls", known->calls, t, write_syscalls);
	write_if(w, "devices", known->devices, t, write_devices);
	write_if(w, "processes", true, t, write_processes);
	write_if(w, "files", !(t->info.lacks & LACKS_FILES), t, write_files);
	write_if(w, "slowest", known->calls, t, write_slowest);
}
