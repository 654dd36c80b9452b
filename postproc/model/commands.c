/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * commands.c - the opcodes and statuses that disks give in practice. Any other shows as its number.
 */
#include "model/commands.h"

#include <stdio.h>

#define NVME_STATUS_MASK 0x7ffU /* its type and code, without the hints on trying again */
#define SCSI_BUSY 0x08U
#define SCSI_TASK_SET_FULL 0x28U
#define SENSE_UNIT_ATTENTION 6U

/* A list ends with a NULL. */
struct word {
	uint32_t number;
	const char *text;
};

/* clang-format off */
static const struct word opcodes[PROTOCOL_COUNT][16] = {
	[PROTOCOL_SCSI] = {
		{ 0x08, "READ(6)" }, { 0x0a, "WRITE(6)" }, { 0x28, "READ(10)" },
		{ 0x2a, "WRITE(10)" }, { 0x35, "SYNCHRONIZE CACHE(10)" },
		{ 0x41, "WRITE SAME(10)" }, { 0x42, "UNMAP" }, { 0x88, "READ(16)" },
		{ 0x8a, "WRITE(16)" }, { 0x91, "SYNCHRONIZE CACHE(16)" },
		{ 0x93, "WRITE SAME(16)" }, { 0xa8, "READ(12)" }, { 0xaa, "WRITE(12)" },
	},
	[PROTOCOL_NVME] = {
		{ 0x00, "Flush" }, { 0x01, "Write" }, { 0x02, "Read" }, { 0x08, "Write Zeroes" },
		{ 0x09, "Dataset Management" },
	},
};

static const struct word nvme_statuses[] = {
	{ 0x001, "invalid opcode" }, { 0x002, "invalid field" }, { 0x004, "data transfer error" },
	{ 0x005, "aborted by a loss of power" }, { 0x006, "internal error" },
	{ 0x007, "aborted on request" }, { 0x008, "aborted with its queue" },
	{ 0x00b, "invalid namespace" }, { 0x020, "namespace is write protected" },
	{ 0x021, "interrupted" }, { 0x022, "transient transport error" },
	{ 0x080, "LBA out of range" }, { 0x081, "capacity exceeded" },
	{ 0x082, "namespace not ready" }, { 0x083, "reservation conflict" },
	{ 0x182, "write to a read-only range" }, { 0x280, "write fault" },
	{ 0x281, "unrecovered read error" }, { 0x282, "guard check error" },
	{ 0x283, "application tag check error" }, { 0x284, "reference tag check error" },
	{ 0x286, "access denied" }, { 0x287, "unwritten block" }, { 0x300, "internal path error" },
	{ 0x301, "path lost for good" }, { 0x302, "path inaccessible" },
	{ 0x303, "path in transition" }, { 0x360, "controller path error" },
	{ 0x370, "host path error" }, { 0x371, "aborted by the host" }, { 0 },
};

static const struct word scsi_statuses[] = {
	{ 0x02, "check condition" }, { SCSI_BUSY, "busy" }, { 0x18, "reservation conflict" },
	{ SCSI_TASK_SET_FULL, "task set full" }, { 0x40, "task aborted" }, { 0 },
};

static const struct word scsi_hosts[] = {
	{ 0x01, "no connection" }, { 0x02, "bus busy" }, { 0x03, "the adapter timed out" },
	{ 0x04, "bad target" }, { 0x05, "aborted" }, { 0x06, "parity error" },
	{ 0x07, "adapter error" }, { 0x08, "reset" }, { 0x0b, "soft error" },
	{ 0x0c, "to be retried" }, { 0x0d, "to be queued again" },
	{ 0x0e, "transport disrupted" }, { 0x0f, "transport failed" }, { 0 },
};

static const struct word sense_keys[] = {
	{ 0x0, "no sense" }, { 0x1, "recovered error" }, { 0x2, "not ready" },
	{ 0x3, "medium error" }, { 0x4, "hardware error" }, { 0x5, "illegal request" },
	{ SENSE_UNIT_ATTENTION, "unit attention" }, { 0x7, "data protect" },
	{ 0xb, "aborted command" }, { 0xe, "miscompare" }, { 0 },
};

static const struct word sense_codes[] = {
	{ 0x04, "logical unit not ready" }, { 0x0c, "write error" }, { 0x10, "protection check" },
	{ 0x11, "unrecovered read error" }, { 0x20, "invalid opcode" },
	{ 0x21, "LBA out of range" }, { 0x24, "invalid field" }, { 0x25, "no such logical unit" },
	{ 0x27, "write protected or out of space" }, { 0x29, "power on or reset" },
	{ 0x2a, "parameters changed" }, { 0x3a, "no medium" }, { 0x44, "internal target failure" },
	{ 0x47, "parity or CRC error" }, { 0x4b, "data phase error" },
	{ 0x5d, "failure predicted" }, { 0 },
};
/* clang-format on */

static const char *look_up(const struct word *words, uint32_t number, const char *otherwise)
{
	while (words->text && words->number != number)
		words++;
	return words->text ? words->text : otherwise;
}

bool command_is_routine(const struct command_result *command)
{
	return command->protocol == PROTOCOL_SCSI &&
	       (command->status == SCSI_BUSY || command->status == SCSI_TASK_SET_FULL ||
		command->sense >> 16 == SENSE_UNIT_ATTENTION);
}

const char *protocol_name(enum protocol protocol)
{
	return protocol == PROTOCOL_SCSI ? "scsi" : "nvme";
}

#define FORMAT(out, ...) (snprintf((out).text, sizeof((out).text), __VA_ARGS__), (out))

struct command_text command_name(const struct command_result *command)
{
	const char *name = look_up(opcodes[command->protocol], command->opcode, NULL);
	struct command_text out;

	return name ? FORMAT(out, "%s", name) : FORMAT(out, "opcode %#04x", command->opcode);
}

struct command_text command_answer(const struct command_result *command)
{
	uint32_t status = command->status, sense = command->sense;
	const char *code = look_up(sense_codes, sense >> 8 & 0xff, "");
	struct command_text out;

	if (!status)
		return FORMAT(out, "%s", command->timed_out ? "timed out" : "success");
	if (command->protocol == PROTOCOL_NVME)
		return FORMAT(out, "%s (status %#x)",
			      look_up(nvme_statuses, status & NVME_STATUS_MASK, "error"),
			      status & NVME_STATUS_MASK);
	if (sense)
		return FORMAT(out, "%s%s%s (sense %x/%02x/%02x)",
			      look_up(sense_keys, sense >> 16, "error"), *code ? ", " : "", code,
			      sense >> 16, sense >> 8 & 0xff, sense & 0xff);
	if (status >> 16)
		return FORMAT(out, "%s (host byte %#04x)",
			      look_up(scsi_hosts, status >> 16, "error"), status >> 16);
	return FORMAT(out, "%s (status %#04x)", look_up(scsi_statuses, status, "error"), status);
}
