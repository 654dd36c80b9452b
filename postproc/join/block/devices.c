/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * devices.c - find and name disks.
 */
#include "join/state.h"

struct device_state *device_find(const struct join *j, uint32_t dev)
{
	struct map_node *node = map_find(&j->devices.by_dev, dev);

	return node ? container_of(node, struct device_state, node) : NULL;
}

struct device_state *device_get(struct join *j, uint32_t dev)
{
	struct device_state *device = device_find(j, dev);

	if (device)
		return device;
	if (j->devices.by_index.count == MAX_DEVICES) {
		j->loss.ignored_events++;
		return NULL;
	}
	device = xcalloc(1, sizeof(*device));
	device->pub.dev = dev;
	device->pub.index = j->devices.by_index.count;
	g_snprintf(device->pub.name, sizeof(device->pub.name), "%u,%u", DEV_MAJOR(dev),
		   DEV_MINOR(dev));
	list_init(&device->bios);
	list_init(&device->flush_waiters);
	map_insert(&j->devices.by_dev, &device->node, dev);
	*vec_push(&j->devices.by_index, struct device_state *) = device;
	return device;
}

void device_on_name(struct join *j, const struct event *ev)
{
	struct device_state *device = device_get(j, ev->disk.dev);

	if (!device)
		return;
	if (ev->text && ev->text[0])
		g_strlcpy(device->pub.name, ev->text, sizeof(device->pub.name));
	device->bio_based = ev->disk.flags & DISK_BIO_BASED;

	/* A filter may hide the disks under it, which leaves it the lowest device that is seen. */
	if ((ev->disk.flags & DISK_STACKED) && !(j->capture_flags & CAPTURE_DEVICE_FILTER))
		device->pub.stacked = true;
}

const struct device *join_device(const struct join *j, uint32_t index)
{
	if (index >= j->devices.by_index.count)
		return NULL;
	return &(*vec_at(&j->devices.by_index, struct device_state *, index))->pub;
}

void devices_clear(struct join *j)
{
	for (uint32_t i = 0; i < j->devices.by_index.count; i++)
		free(*vec_at(&j->devices.by_index, struct device_state *, i));
	vec_free(&j->devices.by_index);
	map_clear(&j->devices.by_dev);
}
