/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * labels.h - what text for people calls a capture, a file, a process and a share.
 *
 * Every label_ function appends to out, and escapes names, so that the text is safe on a terminal.
 */
#ifndef FINDINGS_LABELS_H
#define FINDINGS_LABELS_H

#include "summary/totals.h"

void label_name(GString *out, const char *name);
void label_file(GString *out, const char *path, struct file_id id); /* path may be NULL */
void label_like_files(GString *out, const char *glob);              /* from glob_of_like */

/* "postgres (pid 12) in postgresql.service", and the end of that. The cgroup may be NULL. */
void label_process(GString *out, const char *name, uint32_t pid, const struct cgroup *cgroup);
void label_place(GString *out, const struct cgroup *cgroup);

/* name may be NULL. A user's name is looked up if this is the host of that name. */
void label_group(GString *out, enum group_key key, const char *name, const char *host);

void label_count(GString *out, uint64_t count, const char *noun); /* "1 call", "2 calls" */
void label_instant(GString *out, uint64_t ns);                    /* as --at takes it */

/* Where and when the capture was made, whether it is complete, and what is left out. */
void label_origin(GString *out, const struct totals *t);
void label_trigger(GString *out, const struct totals *t); /* if that is known */
void label_status(GString *out, const struct totals *t, uint64_t pseudo_calls);

/* "journal 60%, data 30%, unexplained 10%": the reasons that are not 0, the largest first. */
void label_reasons(GString *out, const uint64_t *reasons_ns, bool with_times);

/* Nothing for 0. */
void label_rpc_status(GString *out, int32_t status);

/* "READ(10): medium error (sense 3/11/00)" */
void label_command(GString *out, const struct command_result *command);

/* Where it was: "in the driver, issued to sda". */
void label_depth(GString *out, const struct stuck *stuck);

/* Rounded, but to 0 or 100 only if that is exact. */
unsigned percent_of(uint64_t part, uint64_t whole);

#endif
