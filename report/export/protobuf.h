/* Encodes protocol buffers, as far as pprof's format needs.  A zeroed message is empty. */
#ifndef SONDE_PROTOBUF_H
#define SONDE_PROTOBUF_H

#include "lib/base/vec.h"

/* Released with vec_free(). */
typedef VEC(uint8_t) protobuf;

/* One item of a packed repeated field, which is then added like a message. */
static inline void protobuf_varint(protobuf *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vec_push(message, (uint8_t)(value | 0x80));
	vec_push(message, (uint8_t)value);
}

/* Leaves out 0, which is every field's default. */
static inline void protobuf_number(protobuf *message, unsigned field, uint64_t value)
{
	if (!value)
		return;
	protobuf_varint(message, field << 3);
	protobuf_varint(message, value);
}

static inline void protobuf_bytes(protobuf *message, unsigned field, const void *data, size_t size)
{
	protobuf_varint(message, field << 3 | 2);
	protobuf_varint(message, size);
	if (!size)
		return;
	vec_reserve(message, size);
	memcpy(message->items + message->count, data, size);
	message->count += size;
}

/* Leaves inner empty, to be used again. */
static inline void protobuf_message(protobuf *message, unsigned field, protobuf *inner)
{
	protobuf_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}

#endif
