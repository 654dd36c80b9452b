/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * shares.h - lists of op_share that say whose a bio's or request's bytes are.
 */
#ifndef JOIN_CORE_SHARES_H
#define JOIN_CORE_SHARES_H

#include "base/vec.h"
#include "model/op.h"

void shares_hold(const struct op_share *shares, uint32_t count);
void shares_drop(const struct op_share *shares, uint32_t count);

/* Lengthens the last share where the new one continues it. Takes no hold. */
void shares_append(struct vec *shares, const struct op_share *share);

/* The same. Most lists have one share, which this builds in its place. */
static inline void shares_append_one(struct vec *shares, struct op_share share)
{
	if (!shares->count && shares->capacity) {
		*vec_at(shares, struct op_share, shares->count++) = share;
	} else {
		struct op_share copy = share;

		shares_append(shares, &copy);
	}
}

/*
 * Appends the parts of `from` that lie in `size_bytes` from `offset`, moved to start at
 * `to_offset`, and no more exact than `link`. Takes no hold.
 */
void shares_append_slice(struct vec *shares, const struct vec *from, uint32_t offset,
			 uint32_t size_bytes, uint32_t to_offset, enum link link);

/* Appends a flush's empty share for the owner of a bio that asked for it. Takes no hold. */
void shares_append_asker(struct vec *shares, const struct op_share *asker, enum link link);

/* Bytes that nobody is known to own. */
struct op_share share_unknown(uint32_t offset, uint32_t size_bytes);

#endif
