/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * outfile.c - output files that appear whole or not at all.
 */
#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/audience.h"
#include "base/temporary.h"

struct outfile {
	char *name;      /* as the user gave it */
	char *target;    /* past any symbolic link; NULL if it is written directly */
	char *directory; /* of the target */
	char *temporary; /* NULL while it has no name */
	char *backup;    /* a second link to the earlier file, while the commit may be undone */
	bool replaces;
	int fd;
	int unnamed; /* a second descriptor, which keeps such a file until it has one; or -1 */
	int failure; /* the first errno */
	struct chunks *chunks;
	FILE *stream;
	char buffer[1 << 16];
};

static void note_failure(struct outfile *file)
{
	if (!file->failure)
		file->failure = errno ? errno : EIO;
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
	struct outfile *file = cookie;

	chunks_put(file->chunks, bytes, size);
	return chunks_failure(file->chunks) ? 0 : (ssize_t)size;
}

static bool is_input(const struct stat *target, const char *const *inputs)
{
	for (; inputs && *inputs; inputs++) {
		struct stat input;
		int result = strcmp(*inputs, "-") == 0 ? fstat(STDIN_FILENO, &input)
						       : stat(*inputs, &input);

		if (result == 0 && input.st_dev == target->st_dev && input.st_ino == target->st_ino)
			return true;
	}
	return false;
}

/* secrets are the inputs whose readers alone may read a new file; it may be NULL. */
static int open_temporary(struct outfile *file, const char *const *secrets)
{
	struct audience audience = { .reach = file->replaces ? AUDIENCE_NONE : AUDIENCE_ALL };

	file->target = file->replaces ? realpath(file->name, NULL) : xstrdup(file->name);
	if (!file->target)
		return -1;
	file->directory = g_path_get_dirname(file->target);
	for (; secrets && *secrets; secrets++)
		audience_narrow(&audience, *secrets, file->directory);

	int fd = temporary_open(file->directory, audience_mode(&audience), &file->temporary);

	if (fd < 0)
		return -1;
	if (file->replaces)
		audience_copy(file->target, fd);
	else
		audience_admit(&audience, fd);
	if (file->temporary)
		return fd;
	file->unnamed = fd;
	return dup(fd);
}

static int open_descriptor(struct outfile *file, const char *path, unsigned flags,
			   const char *const *inputs, struct error *err)
{
	bool standard = strcmp(path, "-") == 0;
	struct stat status;
	bool exists = (standard ? fstat(STDOUT_FILENO, &status) : stat(path, &status)) == 0;

	if (!exists && errno != ENOENT)
		return error_set(err, "%s", strerror(errno));
	if (exists && !S_ISCHR(status.st_mode) && !S_ISSOCK(status.st_mode) &&
	    is_input(&status, inputs))
		return error_set(err, "is an input, and will not be overwritten");

	file->replaces = exists && !standard && S_ISREG(status.st_mode);
	if (standard)
		file->fd = dup(STDOUT_FILENO);
	else if (exists && !file->replaces)
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	else
		file->fd = open_temporary(file, flags & OUTFILE_ANONYMIZED ? NULL : inputs);
	return file->fd < 0 ? error_set(err, "%s", strerror(errno)) : 0;
}

static int open_stream(struct outfile *file, struct outfile_settings settings, struct error *err)
{
	struct chunk_settings *chunks = &settings.chunks;

	if ((settings.flags & OUTFILE_BY_SUFFIX) && g_str_has_suffix(file->name, ".gz"))
		chunks->compression = COMPRESSION_GZIP;
	if ((settings.flags & OUTFILE_BY_SUFFIX) && g_str_has_suffix(file->name, ".zst"))
		chunks->compression = COMPRESSION_ZSTD;
	if (!file->target && chunks->compression == COMPRESSION_NONE)
		chunks->threads = 0; /* someone may be watching */
	file->chunks = chunks_new(file->fd, *chunks);
	file->stream = fopencookie(file, "w", (cookie_io_functions_t){ .write = write_all });
	if (!file->stream)
		return error_set(err, "%s", strerror(errno));
	setvbuf(file->stream, file->buffer, _IOFBF, sizeof(file->buffer));
	return 0;
}

int outfile_open(struct outfile **out, const char *path, struct outfile_settings settings,
		 const char *const *inputs, struct error *err)
{
	struct outfile *file = xcalloc(1, sizeof(*file));

	file->name = xstrdup(strcmp(path, "-") == 0 ? "standard output" : path);
	file->fd = file->unnamed = -1;
	if (open_descriptor(file, path, settings.flags, inputs, err) < 0 ||
	    open_stream(file, settings, err) < 0) {
		error_wrap(err, "%s", file->name);
		outfile_free(file);
		return -1;
	}
	*out = file;
	return 0;
}

FILE *outfile_stream(const struct outfile *file)
{
	return file->stream;
}

struct chunks *outfile_chunks(const struct outfile *file)
{
	return file->chunks;
}

const char *outfile_directory(const struct outfile *file)
{
	return file->directory ? file->directory : g_get_tmp_dir();
}

int outfile_check(const struct outfile *file, struct error *err)
{
	int failure = file->chunks ? chunks_failure(file->chunks) : file->failure;

	return failure ? error_set(err, "%s: %s", file->name, strerror(failure)) : 0;
}

static void close_file(struct outfile *file)
{
	if (file->stream)
		fclose(file->stream); /* the chunks know of any failure */
	if (file->chunks)
		file->failure = chunks_close(file->chunks);
	/* Otherwise a crash could cost both the earlier file and this one. */
	if (file->fd >= 0 && file->replaces && !file->failure && fsync(file->fd) < 0)
		note_failure(file);
	if (file->fd >= 0 && close(file->fd) < 0)
		note_failure(file);
	file->stream = NULL;
	file->chunks = NULL;
	file->fd = -1;
}

static void put_in_place(struct outfile *file)
{
	if (!file->target)
		return;
	if (file->unnamed >= 0) {
		if (temporary_link(file->unnamed, file->target) == 0)
			return;
		/* Only a rename replaces a file, and that takes a name. */
		if (errno == EEXIST)
			file->temporary = temporary_link_hidden(file->unnamed, file->directory);
		if (!file->temporary) {
			note_failure(file);
			return;
		}
	}
	if (file->replaces) {
		file->backup = g_strconcat(file->temporary, "~", NULL);
		if (link(file->target, file->backup) < 0)
			g_clear_pointer(&file->backup, g_free);
	}
	if (rename(file->temporary, file->target) < 0)
		note_failure(file);
	else
		g_clear_pointer(&file->temporary, g_free);
}

static void drop_backup(struct outfile *file)
{
	if (file->backup)
		unlink(file->backup);
	g_clear_pointer(&file->backup, g_free);
}

static void take_back(struct outfile *file)
{
	if (file->backup) {
		/* Should this fail too, the earlier file stays under the backup's name. */
		rename(file->backup, file->target);
		g_clear_pointer(&file->backup, g_free);
	} else if (file->target && !file->replaces) {
		unlink(file->target);
	}
}

int outfile_commit(struct outfile *const *files, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		close_file(files[i]);
		if (outfile_check(files[i], err) < 0)
			return -1;
	}
	for (size_t i = 0; i < count; i++) {
		put_in_place(files[i]);
		if (outfile_check(files[i], err) < 0) {
			while (i--)
				take_back(files[i]);
			return -1;
		}
	}
	for (size_t i = 0; i < count; i++)
		drop_backup(files[i]);
	return 0;
}

void outfile_free(struct outfile *file)
{
	if (!file)
		return;
	if (file->target && file->chunks)
		chunks_fail(file->chunks, ECANCELED); /* nothing more is written */
	close_file(file);
	if (file->temporary)
		unlink(file->temporary);
	if (file->unnamed >= 0)
		close(file->unnamed);
	drop_backup(file);
	g_free(file->temporary);
	g_free(file->directory);
	free(file->target);
	free(file->name);
	free(file);
}
