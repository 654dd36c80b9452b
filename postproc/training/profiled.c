/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * profiled.c - match a profile to a capture by its process id and its wall time.
 */
#include "training/profiled.h"

#include <inttypes.h>

#include "base/text.h"

static bool is_profiled(const struct profiled *p, const struct process *process)
{
	if (p->given_pid)
		return process->pid == p->given_pid;
	return (process->namespace_pid ? process->namespace_pid : process->pid) == p->profile->pid;
}

const struct process *profiled_find(struct profiled *p, const struct op *op)
{
	const struct kineto *profile = p->profile;
	uint64_t origin_ns = p->source->info.start_wall_ns;
	const struct process *process = op->process;

	while (process && !is_profiled(p, process))
		process = process->parent;
	if (!process)
		return NULL;

	bool during = origin_ns + op->end_ns >= profile->first_wall_ns &&
		      origin_ns + op->start_ns <= profile->last_wall_ns;

	if (during && p->seen_during && p->pid != process->pid)
		p->rival_pid = process->pid;
	else if (during || !p->seen_during)
		p->pid = process->pid;
	p->seen_during |= during;
	return process;
}

uint32_t profiled_tid(const struct profiled *p, const struct op *op)
{
	if (op->process->pid == p->profile->pid)
		return op->tid;
	return op->tid == op->process->pid ? p->profile->pid : 0;
}

static int refuse(const struct profiled *p, const char *why, struct error *err)
{
	const struct kineto *profile = p->profile;
	uint64_t origin_ns = p->source->info.start_wall_ns;

	return error_set(err, "%s: the profile runs from %s to %s, and the capture from %s to %s",
			 why, text_wall_time(profile->first_wall_ns).text,
			 text_wall_time(profile->last_wall_ns).text,
			 text_wall_time(origin_ns + p->source->start_ns).text,
			 text_wall_time(origin_ns + p->source->now_ns).text);
}

int profiled_check(const struct profiled *p, struct error *err)
{
	const struct kineto *profile = p->profile;
	uint64_t origin_ns = p->source->info.start_wall_ns;
	char why[128];

	if (profile->last_wall_ns < origin_ns + p->source->start_ns ||
	    profile->first_wall_ns > origin_ns + p->source->now_ns)
		return refuse(p, "it is from another time", err);
	if (p->rival_pid)
		return error_set(err,
				 "processes %" PRIu32 " and %" PRIu32 " are both %" PRIu32
				 " in their namespaces; say which it is of with --kineto-pid",
				 p->pid, p->rival_pid, profile->pid);
	if (p->pid || !(p->source->info.layers & LAYER_SYSCALL))
		return 0;
	snprintf(why, sizeof(why),
		 "it is of another process (%" PRIu32 ", of which the capture has no call%s)",
		 p->given_pid ? p->given_pid : profile->pid,
		 p->source->filter ? " that the filters keep" : "");
	return refuse(p, why, err);
}
