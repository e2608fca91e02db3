/*
 * Ranges of addresses that may overlap, each with a number that means something to its owner.
 * Add them all, sort once, then search.  A zeroed set is empty.  Not locked.
 */
#ifndef SONDE_RANGES_H
#define SONDE_RANGES_H

#include "lib/base/vec.h"

struct range {
	uint64_t start, size;
	uint64_t value;
	uint64_t reach; /* the last address in this range or any before it */
};

typedef VEC(struct range) range_vec;

static inline void ranges_add(range_vec *ranges, uint64_t start, uint64_t size, uint64_t value)
{
	vec_push(ranges, (struct range){ .start = start, .size = size, .value = value });
}

static inline bool range_holds(const struct range *range, uint64_t address)
{
	return address - range->start < range->size;
}

/* By start; ranges that start together stay in the order in which they were added. */
void ranges_sort(range_vec *ranges);

/* How many ranges start at or before address. */
size_t ranges_count_up_to(const range_vec *ranges, uint64_t address);

/* Of the ranges that hold address, the one that starts last; NULL if there is none. */
const struct range *ranges_find(const range_vec *ranges, uint64_t address);

/* The next such range before found, or NULL. */
const struct range *ranges_find_next(const range_vec *ranges, uint64_t address,
				     const struct range *found);

#define ranges_for_each_holding(range, ranges, address)                                            \
	for (const struct range *range = ranges_find(ranges, address); range;                      \
	     range = ranges_find_next(ranges, address, range))

#endif
