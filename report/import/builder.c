#include "report/import/builder.h"

#include "lib/base/clock.h"

#define SLICE_LENGTH (100 * NS_PER_MS)
#define LARGEST_TOTAL (UINT64_C(1) << 62)

enum {
	RUN = 1,
	FIRST_BATCH = 1,
};

/* The id of the row that stands for up to four numbers, such as interned strings. */
struct known_row {
	struct row_key {
		uint64_t parts[4];
	} key;
	uint32_t id;
};

struct sum {
	struct sum_key {
		uint32_t slice, event, thread, cpu, stack;
	} key;
	uint64_t count, weight;
};

void builder_init(struct builder *builder, const char *source, int64_t started)
{
	const struct table rows = TABLE_OF(struct known_row);

	*builder = (struct builder){ .source = source,
				     .started = started,
				     .events = rows,
				     .images = rows,
				     .functions = rows,
				     .frames = rows,
				     .stacks = rows,
				     .processes = rows,
				     .threads = rows,
				     .slices = rows,
				     .counts = TABLE_OF(struct sum) };
}

void builder_free(struct builder *builder)
{
	struct table *tables[] = { &builder->events,  &builder->images, &builder->functions,
				   &builder->frames,  &builder->stacks, &builder->processes,
				   &builder->threads, &builder->slices, &builder->counts };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		table_free(tables[i]);
	strset_free(&builder->strings);
	vec_free(&builder->batch.bytes);
}

static void start_run(struct builder *builder)
{
	const struct run_row run = { .started = builder->started,
				     .boot_id = "",
				     .host = "",
				     .kernel_release = "",
				     .architecture = "",
				     .cpu_name = "not known",
				     .target = builder->source,
				     .slice_length = SLICE_LENGTH,
				     .max_depth = UINT32_MAX };

	batch_add(&builder->batch, STORE_RUNS, &run);
	batch_add(&builder->batch, STORE_BATCHES,
		  &(struct batch_row){ .run = RUN, .time = builder->started });
}

static uint32_t row_once(struct builder *builder, struct table *known, struct row_key key,
			 enum store_table table, const void *row)
{
	struct known_row *entry = table_insert(known, &key, NULL);

	if (!builder->batch.bytes.count)
		start_run(builder);
	if (!entry->id)
		entry->id = batch_add(&builder->batch, table, row);
	return entry->id;
}

static uint64_t number_of(struct builder *builder, const char *text)
{
	return text ? strset_add(&builder->strings, text) + UINT64_C(1) : 0;
}

uint32_t builder_event(struct builder *builder, const struct event_row *event)
{
	struct event_row row = *event;

	row.run = RUN;
	row.spec = row.name;
	row.kernel = row.user = true;
	return row_once(builder, &builder->events,
			(struct row_key){ { number_of(builder, row.name) } }, STORE_EVENTS, &row);
}

static uint32_t add_image(struct builder *builder, const char *path)
{
	const struct image_row row = { .run = RUN,
				       .kind = image_kind_name(IMAGE_IMPORTED),
				       .path = path && *path ? path : "[imported]" };

	return row_once(builder, &builder->images,
			(struct row_key){ { number_of(builder, row.path) } }, STORE_IMAGES, &row);
}

static uint64_t offset_of_function(struct builder *builder, uint32_t image,
				   const struct named_frame *frame)
{
	const struct row_key key = { { image, number_of(builder, frame->function),
				       number_of(builder, frame->file) } };
	const struct symbol_row row = {
		.image = image,
		.offset = imported_function_offset(builder->functions.count + 1),
		.size = IMPORTED_LINE_LIMIT,
		.name = frame->function,
		.file = frame->file && *frame->file ? frame->file : NULL,
	};

	return imported_function_offset(
		row_once(builder, &builder->functions, key, STORE_SYMBOLS, &row));
}

static uint32_t add_frame(struct builder *builder, const struct named_frame *frame)
{
	struct frame_row row = { .image = add_image(builder, frame->image),
				 .offset = frame->address };

	if (frame->function && *frame->function)
		row.offset = offset_of_function(builder, row.image, frame) +
			     (frame->line < IMPORTED_LINE_LIMIT ? frame->line : 0);
	return row_once(builder, &builder->frames, (struct row_key){ { row.image, row.offset } },
			STORE_FRAMES, &row);
}

/* sonde's own exports root a cut stack under a marker. */
static enum stack_end ending_marked_by(const struct named_frame *root)
{
	for (enum stack_end end = STACK_WHOLE; root->function && end < STACK_END_LIMIT; end++)
		if (stack_end_is_cut(end) && streq(root->function, stack_end_info(end)->marker))
			return end;
	return STACK_WHOLE;
}

uint32_t builder_stack(struct builder *builder, const named_frame_vec *frames)
{
	static const struct named_frame nowhere = { .image = "[unknown]" };
	const struct named_frame *items = frames->count ? frames->items : &nowhere;
	size_t depth = MAX(frames->count, 1);
	enum stack_end ending = depth > 1 ? ending_marked_by(&items[depth - 1]) : STACK_WHOLE;
	uint32_t node = 0;

	for (depth -= stack_end_is_cut(ending); depth--;) {
		const struct stack_row row = { .parent = node,
					       .frame = add_frame(builder, &items[depth]),
					       .ending = node ? 0 : ending };

		node = row_once(builder, &builder->stacks,
				(struct row_key){ { row.parent, row.frame, row.ending } },
				STORE_STACKS, &row);
	}
	return node;
}

static uint32_t add_thread(struct builder *builder, const struct named_sample *sample)
{
	uint64_t comm = number_of(builder, sample->comm);
	/* Without pids, each name is taken for a process. */
	const struct row_key process = { { sample->pid, sample->pid ? 0 : comm } };
	const struct thread_row row = {
		.process = row_once(builder, &builder->processes, process, STORE_PROCESSES,
				    &(struct process_row){ .run = RUN, .pid = sample->pid }),
		.tid = sample->tid,
		.comm = sample->comm,
	};

	return row_once(builder, &builder->threads,
			(struct row_key){ { row.process, row.tid, comm } }, STORE_THREADS, &row);
}

struct error *builder_add(struct builder *builder, const struct named_sample *sample)
{
	const struct slice_row slice = { .batch = FIRST_BATCH,
					 .time = builder->started +
						 sample->time / SLICE_LENGTH * SLICE_LENGTH };

	if (sample->count > LARGEST_TOTAL - builder->samples ||
	    sample->weight > LARGEST_TOTAL - builder->weights)
		return error_hint(error_new("the counts add up to more than 2^62"),
				  "divide them all by one number");
	if (!sample->count && !sample->weight)
		return NULL;
	builder->samples += sample->count;
	builder->weights += sample->weight;
	builder->duration = MAX(builder->duration, sample->time);

	const struct sum_key key = {
		.slice = row_once(builder, &builder->slices,
				  (struct row_key){ { (uint64_t)slice.time } }, STORE_SLICES,
				  &slice),
		.event = sample->event,
		.thread = add_thread(builder, sample),
		.cpu = sample->cpu,
		.stack = sample->stack,
	};
	struct sum *sum = table_insert(&builder->counts, &key, NULL);
	sum->count += sample->count;
	sum->weight += sample->weight;
	return NULL;
}

void builder_finish(struct builder *builder)
{
	table_for_each(const struct sum, sum, &builder->counts)
		batch_add(&builder->batch, STORE_COUNTS,
			  &(struct count_row){ .slice = sum->key.slice,
					       .event = sum->key.event,
					       .thread = sum->key.thread,
					       .cpu = sum->key.cpu,
					       .stack = sum->key.stack,
					       .count = sum->count,
					       .weight = sum->weight });
	batch_add(&builder->batch, STORE_BATCHES,
		  &(struct batch_row){ .run = RUN, .time = builder->started + builder->duration });
}
