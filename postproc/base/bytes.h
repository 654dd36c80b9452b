/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bytes.h - load integers of either byte order from any address, and store little-endian ones.
 */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define VARINT_BYTES 10U

enum byte_order {
	ORDER_LITTLE,
	ORDER_BIG
};

static inline uint16_t load_u16(const uint8_t *at, enum byte_order order)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return order == ORDER_BIG ? be16toh(value) : le16toh(value);
}

static inline uint32_t load_u32(const uint8_t *at, enum byte_order order)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return order == ORDER_BIG ? be32toh(value) : le32toh(value);
}

static inline uint64_t load_u64(const uint8_t *at, enum byte_order order)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return order == ORDER_BIG ? be64toh(value) : le64toh(value);
}

/* Each returns the address after the number. */
static inline uint8_t *store_u32(uint8_t *at, uint32_t value)
{
	value = htole32(value);
	return mempcpy(at, &value, sizeof(value));
}

static inline uint8_t *store_u64(uint8_t *at, uint64_t value)
{
	value = htole64(value);
	return mempcpy(at, &value, sizeof(value));
}

/* As LEB128, which takes up to VARINT_BYTES. */
static inline uint8_t *store_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

#endif
