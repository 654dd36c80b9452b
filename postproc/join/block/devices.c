/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * devices.c - find and name disks.
 */
#include "join/block/devices.h"

#define LOOP_MAJOR 7
#define MD_MAJOR 9

struct device_state *device_find(const struct devices *devices, uint32_t dev)
{
	struct map_node *node = map_find(&devices->by_dev, dev);

	return node ? container_of(node, struct device_state, node) : NULL;
}

static struct device_state *add(struct devices *devices, uint32_t dev)
{
	struct device_state *device;

	if (devices->by_index.count == MAX_DEVICES)
		return NULL;
	device = xcalloc(1, sizeof(*device));
	device->pub.dev = dev;
	device->pub.index = devices->by_index.count;
	g_snprintf(device->pub.name, sizeof(device->pub.name), "%u,%u", DEV_MAJOR(dev),
		   DEV_MINOR(dev));
	list_init(&device->bios);
	list_init(&device->flush_waiters);
	device->uses = 1;
	device->is_array = DEV_MAJOR(dev) == MD_MAJOR;
	map_insert(&devices->by_dev, &device->node, dev);
	*vec_push(&devices->by_index, struct device_state *) = device;
	return device;
}

struct device_state *device_get(struct devices *devices, uint32_t dev)
{
	if (devices->latest && devices->latest->pub.dev == dev)
		return devices->latest;
	devices->latest = device_find(devices, dev);
	return devices->latest ? devices->latest : add(devices, dev);
}

const struct device *device_add_imaginary(struct devices *devices, const char *name)
{
	struct device_state *device = add(devices, 0);

	if (!device)
		return NULL;
	map_remove(&devices->by_dev, &device->node);
	g_strlcpy(device->pub.name, name, sizeof(device->pub.name));
	return &device->pub;
}

static bool is_another(const struct device_state *device, const struct event *ev)
{
	return device->named &&
	       (device->flags != ev->disk.flags ||
		(ev->disk.serial && device->serial && device->serial != ev->disk.serial));
}

static struct device_state *replace(struct devices *devices, struct device_state *old)
{
	struct device_state *device = add(devices, old->pub.dev);

	map_remove(&devices->by_dev, &old->node);
	devices->latest = NULL;
	if (device)
		device->uses = old->uses + 1;
	return device;
}

void device_name(struct devices *devices, struct device_state *device, const struct event *ev,
		 uint32_t capture_flags)
{
	if (is_another(device, ev) && !(device = replace(devices, device)))
		return;
	if (ev->text && ev->text[0] && device->uses > 1)
		g_snprintf(device->pub.name, sizeof(device->pub.name), "%.29s#%u", ev->text,
			   device->uses);
	else if (ev->text && ev->text[0])
		g_strlcpy(device->pub.name, ev->text, sizeof(device->pub.name));
	if (!device->named && DEV_MAJOR(device->pub.dev) == LOOP_MAJOR)
		device->loop = xcalloc(1, sizeof(*device->loop));
	device->named = true;
	device->flags = ev->disk.flags;
	device->serial = ev->disk.serial ? ev->disk.serial : device->serial;
	device->is_array |= g_str_has_prefix(device->pub.name, "md");
	device->bio_based = ev->disk.flags & DISK_BIO_BASED;

	/* A filter may hide the disks under it, which leaves it the lowest device that is seen. */
	if ((ev->disk.flags & DISK_STACKED) && !(capture_flags & CAPTURE_DEVICE_FILTER))
		device->pub.stacked = true;
}

void device_decide(struct core *core, struct device_state *device)
{
	struct ref *undecided = device->undecided;

	device->undecided = NULL;
	ref_cancel(&core->handover, undecided);
	ref_drop(&core->handover, undecided);
}

const struct device *device_at(const struct devices *devices, uint32_t index)
{
	if (index >= devices->by_index.count)
		return NULL;
	return &(*vec_at(&devices->by_index, struct device_state *, index))->pub;
}

void devices_mark(struct devices *devices, struct core *core)
{
	for (uint32_t i = 0; i < devices->by_index.count; i++) {
		struct device_state *d = *vec_at(&devices->by_index, struct device_state *, i);

		if (d->marked_bios == d->pub.events[STAGE_QUEUE])
			continue;
		if (!d->marked_bios)
			d->first_mark_ns = d->last_mark_ns = core->mark_ns;
		/* These are learnt slowly. The ways of the others show in any of their I/O. */
		if (d->loop || d->btrfs || d->serves)
			core_rest_on(core, d->first_mark_ns);
		else if (d->is_array || d->array || d->hands_down || d->pages == PAGES_REPLACED)
			core_rest_on(core, d->last_mark_ns);
		d->marked_bios = d->pub.events[STAGE_QUEUE];
		d->last_mark_ns = core->mark_ns;
	}
}

void devices_clear(struct devices *devices)
{
	for (uint32_t i = 0; i < devices->by_index.count; i++) {
		struct device_state *device = *vec_at(&devices->by_index, struct device_state *, i);

		if (device->by_sector)
			g_sequence_free(device->by_sector);
		free(device->loop);
		free(device->btrfs);
		free(device);
	}
	vec_free(&devices->by_index);
	map_clear(&devices->by_dev);
}
