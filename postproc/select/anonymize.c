/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * anonymize.c - copy operations and events, with HMAC-SHA-256 of each name in its place.
 */
#include "select/anonymize.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define KEY_MIN_BYTES 16U
#define KEY_MAX_BYTES 4096U
#define RANDOM_KEY_BYTES 32U
#define HASH_DIGITS 15 /* as many as a thread's name has room for */
#define CACHE_LIMIT_BYTES ((size_t)8 << 20)
#define ANCESTOR_LIMIT 64U

struct anonymizer {
	GHmac *keyed;
	GHashTable *cache; /* from a text to its hashed form */
	size_t cache_bytes;
	GPtrArray *copies; /* what the latest operation points to */
	struct op op;
	struct event event;
	struct capture_info info;
};

static int read_key(const char *path, size_t room, uint8_t *key, size_t *size, struct error *err)
{
	FILE *in = fopen(path, "re");

	if (!in)
		return error_set(err, "%s: %s", path, strerror(errno));
	*size = fread(key, 1, room, in);

	int failure = ferror(in) ? errno : 0;

	fclose(in);
	if (failure)
		return error_set(err, "%s: %s", path, strerror(failure));
	if (*size < KEY_MIN_BYTES || *size > KEY_MAX_BYTES)
		return error_set(err, "%s: a key needs from %u to %u bytes", path, KEY_MIN_BYTES,
				 KEY_MAX_BYTES);
	return 0;
}

int anonymizer_open(struct anonymizer **out, const char *key_path, struct error *err)
{
	uint8_t key[KEY_MAX_BYTES + 1];
	size_t size = 0;

	if (read_key(key_path ? key_path : "/dev/urandom",
		     key_path ? sizeof(key) : RANDOM_KEY_BYTES, key, &size, err) < 0)
		return -1;

	struct anonymizer *a = xcalloc(1, sizeof(*a));

	a->keyed = g_hmac_new(G_CHECKSUM_SHA256, key, size);
	a->cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	a->copies = g_ptr_array_new_with_free_func(free);
	*out = a;
	return 0;
}

char *anonymizer_text(struct anonymizer *a, const char *text)
{
	GString *out = g_string_new(NULL);

	while (*text) {
		size_t length = strcspn(text, "/");

		if (length <= 2 && strspn(text, ".") == length) {
			g_string_append_len(out, text, length);
		} else {
			g_autoptr(GHmac) hmac = g_hmac_copy(a->keyed);

			g_hmac_update(hmac, (const guchar *)text, length);
			g_string_append_len(out, g_hmac_get_string(hmac), HASH_DIGITS);
		}
		text += length;
		if (*text)
			g_string_append_c(out, *text++);
	}
	return g_string_free(out, FALSE);
}

/* The result lasts until the next operation. */
static const char *hashed(struct anonymizer *a, const char *text)
{
	if (!text)
		return NULL;

	char *result = g_hash_table_lookup(a->cache, text);

	if (!result) {
		result = anonymizer_text(a, text);
		a->cache_bytes += strlen(text) + strlen(result) + 64;
		g_hash_table_insert(a->cache, g_strdup(text), result);
	}
	return result;
}

static void hash_in_place(struct anonymizer *a, char *field, size_t size)
{
	g_autofree char *name = g_strdelimit(g_strndup(field, size), "/", '\n');

	memset(field, 0, size);
	g_strlcpy(field, hashed(a, name), size);
}

static void *copy_of(struct anonymizer *a, const void *from, size_t count, size_t size)
{
	if (!from || !count)
		return NULL;

	void *copy = memcpy(xreallocarray(NULL, count, size), from, count * size);

	g_ptr_array_add(a->copies, copy);
	return copy;
}

static const struct process *rewrite_process(struct anonymizer *a, const struct process *process)
{
	struct process *first = copy_of(a, process, 1, sizeof(*process));
	unsigned depth = 0;

	for (struct process *p = first, *parent; p; p = parent) {
		hash_in_place(a, p->comm, sizeof(p->comm));
		parent = ++depth < ANCESTOR_LIMIT ? copy_of(a, p->parent, 1, sizeof(*p)) : NULL;
		p->parent = parent;
	}
	return first;
}

static const struct file *rewrite_file(struct anonymizer *a, const struct file *file)
{
	struct file *copy = copy_of(a, file, 1, sizeof(*file));

	if (copy)
		copy->path = hashed(a, file->path);
	return copy;
}

static void rewrite_call(struct anonymizer *a, struct op_call *call)
{
	struct op_wait *waits = copy_of(a, call->waits, call->wait_count, sizeof(*waits));

	call->path = hashed(a, call->path);
	call->waits = waits;
	for (uint32_t i = 0; waits && i < call->wait_count; i++) {
		waits[i].process = rewrite_process(a, waits[i].process);
		waits[i].ahead_process = rewrite_process(a, waits[i].ahead_process);
	}
}

static void rewrite_block(struct anonymizer *a, struct op_block *block)
{
	struct op_share *shares = copy_of(a, block->shares, block->share_count, sizeof(*shares));

	block->shares = shares;
	for (uint32_t i = 0; shares && i < block->share_count; i++) {
		shares[i].process = rewrite_process(a, shares[i].process);
		shares[i].file = rewrite_file(a, shares[i].file);
	}
}

static void release_last(struct anonymizer *a)
{
	g_ptr_array_set_size(a->copies, 0);
	if (a->cache_bytes > CACHE_LIMIT_BYTES) {
		g_hash_table_remove_all(a->cache);
		a->cache_bytes = 0;
	}
}

static const struct op *rewrite_op(void *context, const struct op *op)
{
	struct anonymizer *a = context;

	release_last(a);
	a->op = *op;
	a->op.process = rewrite_process(a, op->process);
	a->op.file = rewrite_file(a, op->file);
	if (op->kind == OP_CALL)
		rewrite_call(a, &a->op.call);
	else if (op->kind == OP_BLOCK)
		rewrite_block(a, &a->op.block);
	else if (op->kind == OP_RENAME)
		a->op.old_path = hashed(a, op->old_path);
	return &a->op;
}

/* The options are free text, in which any name may stand. */
static void rewrite_info(void *context, struct capture_info *info)
{
	hash_in_place(context, info->host, sizeof(info->host));
	memset(info->options, 0, sizeof(info->options));
}

static const struct event *rewrite_event(void *context, const struct event *ev)
{
	struct anonymizer *a = context;

	release_last(a);
	a->event = *ev;
	if (ev->kind != EVENT_DISK_NAME)
		a->event.text = hashed(a, ev->text);
	if (ev->kind == EVENT_HEADER) {
		a->info = *ev->header;
		rewrite_info(a, &a->info);
		a->event.header = &a->info;
	} else if (ev->kind == EVENT_THREAD) {
		hash_in_place(a, a->event.thread.comm, sizeof(ev->thread.comm));
		hash_in_place(a, a->event.thread.process_comm, sizeof(ev->thread.process_comm));
	}
	return &a->event;
}

static char *rewrite_text(void *context, const char *text)
{
	return anonymizer_text(context, text);
}

struct rewriter anonymizer_rewriter(struct anonymizer *a)
{
	return (struct rewriter){ a, rewrite_info, rewrite_op, rewrite_event, rewrite_text };
}

void anonymizer_free(struct anonymizer *a)
{
	if (!a)
		return;
	g_hmac_unref(a->keyed);
	g_hash_table_unref(a->cache);
	g_ptr_array_unref(a->copies);
	free(a);
}
