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
#include "model/op_copy.h"

#define KEY_MIN_BYTES 16U
#define KEY_MAX_BYTES 4096U
#define RANDOM_KEY_BYTES 32U
#define HASH_DIGITS 15 /* as many as a thread's name has room for */
#define CACHE_LIMIT_BYTES ((size_t)8 << 20)
#define ANCESTOR_LIMIT 63U

struct anonymizer {
	GHmac *keyed;
	GHashTable *cache; /* from a text to its hashed form */
	size_t cache_bytes;
	GHashTable *lasting; /* from a cgroup or a title to its hashed form */
	struct renamer renamer;
	struct op_copy copy; /* of the latest operation */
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
static const char *hashed(void *context, const char *text)
{
	struct anonymizer *a = context;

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

static void hash_in_place(void *a, char *field, size_t size)
{
	g_autofree char *name = g_strdelimit(g_strndup(field, size), "/", '\n');

	memset(field, 0, size);
	g_strlcpy(field, hashed(a, name), size);
}

static const void *hash_lasting(void *context, const void *original, size_t count)
{
	struct anonymizer *a = context;
	GPtrArray *names = g_hash_table_lookup(a->lasting, original);

	if (!names) {
		names = g_ptr_array_new_with_free_func(g_free);
		for (size_t i = 0; i < count; i++)
			g_ptr_array_add(names, g_strdup(hashed(a, ((char *const *)original)[i])));
		g_hash_table_insert(a->lasting, (void *)original, names);
	}
	return names->pdata;
}

static void free_names(void *names)
{
	g_ptr_array_unref(names);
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
	a->lasting = g_hash_table_new_full(NULL, NULL, NULL, free_names);
	a->renamer = (struct renamer){ a, hashed, hash_in_place, hash_lasting };
	a->copy = (struct op_copy){ .renamer = &a->renamer, .ancestors = ANCESTOR_LIMIT };
	*out = a;
	return 0;
}

static void trim_cache(struct anonymizer *a)
{

	if (a->cache_bytes > CACHE_LIMIT_BYTES) {
		g_hash_table_remove_all(a->cache);
		a->cache_bytes = 0;
	}
}

static const struct op *rewrite_op(void *context, const struct op *op)
{
	struct anonymizer *a = context;

	trim_cache(a);
	op_copy_set(&a->copy, op);
	return &a->copy.op;
}

/* The options are free text, in which any name may stand. */
static void rewrite_info(void *context, struct capture_info *info)
{
	hash_in_place(context, info->host, sizeof(info->host));
	memset(info->options, 0, sizeof(info->options));
	hash_in_place(context, info->trigger.comm, sizeof(info->trigger.comm));
	g_strlcpy(info->trigger.path, hashed(context, info->trigger.path),
		  sizeof(info->trigger.path));
}

static const struct event *rewrite_event(void *context, const struct event *ev)
{
	struct anonymizer *a = context;

	trim_cache(a);
	a->event = *ev;
	if (!event_text_is_kernels(ev))
		a->event.text = hashed(a, ev->text);
	if (ev->kind == EVENT_HEADER) {
		a->info = *ev->header;
		rewrite_info(a, &a->info);
		a->event.header = &a->info;
	} else if (ev->kind == EVENT_MOUNT) {
		a->event.mount.source = hashed(a, ev->mount.source);
	} else if (ev->kind == EVENT_THREAD) {
		a->event.thread.title = hashed(a, ev->thread.title);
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
	g_hash_table_unref(a->lasting);
	op_copy_clear(&a->copy);
	free(a);
}
