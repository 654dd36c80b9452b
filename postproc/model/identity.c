/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * identity.c - the names that service managers, container runtimes and servers use, as patterns.
 */
#include "model/identity.h"

#include <glib.h>
#include <string.h>

#include "base/alloc.h"

#define ID "([0-9a-f]{12})[0-9a-f]{52}"
#define END "(?:/|$)"

/* The name is the prefix and the pattern's first group. The first rule that matches gives it. */
struct rule {
	const char *prefix, *pattern;
};

/* clang-format off */
#define SLURM_RULES \
	{ "slurm-job-", "/slurm[^/]*/uid_\\d+/job_(\\d+)" END }, \
	{ "slurm-job-", "slurmstepd\\.scope/(?!system" END ")(?:job_)?([^/]+)" }

static const struct rule units[] = {
	SLURM_RULES,
	{ "pod-", "kubepods.*[/-]pod([0-9a-f_-]{32,36})(?:\\.slice|/|$)" },
	/* Below any other unit, the names are that unit's own affair. */
	{ "", "/user@\\d+\\.service(?:/[^/]+\\.slice)*/([^/]+\\.(?:service|scope))" END },
	{ "", "(?:^|/)([^/]+\\.(?:service|scope|socket|mount|swap))" END },
};

/* The innermost, where they nest. conmon watches a container from outside. */
static const struct rule containers[] = {
	{ "", ".*(?:/|(?<!conmon)[:-])" ID "(?:\\.scope)?" END },
	{ "", "/lxc(?:\\.payload\\.|/)([^/]+)" },
	SLURM_RULES,
};

/* A few plain words are a role. Otherwise the rest is a client and a state, which change. */
static const struct rule roles[] = {
	{ "", "^((?:[^ :]+: )+[a-z]+(?: [a-z]+){0,2})$" },
	{ "", "^((?:[^ :]+: )+[^ ]+)" },
};
/* clang-format on */

/* Patterns are compiled when they are first wanted, and kept. */
static char *apply(const struct rule *rules, GRegex **compiled, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++) {
		g_autoptr(GMatchInfo) match = NULL;

		if (!compiled[i])
			compiled[i] = g_regex_new(rules[i].pattern, G_REGEX_RAW, 0, NULL);
		if (!g_regex_match(compiled[i], text, 0, &match))
			continue;

		g_autofree char *name = g_match_info_fetch(match, 1);

		return g_strconcat(rules[i].prefix, name, NULL);
	}
	return NULL;
}

char *identity_unit(const char *cgroup_path)
{
	static GRegex *compiled[ARRAY_SIZE(units)];
	char *unit = apply(units, compiled, ARRAY_SIZE(units), cgroup_path);

	/* systemd's names cannot have a pod's dashes, which mean nesting there. */
	return unit && g_str_has_prefix(unit, "pod-") && !strchr(unit, '.')
		       ? g_strdelimit(unit, "_", '-')
		       : unit;
}

char *identity_container(const char *cgroup_path)
{
	static GRegex *compiled[ARRAY_SIZE(containers)];

	return apply(containers, compiled, ARRAY_SIZE(containers), cgroup_path);
}

char *identity_role(const char *title)
{
	static GRegex *compiled[ARRAY_SIZE(roles)];

	return apply(roles, compiled, ARRAY_SIZE(roles), title);
}
