/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * identity.h - what a cgroup's path and a process's title say of whom it works for.
 */
#ifndef MODEL_IDENTITY_H
#define MODEL_IDENTITY_H

/* Each returns a name for the caller to free with g_free, or NULL if there is none. */

/* A systemd unit, a Kubernetes pod ("pod-UID") or a Slurm job ("slurm-job-12"). */
char *identity_unit(const char *cgroup_path);

/* The first 12 digits of its id, as the runtimes list it; an LXC name; or a Slurm job. */
char *identity_container(const char *cgroup_path);

/* The part of a server's title that stays the same as it works: "postgres: checkpointer". */
char *identity_role(const char *title);

#endif
