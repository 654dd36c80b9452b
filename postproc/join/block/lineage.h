/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * lineage.h - give a bio the owners and causes of one on the device above.
 *
 * Finding that bio is the job of stack.h, unannounced.h, added.h, parity.h and loop.h.
 */
#ifndef JOIN_BLOCK_LINEAGE_H
#define JOIN_BLOCK_LINEAGE_H

#include "join/block/bios.h"

/* The size of dm-thin's blocks is a multiple of this. */
#define THIN_BLOCK_BYTES 65536

struct parentage {
	struct bio *bio; /* NULL if there is none */
	uint32_t offset;
	enum link link;
	bool again; /* these bytes of it have been passed on before, so a write is a mirror's copy
		     */
};

/* Whether the bio could have a child of this kind from this sector on; if so, at which offset. */
bool lineage_contains(const struct bio *bio, const struct block_event *child, uint64_t sector,
		      uint32_t *offset);

/* Whether the bio has passed on all that it has of the child's kind: data, or a flush. */
static inline bool lineage_is_passed_on(const struct bio *bio, uint32_t child_bytes)
{
	return child_bytes ? bio->rare->mapped_bytes >= bio->size_bytes
			   : bio->rare->flushed != NULL;
}

/* Notes that it has passed on so many more bytes, or with 0 a flush. */
void lineage_note_passed_on(struct bio *parent, uint32_t size_bytes,
			    const struct device_state *lower);

/* Makes a new bio a part of its parent. Returns false, and does nothing, if it cannot be one. */
bool lineage_inherit(struct block *b, struct bio *child, const struct parentage *from);

/* Takes the child's position as that of the parent's device on the one below. */
void lineage_learn_position(const struct parentage *parent, const struct bio *child);

/* Names a bio above as a cause of the child, which is no part of it. Leaves the shares alone. */
void lineage_name_cause(struct block *b, struct bio *child, struct bio *cause);

/* A share of bytes that the cause's device added for it, around this byte of that device. */
struct op_share lineage_added_share(const struct bio *cause, uint64_t position, uint32_t offset,
				    uint32_t size_bytes);

/* Makes the whole child such bytes, in place of any owners and causes that it had. */
void lineage_add_for(struct block *b, struct bio *child, struct bio *cause, uint64_t position);

#endif
