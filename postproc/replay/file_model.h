/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * file_model.h - follow a job's calls through a tree of files, to learn what it must have found.
 *
 * A capture has no sizes of files, so one that was found is as long as the calls show it to be.
 */
#ifndef REPLAY_FILE_MODEL_H
#define REPLAY_FILE_MODEL_H

#include "replay/step.h"

struct inode {
	char *origin; /* its path before the job; NULL if the job made it */
	bool found;   /* it was there, which O_CREAT leaves open */
	bool directory;
	uint64_t found_bytes;
	bool was_missed; /* in the page cache, by some read */
	bool random;     /* by the latest advice */

	/* The model's own. */
	struct inode *parent; /* by its latest name */
	char *name;
	GHashTable *children; /* by name; NULL for one that has been removed */
	uint32_t links;
	bool emptied; /* what was found has been cut off */
	bool grows;   /* so a write at its end makes it longer */
	uint64_t size_bytes, reach_bytes, hole_bytes, grown_bytes;
};

struct file_model {
	GPtrArray
		*inodes; /* the root first, and each directory before those that were found in it */
	uint64_t grown_bytes, most_grown_bytes; /* beyond what was found */
	uint64_t present, most_present;         /* of the inodes that the job made */
	/* The latest call on a path needs a file there that neither it nor any other has made. */
	bool needs_file;
};

void file_model_init(struct file_model *m);

/* Returns what is at a path that a call has shown to exist. */
struct inode *file_model_find(struct file_model *m, const char *path);

/*
 * Applies a call on a path, and returns its file or NULL. It takes O_EXCL from an open if a call
 * that the graph lacks must have removed the file.
 */
struct inode *file_model_name(struct file_model *m, struct step *step);

/* Applies a call on a file's contents. */
void file_model_use(struct file_model *m, struct inode *file, const struct step *step,
		    const struct step_facts *facts);

/* The file's latest path, for the caller to free; NULL if that is too deep. */
char *file_model_path(const struct inode *file);

static inline bool inode_was_found(const struct inode *file)
{
	return file->origin && (file->found || file->found_bytes);
}

void file_model_clear(struct file_model *m);

#endif
