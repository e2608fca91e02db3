#include "trace/tree/source.h"

#include "lib/base/alloc.h"
#include "lib/base/utf8.h"

enum {
	SHOWN_BEFORE = 70, /* bytes of a long line, around the place */
	SHOWN_AFTER = 50,
};

static const char *line_start(struct place place)
{
	const char *at = place.source->text + place.offset;

	while (at > place.source->text && at[-1] != '\n')
		at--;
	return at;
}

char *place_name(struct place place)
{
	if (!place.source)
		return xstrdup("<command line>");

	const char *at = place.source->text + place.offset;
	unsigned line = 1;

	for (const char *byte = place.source->text; byte < at; byte++)
		line += *byte == '\n';
	return xformat("%s:%u:%d", place.source->name, line, utf8_count(line_start(place), at) + 1);
}

static struct error *show_line(struct error *err, struct place place)
{
	if (!place.source)
		return err;

	const char *at = place.source->text + place.offset;
	const char *start = line_start(place), *line_end = at + strcspn(at, "\r\n");
	const char *end = line_end - at > SHOWN_AFTER ? at + SHOWN_AFTER : line_end;
	const char *cut = at - start > SHOWN_BEFORE ? "..." : "";

	if (*cut)
		start = at - SHOWN_BEFORE;
	while (start < at && (utf8_continues(*start) || *start == ' ' || *start == '\t'))
		start++;
	while (end < line_end && utf8_continues(*end))
		end++;

	/* Control characters become blanks, so that the caret lines up. */
	_cleanup_free_ char *line = xmemdup0(start, end - start);
	for (char *byte = line; *byte; byte++)
		if ((unsigned char)*byte < ' ' || *byte == 0x7f)
			*byte = ' ';
	return error_hint(err, "%s%s%s\n%*s^", cut, line, end < line_end ? "..." : "",
			  (int)strlen(cut) + utf8_count(start, at), "");
}

struct error *error_at(struct place place, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *message = xvformat(format, args);
	va_end(args);

	_cleanup_free_ char *name = place_name(place);
	return show_line(error_new("%s: %s", name, message), place);
}

struct error *error_also_at(struct error *err, struct place place, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *message = xvformat(format, args);
	va_end(args);

	_cleanup_free_ char *name = place_name(place);
	return show_line(error_hint(err, "%s: %s", name, message), place);
}

struct error *error_placed(struct error *cause, struct place place)
{
	struct error *err = error_at(place, "%s", cause->message);

	if (cause->hint)
		err = error_hint(err, "%s", cause->hint);
	err->errnum = cause->errnum;
	error_free(cause);
	return err;
}

void error_keep_first(struct error **first, struct error *err)
{
	if (*first)
		error_free(err);
	else
		*first = err;
}
