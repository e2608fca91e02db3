#include "events/probe/sheet.h"

#include <inttypes.h>

static char **slot(struct sheet *sheet, const char *key)
{
	uint32_t number = strset_add(&sheet->keys, key);

	if (number == sheet->texts.count)
		vec_push(&sheet->texts, NULL);
	return &sheet->texts.items[number];
}

void sheet_put(struct sheet *sheet, const char *key, const char *text)
{
	replace_string(slot(sheet, key), text);
}

const char *sheet_get(struct sheet *sheet, const char *key)
{
	return *slot(sheet, key);
}

void sheet_free(struct sheet *sheet)
{
	strset_free(&sheet->keys);
	string_vec_free(&sheet->texts);
}

int64_t row_number(struct row *row, int64_t number)
{
	char *end;

	if (!row->input) {
		append_format(&row->output, "%" PRId64 " ", number);
		return number;
	}
	number = strtoll(row->input, &end, 10);
	row->input = end + (*end == ' ');
	return number;
}

void row_text(struct row *row, const char **text)
{
	uint64_t size = row_number(row, !row->input && *text ? (int64_t)strlen(*text) + 1 : 0);

	if (!row->input) {
		append_format(&row->output, "%s", *text ?: "");
		return;
	}

	size_t length = size ? strnlen(row->input, size - 1) : 0;
	*text = size ? arena_copy(row->arena, row->input, length) : NULL;
	row->input += length;
}
