/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op_json.h - the parts of an operation that have one form in every JSON output.
 */
#ifndef SUMMARY_OP_JSON_H
#define SUMMARY_OP_JSON_H

#include "base/json_writer.h"
#include "model/op.h"

/* Each writes members of the object that is open. The process may be NULL. */
void op_json_process(struct json_writer *w, const struct process *process);
void op_json_breakdown(struct json_writer *w, const uint64_t *breakdown_ns);
void op_json_waits(struct json_writer *w, const struct op_call *call, uint32_t known_reasons);

#endif
