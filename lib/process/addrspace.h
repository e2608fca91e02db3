/*
 * Ranges of addresses that do not overlap, such as the executable mappings of one process.
 * A zeroed one is empty.  Not locked: one thread owns it.
 */
#ifndef SONDE_ADDRSPACE_H
#define SONDE_ADDRSPACE_H

#include "lib/base/vec.h"

struct mapping {
	uint64_t start, end;
	uint64_t file_off; /* of start */
	void *owner;	   /* what is mapped; the caller's to define and to free */
};

struct addrspace {
	VEC(struct mapping) mappings; /* in order of address */
};

/* Copies *mapping in, trimming or splitting what it overlaps.  An empty one is ignored. */
void addrspace_map(struct addrspace *space, const struct mapping *mapping);

/* NULL if address is unmapped.  Borrowed until space is changed. */
const struct mapping *addrspace_find(const struct addrspace *space, uint64_t address);

/* The same, but it first tries *latest, which starts as NULL, and keeps that up to date. */
static inline const struct mapping *
addrspace_find_near(const struct addrspace *space, uint64_t address, const struct mapping **latest)
{
	if (!*latest || address - (*latest)->start >= (*latest)->end - (*latest)->start)
		*latest = addrspace_find(space, address);
	return *latest;
}

/* Replaces the contents of to. */
void addrspace_copy(struct addrspace *to, const struct addrspace *from);

/* Leaves space empty and usable. */
void addrspace_free(struct addrspace *space);

#endif
