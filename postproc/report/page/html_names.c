/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html_names.c - what the page calls its capture and its subjects, and the options that choose
 * them.
 */
#include "report/page/html_names.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "findings/labels.h"
#include "select/filter.h"

#define TEXT_END_LETTERS 200
#define PATHS_SHOWN 8U
#define VALUES_SHOWN 32U /* of one filter */
#define PLAIN G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/._-,:@+"

void html_text(struct json_writer *w, const char *key, const char *text)
{
	long length = text ? g_utf8_strlen(text, -1) : 0;

	if (length <= 2 * TEXT_END_LETTERS) {
		jw_string(w, key, text);
		return;
	}

	g_autofree char *head = g_utf8_substring(text, 0, TEXT_END_LETTERS);
	const char *tail = g_utf8_offset_to_pointer(text, length - TEXT_END_LETTERS);
	g_autofree char *both = g_strconcat(head, " ... ", tail, NULL);

	jw_string(w, key, both);
}

/* A name that is too long, or not fit for a terminal, becomes a pattern that matches it. */
static void append_word(GString *out, const char *name)
{
	g_autoptr(GString) word = g_string_new(NULL);
	size_t length = strlen(name);

	label_name(word, name);
	if (length > 2 * TEXT_END_LETTERS || strcmp(word->str, name) != 0) {
		g_string_truncate(word, 0);
		for (size_t i = 0; i < length; i++) {
			if (strchr(PLAIN, name[i]) && MIN(i, length - i) < TEXT_END_LETTERS)
				g_string_append_c(word, name[i]);
			else if (!g_str_has_suffix(word->str, "*"))
				g_string_append_c(word, '*');
		}
	}

	g_autofree char *quoted = g_shell_quote(word->str);

	g_string_append(out, strspn(word->str, PLAIN) == word->len ? word->str : quoted);
}

static void write_option(struct json_writer *w, const char *option, const char *value)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!value)
		return;
	g_string_printf(text, "--%s=", option);
	append_word(text, value);
	jw_string(w, NULL, text->str);
}

static void write_number(struct json_writer *w, const char *option, uint64_t value)
{
	g_autofree char *text = g_strdup_printf("%" PRIu64, value);

	write_option(w, option, text);
}

static void write_list(struct json_writer *w, const char *option, const GPtrArray *values,
		       const struct page_origin *origin)
{
	for (size_t i = 0; values && i < MIN(values->len, VALUES_SHOWN); i++)
		write_option(w, option, origin->anonymized ? "HIDDEN" : values->pdata[i]);
	if (values && values->len > VALUES_SHOWN)
		write_option(w, option, "...");
}

static void write_numbers(struct json_writer *w, const char *option, const GArray *values)
{
	for (size_t i = 0; values && i < MIN(values->len, VALUES_SHOWN); i++)
		write_number(w, option, g_array_index(values, uint64_t, i));
	if (values && values->len > VALUES_SHOWN)
		write_option(w, option, "...");
}

static void write_filters(struct json_writer *w, const struct filter_settings *s,
			  const struct page_origin *origin)
{
	write_numbers(w, "pid", s->pids);
	write_list(w, "comm", s->comms, origin);
	write_list(w, "thread", s->threads, origin);
	write_numbers(w, "user", s->uids);
	write_list(w, "cgroup", s->cgroups, origin);
	write_list(w, "path", s->paths, origin);
	write_list(w, "mount", s->mounts, origin);
	write_list(w, "device", s->devices, origin);
}

void html_command_line(struct json_writer *w, const struct page *p,
		       const struct page_origin *origin)
{
	const struct filter_settings *s =
		p->source->filter ? filter_settings(p->source->filter) : NULL;
	const struct grouping *by = p->source->grouping;
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; !origin->anonymized && i < MIN(origin->path_count, PATHS_SHOWN); i++)
		append_word(g_string_append(text, i ? " " : ""), origin->paths[i]);
	if (origin->anonymized || origin->path_count > PATHS_SHOWN)
		g_string_append(text, origin->anonymized ? "CAPTURE" : " ...");
	jw_string(w, "capture", text->str);
	jw_bool(w, "anonymized", origin->anonymized);
	jw_array(w, "filters");
	if (s)
		write_filters(w, s, origin);
	jw_array_end(w);
	jw_uint_if(w, "from_ns", s && s->from_ns, s ? s->from_ns : 0);
	jw_uint_if(w, "to_ns", s && s->to_ns != TIME_UNKNOWN, s ? s->to_ns : 0);
	jw_array(w, "grouping");
	if (by && by->key != BY_KEY_NONE) {
		g_autofree char *key =
			grouping_describe(&(struct grouping){ by->key, by->depth, NULL });

		write_option(w, "by", key);
	}
	if (by)
		write_list(w, "group", by->named, origin);
	jw_array_end(w);
	jw_string(w, "group_heading", key_infos[by ? by->key : BY_KEY_COMM].heading);
}

static void label_bundle(GString *out, enum dimension d, const struct subject *s)
{
	static const char *const nouns[DIM_COUNT] = { "process", "file",  "group", "mount",
						      "device",  "place", "kind" };
	const char *plural = s->members == 1 ? "" : d == DIM_PROCESS ? "es" : "s";

	if (s->name) {
		label_name(out, s->name);
		g_string_append(out, d == DIM_FILE ? "/ " : " ");
	}
	g_string_append_printf(out, "(%s lighter %s%s)", text_count(s->members).text, nouns[d],
			       plural);
}

static void label_one_file(GString *out, const struct subject *s)
{
	if (s->file.name_flags & NAME_TRUNCATED)
		g_string_append(out, "...");
	label_file(out, s->name, s->file.id);
	if (s->members > 1)
		g_string_append_printf(out, " (%s files of this name)",
				       text_count(s->members).text);
	else if (s->file.name_flags & NAME_DELETED)
		g_string_append(out, " (deleted)");
	for (size_t i = 0; s->old_names && i < s->old_names->len; i++)
		label_name(g_string_append(out, i ? ", " : ", once "), s->old_names->pdata[i]);
}

static void label_subject(GString *out, const struct page *p, enum dimension d,
			  const struct subject *s)
{
	const struct process *process = &s->process;

	if (s->bundle) {
		label_bundle(out, d, s);
	} else if (d == DIM_PROCESS) {
		label_process(out, process->title ? process->title->text : process->comm,
			      process->pid, process->cgroup);
	} else if (d == DIM_FILE) {
		label_one_file(out, s);
	} else if (d == DIM_GROUP && p->source->grouping) {
		label_group(out, p->source->grouping->key, s->name, p->source->info.host);
	} else if (d != DIM_REACH) {
		label_name(out, d == DIM_DEVICE ? s->device->name : s->name);
	}
	if (d == DIM_MOUNT && !s->bundle) {
		label_name(g_string_append(out, " ("), s->mount.fs_type);
		g_string_append_c(out, ')');
	}
	if (s->place)
		label_name(g_string_append(out, d == DIM_FILE ? " in container " : " in "),
			   s->place);
}

static void write_group_options(struct json_writer *w, const struct grouping *by, const char *name,
				const struct page_origin *origin)
{
	static const char *const options[GROUP_KEY_COUNT] = {
		[BY_KEY_COMM] = "comm",        [BY_KEY_THREAD] = "thread", [BY_KEY_USER] = "user",
		[BY_KEY_CGROUP] = "cgroup",    [BY_KEY_UNIT] = "cgroup",   [BY_KEY_MOUNT] = "mount",
		[BY_KEY_CONTAINER] = "cgroup", [BY_KEY_DIR] = "path",
	};
	size_t length = strlen(name), named = 0;

	for (size_t i = 0; by->named && i < by->named->len && named < VALUES_SHOWN; i++) {
		const char *rule = by->named->pdata[i];

		if (strncmp(rule, name, length) == 0 && rule[length] == '=') {
			write_option(w, "path", origin->anonymized ? "HIDDEN" : rule + length + 1);
			named++;
		}
	}

	/* A server's title begins with its name. */
	const char *role = by->key == BY_KEY_COMM ? strstr(name, ": ") : NULL;
	g_autofree char *value = g_strndup(name, role ? (size_t)(role - name) : length);

	if (!named && options[by->key])
		write_option(w, options[by->key], value);
}

/* The filters that keep the subject's I/O, and as little else as they can. */
static void write_options(struct json_writer *w, const struct page *p, enum dimension d,
			  const struct subject *s, const struct page_origin *origin)
{
	g_autofree char *numbered = s->name && s->key[0] ? g_strconcat(s->name, "/*", NULL) : NULL;

	if (d == DIM_PROCESS && !s->bundle) {
		write_number(w, "pid", s->process.pid);
	} else if (d == DIM_GROUP && p->source->grouping && s->name) {
		write_group_options(w, p->source->grouping, s->name, origin);
	} else if (d == DIM_PROCESS || d == DIM_GROUP) {
		write_option(w, "comm", numbered ? numbered : s->name);
		write_option(w, "cgroup", s->place);
	} else if (d == DIM_FILE) {
		write_option(w, "path", s->name);
		for (size_t i = 0; s->old_names && i < s->old_names->len; i++)
			write_option(w, "path", s->old_names->pdata[i]);
	} else if (d == DIM_MOUNT) {
		write_option(w, "mount", s->name);
	} else if (d == DIM_DEVICE && !s->bundle) {
		/* A name would miss the calls that came before the capture gave it. */
		write_option(w, "device", text_device(s->device->dev).text);
	}
}

static void write_particulars(struct json_writer *w, const struct page *p, enum dimension d,
			      const struct subject *s)
{
	if (d == DIM_MOUNT) {
		jw_uint(w, "slot", s->mount.slot);
	} else if (d == DIM_DEVICE) {
		jw_uint(w, "dev", s->device->dev);
		jw_bool(w, "stacked", s->device->stacked);
		jw_bool(w, "bottom", filter_is_bottom(p->source->filter, s->device));
	} else if (d == DIM_REACH) {
		jw_array(w, "devs");
		for (size_t i = 0; i < s->reach->len; i++)
			jw_uint(w, NULL, g_array_index(s->reach, uint32_t, i));
		jw_array_end(w);
	} else if (d == DIM_KIND) {
		jw_word(w, "of",
			s->kind.op == OP_CALL  ? "call"
			: s->kind.op == OP_RPC ? "rpc"
					       : "request");
		jw_word(w, "series", s->kind.series);
		jw_word(w, "cause", io_class_name(s->kind.io_class));
		jw_bool(w, "second_half", s->kind.second_half);
		jw_bool(w, "bottom", s->kind.bottom);
	}
}

static void write_subject(struct json_writer *w, const struct page *p, enum dimension d,
			  const struct subject *s, const struct page_origin *origin)
{
	g_autoptr(GString) label = g_string_new(NULL);

	label_subject(label, p, d, s);
	html_text(w, "label", label->str);
	jw_bool(w, "bundle", s->bundle);
	jw_bool(w, "partial", s->partial);
	jw_array(w, "options");
	write_options(w, p, d, s, origin);
	jw_array_end(w);
	if (!s->bundle)
		write_particulars(w, p, d, s);
}

void html_subjects(struct json_writer *w, const struct page *p, const struct page_origin *origin)
{
	jw_array(w, "subjects");
	for (enum dimension d = 0; d < DIM_COUNT; d++) {
		jw_array(w, NULL);
		for (size_t i = 0; i < p->subjects->all[d]->len; i++) {
			jw_object(w, NULL);
			if (i != SUBJECT_NONE)
				write_subject(w, p, d, subjects_at(p->subjects, d, i), origin);
			jw_object_end(w);
		}
		jw_array_end(w);
	}
	jw_array_end(w);
}
