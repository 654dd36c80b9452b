/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stacks.c - classify each stack once, when its record first comes.
 */
#include "join/sched/stacks.h"

#include "join/sched/functions.h"

#define MAX_FUNCTIONS 64
#define MAX_TEXT_BYTES 1024U

struct stack_entry {
	struct map_node node;
	struct kernel_stack pub;
};

void stacks_on_stack(struct stacks *stacks, struct core *core, const struct event *ev)
{
	if (stacks_find(stacks, ev->stack.id))
		return;
	if (stacks->all.count == MAX_STACKS) {
		core_cap_hit(core, CAP_STACKS);
		return;
	}

	struct stack_entry *entry = xcalloc(1, sizeof(*entry));
	g_autofree char *text = g_strndup(ev->text, MAX_TEXT_BYTES);
	g_auto(GStrv) functions = g_strsplit(text, ";", MAX_FUNCTIONS);
	const char *telling;

	entry->pub.obstacle = functions_classify(functions, &telling);
	entry->pub.function = g_strdup(telling ? telling : "?");
	entry->pub.call = g_strdup(functions_system_call(functions));
	map_insert(&stacks->by_id, &entry->node, ev->stack.id);
	*vec_push(&stacks->all, struct stack_entry *) = entry;
}

const struct kernel_stack *stacks_find(const struct stacks *stacks, uint32_t id)
{
	struct map_node *node = id ? map_find(&stacks->by_id, id) : NULL;

	return node ? &container_of(node, struct stack_entry, node)->pub : NULL;
}

void stacks_clear(struct stacks *stacks)
{
	for (uint32_t i = 0; i < stacks->all.count; i++) {
		struct stack_entry *entry = *vec_at(&stacks->all, struct stack_entry *, i);

		g_free((char *)entry->pub.function);
		g_free((char *)entry->pub.call);
		free(entry);
	}
	vec_free(&stacks->all);
	map_clear(&stacks->by_id);
}
