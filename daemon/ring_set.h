/*
 * The rings of each CPU.  Each use has its own, so that large records cannot crowd out small ones.
 * Not locked: one thread at a time uses a set.
 */
#ifndef SONDE_RING_SET_H
#define SONDE_RING_SET_H

#include <poll.h>

#include "daemon/settings.h"
#include "lib/ring/ring.h"

enum ring_use {
	RING_FOR_SAMPLES,
	RING_FOR_WAITS, /* stacks; this ring and the next are only for off-cpu */
	RING_FOR_SWITCHES,
	RING_FOR_PROCESSES, /* last, since it is not always polled */
	RING_USES,
};

/* Both arrays have the rings in order of use.  A ring's place is that of its CPU in cpus. */
struct ring_set {
	size_t cpu_count;
	struct ring *rings;
	struct pollfd *owners; /* the idle event that holds each ring; -1 until it is mapped */
	uint64_t sizes[RING_USES];
	bool is_roomy;		   /* half a ring is margin enough */
	uint32_t stack_size;	   /* that suits the rings; 0 without call graphs */
	uint32_t burst_stack_size; /* the same for probes and off-cpu */
};

/*
 * Has room for cpus, and maps the rings of those that are also in wanted.  Where locked memory is
 * short they are smaller, with a warning.  ring_set_close() accepts a zeroed or failed set.
 */
struct error *ring_set_open(struct ring_set *set, const struct collector_settings *settings,
			    const struct cpuset *cpus, const struct cpuset *wanted);
void ring_set_close(struct ring_set *set);

/* Whether the rings of a default recording can have their full size. */
struct error *ring_set_check_memory(void);

/* Maps one CPU's rings, unless they are mapped.  False, with errno, on failure. */
bool ring_set_map(struct ring_set *set, size_t place);

static inline size_t ring_set_index(const struct ring_set *set, size_t place, enum ring_use use)
{
	return use * set->cpu_count + place;
}

static inline enum ring_use ring_set_use_of(const struct ring_set *set, const struct ring *ring)
{
	return (enum ring_use)((size_t)(ring - set->rings) / set->cpu_count);
}

static inline size_t ring_set_place_of(const struct ring_set *set, const struct ring *ring)
{
	return (size_t)(ring - set->rings) % set->cpu_count;
}

#endif
