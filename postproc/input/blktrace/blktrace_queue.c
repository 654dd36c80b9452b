/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blktrace_queue.c - check each device's and CPU's sequence, and merge them.
 */
#include "input/blktrace/blktrace_queue.h"

#include <inttypes.h>

#include "base/list.h"

#define MAX_LANES 65536U
#define CHUNK_ACTIONS 48
#define EARLY_LANE (1U << 31) /* in a key's CPU: it holds the records whose times have wrapped */

struct chunk {
	struct chunk *next;
	struct blk_action actions[CHUNK_ACTIONS];
};

/* The records of one device from one CPU. */
struct blk_lane {
	struct map_node node;
	uint32_t dev, cpu;
	const struct blk_file *file;
	struct chunk *first, *last; /* NULL if it holds nothing */
	unsigned taken, filled;     /* of the first chunk, and of the last */

	uint32_t first_sequence, last_sequence;
	uint64_t first_ns, last_ns;
	uint64_t last_print; /* tells apart records that have one time and no sequence numbers */
};

static uint64_t lane_key(uint32_t dev, uint32_t cpu)
{
	return (uint64_t)dev << 32 | cpu;
}

static __attribute__((noinline)) void add_chunk(struct blk_queue *q, struct blk_lane *lane,
						uint64_t time_ns)
{
	struct chunk *chunk = pool_get(&q->chunks, sizeof(*chunk));

	if (!lane->first)
		heap_push(&q->order, time_ns, lane->node.key, lane);
	*(lane->first ? &lane->last->next : &lane->first) = chunk;
	lane->last = chunk;
	lane->filled = 0;
}

/* Returns a new last action, at the lane's last time, for the caller to fill in. */
static inline struct blk_action *append(struct blk_queue *q, struct blk_lane *lane)
{
	if (!lane->first || lane->filled == CHUNK_ACTIONS)
		add_chunk(q, lane, lane->last_ns);

	struct blk_action *action = &lane->last->actions[lane->filled++];

	action->time_ns = lane->last_ns;
	q->count++;
	return action;
}

/*
 * A bio from a volume on a partition is remapped twice in a row: to the partition, and from there
 * to the disk. Events have whole disks as destinations, so the two become one.
 */
static bool fold_remap(struct blk_lane *lane, const struct blk_record *r)
{
	struct blk_action *first = lane->first ? &lane->last->actions[lane->filled - 1] : NULL;
	struct blk_action second = { 0 };

	if (!first || first->kind != EVENT_BIO_REMAP)
		return false;
	blk_action_from(r, EVENT_BIO_REMAP, &second);
	if (first->detail == second.detail || first->size_bytes != second.size_bytes ||
	    (first->size_bytes && first->sector != second.from_sector))
		return false;
	first->sector = second.sector;
	return true;
}

static uint64_t fingerprint(const struct blk_record *r)
{
	return map_mix(r->sector, r->action) ^ r->bytes;
}

static int refuse_blend(const struct blk_lane *lane, const struct blk_file *file, struct error *err)
{
	if (file == lane->file)
		return error_set(err, "%s: holds two different traces; convert each by itself",
				 file->stream->name);
	return error_set(
		err,
		"%s and %s both hold device %" PRIu32 ",%" PRIu32 " on CPU %" PRIu32
		", so they are the same records or different traces; give only one of them",
		lane->file->stream->name, file->stream->name, DEV_MAJOR(lane->dev),
		DEV_MINOR(lane->dev), lane->cpu);
}

/* Judges a record that is not simply the lane's next. Returns as blk_queue_add does. */
static __attribute__((noinline)) int check_sequence(struct blk_queue *q, struct blk_lane *lane,
						    const struct blk_file *file,
						    const struct blk_record *r, struct error *err)
{
	int32_t step = (int32_t)(r->sequence - lane->last_sequence);
	bool restarts =
		step < 0 && r->sequence == lane->first_sequence && r->time_ns != lane->first_ns;

	if (restarts || (file != lane->file && (step < 0 || r->time_ns <= lane->first_ns)))
		return refuse_blend(lane, file, err);
	lane->file = file;
	if (r->time_ns >= lane->first_ns && r->time_ns <= lane->last_ns &&
	    (step < 0 || (step == 0 && fingerprint(r) == lane->last_print))) {
		q->loss->counts[LOSS_REPEATED_RECORDS]++;
		return 0;
	}
	if (r->time_ns < lane->last_ns && lane->last_ns - r->time_ns > BLK_JITTER_NS) {
		q->loss->counts[LOSS_LATE_RECORDS]++;
		lane->last_sequence += step == 1;
		return 0;
	}
	if (step > 1) {
		q->loss->counts[LOSS_MISSING_RECORDS] += step - 1;
		*append(q, lane) =
			(struct blk_action){ lane->last_ns, r->time_ns, .kind = EVENT_GAP };
	}
	return 1;
}

static __attribute__((noinline)) struct blk_lane *find_lane(struct blk_queue *q,
							    const struct blk_file *file,
							    const struct blk_record *r,
							    uint64_t key, bool *is_new)
{
	struct map_node *node = map_find(&q->lanes, key);

	q->mixed |= q->latest && q->latest->file == file;
	if (node)
		return container_of(node, struct blk_lane, node);
	if (q->lanes.count == MAX_LANES)
		return NULL;

	struct blk_lane *lane = xcalloc(1, sizeof(*lane));

	*is_new = true;
	lane->dev = r->dev;
	lane->cpu = r->cpu;
	lane->file = file;
	lane->first_sequence = r->sequence;
	lane->first_ns = r->time_ns;
	map_insert(&q->lanes, &lane->node, key);
	q->all_lanes = g_slist_prepend(q->all_lanes, lane);
	return lane;
}

/*
 * From a pipe, blkparse takes its zero too soon, and prints what came before that last. Such
 * records get a lane of their own. One whose time is merely wrong takes that of the line before, if
 * its number shows that it is in its place. Returns false if nothing tells when it was.
 */
static __attribute__((noinline)) bool
place_wrapped(struct blk_queue *q, const struct blk_file *file, struct blk_record *r, uint64_t *key)
{
	struct map_node *node = map_find(&q->lanes, *key);
	bool in_place =
		node && container_of(node, struct blk_lane, node)->last_sequence + 1 == r->sequence;

	if (!in_place && r->time_ns) {
		*key |= EARLY_LANE;
		return true;
	}
	if (!q->loss->counts[LOSS_LATE_RECORDS]++)
		reading_warn(file->reading, "%s: a time has wrapped, so its event is %s",
			     file->stream->name,
			     in_place ? "given that of the line before" : "left out");
	r->time_ns = file->last_ns;
	return in_place;
}

int blk_queue_add(struct blk_queue *q, const struct blk_file *file, struct blk_record *r,
		  struct error *err)
{
	struct blk_lane *lane = q->latest;
	uint64_t key = lane_key(r->dev, r->cpu);
	bool is_new = false;

	if (r->wrapped && !place_wrapped(q, file, r, &key))
		return 0;
	if (!lane || lane->node.key != key)
		lane = q->latest = find_lane(q, file, r, key, &is_new);
	if (!lane)
		return error_set(err, "%s: more than the limit of %u pairs of device and CPU",
				 file->stream->name, MAX_LANES);
	if (!is_new && (r->sequence != lane->last_sequence + 1 || r->time_ns < lane->last_ns ||
			file != lane->file)) {
		int status = check_sequence(q, lane, file, r, err);

		if (status <= 0)
			return status;
	}
	lane->last_sequence = r->sequence;
	lane->last_ns = MAX(lane->last_ns, r->time_ns);
	lane->last_print = fingerprint(r);

	enum event_kind kind = blk_action_kind(r, q->loss);

	if (kind != BLK_NO_EVENT && (kind != EVENT_BIO_REMAP || !fold_remap(lane, r)))
		blk_action_from(r, kind, append(q, lane));
	return 1;
}

void blk_queue_take(struct blk_queue *q, struct event *ev)
{
	struct blk_lane *lane = q->order.entries[0].item;
	struct chunk *chunk = lane->first;
	const struct blk_action *action = &chunk->actions[lane->taken++];

	__builtin_prefetch(lane->taken + 4 < CHUNK_ACTIONS ? (const void *)(action + 4)
							   : chunk->next);
	blk_action_to_event(action, ev);
	ev->cpu = lane->cpu;
	ev->block.dev = lane->dev;
	if (action->kind == EVENT_GAP)
		ev->gap.until_ns = action->sector;
	q->count--;
	if (lane->taken == (chunk == lane->last ? lane->filled : CHUNK_ACTIONS)) {
		lane->first = chunk->next;
		lane->taken = 0;
		pool_put(&q->chunks, chunk);
	}
	if (lane->first)
		heap_update(&q->order, lane->first->actions[lane->taken].time_ns);
	else
		heap_pop(&q->order);
}

const char *blk_queue_origin(const struct blk_queue *q)
{
	const struct blk_lane *lane = q->order.entries[0].item;

	return lane->file->stream->name;
}

static void free_lane(void *data, void *chunks)
{
	struct blk_lane *lane = data;

	while (lane->first) {
		struct chunk *chunk = lane->first;

		lane->first = chunk->next;
		pool_put(chunks, chunk);
	}
	free(lane);
}

void blk_queue_clear(struct blk_queue *q)
{
	map_clear(&q->lanes);
	g_slist_foreach(q->all_lanes, free_lane, &q->chunks);
	g_slist_free(q->all_lanes);
	pool_clear(&q->chunks);
	free(q->order.entries);
}
