/* ClickHouse's RowBinary format: values one after another, with no names or separators. */
#ifndef SONDE_ROW_BINARY_H
#define SONDE_ROW_BINARY_H

#include "lib/base/cursor.h"
#include "lib/base/strset.h"
#include "report/export/protobuf.h"

/* Released with vec_free().  Lengths are encoded as in protocol buffers. */
typedef protobuf row_binary;

static inline void put_bytes(row_binary *rows, const void *data, size_t size)
{
	vec_reserve(rows, size);
	memcpy(rows->items + rows->count, data, size);
	rows->count += size;
}

/* size is the column's, from 1 to 8 bytes. */
static inline void put_number(row_binary *rows, uint64_t number, size_t size)
{
	put_bytes(rows, &number, size);
}

/* An array is its length, then its items. */
static inline void put_length(row_binary *rows, size_t length)
{
	protobuf_varint(rows, length);
}

/* NULL is sent as the empty string. */
static inline void put_text(row_binary *rows, const char *text)
{
	put_length(rows, strlen(text ?: ""));
	put_bytes(rows, text ?: "", strlen(text ?: ""));
}

/* Of an array or a string.  Every item takes a byte or more, which bounds it. */
static inline size_t take_length(struct cursor *rows)
{
	uint64_t length = cursor_varint(rows);

	if (length > rows->left)
		cursor_take(rows, length);
	return rows->failed ? 0 : length;
}

/* The set's copy. */
static inline const char *take_text(struct cursor *rows, struct strset *strings)
{
	size_t length = take_length(rows);
	const void *bytes = length ? cursor_take(rows, length) : NULL;

	return strset_at(strings, strset_add_bytes(strings, bytes ?: "", length));
}

/* NULL in place of the empty string. */
static inline const char *take_optional_text(struct cursor *rows, struct strset *strings)
{
	const char *text = take_text(rows, strings);

	return *text ? text : NULL;
}

#endif
