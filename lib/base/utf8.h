/* Characters in UTF-8 text, which need not be valid. */
#ifndef SONDE_UTF8_H
#define SONDE_UTF8_H

#include <stdbool.h>

/* True for each byte of a character but its first. */
static inline bool utf8_continues(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* How many characters start at from or later, and before to. */
static inline int utf8_count(const char *from, const char *to)
{
	int count = 0;

	for (; from < to; from++)
		count += !utf8_continues(*from);
	return count;
}

#endif
