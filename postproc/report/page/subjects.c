/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * subjects.c - find the subjects of an operation, and keep their names.
 */
#include "report/page/subjects.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "select/grouping.h"

#define OLD_NAME_LIMIT 4U
#define REACH_LIMIT 32U
#define BUNDLED_BITS 24U

static struct subject *add(struct subjects *s, enum dimension d)
{
	struct subject *subject = xcalloc(1, sizeof(*subject));

	subject->number = s->all[d]->len;
	g_ptr_array_add(s->all[d], subject);
	return subject;
}

struct subjects *subjects_new(const struct source *source)
{
	struct subjects *s = xcalloc(1, sizeof(*s));

	s->source = source;
	s->scratch = g_string_new(NULL);
	for (enum dimension d = 0; d < DIM_COUNT; d++) {
		s->all[d] = g_ptr_array_new();
		add(s, d)->pinned = true;
		add(s, d)->pinned = true;
		subjects_at(s, d, SUBJECT_REST)->bundle = true;
	}
	return s;
}

/* What tells a subject from the others of its dimension. */
struct identity {
	uint64_t key[2];
	const char *name, *place; /* NULL if the key is enough */
	bool bundle;
};

static bool is(const struct subject *subject, const struct identity *id)
{
	return subject->key[0] == id->key[0] && subject->key[1] == id->key[1] &&
	       subject->bundle == id->bundle && subject->by_name == (id->name != NULL) &&
	       (!id->name || (strcmp(subject->name, id->name) == 0 &&
			      g_strcmp0(subject->place, id->place) == 0));
}

static size_t bundled_bit(enum dimension d, uint64_t hash)
{
	return map_mix(map_mix(hash, d), 0) >> (64 - BUNDLED_BITS);
}

static uint64_t hash_of(const struct identity *id)
{
	return map_mix(map_mix(id->key[0], id->key[1]), id->name ? g_str_hash(id->name) : 0);
}

static struct subject *look_up(const struct subjects *s, enum dimension d,
			       const struct identity *id)
{
	struct map_node *node = map_find(&s->maps[d], hash_of(id));

	while (node && !is((struct subject *)node, id))
		node = map_find_next(node);
	return (struct subject *)node;
}

static struct subject *find(struct subjects *s, enum dimension d, struct identity id)
{
	struct subject *subject = look_up(s, d, &id);

	if (subject)
		return subject;
	if (s->all[d]->len == UINT16_MAX)
		return subjects_at(s, d, SUBJECT_REST);

	size_t bit = bundled_bit(d, hash_of(&id));

	subject = add(s, d);
	memcpy(subject->key, id.key, sizeof(id.key));
	subject->by_name = id.name != NULL;
	subject->name = g_strdup(id.name);
	subject->place = g_strdup(id.place);
	subject->bundle = id.bundle;
	subject->partial = !id.bundle && s->bundled && (s->bundled[bit / 8] >> bit % 8 & 1);
	subject->members = !id.bundle && !subject->partial;
	map_insert(&s->maps[d], &subject->node, hash_of(&id));
	return subject;
}

struct subject *subjects_bundle(struct subjects *s, enum dimension d, const char *name,
				const char *place)
{
	return name ? find(s, d, (struct identity){ .name = name, .place = place, .bundle = true })
		    : subjects_at(s, d, SUBJECT_REST);
}

void subjects_retire(struct subjects *s, enum dimension d, struct subject *subject, bool bundled)
{
	size_t bit = bundled_bit(d, subject->node.key);

	map_remove(&s->maps[d], &subject->node);
	if (!bundled)
		return;
	if (!s->bundled)
		s->bundled = xcalloc(1U << BUNDLED_BITS >> 3, 1);
	s->bundled[bit / 8] |= 1U << bit % 8;
}

static uint16_t tag_process(struct subjects *s, const struct process *process)
{
	if (!process)
		return SUBJECT_NONE;

	struct subject *subject =
		find(s, DIM_PROCESS, (struct identity){ .key = { process->serial } });

	if (process->version >= subject->process.version)
		subject->process = *process;
	subject->process.parent = NULL;
	return subject->number;
}

void subject_add_old_name(struct subject *file, const char *name)
{
	if (!file->old_names)
		file->old_names = g_ptr_array_new_with_free_func(g_free);
	if (file->old_names->len < OLD_NAME_LIMIT &&
	    !g_ptr_array_find_with_equal_func(file->old_names, name, g_str_equal, NULL))
		g_ptr_array_add(file->old_names, g_strdup(name));
}

static void name_file(struct subject *subject, const struct file *file)
{
	if (subject->bundle)
		return;
	subject->file = (struct file){ .id = file->id, .name_flags = file->name_flags };
	if (!file->path || g_strcmp0(subject->name, file->path) == 0)
		return;
	if (subject->name)
		subject_add_old_name(subject, subject->name);
	g_free(subject->name);
	subject->name = g_strdup(file->path);
}

static struct identity identity_of(const struct file *file)
{
	return (struct identity){ .key = { file->id.ino,
					   (uint64_t)file->id.dev << 32 | file->id.generation } };
}

/* A call with a path and no file, as a failed open, joins the file of that name at the next fold.
 */
static uint16_t tag_file(struct subjects *s, const struct file *file,
			 const struct group_subject *about)
{
	const char *container = process_own_root(about->process);

	if (!file)
		return about->path
			       ? find(s, DIM_FILE,
				      (struct identity){ .name = about->path, .place = container })
					 ->number
			       : SUBJECT_NONE;

	struct subject *subject = find(s, DIM_FILE, identity_of(file));

	name_file(subject, file);
	if (container && !subject->place && !subject->bundle)
		subject->place = g_strdup(container);
	return subject->number;
}

void subjects_rename(struct subjects *s, const struct op *op)
{
	if (!op->file)
		return;

	struct identity id = identity_of(op->file);
	struct subject *subject = look_up(s, DIM_FILE, &id);

	if (subject)
		name_file(subject, op->file);
}

/* Unless groups were asked for, a group is a program in a unit. */
static uint16_t tag_group(struct subjects *s, const struct group_subject *about)
{
	const struct process *process = about->process;
	struct identity id = { 0 };

	if (s->source->grouping) {
		id.name = grouping_name(s->source->grouping, about, s->scratch);
	} else if (process && process->comm[0]) {
		g_string_truncate(s->scratch, 0);
		id.name = g_string_append_len(s->scratch, process->comm,
					      process_program_length(process))
				  ->str;
		id.place = cgroup_place(process->cgroup);
		id.key[0] = process->comm[s->scratch->len] != '\0';
	}
	return id.name ? find(s, DIM_GROUP, id)->number : SUBJECT_NONE;
}

/* File systems that take turns at one place are one subject, as they are to --mount. */
static uint16_t tag_mount(struct subjects *s, const struct mount *mount)
{
	if (!mount)
		return SUBJECT_NONE;

	struct subject *subject = find(s, DIM_MOUNT, (struct identity){ .name = mount->path });

	if (!subject->mount.slot)
		memcpy(subject->mount.fs_type, mount->fs_type, sizeof(mount->fs_type));
	else if (strcmp(subject->mount.fs_type, mount->fs_type) != 0)
		g_strlcpy(subject->mount.fs_type, "several types", sizeof(mount->fs_type));
	subject->mount.slot = !subject->mount.slot || subject->mount.slot == mount->index + 1
				      ? mount->index + 1
				      : UINT32_MAX;
	return subject->number;
}

static uint16_t tag_device(struct subjects *s, const struct device *device)
{
	struct subject *subject =
		find(s, DIM_DEVICE, (struct identity){ .key = { device->index } });

	subject->device = device;
	return subject->number;
}

struct reach {
	uint32_t devs[REACH_LIMIT];
	size_t count;
	uint64_t sum; /* of their hashes */
};

static void extend(struct reach *reach, uint32_t dev)
{
	for (size_t i = 0; i < reach->count; i++)
		if (reach->devs[i] == dev)
			return;
	if (reach->count == REACH_LIMIT)
		return;
	reach->devs[reach->count++] = dev;
	reach->sum += map_mix(map_mix(dev, 1), 0);
}

/* The devices by which --device keeps an operation. */
static uint16_t tag_reach(struct subjects *s, const struct op *op)
{
	struct reach reach;

	reach.count = reach.sum = 0;
	if (op->file)
		extend(&reach, op->file->id.dev);
	if (op_stuck(op) && op_stuck(op)->device)
		extend(&reach, op_stuck(op)->device->dev);
	for (uint32_t i = 0; op->kind == OP_CALL && i < op->call.timing.wait_count; i++)
		if (op->call.timing.waits[i].kind == WAIT_BIO)
			extend(&reach, op->call.timing.waits[i].bio.device->dev);
	if (!reach.count)
		return SUBJECT_NONE;

	struct subject *subject = find(s, DIM_REACH, (struct identity){ .key = { reach.sum } });

	if (!subject->reach && !subject->bundle)
		subject->reach = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)),
						     reach.devs, reach.count);
	return subject->number;
}

static const char *series_of(enum direction direction, const char *otherwise)
{
	if (direction == DIRECTION_NONE)
		return otherwise;
	return direction == DIRECTION_READ ? "read" : "write";
}

static uint16_t tag_kind(struct subjects *s, const struct op *op, const struct op_share *share)
{
	struct kind kind = { .op = op->kind, .io_class = share ? share->io_class : CLASS_UNKNOWN };
	struct identity id = { 0 };

	if (op->kind == OP_CALL) {
		id.name = call_name(op->call.call);
		kind.series = series_of(io_op_direction(op->call.op),
					op->call.op == IO_SYNC ? "sync" : "other");
		kind.second_half = op->call.second_half;
	} else if (op->kind == OP_BLOCK) {
		id.name = block_op_name(op->block.op);
		kind.series = series_of(block_op_direction(op->block.op),
					op->block.op == BLOCK_FLUSH ? "flush" : "other");
		kind.bottom = op->block.bottom;
	} else {
		id.name = op->rpc.request.procedure;
		kind.series = series_of(op->rpc.direction, "other");
	}
	id.key[0] = kind.op << 16 | kind.io_class << 8 | kind.bottom << 1 | kind.second_half;
	id.key[1] = (unsigned char)*kind.series;

	struct subject *subject = find(s, DIM_KIND, id);

	subject->kind = kind;
	return subject->number;
}

struct tags subjects_tag(struct subjects *s, const struct op *op, const struct op_share *share)
{
	struct group_subject about =
		group_subject_of(op, s->source->real_op ? s->source->real_op : op, share);
	struct tags tags = { 0 };

	tags.of[DIM_PROCESS] = tag_process(s, about.process);
	tags.of[DIM_FILE] = tag_file(s, share ? share->file : op->file, &about);
	tags.of[DIM_GROUP] = tag_group(s, &about);
	tags.of[DIM_MOUNT] = tag_mount(s, about.mount);
	if (op->kind == OP_BLOCK)
		tags.of[DIM_DEVICE] = tag_device(s, op->block.device);
	else
		tags.of[DIM_REACH] = tag_reach(s, op);
	tags.of[DIM_KIND] = tag_kind(s, op, share);
	return tags;
}

void subject_free(struct subject *subject)
{
	g_free(subject->name);
	g_free(subject->place);
	g_clear_pointer(&subject->old_names, g_ptr_array_unref);
	g_clear_pointer(&subject->reach, g_array_unref);
	free(subject);
}

void subjects_free(struct subjects *s)
{
	if (!s)
		return;
	for (enum dimension d = 0; d < DIM_COUNT; d++) {
		for (size_t i = 0; i < s->all[d]->len; i++)
			subject_free(subjects_at(s, d, i));
		g_ptr_array_unref(s->all[d]);
		map_clear(&s->maps[d]);
		free(s->moves[d]);
	}
	g_string_free(s->scratch, TRUE);
	free(s->bundled);
	free(s);
}
