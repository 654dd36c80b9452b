/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * iolog.h - write calls as a version 2 iolog, which every fio replays.
 *
 * A capture without calls gives its requests instead, on the devices themselves. An iolog has no
 * comments and no quoting, so what it cannot hold is counted, for the user to be told.
 */
#ifndef EXPORT_IOLOG_H
#define EXPORT_IOLOG_H

#include <glib.h>
#include <stdio.h>

#include "select/consumer.h"

struct iolog_file {
	char *name;    /* in the log */
	bool stand_in; /* it is made up, since the log cannot hold the path */
	char *path;    /* if it is; NULL if unknown */
	bool written;
	uint64_t read_end; /* fio needs the file to be this long */
};

struct iolog_notes {
	GPtrArray *files; /* of struct iolog_file, in order of first use */
	uint64_t actions, left_out;
	uint64_t trims; /* among the actions */
};

struct iolog;

/* Borrows both. The caller frees it. */
struct iolog *iolog_new(FILE *out, const struct source *source);

struct consumer iolog_consumer(struct iolog *log);

const struct iolog_notes *iolog_notes(const struct iolog *log);

void iolog_free(struct iolog *log);

#endif
