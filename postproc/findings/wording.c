/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wording.c - a finding in words, the same for the terminal, the page and JSON.
 */
#include "findings/wording.h"

#include <string.h>

#include "base/text.h"
#include "findings/advice.h"
#include "findings/labels.h"
#include "findings/sleep_labels.h"

#define say(w, ...) g_string_append_printf((w)->evidence, __VA_ARGS__)

/* Writes the evidence. It may add to the title. */
typedef void writer(struct wording *w, const struct finding *f);

static struct short_text mean_duration(const struct usage *e)
{
	return text_duration(e->ns / MAX(e->count, 1));
}

static struct short_text mean_bytes(const struct usage *e)
{
	return text_bytes(e->bytes / MAX(e->count, 1));
}

static void label_actor(GString *out, const struct leader *actor, bool kernel)
{
	if (kernel)
		g_string_append(out, "the kernel's ");
	label_process(out, title_or_comm(actor->title, actor->comm), actor->pid, actor->cgroup);
}

static void name_stuck(GString *title, const struct finding *f, const struct op *op)
{
	if (op->kind == OP_CALL)
		g_string_append_printf(title, " %s", call_name(op->call.call));
	else
		g_string_append_printf(title, " %s request", block_op_name(op->block.op));
	if (f->path || op->file) {
		g_string_append(title, op->kind == OP_CALL ? " of " : " for ");
		label_file(title, f->path, op->file ? op->file->id : (struct file_id){ 0 });
	}
	if (f->device)
		label_name(g_string_append(title, " on "), f->device->name);
	if (f->user)
		label_actor(g_string_append(title, " by "), f->user, f->by_kernel);
}

static void say_trouble(struct wording *w, const struct device *device,
			const struct command_result *trouble)
{
	label_name(g_string_append(w->evidence, " The driver of "), device->name);
	label_command(g_string_append(w->evidence, " reported "), trouble);
	say(w, ".");
}

static void stuck(struct wording *w, const struct finding *f)
{
	const struct hang *hang = f->hang;
	const struct op *op = &hang_subject(hang)->longest.op;
	const struct stuck *stuck = op_stuck(op);

	name_stuck(w->title, f, op);
	say(w, "From ");
	label_instant(w->evidence, op->start_ns);
	say(w, " it was outstanding for %s%s. It was ", text_duration(stuck->ns).text,
	    op->incomplete ? ", and was not seen to end" : "");
	label_depth(w->evidence, stuck);
	say(w, ".");
	if (hang_sleep(op)) {
		say(w, " It waited %s for ", text_duration(hang_sleep(op)->ns).text);
		label_sleep(w->evidence, hang_sleep(op), f->path);
		say(w, ".");
	} else if (hang_flows(stuck))
		say(w, " Its I/O kept moving: no bio was seen to take over %s.",
		    text_duration(stuck->io_ns).text);
	if (hang->requests.count && op_block_trouble(&hang->requests.longest.op.block))
		say_trouble(w, hang->device, op_block_trouble(&hang->requests.longest.op.block));
	if (hang->calls.count + hang->requests.count == 1)
		return;
	say(w, " In all, ");
	if (hang->calls.count)
		label_count(w->evidence, hang->calls.count, "call");
	if (hang->calls.count && hang->requests.count)
		say(w, " and ");
	if (hang->requests.count)
		label_count(w->evidence, hang->requests.count, "request");
	say(w, " were stuck%s", hang->device ? " on that device" : "");
	if (hang->calls.unended + hang->requests.unended)
		say(w, ", %s of them to the last",
		    text_count(hang->calls.unended + hang->requests.unended).text);
	say(w, ".");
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
	if (t->retried_requests.count) {
		say(w, "%s", w->evidence->len ? " " : "");
		label_count(w->evidence, t->retried_requests.count, "request");
		say(w, " succeeded, but only after an error or a timeout.");
	}
	if (t->troubled_device)
		say_trouble(w, t->troubled_device, &t->trouble);
}

static void say_server(struct wording *w, const char *before, const struct finding *f)
{
	label_name(g_string_append(w->evidence, before),
		   f->tally->rpcs.server ? f->tally->rpcs.server : "an NFS server");
}

static void silent_server(struct wording *w, const struct finding *f)
{
	const struct rpc_tally *rpcs = &f->tally->rpcs;

	say_server(w, "No reply came from ", f);
	say(w, " for %s. A %s that began at ", text_duration(f->cost_ns).text,
	    rpcs->worst_procedure);
	label_instant(w->evidence, rpcs->worst_start_ns);
	say(w, " waited %s.", text_duration(rpcs->worst_ns).text);
	if (!rpcs->unended)
		return;
	label_count(g_string_append_c(w->evidence, ' '), rpcs->unended, "RPC");
	say(w, " had none by the end.");
}

static void retransmissions(struct wording *w, const struct finding *f)
{
	const struct rpc_tally *rpcs = &f->tally->rpcs;

	label_count(w->evidence, rpcs->resent.count, "RPC");
	say_server(w, " to ", f);
	say(w, " needed ");
	label_count(w->evidence, rpcs->retransmissions, "retransmission");
	say(w, ", and lost up to %s%s.", text_duration(rpcs->resent.worst_ns).text,
	    rpcs->resent.count > 1 ? " each" : "");
}

static void revalidations(struct wording *w, const struct finding *f)
{
	const struct rpc_tally *rpcs = &f->tally->rpcs;

	say(w, "%s of ", text_count(rpcs->revalidations.count).text);
	label_count(w->evidence, rpcs->all.count, "RPC");
	say_server(w, " to ", f);
	say(w, " only asked for attributes or access (GETATTR, ACCESS), at %s each.",
	    mean_duration(&rpcs->revalidations).text);
}

static void storm(struct wording *w, const struct finding *f)
{
	const struct storm *s = f->storm;
	const struct directory *d;

	if (f->path)
		label_name(g_string_append(w->title, ", in "), f->path);
	label_count(w->evidence, s->calls.count, "call");
	if (s->lead > s->calls.count / 4)
		say(w, ", most of them %s,", call_name(s->commonest));
	say(w, "%s took %s on average: ",
	    f->kind == FINDING_FAILED_LOOKUPS ? " found no such file, and" : "",
	    mean_duration(&s->calls).text);
	label_reasons(w->evidence, s->reasons_ns, false);
	for (size_t i = 0;
	     i < 4 && (d = directories_at(&s->directories, i)) && d->count >= s->calls.count / 20;
	     i++) {
		say(w, "%s%u%% %s ", i ? ", " : ". Of their paths, ",
		    percent_of(d->count, s->calls.count),
		    i ? (d->deep ? "under" : "in") : (d->deep ? "are under" : "are in"));
		label_name(w->evidence, d->path);
	}
	say(w, ".");
}

static void contention(struct wording *w, const struct finding *f)
{
	g_string_append(w->title, " waited behind ");
	label_actor(w->title, f->culprit, f->culprit->flags & THREAD_KERNEL);
	if (!leaders_first(f->culprits, 0.75))
		g_string_append(w->title, " and others");
	label_count(w->evidence, f->crowded.count, "call");
	say(w, " found %s of other processes' I/O ahead on ", mean_bytes(&f->crowded).text);
	label_name(w->evidence, f->device->name);
	say(w, " and waited %s%s", mean_duration(&f->crowded).text,
	    f->crowded.count > 1 ? " on average" : "");
	if (f->quiet.count)
		say(w, ", against %s for the %s that found less", mean_duration(&f->quiet).text,
		    text_count(f->quiet.count).text);
	say(w, ".");
}

static void stall(struct wording *w, const struct finding *f)
{
	const struct rpc_tally *rpcs = &f->tally->rpcs;
	const struct stall *s = f->stall;

	if (f->culprit) {
		g_string_append(w->title, ", behind ");
		label_actor(w->title, f->culprit, false);
		if (!leaders_first(f->culprits, 0.75))
			g_string_append(w->title, " and others");
	}
	if (s->calls.count > 1) {
		label_count(w->evidence, s->calls.count, "call");
		say(w, " waited for %s, %s on average. At worst, ", s->words,
		    mean_duration(&s->calls).text);
	}
	say(w, "%s waited %s for %s%s", call_name(s->call), text_duration(s->calls.worst_ns).text,
	    s->calls.count > 1 ? "it" : s->words, s->holders);
	if (s->device && obstacle_infos[s->obstacle].certainty == ONLY_IO) {
		label_name(g_string_append(w->evidence, ", on "), s->device->name);
		say(w, ", for little I/O and with no other ahead of it");
	}
	if (s->obstacle == OBSTACLE_SERVER && rpcs->all.count) {
		label_count(g_string_append(w->evidence, ". "), rpcs->all.count, "RPC");
		say_server(w, " to ", f);
		say(w, " averaged %s for the round trip, after %s in the client's backlog",
		    text_duration(rpcs->round_trip_ns / rpcs->all.count).text,
		    text_duration(rpcs->backlog_ns / rpcs->all.count).text);
	}
	say(w, ".");
}

static void throttling(struct wording *w, const struct finding *f)
{
	const struct tally *t = f->tally;

	say(w, "The kernel paused %s of ", text_count(t->throttled.count).text);
	label_count(w->evidence, MAX(t->traffic[DIRECTION_WRITE].calls.count, t->throttled.count),
		    "write");
	say(w, ", for up to %s, because too many pages were dirty.",
	    text_duration(t->throttled.worst_ns).text);
	if (f->stall)
		say(w, " They met %s.", f->stall->words);
}

static void slow_syncs(struct wording *w, const struct finding *f)
{
	const struct usage *slow = &f->syncs->calls;

	if (slow->count < f->tally->syncs.count)
		say(w, "%s of ", text_count(slow->count).text);
	label_count(w->evidence, f->tally->syncs.count, "sync");
	if (slow->count < f->tally->syncs.count)
		say(w, " spent more time on that than on anything else, and");
	say(w, " took %s", mean_duration(slow).text);
	if (slow->count > 1)
		say(w, " on average and up to %s", text_duration(slow->worst_ns).text);
	say(w, ": ");
	label_reasons(w->evidence, f->syncs->reasons_ns, false);
	say(w, ".");
}

static void wasted_readahead(struct wording *w, const struct finding *f)
{
	if (finding_is_of_faults(f)) {
		label_count(w->evidence, f->tally->fault_misses.count, "fault");
		say(w, " on a mapping each needed one page. ");
	}
	say(w, "%s came from the %s, and %u%% of that was read ahead and never used.",
	    text_bytes(f->moved_bytes).text,
	    f->tally->rpcs.all.bytes > f->moved_bytes / 2 ? "server" : "device",
	    percent_of(f->moved_bytes - f->asked_bytes, f->moved_bytes));
}

static void say_ratio(struct wording *w, const struct finding *f, const char *noun)
{
	const struct usage *calls = &f->traffic->calls;

	label_count(w->evidence, calls->count, noun);
	if (calls->count > 1)
		say(w, " of %s on average, %s in all,", mean_bytes(calls).text,
		    text_bytes(f->asked_bytes).text);
	else
		say(w, " of %s", text_bytes(f->asked_bytes).text);
	say(w, " moved %s on the devices: %.1f times as much.", text_bytes(f->moved_bytes).text,
	    (double)f->moved_bytes / f->asked_bytes);
	if (!f->added_bytes)
		return;
	say(w, " %u%% of that was added by ", percent_of(f->added_bytes, f->moved_bytes));
	label_name(w->evidence, f->traffic->added_by->name);
	say(w, ", as parity, copies or its own metadata.");
}

static void read_amplification(struct wording *w, const struct finding *f)
{
	uint64_t unused_bytes = tally_unused_readahead(f->tally);

	say_ratio(w, f, "read");
	if (unused_bytes)
		say(w, " Unused readahead was %u%% of that.",
		    percent_of(unused_bytes, f->moved_bytes));
}

static void write_amplification(struct wording *w, const struct finding *f)
{
	say_ratio(w, f, "write");
	if (f->tally->overhead.bytes)
		say(w, " Journal and metadata were %u%% of that.",
		    percent_of(f->tally->overhead.bytes, f->moved_bytes));
}

static void cache_misses(struct wording *w, const struct finding *f)
{
	const struct tally *t = f->tally;

	say(w, "%u%% of the %s read was not in the page cache. ",
	    percent_of(t->missed_bytes, t->buffered_bytes), text_bytes(t->buffered_bytes).text);
	label_count(w->evidence, t->misses.count, "read");
	say(w, " waited %s on average", mean_duration(&t->misses).text);
	if (t->repeated_misses > t->misses.count / 2)
		say(w, ", most of them for data that had been read before");
	else if (t->random_misses > t->misses.count / 2)
		say(w, ", most of them at random offsets");
	else if (t->opening_misses > t->misses.count / 2)
		say(w, ", most of them at the start of a file");
	say(w, ".");
}

static void unsynced(struct wording *w, const struct finding *f)
{
	const struct data_op *save = f->save;

	w->cost = (struct short_text){ "data at risk" };
	say(w, "%s of ", text_count(f->saves->unsynced).text);
	label_count(w->evidence, f->saves->duration_ns.count, "save");
	say(w, " would not have outlived a crash at the end of the capture.");
	if (!save)
		return;
	label_name(g_string_append(w->title, ": "), save->name);
	label_instant(g_string_append(w->evidence, " This one began at "), save->start_ns);
	say(w, ", in pid %u, and wrote %s. ", save->pid, text_bytes(save->io.write_bytes).text);
	if (save->durability.files > 1)
		say(w, "Of its %s files, %s", text_count(save->durability.files).text,
		    text_count(save->durability.data[ANSWER_NO]).text);
	else
		say(w, "It");
	say(w, save->durability.in_memory ? " had no sync, or no disk below."
					  : " had no sync after the last write.");
}

static void major_faults(struct wording *w, const struct finding *f)
{
	const struct usage *misses = &f->tally->fault_misses;

	label_count(w->evidence, misses->count, "fault");
	say(w,
	    " found neither their page in the cache nor readahead under way, and waited %s on "
	    "average.",
	    mean_duration(misses).text);
}

static void small_requests(struct wording *w, const struct finding *f)
{
	const struct small_requests *small = &f->traffic->small;

	label_count(w->evidence, small->all.count, "request");
	say(w, " averaged only %s, and %u%% of them were at random places.",
	    mean_bytes(&small->all).text, percent_of(small->scattered, small->all.count));
	if (small_requests_queue_is_full(small))
		say(w, " They spent %u%% of their time queued.",
		    percent_of(small->queued_ns, small->latency_ns));
}

static void tiny_calls(struct wording *w, const struct finding *f)
{
	const struct usage *tiny = &f->traffic->tiny_calls;

	label_count(w->evidence, tiny->count, "call");
	say(w, " averaged only %s, %s in all. Their time includes some of the tracer's own.",
	    mean_bytes(tiny).text, text_bytes(tiny->bytes).text);
}

#define KIND_WORDS(id, name, function, reason, ...)                                                \
	[FINDING_##id] = { function, name, __VA_ARGS__ },
static const struct {
	writer *write;
	const char *name, *title, *preposition;
} kinds[] = { FINDING_TABLE(KIND_WORDS) };

const char *wording_kind_name(enum finding_kind kind)
{
	return kinds[kind].name;
}

static void label_subject(GString *out, const struct finding *f)
{
	const struct tally *t = f->tally;

	if (t->scope == SCOPE_FILE) {
		g_string_append_printf(out, " %s ", kinds[f->kind].preposition);
		if (t->device && !t->path)
			label_name(out, t->device->name);
		else
			label_file(out, t->path, t->file);
		if (f->like_it)
			g_string_append_printf(out, " and %s files like it",
					       text_count(f->like_it).text);
	}
	if (t->scope == SCOPE_ALL && !f->user) {
		g_string_append(out, " across files and processes");
	} else if (f->user) {
		g_string_append(out, leaders_first(f->users, 0.9) ? " by " : " mostly by ");
		label_actor(out, f->user, f->by_kernel);
		if (f->like_it && t->scope != SCOPE_FILE)
			g_string_append_printf(out, " and %s like it", text_count(f->like_it).text);
	}
}

struct wording wording_make(const struct finding *f)
{
	static const char *const doubts[] = {
		[DOUBT_LOSS] = "records were lost, and these figures may be off.",
		[DOUBT_NO_BASELINE] = "too few such calls ran undisturbed to compare with, so the "
				      "cost is an upper bound.",
		[DOUBT_UNSEEN_USE] = "the data may have been used in ways that are not counted, "
				     "such as through a mapping.",
		[DOUBT_UNSEEN_END] = "it may have ended, with the record of that missing.",
	};
	struct wording w = {
		.title = g_string_new(kinds[f->kind].title),
		.evidence = g_string_new(f->like_it ? "In the worst of them: " : NULL),
		.cost = text_duration(f->cost_ns),
		.advice = advice_for(f),
		.doubt = doubts[f->doubt],
	};

	if (f->tally)
		label_subject(w.title, f);
	kinds[f->kind].write(&w, f);
	return w;
}

void wording_clear(struct wording *w)
{
	g_string_free(w->title, TRUE);
	g_string_free(w->evidence, TRUE);
}
