/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * json_report.c - the findings and blind spots, for scripts.
 */
#include "report/json_report.h"

#include "base/json_writer.h"
#include "findings/wording.h"

/* actor may be NULL. */
static void write_process(struct json_writer *w, const struct leader *actor)
{
	jw_uint_if(w, "pid", actor, actor ? actor->pid : 0);
	jw_name(w, "comm", actor && actor->comm[0] ? actor->comm : NULL);
}

static void write_place(struct json_writer *w, const char *unit_key, const char *container_key,
			const struct leader *actor)
{
	const struct cgroup *cgroup = actor ? actor->cgroup : NULL;

	jw_name(w, unit_key, cgroup ? cgroup->unit : NULL);
	jw_name(w, container_key, cgroup ? cgroup->container : NULL);
}

static void write_finding(struct json_writer *w, const struct finding *f)
{
	struct wording words = wording_make(f);

	if (words.doubt)
		g_string_append_printf(words.evidence, " Unsure: %s", words.doubt);
	jw_object(w, NULL);
	jw_word(w, "kind", wording_kind_name(f->kind));
	jw_string(w, "reason", f->reason);
	jw_uint(w, "cost_ns", f->cost_ns);
	jw_bool(w, "unsure", f->doubt != DOUBT_NONE);
	/* A kernel thread works for others, so a script is not told to act on it. */
	write_process(w, f->by_kernel ? NULL : f->user);
	write_place(w, "unit", "container", f->user);
	jw_name(w, "path", f->path);
	jw_uint(w, "like_it", f->like_it);
	jw_name(w, "device", f->device ? f->device->name : NULL);
	if (f->culprit && !(f->culprit->flags & THREAD_KERNEL)) {
		jw_object(w, "culprit");
		write_process(w, f->culprit);
		jw_object_end(w);
	} else {
		jw_null(w, "culprit");
	}
	write_place(w, "culprit_unit", "culprit_container", f->culprit);
	jw_string(w, "evidence", words.evidence->str);
	jw_string(w, "advice", words.advice);
	jw_uint_if(w, "example_id", f->example_id, f->example_id);
	jw_object_end(w);
	wording_clear(&words);
}

void json_report_write(FILE *out, const struct diagnosis *d)
{
	struct json_writer w = { .out = out, .indent_depth = 3 };

	jw_object(&w, NULL);
	jw_array(&w, "findings");
	for (size_t i = 0; i < d->findings.count; i++)
		write_finding(&w, &d->findings.list[i]);
	jw_array_end(&w);
	jw_array(&w, "blind_spots");
	for (size_t i = 0; i < d->blind_spots->len; i++)
		jw_string(&w, NULL, d->blind_spots->pdata[i]);
	jw_array_end(&w);
	jw_object_end(&w);
}
