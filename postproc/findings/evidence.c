/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * evidence.c - keep the findings' tallies, and pass each operation to what counts it.
 */
#include "findings/evidence.h"

#include <glib.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/busy.h"
#include "findings/call_evidence.h"
#include "findings/request_evidence.h"
#include "findings/rpc_evidence.h"

struct evidence {
	const struct source *source;
	struct tallies tallies;
	struct hangs_seen hangs;
	GPtrArray *busy; /* of struct busy, by device index */
};

struct evidence *evidence_new(const struct source *source)
{
	struct evidence *e = xcalloc(1, sizeof(*e));

	e->source = source;
	e->busy = g_ptr_array_new_with_free_func(free);
	tallies_init(&e->tallies);
	hang_evidence_init(&e->hangs);
	return e;
}

static uint64_t charge_request(struct evidence *e, const struct op *op)
{
	uint32_t index = op->block.device->index;

	if (index >= e->busy->len)
		g_ptr_array_set_size(e->busy, index + 1);
	if (!e->busy->pdata[index])
		e->busy->pdata[index] = xcalloc(1, sizeof(struct busy));
	return busy_add(e->busy->pdata[index], op->start_ns, op->end_ns);
}

static void add_fault(struct tallies *tallies, const struct op *op)
{
	uint64_t used_bytes = op->page.readahead_used_bytes;
	struct targets targets =
		tallies_find(tallies, op->file, NULL, used_bytes ? op->process : NULL);

	targets.file->mapped = true;
	for (size_t i = 0; i < targets.count; i++)
		targets.all[i]->readahead_used_bytes += used_bytes;
}

void evidence_add(struct evidence *e, const struct op *op)
{
	hang_evidence_add(&e->hangs, op);
	if (op->kind == OP_CALL) {
		if (!op->incomplete)
			call_evidence_add(&e->tallies, op, MAX(e->source->info.page_size, 4096));
	} else if (op->kind == OP_BLOCK) {
		bool timed = op->block.bottom && !op->incomplete && !op_stuck(op);

		request_evidence_add(&e->tallies, op, timed ? charge_request(e, op) : 0);
	} else if (op->kind == OP_FAULT && op->file) {
		add_fault(&e->tallies, op);
	} else if (op->kind == OP_RPC) {
		rpc_evidence_add(&e->tallies, op);
	}
}

const struct rows *evidence_tallies(const struct evidence *e, enum scope scope)
{
	return &e->tallies.scopes[scope];
}

struct targets evidence_targets(struct evidence *e, const struct op *call)
{
	return tallies_find(&e->tallies, call->file, NULL, call->process);
}

const struct hangs_seen *evidence_hangs(const struct evidence *e)
{
	return &e->hangs;
}

void evidence_free(struct evidence *e)
{
	if (!e)
		return;
	tallies_clear(&e->tallies);
	hang_evidence_clear(&e->hangs);
	g_ptr_array_unref(e->busy);
	free(e);
}
