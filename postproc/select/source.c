/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * source.c - the capture that a consumer is being fed.
 */
#include "select/source.h"

#include "select/filter.h"

struct loss source_loss(const struct source *source)
{
	struct loss loss = source->whole_loss ? *source->whole_loss : *source->input_loss;
	const struct loss *joins =
		source->whole_loss ? &(struct loss){ 0 } : join_loss(source->join);

	for (int i = 0; i < LOSS_COUNT; i++)
		loss.counts[i] += joins->counts[i];
	for (int i = 0; i < CAP_COUNT; i++)
		loss.caps[i] += joins->caps[i] + source->consumers_loss->caps[i];
	return loss;
}

bool source_is_past(const struct source *source, uint64_t time_ns, unsigned also)
{
	return source->now_ns >= time_ns && join_oldest_ns(source->join, also) >= time_ns;
}

struct extent source_window(const struct source *source)
{
	const struct filter_settings *s = source->filter ? filter_settings(source->filter) : NULL;

	return s ? (struct extent){ s->from_ns, s->to_ns } : EXTENT_ALL;
}

struct known source_known(const struct source *source)
{
	const struct capture_info *info = &source->info;
	const struct filter_settings *filter =
		source->filter ? filter_settings(source->filter) : NULL;
	bool faults = (info->layers & LAYER_PAGE) && (info->hooks >> HOOK_FAULT & 1);
	bool calls = info->layers & LAYER_SYSCALL, block = info->layers & LAYER_BLOCK;

	return (struct known){
		.calls = calls,
		.devices = block,
		.device_events = !filter || (!filter_chooses_threads(filter) &&
					     !filter_chooses_files(filter) && !filter->from_ns &&
					     filter->to_ns == TIME_UNKNOWN),
		.attribution = block && !(info->lacks & LACKS_FILES),
		.cache = calls && (block || info->layers & LAYER_PAGE),
		.readahead = calls && block && !(info->lacks & LACKS_READAHEAD_HISTORY),
		.reasons = reasons_known(info->layers, info->hooks),
		.faults = faults,
		.fault_times = faults && (info->hooks >> HOOK_SWITCH & 1),
		.mounts = join_knows_mounts(source->join),
		.users = join_knows_users(source->join),
		.rpcs = info->hooks >> HOOK_RPC & 1,
		.commands = info->hooks >> HOOK_COMMAND & 1,
	};
}
