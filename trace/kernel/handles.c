#include "trace/kernel/handles.h"

#include "lib/base/alloc.h"
#include "trace/codegen/layout.h"

struct known_handle {
	uint64_t key;
	uint32_t text;
};

void handles_init(struct handles *handles, uint64_t mark, size_t longest)
{
	*handles = (struct handles){ .mark = mark,
				     .longest = longest,
				     .known = TABLE_OF(struct known_handle) };
}

void handles_free(struct handles *handles)
{
	table_free(&handles->known);
	strset_free(&handles->texts);
}

void handles_define(struct handles *handles, uint64_t id, const char *text)
{
	struct known_handle *known = table_insert(&handles->known, &id, NULL);

	known->text = strset_add(&handles->texts, text);
}

static const char *text_of(struct handles *handles, const char *handle)
{
	uint64_t halves[2];

	memcpy(halves, handle + HANDLE_MARK_SIZE, sizeof(halves));

	uint64_t id = (halves[0] - HANDLE_LETTERS) | (halves[1] - HANDLE_LETTERS) << 4;
	if (!table_find(&handles->known, &id))
		handles->catch_up(handles->context);

	const struct known_handle *known = table_find(&handles->known, &id);
	return known ? strset_at(&handles->texts, known->text) : "<dropped>";
}

char *handles_expand(struct handles *handles, const char *text)
{
	char mark[HANDLE_MARK_SIZE + 1] = "";

	memcpy(mark, &handles->mark, HANDLE_MARK_SIZE);
	if (!handles->mark || !strstr(text, mark))
		return NULL;

	char *result = xstrdup("");
	for (const char *handle; (handle = strstr(text, mark));) {
		size_t size = strnlen(handle, HANDLE_SIZE); /* less if its string was cut */

		append_format(&result, "%.*s%s", (int)(handle - text), text,
			      size == HANDLE_SIZE ? text_of(handles, handle) : "");
		text = handle + size;
	}
	append_format(&result, "%s", text);
	result[strnlen(result, handles->longest)] = '\0';
	return result;
}
