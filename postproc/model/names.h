/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * names.h - what outputs call the values of event.h's enums.
 */
#ifndef MODEL_NAMES_H
#define MODEL_NAMES_H

#include "model/event.h"

/* As strace spells it. */
const char *call_name(enum call call);
const char *io_op_name(enum io_op op);
const char *page_op_name(enum page_op op);
const char *hook_name(enum hook hook);

/* Returns NULL for a bit that is no layer. */
const char *layer_name(uint32_t bit);

#endif
