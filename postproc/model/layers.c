/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * layers.c - the names of layers and hooks.
 */
#include "model/layers.h"

#include <stddef.h>

#define LAYER_NAME(id, bit, name)                                                                  \
	case LAYER_##id:                                                                           \
		return name;

const char *layer_name(uint32_t mask)
{
	switch (mask) {
		LAYER_TABLE(LAYER_NAME)
	}
	return NULL;
}

#define HOOK_NAME(id, bit, name) [HOOK_##id] = (name),

const char *hook_name(enum hook hook)
{
	static const char *const names[HOOK_COUNT] = { HOOK_TABLE(HOOK_NAME) };

	return names[hook];
}
