/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * plan.c - sort nodes into chains, tie the chains together, and give calls their handles.
 */
#include "replay/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/text.h"
#include "chakra/et_reader.h"

struct planner {
	struct plan *p;
	GArray *step_of_node;
	GHashTable *chains; /* from a thread's number to its chain, plus 1 */
};

/* A node without a thread, such as a data operation, is a chain by itself. */
static uint32_t chain_of(struct planner *r, const ChakraProtoMsg__Node *node)
{
	gsize thread = et_attribute_number(et_attribute(node->attr, node->n_attr, "thread"));
	guint found = GPOINTER_TO_UINT(g_hash_table_lookup(r->chains, GSIZE_TO_POINTER(thread)));

	if (found)
		return found - 1;
	g_array_append_vals(r->p->chains, &(struct chain){ .time.start = UINT64_MAX }, 1);
	if (thread)
		g_hash_table_insert(r->chains, GSIZE_TO_POINTER(thread),
				    GUINT_TO_POINTER(r->p->chains->len));
	return r->p->chains->len - 1;
}

static void follow(struct plan *p, uint32_t number, uint32_t earlier)
{
	struct step *step = plan_step(p, number), *before = plan_step(p, earlier);

	if (before->chain == step->chain)
		return;
	g_array_append_vals(p->edges, &(struct edge){ number, before->first_edge }, 1);
	before->first_edge = p->edges->len - 1;
	step->has_needs = true;
	step->waiting++;
}

static void widen(struct extent *time, const struct step *step)
{
	time->start = MIN(time->start, step->start_ns);
	time->end = MAX(time->end, add_capped(step->start_ns, step->traced_ns));
}

static uint32_t append(struct plan *p, const struct step *step)
{
	struct chain *chain = plan_chain(p, step->chain);
	uint32_t number = p->steps->len;

	g_array_append_vals(p->steps, step, 1);
	*(chain->last ? &plan_step(p, chain->last)->next : &chain->first) = number;
	chain->last = number;
	if (step->action == ACTION_PAUSE)
		return number;
	p->calls += !step->added;
	widen(&p->time, step);
	widen(&chain->time, step);
	if (step->action == ACTION_READ)
		chain->buffer_bytes = MAX(chain->buffer_bytes, step->size_bytes);
	if (step->action == ACTION_WRITE) {
		p->largest_write_bytes = MAX(p->largest_write_bytes, step->size_bytes);
		p->written_pages += step->size_bytes / 4096 + 1;
	}
	if (step->handle) {
		handle_use(step->handle, step, number);
		follow(p, number, step->handle->first_step);
	}
	return number;
}

/* Puts an open before a call whose descriptor the graph does not explain. */
static struct handle *add_open(struct plan *p, const struct step *call,
			       const struct step_facts *facts)
{
	struct inode *file = handles_file(&p->handles, facts);
	g_autofree char *path = file ? file_model_path(file) : NULL;
	struct step open = {
		.start_ns = call->start_ns,
		.path = path ? g_string_chunk_insert_const(p->paths, path) : call->path,
		.flags = handle_flags_for(call, facts),
		.action = ACTION_OPEN,
		.call = CALL_OPENAT,
		.op = IO_OPEN,
		.added = true,
		.chain = call->chain,
	};

	if (!file)
		file = file_model_find(&p->model, call->path);
	open.handle = handles_add(&p->handles, &open, facts, file, p->steps->len);
	append(p, &open);
	return open.handle;
}

/* Stands in for the call that made a socket, or one that a filter left out. */
static void add_file(struct plan *p, const struct step *call, const struct step_facts *facts)
{
	bool directory =
		facts->directory || call->action == ACTION_RMDIR || call->action == ACTION_MKDIR;

	append(p, &(struct step){ .start_ns = call->start_ns,
				  .path = call->path,
				  .action = directory ? ACTION_MKDIR : ACTION_MAKE_FILE,
				  .call = directory ? CALL_MKDIRAT : CALL_CREAT,
				  .op = IO_METADATA,
				  .added = true,
				  .chain = call->chain });
}

/* The kernel names a file from O_TMPFILE as if it were in the directory that was opened. */
static void name_directory(struct plan *p, struct step *step)
{
	g_autofree char *directory = g_path_get_dirname(step->path);

	step->path = g_string_chunk_insert_const(p->paths, directory);
	file_model_find(&p->model, step->path)->directory = true;
}

static void resolve(struct plan *p, struct step *step, const struct step_facts *facts)
{
	struct inode *file;

	if (facts->file && step->action != ACTION_OPEN) {
		step->handle = handles_find(&p->handles, step, facts);
		if (!step->handle)
			step->handle = add_open(p, step, facts);
		file = step->handle->file;
	} else {
		if (step->action == ACTION_OPEN && facts->file && step->flags & TRACED_TMPFILE)
			name_directory(p, step);
		file = file_model_name(&p->model, step);
		if (p->model.needs_file)
			add_file(p, step, facts);
		if (file && step->action == ACTION_OPEN)
			step->handle = handles_add(&p->handles, step, facts, file, p->steps->len);
	}
	if (file)
		file_model_use(&p->model, file, step, facts);
}

static void note_lacks(struct plan *p, const ChakraProtoMsg__Node *node)
{
#define LACK_NAME(id, name, ...) name,
	static const char *const names[] = { TIMED_LACK_TABLE(LACK_NAME) };

	p->incomplete |= strcmp(node->name, "loss") == 0;
	for (int i = 0; i < TIMED_LACK_COUNT; i++)
		p->lacks[i] |= et_attribute(node->attr, node->n_attr, names[i]) != NULL;
}

static int follow_all(struct planner *r, uint32_t number, const uint64_t *ids, size_t count,
		      struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (!ids[i] || ids[i] > r->step_of_node->len)
			return error_set(err, "depends on %" PRIu64 ", which is no node before it",
					 ids[i]);
		follow(r->p, number, g_array_index(r->step_of_node, uint32_t, ids[i] - 1));
	}
	return 0;
}

/* One node may bring a million edges or thousands of directories, so nodes are no measure. */
static bool over_memory(const ChakraProtoMsg__Node *node)
{
	struct rusage usage;

	return node->id % 16 == 0 && getrusage(RUSAGE_SELF, &usage) == 0 &&
	       (uint64_t)usage.ru_maxrss > PLAN_MEMORY_LIMIT / 1024;
}

static int add_node(struct planner *r, const ChakraProtoMsg__Node *node, struct error *err)
{
	struct plan *p = r->p;
	struct step_facts facts = { 0 };
	struct step step = { .chain = chain_of(r, node) };
	uint32_t first = p->steps->len; /* of its steps */

	if (node->id != r->step_of_node->len + 1)
		return error_set(err, "is out of order; a timed graph's ids count from 1");
	if (over_memory(node))
		return error_set(
			err, "takes the plan over its limit of %s; give convert --from and --to",
			text_bytes(PLAN_MEMORY_LIMIT).text);
	if (node->type == CHAKRA_PROTO_MSG__NODE_TYPE__METADATA_NODE)
		note_lacks(p, node);
	step_read(&step, &facts, node, p->paths);
	if (step.action != ACTION_PAUSE)
		resolve(p, &step, &facts);

	uint32_t number = append(p, &step);

	if (follow_all(r, first, node->ctrl_deps, node->n_ctrl_deps, err) < 0 ||
	    follow_all(r, first, node->data_deps, node->n_data_deps, err) < 0)
		return -1;
	g_array_append_val(r->step_of_node, number);
	return 0;
}

/* An amount that is held from one point to another. */
struct change {
	uint64_t at;
	int64_t amount;
};

static int compare_changes(const void *a, const void *b)
{
	const struct change *x = a, *y = b;

	if (x->at != y->at)
		return x->at < y->at ? -1 : 1;
	return (x->amount < y->amount) - (x->amount > y->amount);
}

static void hold(GArray *changes, struct extent while_held, int64_t amount)
{
	struct change both[] = { { while_held.start, amount }, { while_held.end, -amount } };

	g_array_append_vals(changes, both, 2);
}

/* Empties the list. */
static uint64_t most_held(GArray *changes)
{
	int64_t held = 0, most = 0;

	g_array_sort(changes, compare_changes);
	for (guint i = 0; i < changes->len; i++) {
		held += g_array_index(changes, struct change, i).amount;
		most = MAX(most, held);
	}
	g_array_set_size(changes, 0);
	return most;
}

static void count_needs(struct plan *p)
{
	g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(struct change));
	g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(struct change));

	for (guint i = 0; i < p->chains->len; i++) {
		const struct chain *chain = plan_chain(p, i);

		if (chain->time.start > chain->time.end)
			continue;
		hold(threads, chain->time, 1);
		hold(others, chain->time, (int64_t)chain->buffer_bytes);
	}
	p->needs.threads = most_held(threads);
	p->needs.memory_bytes = most_held(others) + p->largest_write_bytes;
	for (guint i = 0; i < p->handles.all->len; i++) {
		const struct handle *handle = p->handles.all->pdata[i];

		hold(others, (struct extent){ handle->first_step, handle->last_step }, 1);
	}
	p->needs.descriptors = most_held(others);
	p->needs.files = p->model.most_present;
	p->needs.data_bytes = p->model.most_grown_bytes;
	for (guint i = 0; i < p->model.inodes->len; i++) {
		const struct inode *file = p->model.inodes->pdata[i];

		p->needs.files += file->origin != NULL;
		if (!file->directory)
			p->needs.data_bytes = add_capped(p->needs.data_bytes, file->found_bytes);
	}
}

static int read_nodes(struct plan *p, struct et_reader *reader, struct error *err)
{
	const char *name = document_name(et_reader_document(reader));
	const ChakraProtoMsg__GlobalMetadata *metadata = et_reader_metadata(reader);
	g_autoptr(GArray) step_of_node = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GHashTable) chains = g_hash_table_new(NULL, NULL);
	struct planner r = { p, step_of_node, chains };
	ChakraProtoMsg__Node *node;
	int found;

	if (!et_reader_is_timed(reader))
		return error_set(
			err, "%s: not a timed graph; make one with convert --profile timed", name);
	p->rank = et_attribute_number(et_attribute(metadata->attr, metadata->n_attr, "rank"));
	while ((found = et_reader_next(reader, &node, err)) > 0)
		if (add_node(&r, node, err) < 0)
			return error_wrap(err, "%s: node %" PRIu64, name, node->id);
	if (found == 0 && !p->calls)
		return error_set(err, "%s: has no call that can be replayed", name);
	return found;
}

int plan_read(struct plan **out, const char *path, struct error *err)
{
	struct et_reader *reader;

	if (et_reader_open(&reader, path, err) < 0)
		return -1;

	struct plan *p = xcalloc(1, sizeof(*p));

	p->steps = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct step)), 1);
	p->edges = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct edge)), 1);
	p->chains = g_array_new(FALSE, FALSE, sizeof(struct chain));
	p->paths = g_string_chunk_new(1 << 16);
	p->time.start = UINT64_MAX;
	file_model_init(&p->model);
	handles_init(&p->handles);

	int result = read_nodes(p, reader, err);

	et_reader_free(reader);
	if (result < 0) {
		plan_free(p);
		return -1;
	}
	count_needs(p);
	*out = p;
	return 0;
}

void plan_free(struct plan *p)
{
	if (!p)
		return;
	handles_clear(&p->handles);
	file_model_clear(&p->model);
	g_string_chunk_free(p->paths);
	g_array_unref(p->chains);
	g_array_unref(p->edges);
	g_array_unref(p->steps);
	free(p);
}
