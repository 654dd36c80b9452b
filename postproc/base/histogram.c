/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * histogram.c - the distribution of a quantity, in bounded memory.
 */
#include "base/histogram.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define OCTAVE 64U /* buckets from a value to its double */

uint64_t histogram_value(uint32_t index)
{
	if (index < 2 * OCTAVE)
		return index;
	if (index >= histogram_index(UINT64_MAX))
		return UINT64_MAX;
	return (uint64_t)(OCTAVE + index % OCTAVE) << (index / OCTAVE - 1);
}

void histogram_widen(struct histogram *h, uint32_t index)
{
	uint32_t first = index - index % OCTAVE, end = first + OCTAVE;

	if (h->length) {
		first = MIN(first, h->first);
		end = MAX(end, h->first + h->length);
	}

	uint64_t *buckets = xcalloc(end - first, sizeof(*buckets));

	if (h->length)
		memcpy(buckets + (h->first - first), h->buckets, h->length * sizeof(*buckets));
	free(h->buckets);
	h->buckets = buckets;
	h->first = first;
	h->length = end - first;
}

double histogram_average(const struct histogram *h)
{
	return h->count ? (double)h->sum / h->count : 0;
}

/* The average less a value, subtracted while both are still exact. */
static double average_above(const struct histogram *h, uint64_t value)
{
	return (double)(int64_t)(h->sum - value * h->count) / h->count;
}

static double variance(const struct histogram *h)
{
	double shift = average_above(h, h->origin);

	return fmax(0, h->squares / h->count - shift * shift);
}

double histogram_deviation(const struct histogram *h)
{
	return h->count ? sqrt(variance(h)) : 0;
}

uint64_t histogram_percentile(const struct histogram *h, unsigned per_mille)
{
	uint64_t rank = h->count / 1000 * per_mille + (h->count % 1000 * per_mille + 999) / 1000;
	uint64_t seen = 0;

	if (rank >= h->count)
		return h->max;
	for (uint32_t i = 0; rank > 1 && i < h->length; i++) {
		seen += h->buckets[i];
		if (seen >= rank)
			return CLAMP(histogram_value(h->first + i), h->min, h->max);
	}
	return h->min;
}

void histogram_restore_bucket(struct histogram *h, uint64_t value, uint64_t count)
{
	uint32_t index = histogram_index(value);

	if (!count)
		return;
	if (index - h->first >= h->length)
		histogram_widen(h, index);
	h->buckets[index - h->first] += count;
	h->count += count;
}

void histogram_restore(struct histogram *h, uint64_t sum, uint64_t min, uint64_t max,
		       double deviation)
{
	if (!h->count)
		return;
	h->sum = sum;
	h->origin = h->min = min;
	h->max = max;

	double shift = average_above(h, h->origin);

	h->squares = (deviation * deviation + shift * shift) * h->count;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->count)
		return;
	if (!into->count)
		into->origin = into->min = from->min;

	double shift = average_above(from, into->origin);

	into->squares += (variance(from) + shift * shift) * from->count;
	into->sum += from->sum;
	into->min = MIN(into->min, from->min);
	into->max = MAX(into->max, from->max);
	for (uint32_t i = 0; i < from->length; i++)
		histogram_restore_bucket(into, histogram_value(from->first + i), from->buckets[i]);
}

void histogram_clear(struct histogram *h)
{
	free(h->buckets);
	*h = (struct histogram){ 0 };
}
