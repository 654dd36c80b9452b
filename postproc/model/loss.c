/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * loss.c - the rows of the table of loss counters, and words for their counts.
 */
#include "model/loss.h"

#include "base/text.h"

#define HARMFUL(what, how) .harms = true, .noun = (what), .fate = (how)
#define HARMLESS .harms = false
#define LOSS_INFO(id, key, ...) [LOSS_##id] = { .name = (key), __VA_ARGS__ },

static const struct {
	const char *name;
	bool harms;
	const char *noun, *fate;
	uint32_t unknown_with; /* enum input_lack */
} counters[] = { LOSS_TABLE(LOSS_INFO) };

bool loss_harms(enum loss_counter counter)
{
	return counters[counter].harms;
}

bool loss_known(enum loss_counter counter, const struct capture_info *info)
{
	return !(info->lacks & counters[counter].unknown_with);
}

bool loss_complete(const struct loss *loss)
{
	for (int i = 0; i < LOSS_COUNT; i++)
		if (loss->counts[i] && counters[i].harms)
			return false;
	return true;
}

const char *loss_name(enum loss_counter counter)
{
	return counters[counter].name;
}

void loss_describe(const struct loss *loss, GString *out)
{
	const char *separator = "";

	for (int i = 0; i < LOSS_COUNT; i++) {
		uint64_t count = loss->counts[i];

		if (!count || !counters[i].harms)
			continue;
		g_string_append(out, separator);
		if (counters[i].noun)
			g_string_append_printf(out, "%s %s%s ", text_count(count).text,
					       counters[i].noun, count == 1 ? "" : "s");
		g_string_append(out, counters[i].fate);
		separator = ", ";
	}
}
