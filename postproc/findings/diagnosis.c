/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * diagnosis.c - all that a report says of a capture: sums, findings and blind spots.
 */
#include "findings/diagnosis.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "findings/blind_spots.h"

struct diagnosis *diagnosis_new(const struct source *source)
{
	struct diagnosis *d = xcalloc(1, sizeof(*d));

	d->source = source;
	d->totals = totals_new(source);
	d->evidence = evidence_new(source);
	return d;
}

static void add(void *context, const struct op *op)
{
	struct diagnosis *d = context;

	if (op_is_pseudo(op)) {
		overview_leave_out(&d->overview, op);
		return;
	}
	totals_add(d->totals, op);
	overview_add(&d->overview, op);
	evidence_add(d->evidence, op);
}

void diagnosis_finish(struct diagnosis *d, const struct data_ops *data_ops)
{
	totals_finish(d->totals, d->source->now_ns);
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
		d->totals->loss.caps[CAP_TALLIES] += evidence_tallies(d->evidence, scope)->evicted;
	overview_finish(&d->overview, d->totals);
	findings_make(&d->findings, d->evidence, d->totals, data_ops);
	d->blind_spots = blind_spots_make(d->totals, &d->overview);
	blind_spots_add_lost_ends(d->blind_spots, evidence_hangs(d->evidence));
	if (d->findings.omitted)
		g_ptr_array_add(d->blind_spots,
				g_strdup_printf("A report keeps %u findings, and %zu more were "
						"dropped. Filters can bring them out.",
						FINDINGS_LIMIT, d->findings.omitted));
}

struct consumer diagnosis_consumer(struct diagnosis *d)
{
	return (struct consumer){ .context = d, .op = add };
}

const char *diagnosis_verdict(const struct diagnosis *d)
{
	return d->blind_spots->len ? "Nothing was found, but a problem may lie in a blind spot."
				   : "No findings.";
}

void diagnosis_free(struct diagnosis *d)
{
	if (!d)
		return;
	if (d->blind_spots)
		g_ptr_array_unref(d->blind_spots);
	evidence_free(d->evidence);
	totals_free(d->totals);
	free(d);
}
