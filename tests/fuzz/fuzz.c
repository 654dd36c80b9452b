/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz.c - what all fuzz targets share.
 */
#include "fuzz.h"

#include <getopt.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/command.h"

const char *fuzz_file(unsigned slot, const uint8_t *data, size_t size)
{
	static int fds[FUZZ_FILES];
	static char paths[FUZZ_FILES][32];

	if (!fds[slot]) {
		fds[slot] = memfd_create("input", 0);
		snprintf(paths[slot], sizeof(paths[slot]), "/proc/self/fd/%d", fds[slot]);
	}
	if (ftruncate(fds[slot], 0) < 0 || pwrite(fds[slot], data, size, 0) != (ssize_t)size)
		abort();
	return paths[slot];
}

int fuzz_command(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	g_autofree char *words = g_strdup_vprintf(format, args);

	va_end(args);

	g_autofree char *line = g_strconcat("stap2chakra ", words, NULL);
	g_auto(GStrv) argv = g_strsplit(line, " ", 0);

	optind = 0;

	int status = stap2chakra_main((int)g_strv_length(argv), argv);

	if (status == STATUS_USAGE)
		abort();
	return status;
}

void fuzz_pipeline(const uint8_t *data, size_t size)
{
	static const char *const commands[] = {
		"convert -o out",
		"convert -o out --background --block-events QGIDC",
		"summary",
		"summary --interval 24h",
		"summary --pid 100 --path /srv/* --device 254,0",
		"report",
		"report --html out.html",
		"explain",
		"dump",
		"dump --json --comm app",
		"export --format perfetto -o out.json",
		"export --format fio -o out.log",
		"convert -o out --checkpoint *.pt --kv-transfer /srv/k* --dataloader /srv",
		"report --anonymize --checkpoint /srv",
		"convert -o out --profile astra-sim-bandwidth",
		"top --interval 24h --by unit",
		"report --top 1 --by dir:2 --group log=*.log",
		"convert -o out --profile timed --checkpoint *.pt --dataloader /srv",
		"export --format csv --table calls -o out.csv",
		"export --format csv --table requests --by dir -o out.csv",
		"export --format csv --table waits --by unit -o out.csv",
		"pack --chunk 1 -o out.zst",
		"pack --chunk 1 --from 600ms --to 700ms -o out.zst",
		"report --from 600ms --to 700ms --html out.html",
		"explain --id 20",
	};
	const uint8_t *end = data + size;

	if (!size)
		return;

	g_autoptr(GString) line = g_string_new(commands[*data++ % ARRAY_SIZE(commands)]);

	g_string_append(line, " --jobs 1"); /* so that a run can be repeated, and starts sooner */
	for (unsigned slot = 0; data && slot < FUZZ_FILES; slot++) {
		const uint8_t *divider =
			memmem(data, end - data, FUZZ_DIVIDER, strlen(FUZZ_DIVIDER));

		g_string_append_printf(line, " %s",
				       fuzz_file(slot, data, (divider ? divider : end) - data));
		data = divider ? divider + strlen(FUZZ_DIVIDER) : NULL;
	}
	fuzz_command("%s", line->str);
}
