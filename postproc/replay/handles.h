/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * handles.h - the open files of a replay, which stand for the job's descriptors.
 *
 * A capture has no dup, and no descriptor that was inherited or opened before it began. So a call
 * takes any handle of its file that suits it, and a handle stays open until its last use.
 */
#ifndef REPLAY_HANDLES_H
#define REPLAY_HANDLES_H

#include "replay/file_model.h"

struct handle {
	uint64_t key; /* of its file */
	uint64_t descriptor;
	struct inode *file;
	uint32_t flags;
	uint32_t first_step, last_step;
	uint32_t mover;      /* the chain that moves its position, plus 1 */
	bool shared;         /* several do, so each transfer must give its offset */
	struct handle *next; /* of those that the replay adds for its file */

	int uses; /* that are still to come */
	int fd;
	uint64_t position;
};

struct handles {
	GPtrArray *all;
	GHashTable *by_descriptor, *opened, *added; /* the last two by key, each the latest */
};

void handles_init(struct handles *h);

/* For an open, with its step's number. */
struct handle *handles_add(struct handles *h, const struct step *step,
			   const struct step_facts *facts, struct inode *file, uint32_t number);

/* Returns a handle that suits the call, or NULL. */
struct handle *handles_find(const struct handles *h, const struct step *step,
			    const struct step_facts *facts);

/* Returns the call's file, or NULL if it has never had a handle. */
struct inode *handles_file(const struct handles *h, const struct step_facts *facts);

/* The flags of an open that would suit the call. */
uint32_t handle_flags_for(const struct step *step, const struct step_facts *facts);

void handle_use(struct handle *handle, const struct step *step, uint32_t number);

void handles_clear(struct handles *h);

#endif
