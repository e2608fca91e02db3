#include "report/fleet/pyroscope_profile.h"

#include <ctype.h>

#include "lib/base/quote.h"
#include "lib/base/utf8.h"
#include "report/pprof_fields.h"

/* The deepest stack of the longest names takes 1.4 MB, and the server's burst is 2 MB. */
enum {
	MOST_SAMPLES = 16000,
	MOST_FRAMES = 1000,
	LONGEST_NAME = 1000,
	LONGEST_PATH = 300,
	FULL_BYTES = 500 * 1000,
};

struct known_function {
	struct {
		uint32_t name, file;
	} key;
};

struct known_location {
	struct {
		uint32_t function, line;
	} key;
};

char *pyroscope_text(const char *text, size_t most)
{
	char *clean = quoted_for_terminal(text);

	if (strlen(clean) <= most)
		return clean;
	most -= strlen("...");
	while (utf8_continues(clean[most]))
		most--;
	memcpy(clean + most, "...", sizeof("..."));
	return clean;
}

char *pyroscope_word(const char *text, const char *also)
{
	char *word = xmemdup0(text, strnlen(text, LONGEST_NAME));

	for (char *at = word; *at; at++)
		if (!(isascii(*at) && isalnum((unsigned char)*at)) && !strchr(also, *at))
			*at = '_';
	return word;
}

static uint32_t string_id(struct pyroscope_profile *profile, const char *text)
{
	size_t known = strset_count(&profile->strings);
	uint32_t id = strset_add(&profile->strings, text);

	if (id == known) {
		_cleanup_free_ char *clean = pyroscope_text(text, LONGEST_NAME);

		protobuf_bytes(&profile->message, PPROF_STRING, clean, strlen(clean));
	}
	return id;
}

/* The end of a path says more than its start. */
static const char *end_of_path(const char *path)
{
	size_t length = strlen(path);

	return length > LONGEST_PATH ? path + length - LONGEST_PATH : path;
}

static uint32_t function_id(struct pyroscope_profile *profile, const char *name, const char *file)
{
	_cleanup_free_ char *path = pyroscope_text(end_of_path(file ?: ""), LONGEST_PATH);
	struct known_function wanted = { .key.name = string_id(profile, name) };
	bool added;

	wanted.key.file = string_id(profile, path);

	const void *entry = table_insert(&profile->functions, &wanted.key, &added);
	uint32_t id = table_index_of(&profile->functions, entry) + 1;
	if (added) {
		protobuf_number(&profile->item, FUNC_ID, id);
		protobuf_number(&profile->item, FUNC_NAME, wanted.key.name);
		protobuf_number(&profile->item, FUNC_FILE, wanted.key.file);
		protobuf_message(&profile->message, PPROF_FUNCTION, &profile->item);
	}
	return id;
}

static uint32_t location_id(struct pyroscope_profile *profile, const char *name, const char *file,
			    uint32_t line)
{
	struct known_location wanted = { { function_id(profile, name, file), line } };
	bool added;
	const void *entry = table_insert(&profile->locations, &wanted.key, &added);
	uint32_t id = table_index_of(&profile->locations, entry) + 1;

	if (added) {
		protobuf_number(&profile->item, LOCATION_ID, id);
		protobuf_number(&profile->item, LOCATION_MAPPING, 1);
		protobuf_number(&profile->part, LINE_FUNCTION, wanted.key.function);
		protobuf_number(&profile->part, LINE_NUMBER, line);
		protobuf_message(&profile->item, LOCATION_LINE, &profile->part);
		protobuf_message(&profile->message, PPROF_LOCATION, &profile->item);
	}
	return id;
}

static void add_type(struct pyroscope_profile *profile, unsigned field, const char *name,
		     const char *unit)
{
	protobuf_number(&profile->item, TYPE_NAME, string_id(profile, name));
	protobuf_number(&profile->item, TYPE_UNIT, string_id(profile, unit));
	protobuf_message(&profile->message, field, &profile->item);
}

/* Pyroscope takes any type with "cpu" in it for CPU time, and refuses one with a hyphen. */
static void start(struct pyroscope_profile *profile)
{
	const struct event_row *event = profile->event;
	bool clock = streq(event->name, "cpu-clock") || streq(event->name, "task-clock");
	_cleanup_free_ char *name = clock ? xstrdup("cpu") : pyroscope_word(event->name, "");
	const char *unit = pprof_unit(event->unit);

	for (char *cpu; !clock && (cpu = strstr(name, "cpu"));)
		for (size_t i = 0; i < strlen("cpu"); i++)
			cpu[i] = (char)toupper(cpu[i]);
	profile->functions = TABLE_OF(struct known_function);
	profile->locations = TABLE_OF(struct known_location);
	string_id(profile, "");
	add_type(profile, PPROF_SAMPLE_TYPE, "samples", "count");
	add_type(profile, PPROF_SAMPLE_TYPE, name, unit);
	add_type(profile, PPROF_PERIOD_TYPE, name, unit);
	protobuf_number(&profile->message, PPROF_PERIOD, event->period ?: 1);
	protobuf_number(&profile->item, MAPPING_ID, 1);
	protobuf_number(&profile->item, MAPPING_HAS_FUNCTIONS, true);
	protobuf_message(&profile->message, PPROF_MAPPING, &profile->item);
}

void pyroscope_profile_add(struct pyroscope_profile *profile, uint32_t stack, uint64_t count,
			   uint64_t weight)
{
	const char *marker = stack_end_info(profile->names->stacks.items[stack].ending)->marker;
	_cleanup_vec_ protobuf locations = { 0 };
	size_t outermost = 0;

	if (!profile->sample_count++)
		start(profile);
	profile_expand_stack(profile->names, stack, &profile->calls);
	/* The server would drop the innermost frames, and say nothing. */
	if (profile->calls.count + !!marker > MOST_FRAMES) {
		outermost = profile->calls.count - (MOST_FRAMES - 1);
		marker = stack_end_info(STACK_TOO_DEEP)->marker;
	}
	for (size_t i = profile->calls.count; i-- > outermost;) {
		const struct profile_call *call = &profile->calls.items[i];

		protobuf_varint(&locations,
				location_id(profile, call->function->name, call->location->file,
					    call->location->line));
	}
	if (marker)
		protobuf_varint(&locations, location_id(profile, marker, NULL, 0));
	protobuf_message(&profile->item, SAMPLE_LOCATIONS, &locations);
	protobuf_varint(&profile->part, count);
	protobuf_varint(&profile->part, weight);
	protobuf_message(&profile->item, SAMPLE_VALUES, &profile->part);
	protobuf_message(&profile->message, PPROF_SAMPLE, &profile->item);
}

bool pyroscope_profile_is_full(const struct pyroscope_profile *profile)
{
	return profile->sample_count == MOST_SAMPLES || profile->message.count >= FULL_BYTES;
}

void pyroscope_profile_finish(struct pyroscope_profile *profile, int64_t time, int64_t duration)
{
	protobuf_number(&profile->message, PPROF_TIME, time);
	protobuf_number(&profile->message, PPROF_DURATION, duration);
}

void pyroscope_profile_free(struct pyroscope_profile *profile)
{
	vec_free(&profile->message);
	vec_free(&profile->item);
	vec_free(&profile->part);
	strset_free(&profile->strings);
	table_free(&profile->functions);
	table_free(&profile->locations);
	vec_free(&profile->calls);
}
