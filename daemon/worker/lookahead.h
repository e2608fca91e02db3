/*
 * Spreads unwinding over threads.  Before a stretch of records is taken in order, they all walk
 * its samples with what is known already, and change nothing.  A sample that needs more, such as a
 * new rule, is left for the recorder.  So the session is the same with any number of threads.
 * The calls are for the recorder's thread.
 */
#ifndef SONDE_LOOKAHEAD_H
#define SONDE_LOOKAHEAD_H

#include "daemon/worker/processes.h"
#include "lib/unwind/unwinder.h"

struct walked_stack {
	enum stack_end end;
	const struct code_site *sites;
	size_t site_count;
};

struct lookahead;

/* Borrows processes.  threads includes the caller.  lookahead_destroy() accepts NULL. */
struct lookahead *lookahead_create(const struct processes *processes, uint32_t max_depth,
				   size_t threads);
void lookahead_destroy(struct lookahead *lookahead);

/* Looks at the first records, at least one, and returns how many. */
size_t lookahead_walk(struct lookahead *lookahead, const struct record *const *records,
		      size_t count);

/* For one of those records; NULL if it was left.  Valid until the next call of either. */
const struct walked_stack *lookahead_stack(struct lookahead *lookahead, size_t index);

#endif
