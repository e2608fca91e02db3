/* Parsed formats.  The whole print family becomes one: println(a, s) is "%d%s\n". */
#ifndef SONDE_TRACE_TREE_FORMAT_H
#define SONDE_TRACE_TREE_FORMAT_H

#include <stdio.h>

#include "lib/base/arena.h"
#include "lib/base/error.h"

enum {
	FORMAT_ABSENT = -1,
	FORMAT_STAR = -2,	/* taken from an argument: the width's comes first */
	FORMAT_MAX_WIDTH = 1024 /* also of a precision; one from an argument is held to 0..this */
};

struct format_piece {
	char conversion;  /* one of "duoxXscbmM" (%i is d, %p is #x), or 0 for plain text */
	const char *text; /* plain text */
	bool left, plus, space, zero, alternate;
	int width, precision;
};

struct format {
	const char *source; /* as it was written */
	struct format_piece *pieces;
	unsigned piece_count;
	const char *arguments; /* a letter each: 'l' or 's' */
};

struct error *format_parse(struct arena *arena, const char *text, const struct format **ret);

/* For %s, text.  For %m and %M, text is the bytes that were read: format_memory_size() of them. */
struct format_value {
	int64_t number;
	const char *text;
};

/* star is the precision's argument, if it has one. */
size_t format_memory_size(const struct format_piece *piece, int64_t star);

/* values has an item for each of format->arguments. */
void format_write(FILE *out, const struct format *format, const struct format_value *values);

/*
 * text with C's escapes for what is not printable ASCII, in at most length bytes if that is above
 * 0.  If quoted, it has quotation marks, and "..." after them if it was cut.  The caller frees it.
 */
char *text_escaped(const char *text, int64_t length, bool quoted);

#endif
