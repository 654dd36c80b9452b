/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sleep_labels.c - what text for people calls a sleep, and the chain of those who held it up.
 */
#include "findings/sleep_labels.h"

#include "base/text.h"
#include "findings/labels.h"

/* Where the words say little, the kernel's function follows them. */
static void label_words(GString *out, enum obstacle obstacle, const struct kernel_stack *stack)
{
	g_string_append(out, obstacle_infos[obstacle].words);
	if (stack && (obstacle == OBSTACLE_UNKNOWN || obstacle == OBSTACLE_KERNEL_LOCK))
		label_name(g_string_append(out, " in "), stack->function);
}

void label_obstacle(GString *out, const struct sleep_wait *sleep)
{
	label_words(out, sleep->obstacle, sleep->stack);
	if (sleep->limit_bytes)
		g_string_append_printf(out, " (%s)", text_bytes(sleep->limit_bytes).text);
}

static void label_call(GString *out, const struct holder *holder, const char *path)
{
	g_string_append_printf(out, " %s %s", holder->throughout ? "in" : "until its",
			       call_name(holder->call));
	if (holder->path && g_strcmp0(holder->path, path) != 0)
		label_name(g_string_append(out, " of "), holder->path);
}

void label_holder(GString *out, const struct sleep_wait *sleep, uint32_t index, const char *path)
{
	const struct holder *holder = &sleep->holders[index];
	const char *words =
		obstacle_infos[index ? holder[-1].obstacle : sleep->obstacle].holder_words;

	g_string_append_printf(out, "%s%s ", holder->link == LINK_INFERRED ? "probably " : "",
			       words ? words : "behind");
	label_process(out, title_or_comm(holder->process->title, holder->process->comm),
		      holder->process->pid, holder->process->cgroup);
	if (holder->call != CALL_UNKNOWN)
		label_call(out, holder, path);
	if (holder->ns && holder->obstacle == OBSTACLE_RUNNING) {
		g_string_append(out, ", which was running");
	} else if (holder->ns) {
		g_string_append(out, holder->throughout || holder->call == CALL_UNKNOWN
					     ? ", which waited for "
					     : ", and meanwhile waited for ");
		label_words(out, holder->obstacle, holder->stack);
	} else if (holder->stack) {
		g_string_append(out, holder->stack->call ? " until its " : " until it ran ");
		label_name(out,
			   holder->stack->call ? holder->stack->call : holder->stack->function);
	}
}

void label_holders(GString *out, const struct sleep_wait *sleep, const char *path)
{
	for (uint32_t i = 0; i < sleep->holder_count; i++)
		label_holder(g_string_append(out, ", "), sleep, i, path);
}

void label_sleep(GString *out, const struct sleep_wait *sleep, const char *path)
{
	label_obstacle(out, sleep);
	label_holders(out, sleep, path);
}
