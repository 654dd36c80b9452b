/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * shares.c - append, slice and hold shares.
 */
#include "join/core/shares.h"

#include "join/core/files.h"
#include "join/core/threads.h"
#include "model/cap_table.h"

void shares_hold(const struct op_share *shares, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		file_hold(shares[i].file);
		process_hold(shares[i].process);
	}
}

void shares_drop(const struct op_share *shares, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		file_drop(shares[i].file);
		process_drop(shares[i].process);
	}
}

struct op_share share_unknown(uint32_t offset, uint32_t size_bytes)
{
	return (struct op_share){
		.io_class = CLASS_UNKNOWN,
		.link = LINK_INFERRED,
		.file_offset = OFFSET_UNKNOWN,
		.request_offset = offset,
		.size_bytes = size_bytes,
	};
}

/* A share is readahead either wholly or not at all, so that it can be cut anywhere. */
static inline bool continues(const struct op_share *last, const struct op_share *next)
{
	uint64_t file_end = last->file_offset == OFFSET_UNKNOWN
				    ? OFFSET_UNKNOWN
				    : last->file_offset + last->size_bytes;

	return last->io_class == next->io_class && last->link == next->link &&
	       last->file == next->file && last->process == next->process &&
	       last->added_by == next->added_by && file_end == next->file_offset &&
	       last->request_offset + last->size_bytes == next->request_offset &&
	       !last->readahead_bytes == !next->readahead_bytes;
}

void shares_append(struct vec *shares, const struct op_share *share)
{
	struct op_share *last = vec_last(shares, struct op_share);

	if (last && continues(last, share)) {
		last->size_bytes += share->size_bytes;
		last->readahead_bytes += share->readahead_bytes;
	} else if (last && shares->count >= MAX_SHARES) {
		*last = share_unknown(last->request_offset, last->size_bytes + share->size_bytes);
	} else {
		*vec_push(shares, struct op_share) = *share;
	}
}

void shares_append_slice(struct vec *shares, const struct vec *from, uint32_t offset,
			 uint32_t size_bytes, uint32_t to_offset, enum link link)
{
	struct extent wanted = extent_of(offset, size_bytes);

	for (uint32_t i = 0; i < from->count; i++) {
		struct op_share share = *vec_at(from, struct op_share, i);
		struct extent part =
			extent_common(wanted, extent_of(share.request_offset, share.size_bytes));

		if (!extent_size(part))
			continue;
		if (share.file_offset != OFFSET_UNKNOWN)
			share.file_offset += part.start - share.request_offset;
		share.request_offset = to_offset + (uint32_t)(part.start - offset);
		share.size_bytes = (uint32_t)extent_size(part);
		if (share.readahead_bytes)
			share.readahead_bytes = share.size_bytes;
		share.link = link_weaker(share.link, link);
		shares_append_one(shares, share);
	}
}

void shares_append_asker(struct vec *shares, const struct op_share *asker, enum link link)
{
	struct op_share share = share_unknown(0, 0);

	share.io_class = asker->io_class;
	share.link = link_weaker(asker->link, link);
	share.file = asker->file;
	share.process = asker->process;
	shares_append(shares, &share);
}
