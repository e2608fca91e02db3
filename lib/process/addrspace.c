#include "lib/process/addrspace.h"

/* The index of the first mapping that ends above address. */
static size_t first_above(const struct addrspace *space, uint64_t address)
{
	return vec_count_up_to(&space->mappings, end, address);
}

void addrspace_map(struct addrspace *space, const struct mapping *mapping)
{
	struct mapping pieces[3];
	size_t piece_count = 0;

	if (mapping->end <= mapping->start)
		return;
	vec_reserve(&space->mappings, 2);

	struct mapping *items = space->mappings.items;
	size_t first = first_above(space, mapping->start), past = first;
	while (past < space->mappings.count && items[past].start < mapping->end)
		past++;

	if (past > first && items[first].start < mapping->start) {
		pieces[piece_count] = items[first];
		pieces[piece_count++].end = mapping->start;
	}
	pieces[piece_count++] = *mapping;
	if (past > first && items[past - 1].end > mapping->end) {
		struct mapping *tail = &pieces[piece_count++];

		*tail = items[past - 1];
		tail->file_off += mapping->end - tail->start;
		tail->start = mapping->end;
	}
	memmove(items + first + piece_count, items + past,
		(space->mappings.count - past) * sizeof(*items));
	memcpy(items + first, pieces, piece_count * sizeof(*items));
	space->mappings.count += piece_count - (past - first);
}

const struct mapping *addrspace_find(const struct addrspace *space, uint64_t address)
{
	size_t index = first_above(space, address);

	if (index == space->mappings.count || space->mappings.items[index].start > address)
		return NULL;
	return &space->mappings.items[index];
}

void addrspace_copy(struct addrspace *to, const struct addrspace *from)
{
	to->mappings.count = 0;
	vec_reserve(&to->mappings, from->mappings.count);
	vec_for_each(mapping, &from->mappings)
		vec_push(&to->mappings, *mapping);
}

void addrspace_free(struct addrspace *space)
{
	vec_free(&space->mappings);
}
