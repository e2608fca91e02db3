#include "events/syscalls/text.h"

#include "lib/base/cleanup.h"

static const char digits[] = "0123456789abcdef";

void put_format(text_buffer *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *text = xvformat(format, args);
	va_end(args);
	put(out, text);
}

static inline void put_digits(text_buffer *out, uint64_t value, unsigned base)
{
	char buffer[20], *start = buffer + sizeof(buffer);

	do {
		*--start = digits[value % base];
		value /= base;
	} while (value > 0);
	put_bytes(out, start, (size_t)(buffer + sizeof(buffer) - start));
}

void put_unsigned(text_buffer *out, uint64_t value)
{
	put_digits(out, value, 10);
}

void put_signed(text_buffer *out, int64_t value)
{
	if (value < 0)
		put(out, "-");
	put_digits(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

void put_hex(text_buffer *out, uint64_t value)
{
	if (value != 0)
		put(out, "0x");
	put_digits(out, value, 16);
}

void put_address(text_buffer *out, uint64_t value)
{
	if (value == 0)
		put(out, "NULL");
	else
		put_hex(out, value);
}

/* The letter after the backslash, or 0. */
static char escape_letter(uint8_t byte)
{
	if (byte == '"' || byte == '\\')
		return (char)byte;
	if (byte >= '\t' && byte <= '\r')
		return "tnvfr"[byte - '\t'];
	return 0;
}

void put_quoted(text_buffer *out, const void *bytes, size_t size, bool is_cut)
{
	const uint8_t *in = bytes;

	vec_reserve(out, 4 * size + 1);
	char *at = out->items + out->count;
	*at++ = '"';
	for (size_t i = 0; i < size; i++) {
		char letter = escape_letter(in[i]);

		if (letter) {
			*at++ = '\\';
			*at++ = letter;
		} else if (in[i] >= ' ' && in[i] <= '~') {
			*at++ = (char)in[i];
		} else {
			/* A digit after a short escape would be read as a part of it. */
			bool in_full = i + 1 < size && in[i + 1] >= '0' && in[i + 1] <= '7';

			*at++ = '\\';
			for (int shift = 6; shift >= 0; shift -= 3)
				if (in_full || shift == 0 || in[i] >> shift)
					*at++ = digits[in[i] >> shift & 7];
		}
	}
	out->count = (size_t)(at - out->items);
	put(out, is_cut ? "\"..." : "\"");
}

void put_quoted_string(text_buffer *out, const void *bytes, size_t size)
{
	put_quoted(out, bytes, strnlen(bytes, size), false);
}

void put_quoted_hex(text_buffer *out, const void *bytes, size_t size, bool is_cut)
{
	const uint8_t *in = bytes;

	put(out, "\"");
	for (size_t i = 0; i < size; i++)
		put_bytes(out, (char[]){ '\\', 'x', digits[in[i] >> 4], digits[in[i] & 15] }, 4);
	put(out, is_cut ? "\"..." : "\"");
}
