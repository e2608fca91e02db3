/* The reading end of the kernel's perf rings.  Not locked: one thread reads a set of rings. */
#ifndef SONDE_RING_H
#define SONDE_RING_H

#include <linux/perf_event.h>

#include "lib/base/vec.h"

struct ring {
	struct perf_event_mmap_page *control; /* NULL while it is not mapped */
	const uint8_t *data;
	uint64_t size; /* of data, a power of two */
	int cpu;

	/* For ring_merge(). */
	uint64_t released, tail, due, head;
	uint64_t next_time;
};

/* size is a power of two, and at least a page.  False, with errno, on failure. */
bool ring_map(struct ring *ring, int event_fd, uint64_t size);

/* Accepts a ring that is not mapped. */
void ring_unmap(struct ring *ring);

/* The record is whole and aligned, and is valid only during the call. */
typedef void ring_visit_fn(void *context, const struct ring *ring,
			   const struct perf_event_header *record);

/* A zeroed one is ready for use. */
struct ring_merger {
	VEC(struct ring *) heap;
	void *straddler;    /* room for a record that lies across the end of its ring */
	bool keeps_records; /* the others stay valid until ring_release() */
};

/*
 * Visits and removes, in order of time, at least the records that the rings held at the call.
 * A record is never visited before one that explains it, such as an mmap on another CPU.
 * The events' sample types must start with RECORD_SAMPLE_BASICS.
 */
void ring_merge(struct ring_merger *merger, struct ring *rings, size_t count, ring_visit_fn *visit,
		void *context);

/* Gives the kernel the room of the records that have been visited. */
void ring_release(struct ring *rings, size_t count);

void ring_merger_free(struct ring_merger *merger);

/* Now, on the clock that records are stamped with: CLOCK_MONOTONIC outside any time namespace. */
int64_t ring_clock_ns(void);

#endif
