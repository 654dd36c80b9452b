/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pipeline.c - the single pass: from the inputs, through the join and the filters, to consumers.
 */
#include "cli/pipeline.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/stream.h"
#include "base/text.h"
#include "chakra/et_reader.h"
#include "cli/message.h"
#include "input/ahead.h"
#include "select/aside.h"
#include "select/event_filter.h"
#include "select/shortcut.h"
#include "select/unknowns.h"

#define CONSUMER_LIMIT 8
#define POLL_EVENTS 8192

struct pipeline {
	const struct pipeline_settings *settings;
	char *const *paths;
	size_t path_count;

	struct pipeline_needs needs;
	struct filter_settings filters; /* those in force */

	struct stream *peeked; /* a pipe that pipeline_find_graph has begun to read */
	struct input *input;
	struct event first;        /* the header, read by pipeline_open */
	struct shortcut *shortcut; /* or NULL */
	struct ahead *ahead;       /* has the input while it is not NULL */
	struct join *join;
	struct filter *filter;
	struct event_filter *event_filter;
	struct rewriter rewriter;
	struct source source;
	struct loss consumers_loss;
	struct unknowns unknowns;

	struct consumer consumers[CONSUMER_LIMIT];
	struct consumer aside_consumers[CONSUMER_LIMIT]; /* whose op is NULL among the others */
	size_t aside_count;
	struct aside *aside; /* while they run */
	uint64_t due_ns[CONSUMER_LIMIT];
	size_t consumer_count;
	uint64_t next_due_ns;
	bool wants_events, wants_time, needs_history, may_stop;

	GPtrArray *protected;
	GPtrArray *outputs;
	bool writes_stdout, finished, committed;
	uint64_t kept, skipped;
	struct progress progress;
};

static volatile sig_atomic_t interrupted;

static void note_signal(int number)
{
	(void)number;
	interrupted = 1;
}

/* Without SA_RESTART, so that a read that waits on a pipe returns. */
static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = note_signal }, hangup;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
		sigaction(SIGHUP, &action, NULL);
}

static void free_output(void *file)
{
	outfile_free(file);
}

struct pipeline *pipeline_new(const struct pipeline_settings *settings, char *const *paths,
			      size_t count)
{
	struct pipeline *p = xcalloc(1, sizeof(*p));

	p->settings = settings;
	p->paths = paths;
	p->path_count = count;
	p->needs.wish.window = EXTENT_ALL;
	p->protected = g_ptr_array_new_with_free_func(g_free);
	p->outputs = g_ptr_array_new_with_free_func(free_output);
	return p;
}

struct pipeline_needs *pipeline_needs(struct pipeline *p)
{
	return &p->needs;
}

void pipeline_rewrite(struct pipeline *p, struct rewriter rewriter)
{
	p->rewriter = rewriter;
}

static const struct op *rewritten(const struct pipeline *p, const struct op *op)
{
	return p->rewriter.op ? p->rewriter.op(p->rewriter.context, op) : op;
}

static void pass_late(struct pipeline *p, const struct consumer *c, const struct op *op)
{
	p->source.real_op = op = filter_late_op(p->filter, op);
	if (op)
		c->late(c->context, rewritten(p, op));
}

static void pass_op(void *context, const struct op *op)
{
	struct pipeline *p = context;
	const struct consumer *end = p->consumers + p->consumer_count;
	const struct op *kept = p->filter ? filter_op(p->filter, op) : op;

	if (p->unknowns.lacks)
		unknowns_note(&p->unknowns, op, p->filter, kept);
	if (!kept) {
		p->skipped++;
		for (const struct consumer *c = p->consumers; c < end; c++) {
			if (c->skipped)
				c->skipped(c->context, op);
			if (c->late)
				pass_late(p, c, op);
		}
		return;
	}

	const struct op *shown = rewritten(p, kept);

	p->kept++;
	p->source.real_op = kept;
	if (p->aside)
		aside_add(p->aside, shown);
	for (const struct consumer *c = p->consumers; c < end; c++)
		if (c->op)
			c->op(c->context, c->real_names ? kept : shown);
}

struct stuck_viewer {
	struct pipeline *p;
	join_consumer *visit;
	void *context;
};

static void pass_stuck(void *context, const struct op *op)
{
	const struct stuck_viewer *v = context;

	op = v->p->filter ? filter_op(v->p->filter, op) : op;
	if (op)
		v->visit(v->context, rewritten(v->p, op));
}

static void visit_stuck(const struct source *source, uint64_t now_ns, join_consumer *visit,
			void *context)
{
	struct pipeline *p = container_of(source, struct pipeline, source);

	join_visit_stuck(p->join, now_ns, pass_stuck, &(struct stuck_viewer){ p, visit, context });
}

static void pass_event(struct pipeline *p, const struct event *ev)
{
	if (p->event_filter && !event_filter_keeps(p->event_filter, ev))
		return;

	const struct event *shown =
		p->rewriter.event ? p->rewriter.event(p->rewriter.context, ev) : ev;

	for (const struct consumer *c = p->consumers; c < p->consumers + p->consumer_count; c++)
		if (c->event)
			c->event(c->context, c->real_names ? ev : shown);
}

static void pass_time(struct pipeline *p, uint64_t now_ns)
{
	p->next_due_ns = UINT64_MAX;
	for (size_t i = 0; i < p->consumer_count; i++) {
		const struct consumer *c = &p->consumers[i];

		if (!c->tick)
			continue;
		if (now_ns >= p->due_ns[i])
			p->due_ns[i] = c->tick(c->context, now_ns);
		p->next_due_ns = MIN(p->next_due_ns, p->due_ns[i]);
	}
}

static void copy_info(struct pipeline *p, const struct capture_info *info)
{
	p->source.info = *info;
	if (p->rewriter.info)
		p->rewriter.info(p->rewriter.context, &p->source.info);
}

int pipeline_divert(struct pipeline *p, bool (*wanted)(enum file_kind kind), struct stream **stream,
		    struct error *err)
{
	/* What cannot be opened here may yet be a blktrace prefix. */
	struct stream *s = p->path_count == 1 ? stream_new(p->paths[0], &interrupted, err) : NULL;
	enum file_kind kind = KIND_UNKNOWN;
	bool is_file = s && !S_ISDIR(s->stat.st_mode);
	int result = is_file ? file_kind_read(s, &kind, err) : 0;

	*stream = NULL;
	if (result == 0 && wanted(kind))
		*stream = s;
	else if (result == 0 && is_file && s->live)
		p->peeked = s;
	else
		stream_free(s);
	return result;
}

static bool is_graph(enum file_kind kind)
{
	return kind == KIND_GRAPH || kind == KIND_OLD_GRAPH || kind == KIND_BARE_GRAPH;
}

int pipeline_find_graph(struct pipeline *p, struct et_reader **reader, struct error *err)
{
	struct stream *s;

	*reader = NULL;
	if (pipeline_divert(p, is_graph, &s, err) < 0)
		return -1;
	return s ? et_reader_open_take(reader, s, err) : 0;
}

const struct pipeline_settings *pipeline_settings(const struct pipeline *p)
{
	return p->settings;
}

bool pipeline_has_filters(const struct pipeline *p)
{
	struct filter *filter = filter_new(&p->settings->filter);
	bool any = filter != NULL;

	filter_free(filter);
	return any;
}

unsigned pipeline_threads(const struct pipeline *p)
{
	return p->settings->jobs > 1 ? p->settings->jobs : 0;
}

static void choose_filters(struct pipeline *p)
{
	const struct capture_info *info = input_info(p->input);

	p->filters = p->needs.unfiltered ? (struct filter_settings){ .to_ns = TIME_UNKNOWN }
					 : p->settings->filter;
	if (info->is_piece && !p->needs.margins) {
		p->filters.from_ns = MAX(p->filters.from_ns, info->from_ns);
		p->filters.to_ns = MIN(p->filters.to_ns, info->to_ns);
	}
	p->filter = filter_new(&p->filters);
}

/* What a piece does not hold must not pass for a time with no I/O. */
static int check_window(const struct pipeline *p, struct error *err)
{
	const struct capture_info *info = input_info(p->input);
	const struct filter_settings *asked = &p->settings->filter;

	/* dump shows the margins too. */
	if (!info->is_piece || (p->needs.margins && !p->needs.tap.take) ||
	    (asked->from_ns < info->to_ns && asked->to_ns > info->from_ns))
		return 0;
	if (asked->from_ns >= info->to_ns)
		return error_set(err, "%s: is a piece that ends at %s, before --from", p->paths[0],
				 text_duration(info->to_ns).text);
	return error_set(err, "%s: is a piece that starts at %s, after --to", p->paths[0],
			 text_duration(info->from_ns).text);
}

int pipeline_open(struct pipeline *p, struct error *err)
{
	catch_signals();
	if ((p->peeked ? input_open_take(&p->input, g_steal_pointer(&p->peeked), &interrupted, err)
		       : input_open(&p->input, p->paths, p->path_count, &interrupted, err)) < 0)
		return -1;

	if (p->needs.tap.take && !input_tap(p->input, p->needs.tap))
		return error_set(err,
				 "%s: is blktrace's, and only a capture can be packed; "
				 "zstd compresses any file",
				 p->paths[0]);

	const struct event *first;
	int found = input_next(p->input, &first, err);

	if (found <= 0)
		return found < 0 ? -1 : error_set(err, "%s: ended before its header", p->paths[0]);
	if (p->settings->user_name && strcmp(input_info(p->input)->host, g_get_host_name()) != 0)
		return error_set(err,
				 "%s: is from another host, where %s may have another number; "
				 "give --user that number",
				 p->paths[0], p->settings->user_name);
	if (check_window(p, err) < 0)
		return -1;
	for (size_t i = 0; i < p->path_count; i++) /* for "-", which is not among the files */
		pipeline_protect(p, p->paths[i]);
	for (const char *const *path = input_files(p->input); *path; path++)
		pipeline_protect(p, *path);
	p->join = join_new(pass_op, p);
	p->first = *first;
	choose_filters(p);
	p->source.input_loss = input_loss(p->input);
	p->source.start_ns = p->first.time_ns;
	p->source.consumers_loss = &p->consumers_loss;
	p->source.join = p->join;
	p->source.is_rewritten = p->rewriter.op;
	p->source.visit_stuck = visit_stuck;
	p->source.filter = p->filter;
	if (grouping_is_given(&p->settings->grouping))
		p->source.grouping = &p->settings->grouping;
	copy_info(p, first->header);
	return 0;
}

const struct source *pipeline_source(const struct pipeline *p)
{
	return &p->source;
}

struct input *pipeline_input(const struct pipeline *p)
{
	return p->input;
}

struct join *pipeline_join(const struct pipeline *p)
{
	return p->join;
}

bool pipeline_is_live(const struct pipeline *p)
{
	return input_progress(p->input) < 0;
}

volatile sig_atomic_t *pipeline_stop_flag(void)
{
	return &interrupted;
}

void pipeline_protect(struct pipeline *p, const char *path)
{
	g_ptr_array_add(p->protected, g_strdup(path));
}

int pipeline_outfile(struct pipeline *p, const char *path, struct outfile_settings settings,
		     struct outfile **file, struct error *err)
{
	if (p->rewriter.op)
		settings.flags |= OUTFILE_ANONYMIZED;
	g_ptr_array_add(p->protected, NULL);

	int result = outfile_open(file, path, settings, (const char **)p->protected->pdata, err);

	g_ptr_array_set_size(p->protected, p->protected->len - 1);
	if (result < 0)
		return -1;
	g_ptr_array_add(p->outputs, *file);
	p->writes_stdout |= strcmp(path, "-") == 0;
	return 0;
}

int pipeline_output(struct pipeline *p, const char *path, unsigned flags, FILE **stream,
		    struct error *err)
{
	struct outfile_settings settings = { flags, { .threads = pipeline_threads(p) } };
	struct outfile *file;

	if (pipeline_outfile(p, path, settings, &file, err) < 0)
		return -1;
	*stream = outfile_stream(file);
	return 0;
}

void pipeline_add(struct pipeline *p, struct consumer consumer)
{
	assert(p->consumer_count < CONSUMER_LIMIT);
	p->consumers[p->consumer_count++] = consumer;
	p->wants_events |= consumer.event != NULL;
	p->wants_time |= consumer.tick != NULL;
	p->needs_history |= consumer.needs_history;
	p->may_stop = p->consumer_count == 1 && consumer.has_enough && !p->settings->strict;
}

void pipeline_add_aside(struct pipeline *p, struct consumer consumer)
{
	if (pipeline_threads(p) && !p->rewriter.op) {
		p->aside_consumers[p->aside_count++] = consumer;
		consumer.op = NULL;
	}
	pipeline_add(p, consumer);
}

static int check_consumers(const struct pipeline *p, struct error *err)
{
	for (const struct consumer *c = p->consumers; c < p->consumers + p->consumer_count; c++)
		if (c->check && c->check(c->context, err) < 0)
			return -1;
	return 0;
}

/* What need not happen at every event. */
static int look_around(struct pipeline *p, struct error *err)
{
	double share = p->ahead ? ahead_progress(p->ahead) : input_progress(p->input);

	progress_update(&p->progress, share, p->source.events, p->source.now_ns);
	for (size_t i = 0; i < p->outputs->len; i++) {
		if (share < 0) /* someone may be watching a live capture */
			fflush(outfile_stream(p->outputs->pdata[i]));
		if (outfile_check(p->outputs->pdata[i], err) < 0)
			return -1;
	}
	return check_consumers(p, err);
}

static int pass_events(struct pipeline *p, struct error *err)
{
	const struct event *ev = &p->first;
	int found = 1;

	for (; found > 0;
	     found = p->ahead ? ahead_next(p->ahead, &ev, err) : input_next(p->input, &ev, err)) {
		bool poll = true;

		p->source.now_ns = ev->time_ns;
		if (ev->time_ns >= p->next_due_ns)
			pass_time(p, ev->time_ns);
		if (p->aside && (ev->kind == EVENT_HEADER || ev->kind == EVENT_MOUNT))
			aside_catch_up(p->aside);
		if (ev->kind == EVENT_HEADER)
			copy_info(p, ev->header);
		else if (ev->kind != EVENT_WATERMARK && ev->kind != EVENT_GAP)
			poll = ++p->source.events % POLL_EVENTS == 0;
		if (p->filter)
			filter_observe(p->filter, ev);
		join_event(p->join, ev);
		if (p->wants_events)
			pass_event(p, ev);
		if (!poll)
			continue;
		if (p->shortcut && ev->kind == EVENT_WATERMARK)
			shortcut_on_watermark(p->shortcut, ev->time_ns);
		if (look_around(p, err) < 0)
			return -1;
		if (p->may_stop && p->consumers->has_enough(p->consumers->context))
			return 0;
	}
	return found;
}

static int take_shortcut(struct pipeline *p, struct error *err)
{
	struct slice_wish wish = p->needs.wish;

	wish.window = extent_common(wish.window, source_window(&p->source));
	wish.open_ended = p->may_stop;
	for (const struct consumer *c = p->consumers; c < p->consumers + p->consumer_count; c++)
		wish.with_locks |= c->late != NULL;
	/* --device goes by how the devices have been seen to be stacked. */
	if (p->needs_history || p->settings->strict || p->filters.devices ||
	    (extent_is_all(wish.window) && !wish.id))
		return 0;
	if (shortcut_take(&p->shortcut, p->input, p->join, &wish, err) < 0)
		return -1;
	if (!p->shortcut)
		return 0;

	const struct event *header;

	if (input_next(p->input, &header, err) < 0)
		return -1;
	if (wish.is_piece)
		p->first = *header;
	return 0;
}

int pipeline_run(struct pipeline *p, struct error *err)
{
	if (take_shortcut(p, err) < 0)
		return -1;
	if (!p->needs.tap.take)
		p->unknowns.lacks = input_info(p->input)->lacks &
				    (LACKS_DIRTY_HISTORY | LACKS_READAHEAD_HISTORY);
	if (p->wants_events && !p->needs.tap.take)
		join_describe_completions(p->join);
	if (p->wants_events && p->filter)
		p->event_filter = event_filter_new(p->filter);
	/* A line would garble what is printed, or paged, while the capture is read. */
	if (!p->writes_stdout || !(p->wants_events || p->wants_time))
		progress_start(&p->progress);

	/* Only where nothing asks how far the input has come, or is waiting for the next event. */
	if (pipeline_threads(p) && !p->needs_history && !p->may_stop && !p->needs.tap.take &&
	    !pipeline_is_live(p))
		p->ahead = ahead_new(p->input);
	if (p->aside_count)
		p->aside = aside_new(p->aside_consumers, p->aside_count);

	int result = pass_events(p, err);

	g_clear_pointer(&p->ahead, ahead_free);
	progress_end(&p->progress);
	if (result == 0)
		join_finish(p->join);
	g_clear_pointer(&p->aside, aside_free);
	if (result < 0)
		return -1;
	if (p->shortcut)
		shortcut_finish(p->shortcut, &p->source);
	for (const struct consumer *c = p->consumers; c < p->consumers + p->consumer_count; c++)
		if (c->finish)
			c->finish(c->context);
	p->finished = true;
	return check_consumers(p, err);
}

int pipeline_commit(struct pipeline *p, struct error *err)
{
	if (p->committed)
		return 0;
	p->committed = true;
	return outfile_commit((struct outfile **)p->outputs->pdata, p->outputs->len, err);
}

/* detail, which may be NULL, is the input's first word on where the fault lies. */
static void warn_of_loss(const struct pipeline *p, const struct loss *loss, const char *detail)
{
	g_autoptr(GString) causes = g_string_new(NULL);
	const char *name = strcmp(p->paths[0], "-") == 0 ? "standard input" : p->paths[0];

	loss_describe(loss, causes);
	message("warning: %s%s the capture is incomplete%s: %s", detail ? detail : name,
		detail ? ";" : ":", interrupted ? " because reading was interrupted" : "",
		causes->str);
}

static void warn_of_missing_keys(const struct pipeline *p)
{
	const struct pipeline_settings *s = p->settings;
	struct known known = source_known(&p->source);

	if (!known.users && p->source.events &&
	    (s->filter.uids || s->filter.cgroups || key_infos[s->grouping.key].needs_identity))
		message("warning: %s: has no users or cgroups, which release 1.0.0 and blktrace do "
			"not record",
			p->paths[0]);
	if (!known.mounts && (s->filter.mounts || s->grouping.key == BY_KEY_MOUNT))
		message("warning: %s: has no mounts, which the metadata and nfs layers record",
			p->paths[0]);
}

static void warn_of_unknowns(const struct pipeline *p)
{
	g_autoptr(GString) text = g_string_new(NULL);

	unknowns_describe(&p->unknowns, text);
	if (p->shortcut && !p->needs.tap.take && shortcut_ids_differ(p->shortcut))
		g_string_append(text, ", ids may not be those of a whole pass");
	if (!text->len)
		return;
	if (p->source.info.is_piece || !p->shortcut)
		message("warning: %s: as it is a piece of a longer recording%s", p->paths[0],
			text->str);
	else
		message("warning: %s: as it was read from %s on%s; --strict reads it all",
			p->paths[0], text_duration(shortcut_start_ns(p->shortcut)).text, text->str);
}

bool pipeline_warn(const struct pipeline *p)
{
	if (!p->finished)
		return true;

	struct loss loss = source_loss(&p->source);
	const char *const *warning = input_warnings(p->input);

	if (!loss_complete(&loss))
		warn_of_loss(p, &loss, *warning ? *warning++ : NULL);
	for (; *warning; warning++)
		message("warning: %s", *warning);
	warn_of_unknowns(p);
	warn_of_missing_keys(p);
	if (p->skipped && !p->kept && !p->wants_events)
		message("warning: no operation passed the filters");
	if (p->filter && filter_missed_name(p->filter))
		message("warning: --path leaves out what was done to %s before its rename",
			filter_missed_name(p->filter));
	return loss_complete(&loss);
}

void pipeline_drop_warnings(struct pipeline *p)
{
	p->finished = false;
}

void pipeline_free(struct pipeline *p)
{
	if (!p)
		return;
	g_ptr_array_unref(p->outputs);
	g_ptr_array_unref(p->protected);
	event_filter_free(p->event_filter);
	filter_free(p->filter);
	if (p->join)
		join_free(p->join);
	shortcut_free(p->shortcut);
	stream_free(p->peeked);
	input_free(p->input);
	free(p);
}
