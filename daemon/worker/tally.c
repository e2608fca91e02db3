#include "daemon/worker/tally.h"

#include <inttypes.h>
#include <sys/random.h>

/* Past this many rows, a table starts afresh: memory stays bounded, and some rows repeat. */
enum {
	MOST_REMEMBERED = 1 << 19
};

struct image_entry {
	uint64_t key; /* a hash of the row */
	uint32_t id;
};

struct symbol_entry {
	struct {
		uint64_t image, offset;
		int64_t since;
	} key;
};

struct frame_entry {
	struct {
		uint64_t image, offset;
		int64_t time;
	} key;
	uint32_t id;
};

struct stack_entry {
	uint64_t key; /* its path: a hash of all its frames and its ending */
	uint32_t id;
};

struct node_entry {
	struct {
		frame_ref frame;
		uint32_t parent; /* its index among the nodes */
		uint32_t ending; /* of a root */
	} key;
	uint32_t id;
};

struct count_entry {
	struct {
		int64_t slice;
		uint32_t event, thread, cpu, cgroup;
		uint64_t stack;
	} key;
	uint64_t count, weight;
};

struct wait_entry {
	struct {
		int64_t slice;
		char place[offsetof(struct wait_row, count)];
	} key;
	struct wait_row row;
};

struct slice_entry {
	int64_t key;
	uint32_t id;
};

void tally_init(struct tally *tally, const struct worker_setup *setup)
{
	*tally = (struct tally){
		.batch.sizes = setup->sizes,
		.run = setup->run,
		.started = setup->started,
		.slice_length = setup->slice_length,
		.images = TABLE_OF(struct image_entry),
		.symbols = TABLE_OF(struct symbol_entry),
		.frames = TABLE_OF(struct frame_entry),
		.stacks = TABLE_OF(struct stack_entry),
		.nodes = TABLE_OF(struct node_entry),
		.counts = TABLE_OF(struct count_entry),
		.waits = TABLE_OF(struct wait_entry),
	};
	/* So that no program can choose a stack that passes for another. */
	if (getrandom(&tally->seed, sizeof(tally->seed), GRND_NONBLOCK) < 0)
		tally->seed = (uint64_t)setup->monotonic;
}

void tally_free(struct tally *tally)
{
	vec_free(&tally->batch.bytes);
	table_free(&tally->images);
	table_free(&tally->symbols);
	table_free(&tally->frames);
	table_free(&tally->stacks);
	table_free(&tally->nodes);
	table_free(&tally->counts);
	table_free(&tally->waits);
}

uint32_t tally_image(struct tally *tally, const struct image *image, bool *added)
{
	/* Each process's generated code is its own, whatever it is called. */
	_cleanup_free_ char *text =
		xformat("%d %u %s %" PRIu64 " %s\n%s", image->kind,
			image->kind == IMAGE_JIT ? tally->batch.sizes.rows[STORE_IMAGES] : 0,
			image->identity ?: "", image->size, image->problem ?: "", image->path);
	uint64_t key = hash_bytes(text, strlen(text));
	struct image_entry *entry = table_insert(&tally->images, &key, added);

	if (!entry->id)
		entry->id =
			batch_add(&tally->batch, STORE_IMAGES,
				  &(struct image_row){ tally->run, image_kind_name(image->kind),
						       image->path, image->identity, image->size,
						       image->modified, image->problem });
	return entry->id;
}

uint32_t tally_frame(struct tally *tally, const struct frame_row *frame, bool *added)
{
	struct frame_entry wanted = { .key = { frame->image, frame->offset, frame->time } };
	struct frame_entry *entry = table_insert(&tally->frames, &wanted.key, added);

	if (!entry->id)
		entry->id = batch_add(&tally->batch, STORE_FRAMES, frame);
	return entry->id;
}

void tally_symbol(struct tally *tally, const struct symbol_row *symbol)
{
	struct symbol_entry wanted = { { symbol->image, symbol->offset, symbol->since } };
	bool added;

	table_insert(&tally->symbols, &wanted.key, &added);
	if (added)
		batch_add(&tally->batch, STORE_SYMBOLS, symbol);
}

static uint32_t row_of(struct tally *tally, frame_ref frame)
{
	struct frame_row place = { (uint32_t)(frame >> PLACE_OFFSET_BITS),
				   frame & ((1ULL << PLACE_OFFSET_BITS) - 1), 0 };

	return place.image ? tally_frame(tally, &place, NULL) : (uint32_t)frame;
}

/* Each step can be undone, so two paths meet only by a chance of one in 2^64. */
static uint64_t extend_path(uint64_t path, uint64_t word)
{
	path ^= word;
	path = (path ^ path >> 30) * 0xbf58476d1ce4e5b9ULL;
	path = (path ^ path >> 27) * 0x94d049bb133111ebULL;
	return path ^ path >> 31;
}

/* Walks down the tree, and adds the rows that it lacks. */
static uint32_t add_path(struct tally *tally, const frame_ref_vec *innermost_first,
			 enum stack_end ending)
{
	uint32_t parent = UINT32_MAX, row = 0;

	for (size_t i = innermost_first->count; i--;) {
		struct node_entry wanted = { .key = { innermost_first->items[i], parent,
						      row ? 0 : ending } };
		struct node_entry *node =
			table_insert_child(&tally->nodes, parent, &wanted.key, NULL);

		if (!node->id)
			node->id =
				batch_add(&tally->batch, STORE_STACKS,
					  &(struct stack_row){ row, row_of(tally, wanted.key.frame),
							       wanted.key.ending });
		parent = table_index_of(&tally->nodes, node);
		row = node->id;
	}
	return row;
}

/* The tables are rarely in the CPU's cache, so a known stack is found whole, with one look-up. */
uint32_t tally_stack(struct tally *tally, const frame_ref_vec *innermost_first,
		     enum stack_end ending)
{
	uint64_t path = extend_path(tally->seed, ending);

	vec_for_each(frame, innermost_first)
		path = extend_path(path, *frame);

	struct stack_entry *stack = table_insert(&tally->stacks, &path, NULL);
	if (!stack->id)
		stack->id = add_path(tally, innermost_first, ending);
	return stack->id;
}

void tally_count(struct tally *tally, int64_t time, const struct count_row *count)
{
	struct count_entry wanted = { .key = { MAX(time - tally->started, 0) / tally->slice_length,
					       count->event, count->thread, count->cpu,
					       count->cgroup, count->stack } };
	struct count_entry *entry = table_insert(&tally->counts, &wanted.key, NULL);

	entry->count += count->count;
	entry->weight += count->weight;
}

void tally_wait(struct tally *tally, int64_t time, const struct wait_row *wait)
{
	struct wait_entry wanted = { .key.slice =
					     MAX(time - tally->started, 0) / tally->slice_length };

	memcpy(wanted.key.place, wait, sizeof(wanted.key.place));

	struct wait_entry *entry = table_insert(&tally->waits, &wanted.key, NULL);
	memcpy(&entry->row, wait, sizeof(wanted.key.place));
	entry->row.count += wait->count;
	entry->row.ended += wait->ended;
	entry->row.blocked += wait->blocked;
	entry->row.queued += wait->queued;
	entry->row.woken += wait->woken;
}

static uint32_t slice_row(struct tally *tally, struct table *slices, int64_t number)
{
	struct slice_entry *slice = table_insert(slices, &number, NULL);
	struct slice_row row = { tally->batch.sizes.rows[STORE_BATCHES],
				 tally->started + number * tally->slice_length };

	if (!slice->id)
		slice->id = batch_add(&tally->batch, STORE_SLICES, &row);
	return slice->id;
}

static void bound_memory(struct table *table)
{
	if (table->count > MOST_REMEMBERED)
		table_free(table);
}

void tally_finish_batch(struct tally *tally, int64_t time)
{
	_cleanup_(table_free) struct table slices = TABLE_OF(struct slice_entry);

	batch_add(&tally->batch, STORE_BATCHES, &(struct batch_row){ tally->run, time });
	table_for_each(struct wait_entry, entry, &tally->waits) {
		entry->row.slice = slice_row(tally, &slices, entry->key.slice);
		batch_add(&tally->batch, STORE_WAITS, &entry->row);
	}
	table_for_each(struct count_entry, entry, &tally->counts) {
		uint32_t slice = slice_row(tally, &slices, entry->key.slice);

		batch_add(&tally->batch, STORE_COUNTS,
			  &(struct count_row){ slice, entry->key.event, entry->key.thread,
					       entry->key.cpu, entry->key.cgroup,
					       (uint32_t)entry->key.stack, entry->count,
					       entry->weight });
	}
	table_free(&tally->counts);
	table_free(&tally->waits);
	bound_memory(&tally->images);
	bound_memory(&tally->symbols);
	bound_memory(&tally->frames);
	bound_memory(&tally->stacks);
	bound_memory(&tally->nodes);
}
