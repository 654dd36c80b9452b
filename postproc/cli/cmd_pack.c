/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_pack.c - the pack command: a capture, or a piece of one, compressed and with an index.
 *
 * A piece takes two passes, since where it must begin and which names it needs are known only at
 * its end. The first packs a draft, and the second packs a slice of that.
 */
#include <errno.h>
#include <unistd.h>

#include "base/temporary.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "export/packer.h"

#define MAX_CHUNK_KIB 65536U
#define MAX_THREADS_THAT_HELP 2U /* one keeps up with the join, and each takes memory */

struct settings {
	const char *output;
	uint64_t chunk_kib;
};

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", option_path, offsetof(struct settings, output),
	  "write this file, or standard output for -" },
	{ "chunk", 0, "KIB", option_number, offsetof(struct settings, chunk_kib),
	  "the size of a chunk, before it is compressed (4096)" },
	{ 0 },
};

struct packing {
	const struct invocation *inv;
	struct chunk_settings chunks;
	struct extent window;
	struct outfile *output;
};

/* Opens the pipeline so that the packer gets its frames. */
static int open_for(struct pipeline *p, struct packer *packer, struct slice_wish wish,
		    struct error *err)
{
	*pipeline_needs(p) = (struct pipeline_needs){
		.wish = wish, .unfiltered = true, .margins = true, .tap = packer_tap(packer)
	};
	return pipeline_open(p, err);
}

static int pack_into(struct pipeline *p, struct packer *packer, struct chunks *out,
		     struct error *err)
{
	pipeline_add(p, packer_consumer(packer, pipeline_source(p), pipeline_input(p),
					pipeline_join(p), out));
	return pipeline_run(p, err);
}

static int cut_piece(struct packing *k, int draft, struct error *err)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", draft);
	struct pipeline_settings settings = { .filter.to_ns = TIME_UNKNOWN };
	struct pipeline *p = pipeline_new(&settings, &path, 1);
	struct packer *packer = packer_new(k->chunks.chunk_bytes, EXTENT_ALL);
	int result = open_for(p, packer, (struct slice_wish){ k->window, .is_piece = true }, err);

	if (result == 0)
		result = pack_into(p, packer, outfile_chunks(k->output), err);
	pipeline_free(p);
	packer_free(packer);
	return result;
}

static int pack_piece(struct packing *k, struct packer *packer, struct error *err)
{
	const char *directory = outfile_directory(k->output);
	g_autofree char *name = NULL;
	int draft = temporary_open(directory, 0600, &name);

	if (draft < 0)
		return error_set(err, "%s: %s", directory, strerror(errno));

	struct chunks *chunks = chunks_new(draft, k->chunks);
	int result = pack_into(k->inv->pipeline, packer, chunks, err);
	const struct source *source = pipeline_source(k->inv->pipeline);
	bool interrupted = *pipeline_stop_flag();

	chunks_close(chunks);
	if (result == 0 && source->now_ns < k->window.start)
		result = error_set(err, "%s: %s at %s, before --from", k->inv->operands[0],
				   interrupted ? "interrupted" : "ends",
				   text_duration(source->now_ns).text);
	if (source->info.is_piece)
		k->window = extent_common(
			k->window, (struct extent){ source->info.from_ns, source->info.to_ns });
	/* A signal that ended the input must not cut the draft short as well. */
	*pipeline_stop_flag() = false;
	if (result == 0)
		result = cut_piece(k, draft, err);
	if (result == 0 && *pipeline_stop_flag())
		message("warning: %s: the piece may lack its end, because cutting was interrupted",
			k->inv->operands[0]);
	*pipeline_stop_flag() |= interrupted;
	if (name)
		unlink(name);
	close(draft);
	return result;
}

static int pack(struct packing *k, struct packer *packer, struct error *err)
{
	const struct settings *s = k->inv->settings;
	struct pipeline *p = k->inv->pipeline;

	if (open_for(p, packer, (struct slice_wish){ .window = k->window }, err) < 0 ||
	    pipeline_outfile(p, s->output, (struct outfile_settings){ 0, k->chunks }, &k->output,
			     err) < 0)
		return -1;
	if ((extent_is_all(k->window) ? pack_into(p, packer, outfile_chunks(k->output), err)
				      : pack_piece(k, packer, err)) < 0)
		return -1;

	const struct reading *reading = input_reading(pipeline_input(p));
	uint64_t left_bytes = reading->loss.counts[LOSS_FOREIGN_BYTES] + reading->torn_bytes;

	if (left_bytes && extent_is_all(k->window))
		message("warning: %s: left out, as no part of any whole frame: %s",
			k->inv->operands[0], text_bytes(left_bytes).text);
	return 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *s = inv->settings;
	const struct filter_settings *filter = &pipeline_settings(inv->pipeline)->filter;
	struct packing k = {
		.inv = inv,
		.chunks = { COMPRESSION_ZSTD, s->chunk_kib << 10,
			    MIN(pipeline_threads(inv->pipeline), MAX_THREADS_THAT_HELP) },
		.window = { filter->from_ns, filter->to_ns },
	};

	if (!s->output)
		return usage_error(err, "pack needs -o FILE");
	if (!s->chunk_kib || s->chunk_kib > MAX_CHUNK_KIB)
		return usage_error(err, "--chunk takes a number from 1 to %u", MAX_CHUNK_KIB);
	if (filter_chooses_threads(filter) || filter_chooses_files(filter) || filter->devices ||
	    inv->rewriter)
		return usage_error(err,
				   "pack copies records as they are, so it takes no filter but "
				   "--from and --to, and no --anonymize");

	struct packer *packer = packer_new(k.chunks.chunk_bytes, k.window);
	int result = pack(&k, packer, err);

	packer_free(packer);
	return result;
}

const struct command pack_command = {
	.name = "pack",
	.operands = "CAPTURE...",
	.purpose = "compress a capture so that any time is found at once, or cut a piece out",
	.options = options,
	.settings_size = sizeof(struct settings),
	.defaults = &(const struct settings){ .chunk_kib = 4096 },
	.reads_captures = true,
	.run = run,
};
