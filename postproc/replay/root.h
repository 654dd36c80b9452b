/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * root.h - the directory in which a replay does everything: DIR/rank-N.
 *
 * Nothing can lead out of it, on any kernel. It starts empty, and only its owner may change it. The
 * replay makes regular files and directories in it and nothing else, so there is no link to follow
 * and no device to open; and every path is plain, and starts from its descriptor.
 *
 * What a replay makes has the sticky bit and no rights for others. That marks it from the instant
 * of its creation, so a later replay can clear it away even after a kill.
 */
#ifndef REPLAY_ROOT_H
#define REPLAY_ROOT_H

#include <sys/stat.h>

#include "replay/plan.h"

#define ROOT_FILE_MODE (S_ISVTX | S_IRUSR | S_IWUSR)
#define ROOT_DIRECTORY_MODE (S_ISVTX | S_IRWXU)

/* Is told how far some work has got. It may be called very often. */
struct watcher {
	void *context;
	void (*show)(void *context, const char *work, uint64_t done, uint64_t total);
};

struct root {
	int fd;
	char *path;
	uint64_t files, file_bytes; /* that were made for the job to find */
	uint64_t cached_files;      /* of those, the ones that stayed in the page cache */
};

/*
 * Makes the directory, in place of that of an earlier replay of this rank. Refuses if DIR holds
 * anything else, or lacks the space. Either way the caller closes the root.
 */
int root_claim(struct root *root, const char *directory, uint64_t rank, const struct needs *needs,
	       struct error *err);

/* Makes what the job found, and leaves it on the storage and out of the page cache. */
int root_fill(struct root *root, const struct plan *plan, struct watcher watcher,
	      struct error *err);

void root_close(struct root *root);

#endif
