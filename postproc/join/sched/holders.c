/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * holders.c - look through a holder's recent sleeps for what took its time while another waited.
 */
#include "join/sched/holders.h"

/* The type and number of FIFREEZE and FITHAW, which are the same on every architecture. */
#define COMMAND_MASK 0xffffU
#define COMMAND_FREEZE 0x5877U
#define COMMAND_THAW 0x5878U

#define CALLS_LOOKED_AT 256U

void freezes_note(struct freezes *freezes, const struct call_state *call)
{
	uint32_t command = call->op.call.flags & COMMAND_MASK;
	struct freeze *freeze;

	if (!call->op.file || (command != COMMAND_FREEZE && command != COMMAND_THAW))
		return;
	for (freeze = freezes->all; freeze < freezes->all + KEPT_FREEZES; freeze++) {
		if (freeze->dev != call->op.file->id.dev || freeze->time.end != TIME_UNKNOWN)
			continue;
		/* A second request to freeze it fails. */
		if (command == COMMAND_THAW)
			freeze->time.end = call->op.start_ns;
		return;
	}
	if (command == COMMAND_THAW)
		return;
	freeze = &freezes->all[freezes->next++ % KEPT_FREEZES];
	process_drop(freeze->process);
	*freeze = (struct freeze){ process_hold(call->op.process),
				   call->op.file->id.dev,
				   { call->op.start_ns, TIME_UNKNOWN } };
}

uint64_t freezes_oldest_ns(const struct freezes *freezes)
{
	uint64_t oldest_ns = TIME_UNKNOWN;

	for (const struct freeze *f = freezes->all; f < freezes->all + KEPT_FREEZES; f++)
		if (f->time.end == TIME_UNKNOWN)
			oldest_ns = MIN(oldest_ns, f->time.start);
	return oldest_ns;
}

void freezes_clear(struct freezes *freezes)
{
	for (unsigned i = 0; i < KEPT_FREEZES; i++)
		process_drop(freezes->all[i].process);
}

uint32_t holders_of_freeze(struct holder *chain, const struct freezes *freezes,
			   const struct call_state *call, struct extent time)
{
	const struct file *file = call ? call->op.file : NULL;

	for (unsigned age = 1; age <= KEPT_FREEZES; age++) {
		const struct freeze *freeze = &freezes->all[(freezes->next - age) % KEPT_FREEZES];

		if (freeze->process && extent_overlaps(freeze->time, time) &&
		    (!file || file->id.dev == freeze->dev)) {
			*chain = (struct holder){ .process = freeze->process,
						  .link = file ? LINK_EXACT : LINK_INFERRED };
			return 1;
		}
	}
	return 0;
}

/* Sleeps that were folded into one are taken to be spread evenly. */
static uint64_t time_within(const struct wait *sleep, struct extent time)
{
	uint64_t common_ns = extent_size(extent_common(sleep->time, time));

	if (sleep->unfinished)
		return extent_size((struct extent){ MAX(sleep->time.start, time.start), time.end });
	return common_ns ? (double)sleep->sleep.ns * common_ns / extent_size(sleep->time) : 0;
}

/* A thread's sleeps during some time. */
struct survey {
	uint64_t ns[OBSTACLE_COUNT], all_ns;
	const struct wait *longest[OBSTACLE_COUNT];
	enum obstacle top;
};

static void survey_add(struct survey *s, const struct vec *sleeps, struct extent time)
{
	for (uint32_t i = 0; i < sleeps->count; i++) {
		const struct wait *sleep = vec_at(sleeps, struct wait, i);
		enum obstacle obstacle = sleep->sleep.obstacle;
		uint64_t ns = time_within(sleep, time);

		if (ns && (!s->longest[obstacle] || ns > time_within(s->longest[obstacle], time)))
			s->longest[obstacle] = sleep;
		s->ns[obstacle] += ns;
		s->all_ns += ns;
		if (s->ns[obstacle] > s->ns[s->top])
			s->top = obstacle;
	}
}

uint32_t holders_of_waker(struct holder *chain, const struct task *waker, struct extent time,
			  const struct kernel_stack *stack)
{
	const struct call_state *call = waker->call && !waker->call->op.unsure ? waker->call : NULL;
	uint64_t call_ns = 0, running_ns;
	const struct sleep_wait *sleep;
	struct survey survey = { 0 };
	uint32_t count;

	*chain = (struct holder){ .process = waker->thread.process,
				  .link = LINK_EXACT,
				  .stack = stack };
	survey_add(&survey, &waker->history, time);
	if (call) {
		survey_add(&survey, &call->waits.absence, time);
		call_ns = extent_size(
			(struct extent){ MAX(call->op.start_ns, time.start), time.end });
		chain->call = call->op.call.call;
		chain->path = call->op.call.path;
		chain->throughout = call_ns > extent_size(time) / 2;
	}
	running_ns = call_ns - MIN(call_ns, survey.all_ns);
	if (call && chain->throughout && running_ns > survey.ns[survey.top]) {
		chain->obstacle = call->waits.running;
		chain->ns = running_ns;
		return 1;
	}
	if (!survey.longest[survey.top] || survey.ns[survey.top] <= extent_size(time) / 4)
		return 1;
	sleep = &survey.longest[survey.top]->sleep;
	chain->obstacle = survey.top;
	chain->ns = survey.ns[survey.top];
	chain->stack = sleep->stack;
	count = MIN(sleep->holder_count, MAX_HOLDERS - 1);
	/* Of a chain that is too long, the root says more than the middle. */
	for (uint32_t i = 0; i < count; i++)
		chain[1 + i] = sleep->holders[i == count - 1 ? sleep->holder_count - 1 : i];
	return 1 + count;
}

static bool in_one_directory(const char *path, const char *other)
{
	size_t length = strrchr(path, '/') ? (size_t)(strrchr(path, '/') - path) : 0;

	return strncmp(path, other, length) == 0 &&
	       (!other[length] || (other[length] == '/' && !strchr(other + length + 1, '/')));
}

static bool may_hold(const struct op *op, const struct op *waiter, enum obstacle lock)
{
	const char *path = waiter->call.path, *other = op->call.path;

	if (lock == OBSTACLE_DIRECTORY_LOCK)
		return (op->call.op == IO_METADATA || op->call.op == IO_OPEN) && path && other &&
		       (in_one_directory(path, other) || in_one_directory(other, path));
	if (lock != OBSTACLE_INODE_LOCK && lock != OBSTACLE_POSITION_LOCK)
		return false;
	return op->file && waiter->file ? op->file == waiter->file
					: path && other && strcmp(path, other) == 0;
}

uint32_t holders_of_lock(struct holder *chain, const struct tasks *tasks,
			 const struct call_state *call, const struct wait *sleep)
{
	struct extent time = { sleep->time.start, tasks->core->now_ns };
	unsigned looked = 0;

	list_each (node, &tasks->calls) {
		const struct call_state *other = container_of(node, struct call_state, age);
		const struct wait *its = vec_last(&other->waits.absence, struct wait);
		uint32_t count;

		if (other->op.start_ns > time.start || ++looked > CALLS_LOOKED_AT)
			break;
		if (other == call || !other->task || !call_goes_on(other) ||
		    call_infos[other->op.call.call].takes_file_lock ||
		    (its && its->sleep.obstacle == sleep->sleep.obstacle) ||
		    !may_hold(&other->op, &call->op, sleep->sleep.obstacle))
			continue;
		count = holders_of_waker(chain, other->task, time, NULL);
		chain->link = LINK_INFERRED;
		return count;
	}
	return 0;
}

uint32_t holders_of_commit(struct holder *chain, const struct tasks *tasks,
			   const struct call_state *call, const struct wait *sleep)
{
	unsigned looked = 0;

	list_each (node, &tasks->calls) {
		const struct call_state *other = container_of(node, struct call_state, age);
		const struct file *file = call->op.file, *its = other->op.file;

		if (other->op.start_ns > sleep->time.start || ++looked > CALLS_LOOKED_AT)
			break;
		if (other == call || !other->queue || !other->syncs ||
		    (file && its && file->id.dev != its->id.dev))
			continue;
		*chain = (struct holder){ .process = other->op.process,
					  .link = LINK_INFERRED,
					  .call = other->op.call.call,
					  .path = other->op.call.path,
					  .throughout = true };
		return 1;
	}
	return 0;
}
