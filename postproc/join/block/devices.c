/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * devices.c - find and name disks.
 */
#include "join/block/devices.h"

#include "join/core/caps.h"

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

void device_name(struct device_state *device, const struct event *ev, uint32_t capture_flags)
{
	if (ev->text && ev->text[0])
		g_strlcpy(device->pub.name, ev->text, sizeof(device->pub.name));
	device->bio_based = ev->disk.flags & DISK_BIO_BASED;

	/* A filter may hide the disks under it, which leaves it the lowest device that is seen. */
	if ((ev->disk.flags & DISK_STACKED) && !(capture_flags & CAPTURE_DEVICE_FILTER))
		device->pub.stacked = true;
}

const struct device *device_at(const struct devices *devices, uint32_t index)
{
	if (index >= devices->by_index.count)
		return NULL;
	return &(*vec_at(&devices->by_index, struct device_state *, index))->pub;
}

void devices_clear(struct devices *devices)
{
	for (uint32_t i = 0; i < devices->by_index.count; i++)
		free(*vec_at(&devices->by_index, struct device_state *, i));
	vec_free(&devices->by_index);
	map_clear(&devices->by_dev);
}
