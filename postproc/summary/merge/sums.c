/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sums.c - add one object of a summary to another, each field by its own rule.
 */
#include "summary/merge/sums.h"

#include <stdlib.h>
#include <string.h>

#define BUCKET_LIMIT (1ULL << 27)

static int add_stat(struct histogram *sum, const struct histogram *addend, uint64_t *buckets,
		    struct error *err)
{
	if (sum->sum + addend->sum > INT64_MAX || sum->count + addend->count > INT64_MAX)
		return error_set(err, "the total is over 2^63");
	*buckets -= sum->length;
	histogram_merge(sum, addend);
	*buckets += sum->length;
	if (*buckets > BUCKET_LIMIT)
		return error_set(err, "the histograms take more than the limit of 1 GiB");
	return 0;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct field *)a)->key, ((const struct field *)b)->key);
}

/* Leaves the sum's members in the order of their keys, whatever that of the summaries. */
static int add_map(struct fields *sum, const struct fields *addend, uint64_t *buckets,
		   struct error *err)
{
	for (uint32_t i = 0; i < addend->count; i++) {
		const struct field *member = &addend->all[i],
				   *found = fields_find(sum, member->key);

		if (!found && sum->count == FIELDS_LIMIT)
			return error_set(err, "it has more keys than the limit of %u",
					 FIELDS_LIMIT);

		struct fields *into =
			found ? found->members
			      : fields_take(sum, member->key,
					    fields_new(sum->shape, NULL, sum->context));

		if (sums_add(into, member->members, buckets, err) < 0)
			return error_wrap(err, "%s", member->key);
	}
	if (sum->count)
		qsort(sum->all, sum->count, sizeof(*sum->all), compare_keys);
	return 0;
}

static void keep_common_words(struct fields *sum, const struct fields *addend, bool first)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; first && i < addend->count; i++)
		field_word(sum, NULL, addend->all[i].text);
	for (uint32_t i = 0; i < sum->count; i++) {
		uint32_t j = 0;

		while (j < addend->count && strcmp(sum->all[i].text, addend->all[j].text) != 0)
			j++;
		if (j < addend->count)
			sum->all[kept++] = sum->all[i];
		else
			g_free(sum->all[i].text);
	}
	sum->count = kept;
}

static int add_scalar(struct field *sum, const struct field *addend, struct error *err)
{
	switch (sum->rule) {
	case SUM_ADD:
	case SUM_KNOWN:
		sum->count += addend->count;
		return sum->count > INT64_MAX ? error_set(err, "the total is over 2^63") : 0;
	case SUM_MAX:
	case SUM_ANY:
		sum->count = MAX(sum->count, addend->count);
		break;
	case SUM_ALL:
		sum->count = MIN(sum->count, addend->count);
		break;
	case SUM_SAME:
		sum->known = sum->type == TYPE_TEXT ? strcmp(sum->text, addend->text) == 0
						    : sum->count == addend->count;
		break;
	case SUM_NONE:
		break;
	}
	return 0;
}

static int add_field(struct field *sum, const struct field *addend, bool first, uint64_t *buckets,
		     struct error *err)
{
	if (sum->rule == SUM_KNOWN || sum->optional) {
		if (!addend->known)
			return 0;
		first = !sum->known;
	}
	sum->known = addend->known && (first || sum->known) && sum->rule != SUM_NONE;
	if (!sum->known)
		return 0;
	switch (sum->type) {
	case TYPE_COUNT:
	case TYPE_SIGNED:
	case TYPE_REAL:
	case TYPE_BOOL:
	case TYPE_TEXT:
		if (!first)
			return add_scalar(sum, addend, err);
		field_assign(sum, addend);
		break;
	case TYPE_STAT:
		return add_stat(sum->stat, addend->stat, buckets, err);
	case TYPE_WORDS:
		keep_common_words(sum->members, addend->members, first);
		break;
	case TYPE_OBJECT:
		return sums_add(sum->members, addend->members, buckets, err);
	case TYPE_MAP:
		return add_map(sum->members, addend->members, buckets, err);
	case TYPE_ROWS:
		break;
	}
	return 0;
}

int sums_add(struct fields *sum, const struct fields *addend, uint64_t *buckets, struct error *err)
{
	for (uint32_t i = 0; i < sum->count; i++)
		if (add_field(&sum->all[i], &addend->all[i], !sum->started, buckets, err) < 0)
			return error_wrap(err, "%s", sum->all[i].key);
	sum->started = true;
	return 0;
}
