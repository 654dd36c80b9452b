/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * flows.c - the bottom devices' bytes, from processes through files to devices.
 */
#include "report/page/flows.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "summary/rows.h"

#define ROUTE_LIMIT 16384U
#define REST UINT64_MAX /* in place of a key */

/* One way from a process to a device. */
struct route {
	struct row row;
	uint64_t keys[FLOW_COLUMNS]; /* hashes, which tell the nodes of a column apart */
	struct flow_node nodes[FLOW_COLUMNS];
	char *path;
	uint64_t bytes[2]; /* by BLOCK_READ and BLOCK_WRITE */
};

struct flows_state {
	struct rows routes;
	struct route rest;
};

static uint64_t route_bytes(const struct route *route)
{
	return route->bytes[BLOCK_READ] + route->bytes[BLOCK_WRITE];
}

static int compare_routes(const void *a, const void *b)
{
	const struct route *x = *(struct route *const *)a, *y = *(struct route *const *)b;

	if (route_bytes(x) != route_bytes(y))
		return route_bytes(x) > route_bytes(y) ? -1 : 1;
	return (x->row.node.key > y->row.node.key) - (x->row.node.key < y->row.node.key);
}

static void fold_route(struct row *other, struct row *row)
{
	struct route *rest = (struct route *)other, *route = (struct route *)row;

	for (size_t op = 0; rest && op < ARRAY_SIZE(rest->bytes); op++)
		rest->bytes[op] += route->bytes[op];
	free(route->path);
	free(route);
}

static const struct row_type route_type = { compare_routes, fold_route, ROUTE_LIMIT };

struct flows *flows_new(void)
{
	struct flows *f = xcalloc(1, sizeof(*f));
	struct flows_state *s = f->state = xcalloc(1, sizeof(*s));

	f->nodes = g_array_new(FALSE, FALSE, sizeof(struct flow_node));
	f->links = g_array_new(FALSE, FALSE, sizeof(struct flow_link));
	s->routes.type = &route_type;
	s->routes.other = &s->rest.row;
	for (enum flow_column column = 0; column < FLOW_COLUMNS; column++)
		s->rest.keys[column] = REST;
	return f;
}

static struct route route_of(const struct device *device, const struct op_share *share)
{
	struct route r = { .nodes[FLOW_DEVICE] = { .known = true, .device = device } };
	struct flow_node *process = &r.nodes[FLOW_PROCESS], *file = &r.nodes[FLOW_FILE];

	process->known = share->process && share->process->comm[0];
	if (process->known)
		memcpy(process->comm, share->process->comm, sizeof(process->comm));
	for (const char *c = process->comm; *c; c++)
		r.keys[FLOW_PROCESS] = map_mix(r.keys[FLOW_PROCESS], (unsigned char)*c);

	/* A commit names the file that was synced, but its bytes are not that file's. */
	file->known = share->file && share->io_class != CLASS_JOURNAL &&
		      share->io_class != CLASS_METADATA;
	if (file->known)
		file->file = share->file->id;
	else
		file->io_class = share->io_class;
	r.keys[FLOW_FILE] = map_mix(map_mix(file->file.dev, file->file.ino),
				    (uint64_t)file->file.generation * CLASS_COUNT + file->io_class);
	r.keys[FLOW_DEVICE] = device->index;
	return r;
}

static void add_share(struct flows *f, const struct op_block *block, const struct op_share *share)
{
	struct route wanted = route_of(block->device, share);
	uint64_t key = map_mix(map_mix(wanted.keys[0], wanted.keys[1]), wanted.keys[2]);
	struct route *route = (struct route *)map_find(&f->state->routes.map, key);

	if (!route) {
		route = xmalloc(sizeof(*route));
		*route = wanted;
		rows_insert(&f->state->routes, &route->row, key);
	}
	if (route->nodes[FLOW_FILE].known && share->file->path &&
	    g_strcmp0(route->path, share->file->path)) {
		free(route->path);
		route->nodes[FLOW_FILE].path = route->path = xstrdup(share->file->path);
	}
	route->bytes[block_op_direction(block->op)] += share->size_bytes;
}

static void add(void *context, const struct op *op)
{
	if (op->kind != OP_BLOCK || op->incomplete || !op->block.bottom ||
	    !block_op_transfers(op->block.op))
		return;
	for (uint32_t i = 0; i < op->block.share_count; i++)
		add_share(context, &op->block, &op->block.shares[i]);
}

/* Sets the key of every route that is not among a column's heaviest nodes to REST. */
static void keep_heaviest(struct rows *routes, enum flow_column column)
{
	struct weight {
		struct map_node node;
		uint64_t bytes;
		bool named;
	} *weights = xcalloc(routes->count + 1, sizeof(*weights));
	struct map by_key = { 0 };

	for (size_t i = 0; i < routes->count; i++) {
		const struct route *route = (struct route *)routes->all[i];

		if (!map_find(&by_key, route->keys[column]))
			map_insert(&by_key, &weights[by_key.count].node, route->keys[column]);
		((struct weight *)map_find(&by_key, route->keys[column]))->bytes +=
			route_bytes(route);
	}
	for (size_t n = 0; n < MIN(FLOW_NAMED, by_key.count); n++) {
		struct weight *best = NULL;

		for (struct weight *w = weights; w < weights + by_key.count; w++) {
			if (!w->named && (!best || w->bytes > best->bytes))
				best = w;
		}
		if (best)
			best->named = true;
	}
	for (size_t i = 0; i < routes->count; i++) {
		struct route *route = (struct route *)routes->all[i];

		if (!((struct weight *)map_find(&by_key, route->keys[column]))->named)
			route->keys[column] = REST;
	}
	map_clear(&by_key);
	free(weights);
}

/* keys has the key of each node so far. */
static size_t node_index(struct flows *f, uint64_t *keys, const struct route *route,
			 enum flow_column column)
{
	struct flow_node node = route->nodes[column];
	size_t i;

	for (i = 0; i < f->nodes->len; i++) {
		if (keys[i] == route->keys[column] &&
		    g_array_index(f->nodes, struct flow_node, i).column == column)
			return i;
	}
	keys[i] = route->keys[column];
	if (keys[i] == REST)
		node = (struct flow_node){ .rest = true };
	node.column = column;
	g_array_append_val(f->nodes, node);
	return i;
}

static void add_link(struct flows *f, struct flow_link link)
{
	for (size_t i = 0; i < f->links->len; i++) {
		struct flow_link *old = &g_array_index(f->links, struct flow_link, i);

		if (old->from == link.from && old->to == link.to &&
		    old->direction == link.direction) {
			old->bytes += link.bytes;
			return;
		}
	}
	g_array_append_val(f->links, link);
}

static void finish(void *context)
{
	struct flows *f = context;
	struct rows *routes = &f->state->routes;
	uint64_t keys[FLOW_COLUMNS * (FLOW_NAMED + 1)] = { 0 };

	rows_sort(routes);
	for (enum flow_column column = 0; column < FLOW_COLUMNS; column++)
		keep_heaviest(routes, column);
	for (size_t i = 0; i <= routes->count; i++) {
		struct route *r =
			i < routes->count ? (struct route *)routes->all[i] : &f->state->rest;

		for (size_t way = 0; way < ARRAY_SIZE(r->bytes); way++) {
			for (enum flow_column c = 0; r->bytes[way] && c < FLOW_DEVICE; c++) {
				size_t from = node_index(f, keys, r, c);
				size_t to = node_index(f, keys, r, c + 1);

				add_link(f, (struct flow_link){ from, to, way, r->bytes[way] });
			}
		}
	}
}

struct consumer flows_consumer(struct flows *f)
{
	return (struct consumer){ .context = f, .op = add, .finish = finish };
}

void flows_free(struct flows *f)
{
	if (!f)
		return;
	rows_clear(&f->state->routes);
	free(f->state);
	g_array_unref(f->nodes);
	g_array_unref(f->links);
	free(f);
}
