/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * commands.h - the commands of SCSI and NVMe, and the words for what their devices answer.
 */
#ifndef MODEL_COMMANDS_H
#define MODEL_COMMANDS_H

#include <stdbool.h>
#include <stdint.h>

/* The numbers are part of the capture format. */
enum protocol {
	PROTOCOL_SCSI,
	PROTOCOL_NVME,
	PROTOCOL_COUNT
};

struct command_result {
	enum protocol protocol;
	uint32_t opcode;
	uint32_t queue;  /* the hardware queue, from 0 */
	uint32_t status; /* NVMe's; or SCSI's, with the host adapter's code 16 bits up */
	uint32_t sense;  /* SCSI's key, additional code and qualifier, a byte each */
	bool timed_out;  /* it had no answer, and so no status */
};

struct command_text {
	char text[160];
};

static inline bool command_failed(const struct command_result *command)
{
	return command->status || command->timed_out;
}

/* Whether a device that is in good health may answer so, to have the command sent again. */
bool command_is_routine(const struct command_result *command);

const char *protocol_name(enum protocol protocol);

struct command_text command_name(const struct command_result *command); /* "READ(10)" */

/* "medium error, unrecovered read error (sense 3/11/00)", "timed out" or "success". */
struct command_text command_answer(const struct command_result *command);

#endif
