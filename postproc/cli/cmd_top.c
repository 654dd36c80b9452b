/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_top.c - the top command: each interval on a screen, or as a plain frame.
 */
#include <unistd.h>

#include "cli/command.h"
#include "report/top/screen.h"
#include "summary/intervals.h"

#define PLAIN_WIDTH 160
#define PLAIN_HEIGHT 40

struct settings {
	uint64_t interval_ns;
};

static const struct option_spec options[] = {
	{ "interval", 0, "TIME", option_interval, offsetof(struct settings, interval_ns),
	  "show this much at a time (1s)" },
	{ 0 },
};

struct top {
	struct screen *screen; /* or NULL */
	FILE *out;
	struct layout layout;
	struct grouping keys[GROUP_KEY_COUNT];
};

static void print_frame(struct top *top, const struct snapshot *snapshot)
{
	g_autoptr(GArray) lines = layout_lines(&top->layout, snapshot);

	for (guint i = 0; i < lines->len; i++)
		fprintf(top->out, "%s\n", g_array_index(lines, struct screen_line, i).text);
	fputc('\n', top->out);
	fflush(top->out);
}

static void show(void *context, const struct totals *t)
{
	struct top *top = context;
	struct snapshot *snapshot = snapshot_new(t);

	if (top->screen) {
		screen_show_take(top->screen, snapshot);
	} else {
		print_frame(top, snapshot);
		snapshot_free(snapshot);
	}
}

/* Adds up by every key all the time, so that a paused screen can be regrouped. */
static void add_groupings(struct top *top, struct totals *t, const struct grouping *given)
{
	for (enum group_key key = 0; key < GROUP_KEY_COUNT; key++) {
		top->keys[key].key = key;
		if (key != BY_KEY_NONE &&
		    !(given && given->key == key && !given->named && !given->depth))
			totals_group(t, &top->keys[key]);
	}
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	struct pipeline *p = inv->pipeline;
	struct top top = { .layout = { .width = PLAIN_WIDTH, .height = PLAIN_HEIGHT } };

	if (pipeline_open(p, err) < 0 || pipeline_output(p, "-", 0, &top.out, err) < 0)
		return -1;

	const struct source *source = pipeline_source(p);
	struct totals *t = totals_new(source);
	struct intervals intervals = { t, source, settings->interval_ns, show, &top, true };
	bool live = pipeline_is_live(p);

	if (isatty(STDOUT_FILENO))
		add_groupings(&top, t, inv->grouping);
	top.layout.view = inv->grouping ? 0 : t->groups->len;
	top.layout.sort = source_known(source).calls ? COLUMN_BUSY : COLUMN_DISK_WRITE;
	top.screen = screen_open(top.layout, live, settings->interval_ns, pipeline_stop_flag());
	pipeline_add(p, intervals_consumer(&intervals));

	int result = pipeline_run(p, err);

	/* Quitting is the usual way out, and no news. The screen has told of any loss. */
	if (top.screen && *pipeline_stop_flag())
		pipeline_drop_warnings(p);
	if (top.screen && result == 0 && !live)
		screen_hold(top.screen);
	screen_close(top.screen);
	totals_free(t);
	return result;
}

const struct command top_command = {
	.name = "top",
	.operands = "CAPTURE...",
	.purpose = "show devices, who uses them and what is stuck, interval by interval",
	.options = options,
	.settings_size = sizeof(struct settings),
	.defaults = &(const struct settings){ .interval_ns = 1000000000 },
	.reads_captures = true,
	.has_groups = true,
	.run = run,
};
