/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * device.h - a block device, as operations name it, and the stages of a request on it.
 */
#ifndef MODEL_DEVICE_H
#define MODEL_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

enum stage {
	STAGE_QUEUE,
	STAGE_GET,
	STAGE_INSERT,
	STAGE_ISSUE,
	STAGE_COMPLETE,
	STAGE_COUNT
};

#define STAGE_LETTERS "QGIDC" /* as blktrace has them */

struct device {
	uint32_t dev;
	uint32_t index; /* from 0, in order of appearance */
	char name[36];  /* "MAJOR,MINOR" until the capture names it */
	bool stacked;   /* it passes its I/O on, so its bytes are counted again further down */
	uint64_t events[STAGE_COUNT]; /* so far, whoever caused them */
};

#endif
