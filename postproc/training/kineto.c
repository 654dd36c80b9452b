/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * kineto.c - read a profile's events one at a time.
 *
 * Times are microseconds of wall time, counted in newer files from a baseTimeNanoseconds that may
 * come after the events.
 */
#include "training/kineto.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/json_split.h"
#include "input/file_kind.h"

#define TIME_LIMIT_NS (1ULL << 62)
#define PID_LIMIT 65536U
#define RF_ID_KEY "\"Record function id\":"
#define UNESCAPED                                                                                  \
	"; the likely cause is a quote or line break that PyTorch left unescaped, as it does in "  \
	"the names of Python frames: profile without with_stack=True, or mend that event"

struct trace_event {
	bool complete, on_gpu, annotation, has_time;
	uint32_t pid, tid; /* 0 unless they are numbers */
	uint64_t time_ns, duration_ns, rf_id;
};

struct reader {
	struct splitter json;
	struct kineto *k;
	struct kineto_wishes wishes;
	GString *name;  /* of the current event, as it was written */
	GString *whole; /* all of it, for the copy */
	GHashTable *threads;
	bool has_events;
};

static void take(struct reader *r)
{
	split_take(&r->json);
	if (r->wishes.copy)
		g_string_append_printf(r->whole, "%s\"%s\":%s", r->whole->len > 1 ? "," : "",
				       r->json.key->str, r->json.text->str);
}

static void pass(struct reader *r)
{
	if (r->wishes.copy)
		take(r);
	else
		split_skip(&r->json);
}

/* Consumes a value, and returns it without its quotes. */
static const char *take_unquoted(struct reader *r)
{
	GString *text = r->json.text;

	take(r);
	if (text->len < 2 || text->str[0] != '"')
		return text->str;
	g_string_truncate(text, text->len - 1);
	return text->str + 1;
}

/*
 * Returns 0 for what is not a number. One that the kernel cannot have given, such as the value of
 * pthread_self() with a sign or without, is folded into another of that kind.
 */
static uint32_t take_id(struct reader *r)
{
	const char *text = take_unquoted(r);
	char *end;
	guint64 id = g_ascii_strtoull(text, &end, 10);

	if (*end == '.') /* after a trip through a data frame */
		end += 1 + strspn(end + 1, "0");
	if (*end)
		return 0;
	return id > UINT32_MAX ? (uint32_t)(id ^ id >> 32) | 1U << 31 : id;
}

/* A double would lose the nanoseconds of a wall time, so whole microseconds are read apart. */
static uint64_t take_time(struct reader *r, uint64_t unit_ns)
{
	const char *text = take_unquoted(r);
	char *end;
	uint64_t whole = g_ascii_strtoull(text, &end, 10);
	double rest = 0;

	if (strpbrk(text, "eE")) {
		whole = 0;
		rest = g_ascii_strtod(text, &end);
	} else if (*end == '.') {
		rest = g_ascii_strtod(end, &end);
	}
	if (*end || !g_ascii_isdigit(*text) ||
	    !(((double)whole + rest) * (double)unit_ns < (double)TIME_LIMIT_NS)) {
		split_fail(&r->json, "\"%s\" is not a time: %.40s", r->json.key->str, text);
		return 0;
	}
	return whole * unit_ns + llround(rest * (double)unit_ns);
}

/* Events that were still running, or had no clock, have negative times. */
static bool skip_if_negative(struct reader *r)
{
	if (split_peek(&r->json) != '-')
		return false;
	pass(r);
	return true;
}

/* A value that has been taken has no spaces, and no bare quote inside a string. */
static uint64_t take_rf_id(struct reader *r)
{
	const char *key = strstr(take_unquoted(r), RF_ID_KEY);

	return key ? g_ascii_strtoull(key + strlen(RF_ID_KEY), NULL, 10) : 0;
}

static void read_member(struct reader *r, struct trace_event *ev)
{
	struct splitter *json = &r->json;

	if (split_key_is(json, "ph")) {
		ev->complete = strcmp(take_unquoted(r), "X") == 0;
	} else if (split_key_is(json, "cat")) {
		const char *category = take_unquoted(r);

		ev->annotation = strcmp(category, "user_annotation") == 0;
		ev->on_gpu = g_str_has_prefix(category, "gpu_") ||
			     g_ascii_strcasecmp(category, "kernel") == 0 ||
			     strcmp(category, "cuda_sync") == 0;
	} else if (split_key_is(json, "name")) {
		take(r);
		g_string_assign(r->name, json->text->str);
	} else if (split_key_is(json, "pid")) {
		ev->pid = take_id(r);
		ev->pid = ev->pid <= INT32_MAX ? ev->pid : 0;
	} else if (split_key_is(json, "tid")) {
		ev->tid = take_id(r);
	} else if (split_key_is(json, "ts")) {
		ev->has_time = !skip_if_negative(r);
		ev->time_ns = ev->has_time ? take_time(r, 1000) : 0;
	} else if (split_key_is(json, "dur")) {
		ev->duration_ns = skip_if_negative(r) ? 0 : take_time(r, 1000);
	} else if (r->wishes.operators && split_key_is(json, "args")) {
		ev->rf_id = take_rf_id(r);
	} else {
		pass(r);
	}
}

/* Kineto does not always escape a name, so one that is not valid JSON stays as it was written. */
static const char *decode_name(GString *name)
{
	if (name->len < 2 || name->str[0] != '"')
		return "";

	json_t *decoded =
		strchr(name->str, '\\') ? json_loads(name->str, JSON_DECODE_ANY, NULL) : NULL;

	if (decoded)
		g_string_assign(name, json_string_value(decoded));
	else
		g_string_erase(g_string_truncate(name, name->len - 1), 0, 1);
	json_decref(decoded);
	return g_string_truncate(name, KINETO_NAME_LIMIT)->str;
}

uint32_t kineto_name_hash(const char *name)
{
	char cut[KINETO_NAME_LIMIT + 1];

	g_strlcpy(cut, name, sizeof(cut));
	return g_str_hash(cut);
}

static bool waits_for_workers(const char *name)
{
	return g_str_has_prefix(name, KINETO_LOADER_PREFIX) && strstr(name, "MultiProcessing");
}

static bool choose(const char *const *globs, const char *name, int *choice)
{
	if (g_str_has_prefix(name, KINETO_LOADER_PREFIX)) {
		*choice = waits_for_workers(name) ? SPAN_LOADER_WORKERS : SPAN_LOADER;
		return true;
	}
	for (*choice = 0; globs[*choice]; ++*choice)
		if (strcmp(globs[*choice], name) == 0 || fnmatch(globs[*choice], name, 0) == 0)
			return true;
	return false;
}

static void add_operator(struct reader *r, const struct trace_event *ev, const char *name)
{
	struct torch_op op = {
		.start_ns = ev->time_ns,
		.end_ns = ev->time_ns + ev->duration_ns,
		.rf_id = ev->rf_id,
		.pid = ev->pid,
		.tid = ev->tid,
		.name_hash = kineto_name_hash(name),
		.waits_for_workers = waits_for_workers(name),
	};

	if (r->k->operators->len == OPERATOR_LIMIT)
		split_fail(&r->json, "it has more CPU events than the limit of %u", OPERATOR_LIMIT);
	else
		g_array_append_val(r->k->operators, op);
}

static void add_span(struct reader *r, const struct trace_event *ev, int choice)
{
	struct kineto *k = r->k;
	struct kineto_span span = {
		.wall_ns = ev->time_ns,
		.duration_ns = ev->duration_ns,
		.name = g_string_chunk_insert_const(k->names, r->name->str),
		.tid = ev->tid,
		.choice = choice,
	};

	if (k->spans->len && ev->pid != k->pid)
		split_fail(&r->json, "it has spans of two processes, %u and %u; give one's profile",
			   k->pid, ev->pid);
	k->pid = ev->pid;
	g_array_append_val(k->spans, span);
	g_hash_table_add(r->threads, GUINT_TO_POINTER(ev->tid));
	if (k->spans->len > KINETO_SPAN_LIMIT)
		split_fail(&r->json, "more spans match than the limit of %u", KINETO_SPAN_LIMIT);
	if (g_hash_table_size(r->threads) > KINETO_THREAD_LIMIT)
		split_fail(&r->json, "spans match in more threads than the limit of %u",
			   KINETO_THREAD_LIMIT);
}

static void read_event(struct reader *r)
{
	struct trace_event ev = { 0 };
	struct kineto *k = r->k;
	int choice = 0;

	if (!split_enter(&r->json, '{')) {
		split_skip(&r->json);
		split_fail(&r->json, "an event is not an object");
	}
	g_string_truncate(r->name, 0);
	g_string_assign(r->whole, "{");
	while (split_member(&r->json))
		read_member(r, &ev);
	if (r->json.stray_quote)
		g_strlcat(r->json.err->text, UNESCAPED, sizeof(r->json.err->text));
	if (r->json.failed)
		return;
	if (r->wishes.copy)
		jw_raw(r->wishes.copy, NULL, g_string_append_c(r->whole, '}')->str);
	if (r->wishes.operators && g_hash_table_size(k->pids) < PID_LIMIT)
		g_hash_table_add(k->pids, GUINT_TO_POINTER(ev.pid));
	if (!ev.complete || ev.on_gpu)
		return;

	const char *name = decode_name(r->name);
	bool chosen = r->wishes.globs && choose(r->wishes.globs, name, &choice);

	/* The profiler's own rows have words for their ids. */
	if (!ev.has_time || !ev.pid || !ev.tid) {
		if (chosen && (choice < 0 || ev.annotation))
			split_fail(&r->json, "the span %s has no usable pid, tid or ts",
				   r->name->str);
		return;
	}
	if (!k->pid)
		k->pid = ev.pid;
	k->first_wall_ns = MIN(k->first_wall_ns, ev.time_ns);
	k->last_wall_ns = MAX(k->last_wall_ns, ev.time_ns + ev.duration_ns);
	if (chosen)
		add_span(r, &ev, choice);
	if (r->wishes.operators)
		add_operator(r, &ev, name);
}

static void read_rank(struct reader *r)
{
	guint64 rank;

	while (split_member(&r->json)) {
		if (!split_key_is(&r->json, "rank"))
			split_skip(&r->json);
		else if (g_ascii_string_to_unsigned(take_unquoted(r), 10, 0, INT32_MAX, &rank,
						    NULL))
			r->k->rank = rank;
	}
}

static void read_events(struct reader *r)
{
	r->has_events = true;
	while (split_element(&r->json))
		read_event(r);
}

static void read_top(struct reader *r)
{
	struct splitter *json = &r->json;

	if (split_enter(json, '[')) {
		read_events(r);
		return;
	}
	if (!split_enter(json, '{'))
		split_fail(json, "not a PyTorch profile, which is a JSON object in UTF-8");
	while (split_member(json)) {
		if (split_key_is(json, "traceEvents") && split_enter(json, '['))
			read_events(r);
		else if (split_key_is(json, "distributedInfo") && split_enter(json, '{'))
			read_rank(r);
		else if (split_key_is(json, "baseTimeNanoseconds"))
			r->k->base_ns = take_time(r, 1);
		else
			split_skip(json);
	}
}

static int read_profile(struct reader *r, const char *path, struct error *err)
{
	struct kineto *k = r->k;

	if (split_open(&r->json, path, KINETO_LIMIT_GIB, err) < 0 ||
	    file_kind_expect(r->json.document, KIND_PROFILE, err) < 0)
		return -1;
	read_top(r);
	if (split_finish(&r->json) < 0)
		return -1;
	if (!r->has_events)
		return error_set(err, "%s: not a PyTorch profile: it has no \"traceEvents\"", path);
	if (!k->pid)
		return error_set(err, "%s: the profile has no CPU events", path);
	k->first_wall_ns += k->base_ns;
	k->last_wall_ns += k->base_ns;
	for (guint i = 0; i < k->spans->len; i++)
		g_array_index(k->spans, struct kineto_span, i).wall_ns += k->base_ns;
	for (guint i = 0; i < k->operators->len; i++) {
		g_array_index(k->operators, struct torch_op, i).start_ns += k->base_ns;
		g_array_index(k->operators, struct torch_op, i).end_ns += k->base_ns;
	}
	operators_arrange(k->operators, k->pid);
	return 0;
}

int kineto_read(struct kineto **out, const char *path, const struct kineto_wishes *wishes,
		struct error *err)
{
	struct kineto *k = xcalloc(1, sizeof(*k));
	struct reader r = {
		.k = k,
		.wishes = *wishes,
		.whole = g_string_new(NULL),
		.name = g_string_new(NULL),
		.threads = g_hash_table_new(NULL, NULL),
	};

	k->spans = g_array_new(FALSE, FALSE, sizeof(struct kineto_span));
	k->operators = g_array_new(FALSE, FALSE, sizeof(struct torch_op));
	k->pids = g_hash_table_new(NULL, NULL);
	k->names = g_string_chunk_new(4096);
	k->first_wall_ns = UINT64_MAX;
	k->rank = -1;

	int result = read_profile(&r, path, err);

	split_close(&r.json);
	g_string_free(r.name, TRUE);
	g_string_free(r.whole, TRUE);
	g_hash_table_unref(r.threads);
	if (result < 0)
		kineto_free(k);
	else
		*out = k;
	return result;
}

void kineto_free(struct kineto *k)
{
	if (!k)
		return;
	g_array_unref(k->spans);
	g_array_unref(k->operators);
	g_hash_table_unref(k->pids);
	g_string_chunk_free(k->names);
	free(k);
}
