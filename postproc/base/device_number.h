/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * device_number.h - device numbers, in the kernel's encoding.
 */
#ifndef BASE_DEVICE_NUMBER_H
#define BASE_DEVICE_NUMBER_H

#include <stdint.h>

#define DEV_OF(major, minor) ((uint32_t)(major) << 20 | (uint32_t)(minor))
#define DEV_MAJOR(dev) ((uint32_t)(dev) >> 20)
#define DEV_MINOR(dev) ((uint32_t)(dev)&0xfffffU)

#endif
