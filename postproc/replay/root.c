/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * root.c - check, clear and fill a replay's directory.
 */
#include "replay/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"
#include "replay/noise.h"

#define OPEN_DIRECTORY (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define DEPTH_LIMIT 4096U
#define CHUNK_BYTES (1U << 20)

enum pass {
	PASS_RANKS, /* over DIR itself */
	PASS_COUNT,
	PASS_REMOVE,
};

struct sweep {
	enum pass pass;
	GString *path;
	dev_t dev;
	unsigned depth;
	uint64_t files, bytes;
};

static int fail(const char *path, struct error *err)
{
	return error_set(err, "%s: %s", path, strerror(errno));
}

static bool is_ours(const struct stat *st, dev_t dev)
{
	return (S_ISREG(st->st_mode) || S_ISDIR(st->st_mode)) && st->st_uid == geteuid() &&
	       (st->st_mode & (S_ISUID | S_ISVTX | S_IRWXG | S_IRWXO)) == S_ISVTX &&
	       (st->st_dev == dev || !S_ISDIR(st->st_mode));
}

static int sweep_directory(struct sweep *s, int parent, const char *name, struct error *err);

static int sweep_entry(struct sweep *s, int parent, const char *name, struct error *err)
{
	struct stat st;

	if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return fail(s->path->str, err);

	bool directory = S_ISDIR(st.st_mode);

	if (s->pass == PASS_RANKS && directory && strcmp(name, "lost+found") == 0)
		return 0;
	if (!is_ours(&st, s->dev) ||
	    (s->pass == PASS_RANKS && !(directory && g_str_has_prefix(name, "rank-"))))
		return error_set(err,
				 "%s: was not made by a replay; give --root an empty directory",
				 s->path->str);
	if (s->pass == PASS_RANKS)
		return 0;
	if (directory && sweep_directory(s, parent, name, err) < 0)
		return -1;
	s->files++;
	s->bytes += (uint64_t)st.st_blocks * 512 / (directory ? 1 : MAX(st.st_nlink, 1));
	if (s->pass == PASS_REMOVE && unlinkat(parent, name, directory ? AT_REMOVEDIR : 0) < 0)
		return fail(s->path->str, err);
	return 0;
}

static int sweep_directory(struct sweep *s, int parent, const char *name, struct error *err)
{
	if (s->depth == DEPTH_LIMIT)
		return error_set(err, "%.256s...: is too deep to clear; remove it", s->path->str);

	int fd = openat(parent, name, OPEN_DIRECTORY), result = 0;
	DIR *list = fd < 0 ? NULL : fdopendir(fd);
	size_t length = s->path->len;
	const struct dirent *entry;

	if (!list) {
		result = fail(s->path->str, err);
		if (fd >= 0)
			close(fd);
		return result;
	}
	s->depth++;
	while (result == 0 && (errno = 0, entry = readdir(list))) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		g_string_append_printf(s->path, "/%s", entry->d_name);
		result = sweep_entry(s, fd, entry->d_name, err);
		g_string_truncate(s->path, length);
	}
	if (result == 0 && errno)
		result = fail(s->path->str, err);
	s->depth--;
	closedir(list);
	return result;
}

static int sweep(struct sweep *s, enum pass pass, int fd, const char *path, struct error *err)
{
	g_autoptr(GString) text = g_string_new(path);
	struct stat st;

	if (fstat(fd, &st) < 0)
		return fail(path, err);
	*s = (struct sweep){ .pass = pass, .path = text, .dev = st.st_dev };
	return sweep_directory(s, fd, ".", err);
}

/* What an earlier replay has left counts as free. A file may take a block more than its bytes. */
static int check_space(const struct root *root, const struct needs *needs, const struct sweep *left,
		       struct error *err)
{
	struct statvfs fs;

	if (fstatvfs(root->fd, &fs) < 0)
		return fail(root->path, err);

	uint64_t needed = add_capped(needs->data_bytes, needs->files * MIN(fs.f_frsize, 4096));
	uint64_t room = (uint64_t)fs.f_bavail * fs.f_frsize + left->bytes;

	if (needed > room)
		return error_set(err, "%s: the replay needs %s, and there is room for %s",
				 root->path, text_bytes(needed).text, text_bytes(room).text);
	if (fs.f_files && needs->files > fs.f_favail + left->files)
		return error_set(err, "%s: the replay needs %s files, and there is room for %s",
				 root->path, text_count(needs->files).text,
				 text_count(fs.f_favail + left->files).text);
	return 0;
}

static int open_own(struct root *root, int parent, const char *name, struct error *err)
{
	struct stat st;

	if (mkdirat(parent, name, ROOT_DIRECTORY_MODE) < 0 && errno != EEXIST)
		return fail(root->path, err);
	root->fd = openat(parent, name, OPEN_DIRECTORY);
	if (root->fd < 0 || fstat(root->fd, &st) < 0)
		return fail(root->path, err);
	if (!is_ours(&st, st.st_dev))
		return error_set(err,
				 "%s: has not kept its owner and mode, so others might change it "
				 "during the replay",
				 root->path);
	/* Not every network file system locks directories. */
	if (flock(root->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_set(err, "%s: another replay is using it; give each its own --rank",
				 root->path);
	return 0;
}

int root_claim(struct root *root, const char *directory, uint64_t rank, const struct needs *needs,
	       struct error *err)
{
	g_autofree char *name = g_strdup_printf("rank-%" PRIu64, rank);
	struct sweep s = { 0 };

	*root = (struct root){ .fd = -1, .path = g_build_filename(directory, name, NULL) };
	if (mkdir(directory, 0777) < 0 && errno != EEXIST)
		return fail(directory, err);

	int parent = open(directory, OPEN_DIRECTORY & ~O_NOFOLLOW);

	if (parent < 0)
		return fail(directory, err);

	bool refused = sweep(&s, PASS_RANKS, parent, directory, err) < 0 ||
		       open_own(root, parent, name, err) < 0 ||
		       sweep(&s, PASS_COUNT, root->fd, root->path, err) < 0;

	if (!refused && check_space(root, needs, &s, err) < 0) {
		unlinkat(parent, name, AT_REMOVEDIR); /* unless an earlier replay has filled it */
		refused = true;
	}
	close(parent);
	return refused ? -1 : sweep(&s, PASS_REMOVE, root->fd, root->path, err);
}

struct filling {
	struct root *root;
	struct watcher watcher;
	uint64_t state, total_bytes;
	uint64_t chunk[CHUNK_BYTES / sizeof(uint64_t)];
};

/* These return -1 with errno set. */
static int make_file(struct filling *f, const struct inode *file)
{
	int fd = openat(f->root->fd, file->origin, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			ROOT_FILE_MODE);
	ssize_t written = 0;

	if (fd < 0)
		return -1;
	f->root->files++;
	for (uint64_t left = file->found_bytes; left; left -= written) {
		noise_fill(&f->state, f->chunk, MIN(left, CHUNK_BYTES));
		written = write(fd, f->chunk, MIN(left, CHUNK_BYTES));
		if (written < 0)
			break;
		f->root->file_bytes += written;
		f->watcher.show(f->watcher.context, "making the job's files", f->root->file_bytes,
				f->total_bytes);
	}

	int failure = errno, closed = close(fd);

	errno = written < 0 ? failure : errno;
	return written < 0 ? -1 : closed;
}

static int drop_file(struct root *root, const struct inode *file)
{
	int fd = openat(root->fd, file->origin, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	unsigned char resident = 0;

	if (fd < 0)
		return -1;
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

	void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);

	if (page != MAP_FAILED) {
		mincore(page, 1, &resident);
		munmap(page, 1);
	}
	root->cached_files += resident & 1;
	return close(fd);
}

static bool has_data(const struct inode *file)
{
	return inode_was_found(file) && !file->directory && file->found_bytes;
}

static int fail_on(const struct root *root, const struct inode *file, struct error *err)
{
	return error_set(err, "%s%s: %s", root->path, file->origin + strlen("."), strerror(errno));
}

static int make_all(struct root *root, const GPtrArray *inodes, struct watcher watcher,
		    struct error *err)
{
	struct filling *f = g_new0(struct filling, 1);
	int result = 0;

	f->root = root;
	f->watcher = watcher;
	f->state = noise_seed();
	for (guint i = 1; i < inodes->len; i++)
		if (has_data(inodes->pdata[i]))
			f->total_bytes += ((struct inode *)inodes->pdata[i])->found_bytes;
	for (guint i = 1; result == 0 && i < inodes->len; i++) {
		const struct inode *file = inodes->pdata[i];

		if (inode_was_found(file) &&
		    (file->directory ? mkdirat(root->fd, file->origin, ROOT_DIRECTORY_MODE)
				     : make_file(f, file)) < 0)
			result = fail_on(root, file, err);
	}
	g_free(f);
	return result;
}

int root_fill(struct root *root, const struct plan *plan, struct watcher watcher, struct error *err)
{
	const GPtrArray *inodes = plan->model.inodes;

	if (make_all(root, inodes, watcher, err) < 0)
		return -1;
	if (syncfs(root->fd) < 0)
		return fail(root->path, err);
	for (guint i = 1; i < inodes->len; i++) {
		if (has_data(inodes->pdata[i]) && drop_file(root, inodes->pdata[i]) < 0)
			return fail_on(root, inodes->pdata[i], err);
		watcher.show(watcher.context, "dropping them from the cache", i, inodes->len);
	}
	return 0;
}

void root_close(struct root *root)
{
	if (root->path && root->fd >= 0)
		close(root->fd);
	g_free(root->path);
}
