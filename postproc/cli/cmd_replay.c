/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_replay.c - the replay command: make a timed graph's calls on other storage.
 */
#include "cli/command.h"
#include "cli/message.h"
#include "replay/outcome.h"

struct settings {
	const char *root;
	bool no_wait;
};

static const struct option_spec options[] = {
	{ "root", 0, "DIR", option_path, offsetof(struct settings, root),
	  "work in this new or empty directory, on the storage to try" },
	{ "no-wait", 0, NULL, option_flag, offsetof(struct settings, no_wait),
	  "leave out the pauses between calls" },
	{ 0 },
};

static void show(void *progress, const char *work, uint64_t done, uint64_t total)
{
	if (progress_is_due(progress))
		progress_show(progress, (double)done / (double)MAX(total, 1), work);
}

static int replay(const struct invocation *inv, struct plan *plan, struct error *err)
{
	const struct settings *settings = inv->settings;
	uint64_t rank = inv->rank ? (uint64_t)inv->rank : plan->rank;
	struct progress progress = { 0 };
	struct watcher watcher = { &progress, show };
	struct root root = { 0 };
	struct replayed replayed;
	struct player *player;
	int result = player_open(&player, plan, !settings->no_wait, err);

	progress_start(&progress);
	if (result < 0)
		error_wrap(err, "%s", inv->operands[0]);
	else if (root_claim(&root, settings->root, rank, &plan->needs, err) < 0 ||
		 root_fill(&root, plan, watcher, err) < 0 ||
		 player_run(player, &root, watcher, &replayed, err) < 0)
		result = -1;
	progress_end(&progress);
	if (result == 0)
		outcome_print(stdout, plan, &root, &replayed, !settings->no_wait);
	player_free(player);
	root_close(&root);
	return result;
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	struct plan *plan;

	if (inv->operand_count > 1)
		return usage_error(err, "replay takes one graph; %%r in its name is the rank");
	if (!settings->root)
		return usage_error(err, "replay needs --root DIR");
	if (inv->rewriter)
		return usage_error(err,
				   "replay shows a graph's names as they are; give --anonymize "
				   "to convert");
	if (plan_read(&plan, inv->operands[0], err) < 0)
		return -1;

	int result = replay(inv, plan, err);

	plan_free(plan);
	return result;
}

const struct command replay_command = {
	.name = "replay",
	.operands = "FILE.et",
	.purpose = "make a timed graph's calls on other storage, and compare the times",
	.options = options,
	.settings_size = sizeof(struct settings),
	.run = run,
};
