/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * thread_order.c - chain each thread's calls, from its fork to whoever waits for its exit.
 */
#include "chakra/thread_order.h"

struct gone {
	struct mark last;
	struct extent life;
};

struct strand {
	uint32_t tid, pid, creator_tid;
	uint64_t number; /* 0 until it has a node */
	uint64_t born_ns;
	bool exited;      /* a leader, which stands for its process until the last thread is gone */
	struct mark last; /* at first, its creator's */
	struct vec lanes; /* of marks: the latest request of each */
	struct vec gone;  /* the children that have exited since its last node */
};

struct thread_order {
	struct et_writer *w;
	GHashTable *strands; /* by tid */
	uint64_t last_number;
	uint64_t origin_ns; /* the start of the first call */
	struct mark *noted; /* where the current call's mark goes */
};

static void free_strand(void *strand)
{
	struct strand *s = strand;

	vec_free(&s->lanes);
	vec_free(&s->gone);
	free(s);
}

struct thread_order *thread_order_new(struct et_writer *writer)
{
	struct thread_order *t = xcalloc(1, sizeof(*t));

	t->w = writer;
	t->strands = g_hash_table_new_full(NULL, NULL, NULL, free_strand);
	return t;
}

static struct strand *find_strand(struct thread_order *t, uint32_t tid)
{
	return g_hash_table_lookup(t->strands, GUINT_TO_POINTER(tid));
}

static struct strand *add_strand(struct thread_order *t, struct strand strand)
{
	struct strand *s = xmalloc(sizeof(*s));

	*s = strand;
	g_hash_table_insert(t->strands, GUINT_TO_POINTER(s->tid), s);
	return s;
}

static struct strand *strand_of(struct thread_order *t, uint32_t tid, uint32_t pid)
{
	struct strand *s = find_strand(t, tid);

	return s && s->pid == pid ? s : add_strand(t, (struct strand){ .tid = tid, .pid = pid });
}

static uint64_t number_of(struct thread_order *t, struct strand *s)
{
	if (!s->number)
		s->number = ++t->last_number;
	return s->number;
}

static uint64_t reached_ns(const struct thread_order *t, const struct vec *marks)
{
	uint64_t ns = t->origin_ns;

	for (uint32_t i = 0; i < marks->count; i++)
		ns = MAX(ns, vec_at(marks, struct mark, i)->end_ns);
	return ns;
}

/* Begins a pause from the end of the marks, and returns its own. */
static struct mark begin_pause(struct thread_order *t, const struct strand *s, uint64_t thread,
			       const struct vec *marks, uint64_t until_ns)
{
	uint64_t start_ns = reached_ns(t, marks), end_ns = MAX(start_ns, until_ns);

	et_begin(t->w, "pause", CHAKRA_PROTO_MSG__NODE_TYPE__COMP_NODE, start_ns,
		 end_ns - start_ns);
	for (uint32_t i = 0; i < marks->count; i++)
		et_after(t->w, vec_at(marks, struct mark, i)->node);
	et_bool(t->w, "is_cpu_op", true);
	et_uint(t->w, "os_tid", s->tid);
	et_uint(t->w, "thread", thread);
	return (struct mark){ et_node_count(t->w), thread, end_ns };
}

/*
 * A wait for a child is not recorded. It is taken for one if the thread made no call for most of
 * the child's life, and went on soon after its exit.
 */
static bool has_waited(const struct thread_order *t, const struct strand *s, uint64_t now_ns)
{
	const struct gone *child = vec_last(&s->gone, struct gone);

	if (!child)
		return false;

	struct extent life = { MAX(child->life.start, t->origin_ns), child->life.end };
	uint64_t idle_ns =
		extent_size((struct extent){ MAX(s->last.end_ns, life.start), life.end });

	return idle_ns >= extent_size(life) / 2 &&
	       extent_size((struct extent){ life.end, now_ns }) <= idle_ns / 4;
}

/* The thread goes on. If it has waited for its children, its pause runs from their ends. */
static void resume(struct thread_order *t, struct strand *s, uint64_t now_ns, bool must_wait)
{
	if (s->gone.count && (must_wait || has_waited(t, s, now_ns))) {
		struct vec marks = { 0 };

		*vec_push(&marks, struct mark) = s->last;
		for (uint32_t i = 0; i < s->gone.count; i++)
			*vec_push(&marks, struct mark) = vec_at(&s->gone, struct gone, i)->last;
		s->last = begin_pause(t, s, number_of(t, s), &marks, now_ns);
		et_text(t->w, "link", link_name(LINK_INFERRED));
		et_end(t->w);
		vec_free(&marks);
	}
	s->gone.count = 0;
}

static void tell_of_exit(struct strand *waiter, const struct strand *s, uint64_t now_ns)
{
	struct extent life = { s->born_ns, now_ns };

	if (!waiter || waiter == s)
		return;
	if (s->number)
		*vec_push(&waiter->gone, struct gone) = (struct gone){ s->last, life };
	for (uint32_t i = 0; i < s->lanes.count; i++)
		*vec_push(&waiter->gone, struct gone) =
			(struct gone){ *vec_at(&s->lanes, struct mark, i), life };
}

static void end_thread(struct thread_order *t, const struct event *ev)
{
	struct strand *s = find_strand(t, ev->tid), *leader = find_strand(t, ev->pid);

	if (s && s != leader) {
		struct strand *creator = find_strand(t, s->creator_tid);

		resume(t, s, ev->time_ns, false);
		tell_of_exit(creator && !creator->exited ? creator : leader, s, ev->time_ns);
		g_hash_table_remove(t->strands, GUINT_TO_POINTER(ev->tid));
	}
	if (leader && ev->task_exit.last) {
		resume(t, leader, ev->time_ns, leader->exited);
		tell_of_exit(find_strand(t, leader->creator_tid), leader, ev->time_ns);
		g_hash_table_remove(t->strands, GUINT_TO_POINTER(ev->pid));
	} else if (leader && ev->tid == ev->pid) {
		resume(t, leader, ev->time_ns, false);
		leader->exited = true;
	}
}

void thread_order_event(struct thread_order *t, const struct event *ev)
{
	if (ev->kind == EVENT_TASK_EXIT) {
		end_thread(t, ev);
		return;
	}

	struct strand *parent = strand_of(t, ev->tid, ev->pid);

	resume(t, parent, ev->time_ns, false);
	add_strand(t, (struct strand){ .tid = ev->fork.tid,
				       .pid = ev->fork.pid,
				       .creator_tid = ev->tid,
				       .born_ns = ev->time_ns,
				       .last = parent->last });
}

/* A request takes the place of the one that ended last, which keeps the depth of the queue. */
static struct mark *free_lane(struct thread_order *t, struct strand *s, uint64_t now_ns)
{
	struct mark *best = NULL;

	for (uint32_t i = 0; i < s->lanes.count; i++) {
		struct mark *lane = vec_at(&s->lanes, struct mark, i);

		if (lane->end_ns <= now_ns && (!best || lane->end_ns > best->end_ns))
			best = lane;
	}
	if (!best) {
		best = vec_push(&s->lanes, struct mark);
		*best = (struct mark){ .thread = ++t->last_number };
	}
	return best;
}

uint64_t thread_order_find(struct thread_order *t, const struct op *op, struct vec *needed)
{
	struct strand *s = strand_of(t, op->tid, op->process ? op->process->pid : 0);
	uint64_t thread;

	if (!t->last_number)
		t->origin_ns = op->start_ns;
	s->exited = false; /* another thread has made an exec */
	resume(t, s, op->start_ns, false);
	*vec_push(needed, struct mark) = s->last;
	if (op->call.async) {
		t->noted = free_lane(t, s, op->start_ns);
		thread = t->noted->thread;
		*vec_push(needed, struct mark) = *t->noted;
	} else {
		t->noted = &s->last;
		thread = number_of(t, s);
		for (uint32_t i = 0; i < s->lanes.count; i++) {
			const struct mark *lane = vec_at(&s->lanes, struct mark, i);

			if (lane->end_ns > s->last.end_ns && lane->end_ns <= op->start_ns)
				*vec_push(needed, struct mark) = *lane;
		}
	}
	if (op->start_ns / 1000 > reached_ns(t, needed) / 1000) {
		struct mark pause = begin_pause(t, s, thread, needed, op->start_ns);

		et_end(t->w);
		needed->count = 0;
		*vec_push(needed, struct mark) = pause;
	}
	return thread;
}

void thread_order_note(struct thread_order *t, struct mark mark)
{
	*t->noted = mark;
}

void thread_order_free(struct thread_order *t)
{
	g_hash_table_unref(t->strands);
	free(t);
}
