/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blind_spots.h - what a capture does not show or explain, in words and with its size.
 *
 * "No findings" is a claim, which a report makes only where there is no blind spot.
 */
#ifndef FINDINGS_BLIND_SPOTS_H
#define FINDINGS_BLIND_SPOTS_H

#include "findings/hang_evidence.h"
#include "findings/overview.h"

/* Returns sentences that are safe on a terminal, for the caller to free. Both are finished. */
GPtrArray *blind_spots_make(const struct totals *t, const struct overview *o);

/* Adds one for each device that has too many requests without an end for all to be stuck. */
void blind_spots_add_lost_ends(GPtrArray *spots, const struct hangs_seen *hangs);

#endif
