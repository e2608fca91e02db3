#include "report/profile_build.h"

#include <inttypes.h>

#include "lib/base/file.h"

/* In these tables an entry's index is the id of what it stands for. */
struct image_entry {
	struct {
		const char *path, *identity;
		uint64_t size;
		uint32_t kind, serial;
	} key;
};

struct function_entry {
	struct {
		const char *linkage_name, *file;
		uint64_t address;
		uint32_t image, inlined;
	} key;
};

struct frame_entry {
	struct {
		uint64_t image, offset;
		int64_t time;
	} key;
};

struct stack_entry {
	struct {
		uint32_t parent, frame, ending;
	} key;
};

struct cgroup_entry {
	const char *key;
};

struct profile_index {
	enum demangle_style demangle;
	struct strset strings;
	struct table images, functions, frames, stacks, cgroups;
	uint32_t process_count;
	VEC(struct symbolizer *) symbolizers;
};

struct profile *profile_create(enum demangle_style demangle)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->origin = (struct profile_origin){ "", "", "", "", "", "", 0, 0, false };
	profile->samples = TABLE_OF(struct profile_sample);
	profile->waits = TABLE_OF(struct profile_wait);
	profile->index = xmalloc(sizeof(*profile->index));
	*profile->index = (struct profile_index){
		.demangle = demangle,
		.images = TABLE_OF(struct image_entry),
		.functions = TABLE_OF(struct function_entry),
		.frames = TABLE_OF(struct frame_entry),
		.stacks = TABLE_OF(struct stack_entry),
		.cgroups = TABLE_OF(struct cgroup_entry),
	};
	return profile;
}

static void index_destroy(struct profile_index *index)
{
	vec_for_each(symbolizer, &index->symbolizers)
		symbolizer_destroy(*symbolizer);
	vec_free(&index->symbolizers);
	table_free(&index->images);
	table_free(&index->functions);
	table_free(&index->frames);
	table_free(&index->stacks);
	table_free(&index->cgroups);
	strset_free(&index->strings);
	free(index);
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	index_destroy(profile->index);
	vec_free(&profile->events);
	vec_free(&profile->threads);
	vec_free(&profile->cgroups);
	vec_free(&profile->lacks);
	vec_free(&profile->images);
	vec_free(&profile->functions);
	vec_free(&profile->locations);
	vec_free(&profile->frames);
	vec_free(&profile->stacks);
	table_free(&profile->samples);
	table_free(&profile->waits);
	free(profile);
}

const char *profile_string(struct profile *profile, const char *text)
{
	return strset_intern(&profile->index->strings, text);
}

/* The profile's copy of text, which is freed. */
static const char *take_string(struct profile *profile, char *text)
{
	const char *copy = profile_string(profile, text);

	free(text);
	return copy;
}

static uint32_t id_of(struct table *table, const void *key, bool *ret_added)
{
	return (uint32_t)table_index_of(table, table_insert(table, key, ret_added));
}

uint32_t profile_add_recorded_event(struct profile *profile, const struct event_row *row)
{
	struct profile_event event = {
		.name = profile_string(profile, row->name),
		.period = row->period,
		.frequency = row->frequency,
		.unit_mask = row->unit_mask,
		.kernel = row->kernel,
		.user = row->user,
		.weighted = row->weighted,
	};

	vec_for_each(known, &profile->events) {
		if (known->name == event.name && known->period == event.period &&
		    known->frequency == event.frequency && known->unit_mask == event.unit_mask &&
		    known->kernel == event.kernel && known->user == event.user)
			return (uint32_t)(known - profile->events.items);
	}
	event.description = profile_string(profile, row->description);
	event.unit_mask_description = profile_string(profile, row->unit_mask_description);
	event.unit = profile_string(profile, row->unit);
	vec_push(&profile->events, event);
	return (uint32_t)profile->events.count - 1;
}

uint32_t profile_add_cgroup(struct profile *profile, const char *path)
{
	const char *copy = profile_string(profile, path);
	bool added;
	uint32_t id = id_of(&profile->index->cgroups, &copy, &added);

	if (added)
		vec_push(&profile->cgroups, copy);
	return id;
}

void profile_add_lack(struct profile *profile, const struct image *interpreter)
{
	const char *sentence = take_string(
		profile, xformat(PYTHON_LACK_FORMAT, interpreter->path, interpreter->problem));

	vec_for_each(known, &profile->lacks)
		if (*known == sentence)
			return;
	vec_push(&profile->lacks, sentence);
}

uint32_t profile_add_stack(struct profile *profile, uint32_t parent, uint32_t frame,
			   enum stack_end ending)
{
	struct stack_entry entry = { { parent, frame, ending } };
	struct table *stacks = &profile->index->stacks;
	bool added;
	uint32_t id =
		table_index_of(stacks, table_insert_child(stacks, parent, &entry.key, &added));

	if (added)
		vec_push(&profile->stacks, (struct profile_stack){ parent, frame, ending });
	return id;
}

/* Whether an offset means the same code wherever the image turns up. */
static bool is_repeatable(const struct image *image)
{
	return image->identity || image->kind == IMAGE_FILE || image->kind == IMAGE_UNKNOWN ||
	       image->kind == IMAGE_HIDDEN_KERNEL || image->kind == IMAGE_PYTHON;
}

uint32_t profile_add_image(struct profile *profile, const struct image *image)
{
	struct image copy = *image;
	bool added;

	copy.path = profile_string(profile, image->path);
	copy.identity = profile_string(profile, image->identity);
	copy.problem = profile_string(profile, image->problem);

	uint32_t serial = is_repeatable(image) ? PROFILE_NONE : (uint32_t)profile->images.count;
	struct image_entry entry = { { copy.path, copy.identity, copy.size, copy.kind, serial } };
	uint32_t id = id_of(&profile->index->images, &entry.key, &added);
	if (added)
		vec_push(&profile->images,
			 (struct profile_image){
				 .image = copy,
				 .name = profile_string(profile, path_base(copy.path)),
			 });
	return id;
}

uint32_t profile_add_frame(struct profile *profile, uint32_t image, uint64_t offset, int64_t time,
			   bool *ret_added)
{
	struct frame_entry entry = { { image, offset, time } };
	uint32_t id = id_of(&profile->index->frames, &entry.key, ret_added);

	if (*ret_added)
		vec_push(&profile->frames,
			 (struct profile_frame){ .image = image, .offset = offset });
	return id;
}

static const char *name_of_unnamed(struct profile *profile, uint32_t image_id, uint64_t address)
{
	const struct profile_image *image = &profile->images.items[image_id];

	if (image->image.kind == IMAGE_HIDDEN_KERNEL)
		return profile_string(profile, "[kernel: addresses hidden]");
	return take_string(profile, xformat("%s+0x%" PRIx64, image->name, address));
}

static uint32_t add_function(struct profile *profile, uint32_t image,
			     const struct code_place *place, size_t level)
{
	const struct source_frame *source = &place->frames[level];
	struct profile_function function = {
		.linkage_name = profile_string(profile, source->function),
		.file = profile_string(profile, source->function_file),
		.line = source->function_line,
		.image = image,
		.address = level ? 0 : place->function_address,
		.size = level ? 0 : place->function_size,
		.kind = source->function ? FUNCTION_NAMED : FUNCTION_UNNAMED,
		.inlined = level > 0,
	};
	struct function_entry entry = { { function.linkage_name, level ? function.file : NULL,
					  function.address, image, function.inlined } };
	bool added;
	uint32_t id = id_of(&profile->index->functions, &entry.key, &added);

	if (!added)
		return id;
	if (source->function)
		function.name =
			take_string(profile, demangle(source->function, profile->index->demangle));
	else
		function.name = function.linkage_name =
			name_of_unnamed(profile, image, place->function_address);
	vec_push(&profile->functions, function);
	return id;
}

void profile_name_frame(struct profile *profile, uint32_t id, const struct code_place *place)
{
	static const struct source_frame nameless;
	struct profile_frame *frame = &profile->frames.items[id];
	const struct code_place bare = { frame->offset, frame->offset, 0, &nameless, 1 };

	if (!place)
		place = &bare;
	frame->address = place->address;
	frame->first_location = (uint32_t)profile->locations.count;
	frame->location_count = (uint32_t)place->frame_count;
	for (size_t level = 0; level < place->frame_count; level++)
		vec_push(&profile->locations,
			 (struct profile_location){
				 .function = add_function(profile, frame->image, place, level),
				 .line = place->frames[level].line,
				 .file = profile_string(profile, place->frames[level].file),
			 });
	frame->function = profile->locations.items[frame->first_location].function;
}

uint32_t profile_stack_root(struct profile *profile, enum stack_end ending)
{
	static const struct image nowhere = { .kind = IMAGE_UNKNOWN, .path = "[unknown]" };
	bool added;

	if (!stack_end_is_cut(ending))
		return PROFILE_NONE;

	/* No real frame has a negative time. */
	uint32_t frame = profile_add_frame(profile, profile_add_image(profile, &nowhere), 0,
					   -(int64_t)ending, &added);
	if (added) {
		struct source_frame marker = { .function = stack_end_info(ending)->marker };

		profile_name_frame(profile, frame,
				   &(struct code_place){ .frames = &marker, .frame_count = 1 });
		profile->functions.items[profile->frames.items[frame].function].kind =
			FUNCTION_MARKER;
	}
	return profile_add_stack(profile, PROFILE_NONE, frame, ending);
}

uint32_t profile_new_process(struct profile *profile)
{
	return profile->index->process_count++;
}

void profile_add_sample(struct profile *profile, const struct profile_sample *sample)
{
	struct profile_sample *sum = table_insert(&profile->samples, &sample->key, NULL);
	struct profile_event *event = &profile->events.items[sample->key.event];

	sum->count += sample->count;
	sum->weight += sample->weight;
	event->count += sample->count;
	event->weight += sample->weight;
	profile->endings[profile->stacks.items[sample->key.stack].ending] += sample->count;
}

void profile_set_span(struct profile *profile, int64_t start, struct window window)
{
	profile->start = MAX(start, window.since);
	if (window.until)
		profile->end = MIN(profile->end, window.until);
	profile->end = MAX(profile->end, profile->start);
}

static uint64_t divide_up(uint64_t dividend, uint64_t divisor)
{
	return dividend / divisor + (dividend % divisor != 0);
}

/* A step is a whole number of slices, or else some steps would get one slice more than others. */
void profile_plan_timeline(struct profile *profile, int64_t slice_length, uint32_t max_steps)
{
	uint64_t slice = MAX(slice_length, 1);
	uint64_t slices = divide_up(MAX(profile->end - profile->start, 1), slice);
	uint64_t per_step = divide_up(slices, max_steps);

	profile->step_length = (int64_t)MIN(per_step * slice, INT64_MAX);
	profile->step_count = (uint32_t)divide_up(slices, per_step);
}

struct symbolizer *profile_add_symbolizer(struct profile *profile,
					  const struct symbol_search *search)
{
	vec_push(&profile->index->symbolizers, symbolizer_create(search));
	return *vec_last(&profile->index->symbolizers);
}
