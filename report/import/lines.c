#include "report/import/lines.h"

#include "lib/base/alloc.h"

enum {
	MOST_NAMED = 5,
	LONGEST_QUOTE = 60,
};

void trim_end(char *text)
{
	for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
		text[--length] = '\0';
}

char *lines_next(struct lines *lines)
{
	char *line = lines->rest;

	if (!*line)
		return NULL;

	char *end = line + strcspn(line, "\r\n");
	lines->rest = end + (skip_prefix(end, "\r\n") ? 2 : *end != '\0');
	lines->number++;
	*end = '\0';
	trim_end(line);
	return line;
}

void lines_refuse(struct lines *lines, const char *line, const char *why)
{
	if (++lines->refused > MOST_NAMED)
		return;

	_cleanup_free_ char *text =
		xformat("line %zu %s: %.*s%s", lines->number, why, LONGEST_QUOTE, line,
			strlen(line) > LONGEST_QUOTE ? "..." : "");
	lines->refusal =
		lines->refusal ? error_hint(lines->refusal, "%s", text) : error_new("%s", text);
}

struct error *lines_finish(struct lines *lines, const char *form)
{
	struct error *err = take_ptr(lines->refusal);

	if (!err)
		return NULL;
	if (lines->refused > MOST_NAMED)
		err = error_hint(err, "and %zu more lines", lines->refused - MOST_NAMED);
	return error_hint(err, "nothing was imported; %s", form);
}
