/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * passes.c - remember a sample of a pass's reads, and weigh those that come again against new ones.
 */
#include "training/passes.h"

#define SEEN_LIMIT 16384U
#define ALL_SEEN_LIMIT (1U << 20)
#define SEEN_KEPT 256U /* by each data set, whatever the others hold */
#define LEVEL_LIMIT 24U

/* Of fewer reads than this, a share says nothing. */
#define FEW_READS 32U
#define FEW_SAMPLES 4U

void passes_init(struct passes *p, size_t *all_seen)
{
	*p = (struct passes){ .number = 1, .seen = g_hash_table_new(NULL, NULL) };
	p->all_seen = all_seen;
}

static bool is_sampled(const struct passes *p, uint32_t hash)
{
	return (hash & ((1U << p->level) - 1)) == 0;
}

static gboolean is_unsampled(void *hash, void *trial, void *context)
{
	(void)trial;
	return !is_sampled(context, GPOINTER_TO_UINT(hash));
}

static gboolean is_before_trial(void *hash, void *trial, void *context)
{
	(void)hash;
	return GPOINTER_TO_UINT(trial) != ((const struct passes *)context)->trial;
}

static void forget(struct passes *p, GHRFunc which)
{
	*p->all_seen -= g_hash_table_foreach_remove(p->seen, which, p);
}

static void add(struct read_amount *to, struct read_amount amount)
{
	to->reads += amount.reads;
	to->bytes += amount.bytes;
}

static void end_trial(struct passes *p, bool next_pass)
{
	if (next_pass) {
		p->number++;
		p->before = p->again;
		forget(p, is_before_trial);
	}
	add(&p->before, p->anew);
	p->again = p->anew = (struct read_amount){ 0 };
	p->trial = 0;
}

static bool is_small(const struct passes *p)
{
	return p->before.reads < FEW_READS;
}

/* Bytes count as well as reads, since a header takes many reads and an index many bytes. */
static bool repeats_most(const struct passes *p)
{
	return p->again.reads > p->before.reads / 2 && p->again.bytes > p->before.bytes / 2;
}

/* A few new reads are no objection: a shuffled pass may drop its last batch. */
static bool is_mostly_repeats(const struct passes *p)
{
	return p->again.reads / 2 > p->anew.reads && p->again.bytes / 2 > p->anew.bytes;
}

static void read_anew(struct passes *p, struct read_amount amount)
{
	add(p->trial ? &p->anew : &p->before, amount);
	if (p->trial && (is_small(p) || !is_mostly_repeats(p)))
		end_trial(p, false);
	++*p->all_seen;
}

static void read_again(struct passes *p, struct read_amount amount)
{
	if (!p->trial) {
		p->last_trial = MAX(p->last_trial + 1, 1);
		p->trial = p->last_trial;
	}
	add(&p->again, amount);
}

void passes_read(struct passes *p, const struct file_id *file, uint64_t offset, uint64_t bytes)
{
	uint32_t hash = map_mix(map_mix(map_mix(file_id_key(file), offset), bytes), 0) >> 32;
	struct read_amount amount = { 1ULL << p->level, bytes << p->level };
	void *trial;

	if (!is_sampled(p, hash))
		return;
	if (!g_hash_table_lookup_extended(p->seen, GUINT_TO_POINTER(hash), NULL, &trial)) {
		read_anew(p, amount);
	} else if (!p->trial || GPOINTER_TO_UINT(trial) != p->trial) {
		read_again(p, amount);
	} else if (p->again.reads == p->before.reads) {
		/* A small pass has come again whole, and nothing new has followed. */
		end_trial(p, true);
		read_again(p, amount);
	}
	g_hash_table_insert(p->seen, GUINT_TO_POINTER(hash), GUINT_TO_POINTER(p->trial));
	if (p->trial && !is_small(p) && repeats_most(p))
		end_trial(p, true);
	if (g_hash_table_size(p->seen) > (*p->all_seen > ALL_SEEN_LIMIT ? SEEN_KEPT : SEEN_LIMIT) &&
	    p->level < LEVEL_LIMIT) {
		p->level++;
		forget(p, is_unsampled);
	}
}

void passes_settle(struct passes *p)
{
	if (p->trial)
		end_trial(p, repeats_most(p) ||
				     p->again.reads >= MAX(FEW_READS, FEW_SAMPLES << p->level));
}

void passes_clear(struct passes *p)
{
	*p->all_seen -= g_hash_table_size(p->seen);
	g_hash_table_unref(p->seen);
}
