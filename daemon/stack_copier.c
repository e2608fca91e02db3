#include "daemon/stack_copier.h"

#include "lib/base/crew.h"

/* What may be held back at a time. */
enum {
	MOST_HOLES = 512,
	MOST_CHUNKS = 8,
};

struct hole {
	void *place;
	const void *stack;
	size_t size;
};

struct stack_copier {
	struct ring_set *rings;
	struct queue *queue;
	struct crew *crew;
	struct hole holes[MOST_HOLES];
	size_t hole_count;

	/* The merge in hand. */
	const struct ring_merger *merger;
	ring_visit_fn *visit;
	void *context;
};

struct stack_copier *stack_copier_create(struct ring_set *rings, struct queue *queue,
					 size_t threads)
{
	struct stack_copier *copier = xcalloc(1, sizeof(*copier));

	copier->rings = rings;
	copier->queue = queue;
	copier->crew = crew_create("sonde-copy", threads);
	return copier;
}

void stack_copier_destroy(struct stack_copier *copier)
{
	if (copier)
		crew_destroy(copier->crew);
	free(copier);
}

static void fill_hole(void *context, size_t member, size_t item)
{
	const struct hole *hole = (const struct hole *)context + item;

	memcpy(hole->place, hole->stack, hole->size);
}

static void catch_up(struct stack_copier *copier)
{
	crew_run(copier->crew, copier->hole_count, fill_hole, copier->holes);
	copier->hole_count = 0;
	queue_announce(copier->queue);
	ring_release(copier->rings->rings, RING_USES * copier->rings->cpu_count);
}

static void take_record(void *context, const struct ring *ring, const struct perf_event_header *raw)
{
	struct stack_copier *copier = context;

	if (copier->hole_count == MOST_HOLES || copier->queue->held_count >= MOST_CHUNKS)
		catch_up(copier);
	copier->visit(copier->context, ring, raw);
}

void stack_copier_merge(struct stack_copier *copier, struct ring_merger *merger,
			ring_visit_fn *visit, void *context)
{
	copier->merger = merger;
	copier->visit = visit;
	copier->context = context;
	copier->queue->is_holding = merger->keeps_records = true;
	ring_merge(merger, copier->rings->rings, RING_USES * copier->rings->cpu_count, take_record,
		   copier);
	copier->queue->is_holding = merger->keeps_records = false;
	catch_up(copier);
}

bool stack_copier_decode(struct stack_copier *copier, const struct perf_event_header *raw,
			 const struct sample_layout *layout, size_t most_stack,
			 struct sample_record *ret)
{
	const void *stack;

	/* The first does not last, and a hit's stack is compared with others at once. */
	if (raw == copier->merger->straddler || layout->sample_type & PERF_SAMPLE_RAW)
		return record_decode_sample(raw, layout, most_stack, ret);
	if (!record_decode_without_stack(raw, layout, most_stack, ret, &stack))
		return false;
	if (ret->stack_size)
		copier->holes[copier->hole_count++] =
			(struct hole){ (void *)sample_stack(ret), stack, ret->stack_size };
	return true;
}
