/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * alloc.c - allocation wrappers.
 */
#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *xchecked(void *memory)
{
	if (!memory) {
		(void)fputs("stap2chakra: out of memory\n", stderr);
		exit(1);
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return xchecked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return xchecked(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return xchecked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return xchecked(strdup(text));
}
