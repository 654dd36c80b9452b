/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * kernel_shim.h - the few types and macros of Linux that the tapset's encoder uses.
 *
 * Whoever includes the encoder after this defines iot_transport_send().
 */
#ifndef KERNEL_SHIM_H
#define KERNEL_SHIM_H

#include <endian.h>
#include <linux/types.h>
#include <stdbool.h>
#include <string.h>
#include <sys/cdefs.h>

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;
typedef int arch_spinlock_t;

#define NR_CPUS 4
#define noinline
#define ____cacheline_aligned
#define unlikely(condition) (condition)
#define cpu_to_le16 htole16
#define cpu_to_le32 htole32
#define cpu_to_le64 htole64
#define le64_to_cpup(pointer) le64toh(*(pointer))
#define rol64(word, bits) ((word) << (bits) | (word) >> (64 - (bits)))
#define min_t(type, a, b) ((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define DIV_ROUND_UP(n, unit) (((n) + (unit)-1) / (unit))
#define ALIGN(n, unit) (DIV_ROUND_UP(n, unit) * (unit))

/* The include guards of the tapset's files that need SystemTap's runtime. */
#define IOT_RUNTIME_SETTINGS
#define IOT_RUNTIME_RELAY
#define IOT_RUNTIME_TRANSPORT

static void iot_transport_send(const void *bytes, size_t length);

#endif
