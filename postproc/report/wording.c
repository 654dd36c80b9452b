/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wording.c - a finding in words, the same for the terminal and the HTML page.
 */
#include "report/wording.h"

#include <string.h>

#include "base/text.h"
#include "explain/labels.h"
#include "summary/overview.h"

#define say(w, ...) g_string_append_printf((w)->evidence, __VA_ARGS__)

/* Writes the evidence and chooses the advice. It may add to the title. */
typedef void writer(struct wording *w, const struct finding *f);

static struct short_text mean_duration(const struct usage *e)
{
	return text_duration(e->ns / MAX(e->count, 1));
}

static struct short_text mean_bytes(const struct usage *e)
{
	return text_bytes(e->bytes / MAX(e->count, 1));
}

static void errors(struct wording *w, const struct finding *f)
{
	const struct tally *t = f->tally;

	if (t->failed_calls.count) {
		label_count(w->evidence, t->failed_calls.count, "call");
		say(w, " failed (%s).%s", strerror(t->call_error), t->failed_device ? " " : "");
	}
	if (t->failed_device) {
		label_count(w->evidence, t->failed_requests.count, "request");
		say(w, " failed on ");
		label_name(w->evidence, t->failed_device->name);
		say(w, " (%s).", strerror(t->request_error));
	}
	w->advice = "Read the kernel's log, then check free space and quotas, and the device's "
		    "health and paths. After a failed write or sync, assume that the data is lost.";
}

static void contention(struct wording *w, const struct finding *f)
{
	const struct crowding *c = &f->crowding;

	g_string_append(w->title, " waited behind ");
	label_process(w->title, f->culprit->comm, f->culprit->pid);
	if (!leaders_first(&f->tally->culprits, 0.75))
		g_string_append(w->title, " and others");
	label_count(w->evidence, c->crowded.count, "call");
	say(w, " found %s of other processes' I/O ahead on ", mean_bytes(&c->crowded).text);
	label_name(w->evidence, f->tally->crowded_device->name);
	say(w, " and waited %s%s", mean_duration(&c->crowded).text,
	    c->crowded.count > 1 ? " on average" : "");
	if (c->quiet.count)
		say(w, ", against %s for the %s that did not", mean_duration(&c->quiet).text,
		    text_count(c->quiet.count).text);
	say(w, ".");
	w->advice = "Limit that process with a cgroup (io.max, io.latency) or ionice, run it at "
		    "another time, or move one of the two to another device.";
}

static void throttling(struct wording *w, const struct finding *f)
{
	const struct tally *t = f->tally;

	say(w, "The kernel paused %s of ", text_count(t->throttled.count).text);
	label_count(w->evidence, MAX(t->traffic[DIRECTION_WRITE].calls.count, t->throttled.count),
		    "write");
	say(w, ", for up to %s, because too many pages were dirty.",
	    text_duration(t->throttled.worst_ns).text);
	w->advice = "The device takes data more slowly than it is written. Start writeback sooner "
		    "(vm.dirty_background_bytes, sync_file_range), or raise vm.dirty_bytes if the "
		    "writes come in bursts.";
}

static void sync_overhead(struct wording *w, const struct finding *f)
{
	const struct tally *t = f->tally;

	label_count(w->evidence, t->syncs.count, "sync");
	say(w, " took %s", mean_duration(&t->syncs).text);
	if (t->syncs.count > 1)
		say(w, " on average and up to %s", text_duration(t->syncs.worst_ns).text);
	say(w, ": ");
	label_parts(w->evidence, t->sync_parts_ns, false);
	say(w, ".");
	if (f->kind == FINDING_SYNC_JOURNAL)
		w->advice =
			"Overwrite space that was written beforehand and use fdatasync, so that "
			"a sync has no metadata to commit; or sync once for several writes.";
	else
		w->advice = "Sync once for several writes, or use a device whose write cache "
			    "survives a power failure, where a flush costs little or nothing.";
}

static void wasted_readahead(struct wording *w, const struct finding *f)
{
	say(w, "%s came from the device, and %u%% of that was read ahead and never used.",
	    text_bytes(f->moved_bytes).text,
	    overview_percent(f->moved_bytes - f->asked_bytes, f->moved_bytes));
	w->advice = "Tell the kernel that access is random (posix_fadvise with POSIX_FADV_RANDOM), "
		    "or lower the device's read_ahead_kb.";
}

static void amplification(struct wording *w, const struct finding *f)
{
	bool reads = f->kind == FINDING_READ_AMPLIFICATION;
	const struct usage *calls =
		&f->tally->traffic[reads ? DIRECTION_READ : DIRECTION_WRITE].calls;
	uint64_t overhead_bytes = reads ? 0 : f->tally->overhead.bytes;

	label_count(w->evidence, calls->count, reads ? "read" : "write");
	say(w, " of %s on average, %s in all, moved %s on the devices: %.1f times as much.",
	    mean_bytes(calls).text, text_bytes(f->asked_bytes).text,
	    text_bytes(f->moved_bytes).text, (double)f->moved_bytes / f->asked_bytes);
	if (overhead_bytes)
		say(w, " Journal and metadata were %u%% of that.",
		    overview_percent(overhead_bytes, f->moved_bytes));
	if (reads)
		w->advice = "The kernel reads whole pages. Store what is read together side by "
			    "side, or keep it in memory.";
	else if (overhead_bytes > f->moved_bytes / 2)
		w->advice = "Write more between syncs, so that one commit serves more data.";
	else
		w->advice = "The kernel writes whole pages. Gather small changes into whole pages, "
			    "or append them to a log.";
}

static void cache_misses(struct wording *w, const struct finding *f)
{
	const struct tally *t = f->tally;

	say(w, "%u%% of the %s read was not in the page cache. ",
	    overview_percent(t->missed_bytes, t->buffered_bytes),
	    text_bytes(t->buffered_bytes).text);
	label_count(w->evidence, t->misses.count, "read");
	say(w, " waited %s on average", mean_duration(&t->misses).text);
	if (t->repeated_misses > t->misses.count / 2)
		say(w, ", most of them for data that had been read before");
	else if (t->random_misses > t->misses.count / 2)
		say(w, ", most of them at random offsets");
	say(w, ".");
	w->advice =
		"Give the cache more memory (look at the cgroup's limit too), warm it first, or "
		"ask ahead with POSIX_FADV_WILLNEED so that the waits overlap.";
}

static void small_requests(struct wording *w, const struct finding *f)
{
	const struct traffic *t =
		&f->tally->traffic[f->kind == FINDING_SMALL_READS ? DIRECTION_READ
								  : DIRECTION_WRITE];
	const struct usage *small = &t->small_requests;

	label_count(w->evidence, small->count, "request");
	say(w, " averaged only %s, and %u%% of them were at random places.", mean_bytes(small).text,
	    overview_percent(t->scattered, small->count));
	if (t->scattered > small->count / 2)
		w->advice =
			"Sort or batch them so that neighbours merge, or keep more in flight at "
			"once (threads, libaio, io_uring).";
	else
		w->advice = "They are mostly sequential, so fewer and larger ones would do.";
}

static void tiny_calls(struct wording *w, const struct finding *f)
{
	const struct usage *tiny =
		&f->tally->traffic[f->kind == FINDING_TINY_READS ? DIRECTION_READ : DIRECTION_WRITE]
			 .tiny_calls;

	label_count(w->evidence, tiny->count, "call");
	say(w, " averaged only %s, %s in all. Their time includes some of the tracer's own.",
	    mean_bytes(tiny).text, text_bytes(tiny->bytes).text);
	w->advice = "Buffer in the program, so that one call moves many kilobytes.";
}

static const struct {
	const char *name, *title, *preposition; /* the last goes before a file */
	writer *write;
} kinds[FINDING_KIND_COUNT] = {
	[FINDING_ERRORS] = { "io-errors", "I/O errors", "on", errors },
	[FINDING_CONTENTION] = { "contention", "Calls", "on", contention },
	[FINDING_THROTTLING] = { "dirty-throttling", "Dirty-page throttling of writes", "to",
				 throttling },
	[FINDING_SYNC_JOURNAL] = { "sync-journal", "Journal commits dominate syncs", "of",
				   sync_overhead },
	[FINDING_SYNC_FLUSH] = { "sync-flush", "Device flushes dominate syncs", "of",
				 sync_overhead },
	[FINDING_WASTED_READAHEAD] = { "wasted-readahead", "Wasted readahead", "on",
				       wasted_readahead },
	[FINDING_READ_AMPLIFICATION] = { "read-amplification", "Read amplification", "on",
					 amplification },
	[FINDING_CACHE_MISSES] = { "cache-misses", "Cache misses", "on", cache_misses },
	[FINDING_WRITE_AMPLIFICATION] = { "write-amplification", "Write amplification", "on",
					  amplification },
	[FINDING_SMALL_READS] = { "small-requests", "Many small read requests", "for",
				  small_requests },
	[FINDING_SMALL_WRITES] = { "small-requests", "Many small write requests", "for",
				   small_requests },
	[FINDING_TINY_READS] = { "tiny-calls", "Many tiny reads", "of", tiny_calls },
	[FINDING_TINY_WRITES] = { "tiny-calls", "Many tiny writes", "to", tiny_calls },
};

static void label_subject(GString *out, const struct finding *f)
{
	const struct tally *t = f->tally;
	const struct leader *user = leaders_first(&t->users, 0.5);

	if (t->scope == SCOPE_FILE) {
		g_string_append_printf(out, " %s ", kinds[f->kind].preposition);
		if (t->device && !t->path)
			label_name(out, t->device->name);
		else
			label_file(out, t->path, t->file);
	}
	if (t->scope == SCOPE_ALL) {
		g_string_append(out, " across files and processes");
	} else if (user) {
		g_string_append(out, leaders_first(&t->users, 0.9) ? " by " : " mostly by ");
		label_process(out, user->comm, user->pid);
	}
}

struct wording wording_make(const struct finding *f)
{
	static const char *const doubts[] = {
		[DOUBT_LOSS] = "records were lost, and these figures may be off.",
		[DOUBT_NO_BASELINE] = "too few such calls ran undisturbed to compare with, so the "
				      "cost is an upper bound.",
		[DOUBT_UNSEEN_USE] =
			"the data may have been used in ways that are not counted, such "
			"as through a mapping.",
	};
	struct wording w = {
		.kind = kinds[f->kind].name,
		.title = g_string_new(kinds[f->kind].title),
		.evidence = g_string_new(NULL),
		.doubt = doubts[f->doubt],
	};

	label_subject(w.title, f);
	kinds[f->kind].write(&w, f);
	return w;
}

void wording_clear(struct wording *w)
{
	g_string_free(w->title, TRUE);
	g_string_free(w->evidence, TRUE);
}

const char *wording_unchecked(const struct totals *t)
{
	const uint32_t layers = t->info.layers;

	if (!t->known.calls)
		return "This input has no calls, so only errors and small requests were looked "
		       "for.";
	if (!t->known.devices)
		return "This input has no requests, so only errors, throttling and tiny calls were "
		       "looked for.";
	if (!(layers & LAYER_PAGE))
		return "The page layer was off, so throttling and problems of the page cache may "
		       "have gone unseen.";
	if (!(layers & LAYER_JOURNAL))
		return "The journal layer was off, so waits for a journal may have gone unseen.";
	if (t->journal_hooks & ~t->info.hooks)
		return "Waits for a journal could not be observed on this kernel, and count as "
		       "other time.";
	if (!(t->info.hooks >> HOOK_THROTTLE & 1))
		return "Dirty-page throttling could not be observed on this kernel.";
	return NULL;
}
