/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * subjects.h - the processes, files, devices and other things that the page's figures are about.
 *
 * Each has a number in its dimension. When there are too many, subject_folds.h bundles the light
 * ones, and numbers change.
 */
#ifndef REPORT_PAGE_SUBJECTS_H
#define REPORT_PAGE_SUBJECTS_H

#include <glib.h>

#include "report/page/contest.h"
#include "select/source.h"

/* The script has them in this order. The shares of one request can differ in the first four. */
enum dimension {
	DIM_PROCESS,
	DIM_FILE,
	DIM_GROUP,
	DIM_MOUNT,
	DIM_DEVICE, /* of a request */
	DIM_REACH,  /* the devices that a call's file is on, or that it waited for */
	DIM_KIND,
	DIM_COUNT
};

#define OWNER_DIMENSIONS 4U

/* Numbers that every dimension has. */
#define SUBJECT_NONE 0U
#define SUBJECT_REST 1U

/* What some I/O is about: a subject's number in each dimension. */
struct tags {
	uint16_t of[DIM_COUNT];
};

/* The columns that a table can be sorted by. The leaders in each are kept. */
enum weight {
	WEIGHT_CALLS,
	WEIGHT_READ,
	WEIGHT_WRITTEN,
	WEIGHT_SYNCS,
	WEIGHT_FROM_DISK,
	WEIGHT_TO_DISK,
	WEIGHT_JOURNAL,
	WEIGHT_TIME,
	WEIGHT_ERRORS,
	WEIGHT_LONGEST, /* the only one that is no sum */
	WEIGHT_COUNT
};

static inline void weights_add(uint64_t *into, const uint64_t *from)
{
	for (enum weight w = 0; w < WEIGHT_COUNT; w++)
		into[w] = w == WEIGHT_LONGEST ? MAX(into[w], from[w]) : into[w] + from[w];
}

/* A kind of call, of request or of RPC. */
struct kind {
	enum op_kind op;
	const char *series; /* "read", "write", "sync", "flush" or "other" */
	bool second_half;
	/* Of a request's share. */
	bool bottom;
	enum io_class io_class;
};

struct subject {
	struct map_node node;
	uint16_t number;
	uint64_t key[2];
	bool by_name; /* its name and place tell it from others, beside its key */

	char *name, *place; /* raw; either may be NULL. The place is a container or a unit. */
	bool bundle;        /* it is the light ones of a directory or a program, or all the rest */
	uint64_t members;   /* the files or processes that it stands for */
	bool partial;       /* some of its I/O may be in a bundle */
	bool pinned;        /* it is never bundled */
	uint64_t weights[WEIGHT_COUNT];
	struct contest slowest;

	GPtrArray *old_names; /* of a file; or NULL */
	GArray *reach;        /* of device numbers; or NULL */
	union {
		struct process process;
		struct file file; /* without its pointers */
		const struct device *device;
		struct kind kind;
		struct {
			uint32_t slot; /* of its row in the totals; UINT32_MAX if it has several */
			char fs_type[FS_TYPE_BYTES];
		} mount;
	};

	/* For folding. */
	size_t rank;
	struct subject *into;
};

struct subjects {
	const struct source *source;
	GPtrArray *all[DIM_COUNT]; /* by number */
	struct map maps[DIM_COUNT];
	uint8_t *bundled;           /* a bit for each hash of a subject that was; or NULL */
	uint16_t *moves[DIM_COUNT]; /* the new numbers, by those before the last fold */
	GString *scratch;
};

/* The caller frees it. */
struct subjects *subjects_new(const struct source *source);

static inline struct subject *subjects_at(const struct subjects *s, enum dimension d, size_t number)
{
	return s->all[d]->pdata[number];
}

/* share is one of a request's, or NULL for a whole operation. Adds the subjects that are new. */
struct tags subjects_tag(struct subjects *s, const struct op *op, const struct op_share *share);

/* Takes an OP_RENAME. */
void subjects_rename(struct subjects *s, const struct op *op);

/* Adds it if it is new. name is NULL for the rest. */
struct subject *subjects_bundle(struct subjects *s, enum dimension d, const char *name,
				const char *place);

/* Takes the subject out of its dimension's map, so that later I/O gets a new one. */
void subjects_retire(struct subjects *s, enum dimension d, struct subject *subject, bool bundled);

/* Makes a name one of a file's earlier ones. */
void subject_add_old_name(struct subject *file, const char *name);

void subject_free(struct subject *subject);
void subjects_free(struct subjects *s);

#endif
