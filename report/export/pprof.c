/* pprof's profile.proto, in gzip.  Its ids are the model's plus one, since 0 means none. */
#include <zlib.h>

#include "lib/base/quote.h"
#include "report/export/format.h"
#include "report/export/protobuf.h"
#include "report/pprof_fields.h"

enum {
	PAGE_BYTES = 4096
};

/* pprof keeps the file with the function, so code from two files makes two functions. */
struct pprof_function {
	struct {
		uint32_t function, file;
	} key;
};

struct mapping {
	uint64_t start, limit, offset;
	bool has_lines;
};

struct encoder {
	const struct profile *profile;
	protobuf top, item, part; /* three levels of messages */
	struct strset strings;
	struct table functions;
	struct mapping *mappings; /* by image */
};

static void encoder_free(struct encoder *encoder)
{
	vec_free(&encoder->top);
	vec_free(&encoder->item);
	vec_free(&encoder->part);
	strset_free(&encoder->strings);
	table_free(&encoder->functions);
	free(encoder->mappings);
}

static uint32_t string_id(struct encoder *encoder, const char *text)
{
	return strset_add(&encoder->strings, text ?: "");
}

static void add_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
	protobuf_number(&encoder->item, TYPE_NAME, string_id(encoder, name));
	protobuf_number(&encoder->item, TYPE_UNIT, string_id(encoder, unit));
	protobuf_message(&encoder->top, field, &encoder->item);
}

/* Two for each event: its samples and its weight.  The default is what sonde's own views show. */
static void add_sample_types(struct encoder *encoder, const struct profile_event *first)
{
	const struct profile *profile = encoder->profile;

	vec_for_each(event, &profile->events) {
		_cleanup_free_ char *samples = profile->events.count > 1
						       ? xformat("%s_samples", event->name)
						       : xstrdup("samples");

		add_type(encoder, PPROF_SAMPLE_TYPE, samples, "count");
		add_type(encoder, PPROF_SAMPLE_TYPE, event->name, pprof_unit(event->unit));
		if (event == first)
			protobuf_number(
				&encoder->top, PPROF_DEFAULT_TYPE,
				string_id(encoder, event->weighted ? event->name : samples));
	}
	add_type(encoder, PPROF_PERIOD_TYPE, first->name, pprof_unit(first->unit));
	protobuf_number(&encoder->top, PPROF_PERIOD,
			first->period ?: first->weight / MAX(first->count, 1));
}

static void add_label(struct encoder *encoder, const char *key, const char *text)
{
	protobuf_number(&encoder->part, LABEL_KEY, string_id(encoder, key));
	protobuf_number(&encoder->part, LABEL_TEXT, string_id(encoder, text));
	protobuf_message(&encoder->item, SAMPLE_LABEL, &encoder->part);
}

/* As text, because pprof takes a numeric label for a size and draws it in its graphs. */
static void add_id_label(struct encoder *encoder, const char *key, uint32_t id)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", id);
	add_label(encoder, key, text);
}

static void add_sample(struct encoder *encoder, const struct profile_sample *sample)
{
	const struct profile *profile = encoder->profile;
	const struct profile_thread *thread = &profile->threads.items[sample->key.thread];

	for (uint32_t stack = sample->key.stack; stack != PROFILE_NONE;
	     stack = profile->stacks.items[stack].parent)
		protobuf_varint(&encoder->part, profile->stacks.items[stack].frame + 1);
	protobuf_message(&encoder->item, SAMPLE_LOCATIONS, &encoder->part);

	for (uint32_t event = 0; event < profile->events.count; event++) {
		protobuf_varint(&encoder->part, event == sample->key.event ? sample->count : 0);
		protobuf_varint(&encoder->part, event == sample->key.event ? sample->weight : 0);
	}
	protobuf_message(&encoder->item, SAMPLE_VALUES, &encoder->part);

	add_label(encoder, "comm", thread->comm);
	add_id_label(encoder, "pid", thread->pid);
	add_id_label(encoder, "tid", thread->tid);
	if (sample->key.cgroup != PROFILE_NONE)
		add_label(encoder, "cgroup", profile->cgroups.items[sample->key.cgroup]);
	protobuf_message(&encoder->top, PPROF_SAMPLE, &encoder->item);
}

/* A session does not keep where each process had a file, so each is at its ELF addresses. */
static void extend_mapping(struct mapping *mapping, const struct profile_frame *frame)
{
	uint64_t into_page = MIN(frame->address % PAGE_BYTES, frame->offset);

	if (!mapping->limit || frame->address - into_page < mapping->start) {
		mapping->start = frame->address - into_page;
		mapping->offset = frame->offset - into_page;
	}
	mapping->limit = MAX(mapping->limit, MAX(frame->address, frame->address + 1));
}

static uint32_t function_id(struct encoder *encoder, const struct profile_location *location)
{
	const struct profile_function *function =
		&encoder->profile->functions.items[location->function];
	struct pprof_function wanted = { { location->function,
					   string_id(encoder, location->file ?: function->file) } };

	return table_index_of(&encoder->functions,
			      table_insert(&encoder->functions, &wanted, NULL)) +
	       1;
}

static void add_location(struct encoder *encoder, const struct profile_frame *frame)
{
	const struct profile *profile = encoder->profile;
	struct mapping *mapping = &encoder->mappings[frame->image];

	extend_mapping(mapping, frame);
	protobuf_number(&encoder->item, LOCATION_ID, frame - profile->frames.items + 1);
	protobuf_number(&encoder->item, LOCATION_MAPPING, frame->image + 1);
	protobuf_number(&encoder->item, LOCATION_ADDRESS, frame->address);
	for (uint32_t i = frame->location_count; i-- > 0;) {
		const struct profile_location *location =
			&profile->locations.items[frame->first_location + i];

		mapping->has_lines |= location->file != NULL;
		protobuf_number(&encoder->part, LINE_FUNCTION, function_id(encoder, location));
		protobuf_number(&encoder->part, LINE_NUMBER, location->line);
		protobuf_message(&encoder->item, LOCATION_LINE, &encoder->part);
	}
	protobuf_message(&encoder->top, PPROF_LOCATION, &encoder->item);
}

static void add_functions(struct encoder *encoder)
{
	protobuf *item = &encoder->item;

	table_for_each(const struct pprof_function, entry, &encoder->functions) {
		const struct profile_function *function =
			&encoder->profile->functions.items[entry->key.function];

		protobuf_number(item, FUNC_ID, table_index_of(&encoder->functions, entry) + 1);
		protobuf_number(item, FUNC_NAME, string_id(encoder, function->name));
		/* pprof cuts brackets out of a name that equals its system name. */
		if (function->linkage_name != function->name)
			protobuf_number(item, FUNC_SYSTEM_NAME,
					string_id(encoder, function->linkage_name));
		protobuf_number(item, FUNC_FILE, entry->key.file);
		if (entry->key.file == string_id(encoder, function->file))
			protobuf_number(item, FUNC_START_LINE, function->line);
		protobuf_message(&encoder->top, PPROF_FUNCTION, item);
	}
}

static void add_mapping(struct encoder *encoder, uint32_t id)
{
	const struct image *image = &encoder->profile->images.items[id].image;
	const struct mapping *mapping = &encoder->mappings[id];
	protobuf *item = &encoder->item;

	protobuf_number(item, MAPPING_ID, id + 1);
	protobuf_number(item, MAPPING_START, mapping->start);
	protobuf_number(item, MAPPING_LIMIT, mapping->limit);
	if (image->kind == IMAGE_FILE)
		protobuf_number(item, MAPPING_OFFSET, mapping->offset);
	protobuf_number(item, MAPPING_FILE, string_id(encoder, image->path));
	if (image->identity && !skip_prefix(image->identity, "sha1-"))
		protobuf_number(item, MAPPING_BUILD_ID, string_id(encoder, image->identity));
	protobuf_number(item, MAPPING_HAS_FUNCTIONS, true);
	protobuf_number(item, MAPPING_HAS_FILES, mapping->has_lines);
	protobuf_number(item, MAPPING_HAS_LINES, mapping->has_lines);
	protobuf_number(item, MAPPING_HAS_INLINES, mapping->has_lines);
	protobuf_message(&encoder->top, PPROF_MAPPING, item);
}

/* pprof takes the first for the program. */
static void add_mappings(struct encoder *encoder)
{
	uint32_t program = export_busiest_program(encoder->profile);

	if (program != PROFILE_NONE)
		add_mapping(encoder, program);
	for (uint32_t image = 0; image < encoder->profile->images.count; image++)
		if (image != program)
			add_mapping(encoder, image);
}

static void add_recording(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	_cleanup_(string_vec_free) string_vec caveats = { 0 };

	protobuf_number(&encoder->top, PPROF_TIME, profile->start);
	protobuf_number(&encoder->top, PPROF_DURATION,
			(uint64_t)profile->end - MIN(profile->start, profile->end));
	profile_caveats(profile, true, &caveats);
	vec_for_each(caveat, &caveats)
		protobuf_number(&encoder->top, PPROF_COMMENT, string_id(encoder, *caveat));
}

/* They must be UTF-8, and pprof prints them on terminals as they are. */
static void add_strings(struct encoder *encoder)
{
	for (uint32_t i = 0; i < strset_count(&encoder->strings); i++) {
		_cleanup_free_ char *text = quoted_for_terminal(strset_at(&encoder->strings, i));

		protobuf_bytes(&encoder->top, PPROF_STRING, text, strlen(text));
	}
}

static struct error *write_gzip(FILE *out, const protobuf *message)
{
	enum {
		GZIP_WINDOW = MAX_WBITS + 16,
		MEMORY_LEVEL = 8
	};
	z_stream stream = { .next_in = message->items, .avail_in = message->count };
	uint8_t buffer[1 << 16];
	int status;

	if (message->count > INT32_MAX)
		return error_hint(error_new("the profile is above pprof's limit of 2 GiB"),
				  "select part of it, as with time: or comm:");
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_os(ENOMEM, "cannot compress the profile");
	do {
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		status = deflate(&stream, Z_FINISH);
		fwrite(buffer, 1, sizeof(buffer) - stream.avail_out, out);
	} while (status == Z_OK);
	deflateEnd(&stream);
	return status == Z_STREAM_END ? NULL : error_new("cannot compress the profile");
}

static struct error *write_pprof(FILE *out, const struct export_input *input)
{
	const struct profile *profile = input->profile;
	_cleanup_(encoder_free) struct encoder encoder = {
		.profile = profile,
		.functions = TABLE_OF(struct pprof_function),
		.mappings = xcalloc(profile->images.count, sizeof(struct mapping)),
	};

	string_id(&encoder, "");
	add_sample_types(&encoder, &profile->events.items[input->event]);
	profile_for_each_sample(sample, profile)
		add_sample(&encoder, sample);
	vec_for_each(frame, &profile->frames)
		add_location(&encoder, frame);
	add_functions(&encoder);
	add_mappings(&encoder);
	add_recording(&encoder);
	add_strings(&encoder);
	return write_gzip(out, &encoder.top);
}

const struct export_format format_pprof = {
	.name = "pprof",
	.endings = { ".pprof", ".pb.gz" },
	.keep = PROFILE_CALLERS | PROFILE_LINES | PROFILE_CGROUPS,
	.unreadable = true,
	.write = write_pprof,
};
