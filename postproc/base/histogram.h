/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * histogram.h - the distribution of a quantity, in bounded memory.
 *
 * Count, sum, minimum and maximum are exact. For percentiles a value is rounded to its seven
 * leading bits, which moves it by less than 0.8% and keeps round sizes as they are. A zeroed
 * histogram is empty.
 */
#ifndef BASE_HISTOGRAM_H
#define BASE_HISTOGRAM_H

#include <stdint.h>

struct histogram {
	uint64_t count, sum, min, max;
	uint64_t origin; /* squares are taken about a sample, so that they do not cancel */
	double squares;
	uint64_t *buckets; /* buckets[i] counts the samples nearest to histogram_value(first + i) */
	uint32_t first, length;
};

static inline uint32_t histogram_index(uint64_t value)
{
	if (value < 128)
		return value;

	unsigned shift = 57 - __builtin_clzll(value);

	return shift * 64 + (((value >> (shift - 1)) + 1) >> 1);
}

uint64_t histogram_value(uint32_t index);

/* Makes room for a bucket. */
void histogram_widen(struct histogram *h, uint32_t index);

static inline void histogram_add(struct histogram *h, uint64_t value)
{
	uint32_t index = histogram_index(value);

	if (index - h->first >= h->length) {
		if (!h->count)
			h->origin = h->min = value;
		histogram_widen(h, index);
	}
	h->buckets[index - h->first]++;
	h->count++;
	h->sum += value;
	h->min = value < h->min ? value : h->min;
	h->max = value > h->max ? value : h->max;

	double distance = (double)(int64_t)(value - h->origin);

	h->squares += distance * distance;
}

/* These three give 0 for an empty histogram. The deviation is that of the population. */
double histogram_average(const struct histogram *h);
double histogram_deviation(const struct histogram *h);
/* The smallest sample that at least per_mille thousandths of all do not exceed. */
uint64_t histogram_percentile(const struct histogram *h, unsigned per_mille);

void histogram_merge(struct histogram *into, const struct histogram *from);

/*
 * Rebuilds a histogram from what a summary says of it: give an empty one each of its buckets, and
 * then the exact figures.
 */
void histogram_restore_bucket(struct histogram *h, uint64_t value, uint64_t count);
void histogram_restore(struct histogram *h, uint64_t sum, uint64_t min, uint64_t max,
		       double deviation);

/* Frees the buckets, and leaves the histogram empty. */
void histogram_clear(struct histogram *h);

#endif
