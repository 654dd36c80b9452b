/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * in_flight.c - carry the place of each bio up to those above it, and show them.
 */
#include "join/block/in_flight.h"

#include "join/block/bio_waits.h"
#include "join/block/request_result.h"

struct reach {
	struct block_place place;
	unsigned depth;
};

struct survey {
	GHashTable *reaches;  /* struct reach, by the bio or request that has I/O below it */
	GHashTable *requests; /* those that have clones, by their ref */
};

static struct block_place own_place(const struct bio *bio)
{
	const struct device_state *device = bio->device;

	if (device->bio_based)
		return (struct block_place){ &device->pub, !device->pub.stacked };
	return (struct block_place){ &device->pub,
				     bio->issue_ns != TIME_UNKNOWN || bio->flush == FLUSH_RUNNING };
}

/* Returns false if the object is known to reach as far already. */
static bool extend(struct survey *survey, const void *object, struct reach reach)
{
	struct reach *known = g_hash_table_lookup(survey->reaches, object);

	if (!known) {
		known = xcalloc(1, sizeof(*known));
		g_hash_table_insert(survey->reaches, (void *)object, known);
	}
	if (known->depth * 2 + known->place.issued >= reach.depth * 2 + reach.place.issued)
		return false;
	*known = reach;
	return reach.depth < MAX_DEPTH;
}

static void carry_up(struct survey *survey, const struct bio *bio, struct reach reach)
{
	const struct request *rq = NULL;

	reach.depth++;
	if (bio->parent && extend(survey, bio->parent, reach))
		carry_up(survey, bio->parent, reach);
	if (bio->clone)
		rq = g_hash_table_lookup(survey->requests, vec_at(&bio->ties, struct tie, 0)->ref);
	if (!rq || !extend(survey, rq, reach))
		return;
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct bio *member = vec_at(&rq->members, struct member, i)->bio;

		if (member && extend(survey, member, reach))
			carry_up(survey, member, reach);
	}
}

static struct survey survey_make(const struct block *b)
{
	struct survey survey = { g_hash_table_new_full(NULL, NULL, NULL, free),
				 g_hash_table_new(NULL, NULL) };

	list_each (node, &b->requests.all) {
		struct request *rq = container_of(node, struct request, age);

		if (rq->ref)
			g_hash_table_insert(survey.requests, rq->ref, rq);
	}
	list_each (node, &b->bios.all) {
		const struct bio *bio = container_of(node, struct bio, age);

		if (!list_linked(&bio->rare->settled))
			carry_up(&survey, bio, (struct reach){ own_place(bio), 0 });
	}
	return survey;
}

static struct block_place place_of(const struct survey *survey, const void *object,
				   struct block_place own)
{
	const struct reach *reach = g_hash_table_lookup(survey->reaches, object);

	return reach ? reach->place : own;
}

static void survey_clear(struct survey *survey)
{
	g_hash_table_destroy(survey->reaches);
	g_hash_table_destroy(survey->requests);
}

struct wait_visit {
	block_wait_visitor *visit;
	void *context;
	struct block_place place;
};

static void show_wait(void *context, struct call_state *call, const struct wait *wait)
{
	const struct wait_visit *v = context;

	v->visit(v->context, call, wait, v->place);
}

/* Here and below, a bio that has settled is over, though its completion may never come. */
void block_visit_waits(const struct block *b, block_wait_visitor *visit, void *context)
{
	if (!b->tasks->call_count)
		return;

	struct survey survey = survey_make(b);

	list_each (node, &b->bios.all) {
		const struct bio *bio = container_of(node, struct bio, age);
		struct wait_visit v = { visit, context, place_of(&survey, bio, own_place(bio)) };

		if (!list_linked(&bio->rare->settled))
			waits_visit(b, bio, show_wait, &v);
	}
	survey_clear(&survey);
}

void block_visit_requests(struct block *b, block_op_visitor *visit, void *context)
{
	struct survey survey = survey_make(b);
	struct op op;

	list_each (node, &b->requests.all) {
		const struct request *rq = container_of(node, struct request, age);

		request_peek(b, rq, &op);
		visit(context, &op,
		      place_of(&survey, rq, (struct block_place){ &rq->device->pub, true }));
	}
	list_each (node, &b->bios.all) {
		struct bio *bio = container_of(node, struct bio, age);
		struct block_place own = own_place(bio);
		struct request rq;

		request_of_bio(&rq, bio);
		own.issued &= bio->device->bio_based;
		if (rq.members.count && !list_linked(&bio->rare->settled) &&
		    (rq.size_bytes || bio->flush != FLUSH_RUNNING)) {
			request_peek(b, &rq, &op);
			visit(context, &op, rq.bio_based ? place_of(&survey, bio, own) : own);
		}
		request_drop_members(b, &rq);
	}
	survey_clear(&survey);
}
