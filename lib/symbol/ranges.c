#include "lib/symbol/ranges.h"

#include "lib/base/cleanup.h"

enum {
	DIGIT_BITS = 9,
	DIGITS = 1 << DIGIT_BITS,
};

static void sort_by_digit(const struct range *from, struct range *to, size_t count, int shift)
{
	size_t places[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort: it is stable, and several times as fast as qsort() on a large symbol table. */
static void sort_by_start(range_vec *ranges)
{
	uint64_t differing = 0;
	bool sorted = true;

	for (size_t i = 1; i < ranges->count; i++) {
		differing |= ranges->items[i].start ^ ranges->items[0].start;
		sorted &= ranges->items[i - 1].start <= ranges->items[i].start;
	}
	if (sorted)
		return;

	_cleanup_free_ struct range *spare = xreallocarray(NULL, ranges->count, sizeof(*spare));
	for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
		if ((differing >> shift) % DIGITS == 0)
			continue;

		struct range *result = spare;
		sort_by_digit(ranges->items, result, ranges->count, shift);
		spare = ranges->items;
		ranges->items = result;
		ranges->capacity = ranges->count;
	}
}

void ranges_sort(range_vec *ranges)
{
	uint64_t reach = 0;

	sort_by_start(ranges);
	vec_for_each(range, ranges) {
		range->size = MIN(range->size, UINT64_MAX - range->start);
		if (range->size)
			reach = MAX(reach, range->start + range->size - 1);
		range->reach = reach;
	}
}

size_t ranges_count_up_to(const range_vec *ranges, uint64_t address)
{
	return vec_count_up_to(ranges, start, address);
}

static const struct range *find_among_first(const range_vec *ranges, size_t count, uint64_t address)
{
	while (count-- && ranges->items[count].reach >= address)
		if (range_holds(&ranges->items[count], address))
			return &ranges->items[count];
	return NULL;
}

const struct range *ranges_find(const range_vec *ranges, uint64_t address)
{
	return find_among_first(ranges, ranges_count_up_to(ranges, address), address);
}

const struct range *ranges_find_next(const range_vec *ranges, uint64_t address,
				     const struct range *found)
{
	return find_among_first(ranges, (size_t)(found - ranges->items), address);
}
