/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * timed.c - put calls, forks and exits in the order of their starts, and write the calls' nodes.
 */
#include "chakra/timed.h"

#include "base/heap.h"
#include "chakra/graph.h"
#include "chakra/thread_order.h"
#include "chakra/timed_terms.h"

/* Calls arrive as they end. One that outlasts this many others may lack edges to other threads. */
#define HELD_LIMIT 32768U

/* A copy of an event, or of as much of a call as its node needs. Its other pointers are stale. */
struct held_call {
	bool is_call;
	union {
		struct event event;
		struct op op;
	};
	uint64_t id;
	struct process process;
	struct file file;
	const char *file_type; /* or NULL */
	char paths[];
};

struct timed {
	struct et_writer *w;
	const struct source *source;
	struct nest *nest;
	struct thread_order *threads;
	struct data_order *data;
	struct heap held;
	uint64_t arrivals;
	struct vec needed;
	uint64_t lacks[TIMED_LACK_COUNT];
};

struct timed *timed_new(struct et_writer *writer, const struct source *source, struct nest *nest)
{
	struct timed *t = xcalloc(1, sizeof(*t));

	t->w = writer;
	t->source = source;
	t->nest = nest;
	t->threads = thread_order_new(writer);
	t->data = data_order_new();
	if (nest)
		nest_make_instant(nest);
	return t;
}

static void put_replay_attributes(struct et_writer *w, const struct held_call *h, uint64_t thread)
{
	const struct op_call *call = &h->op.call;

	et_uint(w, "thread", thread);
	if (h->op.file)
		et_uint(w, "file", file_id_key(&h->file.id));
	if (h->file_type)
		et_text(w, "file_type", h->file_type);
	if (call->op == IO_WRITE && call->mode & MODE_APPEND)
		et_bool(w, "append", true);
	if (call->op == IO_WRITE && call->mode & MODE_SYNC)
		et_bool(w, "sync", true);
}

static void write_call(struct timed *t, const struct held_call *h)
{
	const struct op *op = &h->op;
	uint64_t start_ns = op->start_ns;

	t->needed.count = 0;

	struct mark mark = { .thread = thread_order_find(t->threads, op, &t->needed) };

	data_order_find(t->data, op, mark.thread, &t->needed);
	for (uint32_t i = 0; i < t->needed.count; i++)
		start_ns = MAX(start_ns, vec_at(&t->needed, struct mark, i)->end_ns);
	mark.end_ns = MAX(start_ns, op->end_ns);
	et_begin(t->w, call_name(op->call.call), CHAKRA_PROTO_MSG__NODE_TYPE__STORAGE_NODE,
		 start_ns, mark.end_ns - start_ns);
	for (uint32_t i = 0; i < t->needed.count; i++)
		et_after(t->w, vec_at(&t->needed, struct mark, i)->node);
	graph_put_call(t->w, op);
	put_replay_attributes(t->w, h, mark.thread);
	mark.node = et_end(t->w);
	thread_order_note(t->threads, mark);
	data_order_note(t->data, op, mark);
	if (t->nest)
		nest_note_call(t->nest, mark.node, h->id, op);
}

static void write_held(struct timed *t, const struct held_call *h)
{
	if (h->is_call)
		write_call(t, h);
	else
		thread_order_event(t->threads, &h->event);
}

static void hold_take(struct timed *t, struct held_call *h, uint64_t start_ns)
{
	heap_push(&t->held, start_ns, t->arrivals++, h);
	if (t->held.count > HELD_LIMIT) {
		h = heap_pop(&t->held);
		write_held(t, h);
		free(h);
	}
}

/* Takes the operation with its real names. Other files in memory may be a job's data. */
static bool is_shared_memory(const struct op *op)
{
	const char *path = op_path(op) ? op_path(op) : "";

	if (g_str_has_prefix(path, "/dev/shm/") || g_str_has_prefix(path, "/dev/hugepages/"))
		return true;
	return op->file && op->file->fs == FS_MEMORY && !strchr(path + !!*path, '/') &&
	       op->file->name_flags & NAME_DELETED; /* as from memfd_create or shmget */
}

static const char *file_type_of(const struct op *op)
{
	if (op_is_pseudo(op))
		return TIMED_PSEUDO;
	if (is_shared_memory(op))
		return TIMED_SHARED_MEMORY;
	if (op->file && op->file->type == FILE_BLOCK_DEVICE)
		return TIMED_DEVICE;
	return op->file && op->file->type == FILE_DIRECTORY ? TIMED_DIRECTORY : NULL;
}

static void hold_call(struct timed *t, const struct op *op)
{
	const char *path = op_path(op), *second = op->call.second_path;
	size_t size = path ? strlen(path) + 1 : 0, second_size = second ? strlen(second) + 1 : 0;
	struct held_call *h = xmalloc(sizeof(*h) + size + second_size);

	*h = (struct held_call){ .is_call = true, .op = *op, .id = op->self->id };
	h->file_type = file_type_of(t->source->real_op);
	h->op.call.path = path ? memcpy(h->paths, path, size) : NULL;
	h->op.call.second_path = second ? memcpy(h->paths + size, second, second_size) : NULL;
	if (op->process)
		h->op.process = memcpy(&h->process, op->process, sizeof(h->process));
	if (op->file) {
		h->file = (struct file){ .id = op->file->id, .type = op->file->type };
		h->op.file = &h->file;
	}
	hold_take(t, h, op->start_ns);
}

/* Without the metadata layer, the instant of a rename stands for its call. */
static void hold_rename(struct timed *t, const struct op *op)
{
	struct op call = *op;

	call.kind = OP_CALL;
	call.file = NULL;
	call.call = (struct op_call){ .call = CALL_RENAME,
				      .op = IO_METADATA,
				      .fd = -1,
				      .path = op->old_path,
				      .second_path = op->file->path };
	hold_call(t, &call);
}

static void on_op(void *context, const struct op *op)
{
	struct timed *t = context;
	const struct capture_info *info = &t->source->info;

	if (op->kind == OP_CALL && op->call.op != IO_UNKNOWN)
		hold_call(t, op);
	else if (op->kind == OP_RENAME && op->old_path && !(info->layers & LAYER_METADATA))
		hold_rename(t, op);
	else if (op->kind == OP_FAULT && !(info->layers & LAYER_SCHED))
		t->lacks[TIMED_LACK_FAULTS]++;
	else if (op->kind == OP_PAGE && op->page.op == PAGE_DIRTY &&
		 op->page.io_class == CLASS_MMAP && !is_shared_memory(t->source->real_op))
		t->lacks[TIMED_LACK_MAPPED_WRITES] += op->page.size_bytes / MAX(info->page_size, 1);
}

static void on_event(void *context, const struct event *ev)
{
	if (ev->kind != EVENT_FORK && ev->kind != EVENT_TASK_EXIT)
		return;

	struct held_call *h = xmalloc(sizeof(*h));

	*h = (struct held_call){ .event = *ev };
	hold_take(context, h, ev->time_ns);
}

static void write_lacks(struct timed *t)
{
#define LACK_NAME(id, name, ...) name,
	static const char *const names[] = { TIMED_LACK_TABLE(LACK_NAME) };
	static const uint64_t none[TIMED_LACK_COUNT];

	t->lacks[TIMED_LACK_METADATA] = !(t->source->info.layers & LAYER_METADATA);
	t->lacks[TIMED_LACK_ORDER] = data_order_forgotten(t->data);
	if (memcmp(t->lacks, none, sizeof(none)) == 0)
		return;
	et_begin(t->w, TIMED_LACKS, CHAKRA_PROTO_MSG__NODE_TYPE__METADATA_NODE, t->source->now_ns,
		 0);
	for (int i = 0; i < TIMED_LACK_COUNT; i++)
		if (t->lacks[i])
			et_uint(t->w, names[i], t->lacks[i]);
	et_end(t->w);
}

static int compare_held(const void *a, const void *b)
{
	return heap_before(b, a) - heap_before(a, b);
}

static void finish(void *context)
{
	struct timed *t = context;
	size_t count = t->held.count;

	if (count)
		qsort(t->held.entries, count, sizeof(*t->held.entries), compare_held);
	/* Exits after the last call would only add pauses to the end. */
	while (count && !((struct held_call *)t->held.entries[count - 1].item)->is_call)
		count--;
	for (size_t i = 0; i < count; i++)
		write_held(t, t->held.entries[i].item);
	write_lacks(t);
	graph_write_loss(t->w, t->source);
}

struct consumer timed_consumer(struct timed *t)
{
	return (struct consumer){ .context = t, .op = on_op, .event = on_event, .finish = finish };
}

void timed_free(struct timed *t)
{
	if (!t)
		return;
	for (size_t i = 0; i < t->held.count; i++)
		free(t->held.entries[i].item);
	free(t->held.entries);
	vec_free(&t->needed);
	thread_order_free(t->threads);
	data_order_free(t->data);
	free(t);
}
