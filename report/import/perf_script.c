/*
 * The text of "perf script", with its usual fields.  A sample is
 *
 *	COMM [PID/]TID [[CPU]] SECONDS: [PERIOD] EVENT: [FRAME, or a tracepoint's text]
 *
 * and then, with call graphs, an indented line for each frame: ADDRESS NAME[+OFFSET] (IMAGE).
 */
#include <ctype.h>

#include "lib/base/clock.h"
#include "report/import/lines.h"
#include "report/import/readers.h"

#define DIGITS "0123456789"

enum {
	LINES_TO_RECOGNISE = 2000,
	LOWEST_CODE = 0x10000,
	LATEST_SECONDS = INT32_MAX, /* so that nanoseconds cannot overflow */
};

struct heading {
	struct named_sample sample;
	double seconds;
	const char *event;
	char *rest;
};

struct script_reader {
	struct builder *builder;
	struct named_sample sample; /* that frames belong to; its count is 0 before the first */
	named_frame_vec frames;
	double first_seconds;
};

static char *skip_blanks(char *text)
{
	return text + strspn(text, BLANKS);
}

/* The first word of the form 123.456: */
static char *find_time(char *line)
{
	for (char *word = line; *word; word = skip_blanks(word + strcspn(word, BLANKS))) {
		size_t whole = strspn(word, DIGITS);
		size_t places = word[whole] == '.' ? strspn(word + whole + 1, DIGITS) : 0;

		if (word > line && whole && places && word[whole + 1 + places] == ':')
			return word;
	}
	return NULL;
}

/* Cuts the last word off text, and returns it. */
static char *take_last_word(char *text)
{
	trim_end(text);

	char *word = text + strlen(text);
	while (word > text && !strchr(BLANKS, word[-1]))
		word--;
	if (word > text)
		word[-1] = '\0';
	return word;
}

/* Cuts line up, but only if it has a time. */
static bool parse_heading(char *line, struct heading *ret)
{
	char *time = find_time(line), *next;

	if (!time)
		return false;
	*ret = (struct heading){ .sample.count = 1, .seconds = strtod(time, &next) };
	time[-1] = '\0';

	char *ids = take_last_word(line);
	if (*ids == '[' && ids > line) {
		ret->sample.cpu = (uint32_t)strtoul(ids + 1, NULL, 10);
		ids = take_last_word(line);
	}
	if (!*ids || ids[strspn(ids, DIGITS "/-")])
		return false;
	trim_end(line);
	ret->sample.comm = ids > line ? skip_blanks(line) : "";
	ret->sample.pid = (uint32_t)strtol(ids, &ids, 10);
	ret->sample.tid = *ids == '/' ? (uint32_t)strtol(ids + 1, NULL, 10) : ret->sample.pid;

	next = skip_blanks(next + 1);
	ret->sample.weight = isdigit((unsigned char)*next) ? strtoull(next, &next, 10) : 1;
	next = skip_blanks(next);

	size_t length = strcspn(next, BLANKS);
	bool has_event = length > 1 && next[length - 1] == ':';
	ret->event = has_event ? next : EVENT_IMPORTED;
	ret->rest = has_event ? next + length : next;
	if (has_event)
		next[length - 1] = '\0';
	return ret->seconds < LATEST_SECONDS;
}

/* The opening bracket that the last character of text closes, or NULL. */
static char *find_image(char *text)
{
	int depth = 0;

	for (char *at = text + strlen(text); at-- > text;) {
		depth += (*at == ')') - (*at == '(');
		if (depth <= 0)
			return *at == '(' && (at == text || at[-1] == ' ') ? at : NULL;
	}
	return NULL;
}

/* Cuts text up, but only if it is a frame. */
static bool parse_frame(char *text, struct named_frame *ret)
{
	char *name;

	text = skip_blanks(text);
	*ret = (struct named_frame){ .address = strtoull(text, &name, 16) };
	if (!isxdigit((unsigned char)*text) || (*name && *name != ' '))
		return false;

	char *image = find_image(name);
	if (image) {
		image[strlen(image) - 1] = '\0';
		*image = '\0';
		ret->image = image + 1;
	}
	name = skip_blanks(name);
	trim_end(name);

	char *offset = strrchr(name, '+');
	if (offset && skip_prefix(offset, "+0x"))
		*offset = '\0';
	ret->function = streq(name, "[unknown]") ? NULL : name;
	return true;
}

static struct error *finish_sample(struct script_reader *reader)
{
	const char *caller_image = NULL;

	if (!reader->sample.count)
		return NULL;
	for (size_t i = reader->frames.count; i--;) {
		struct named_frame *frame = &reader->frames.items[i];

		if (frame->image && streq(frame->image, "inlined"))
			frame->image = caller_image;
		caller_image = frame->image;
	}
	reader->sample.stack = builder_stack(reader->builder, &reader->frames);
	reader->frames.count = 0;
	return builder_add(reader->builder, &reader->sample);
}

static void start_sample(struct script_reader *reader, const struct heading *heading)
{
	const char *name = heading->event;
	bool is_clock = skip_prefix(name, "cpu-clock") || skip_prefix(name, "task-clock");
	const struct event_row event = { .name = name,
					 .description = "Imported from perf",
					 .unit = is_clock ? "nanoseconds" : "events" };
	struct named_frame frame;

	if (!reader->sample.count)
		reader->first_seconds = heading->seconds;
	reader->sample = heading->sample;
	reader->sample.event = builder_event(reader->builder, &event);
	reader->sample.time =
		(int64_t)(MAX(heading->seconds - reader->first_seconds, 0) * NS_PER_SECOND);
	/* A tracepoint's text may start with a number too, but a small one. */
	if (parse_frame(heading->rest, &frame) && (frame.image || frame.address >= LOWEST_CODE))
		vec_push(&reader->frames, frame);
}

/* Without call graphs a heading is indented too, but with spaces, and its COMM may look like hex.
 */
static struct error *take_line(struct script_reader *reader, struct lines *lines, char *line)
{
	_cleanup_free_ char *original = xstrdup(line);
	struct heading heading;
	struct named_frame frame;
	struct error *err = NULL;

	if (!*line || *line == '#' || strstr(line, " PERF_RECORD_"))
		return NULL;
	if (*line != '\t' && parse_heading(line, &heading)) {
		err = finish_sample(reader);
		start_sample(reader, &heading);
	} else if (reader->sample.count && strchr(BLANKS, *line) && parse_frame(line, &frame)) {
		vec_push(&reader->frames, frame);
	} else {
		lines_refuse(lines, original, "is neither a sample nor a frame");
	}
	return err;
}

bool looks_like_perf_script(const char *text)
{
	for (int i = 0; *text && i < LINES_TO_RECOGNISE; i++) {
		_cleanup_free_ char *line = xmemdup0(text, strcspn(text, "\r\n"));
		struct heading heading;

		text += strlen(line);
		text += strspn(text, "\r\n");
		if (*line != '#' && *skip_blanks(line))
			return parse_heading(line, &heading);
	}
	return false;
}

struct error *import_perf_script(char *text, struct builder *builder)
{
	struct script_reader reader = { .builder = builder };
	struct lines lines = { .rest = text };
	struct error *err = NULL;

	for (char *line; !err && (line = lines_next(&lines));)
		err = take_line(&reader, &lines, line);
	if (!err)
		err = finish_sample(&reader);
	vec_free(&reader.frames);

	_cleanup_(error_freep) struct error *refusal =
		lines_finish(&lines, "run 'perf script' with its usual fields");
	return err ? err : take_ptr(refusal);
}
