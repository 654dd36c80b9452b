/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sums.c - check each member of an addend, and fold it into the sum.
 */
#include "summary/merge/sums.h"

#include <string.h>

#define BUCKET_LIMIT (1ULL << 27)
#define KEY_LIMIT 1024U /* of a map */

uint64_t sums_count(const json_t *object, const char *key)
{
	return MAX(json_integer_value(json_object_get(object, key)), 0);
}

bool is_plain_key(const char *key)
{
	return *key && !key[strspn(key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
}

static int get_count(const json_t *value, uint64_t *count, struct error *err)
{
	if (!split_number(value, count) || *count > INT64_MAX)
		return error_set(err, "expected a whole number from 0 to 2^63");
	return 0;
}

static int get_member(const json_t *object, const char *key, uint64_t *count, struct error *err)
{
	return get_count(json_object_get(object, key), count, err) < 0 ? error_wrap(err, "%s", key)
								       : 0;
}

static int restore_buckets(struct histogram *h, const json_t *buckets, struct error *err)
{
	for (size_t i = 0; i < json_array_size(buckets); i++) {
		const json_t *pair = json_array_get(buckets, i);
		uint64_t value, count;

		if (!split_number(json_array_get(pair, 0), &value) ||
		    get_count(json_array_get(pair, 1), &count, err) < 0 || !count ||
		    h->count + count > INT64_MAX)
			return error_set(err, "histogram: expected pairs of a value and a count");
		histogram_restore_bucket(h, value, count);
	}
	return 0;
}

static int restore_stat(struct histogram *h, const json_t *stat, struct error *err)
{
	const json_t *deviation = json_object_get(stat, "standard_deviation");
	uint64_t count, sum, min, max;

	if (get_member(stat, "count", &count, err) < 0 ||
	    restore_buckets(h, json_object_get(stat, "histogram"), err) < 0)
		return -1;
	if (h->count != count)
		return error_set(err, "its histogram does not add up to its count");
	if (!count)
		return 0;
	if (get_member(stat, "sum", &sum, err) < 0 || get_member(stat, "min", &min, err) < 0 ||
	    get_member(stat, "max", &max, err) < 0)
		return -1;
	if (min > max || !json_is_number(deviation) || json_number_value(deviation) < 0 ||
	    json_number_value(deviation) > (double)max)
		return error_set(err, "its min, max and standard_deviation do not fit together");
	histogram_restore(h, sum, min, max, json_number_value(deviation));
	return 0;
}

static struct histogram *histogram_at(const struct sums *s, const json_t *stat)
{
	return &g_array_index(s->histograms, struct histogram, json_integer_value(stat));
}

const struct histogram *sums_histogram(const struct sums *s, const json_t *stat)
{
	return histogram_at(s, stat);
}

static int add_stat(struct sums *s, struct histogram *into, const json_t *stat, struct error *err)
{
	struct histogram h = { 0 };
	int result = restore_stat(&h, stat, err);

	if (result == 0 && (into->sum + h.sum > INT64_MAX || into->count + h.count > INT64_MAX))
		result = error_set(err, "the total is over 2^63");
	if (result == 0) {
		s->buckets -= into->length;
		histogram_merge(into, &h);
		s->buckets += into->length;
	}
	histogram_clear(&h);
	if (s->buckets > BUCKET_LIMIT)
		return error_set(err, "the histograms take more than the limit of 1 GiB");
	return result;
}

static int add_map(struct sums *s, const struct shape *shape, json_t *sum, const json_t *addend,
		   struct error *err)
{
	const char *key;
	json_t *value;

	if (!json_is_object(addend))
		return error_set(err, "expected an object");
	json_object_foreach((json_t *)addend, key, value)
	{
		if (!is_plain_key(key) || json_object_size(sum) > KEY_LIMIT)
			return error_set(err, "%.40s: not a key that a summary has", key);
		if (!json_object_get(sum, key))
			json_object_set_new(sum, key, json_object());
		if (sums_add(s, shape, json_object_get(sum, key), value, err) < 0)
			return error_wrap(err, "%s", key);
	}
	return 0;
}

static int add_number(enum sum_rule rule, json_t *sum, const json_t *addend, struct error *err)
{
	uint64_t old = json_integer_value(sum), count;

	if (get_count(addend, &count, err) < 0)
		return -1;
	count = rule == SUM_MAX ? MAX(old, count) : old + count;
	if (count > INT64_MAX)
		return error_set(err, "the total is over 2^63");
	return json_integer_set(sum, count);
}

static int keep_common(json_t *sum, const json_t *addend, struct error *err)
{
	if (!json_is_array(addend) || json_array_size(addend) > KEY_LIMIT)
		return error_set(err, "expected a short array");
	for (size_t i = json_array_size(sum); i--;) {
		size_t j = 0;

		while (j < json_array_size(addend) &&
		       !json_equal(json_array_get(sum, i), json_array_get(addend, j)))
			j++;
		if (j == json_array_size(addend))
			json_array_remove(sum, i);
	}
	return 0;
}

/* Returns what a member is before anything has been added to it. */
static json_t *start_value(struct sums *s, enum sum_rule rule, const json_t *first)
{
	switch (rule) {
	case SUM_ALL:
		return json_true();
	case SUM_SAME:
	case SUM_COMMON:
		return json_deep_copy(first);
	case SUM_STAT:
		if (!s->histograms)
			s->histograms = g_array_new(FALSE, TRUE, sizeof(struct histogram));
		g_array_set_size(s->histograms, s->histograms->len + 1);
		return json_integer(s->histograms->len - 1);
	case SUM_OBJECT:
	case SUM_MAP:
		return json_object();
	default:
		return rule == SUM_ANY ? json_false() : json_integer(0);
	}
}

static int add_member(struct sums *s, const struct shape *part, json_t *sum, const char *key,
		      const json_t *value, struct error *err)
{
	if (!value)
		return part->rule == SUM_ANY ? 0 : error_set(err, "it is missing");
	if (part->rule == SUM_KNOWN && json_is_null(value) && json_object_get(sum, key))
		return 0;
	if (!json_object_get(sum, key) ||
	    (part->rule == SUM_KNOWN && json_is_null(json_object_get(sum, key))))
		json_object_set_new(sum, key, start_value(s, part->rule, value));

	json_t *so_far = json_object_get(sum, key);

	if (json_is_null(value) || json_is_null(so_far))
		return json_object_set_new(sum, key, json_null());
	switch (part->rule) {
	case SUM_ALL:
	case SUM_ANY:
		if (!json_is_boolean(value))
			return error_set(err, "expected true or false");
		if (json_is_true(value) == (part->rule == SUM_ANY))
			json_object_set_new(sum, key, json_boolean(part->rule == SUM_ANY));
		return 0;
	case SUM_SAME:
		return json_equal(so_far, (json_t *)value)
			       ? 0
			       : json_object_set_new(sum, key, json_null());
	case SUM_COMMON:
		return keep_common(so_far, value, err);
	case SUM_STAT:
		return add_stat(s, histogram_at(s, so_far), value, err);
	case SUM_OBJECT:
		return sums_add(s, part->shape, so_far, value, err);
	case SUM_MAP:
		return add_map(s, part->shape, so_far, value, err);
	default:
		return add_number(part->rule, so_far, value, err);
	}
}

int sums_add(struct sums *s, const struct shape *shape, json_t *sum, const json_t *addend,
	     struct error *err)
{
	if (!json_is_object(addend))
		return error_set(err, "expected an object");
	for (; shape->keys; shape++)
		for (const char *const *key = shape->keys; *key; key++)
			if (add_member(s, shape, sum, *key, json_object_get(addend, *key), err) < 0)
				return error_wrap(err, "%s", *key);
	return 0;
}

void sums_clear(struct sums *s)
{
	for (guint i = 0; s->histograms && i < s->histograms->len; i++)
		histogram_clear(&g_array_index(s->histograms, struct histogram, i));
	g_clear_pointer(&s->histograms, g_array_unref);
}
