/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * labels.c - what text for people calls a capture, a file, a process and a share.
 */
#include "findings/labels.h"

#include <inttypes.h>
#include <math.h>
#include <pwd.h>
#include <string.h>

#include "base/text.h"
#include "findings/usage.h"

void label_name(GString *out, const char *name)
{
	g_autoptr(GString) scratch = g_string_new(NULL);

	g_string_append(out, text_terminal(scratch, name));
}

void label_file(GString *out, const char *path, struct file_id id)
{
	if (path)
		label_name(out, path);
	else if (id.ino)
		g_string_append_printf(out, "inode %" PRIu64 " on %s", id.ino,
				       text_device(id.dev).text);
	else
		g_string_append_printf(out, "device %s", text_device(id.dev).text);
}

void label_like_files(GString *out, const char *glob)
{
	label_name(out, glob);
	if (g_str_has_suffix(glob, "/*"))
		g_string_truncate(out, out->len - 1);
}

void label_place(GString *out, const struct cgroup *cgroup)
{
	const char *place = cgroup_place(cgroup);

	if (!place)
		return;
	g_string_append(out, g_strcmp0(place, cgroup->unit) == 0 ? " in " : " in container ");
	label_name(out, place);
}

void label_process(GString *out, const char *name, uint32_t pid, const struct cgroup *cgroup)
{
	label_name(out, name);
	g_string_append_printf(out, *name ? " (pid %u)" : "pid %u", pid);
	label_place(out, cgroup);
}

/* Cuts a container's id to the digits that its runtime lists. */
static void label_cgroup(GString *out, const char *name)
{
	g_auto(GStrv) parts =
		g_regex_split_simple("(?<=[0-9a-f]{12})[0-9a-f]{52}\\b", name, G_REGEX_RAW, 0);
	g_autofree char *cut = g_strjoinv("...", parts);

	label_name(out, cut);
}

void label_group(GString *out, enum group_key key, const char *name, const char *host)
{
	const struct passwd *user;
	guint64 uid;

	if (name && (key == BY_KEY_UNIT || key == BY_KEY_CGROUP)) {
		label_cgroup(out, name);
		return;
	}
	if (key != BY_KEY_USER || !name ||
	    !g_ascii_string_to_unsigned(name, 10, 0, UINT32_MAX, &uid, NULL)) {
		label_name(out, name ? name : "(other)");
		return;
	}
	user = !uid || g_strcmp0(host, g_get_host_name()) == 0 ? getpwuid(uid) : NULL;
	if (user)
		label_name(out, user->pw_name);
	g_string_append_printf(out, user ? " (uid %s)" : "uid %s", name);
}

void label_count(GString *out, uint64_t count, const char *noun)
{
	g_string_append_printf(out, "%s %s%s", text_count(count).text, noun, count == 1 ? "" : "s");
}

void label_instant(GString *out, uint64_t ns)
{
	/* Rounding up keeps the instant inside a call that starts then. */
	uint64_t us = ns / 1000 + (ns % 1000 != 0);

	g_string_append_printf(out, "%" PRIu64 ".%06" PRIu64 "s", us / 1000000, us % 1000000);
}

void label_origin(GString *out, const struct totals *t)
{
	g_string_append_printf(out, "%s of %s", text_duration(t->end_ns - t->start_ns).text,
			       t->info.lacks & LACKS_SETTINGS ? t->info.format : "I/O");
	if (t->info.host[0]) {
		g_string_append(out, " on ");
		label_name(out, t->info.host);
	}
	if (t->info.kernel[0]) {
		g_string_append(out, ", Linux ");
		label_name(out, t->info.kernel);
	}
	if (t->info.start_wall_ns)
		g_string_append_printf(out, ", from %.19sZ",
				       text_wall_time(t->info.start_wall_ns + t->start_ns).text);
}

static void label_disk(GString *out, const struct totals *t, uint32_t dev)
{
	for (size_t i = 0; i < t->device_count; i++) {
		if (t->devices[i]->device.dev == dev) {
			label_name(out, t->devices[i]->device.name);
			return;
		}
	}
	g_string_append_printf(out, "device %s", text_device(dev).text);
}

void label_trigger(GString *out, const struct totals *t)
{
	const struct trigger *trigger = &t->info.trigger;

	g_string_append(out, "Triggered by ");
	if (trigger->cause == CAUSE_ASKED) {
		g_string_append(out, "a signal.");
		return;
	}
	if (trigger->cause == CAUSE_REQUEST)
		label_disk(g_string_append(out, "a request on "), t, trigger->subject);
	else
		g_string_append(out, call_name(trigger->subject));
	if (*trigger->path)
		label_name(g_string_append(out, " of "), trigger->path);
	if (trigger->pid)
		label_process(g_string_append(out, " by "), trigger->comm, trigger->pid, NULL);
	g_string_append_printf(out, ", which %s %s from ",
			       trigger->ended ? "took" : "had been pending for",
			       text_duration(trigger->duration_ns).text);
	label_instant(out, trigger->start_ns);
	g_string_append_c(out, '.');
}

void label_status(GString *out, const struct totals *t, uint64_t pseudo_calls)
{
	if (!loss_complete(&t->loss)) {
		g_string_append(out, "The capture is INCOMPLETE (");
		loss_describe(&t->loss, out);
		g_string_append(out, "), so counts may be too low and causes missing.");
	} else if (t->info.lacks & LACKS_RECORD_COUNTS) {
		g_string_append(out, "The capture shows no sign of loss.");
	} else {
		g_string_append(out, "The capture is complete.");
	}
	if (t->info.is_piece)
		g_string_append(out, " It is a piece of a longer recording.");
	else if ((t->info.flags & CAPTURE_RING) && t->start_ns)
		g_string_append(out, " It is the newest part of a longer recording.");
	if (t->info.flags & CAPTURE_NARROWED)
		g_string_append_printf(out, " Calls are those of pid %u and its descendants.",
				       t->info.target_pid);
	if (t->info.flags & CAPTURE_DEVICE_FILTER)
		g_string_append(out, " Only some devices were traced.");
	if (t->filter)
		g_string_append(out, " Only what passes the filters is counted.");
	if (pseudo_calls) {
		g_string_append(out, " Left out: ");
		label_count(out, pseudo_calls, "call");
		g_string_append(out, " on /proc, /sys and other files that are not storage.");
	}
}

void label_reasons(GString *out, const uint64_t *reasons_ns, bool with_times)
{
	uint64_t left_ns[REASON_COUNT], total_ns = 0;

	memcpy(left_ns, reasons_ns, sizeof(left_ns));
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		total_ns += reasons_ns[reason];
	for (const char *comma = "";; comma = ", ") {
		enum reason top = reasons_largest(left_ns);

		if (!left_ns[top] || (!with_times && left_ns[top] < total_ns / 200))
			return;
		g_string_append_printf(out, "%s%s ", comma, reason_name(top));
		if (with_times)
			g_string_append(out, text_duration(left_ns[top]).text);
		else
			g_string_append_printf(out, "%u%%", percent_of(left_ns[top], total_ns));
		left_ns[top] = 0;
	}
}

unsigned percent_of(uint64_t part, uint64_t whole)
{
	if (!part || part >= whole)
		return part ? 100 : 0;

	unsigned percent = lround(100.0 * part / whole);

	return CLAMP(percent, 1, 99);
}

void label_depth(GString *out, const struct stuck *stuck)
{
	const char *before = "", *after = "";

	switch (stuck->depth) {
	case DEPTH_SYSCALL:
		g_string_append(out, "in the file system, above the block layer");
		return;
	case DEPTH_PAGE:
		g_string_append(out, "in the page cache, paused for dirtying too many pages");
		return;
	case DEPTH_JOURNAL:
		g_string_append(out, "in the journal, whose commit had no I/O in flight");
		return;
	case DEPTH_NFS:
		g_string_append(out, "at the server, which did not answer");
		return;
	case DEPTH_BLOCK:
		before = "in the block layer, queued on ";
		after = stuck->device->stacked ? " and not passed on" : " and not issued";
		break;
	case DEPTH_DRIVER:
		before = "in the driver, issued to ";
		break;
	}
	g_string_append(out, before);
	label_name(out, stuck->device->name);
	g_string_append(out, after);
}

void label_rpc_status(GString *out, int32_t status)
{
	if (status < 0 && status > -512)
		g_string_append(out, g_strerror(-status));
	else if (status)
		g_string_append_printf(out, "error %" G_GINT64_FORMAT, -(gint64)status);
}

void label_command(GString *out, const struct command_result *command)
{
	g_string_append_printf(out, "%s: %s", command_name(command).text,
			       command_answer(command).text);
}
