/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pipeline.h - the single pass: from the inputs, through the join and the filters, to consumers.
 *
 * A command opens it, asks it for output files, adds its consumers and runs it. main makes and
 * frees it, so the source and its devices outlive the command's own objects.
 */
#ifndef CLI_PIPELINE_H
#define CLI_PIPELINE_H

#include <signal.h>

#include "base/outfile.h"
#include "cli/pipeline_options.h"
#include "input/file_kind.h"
#include "input/input.h"
#include "select/consumer.h"

/* What a command may tell its pipeline before pipeline_open. */
struct pipeline_needs {
	struct slice_wish wish; /* narrows what the filters' window needs of a packed file */
	bool unfiltered;        /* the filters are not to be applied */
	bool margins;           /* nor is the window that a piece was cut for */
	struct frame_tap tap;   /* with which the input must be a capture */
};

struct et_reader;
struct pipeline;

/* Borrows both. */
struct pipeline *pipeline_new(const struct pipeline_settings *settings, char *const *paths,
			      size_t count);

/* Before pipeline_open. */
struct pipeline_needs *pipeline_needs(struct pipeline *p);
void pipeline_rewrite(struct pipeline *p, struct rewriter rewriter);

/*
 * Before pipeline_open. If there is one input and it is a Chakra graph, gives a reader of it for
 * the caller to free, and the pipeline is of no more use. Otherwise gives NULL.
 */
int pipeline_find_graph(struct pipeline *p, struct et_reader **reader, struct error *err);

/* The same for any kind of file that is wanted, whose stream is the caller's. */
int pipeline_divert(struct pipeline *p, bool (*wanted)(enum file_kind kind), struct stream **stream,
		    struct error *err);

const struct pipeline_settings *pipeline_settings(const struct pipeline *p);
bool pipeline_has_filters(const struct pipeline *p);

/* How many a task may start that can be shared out: 0 under --jobs 1. */
unsigned pipeline_threads(const struct pipeline *p);

/* Opens the inputs and reads the header. From here on SIGINT and SIGTERM just end the input. */
int pipeline_open(struct pipeline *p, struct error *err);

const struct source *pipeline_source(const struct pipeline *p);
struct input *pipeline_input(const struct pipeline *p);
struct join *pipeline_join(const struct pipeline *p);
bool pipeline_is_live(const struct pipeline *p);

/* What those signals set. Any thread may set it. */
volatile sig_atomic_t *pipeline_stop_flag(void);

/* Names a further file that the command reads, so that no output replaces or discloses it. */
void pipeline_protect(struct pipeline *p, const char *path);

/*
 * Gives a stream, borrowed until the commit, for a file or "-". flags are of enum outfile_flag. A
 * failed write ends the run with an error, so writers need not check.
 */
int pipeline_output(struct pipeline *p, const char *path, unsigned flags, FILE **stream,
		    struct error *err);

/* The same for a command that chooses the compression and the threads itself. */
int pipeline_outfile(struct pipeline *p, const char *path, struct outfile_settings settings,
		     struct outfile **file, struct error *err);

void pipeline_add(struct pipeline *p, struct consumer consumer);

/* The same for one that may get its operations on another thread, as select/aside.h says. */
void pipeline_add_aside(struct pipeline *p, struct consumer consumer);

/* Reads to the end, or as much as the consumers need, and finishes the consumers. */
int pipeline_run(struct pipeline *p, struct error *err);

/* Puts all the outputs in place, or none. Only a command that goes on to name them needs it. */
int pipeline_commit(struct pipeline *p, struct error *err);

/* Prints the warnings of a pipeline that has run. Returns false if the capture is not complete. */
bool pipeline_warn(const struct pipeline *p);

void pipeline_drop_warnings(struct pipeline *p);

void pipeline_free(struct pipeline *p);

#endif
