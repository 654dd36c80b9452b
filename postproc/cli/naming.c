/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * naming.c - find the rank, put it and the host into file names, and set up --anonymize.
 */
#include "cli/naming.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/alloc.h"

#define RANK_LIMIT INT32_MAX

/* An MPI launcher inside a Slurm job passes on Slurm's rank of its own daemon, so MPI's is first.
 */
static int rank_from_launcher(int64_t *rank, struct error *err)
{
	static const char *const names[] = { "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
					     "SLURM_PROCID" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *value = getenv(names[i]);

		if (!value || !*value)
			continue;
		if (!g_ascii_string_to_signed(value, 10, 0, RANK_LIMIT, rank, NULL))
			return error_set(err, "%s is '%s', which is not a rank", names[i], value);
		return 0;
	}
	return error_set(err, "there is no rank in %s, %s, %s or %s", names[0], names[1], names[2],
			 names[3]);
}

static int parse_rank(const char *value, void *field, struct error *err)
{
	if (strcmp(value, "auto") == 0)
		return rank_from_launcher(field, err);
	if (!g_ascii_string_to_signed(value, 10, 0, RANK_LIMIT, field, NULL))
		return error_set(err, "expected 'auto' or a number from 0 to %d", RANK_LIMIT);
	return 0;
}

int option_path(const char *value, void *field, struct error *err)
{
	return option_text(value, field, err);
}

const struct option_spec naming_options[] = {
	{ "rank", 0, "N|auto", parse_rank, offsetof(struct naming, rank),
	  "this host's rank, or take it from Slurm, Open MPI or PMI" },
	{ "anonymize", 0, NULL, option_flag, offsetof(struct naming, anonymize),
	  "replace paths, host and thread names with keyed hashes" },
	{ "anonymize-key", 0, "FILE", option_text, offsetof(struct naming, key_path),
	  "the same, with this key and not a random one" },
	{ 0 },
};

/* A file that exists under a name with a percent sign in it is taken to be what was meant. */
static int expand(struct naming *n, char **name, struct error *err)
{
	if (!*name || !strchr(*name, '%') || access(*name, F_OK) == 0)
		return 0;

	g_autoptr(GString) out = g_string_new(NULL);
	struct utsname host;

	uname(&host);
	for (const char *at = *name; *at; at++) {
		if (at[0] != '%' || !at[1] || !strchr("rh%", at[1]) || *++at == '%')
			g_string_append_c(out, *at);
		else if (*at == 'h')
			g_string_append(out, host.nodename);
		else if (n->rank == NO_RANK && rank_from_launcher(&n->rank, err) < 0)
			return error_wrap(err, "%s: %%r needs --rank", *name);
		else
			g_string_append_printf(out, "%" PRId64, n->rank);
	}
	*name = g_strdup(out->str);
	g_ptr_array_add(n->expansions, *name);
	return 0;
}

int naming_expand(struct naming *n, const struct option_set *sets, size_t set_count,
		  char **operands, size_t operand_count, struct error *err)
{
	n->expansions = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < operand_count; i++)
		if (expand(n, &operands[i], err) < 0)
			return -1;
	for (const struct option_set *set = sets; set < sets + set_count; set++)
		for (const struct option_spec *spec = set->specs; spec && spec->name; spec++)
			if (spec->parse == option_path &&
			    expand(n, (char **)((char *)set->settings + spec->offset), err) < 0)
				return -1;
	return 0;
}

int naming_rewriter(struct naming *n, const struct rewriter **out, struct error *err)
{
	*out = NULL;
	if (!n->anonymize && !n->key_path)
		return 0;
	if (anonymizer_open(&n->anonymizer, n->key_path, err) < 0)
		return -1;
	n->rewriter = anonymizer_rewriter(n->anonymizer);
	*out = &n->rewriter;
	return 0;
}

void naming_clear(struct naming *n)
{
	g_clear_pointer(&n->expansions, g_ptr_array_unref);
	g_clear_pointer(&n->anonymizer, anonymizer_free);
}
