/* Text that grows at its end.  Faster than stdio, which matters at a million calls a second. */
#ifndef SONDE_SYSCALLS_TEXT_H
#define SONDE_SYSCALLS_TEXT_H

#include "lib/base/vec.h"

/* A zeroed one is empty; vec_free() releases it.  It has no NUL at its end. */
typedef VEC(char) text_buffer;

static inline void put_bytes(text_buffer *out, const void *bytes, size_t size)
{
	vec_reserve(out, size);
	memcpy(out->items + out->count, bytes, size);
	out->count += size;
}

static inline void put(text_buffer *out, const char *text)
{
	put_bytes(out, text, strlen(text));
}

void put_format(text_buffer *out, const char *format, ...) _printf_(2, 3);
void put_unsigned(text_buffer *out, uint64_t value);
void put_signed(text_buffer *out, int64_t value);
void put_hex(text_buffer *out, uint64_t value);	    /* 0 is "0" */
void put_address(text_buffer *out, uint64_t value); /* 0 is "NULL" */

/* A C string literal of printable ASCII alone, with ... after it if there was more. */
void put_quoted(text_buffer *out, const void *bytes, size_t size, bool is_cut);

/* The same, of the bytes before the first NUL. */
void put_quoted_string(text_buffer *out, const void *bytes, size_t size);

/* The same, with every byte in hexadecimal. */
void put_quoted_hex(text_buffer *out, const void *bytes, size_t size, bool is_cut);

#endif
