#include "report/fleet/dictionary.h"

#include "report/profile_build.h"

struct known_id {
	struct {
		uint64_t table, id;
	} key;
	uint32_t local;
};

struct fleet_frame {
	struct code_place place; /* without its frames, which are among the levels */
	size_t first_level;
	bool has_symbols; /* its image */
	uint32_t id;	  /* the profile's, or PROFILE_NONE */
};

struct fleet_stack {
	enum stack_end ending;
	size_t first, depth; /* among the stack_frames, innermost first */
	uint32_t id;
};

void dictionary_free(struct dictionary *dictionary)
{
	struct store_contents *contents = &dictionary->contents;

	vec_free(&contents->events);
	vec_free(&contents->images);
	vec_free(&contents->processes);
	vec_free(&contents->threads);
	vec_free(&contents->cgroups);
	vec_free(&contents->frames);
	vec_free(&contents->stacks);
	strset_free(&dictionary->strings);
	table_free(&dictionary->ids);
	vec_free(&dictionary->frames);
	vec_free(&dictionary->levels);
	vec_free(&dictionary->stacks);
	vec_free(&dictionary->stack_frames);
}

uint32_t dictionary_find(const struct dictionary *dictionary, enum fleet_table table, uint64_t id)
{
	struct known_id wanted = { .key = { table, id } };
	const struct known_id *known = table_find(&dictionary->ids, &wanted.key);

	return known ? known->local : 0;
}

/* Each of these takes the columns after the id, and returns the new id in the contents, or 0. */

static uint32_t take_event(struct dictionary *dictionary, struct cursor *rows)
{
	struct strset *strings = &dictionary->strings;
	struct event_row event = { .name = take_text(rows, strings) };

	event.spec = take_text(rows, strings);
	event.description = take_text(rows, strings);
	event.period = cursor_unsigned(rows, 8);
	event.frequency = cursor_unsigned(rows, 4);
	event.unit_mask = cursor_unsigned(rows, 8);
	event.unit_mask_description = take_optional_text(rows, strings);
	event.kernel = cursor_unsigned(rows, 1);
	event.user = cursor_unsigned(rows, 1);
	event.unit = take_text(rows, strings);
	event.weighted = cursor_unsigned(rows, 1);
	vec_push(&dictionary->contents.events, event);
	return dictionary->contents.events.count;
}

static uint32_t take_image(struct dictionary *dictionary, struct cursor *rows)
{
	struct image_row image = { .kind = take_text(rows, &dictionary->strings) };

	image.path = take_text(rows, &dictionary->strings);
	image.identity = take_optional_text(rows, &dictionary->strings);
	image.size = cursor_unsigned(rows, 8);
	vec_push(&dictionary->contents.images, image);
	return dictionary->contents.images.count;
}

static size_t take_levels(struct dictionary *dictionary, struct cursor *rows)
{
	struct strset *strings = &dictionary->strings;
	size_t count = take_length(rows);

	vec_reserve(&dictionary->levels, count);

	struct source_frame *levels = dictionary->levels.items + dictionary->levels.count;
	for (size_t i = 0; i < count; i++)
		levels[i] = (struct source_frame){ .function = take_optional_text(rows, strings) };
	for (size_t i = 0, length = take_length(rows); i < MIN(length, count); i++)
		levels[i].file = take_optional_text(rows, strings);
	for (size_t i = 0, length = take_length(rows); i < MIN(length, count); i++)
		levels[i].line = cursor_unsigned(rows, 4);
	for (size_t i = 0, length = take_length(rows); i < MIN(length, count); i++)
		levels[i].function_file = take_optional_text(rows, strings);
	for (size_t i = 0, length = take_length(rows); i < MIN(length, count); i++)
		levels[i].function_line = cursor_unsigned(rows, 4);

	/* A view gets no more than it would from a session. */
	if (!(dictionary->keep & (PROFILE_LINES | PROFILE_INLINES)))
		count = MIN(count, 1);
	for (size_t i = 0; i < count && !(dictionary->keep & PROFILE_LINES); i++)
		levels[i] = (struct source_frame){ .function = levels[i].function };
	dictionary->levels.count += count;
	return count;
}

static uint32_t take_frame(struct dictionary *dictionary, struct cursor *rows)
{
	struct frame_row row = {
		dictionary_find(dictionary, FLEET_IMAGES, cursor_unsigned(rows, 8)), 0, 0
	};
	struct fleet_frame frame = { .first_level = dictionary->levels.count, .id = PROFILE_NONE };

	row.offset = cursor_unsigned(rows, 8);
	frame.place.address = cursor_unsigned(rows, 8);
	frame.place.function_address = cursor_unsigned(rows, 8);
	frame.place.function_size = cursor_unsigned(rows, 8);
	frame.has_symbols = cursor_unsigned(rows, 1);
	frame.place.frame_count = take_levels(dictionary, rows);
	if (!row.image || !frame.place.frame_count)
		return 0;
	vec_push(&dictionary->contents.frames, row);
	vec_push(&dictionary->frames, frame);
	return dictionary->frames.count;
}

static uint32_t take_stack(struct dictionary *dictionary, struct cursor *rows)
{
	struct fleet_stack stack = { .ending = stack_end_from_number(cursor_unsigned(rows, 1)),
				     .first = dictionary->stack_frames.count,
				     .id = PROFILE_NONE };
	bool whole = (stack.depth = take_length(rows));

	for (size_t i = 0; i < stack.depth; i++) {
		vec_push(&dictionary->stack_frames,
			 dictionary_find(dictionary, FLEET_FRAMES, cursor_unsigned(rows, 8)));
		whole = whole && *vec_last(&dictionary->stack_frames);
	}
	if (!whole)
		return 0;
	vec_push(&dictionary->contents.stacks,
		 (struct stack_row){ .frame = dictionary->stack_frames.items[stack.first] });
	vec_push(&dictionary->stacks, stack);
	return dictionary->stacks.count;
}

const char *dictionary_stack_key(const struct dictionary *dictionary)
{
	return dictionary->keep & PROFILE_CALLERS ? "stack" : "bitXor(frame, ending)";
}

struct error *dictionary_read(struct dictionary *dictionary, struct clickhouse *clickhouse,
			      const char *condition)
{
	/* GLOBAL, since on a cluster the tables are sharded by different keys. */
	_cleanup_free_ char *stacks =
		dictionary->keep & PROFILE_CALLERS
			? xformat("stacks WHERE id GLOBAL IN (SELECT stack FROM samples WHERE %s)",
				  condition)
			: xformat("(SELECT DISTINCT %s AS id, ending, [frame] AS frames FROM samples WHERE %s)",
				  dictionary_stack_key(dictionary), condition);
	_cleanup_free_ char *frames =
		xformat("frames WHERE id GLOBAL IN (SELECT arrayJoin(frames) FROM %s)", stacks);
	_cleanup_free_ char *images =
		xformat("images WHERE id GLOBAL IN (SELECT image FROM %s UNION ALL "
			"SELECT DISTINCT program FROM samples WHERE %s)",
			frames, condition);
	const struct {
		const char *columns, *from;
		uint32_t (*take)(struct dictionary *dictionary, struct cursor *rows);
	} queries[] = {
		[FLEET_EVENTS] = { "name, spec, description, period, frequency, unit_mask, "
				   "unit_mask_description, in_kernel, in_user, unit, weighted",
				   "events", take_event },
		[FLEET_IMAGES] = { "kind, path, identity, size", images, take_image },
		[FLEET_FRAMES] = { "image, image_offset, address, function_address, function_size, "
				   "has_symbols, functions, files, lines, function_files, function_lines",
				   frames, take_frame },
		[FLEET_STACKS] = { "ending, frames", stacks, take_stack },
	};
	struct error *err = NULL;

	dictionary->ids = TABLE_OF(struct known_id);
	for (enum fleet_table table = 0; !err && table < ARRAY_SIZE(queries); table++) {
		struct cursor rows;

		err = clickhouse_select(clickhouse, &rows, "SELECT id, %s FROM %s LIMIT 1 BY id",
					queries[table].columns, queries[table].from);
		while (rows.left) {
			struct known_id wanted = { .key = { table, cursor_unsigned(&rows, 8) } };
			uint32_t local = queries[table].take(dictionary, &rows);

			((struct known_id *)table_insert(&dictionary->ids, &wanted.key, NULL))
				->local = local;
		}
		err = err ?: clickhouse_check_answer(clickhouse, &rows);
	}
	return err;
}

uint32_t dictionary_image(struct dictionary *dictionary, uint32_t id)
{
	struct image_row *row = &dictionary->contents.images.items[id - 1];
	struct image image = image_of_row(row);

	/* No run is needed here, so that member holds the profile's id plus one. */
	if (!row->run)
		row->run = profile_add_image(dictionary->profile, &image) + 1;
	return row->run - 1;
}

static uint32_t add_frame(struct dictionary *dictionary, uint32_t id)
{
	const struct frame_row *row = &dictionary->contents.frames.items[id - 1];
	struct fleet_frame *frame = &dictionary->frames.items[id - 1];
	bool added;

	if (frame->id != PROFILE_NONE)
		return frame->id;

	uint32_t image = dictionary_image(dictionary, row->image);
	dictionary->profile->images.items[image].had_symbols |= frame->has_symbols;
	/* Hosts may have different names for one address, so its id stands in for a time. */
	frame->id = profile_add_frame(dictionary->profile, image, row->offset, id, &added);
	frame->place.frames = &dictionary->levels.items[frame->first_level];
	profile_name_frame(dictionary->profile, frame->id, &frame->place);
	return frame->id;
}

uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t id)
{
	struct fleet_stack *stack = &dictionary->stacks.items[id - 1];

	if (stack->id != PROFILE_NONE)
		return stack->id;
	if (dictionary->keep & PROFILE_CALLERS)
		stack->id = profile_stack_root(dictionary->profile, stack->ending);
	for (size_t i = stack->depth; i--;)
		stack->id = profile_add_stack(
			dictionary->profile, stack->id,
			add_frame(dictionary, dictionary->stack_frames.items[stack->first + i]),
			stack->ending);
	return stack->id;
}
