/*
 * Every row has a key that depends only on the session, and holds a total and not an increase.  So
 * a row that is sent again replaces itself, whatever was lost or repeated on the way.
 */
#include <sha1.h>

#include "report/fleet/clickhouse.h"
#include "report/fleet/sink.h"

enum {
	MOST_REMEMBERED = 1 << 20
};

struct known_id {
	uint64_t key;
};

struct clickhouse_sink {
	struct sink sink;
	const struct push_job *job;
	struct clickhouse clickhouse;
	bool checked;
	struct table known; /* the ids that the server has, or gets with this parcel */
};

struct packer {
	struct clickhouse_sink *owner;
	const struct parcel *parcel;
	row_binary tables[FLEET_TABLE_COUNT];
	/* The fleet's ids, by the session's event and the profile's others; 0 until needed. */
	uint64_t *events, *images, *frames, *stacks;
};

static void packer_free(struct packer *packer)
{
	for (enum fleet_table table = 0; table < FLEET_TABLE_COUNT; table++)
		vec_free(&packer->tables[table]);
	free(packer->events);
	free(packer->images);
	free(packer->frames);
	free(packer->stacks);
}

/* A thing's id is the hash of its other columns, so that all hosts agree on it. */
static uint64_t define(struct packer *packer, enum fleet_table table, const row_binary *columns)
{
	uint8_t digest[SHA1_DIGEST_LENGTH], kind = table;
	SHA1_CTX hash;
	uint64_t id;
	bool added;

	SHA1Init(&hash);
	SHA1Update(&hash, &kind, 1);
	SHA1Update(&hash, columns->items, columns->count);
	SHA1Final(digest, &hash);
	memcpy(&id, digest, sizeof(id));
	id = id ?: 1;
	table_insert(&packer->owner->known, &id, &added);
	if (added) {
		put_number(&packer->tables[table], id, 8);
		put_bytes(&packer->tables[table], columns->items, columns->count);
	}
	return id;
}

static uint64_t event_id(struct packer *packer, uint32_t id)
{
	if (!id || packer->events[id])
		return packer->events[id];

	const struct event_row *event = &packer->parcel->contents->events.items[id - 1];
	_cleanup_vec_ row_binary row = { 0 };

	put_text(&row, event->name);
	put_text(&row, event->spec);
	put_text(&row, event->description);
	put_number(&row, event->period, 8);
	put_number(&row, event->frequency, 4);
	put_number(&row, event->unit_mask, 8);
	put_text(&row, event->unit_mask_description);
	put_number(&row, !!event->kernel, 1);
	put_number(&row, !!event->user, 1);
	put_text(&row, event->unit);
	put_number(&row, !!event->weighted, 1);
	return packer->events[id] = define(packer, FLEET_EVENTS, &row);
}

static uint64_t image_id(struct packer *packer, uint32_t id)
{
	if (id == PROFILE_NONE || packer->images[id])
		return id == PROFILE_NONE ? 0 : packer->images[id];

	const struct image *image = &packer->parcel->names->images.items[id].image;
	_cleanup_vec_ row_binary row = { 0 };

	put_text(&row, image_kind_name(image->kind));
	put_text(&row, image->path);
	put_text(&row, image->identity);
	put_number(&row, image->size, 8);
	return packer->images[id] = define(packer, FLEET_IMAGES, &row);
}

/* Five arrays, each with an item for the function and for each that is inlined at the address. */
static void put_levels(row_binary *row, const struct profile *names,
		       const struct profile_frame *frame)
{
	row_binary arrays[5] = { 0 };

	for (uint32_t i = 0; i < frame->location_count; i++) {
		const struct profile_location *at =
			&names->locations.items[frame->first_location + i];
		const struct profile_function *function = &names->functions.items[at->function];

		put_text(&arrays[0],
			 function->kind == FUNCTION_NAMED ? function->linkage_name : "");
		put_text(&arrays[1], at->file);
		put_number(&arrays[2], at->line, 4);
		put_text(&arrays[3], function->file);
		put_number(&arrays[4], function->line, 4);
	}
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		put_length(row, frame->location_count);
		put_bytes(row, arrays[i].items ?: (const void *)"", arrays[i].count);
		vec_free(&arrays[i]);
	}
}

static uint64_t frame_id(struct packer *packer, uint32_t id)
{
	if (packer->frames[id])
		return packer->frames[id];

	const struct profile *names = packer->parcel->names;
	const struct profile_frame *frame = &names->frames.items[id];
	const struct profile_function *function = &names->functions.items[frame->function];
	_cleanup_vec_ row_binary row = { 0 };

	put_number(&row, image_id(packer, frame->image), 8);
	put_number(&row, frame->offset, 8);
	put_number(&row, frame->address, 8);
	put_number(&row, function->address, 8);
	put_number(&row, function->size, 8);
	put_number(&row, profile_image_has_symbols(&names->images.items[frame->image]), 1);
	put_text(&row, function->name);
	put_levels(&row, names, frame);
	return packer->frames[id] = define(packer, FLEET_FRAMES, &row);
}

static uint64_t stack_id(struct packer *packer, uint32_t id)
{
	if (packer->stacks[id])
		return packer->stacks[id];

	const struct profile_stack *stacks = packer->parcel->names->stacks.items;
	_cleanup_vec_ row_binary row = { 0 };
	size_t depth = 0;

	for (uint32_t node = id; node != PROFILE_NONE; node = stacks[node].parent)
		depth++;
	put_number(&row, stacks[id].ending, 1);
	put_length(&row, depth);
	for (uint32_t node = id; node != PROFILE_NONE; node = stacks[node].parent)
		put_number(&row, frame_id(packer, stacks[node].frame), 8);
	return packer->stacks[id] = define(packer, FLEET_STACKS, &row);
}

static void put_texts(row_binary *rows, const string_vec *texts)
{
	put_length(rows, texts->count);
	vec_for_each(text, texts)
		put_text(rows, *text);
}

/* The columns that samples and batches start with. */
static void put_origin(const struct packer *packer, row_binary *rows, int64_t time, uint32_t batch)
{
	const struct push_job *job = packer->owner->job;

	put_number(rows, fleet_day(time), 2);
	put_number(rows, MAX(time, 0), 8);
	put_text(rows, sink_host(job, packer->parcel->contents));
	put_text(rows, packer->parcel->contents->uuid);
	put_texts(rows, &job->label_names);
	put_texts(rows, &job->label_values);
	put_number(rows, batch, 4);
}

static void pack_sample(struct packer *packer, const struct parcel_row *row)
{
	const struct store_contents *contents = packer->parcel->contents;
	const struct thread_row *thread = &contents->threads.items[row->key.thread - 1];
	const struct profile_stack *stack = &packer->parcel->names->stacks.items[row->named_stack];
	row_binary *rows = &packer->tables[FLEET_SAMPLES];

	put_origin(packer, rows, row->key.time, row->batch);
	put_number(rows, row->line, 4);
	put_text(rows, packer->owner->job->service ?: row->service);
	put_number(rows, event_id(packer, row->key.event), 8);
	put_number(rows, image_id(packer, row->program), 8);
	put_text(rows, row->process);
	put_text(rows, thread->comm);
	put_number(rows, contents->processes.items[thread->process - 1].pid, 4);
	put_number(rows, thread->tid, 4);
	put_text(rows, row->key.cgroup ? contents->cgroups.items[row->key.cgroup - 1].path : "");
	put_number(rows, stack_id(packer, row->named_stack), 8);
	put_number(rows, stack->ending, 1);
	put_number(rows, frame_id(packer, stack->frame), 8);
	put_number(rows, row->count, 8);
	put_number(rows, row->weight, 8);
}

/* Rows are in order of their batches.  This gives the index of the first from that batch on. */
#define first_of_batch(rows, from, wanted)                                                         \
	({                                                                                         \
		size_t index_ = (from);                                                            \
		while (index_ < (rows)->count && (rows)->items[index_].batch < (wanted))           \
			index_++;                                                                  \
		index_;                                                                            \
	})

/* An array with the value of an expression in i, for each i from first up to end. */
#define put_array(rows, first, end, size, value)                                                   \
	do {                                                                                       \
		put_length(rows, (end) - (first));                                                 \
		for (size_t i = (first); i < (end); i++)                                           \
			put_number(rows, value, size);                                             \
	} while (0)

static void put_run(const struct packer *packer, row_binary *rows, uint32_t id)
{
	const struct parcel *parcel = packer->parcel;
	const struct batch_row *batch = &parcel->contents->batches.items[id - 1];
	const struct run_row *run = &parcel->contents->runs.items[batch->run - 1];

	put_origin(packer, rows, batch->time, id);
	put_number(rows, MAX(MAX(id > 1 ? batch[-1].time : 0, run->started), 0), 8);
	put_number(rows, run->slice_length, 8);
	put_number(rows, run->separate, 4);
	put_text(rows, run->kernel_release);
	put_text(rows, run->architecture);
	put_text(rows, run->cpu_name);
	put_text(rows, run->target);
	put_number(rows, run->cpu_mhz, 4);
	put_number(rows, run->cpu_count, 4);
	put_number(rows, !!run->user_only, 1);
	put_length(rows, parcel->names->lacks.count);
	vec_for_each(lack, &parcel->names->lacks)
		put_text(rows, *lack);
}

static void pack_batches(struct packer *packer)
{
	const struct parcel *parcel = packer->parcel;
	const struct store_contents *contents = parcel->contents;
	const struct loss_row *losses = contents->losses.items;
	const struct event_time_row *times = contents->event_times.items;
	row_binary *rows = &packer->tables[FLEET_BATCHES];
	size_t loss = first_of_batch(&contents->losses, 0, parcel->first_batch);
	size_t time = first_of_batch(&contents->event_times, 0, parcel->first_batch);

	for (uint32_t id = parcel->first_batch; id <= parcel->last_batch; id++) {
		size_t loss_end = first_of_batch(&contents->losses, loss, id + 1);
		size_t time_end = first_of_batch(&contents->event_times, time, id + 1);

		put_run(packer, rows, id);
		put_array(rows, loss, loss_end, 8, event_id(packer, losses[i].event));
		put_array(rows, loss, loss_end, 4, losses[i].cause);
		put_array(rows, loss, loss_end, 8, losses[i].count);
		put_array(rows, time, time_end, 8, event_id(packer, times[i].event));
		put_array(rows, time, time_end, 8, times[i].enabled);
		put_array(rows, time, time_end, 8, times[i].running);
		loss = loss_end;
		time = time_end;
	}
}

static struct error *send_parcel(struct sink *sink, const struct parcel *parcel,
				 struct sink_mark *mark)
{
	struct clickhouse_sink *self = (struct clickhouse_sink *)sink;
	_cleanup_(packer_free) struct packer packer = {
		.owner = self,
		.parcel = parcel,
		.events = xcalloc(parcel->contents->events.count + 1, sizeof(uint64_t)),
		.images = xcalloc(parcel->names->images.count + 1, sizeof(uint64_t)),
		.frames = xcalloc(parcel->names->frames.count + 1, sizeof(uint64_t)),
		.stacks = xcalloc(parcel->names->stacks.count + 1, sizeof(uint64_t)),
	};
	struct error *err = NULL;
	uint64_t samples = 0;

	for (uint32_t event = 1; event <= parcel->contents->events.count; event++)
		event_id(&packer, event);
	table_for_each(const struct parcel_row, row, &parcel->rows) {
		pack_sample(&packer, row);
		samples += row->new_count;
	}
	pack_batches(&packer);
	for (enum fleet_table table = 0; !err && table < FLEET_TABLE_COUNT; table++)
		if (packer.tables[table].count)
			err = clickhouse_insert(&self->clickhouse, table, &packer.tables[table]);
	if (err || self->known.count > MOST_REMEMBERED)
		table_free(&self->known);
	if (err)
		return err;
	mark->sent = parcel->last_batch;
	sink->samples_sent += samples;
	return NULL;
}

static struct error *recall(struct sink *sink, const struct store_contents *contents,
			    struct sink_mark *ret)
{
	struct clickhouse_sink *self = (struct clickhouse_sink *)sink;
	_cleanup_free_ char *host = clickhouse_literal(sink_host(self->job, contents));
	_cleanup_free_ char *session = clickhouse_literal(contents->uuid);
	struct cursor answer;

	struct error *err = self->checked ? NULL : clickhouse_check_tables(&self->clickhouse, true);
	self->checked = !err;
	if (!err)
		err = clickhouse_select(
			&self->clickhouse, &answer,
			"SELECT max(batch) FROM batches WHERE host = %s AND session = %s", host,
			session);
	if (err)
		return err;
	*ret = (struct sink_mark){ .sent = answer.left ? cursor_unsigned(&answer, 4) : 0 };
	return clickhouse_check_answer(&self->clickhouse, &answer);
}

static void close_sink(struct sink *sink)
{
	struct clickhouse_sink *self = (struct clickhouse_sink *)sink;

	clickhouse_close(&self->clickhouse);
	table_free(&self->known);
	free(self);
}

struct error *clickhouse_sink_open(const struct server *server, const struct push_job *job,
				   struct sink **ret)
{
	struct clickhouse_sink *self = xmalloc(sizeof(*self));

	*self = (struct clickhouse_sink){
		.sink = { .recall = recall, .send = send_parcel, .close = close_sink },
		.job = job,
		.clickhouse.server = server,
		.known = TABLE_OF(struct known_id),
	};
	*ret = &self->sink;
	return NULL;
}
