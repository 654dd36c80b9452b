/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * runs.c - start, lengthen and hand over runs of pages.
 */
#include "join/cache/runs.h"

#include "base/alloc.h"

void run_close(struct core *core, struct run *run)
{
	struct op op;

	if (!run->open)
		return;
	run->open = false;
	run->ref->run = NULL;
	op = (struct op){
		.kind = OP_PAGE,
		.start_ns = run->time.start,
		.end_ns = run->time.end,
		.unsure = core_lost_since(core, run->time.start),
		.background = !run->cause,
		.process = run->process,
		.file = run->file,
		.tid = run->tid,
		.page = { run->op, run->io_class, run->bytes.start, extent_size(run->bytes), 0 },
	};
	if (run->cause)
		handover_cause(&core->handover, run->cause, LINK_EXACT);
	handover_op(&core->handover, &op, run->ref);
}

static void run_end(struct core *core, struct run *run)
{
	if (!run->ref)
		return;
	run_close(core, run);
	ref_drop(&core->handover, run->ref);
	file_drop(run->file);
	process_drop(run->process);
	run->ref = NULL;
}

void runs_end(struct core *core, struct runs *runs)
{
	if (!runs->any)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(runs->of); i++)
		run_end(core, &runs->of[i]);
	runs->any = false;
}

static bool continues(const struct run *run, const struct run *next)
{
	return run->open && run->op == next->op && run->file == next->file &&
	       run->io_class == next->io_class && run->bytes.end == next->bytes.start &&
	       next->bytes.end - run->bytes.start <= MAX_RUN_BYTES;
}

struct run *runs_extend(struct core *core, struct runs *runs, const struct run *next)
{
	size_t kind = next->op == PAGE_ADD ? RUN_ADD : RUN_DIRTY;
	struct run *run;

	if (next->op == PAGE_READAHEAD_SYNC || next->op == PAGE_READAHEAD_ASYNC)
		kind = RUN_READAHEAD;
	run = &runs->of[kind];
	if (continues(run, next)) {
		run->bytes.end = next->bytes.end;
		run->time.end = MAX(run->time.end, next->time.end);
		return run;
	}
	run_end(core, run);
	*run = *next;
	run->open = runs->any = true;
	run->ref = ref_new(&core->handover);
	run->ref->run = run->cause ? NULL : run;
	file_hold(run->file);
	process_hold(run->process);
	if (kind == RUN_READAHEAD)
		run_close(core, run);
	return run;
}
