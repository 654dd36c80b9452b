/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * time_index.c - write the index as little-endian words, compressed, and check it as it is read.
 */
#include "input/packed/time_index.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/bytes.h"

/* Raise it when the layout changes, or the join comes to number operations in another way. */
#define INDEX_VERSION (UINT64_C(1) << 32 | sizeof(struct index_head))

#define SKIPPABLE_MAGIC 0x184d2a5bU
#define SKIPPABLE_HEADER_BYTES 8U
#define TAG "IOTINDEX"
#define TAIL_BYTES (sizeof(uint32_t) + sizeof(TAG) - 1) /* the frame's length, and the tag */
#define MAX_INDEX_BYTES ((size_t)256 << 20)
#define ZSTD_LEVEL 9
#define MAX_COUNT (UINT64_C(1) << 60) /* of ids or nanoseconds, far from overflow */

#define ARRAYS(index)                                                                              \
	{                                                                                          \
		(index)->offsets, (index)->checkpoints, (index)->states, (index)->stragglers,      \
			(index)->names                                                             \
	}

struct time_index *time_index_new(void)
{
	struct time_index *index = xcalloc(1, sizeof(*index));

	index->offsets = g_array_new(false, false, sizeof(uint64_t));
	index->checkpoints = g_array_new(false, false, sizeof(struct checkpoint));
	index->states = g_array_new(false, false, sizeof(struct cpu_state));
	index->stragglers = g_array_new(false, false, sizeof(struct straggler));
	index->names = g_array_new(false, false, sizeof(struct stored_name));
	index->name_records = g_byte_array_new();
	return index;
}

static void put_words(GByteArray *out, const void *words, size_t size)
{
	g_byte_array_set_size(out, out->len + size);
	for (size_t i = 0; i < size / sizeof(uint64_t); i++)
		store_u64(out->data + out->len - size + i * sizeof(uint64_t),
			  ((const uint64_t *)words)[i]);
}

static GByteArray *flatten(const struct time_index *index)
{
	GArray *const arrays[] = ARRAYS(index);
	GByteArray *out = g_byte_array_new();

	put_words(out, &(uint64_t){ INDEX_VERSION }, sizeof(uint64_t));
	put_words(out, &index->head, sizeof(index->head));
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		put_words(out, &(uint64_t){ arrays[i]->len }, sizeof(uint64_t));
		put_words(out, arrays[i]->data,
			  (size_t)arrays[i]->len * g_array_get_element_size(arrays[i]));
	}
	return g_byte_array_append(out, index->name_records->data, index->name_records->len);
}

GByteArray *time_index_encode(const struct time_index *index)
{
	g_autoptr(GByteArray) flat = flatten(index);
	size_t size = ZSTD_compressBound(flat->len);
	GByteArray *out = g_byte_array_sized_new(SKIPPABLE_HEADER_BYTES + size + TAIL_BYTES);
	ZSTD_CCtx *zstd = xchecked(ZSTD_createCCtx());

	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	size = ZSTD_compress2(zstd, out->data + SKIPPABLE_HEADER_BYTES, size, flat->data,
			      flat->len);
	ZSTD_freeCCtx(zstd);
	xchecked(ZSTD_isError(size) ? NULL : out); /* only memory can be lacking */
	g_byte_array_set_size(out, SKIPPABLE_HEADER_BYTES + size + TAIL_BYTES);
	store_u32(store_u32(out->data, SKIPPABLE_MAGIC), size + TAIL_BYTES);
	memcpy(store_u32(out->data + out->len - TAIL_BYTES, out->len), TAG, sizeof(TAG) - 1);
	return out;
}

static bool take_words(struct byte_range *in, void *words, size_t size)
{
	if (size > (size_t)(in->end - in->at))
		return false;
	for (size_t i = 0; i < size / sizeof(uint64_t); i++, in->at += sizeof(uint64_t))
		((uint64_t *)words)[i] = load_u64(in->at, ORDER_LITTLE);
	return true;
}

static bool take_all(struct time_index *index, struct byte_range in)
{
	GArray *const arrays[] = ARRAYS(index);

	if (!take_words(&in, &index->head, sizeof(index->head)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		size_t each = g_array_get_element_size(arrays[i]);
		uint64_t count;

		if (!take_words(&in, &count, sizeof(count)) || count > (in.end - in.at) / each)
			return false;
		g_array_set_size(arrays[i], count);
		take_words(&in, arrays[i]->data, count * each);
	}
	g_byte_array_append(index->name_records, in.at, in.end - in.at);
	return true;
}

static bool fits(uint64_t first, uint64_t count, uint64_t length)
{
	return first <= length && count <= length - first;
}

/* Whether it is safe to follow. data_bytes is what precedes it in the file. */
static bool is_sound(const struct time_index *index, uint64_t data_bytes)
{
	size_t offsets = index->offsets->len;
	bool sound = offsets && index->checkpoints->len && index->head.chunk_bytes &&
		     index->head.spare_cpu < MAX_CPUS && index->head.end_ns < MAX_COUNT &&
		     g_array_index(index->offsets, uint64_t, offsets - 1) == data_bytes;

	for (size_t i = 0; sound && i < index->checkpoints->len; i++) {
		const struct checkpoint *point = checkpoint_at(index, i);

		sound = point->position / index->head.chunk_bytes < offsets &&
			fits(point->first_state, point->state_count, index->states->len) &&
			point->state_count <= MAX_CUT_STREAMS && point->last_id < MAX_COUNT &&
			(i ? point->state_count && point->time_ns > point[-1].time_ns
			   : !point->time_ns);
	}
	for (size_t i = 0, offset = 0; sound && i < index->names->len; i++) {
		const struct stored_name *name =
			&g_array_index(index->names, struct stored_name, i);

		sound = name->offset == offset &&
			fits(offset, name->size, index->name_records->len) &&
			name->size < FRAME_MAX_BYTES / 2;
		offset += name->size;
	}
	return sound;
}

/* Returns the skippable frame at the file's end, or NULL. */
static GByteArray *read_last_frame(const struct stream *file, bool *damaged)
{
	off_t file_bytes = file->stat.st_size;
	int fd = open(file->name, O_RDONLY | O_CLOEXEC);
	uint8_t tail[TAIL_BYTES];
	GByteArray *frame = NULL;

	*damaged =
		pread(fd, tail, sizeof(tail), file_bytes - (off_t)sizeof(tail)) == sizeof(tail) &&
		memcmp(tail + sizeof(uint32_t), TAG, sizeof(TAG) - 1) == 0;

	ssize_t size = *damaged ? load_u32(tail, ORDER_LITTLE) : 0;

	if (size > (ssize_t)(SKIPPABLE_HEADER_BYTES + TAIL_BYTES) &&
	    size <= MIN(file_bytes, (off_t)MAX_INDEX_BYTES)) {
		frame = g_byte_array_set_size(g_byte_array_new(), size);
		if (pread(fd, frame->data, size, file_bytes - size) != size)
			g_clear_pointer(&frame, g_byte_array_unref);
	}
	if (fd >= 0)
		close(fd);
	return frame;
}

struct time_index *time_index_read(const struct stream *file, uint64_t capture_id, bool *damaged)
{
	g_autoptr(GByteArray) frame = read_last_frame(file, damaged);

	if (!frame)
		return NULL;

	const uint8_t *packed = frame->data + SKIPPABLE_HEADER_BYTES;
	size_t packed_bytes = frame->len - SKIPPABLE_HEADER_BYTES - TAIL_BYTES;
	unsigned long long size = ZSTD_getFrameContentSize(packed, packed_bytes);

	if (size < sizeof(uint64_t) || size > MAX_INDEX_BYTES)
		return NULL;

	g_autofree uint8_t *flat = g_malloc(size);

	if (ZSTD_decompress(flat, size, packed, packed_bytes) != size)
		return NULL;
	*damaged = load_u64(flat, ORDER_LITTLE) == INDEX_VERSION;

	struct time_index *index = time_index_new();

	if (!*damaged ||
	    !take_all(index, (struct byte_range){ flat + sizeof(uint64_t), flat + size }) ||
	    index->head.capture_id != capture_id ||
	    !is_sound(index, file->stat.st_size - frame->len)) {
		time_index_free(index);
		return NULL;
	}
	*damaged = false;
	return index;
}

size_t checkpoint_before(const struct time_index *index, uint64_t time_ns)
{
	size_t low = 0;

	for (size_t high = index->checkpoints->len; high - low > 1;) {
		size_t middle = (low + high) / 2;

		*(checkpoint_at(index, middle)->time_ns <= time_ns ? &low : &high) = middle;
	}
	return low;
}

void time_index_free(struct time_index *index)
{
	if (!index)
		return;

	GArray *const arrays[] = ARRAYS(index);

	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		g_array_unref(arrays[i]);
	g_byte_array_unref(index->name_records);
	free(index);
}
