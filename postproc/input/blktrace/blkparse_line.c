/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blkparse_line.c - the grammar of a line.
 *
 *   DEVICE CPU SEQUENCE SECONDS.NANOSECONDS PID ACTION FLAGS DETAILS
 *
 * The details depend on the action, and only their form tells a passthrough command.
 */
#include "input/blktrace/blkparse_line.h"

#include "base/device_number.h"

#define SECOND_NS 1000000000ULL
#define WRAPPED_SECONDS 1000000000U /* no trace lasts for 31 years */

/* Once something is not as expected it stays failed, so that only the end needs a check. */
struct scan {
	const uint8_t *at, *end;
	bool failed;
};

static bool is_blank(uint8_t c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

/* Returns the next character that is not blank, or 0 at the end. */
static inline uint8_t peek(struct scan *s)
{
	while (s->at < s->end && is_blank(*s->at))
		s->at++;
	return s->at < s->end ? *s->at : 0;
}

static bool skip(struct scan *s, uint8_t c)
{
	if (peek(s) != c)
		return false;
	s->at++;
	return true;
}

static void expect(struct scan *s, uint8_t c)
{
	s->failed |= !skip(s, c);
}

static inline uint64_t number(struct scan *s, uint64_t most)
{
	uint64_t value = 0;

	s->failed |= !g_ascii_isdigit(peek(s));
	for (; s->at < s->end && g_ascii_isdigit(*s->at); s->at++)
		s->failed |= __builtin_mul_overflow(value, 10, &value) ||
			     __builtin_add_overflow(value, *s->at - '0', &value);
	s->failed |= value > most;
	return value;
}

/* blkparse prints some unsigned fields as int. */
static uint32_t signed_number(struct scan *s)
{
	bool negative = skip(s, '-');
	uint32_t value = number(s, UINT32_MAX);

	return negative ? 0 - value : value;
}

static uint32_t device(struct scan *s)
{
	uint32_t major = number(s, DEV_MAJOR(UINT32_MAX));

	expect(s, ',');
	return DEV_OF(major, number(s, DEV_MINOR(UINT32_MAX)));
}

static struct scan word(struct scan *s)
{
	s->failed |= !peek(s);

	const uint8_t *start = s->at;

	while (s->at < s->end && !is_blank(*s->at))
		s->at++;
	return (struct scan){ start, s->at, false };
}

/*
 * A time before blkparse's zero wraps at 2^64 ns, and its seconds are then cut to 32 bits: a
 * nanosecond too early reads 1266874889.709551615.
 */
static void read_time(struct scan *s, struct blk_record *r)
{
	bool negative = skip(s, '-');
	uint64_t seconds = number(s, UINT64_MAX);

	expect(s, '.');

	const uint8_t *digits = s->at;
	uint64_t ns = number(s, SECOND_NS - 1);

	s->failed |= s->at - digits != 9;
	r->wrapped = negative || seconds >= WRAPPED_SECONDS;
	if (r->wrapped)
		seconds = 4ULL << 32 | (uint32_t)(negative ? 0 - seconds : seconds);
	r->time_ns = BLKPARSE_ZERO_NS + seconds * SECOND_NS + ns;
	if (r->wrapped && r->time_ns >= BLKPARSE_ZERO_NS)
		r->time_ns = 0;
}

/* An F before the direction is a flush, and one after it is FUA. B is the flush of old kernels. */
static uint64_t read_flags(struct scan *s)
{
	static const uint64_t directions[UINT8_MAX + 1] = {
		['R'] = BLK_READ, ['N'] = BLK_READ, ['W'] = BLK_WRITE, ['D'] = BLK_DISCARD
	};
	static const uint64_t modifiers[UINT8_MAX + 1] = { ['F'] = BLK_FUA,
							   ['A'] = BLK_AHEAD,
							   ['B'] = BLK_FLUSH,
							   ['S'] = BLK_SYNC,
							   ['M'] = BLK_META };
	struct scan flags = word(s);
	uint64_t action = skip(&flags, 'F') ? BLK_FLUSH : 0;

	s->failed |= !directions[peek(&flags)];
	if (s->failed)
		return 0;
	for (action |= directions[*flags.at++]; flags.at < flags.end; flags.at++) {
		action |= modifiers[*flags.at];
		s->failed |= !modifiers[*flags.at];
	}
	return action;
}

/* SECTOR + SECTORS, of which an empty request lacks the second or both. Returns if it has both. */
static bool read_extent(struct scan *s, struct blk_record *r)
{
	r->sector = number(s, UINT64_MAX);
	if (!skip(s, '+'))
		return false;
	r->bytes = number(s, UINT32_MAX / SECTOR_BYTES) * SECTOR_BYTES;
	return true;
}

/* A command's bytes, or the elapsed time that blkparse -t adds. */
static void skip_parentheses(struct scan *s)
{
	if (!skip(s, '('))
		return;
	while (s->at < s->end && *s->at != ')')
		s->at++;
	expect(s, ')');
}

/* It is last on its line, and may itself hold blanks and brackets. */
static void read_comm(struct scan *s, struct blkparse_line *out)
{
	expect(s, '[');
	s->failed |= s->at == s->end || s->end[-1] != ']';
	if (s->failed)
		return;
	memcpy(out->comm, s->at, MIN((size_t)(s->end - 1 - s->at), sizeof(out->comm) - 1));
	if (!strcmp(out->comm, "(null)") || !strcmp(out->comm, "unknown"))
		out->comm[0] = 0; /* blkparse had no name */
	s->at = s->end;
}

/* A passthrough command has a count of bytes where others have an extent. */
static void read_submission(struct scan *s, struct blkparse_line *out)
{
	if (g_ascii_isdigit(peek(s)) && !read_extent(s, &out->record))
		out->record.action |= BLK_PASSTHROUGH;
	skip_parentheses(s);
	read_comm(s, out);
}

static void read_completion(struct scan *s, struct blkparse_line *out)
{
	if (g_ascii_isdigit(peek(s)))
		read_extent(s, &out->record);
	else
		out->record.action |= BLK_PASSTHROUGH;
	skip_parentheses(s);
	expect(s, '[');
	out->record.error = signed_number(s);
	expect(s, ']');
}

/* The sector at which the rest starts is cut to 32 bits. */
static void read_split(struct scan *s, struct blkparse_line *out)
{
	struct blk_record *r = &out->record;

	r->sector = number(s, UINT64_MAX);
	expect(s, '/');

	uint32_t sectors = number(s, UINT64_MAX) - r->sector;

	r->bytes = sectors <= UINT32_MAX / SECTOR_BYTES ? sectors * SECTOR_BYTES : 0;
	read_comm(s, out);
}

static void read_remap(struct scan *s, struct blkparse_line *out)
{
	s->failed |= !read_extent(s, &out->record);
	expect(s, '<');
	expect(s, '-');
	expect(s, '(');

	uint32_t from = GUINT32_TO_BE(device(s));

	expect(s, ')');

	uint64_t sector = GUINT64_TO_BE(number(s, UINT64_MAX));

	memcpy(out->remap, &from, sizeof(from));
	memcpy(out->remap + 8, &sector, sizeof(sector));
	out->record.payload = out->remap;
	out->record.payload_bytes = sizeof(out->remap);
}

static void read_unplug(struct scan *s, struct blkparse_line *out)
{
	while (s->at < s->end && (g_ascii_isdigit(s->end[-1]) || is_blank(s->end[-1])))
		s->end--;
	read_comm(s, out);
}

/* By the action's first letter: UT, an unplug by the timer, needs no row of its own. */
static const struct action {
	enum blk_code code;
	void (*read)(struct scan *s, struct blkparse_line *out);
} actions['Z' + 1] = {
	['A'] = { BLK_CODE_REMAP, read_remap },
	['B'] = { BLK_CODE_BOUNCE, read_submission },
	['C'] = { BLK_CODE_COMPLETE, read_completion },
	['D'] = { BLK_CODE_ISSUE, read_submission },
	['F'] = { BLK_CODE_FRONT_MERGE, read_submission },
	['G'] = { BLK_CODE_GET, read_submission },
	['I'] = { BLK_CODE_INSERT, read_submission },
	['M'] = { BLK_CODE_BACK_MERGE, read_submission },
	['P'] = { BLK_CODE_PLUG, read_comm },
	['Q'] = { BLK_CODE_QUEUE, read_submission },
	['R'] = { BLK_CODE_REQUEUE, read_completion },
	['S'] = { BLK_CODE_SLEEP, read_submission },
	['U'] = { BLK_CODE_UNPLUG, read_unplug },
	['X'] = { BLK_CODE_SPLIT, read_split },
};

/* Leaves out a mail's quote marks, and the blanks at both ends. */
static struct scan trim(const uint8_t *at, const uint8_t *end)
{
	struct scan s = { at, end, false };

	/*
	 * "Input file ... added" goes through another buffer than the events, so with many files
	 * the first event follows a part of such a line. Its major number has three columns.
	 */
	const uint8_t *comma = at < end && *at == 'I' ? memchr(at, ',', end - at) : NULL;

	if (comma && comma - at > 3 && !memcmp(at, "Input file ", MIN(comma - at - 3, 11)))
		s.at = comma - 3;
	while (skip(&s, '>'))
		;
	while (s.at < s.end && is_blank(s.end[-1]))
		s.end--;
	return s;
}

enum line_kind blkparse_line_read(const uint8_t *at, const uint8_t *end, struct blkparse_line *out)
{
	struct scan s = trim(at, end);
	struct blk_record *r = &out->record;

	*out = (struct blkparse_line){ .record.dev = device(&s) };
	if (s.failed || (s.at < s.end && !is_blank(*s.at)))
		return LINE_OTHER;
	r->cpu = number(&s, MAX_CPUS - 1);
	r->sequence = signed_number(&s);
	read_time(&s, r);
	r->pid = number(&s, UINT32_MAX);

	struct scan name = word(&s);
	uint8_t letter = peek(&name);

	if (!s.failed && letter == 'm')
		return LINE_MESSAGE;
	if (s.failed || !g_ascii_isupper(letter) || name.end - name.at > 2)
		return LINE_MALFORMED;
	if (!actions[letter].read)
		return LINE_EVENT; /* of code 0, which is counted as unknown */
	r->action = actions[letter].code | read_flags(&s);
	actions[letter].read(&s, out);
	return s.failed || s.at < s.end ? LINE_MALFORMED : LINE_EVENT;
}
