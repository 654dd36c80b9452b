/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blind_spots.c - what a capture does not show or explain, in words and with its size.
 */
#include "findings/blind_spots.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "findings/labels.h"
#include "select/filter.h"

#define say g_string_append_printf

/* Appends a blind spot, or nothing if the capture does not have it. */
typedef void check(GString *out, const struct totals *t, const struct overview *o);

static bool over_a_fifth(uint64_t part, uint64_t whole)
{
	return part > whole / 5;
}

static void lost_records(GString *out, const struct totals *t, const struct overview *o)
{
	(void)o;
	if (loss_complete(&t->loss))
		return;
	say(out, "The capture is incomplete: ");
	loss_describe(&t->loss, out);
	say(out, ".");
}

static void short_ring(GString *out, const struct totals *t, const struct overview *o)
{
	const struct trigger *trigger = &t->info.trigger;

	(void)o;
	if (trigger->known && trigger->start_ns < t->start_ns &&
	    !(t->filter && filter_settings(t->filter)->from_ns))
		say(out,
		    "The operation that triggered this file began %s before the ring's oldest "
		    "record, so it is not explained here. Give the recorder a larger --ring.",
		    text_duration(t->start_ns - trigger->start_ns).text);
}

static void unexplained_time(GString *out, const struct totals *t, const struct overview *o)
{
	uint64_t ns = o->reasons_ns[REASON_UNEXPLAINED];
	bool disks_seen = t->known.devices && !(t->info.flags & CAPTURE_DEVICE_FILTER) &&
			  !t->class_bytes[CLASS_UNKNOWN];
	enum call top = CALL_UNKNOWN;

	if (!over_a_fifth(ns, o->call_ns))
		return;
	for (enum call call = 0; call < CALL_COUNT; call++)
		top = o->unexplained[call].ns > o->unexplained[top].ns ? call : top;
	say(out, "%u%% of the time in calls (%s) has no known cause. ", percent_of(ns, o->call_ns),
	    text_duration(ns).text);
	if (o->unexplained_stack) {
		say(out, "The longest such wait was in the kernel's ");
		label_name(out, o->unexplained_stack->function);
		say(out, ". ");
	} else if (!(t->known.reasons >> REASON_CPU & 1)) {
		say(out,
		    "Without the sched layer, it may be mere copying to and from the cache, or "
		    "waits "
		    "for %sa CPU, a lock, a limit or a server. ",
		    disks_seen ? "" : "I/O that was not tied to the call, ");
	}
	say(out, "The most is in %s: %s in ", call_name(top),
	    text_duration(o->unexplained[top].ns).text);
	label_count(out, o->unexplained[top].count, "call");
	if (o->unexplained[top].count > 1)
		say(out, ", up to %s in one", text_duration(o->unexplained[top].worst_ns).text);
	say(out, " (explain --id %" PRIu64 ").", o->unexplained[top].worst_id);
}

static void unknown_bytes(GString *out, const struct totals *t, const struct overview *o)
{
	uint64_t bytes = t->class_bytes[CLASS_UNKNOWN], all_bytes = 0;

	(void)o;
	for (enum io_class c = 0; c < CLASS_COUNT; c++)
		all_bytes += t->class_bytes[c];
	if (t->known.attribution && over_a_fifth(bytes, all_bytes))
		say(out,
		    "%u%% of the disks' bytes (%s) has no known cause, and is missing from the "
		    "figures of the files and processes that caused it.",
		    percent_of(bytes, all_bytes), text_bytes(bytes).text);
}

static void unknown_sources(GString *out, const struct totals *t, const struct overview *o)
{
	uint64_t bytes = o->io.cache_unknown_bytes;

	if (t->known.cache && over_a_fifth(bytes, o->io.read_bytes))
		say(out,
		    "%u%% of the bytes read (%s) came from a source that was not seen, so their "
		    "cache hits and amplification are unknown.",
		    percent_of(bytes, o->io.read_bytes), text_bytes(bytes).text);
}

static void untimed_requests(GString *out, const struct totals *t, const struct overview *o)
{
	uint64_t count = 0, timed = 0;

	(void)o;
	for (size_t i = 0; i < t->device_count; i++) {
		for (enum block_op op = 0; op < BLOCK_OP_COUNT; op++) {
			count += block_op_transfers(op) ? t->devices[i]->ops[op].count : 0;
			timed += block_op_transfers(op) ? t->devices[i]->ops[op].total_ns.count : 0;
		}
	}
	if (over_a_fifth(count - timed, count))
		say(out,
		    "%u%% of the reads and writes of devices (%s) were not seen to be queued, so "
		    "how "
		    "long they took is unknown.",
		    percent_of(count - timed, count), text_count(count - timed).text);
}

static void untimed_faults(GString *out, const struct totals *t, const struct overview *o)
{
	uint64_t bytes = t->class_bytes[CLASS_MMAP];

	if (!t->known.fault_times && (bytes || o->faulted_bytes))
		say(out,
		    "Major faults on mapped files %s %s, and the time that programs waited for "
		    "them was not measured.",
		    bytes ? "read" : "brought in",
		    text_bytes(bytes ? bytes : o->faulted_bytes).text);
}

static void long_opens(GString *out, const struct totals *t, const struct overview *o)
{
	(void)t;
	if (!o->long_opens.count)
		return;
	label_count(out, o->long_opens.count, "open");
	say(out,
	    " waited for up to %s, and got no file (explain --id %" PRIu64
	    "). That is usual for a FIFO, but may be a server or a file system that hangs.",
	    text_duration(o->long_opens.worst_ns).text, o->long_opens.worst_id);
}

static void missing_layers(GString *out, const struct totals *t, const struct overview *o)
{
	(void)o;
	if (!t->known.calls) {
		say(out, "This input has no calls, so only stuck requests, errors and small "
			 "requests were looked for.");
	} else if (!t->known.devices) {
		say(out, "This input has no requests, so only stuck calls, errors, stalls, "
			 "throttling and tiny calls were looked for.");
	}
}

static void unseen_pages(GString *out, const struct totals *t, const struct overview *o)
{
	bool throttling = t->info.hooks >> HOOK_THROTTLE & 1;

	(void)o;
	if (!t->known.calls)
		return;
	if (!(t->info.layers & LAYER_PAGE))
		say(out, "The page layer was off, so throttling, major faults and problems of the "
			 "page cache may have gone unseen.");
	else if (!throttling || !t->known.faults)
		say(out, "%s could not be observed on this kernel.",
		    throttling        ? "Faults on mapped files"
		    : t->known.faults ? "Dirty-page throttling"
				      : "Faults on mapped files and dirty-page throttling");
}

static void unseen_journal(GString *out, const struct totals *t, const struct overview *o)
{
	(void)o;
	if (!t->known.calls || !t->known.devices)
		return;
	if (!(t->info.layers & LAYER_JOURNAL))
		say(out, "The journal layer was off, so waits for a journal may have gone unseen.");
	else if (t->journal_hooks & ~t->info.hooks)
		say(out, "Waits for a journal could not be observed on this kernel, and count as "
			 "unexplained.");
}

static void unseen_threads(GString *out, const struct totals *t, const struct overview *o)
{
	(void)o;
	if (!(t->info.layers & LAYER_SCHED))
		return;
	if (!(t->info.hooks >> HOOK_SWITCH & 1))
		say(out, "The scheduler could not be observed on this kernel.");
	else if (!(t->info.hooks >> HOOK_RECLAIM & 1))
		say(out, "Reclaim could not be observed on this kernel, and may count as cpu.");
	else if (t->known.devices && !(t->info.hooks >> HOOK_IO_LIMIT & 1))
		say(out,
		    "Cgroups' I/O limits could not be observed on this kernel, and count as data.");
}

static void unseen_rpcs(GString *out, const struct totals *t, const struct overview *o)
{
	(void)o;
	for (size_t i = 0; !t->known.rpcs && !out->len && i < t->mounts->len; i++) {
		const struct mount_totals *mount = t->mounts->pdata[i];

		if (g_str_has_prefix(mount->fs_type, "nfs"))
			say(out, "RPCs were not recorded, so an NFS server's errors, "
				 "retransmissions and silences may have gone unseen.");
	}
}

static char *describe_cap(const struct cap_info *cap, uint64_t count)
{
	GString *out = g_string_new(NULL);

	say(out, "The limit of %s %s was passed ", text_count(cap->limit).text, cap->what);
	label_count(out, count, "time");
	say(out, ", so %s.", cap->effect);
	return g_string_free(out, FALSE);
}

GPtrArray *blind_spots_make(const struct totals *t, const struct overview *o)
{
	static check *const checks[] = {
		lost_records,    short_ring,     missing_layers,   unexplained_time, unknown_bytes,
		unknown_sources, untimed_faults, long_opens,       unseen_pages,     unseen_journal,
		unseen_threads,  unseen_rpcs,    untimed_requests,
	};
	GPtrArray *spots = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		g_autoptr(GString) text = g_string_new(NULL);

		checks[i](text, t, o);
		if (text->len)
			g_ptr_array_add(spots, g_strdup(text->str));
	}
	for (enum cap cap = 0; cap < CAP_COUNT; cap++) {
		if (t->loss.caps[cap])
			g_ptr_array_add(spots, describe_cap(&cap_infos[cap], t->loss.caps[cap]));
	}
	return spots;
}

void blind_spots_add_lost_ends(GPtrArray *spots, const struct hangs_seen *hangs)
{
	for (size_t i = 0; i < hangs->by_device->len; i++) {
		const struct hang *hang = hangs->by_device->pdata[i];

		if (!hang || !hang_is_loss(hang))
			continue;

		GString *out = g_string_new(NULL);

		label_count(out, hang->unsure_requests, "request");
		say(out, " on ");
		label_name(out, hang->device->name);
		say(out,
		    " never ended, beside %s that did. Their completions are probably missing from "
		    "the input, so one that truly hung would not show.",
		    text_count(hang->ended_requests).text);
		g_ptr_array_add(spots, g_string_free(out, FALSE));
	}
}
