/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * page_reads.h - for whom a thread has pages of a file fetched, from a disk or from a server.
 */
#ifndef JOIN_TASK_PAGE_READS_H
#define JOIN_TASK_PAGE_READS_H

#include "join/task/task.h"

struct page_read {
	struct call_state *call; /* the call or fault that causes it; or NULL */
	struct runs *runs;       /* of the pages that it fills */
	const struct process *process;
	enum io_class io_class;
	struct extent asked; /* of its bytes. The rest is read ahead, and noted as unread. */
};

struct page_read page_read_begin(struct tasks *t, struct task *task, const struct file *file,
				 struct extent bytes);

/* Of a call that caused a read of this file, what waits for it: the call, or its latest fault. */
static inline struct call_state *page_read_waiter(struct call_state *call, const struct file *file)
{
	return call->fault && call->fault->op.file == file ? call->fault : call;
}

#endif
