/* pprof's profile.proto. */
#include "lib/base/cursor.h"
#include "lib/base/file.h"
#include "report/import/readers.h"
#include "report/pprof_fields.h"

enum {
	WIRE_VARINT = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
};

enum {
	ANY_ID = MAPPING_ID, /* locations and functions have theirs in the same field */
	MOST_FRAMES = 1 << 16,
	MOST_SAMPLE_TYPES = 256,
};

struct field {
	uint64_t number, value;
	struct cursor bytes; /* its at is NULL unless the field has a length */
};

/* A mapping, a location or a function. */
struct listed {
	struct listed_key {
		uint64_t kind, id;
	} key;
	struct cursor message;
};

/* An event takes its count and its weight from these places among a sample's values; or -1. */
struct series {
	int count_at, weight_at;
	uint32_t event;
};

typedef VEC(uint64_t) number_vec;

struct pprof {
	struct builder *builder;
	string_vec strings;
	struct table listed;
	VEC(struct cursor) types, samples;
	VEC(struct series) series;
	const char *program;
	bool damaged;
};

static void pprof_free(struct pprof *pprof)
{
	string_vec_free(&pprof->strings);
	table_free(&pprof->listed);
	vec_free(&pprof->types);
	vec_free(&pprof->samples);
	vec_free(&pprof->series);
}

/* False at the end, and where the message is malformed: then its failed is set. */
static bool next_field(struct cursor *message, struct field *ret)
{
	if (!message->left)
		return false;

	uint64_t tag = cursor_varint(message), wire = tag & 7;
	*ret = (struct field){ .number = tag >> 3 };
	if (wire == WIRE_64_BITS || wire == WIRE_32_BITS)
		ret->value = cursor_unsigned(message, wire == WIRE_64_BITS ? 8 : 4);
	else if (wire == WIRE_VARINT || wire == WIRE_BYTES)
		ret->value = cursor_varint(message);
	else
		*message = (struct cursor){ .failed = true };
	if (wire == WIRE_BYTES)
		ret->bytes = cursor_of(cursor_take(message, ret->value), ret->value);
	return !message->failed;
}

/* 0 if it is absent, as the format has it. */
static uint64_t number_in(struct pprof *pprof, struct cursor message, uint64_t number)
{
	uint64_t value = 0;

	for (struct field field; next_field(&message, &field);)
		if (field.number == number)
			value = field.value;
	pprof->damaged |= message.failed;
	return value;
}

static const char *string_in(struct pprof *pprof, struct cursor message, uint64_t number)
{
	uint64_t index = number_in(pprof, message, number);

	pprof->damaged |= index >= pprof->strings.count;
	return index < pprof->strings.count ? pprof->strings.items[index] : "";
}

/* Packed or not. */
static void numbers_in(struct pprof *pprof, struct cursor message, uint64_t number, number_vec *ret)
{
	for (struct field field; next_field(&message, &field);) {
		if (field.number == number && !field.bytes.at)
			vec_push(ret, field.value);
		while (field.number == number && field.bytes.left)
			vec_push(ret, cursor_varint(&field.bytes));
		pprof->damaged |= field.bytes.failed;
	}
	pprof->damaged |= message.failed;
}

/* An empty message for the id 0. */
static struct cursor look_up(struct pprof *pprof, uint64_t kind, uint64_t id)
{
	const struct listed *found = table_find(&pprof->listed, &(struct listed_key){ kind, id });

	pprof->damaged |= id && !found;
	return found ? found->message : cursor_of(NULL, 0);
}

static void read_lists(struct pprof *pprof, struct cursor profile)
{
	for (struct field field; next_field(&profile, &field);) {
		if (field.number == PPROF_STRING) {
			vec_push(&pprof->strings,
				 xmemdup0(field.bytes.at ?: (const uint8_t *)"", field.bytes.left));
		} else if (field.number == PPROF_SAMPLE_TYPE) {
			vec_push(&pprof->types, field.bytes);
		} else if (field.number == PPROF_SAMPLE) {
			vec_push(&pprof->samples, field.bytes);
		} else if (field.number >= PPROF_MAPPING && field.number <= PPROF_FUNCTION) {
			struct listed_key key = { field.number,
						  number_in(pprof, field.bytes, ANY_ID) };

			((struct listed *)table_insert(&pprof->listed, &key, NULL))->message =
				field.bytes;
		}
	}
	pprof->damaged |=
		profile.failed || !pprof->types.count || pprof->types.count > MOST_SAMPLE_TYPES;
}

static const char *type_text(struct pprof *pprof, int place, uint64_t field)
{
	return string_in(pprof, pprof->types.items[place], field);
}

static bool is_count(struct pprof *pprof, int place)
{
	return streq(type_text(pprof, place, TYPE_UNIT), "count");
}

static bool is_named(struct pprof *pprof, int place, const char *name)
{
	return place >= 0 && streq(type_text(pprof, place, TYPE_NAME), name);
}

static bool counts_samples(struct pprof *pprof, int place)
{
	return place >= 0 && ends_with(type_text(pprof, place, TYPE_NAME), "samples");
}

static void add_event(struct pprof *pprof, struct series *series, const char *preferred)
{
	int naming = series->weight_at >= 0 ? series->weight_at : series->count_at;
	struct event_row event = {
		.name = type_text(pprof, naming, TYPE_NAME),
		.description = "Imported from pprof",
		.unit = is_count(pprof, naming) ? "events" : type_text(pprof, naming, TYPE_UNIT),
		.period = series->weight_at < 0,
	};
	/* Samples of a clock or a counter are alike, so their number says as much as their sum. */
	bool are_alike = counts_samples(pprof, series->count_at) &&
			 (streq(event.unit, "nanoseconds") ||
			  (is_count(pprof, naming) && !streq(event.name, preferred)));

	event.weighted = series->weight_at >= 0 && !are_alike;
	series->event = builder_event(pprof->builder, &event);
}

/*
 * A count and the amount that follows it are one event, as samples and cpu are.  The preferred one
 * goes first, since exports show that.
 */
static void find_series(struct pprof *pprof, const char *preferred)
{
	int types = (int)pprof->types.count;

	for (int place = 0; place < types; place++) {
		struct series series = { -1, place, 0 };

		if (is_count(pprof, place)) {
			bool has_amount = place + 1 < types && (!is_count(pprof, place + 1) ||
								counts_samples(pprof, place));

			series.count_at = place;
			series.weight_at = has_amount ? ++place : -1;
		}
		vec_push(&pprof->series, series);
		if (is_named(pprof, series.count_at, preferred) ||
		    is_named(pprof, series.weight_at, preferred)) {
			*vec_last(&pprof->series) = pprof->series.items[0];
			pprof->series.items[0] = series;
		}
	}
	vec_for_each(series, &pprof->series)
		add_event(pprof, series, preferred);
}

/* A location has a line for each function that is inlined there, the innermost first. */
static void add_frames(struct pprof *pprof, uint64_t id, named_frame_vec *frames)
{
	struct cursor location = look_up(pprof, PPROF_LOCATION, id);
	struct cursor mapping =
		look_up(pprof, PPROF_MAPPING, number_in(pprof, location, LOCATION_MAPPING));
	struct named_frame frame = { .image = string_in(pprof, mapping, MAPPING_FILE),
				     .address = number_in(pprof, location, LOCATION_ADDRESS) };
	size_t before = frames->count;

	for (struct field field; next_field(&location, &field);) {
		if (field.number != LOCATION_LINE)
			continue;

		struct cursor function = look_up(pprof, PPROF_FUNCTION,
						 number_in(pprof, field.bytes, LINE_FUNCTION));
		frame.function = string_in(pprof, function, FUNC_NAME);
		frame.file = string_in(pprof, function, FUNC_FILE);
		frame.line = (uint32_t)number_in(pprof, field.bytes, LINE_NUMBER);
		vec_push(frames, frame);
	}
	if (frames->count == before)
		vec_push(frames, frame);
	pprof->damaged |= frames->count > MOST_FRAMES;
}

static void apply_labels(struct pprof *pprof, struct cursor message, struct named_sample *sample)
{
	for (struct field field; next_field(&message, &field);) {
		if (field.number != SAMPLE_LABEL)
			continue;

		const char *key = string_in(pprof, field.bytes, LABEL_KEY);
		const char *text = string_in(pprof, field.bytes, LABEL_TEXT);
		uint32_t number = (uint32_t)(*text ? strtoul(text, NULL, 10)
						   : number_in(pprof, field.bytes, LABEL_NUMBER));
		if (streq(key, "comm"))
			sample->comm = text;
		else if (streq(key, "pid"))
			sample->pid = number;
		else if (streq(key, "tid"))
			sample->tid = number;
	}
}

static struct error *add_values(struct pprof *pprof, const number_vec *values,
				struct named_sample sample)
{
	struct error *err = NULL;

	vec_for_each(value, values)
		if (*value > INT64_MAX)
			return error_hint(error_new("it has negative values, as a difference does"),
					  "import the two profiles, and use 'sonde compare'");
	for (size_t i = 0; !err && i < pprof->series.count; i++) {
		const struct series *series = &pprof->series.items[i];

		sample.event = series->event;
		sample.weight = series->weight_at >= 0 ? values->items[series->weight_at] : 0;
		sample.count =
			series->count_at >= 0 ? values->items[series->count_at] : sample.weight > 0;
		err = builder_add(pprof->builder, &sample);
	}
	return err;
}

static struct error *add_sample(struct pprof *pprof, struct cursor message)
{
	_cleanup_vec_ number_vec locations = { 0 }, values = { 0 };
	_cleanup_vec_ named_frame_vec frames = { 0 };
	struct named_sample sample = { .comm = pprof->program };

	numbers_in(pprof, message, SAMPLE_LOCATIONS, &locations);
	numbers_in(pprof, message, SAMPLE_VALUES, &values);
	pprof->damaged |= values.count != pprof->types.count;
	for (size_t i = 0; !pprof->damaged && i < locations.count; i++)
		add_frames(pprof, locations.items[i], &frames);
	apply_labels(pprof, message, &sample);
	if (pprof->damaged || !values.items)
		return NULL;
	sample.stack = builder_stack(pprof->builder, &frames);
	return add_values(pprof, &values, sample);
}

/* The first mapping is the program's. */
static const char *program_name(struct pprof *pprof)
{
	table_for_each(const struct listed, entry, &pprof->listed)
		if (entry->key.kind == PPROF_MAPPING)
			return path_base(string_in(pprof, entry->message, MAPPING_FILE));
	return "";
}

/* Every profile has the empty string, whose length is a NUL, which no text has. */
bool looks_like_pprof(const void *data, size_t size)
{
	struct cursor profile = cursor_of(data, size);

	for (struct field field; next_field(&profile, &field) && field.number;)
		if (field.number == PPROF_STRING && field.bytes.at && !field.bytes.left)
			return true;
	return false;
}

struct error *import_pprof(const void *data, size_t size, struct builder *builder)
{
	_cleanup_(pprof_free) struct pprof pprof = { .builder = builder,
						     .listed = TABLE_OF(struct listed) };
	const struct cursor profile = cursor_of(data, size);
	uint64_t started = number_in(&pprof, profile, PPROF_TIME);
	uint64_t duration = number_in(&pprof, profile, PPROF_DURATION);
	struct error *err = NULL;

	if (started && started < INT64_MAX / 2)
		builder->started = (int64_t)started;
	if (duration < INT64_MAX / 4)
		builder->duration = (int64_t)duration;
	read_lists(&pprof, profile);
	pprof.program = program_name(&pprof);
	if (!pprof.damaged)
		find_series(&pprof, string_in(&pprof, profile, PPROF_DEFAULT_TYPE));
	for (size_t i = 0; !err && !pprof.damaged && i < pprof.samples.count; i++)
		err = add_sample(&pprof, pprof.samples.items[i]);
	if (!err && pprof.damaged)
		return error_hint(error_new("this pprof profile is damaged or cut short"),
				  "get it again, as a binary file");
	return err;
}
