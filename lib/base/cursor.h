/*
 * Reads little-endian numbers from bytes that are not trusted.  A read past the end gives 0 and
 * sets failed, which stays set, so that one check serves a run of reads.
 */
#ifndef SONDE_CURSOR_H
#define SONDE_CURSOR_H

#include "lib/base/macros.h"

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_of(const void *data, size_t size)
{
	return (struct cursor){ .at = data, .left = data ? size : 0 };
}

/* Steps over size bytes and returns them; NULL if there are too few. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *taken = cursor->at;

	if (!taken || size > cursor->left) {
		*cursor = (struct cursor){ .failed = true };
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return taken;
}

/* A cursor that starts offset bytes after this one. */
static inline struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
	cursor_take(&cursor, offset);
	return cursor;
}

/* size is from 1 to 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
	unsigned spare_bits = 64 - 8 * size;

	return (int64_t)(cursor_unsigned(cursor, size) << spare_bits) >> spare_bits;
}

/* LEB128: seven bits to a byte, the lowest first. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_unsigned(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	*cursor = (struct cursor){ .failed = true };
	return 0;
}

/* The text at offset from the cursor, which does not move; NULL unless its NUL is in bounds. */
static inline const char *cursor_string_at(struct cursor cursor, uint64_t offset)
{
	cursor_take(&cursor, offset);
	return cursor.left && memchr(cursor.at, 0, cursor.left) ? (const char *)cursor.at : NULL;
}

/* The number at offset from the cursor, which does not move; 0 if it is out of bounds. */
static inline uint64_t cursor_unsigned_at(struct cursor cursor, uint64_t offset, size_t size)
{
	cursor_take(&cursor, offset);
	return cursor_unsigned(&cursor, size);
}

#endif
