/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tables.h - calls, requests or waits as flat CSV, with the columns of iotrace-tables(5).
 */
#ifndef EXPORT_TABLES_TABLES_H
#define EXPORT_TABLES_TABLES_H

#include <stdio.h>

#include "select/consumer.h"

struct table_kind;
struct flat_table;

/* Takes "calls", "requests" or "waits". Returns NULL for any other name. */
const struct table_kind *table_kind_find(const char *name);

/* Writes the header. Borrows out and the source; the caller frees the table. */
struct flat_table *flat_table_new(const struct table_kind *kind, FILE *out,
				  const struct source *source, int64_t rank);
void flat_table_free(struct flat_table *t);

struct consumer flat_table_consumer(struct flat_table *t);

/* "calls" or "requests" if the capture cannot hold what the table is made of; or NULL. */
const char *flat_table_lack(const struct flat_table *t);

#endif
