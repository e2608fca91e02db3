/* The event alloc: one probe on all of the malloc family, weighed by the bytes asked for. */
#ifndef SONDE_HIT_ALLOC_H
#define SONDE_HIT_ALLOC_H

#include "events/hit/spec.h"
#include "events/probe/target.h"

enum {
	ALLOCATOR_COUNT = 8
};

/* Borrowed from the target. */
struct allocators {
	const struct probe_site *entries[ALLOCATOR_COUNT]; /* NULL for one that it lacks */
};

/* Appends the entries of those functions that the target has, and gives spec its arguments. */
struct error *alloc_find_sites(struct hit_spec *spec, struct probe_target *target,
			       probe_site_vec *sites, struct allocators *ret);

/* Says in a plan for those sites, which has no values yet, how each is weighed. */
struct error *alloc_plan_values(struct hit_plan *plan, const probe_site_vec *sites,
				const struct allocators *found);

#endif
