/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rpc_evidence.c - count an RPC in the findings' tallies.
 */
#include "findings/rpc_evidence.h"

#include <string.h>

/* The server that a tally names is that of its slowest RPC. */
static void note_worst(struct rpc_tally *t, const struct op *op)
{
	const struct mount *mount = op->rpc.mount;

	if (op->end_ns - op->start_ns < t->worst_ns)
		return;
	t->worst_ns = op->end_ns - op->start_ns;
	t->worst_start_ns = op->start_ns;
	memcpy(t->worst_procedure, op->rpc.request.procedure, sizeof(t->worst_procedure));
	if (mount && g_strcmp0(t->server, mount->source) != 0) {
		g_free(t->server);
		t->server = g_strdup(mount->source);
	}
}

static void count(struct rpc_tally *t, const struct op *op)
{
	const struct op_rpc *rpc = &op->rpc;
	const char *procedure = rpc->request.procedure;
	uint64_t ns = op->end_ns - op->start_ns;
	uint64_t id = op->cause_count && !op->background ? op->causes->op->id : 0;

	if (rpc->stuck.ns) {
		note_worst(t, op);
		usage_add(&t->unanswered, 0, rpc->stuck.io_ns, id);
		t->unended += op->incomplete;
		t->may_have_ended |= rpc->stuck.unsure;
	}
	if (op->incomplete || op->unsure)
		return;
	note_worst(t, op);
	if (op_rpc_retransmissions(rpc)) {
		usage_add(&t->resent, 0, MIN(rpc->reply.backlog_ns, ns), id);
		t->retransmissions += op_rpc_retransmissions(rpc);
	}
	if (rpc->stuck.ns)
		return;
	usage_add(&t->all, rpc->reply.done_bytes, ns, id);
	t->round_trip_ns += MIN(rpc->reply.round_trip_ns, ns);
	t->backlog_ns += MIN(rpc->reply.backlog_ns, ns);
	if (strcmp(procedure, "GETATTR") == 0 || strcmp(procedure, "ACCESS") == 0)
		usage_add(&t->revalidations, 0, ns, id);
}

void rpc_evidence_add(struct tallies *tallies, const struct op *op)
{
	struct targets targets = tallies_find(tallies, op->file, NULL, op->process);

	for (size_t i = 0; i < targets.count; i++) {
		struct tally *t = targets.all[i];

		t->unsure |= op->unsure;
		count(&t->rpcs, op);
		leaders_add(&t->rpcs.users, op->process, op->end_ns - op->start_ns);
		if (op->rpc.direction != DIRECTION_READ)
			continue;
		usage_add(&t->other_reads, op->rpc.reply.done_bytes, 0, 0);
		tally_add_readahead(t, op->process, op->rpc.readahead_bytes);
	}
}
