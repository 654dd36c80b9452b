/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tables.c - the columns of each table, one a line, in the order in which they are written.
 *
 * A row must have the same columns whatever it holds, since the header is the row of a blank.
 */
#include "export/tables/tables.h"

#include "base/alloc.h"
#include "base/csv_writer.h"
#include "base/text.h"
#include "export/tables/origins.h"
#include "export/tables/portions.h"
#include "findings/crowding.h"
#include "select/grouping.h"

struct flat_table {
	const struct table_kind *kind;
	const struct source *source;
	int64_t rank;
	struct csv *csv;
	struct origins *origins; /* NULL unless it is that of requests */
	struct known known;
	GString *scratch;
	char *reason_columns[REASON_COUNT];

	/* The latest of each, as printf would take most of a row's time. */
	uint64_t start_wall_ns;
	uint32_t dev;
	struct short_text start_text, dev_text;
};

struct table_kind {
	const char *name;
	void (*put_header)(struct flat_table *t);
	void (*put_op)(void *table, const struct op *op);
	bool of_requests;
};

static void put_capture(struct flat_table *t)
{
	const struct capture_info *info = &t->source->info;

	if (t->start_wall_ns != info->start_wall_ns)
		t->start_text = text_wall_time(t->start_wall_ns = info->start_wall_ns);
	csv_int(t->csv, "rank", true, t->rank);
	csv_name(t->csv, "host", info->host);
	csv_word(t->csv, "capture_start", info->start_wall_ns ? t->start_text.text : NULL);
}

static void put_process(struct csv *c, const char *pid, const char *comm, const struct process *p)
{
	csv_uint(c, pid, p, p ? p->pid : 0);
	csv_name(c, comm, p ? p->comm : NULL);
}

static void put_group(struct flat_table *t, const char *column, const struct group_subject *whose)
{
	const struct grouping *by = t->source->grouping;

	csv_name(t->csv, column, by ? grouping_name(by, whose, t->scratch) : NULL);
}

/* share is one of a request's, or NULL for the whole operation. */
static void put_owner(struct flat_table *t, const struct op *op, const struct op_share *share)
{
	struct group_subject whose = group_subject_of(op, t->source->real_op ?: op, share);
	const struct process *p = whose.process;
	const struct file *file = share ? share->file : op->file;
	struct csv *c = t->csv;

	if (file && (t->dev != file->id.dev || !*t->dev_text.text))
		t->dev_text = text_device(t->dev = file->id.dev);
	put_process(c, "pid", "comm", p);
	csv_name(c, "thread_name", p ? p->thread_name : NULL);
	csv_uint(c, "uid", p && p->uid != UID_UNKNOWN, p ? p->uid : 0);
	csv_name(c, "cgroup", p && p->cgroup ? p->cgroup->path : NULL);
	csv_name(c, "mount", whose.mount ? whose.mount->path : NULL);
	csv_name(c, "path", whose.path);
	csv_name(c, "dev", file ? t->dev_text.text : NULL);
	csv_uint(c, "ino", file, file ? file->id.ino : 0);
	put_group(t, "group_name", &whose);
}

/* The last columns of every table. */
static void put_doubts(struct csv *c, const struct op *op)
{
	const struct stuck *stuck = op_stuck(op);

	csv_uint(c, "stuck_ns", true, stuck ? stuck->ns : 0);
	csv_name(c, "stuck_device", stuck && stuck->device ? stuck->device->name : NULL);
	csv_bool(c, "incomplete", true, op->incomplete);
	csv_bool(c, "unsure", true, op->unsure);
	csv_end_row(c);
}

static void put_call_head(struct flat_table *t, const struct op *op)
{
	put_capture(t);
	csv_uint(t->csv, "call_id", true, op->self->id);
	csv_word(t->csv, "syscall", call_name(op->call.call));
	csv_word(t->csv, "op", io_op_name(op->call.op));
	csv_uint(t->csv, "tid", op->tid, op->tid);
	put_owner(t, op, NULL);
}

static void put_call(struct flat_table *t, const struct op *op)
{
	const struct op_call *call = &op->call;
	const uint64_t *reasons_ns = call->timing.reasons_ns;
	bool ended = !op->incomplete, timed = ended && !call->second_half;
	bool transfers = io_op_transfers(call->op), returned = timed && call->op != IO_FAULT;
	bool hits = ended && call->op == IO_READ && t->known.cache &&
		    call->cache_hit_bytes != BYTES_UNKNOWN;
	struct csv *c = t->csv;

	put_call_head(t, op);
	csv_name(c, "second_path", call->second_path);
	csv_int(c, "fd", call->fd >= 0, call->fd);
	csv_uint(c, "file_offset", call->offset != OFFSET_UNKNOWN, call->offset);
	csv_uint(c, "size_bytes", transfers || call->size_bytes, call->size_bytes);
	csv_int(c, "result", returned, call->result);
	csv_uint(c, "errno", returned, op_call_failed(call) ? -(uint64_t)call->result : 0);
	csv_uint(c, "bytes", ended && transfers, op_call_bytes(call));
	csv_uint(c, "cache_hit_bytes", hits, call->cache_hit_bytes);
	csv_uint(c, "prefetched_bytes", hits, call->prefetched_bytes);
	csv_bool(c, "direct", transfers && op->file, call->mode & MODE_DIRECT);
	csv_bool(c, "is_async", true, call->async);
	csv_bool(c, "pseudo", true, call->pseudo);
	csv_bool(c, "second_half", true, call->second_half);
	csv_uint(c, "start_ns", true, op->start_ns);
	csv_uint(c, "duration_ns", timed, op->end_ns - op->start_ns);
	for (enum reason r = 0; r < REASON_COUNT; r++)
		csv_uint(c, t->reason_columns[r],
			 timed && (t->known.reasons >> r & 1 || reasons_ns[r]), reasons_ns[r]);
	put_doubts(c, op);
}

/* What a block request and an RPC have in common. A time is TIME_UNKNOWN if it was not seen. */
struct transfer {
	const struct op_block *block; /* NULL for an RPC */
	const char *procedure;
	enum block_op op;
	uint64_t size_bytes, queue_ns, device_ns, retries;
	int64_t error;
};

static uint64_t time_between(uint64_t start_ns, uint64_t end_ns)
{
	return start_ns <= end_ns && end_ns != TIME_UNKNOWN ? end_ns - start_ns : TIME_UNKNOWN;
}

static void put_transfer(struct flat_table *t, const struct op *op, const struct transfer *x)
{
	const struct op_block *block = x->block;
	uint64_t start_ns = block ? block->stage_ns[STAGE_QUEUE] : op->start_ns;
	bool ended = !op->incomplete;
	struct csv *c = t->csv;

	csv_uint(c, "sector", block && x->op != BLOCK_FLUSH, block ? block->sector : 0);
	csv_uint(c, "request_bytes", true, x->size_bytes);
	csv_uint(c, "start_ns", start_ns != TIME_UNKNOWN, start_ns);
	csv_uint(c, "end_ns", ended, op->end_ns);
	csv_uint(c, "queue_ns", ended && x->queue_ns != TIME_UNKNOWN, x->queue_ns);
	csv_uint(c, "device_ns", ended && x->device_ns != TIME_UNKNOWN, x->device_ns);
	csv_uint(c, "duration_ns", ended && start_ns <= op->end_ns, op->end_ns - start_ns);
	csv_int(c, "errno", ended || x->error, x->error);
	csv_uint(c, "retries", true, x->retries);
	csv_bool(c, "background", t->known.calls, op->background);
}

/* An index past the shares makes the row of a request that has none, of which share tells. */
static void put_share(struct flat_table *t, const struct op *op, const struct transfer *x,
		      uint32_t index, const struct op_share *share)
{
	const struct op_block *block = x->block;
	bool listed = block && index < block->share_count;
	bool classed = block ? listed && t->known.attribution : true;
	struct origin origin = origins_find(t->origins, share->process, share->file);
	struct csv *c = t->csv;

	put_capture(t);
	csv_uint(c, "request_id", true, op->self->id);
	csv_uint(c, "share_index", true, index);
	csv_uint(c, "call_id", origin.call_id, origin.call_id);
	csv_word(c, "call_link", origin.call_id ? link_name(origin.link) : NULL);
	csv_word(c, "kind", block ? "block" : "rpc");
	csv_name(c, "device", block ? block->device->name : NULL);
	csv_bool(c, "bottom", true, block && block->bottom);
	csv_word(c, "op", block_op_name(x->op));
	csv_name(c, "rpc", x->procedure);
	put_owner(t, op, listed ? share : NULL);
	csv_word(c, "class", classed ? io_class_name(share->io_class) : NULL);
	csv_word(c, "link", listed ? link_name(share->link) : NULL);
	csv_name(c, "added_by", share->added_by ? share->added_by->name : NULL);
	csv_uint(c, "file_offset", share->file_offset != OFFSET_UNKNOWN, share->file_offset);
	csv_uint(c, "bytes", true, share->size_bytes);
	csv_uint(c, "readahead_bytes", x->op == BLOCK_READ && classed && t->known.calls,
		 share->readahead_bytes);
	put_transfer(t, op, x);
	put_doubts(c, op);
}

static struct op_share whole_of(const struct op *op, uint32_t size_bytes)
{
	return (struct op_share){ .process = op->process,
				  .file = op->file,
				  .file_offset = OFFSET_UNKNOWN,
				  .size_bytes = size_bytes };
}

static void put_request(struct flat_table *t, const struct op *op)
{
	const struct op_block *block = &op->block;
	const uint64_t *stage_ns = block->stage_ns;
	struct op_share whole = whole_of(op, block->done_bytes);
	struct transfer x = {
		.block = block,
		.op = block->op,
		.size_bytes = block->size_bytes,
		.queue_ns = time_between(stage_ns[STAGE_QUEUE], stage_ns[STAGE_ISSUE]),
		.device_ns = time_between(stage_ns[block->bio_based ? STAGE_QUEUE : STAGE_ISSUE],
					  stage_ns[STAGE_COMPLETE]),
		.retries = block->requeues,
		.error = block->error,
	};

	for (uint32_t i = 0; i < MAX(block->share_count, 1); i++)
		put_share(t, op, &x, i, block->share_count ? &block->shares[i] : &whole);
}

static void put_rpc(struct flat_table *t, const struct op *op)
{
	static const enum block_op ops[] = { [DIRECTION_READ] = BLOCK_READ,
					     [DIRECTION_WRITE] = BLOCK_WRITE,
					     [DIRECTION_NONE] = BLOCK_OTHER };
	const struct op_rpc *rpc = &op->rpc;
	struct op_share whole = whole_of(op, rpc->reply.done_bytes);
	struct transfer x = {
		.procedure = rpc->request.procedure,
		.op = ops[rpc->direction],
		.size_bytes = rpc->request.size_bytes,
		.queue_ns = rpc->reply.backlog_ns,
		.device_ns = rpc->reply.round_trip_ns,
		.retries = op_rpc_retransmissions(rpc),
		.error = -(int64_t)rpc->reply.status,
	};

	whole.io_class = rpc->io_class;
	whole.file_offset = rpc->request.offset;
	whole.readahead_bytes = rpc->readahead_bytes;
	put_share(t, op, &x, 0, &whole);
}

static void put_bio(struct csv *c, const struct wait *wait, enum crowd crowd)
{
	static const char *const crowds[CROWD_COUNT] = {
		[CROWD_NONE] = "none", [CROWD_LIGHT] = "light", [CROWD_HEAVY] = "heavy"
	};
	static const struct bio_wait none;
	const struct bio_wait *bio = wait ? &wait->bio : &none;

	csv_name(c, "device", bio->device ? bio->device->name : NULL);
	csv_word(c, "bio_op", wait ? block_op_name(bio->op) : NULL);
	csv_word(c, "class", wait ? io_class_name(bio->io_class) : NULL);
	csv_word(c, "link", wait ? link_name(wait->link) : NULL);
	csv_uint(c, "sector", bio->size_bytes, bio->sector);
	csv_uint(c, "bio_bytes", wait, bio->size_bytes);
	csv_bool(c, "caused", wait, wait && !wait->foreign);
	put_process(c, "owner_pid", "owner_comm", bio->owner);
	csv_uint(c, "ahead_bytes", wait, bio->ahead_bytes);
	csv_word(c, "crowd", wait ? crowds[crowd] : NULL);
}

/* The nearest holder that is a user's process, with the weakest link on the way to it. */
static struct holder culprit_of_sleep(const struct sleep_wait *sleep)
{
	const struct process *process = sleep_culprit(sleep);
	struct holder culprit = { .link = LINK_EXACT };

	for (const struct holder *h = sleep->holders; process && culprit.process != process; h++) {
		enum link link = link_weaker(culprit.link, h->link);

		culprit = *h;
		culprit.link = link;
	}
	return culprit;
}

static void put_holders(struct flat_table *t, const struct holder *holder,
			const struct holder *culprit)
{
	struct csv *c = t->csv;

	put_process(c, "holder_pid", "holder_comm", holder->process);
	csv_word(c, "holder_link", holder->process ? link_name(holder->link) : NULL);
	csv_word(c, "holder_obstacle", holder->ns ? obstacle_infos[holder->obstacle].name : NULL);
	put_process(c, "culprit_pid", "culprit_comm", culprit->process);
	csv_word(c, "culprit_link", culprit->process ? link_name(culprit->link) : NULL);
	csv_word(c, "culprit_syscall",
		 culprit->call == CALL_UNKNOWN ? NULL : call_name(culprit->call));
	csv_name(c, "culprit_path", culprit->path);
	put_group(t, "culprit_group", &(struct group_subject){ .process = culprit->process });
}

static void put_wait(void *table, const struct op *op, const struct portion *portion)
{
	const struct wait *wait = portion->wait;
	const struct wait *bio = wait && wait->kind == WAIT_BIO ? wait : NULL;
	const struct sleep_wait *sleep = wait && wait->kind == WAIT_SLEEP ? &wait->sleep : NULL;
	struct holder holder = { .link = LINK_INFERRED, .call = CALL_UNKNOWN }, culprit = holder;
	struct crowd_facts facts = { CROWD_NONE, NULL, NULL };
	struct flat_table *t = table;
	struct csv *c = t->csv;

	if (sleep && sleep->holder_count)
		holder = sleep->holders[0];
	if (sleep && sleep_culprit(sleep))
		culprit = culprit_of_sleep(sleep);
	if (bio && portion->reason != REASON_IO_LIMIT)
		facts = crowding_classify_wait(op, bio);
	if (facts.crowd != CROWD_NONE) {
		holder.process = facts.culprit;
		culprit.process = facts.culprit->flags & THREAD_KERNEL ? NULL : facts.culprit;
	}
	put_call_head(t, op);
	csv_word(c, "kind", bio ? "bio" : sleep ? "sleep" : "rest");
	csv_word(c, "reason", reason_name(portion->reason));
	csv_uint(c, "wait_ns", true, portion->ns);
	csv_uint(c, "start_ns", wait, portion->time.start);
	csv_uint(c, "end_ns", wait, portion->time.end);
	put_holders(t, &holder, &culprit);
	csv_word(c, "obstacle", sleep ? obstacle_infos[sleep->obstacle].name : NULL);
	csv_uint(c, "sleeps", sleep, sleep ? sleep->count : 0);
	csv_name(c, "kernel_function", sleep && sleep->stack ? sleep->stack->function : NULL);
	put_bio(c, bio, facts.crowd);
	put_doubts(c, op);
}

static void put_calls(void *table, const struct op *op)
{
	if (op->kind == OP_CALL)
		put_call(table, op);
}

static void put_requests(void *table, const struct op *op)
{
	origins_add(((struct flat_table *)table)->origins, op);
	if (op->kind == OP_BLOCK)
		put_request(table, op);
	else if (op->kind == OP_RPC)
		put_rpc(table, op);
}

static void put_waits(void *table, const struct op *op)
{
	if (op->kind == OP_CALL)
		portions_visit(op, put_wait, table);
}

#define BLANK(op_kind) (&(struct op){ .kind = (op_kind), .self = &(struct op_ref){ 0 } })

static void head_calls(struct flat_table *t)
{
	put_call(t, BLANK(OP_CALL));
}

static void head_requests(struct flat_table *t)
{
	put_rpc(t, BLANK(OP_RPC));
}

static void head_waits(struct flat_table *t)
{
	put_wait(t, BLANK(OP_CALL), &(struct portion){ 0 });
}

const struct table_kind *table_kind_find(const char *name)
{
	static const struct table_kind kinds[] = {
		{ "calls", head_calls, put_calls, false },
		{ "requests", head_requests, put_requests, true },
		{ "waits", head_waits, put_waits, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(kinds[i].name, name) == 0)
			return &kinds[i];
	return NULL;
}

struct flat_table *flat_table_new(const struct table_kind *kind, FILE *out,
				  const struct source *source, int64_t rank)
{
	struct flat_table *t = xcalloc(1, sizeof(*t));

	*t = (struct flat_table){ .kind = kind, .source = source, .rank = rank };
	t->csv = csv_new(out);
	t->origins = kind->of_requests ? origins_new(g_get_tmp_dir()) : NULL;
	t->scratch = g_string_new(NULL);
	for (enum reason r = 0; r < REASON_COUNT; r++)
		t->reason_columns[r] = g_strconcat("reason_", reason_name(r), "_ns", NULL);
	kind->put_header(t);
	return t;
}

void flat_table_free(struct flat_table *t)
{
	if (!t)
		return;
	for (enum reason r = 0; r < REASON_COUNT; r++)
		g_free(t->reason_columns[r]);
	g_string_free(t->scratch, TRUE);
	origins_free(t->origins);
	csv_free(t->csv);
	free(t);
}

static void take_op(void *table, const struct op *op)
{
	struct flat_table *t = table;

	t->known = source_known(t->source);
	t->kind->put_op(t, op);
}

static void skip_op(void *table, const struct op *op)
{
	struct flat_table *t = table;

	if (t->origins)
		origins_add(t->origins, op);
}

static int check(void *table, struct error *err)
{
	const struct flat_table *t = table;

	return t->origins ? origins_check(t->origins, err) : 0;
}

struct consumer flat_table_consumer(struct flat_table *t)
{
	return (struct consumer){ .context = t, .op = take_op, .skipped = skip_op, .check = check };
}

const char *flat_table_lack(const struct flat_table *t)
{
	struct known known = source_known(t->source);

	if (t->kind->of_requests)
		return known.devices || known.rpcs ? NULL : "requests";
	return known.calls ? NULL : "calls";
}
