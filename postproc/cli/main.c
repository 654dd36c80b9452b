/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * main.c - choose the command, parse its options, and turn its result into an exit status.
 */
#include "config.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/command.h"
#include "cli/data_options.h"
#include "cli/group_options.h"
#include "cli/message.h"

/* The first is the default. */
static const struct command *const commands[] = {
	&convert_command, &summary_command, &report_command, &explain_command,
	&top_command,     &diff_command,    &dump_command,   &export_command,
	&pack_command,    &check_command,   &replay_command, &merge_command,
};

struct main_settings {
	bool help, version;
};

static const struct option_spec main_options[] = {
	{ "help", 'h', NULL, option_flag, offsetof(struct main_settings, help), "show this help" },
	{ "version", 'V', NULL, option_flag, offsetof(struct main_settings, version),
	  "show the version" },
	{ 0 },
};

/* One run of the program. */
struct program {
	const struct command *command;
	bool named; /* the user gave the command's name */
	struct main_settings main;
	struct pipeline_settings pipeline;
	struct data_options data;
	struct naming naming;
	struct option_set sets[6];
	struct invocation invocation;
};

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i];
	return NULL;
}

static void print_help(const struct program *p)
{
	const struct command *command = p->command;

	if (p->named) {
		printf("Usage: stap2chakra %s [OPTION]... %s\n%c%s.\n", command->name,
		       command->operands, g_ascii_toupper(command->purpose[0]),
		       command->purpose + 1);
	} else {
		puts("Usage: stap2chakra [COMMAND] [OPTION]... CAPTURE...\n"
		     "Say which call caused each disk I/O in a capture, and where its time went.\n"
		     "A CAPTURE is a file or directory from iotrace.stp or blktrace, or - for\n"
		     "standard input.\n\nCommands:");
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
			printf("  %-9s %s%s\n", commands[i]->name, commands[i]->purpose,
			       i ? "" : " (the default)");
	}
	options_help(p->sets, ARRAY_SIZE(p->sets), stdout);
	puts(p->named ? "\nThe manual is stap2chakra(1)."
		      : "\n'stap2chakra COMMAND --help' lists a command's options. The manual is "
			"stap2chakra(1).");
}

static int run_command(struct program *p, struct error *err)
{
	struct invocation *inv = &p->invocation;
	const struct filter_settings *filter = &p->pipeline.filter;

	if (!inv->operand_count)
		return usage_error(err, "%s needs %s", p->command->name, p->command->operands);
	/* A mistyped command would otherwise be reported as a missing file. */
	if (!p->named && inv->operand_count > 1 && !strpbrk(inv->operands[0], "./-") &&
	    access(inv->operands[0], F_OK) < 0 && access(inv->operands[1], F_OK) == 0)
		return usage_error(err, "%s: no such command or file", inv->operands[0]);
	if (filter->to_ns <= filter->from_ns)
		return usage_error(err, "--to must be later than --from");
	if (naming_rewriter(&p->naming, &inv->rewriter, err) < 0)
		return -1;
	if (!p->command->reads_captures)
		return p->command->run(inv, err);

	bool operators = p->command->needs_operators && p->command->needs_operators(inv->settings);
	int result = data_options_load(&p->data, operators, err);

	if (result != 0)
		return result;
	inv->pipeline = pipeline_new(&p->pipeline, inv->operands, inv->operand_count);
	if (p->data.kineto)
		pipeline_protect(inv->pipeline, p->data.kineto);
	if (p->naming.key_path)
		pipeline_protect(inv->pipeline, p->naming.key_path);
	if (inv->rewriter)
		pipeline_rewrite(inv->pipeline, *inv->rewriter);
	result = p->command->run(inv, err);
	if (result == 0)
		result = pipeline_commit(inv->pipeline, err);
	fflush(stdout); /* warnings come last */
	if (result == 0 && !pipeline_warn(inv->pipeline) && p->pipeline.strict)
		result = STATUS_LOSS;
	pipeline_free(inv->pipeline);
	return result;
}

static int run(struct program *p, int argc, char **argv, struct error *err)
{
	int first = options_parse(p->sets, ARRAY_SIZE(p->sets), argc, argv, err);

	if (first < 0)
		return STATUS_USAGE;
	if (p->main.help) {
		print_help(p);
		return 0;
	}
	if (p->main.version) {
		puts(PACKAGE_STRING);
		return 0;
	}
	if (naming_expand(&p->naming, p->sets, ARRAY_SIZE(p->sets), argv + first, argc - first,
			  err) < 0)
		return STATUS_USAGE;
	p->invocation.rank = MAX(p->naming.rank, 0);
	p->invocation.data = &p->data;
	if (grouping_is_given(&p->pipeline.grouping))
		p->invocation.grouping = &p->pipeline.grouping;
	p->invocation.operands = argv + first;
	p->invocation.operand_count = argc - first;
	return run_command(p, err);
}

static void prepare(struct program *p, const char *first_word)
{
	const struct command *command = first_word ? find_command(first_word) : NULL;

	p->named = command != NULL;
	p->command = command = command ? command : commands[0];
	p->pipeline.filter.to_ns = TIME_UNKNOWN;
	p->pipeline.jobs = pipeline_default_jobs();
	p->naming.rank = NO_RANK;

	void *settings = xcalloc(1, command->settings_size + 1);

	if (command->defaults)
		memcpy(settings, command->defaults, command->settings_size);
	p->invocation.settings = settings;
	p->sets[0] = (struct option_set){ p->named ? "Options" : "Options of convert",
					  command->options, settings };
	p->sets[1] = (struct option_set){ "Reading a capture",
					  command->reads_captures ? pipeline_options : NULL,
					  &p->pipeline };
	p->sets[2] = (struct option_set){ "Groups", command->has_groups ? group_options : NULL,
					  &p->pipeline.grouping };
	p->sets[3] =
		(struct option_set){ "Data operations",
				     command->has_data_ops ? data_option_specs : NULL, &p->data };
	p->sets[4] = (struct option_set){ "Names", naming_options, &p->naming };
	p->sets[5] = (struct option_set){ "General", main_options, &p->main };
}

/* A closed pipe ends the program quietly, as usual, but only once no temporary file is left. */
static void hold_sigpipe(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	sigprocmask(how, &set, NULL);
}

int main(int argc, char **argv)
{
	struct program p = { 0 };
	struct error err = { "" };

	signal(SIGXFSZ, SIG_IGN); /* the write fails instead, as on a full disk */
	hold_sigpipe(SIG_BLOCK);
	prepare(&p, argc > 1 ? argv[1] : NULL);

	int result = run(&p, argc - p.named, argv + p.named, &err);

	if (result >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		result = error_set(&err, "standard output: %s", strerror(errno));
	hold_sigpipe(SIG_UNBLOCK);
	if (result < 0)
		message("%s", err.text);
	if (result == STATUS_USAGE)
		message("%s (try 'stap2chakra %s%s--help')", err.text,
			p.named ? p.command->name : "", p.named ? " " : "");
	options_release(p.sets, ARRAY_SIZE(p.sets));
	pipeline_settings_clear(&p.pipeline);
	data_options_clear(&p.data);
	naming_clear(&p.naming);
	free(p.invocation.settings);
	return result < 0 ? STATUS_FAILED : result;
}
