/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fields.h - an object of a summary in memory: each field's key, type, rule for adding, and value.
 *
 * A shape lists an object's fields, one call a field. Applied to totals, it gives the fields to
 * write. Applied to nothing, it gives the same fields, all null, for a stored summary to be loaded
 * or added into. The shapes themselves are in shapes.c and data_summary.c.
 */
#ifndef SUMMARY_FIELDS_H
#define SUMMARY_FIELDS_H

#include "base/histogram.h"
#include "base/json_writer.h"
#include "model/loss.h"
#include "select/consumer.h"

/* The most members that a stored map or an array within a row may have. */
#define FIELDS_LIMIT 1024U

enum field_type {
	TYPE_COUNT,
	TYPE_SIGNED,
	TYPE_REAL,
	TYPE_BOOL,
	TYPE_TEXT,
	TYPE_STAT,
	TYPE_WORDS,  /* an array of TYPE_TEXT */
	TYPE_OBJECT, /* with fixed keys */
	TYPE_MAP,    /* an object with any keys, whose members have one shape */
	TYPE_ROWS,   /* an array of objects of one shape */
};

/* How a field of two summaries adds up. Null in either gives null, unless its rule says more. */
enum sum_rule {
	SUM_ADD,   /* a container adds each member by that member's rule */
	SUM_KNOWN, /* adds what is not null: a rank may know only a part of a file's row */
	SUM_MAX,
	SUM_ALL,  /* true if both are; of words, those that both have */
	SUM_ANY,  /* true if either is */
	SUM_SAME, /* null unless both agree */
	SUM_NONE, /* null, unless it is worked out again from the sums */
};

/* What --anonymize does to a text. */
enum privacy {
	TEXT_KEPT,
	TEXT_REWRITTEN,
	TEXT_REMOVED
};

struct field {
	const char *key; /* never freed; NULL in an array */
	enum field_type type : 8;
	enum sum_rule rule : 8;
	enum privacy privacy : 8;
	bool known;    /* otherwise it is null */
	bool optional; /* it is absent in place of null, and adds up as under SUM_KNOWN */
	union {
		uint64_t count; /* also TYPE_BOOL, and TYPE_SIGNED in two's complement */
		double real;
		char *text; /* UTF-8, with a name's other bytes escaped */
		struct histogram *stat;
		struct fields *members; /* of a container, even a null one */
	};
};

/* What every shape may consult. */
struct field_context {
	const struct totals *totals;
	const struct known *known;
	bool merged; /* asks for the keys and the layout of a merged summary */
};

struct fields {
	struct field *all;
	uint32_t count, capacity;
	const struct field_context *context;
	const struct shape *shape; /* of the members of a map or of rows */
	GPtrArray *sources;        /* further rows, whose fields are made only to be written */
	bool blank;                /* made without a source, and so the owner of its histograms */
	bool one_line;
	bool started; /* something has been added into it */
};

struct shape {
	void (*describe)(struct fields *f, const void *source);
	size_t source_size;               /* a blank is described from this many zeros */
	void (*derive)(struct fields *f); /* sets the fields that follow from others; or NULL */

	/* The keys that a stored row must have, and by which a merge matches rows. */
	const char *identity[4];
	/* If not 0, rows are not added: a merge keeps this many of each identity, the longest. */
	size_t kept;
	/* A full table folds its lighter half into an "other" row, and counts those rows as loss.
	 */
	bool folds;
	enum loss_counter evictions;
};

/* The figures of a STAT but for its histogram, from a struct histogram. */
extern const struct shape stat_shape;

/* A NULL source gives a blank. Borrows the source and the context. */
struct fields *fields_new(const struct shape *shape, const void *source,
			  const struct field_context *context);
void fields_free(struct fields *f);

/* Each appends a field, and returns it until the next. Texts are copied, and NULL is null. */
struct field *field_count(struct fields *f, const char *key, enum sum_rule rule, bool known,
			  uint64_t value);
struct field *field_bool(struct fields *f, const char *key, enum sum_rule rule, bool value);
struct field *field_mark(struct fields *f, const char *key, bool value); /* true or absent */
struct field *field_signed(struct fields *f, const char *key, int64_t value);
struct field *field_real(struct fields *f, const char *key, double value); /* NAN is null */
struct field *field_word(struct fields *f, const char *key, const char *utf8);
struct field *field_name(struct fields *f, const char *key, enum privacy privacy,
			 const char *bytes);
struct field *field_stat(struct fields *f, const char *key, const struct histogram *h);

/* Appends the rank and the host that a row came from, if the summary is a merged one. */
void field_origin(struct fields *f);

/* Each appends a container, and returns its members, which are empty. */
struct fields *field_words(struct fields *f, const char *key);
struct fields *field_object(struct fields *f, const char *key, enum sum_rule rule, bool known);
struct fields *field_map(struct fields *f, const char *key, const struct shape *shape, bool known);
struct fields *field_rows(struct fields *f, const char *key, const struct shape *shape, bool known);

/* Appends to a map or to rows a member that it takes, and returns that. */
struct fields *fields_take(struct fields *f, const char *key, struct fields *member);

/* Appends a row, and borrows its source until the rows are written. */
void fields_add_source(struct fields *rows, const void *source);

struct field *fields_find(const struct fields *f, const char *key); /* NULL if there is none */

/* These give 0 and NULL for a field that is null or is not there. */
uint64_t fields_count(const struct fields *f, const char *key);
const char *fields_text(const struct fields *f, const char *key);

/* Sets a number or a boolean that is there. */
void fields_set(struct fields *f, const char *key, bool known, uint64_t value);

/* Copies a value that is neither a STAT nor a container. */
void field_assign(struct field *into, const struct field *from);

/* Writes the fields into the object or array that is open. The rewriter may be NULL. */
void fields_write(struct json_writer *w, const struct fields *f, const struct rewriter *rewriter);

/* The same for the fields of a source, whose names are already as they may be shown. */
void fields_write_source(struct json_writer *w, const struct shape *shape, const void *source,
			 const struct field_context *context);

#endif
