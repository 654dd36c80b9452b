/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * leaders.c - find the process with the most weight among any number, in constant memory.
 */
#include "findings/leaders.h"

#include <string.h>

#include "base/alloc.h"

static struct leader *slot_for(struct leaders *l, const struct process *process)
{
	struct leader *lightest = l->slots;

	for (struct leader *slot = l->slots; slot < l->slots + ARRAY_SIZE(l->slots); slot++) {
		if (slot->serial == process->serial)
			return slot;
		if (slot->weight < lightest->weight)
			lightest = slot;
	}
	lightest->serial = process->serial;
	lightest->pid = process->pid;
	lightest->inherited = lightest->weight;
	return lightest;
}

void leaders_add(struct leaders *l, const struct process *process, uint64_t weight)
{
	l->total += weight;
	if (!process)
		return;

	struct leader *slot = slot_for(l, process);

	memcpy(slot->comm, process->comm, sizeof(slot->comm));
	slot->title = process->title;
	slot->cgroup = process->cgroup;
	slot->flags = process->flags;
	slot->weight += weight;
}

static uint64_t certain_weight(const struct leader *slot)
{
	return slot->weight - slot->inherited;
}

const struct leader *leaders_first(const struct leaders *l, double share)
{
	const struct leader *first = l->slots;

	for (size_t i = 1; i < ARRAY_SIZE(l->slots); i++) {
		if (certain_weight(&l->slots[i]) > certain_weight(first))
			first = &l->slots[i];
	}
	return first->serial && certain_weight(first) >= share * l->total ? first : NULL;
}

uint64_t leaders_named(const struct leaders *l)
{
	uint64_t weight = 0;

	for (size_t i = 0; i < ARRAY_SIZE(l->slots); i++)
		weight += l->slots[i].weight;
	return weight;
}
