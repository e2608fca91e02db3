#include "lib/python/objects.h"

/* The forms of an entry in a table of locations. */
enum {
	FORM_SAME_LINE = 10, /* the next two add one and two lines; those below add none */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LOCATION,
};

static char *put_utf8(char *out, uint32_t character)
{
	/* Python keeps the bytes of a file name that is not UTF-8 as these surrogates. */
	if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
		*out++ = (char)character;
		return out;
	}

	int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
	*out++ = (char)(0xff80 >> more | (character >> 6 * more & 0x3f >> more));
	while (more--)
		*out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	return out;
}

char *python_text(const struct python_layout *layout, struct cursor object)
{
	uint64_t state = cursor_unsigned_at(object, PYTHON_TEXT_STATE, 1);
	size_t width = state >> PYTHON_TEXT_WIDTH_SHIFT & PYTHON_TEXT_WIDTH_MASK;
	struct cursor data = cursor_from(object, state & PYTHON_TEXT_ASCII ? layout->ascii_data
									   : layout->text_data);

	if (!(state & PYTHON_TEXT_COMPACT) || !width || width > 4)
		return NULL;

	size_t length = MIN(cursor_unsigned_at(object, PYTHON_OBJECT_LENGTH, 8), data.left / width);
	if (!length)
		return NULL;

	char *text = xmalloc(4 * length + 1), *out = text;
	while (length--)
		out = put_utf8(out, (uint32_t)cursor_unsigned(&data, width));
	*out = '\0';
	return text;
}

/* Six bits to a byte, the lowest first, and the sign in the lowest of all. */
static int64_t take_signed(struct cursor *table)
{
	uint64_t value = 0, byte = 0x40;

	for (unsigned shift = 0; byte & 0x40 && shift < 36; shift += 6) {
		byte = cursor_unsigned(table, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

uint32_t python_line(struct cursor object, int64_t first_line, int64_t offset)
{
	struct cursor table = cursor_from(object, PYTHON_BYTES_DATA);
	int64_t line = (int32_t)first_line, end = 0;

	/* A frame that has not started points just before its code. */
	while (offset >= 0) {
		uint64_t head = cursor_unsigned(&table, 1), form = head >> 3 & 0xf;

		if (table.failed)
			return 0;
		/* Only an entry's first byte has the top bit, so its columns need no decoding. */
		if (!(head & 0x80))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += take_signed(&table);
		else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			line += (int64_t)form - FORM_SAME_LINE;
		end += 2 * (int64_t)((head & 7) + 1);
		if (offset >= end)
			continue;
		if (form == FORM_NO_LOCATION || table.failed)
			return 0;
		break;
	}
	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
