/*
 * Spreads the costly part of draining, the copying of stacks out of the rings, over threads.  The
 * draining thread still decides the order, and leaves a hole in the queue for each stack.  Until
 * the holes are filled, the worker is not told of their chunks, nor the kernel of the room in its
 * rings. The calls are for the draining thread.
 */
#ifndef SONDE_STACK_COPIER_H
#define SONDE_STACK_COPIER_H

#include "daemon/queue.h"
#include "daemon/ring_set.h"

struct stack_copier;

/* Borrows both.  threads includes the caller.  stack_copier_destroy() accepts NULL. */
struct stack_copier *stack_copier_create(struct ring_set *rings, struct queue *queue,
					 size_t threads);
void stack_copier_destroy(struct stack_copier *copier);

/* As ring_merge() of all the rings.  Every hole is filled when it returns. */
void stack_copier_merge(struct stack_copier *copier, struct ring_merger *merger,
			ring_visit_fn *visit, void *context);

/* For visit: as record_decode_sample() of the record in hand, but the stack may follow later. */
bool stack_copier_decode(struct stack_copier *copier, const struct perf_event_header *raw,
			 const struct sample_layout *layout, size_t most_stack,
			 struct sample_record *ret);

#endif
