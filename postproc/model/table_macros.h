/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * table_macros.h - what the tables of this folder have in common.
 *
 * A table is a macro that applies ROW to each of its rows. Its enum, its names and its properties
 * are all made from it, so none can lack an entry, and a row that lacks a column does not compile.
 * The number of rows is no member of the enum, so that a switch without a default lists the places
 * that a new row needs.
 */
#ifndef MODEL_TABLE_MACROS_H
#define MODEL_TABLE_MACROS_H

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a term of a sum */
#define TABLE_ONE_MORE(...) +1
#define TABLE_ROWS(table) (0 table(TABLE_ONE_MORE))

#endif
