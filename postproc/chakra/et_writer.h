/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_writer.h - write a Chakra execution trace, a node at a time.
 *
 * Ids count from 1 in the order of writing. The writer keeps the rules that Chakra's readers
 * impose on strings and edges, whatever it is given.
 */
#ifndef CHAKRA_ET_WRITER_H
#define CHAKRA_ET_WRITER_H

#include <stdbool.h>
#include <stdio.h>

#include "et_def.pb-c.h"
#include "model/event.h"

/* Chakra's first feeder stalls on a data dependency that reaches back further than this. */
#define ET_DATA_DEP_REACH 1000000U

#define ET_TIMED_PROFILE "timed"

struct et_writer;

/* Writes the metadata. rank is negative if there is none. The caller frees the writer. */
struct et_writer *et_new(FILE *out, const struct capture_info *info, int64_t rank);

/*
 * The same for the timed profile, which the metadata then names. Its storage nodes may last 0, so
 * that many short calls do not add up to more than they took.
 */
struct et_writer *et_new_timed(FILE *out, const struct capture_info *info, int64_t rank);

/* Starts a node. Between this and et_end, the other calls may come in any order. */
void et_begin(struct et_writer *w, const char *name, ChakraProtoMsg__NodeType type,
	      uint64_t start_ns, uint64_t duration_ns);

/* The same for a node's encoded fields, but for its id and edges. */
void et_begin_encoded(struct et_writer *w, const uint8_t *fields, size_t size);

/* An edge to an earlier node, or none for id 0: a cause is in both lists, order in data_deps. */
void et_cause(struct et_writer *w, uint64_t id);
void et_after(struct et_writer *w, uint64_t id);

/* Attributes, whose names are short ASCII words. A text is any bytes. */
void et_uint(struct et_writer *w, const char *name, uint64_t value);
void et_int(struct et_writer *w, const char *name, int64_t value);
void et_bool(struct et_writer *w, const char *name, bool value);
void et_text(struct et_writer *w, const char *name, const char *text);

/* At most one of these. They read the messages' fields only, so those need no initialiser. */
void et_fs(struct et_writer *w, const ChakraProtoMsg__FsOp *fs);
void et_page(struct et_writer *w, const ChakraProtoMsg__PageOp *page);
void et_block(struct et_writer *w, const ChakraProtoMsg__BlockOp *block);
void et_device(struct et_writer *w);
void et_data_op(struct et_writer *w, ChakraProtoMsg__DataOpType type);

/* Returns the node's id. */
uint64_t et_end(struct et_writer *w);

uint64_t et_node_count(const struct et_writer *w);

/* Writes what is buffered, and a METADATA_NODE if there was no node, since readers need one. */
void et_finish(struct et_writer *w);

void et_free(struct et_writer *w);

#endif
