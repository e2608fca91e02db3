/* Folded stacks: one line for each, comm;root;...;leaf COUNT. */
#include <ctype.h>
#include <math.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "report/import/lines.h"
#include "report/import/readers.h"

enum {
	FINEST_SCALE = 1000000
};

struct folded_line {
	char *stack;
	uint64_t whole;
	double fraction;
};

typedef VEC(struct folded_line) folded_line_vec;

/* Whole numbers are kept apart, since a double would round large ones. */
static bool parse_count(const char *text, struct folded_line *ret)
{
	char *end;

	if (!isdigit((unsigned char)text[text[0] == '.']) || strpbrk(text, "xX"))
		return false;
	if (parse_u64(text, &ret->whole))
		return true;

	double value = strtod(text, &end);
	if (*end || !(value < 0x1p63))
		return false;
	ret->whole = (uint64_t)value;
	ret->fraction = value - floor(value);
	return true;
}

static void take_line(struct lines *lines, char *line, folded_line_vec *stacks)
{
	struct folded_line parsed = { .stack = line + strspn(line, BLANKS) };
	char *count = line + strlen(line);

	while (count > parsed.stack && !strchr(BLANKS, count[-1]))
		count--;
	if (!*parsed.stack || skip_prefix(parsed.stack, "# ") || streq(parsed.stack, "#"))
		return;
	if (!parse_count(count, &parsed)) {
		if (*parsed.stack != '#')
			lines_refuse(lines, line, "does not end with a count");
	} else if (count == parsed.stack) {
		lines_refuse(lines, line, "has no stack");
	} else {
		count[-1] = '\0';
		vec_push(stacks, parsed);
	}
}

/* The least power of ten that makes every count whole, so that no share is changed. */
static uint64_t find_scale(const folded_line_vec *stacks)
{
	uint64_t scale = 1;

	vec_for_each(line, stacks)
		while (scale < FINEST_SCALE &&
		       fabs(remainder(line->fraction * (double)scale, 1)) * FINEST_SCALE >
			       0.1 * (double)scale)
			scale *= 10;
	return scale;
}

/* A name alone would be a thread that runs nothing, so such a file starts its lines with frames. */
static bool starts_with_threads(const folded_line_vec *stacks)
{
	vec_for_each(line, stacks)
		if (!strchr(line->stack, ';'))
			return false;
	return true;
}

static bool all_have_two_counts(const folded_line_vec *stacks)
{
	struct folded_line other;

	vec_for_each(line, stacks) {
		const char *blank = strrchr(line->stack, ' ');

		if (!blank || !parse_count(blank + 1, &other))
			return false;
	}
	return stacks->count > 0;
}

static void split_frames(char *stack, named_frame_vec *frames)
{
	frames->count = 0;
	for (char *end = stack + strlen(stack); end;) {
		end = memrchr(stack, ';', (size_t)(end - stack));

		char *name = end ? end + 1 : stack;
		if (end)
			*end = '\0';
		trim_end(name);
		vec_push(frames, (struct named_frame){ .function = name + strspn(name, BLANKS) });
	}
}

static struct error *add_stacks(const folded_line_vec *stacks, struct builder *builder)
{
	_cleanup_vec_ named_frame_vec frames = { 0 };
	bool has_threads = starts_with_threads(stacks);
	uint64_t scale = find_scale(stacks);
	_cleanup_free_ char *description =
		scale > 1 ? xformat("Imported counts, times %ju", (uintmax_t)scale)
			  : xstrdup("Imported counts");
	struct event_row event = {
		.name = EVENT_IMPORTED, .description = description, .unit = "events", .period = 1
	};
	double weight_of_one = 0;

	if (builder->frequency) {
		event.name = "cpu-clock";
		event.unit = "nanoseconds";
		weight_of_one = (double)NS_PER_SECOND / builder->frequency / (double)scale;
		event.period = (uint64_t)weight_of_one;
		event.frequency = scale == 1 ? builder->frequency : 0;
	}

	struct named_sample sample = { .event = builder_event(builder, &event), .comm = "" };

	vec_for_each(line, stacks) {
		split_frames(line->stack, &frames);
		if (has_threads)
			sample.comm = frames.items[--frames.count].function;
		sample.stack = builder_stack(builder, &frames);
		sample.count =
			line->whole > INT64_MAX / MAX(scale, 1)
				? UINT64_MAX
				: line->whole * scale + llround(line->fraction * (double)scale);
		sample.weight = (uint64_t)MIN(round((double)sample.count * weight_of_one), 0x1p63);

		struct error *err = builder_add(builder, &sample);
		if (err)
			return err;
	}
	if (scale > 1)
		log_warning("some counts have fractions, so all are multiplied by %ju%s",
			    (uintmax_t)scale, scale == FINEST_SCALE ? " and rounded" : "");
	return NULL;
}

struct error *import_folded(char *text, struct builder *builder)
{
	_cleanup_vec_ folded_line_vec stacks = { 0 };
	struct lines lines = { .rest = text };

	for (char *line; (line = lines_next(&lines));)
		take_line(&lines, line, &stacks);
	if (all_have_two_counts(&stacks))
		log_warning(
			"each line ends with two numbers, as in a difference; the last is taken "
			"for the count, and the other for part of a name");
	return lines_finish(&lines,
			    "a folded line is 'name;root;...;leaf COUNT', and the other "
			    "formats are pprof and the text of 'perf script' with its usual fields")
		       ?: add_stacks(&stacks, builder);
}
