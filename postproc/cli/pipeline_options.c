/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pipeline_options.c - the table of those options, and the parsers that are theirs alone.
 */
#include "cli/pipeline_options.h"

#include <pwd.h>
#include <sched.h>
#include <string.h>

#define MAX_JOBS 64U
#define MAX_DEFAULT_JOBS 8

#define FIELD(member) offsetof(struct pipeline_settings, member)

static int parse_user(const char *value, void *field, struct error *err)
{
	struct pipeline_settings *settings = field;
	const struct passwd *user = value[strspn(value, "0123456789,")] ? getpwnam(value) : NULL;
	g_autofree char *uid = user ? g_strdup_printf("%u", user->pw_uid) : NULL;

	if (user && user->pw_uid && !settings->user_name)
		settings->user_name = value;
	if (option_numbers(user ? uid : value, &settings->filter.uids, err) < 0)
		return error_set(err, "expected a user's number, or a name that this host knows");
	return 0;
}

static int parse_jobs(const char *value, void *field, struct error *err)
{
	if (!g_ascii_string_to_unsigned(value, 10, 1, MAX_JOBS, field, NULL))
		return error_set(err, "expected a number from 1 to %u", MAX_JOBS);
	return 0;
}

uint64_t pipeline_default_jobs(void)
{
	cpu_set_t cpus;

	/* It fails on a host with more CPUs than the set holds. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) < 0
		       ? MAX_DEFAULT_JOBS
		       : MIN(CPU_COUNT(&cpus), MAX_DEFAULT_JOBS);
}

void pipeline_settings_clear(struct pipeline_settings *settings)
{
	g_clear_pointer(&settings->filter.uids, g_array_unref);
	g_clear_pointer(&settings->grouping.named, g_ptr_array_unref);
}

const struct option_spec pipeline_options[] = {
	{ "pid", 0, "PID", option_numbers, FIELD(filter.pids),
	  "keep this process and its descendants" },
	{ "comm", 0, "GLOB", option_texts, FIELD(filter.comms), "keep processes with this name" },
	{ "thread", 0, "GLOB", option_texts, FIELD(filter.threads), "keep threads with this name" },
	{ "user", 0, "USER", parse_user, 0, "keep this user's threads" },
	{ "cgroup", 0, "GLOB", option_texts, FIELD(filter.cgroups),
	  "keep this cgroup and those below it, or this unit or container" },
	{ "path", 0, "GLOB", option_texts, FIELD(filter.paths),
	  "keep these files, or those in this directory" },
	{ "mount", 0, "GLOB", option_texts, FIELD(filter.mounts),
	  "keep the file system that is mounted here" },
	{ "device", 0, "DEVICE", option_texts, FIELD(filter.devices),
	  "keep this device, by name or as MAJOR,MINOR" },
	{ "from", 0, "TIME", option_duration, FIELD(filter.from_ns),
	  "keep what ends this long into the capture or later" },
	{ "to", 0, "TIME", option_duration, FIELD(filter.to_ns),
	  "keep what ends before this time" },
	{ "strict", 0, NULL, option_flag, FIELD(strict),
	  "read it all, and exit with status 3 on loss or damage" },
	{ "jobs", 'j', "N", parse_jobs, FIELD(jobs), "use this many cores (all, up to 8)" },
	{ 0 },
};
