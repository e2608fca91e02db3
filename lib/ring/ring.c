#include "lib/ring/ring.h"

#include <pthread.h>
#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/ring/record.h"

bool ring_map(struct ring *ring, int event_fd, uint64_t size)
{
	size_t page = (size_t)getpagesize();
	uint8_t *start = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, event_fd, 0);

	if (start == MAP_FAILED)
		return false;
	ring->control = (void *)start;
	ring->data = start + page;
	ring->size = size;
	ring->tail = ring->released = 0;
	return true;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, (size_t)getpagesize() + ring->size);
	ring->control = NULL;
}

static uint64_t load_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Records are aligned to 8 bytes, so a word never lies across the end. */
static const void *word_at(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

/* Notes the time of the ring's next record.  False if there is none. */
static bool look_ahead(struct ring *ring)
{
	if (ring->tail == ring->head)
		return false;

	const struct perf_event_header *header = word_at(ring, ring->tail);
	if (header->size < RECORD_SMALLEST || header->size % 8 ||
	    header->size > ring->head - ring->tail) {
		/* No kernel writes this.  Nothing after it can be found. */
		ring->tail = ring->head;
		return false;
	}
	ring->next_time = *(const uint64_t *)word_at(ring, ring->tail + record_time_offset(header));
	return true;
}

static const struct perf_event_header *whole_record(struct ring_merger *merger,
						    const struct ring *ring)
{
	const struct perf_event_header *header = word_at(ring, ring->tail);
	size_t before_end = ring->size - (ring->tail & (ring->size - 1));

	if (header->size <= before_end)
		return header;
	if (!merger->straddler)
		merger->straddler = xmalloc(UINT16_MAX);
	memcpy(merger->straddler, header, before_end);
	memcpy((char *)merger->straddler + before_end, ring->data, header->size - before_end);
	return merger->straddler;
}

/*
 * Another CPU wrote the ring, and a large record is mostly unused room.  So the first pages of
 * this one, its last words and the start of the next are all fetched at once.
 */
static void prefetch_around(const struct ring *ring, size_t size)
{
	if (size < KIB(8))
		return;
	for (uint64_t at = 0; at < KIB(8); at += KIB(1))
		__builtin_prefetch(word_at(ring, ring->tail + at));
	for (uint64_t at = size - CACHE_LINE; at < size + KIB(1); at += CACHE_LINE)
		__builtin_prefetch(word_at(ring, ring->tail + at));
}

static void sift_down(struct ring_merger *merger, size_t index)
{
	struct ring **heap = merger->heap.items;

	for (size_t child; (child = 2 * index + 1) < merger->heap.count; index = child) {
		if (child + 1 < merger->heap.count &&
		    heap[child + 1]->next_time < heap[child]->next_time)
			child++;
		if (heap[index]->next_time <= heap[child]->next_time)
			return;

		struct ring *parent = heap[index];
		heap[index] = heap[child];
		heap[child] = parent;
	}
}

void ring_release(struct ring *rings, size_t count)
{
	for (struct ring *ring = rings; ring < rings + count; ring++) {
		if (ring->tail != ring->released)
			__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
		ring->released = ring->tail;
	}
}

/*
 * The heads are read twice.  Whatever explains a record of the first reading was written before
 * it, so it is in the second.  The merge ends with the last record of the first reading.
 */
void ring_merge(struct ring_merger *merger, struct ring *rings, size_t count, ring_visit_fn *visit,
		void *context)
{
	size_t unfinished = 0;

	for (struct ring *ring = rings; ring < rings + count; ring++)
		if (ring->control)
			ring->due = load_head(ring);
	merger->heap.count = 0;
	for (struct ring *ring = rings; ring < rings + count; ring++) {
		if (!ring->control)
			continue;
		ring->head = load_head(ring);
		if (!look_ahead(ring))
			continue;
		vec_push(&merger->heap, ring);
		unfinished += ring->tail < ring->due;
	}
	for (size_t index = merger->heap.count / 2; index--;)
		sift_down(merger, index);

	while (unfinished) {
		struct ring *ring = merger->heap.items[0];
		const struct perf_event_header *record = whole_record(merger, ring);
		bool was_due = ring->tail < ring->due;

		prefetch_around(ring, record->size);
		visit(context, ring, record);
		ring->tail += record->size;
		if (!look_ahead(ring))
			merger->heap.items[0] = merger->heap.items[--merger->heap.count];
		if (!merger->keeps_records)
			ring_release(ring, 1);
		unfinished -= was_due && ring->tail >= ring->due;
		sift_down(merger, 0);
	}
}

void ring_merger_free(struct ring_merger *merger)
{
	vec_free(&merger->heap);
	free(take_ptr(merger->straddler));
}

static int64_t namespace_offset;

static void read_namespace_offset(void)
{
	_cleanup_free_ char *line = file_read_line("/proc/self/timens_offsets");
	const char *numbers = line ? skip_prefix(line, "monotonic") : NULL;
	char *rest;

	if (!numbers)
		return;
	namespace_offset = strtoll(numbers, &rest, 10) * NS_PER_SECOND;
	namespace_offset += strtoll(rest, NULL, 10);
}

int64_t ring_clock_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_namespace_offset);
	return clock_ns(CLOCK_MONOTONIC) - namespace_offset;
}
