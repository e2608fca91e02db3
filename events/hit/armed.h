/* The probes of a list of events, while they are set in the kernel.  Not locked. */
#ifndef SONDE_HIT_ARMED_H
#define SONDE_HIT_ARMED_H

#include "events/event.h"

enum hit_detail {
	HIT_COUNTS_ONLY,
	HIT_WITH_ARGUMENTS,
	HIT_WITH_STACKS, /* and arguments */
};

struct armed_probes;

/*
 * Sets the probes, each of which must have its plan, and gives each of those events the encodings
 * that open it until armed_probes_destroy(): the list is borrowed for as long, and though it stays
 * the same, its probes change.  inherited says that
 * they will be opened on processes, and pass to their children.  *ret is NULL if there is no probe.
 */
struct error *armed_probes_create(const event_vec *events, enum hit_detail detail, bool inherited,
				  struct armed_probes **ret);

/* Close the events first.  Accepts NULL. */
void armed_probes_destroy(struct armed_probes *armed);

/*
 * For an event that children inherit: keeps the kernel from missing their uprobes, in place of a
 * breakpoint in every process, where it can.  It serves for all events of that process.
 */
void armed_probes_follow_forks(const struct armed_probes *armed, struct perf_event_attr *attr);

/* Says that fd is the ENCODING_VALUES of that event on that CPU.  False, with errno, on failure. */
bool armed_probes_set_output(const struct armed_probes *armed, size_t event, int cpu, int fd);

/* The hits of that event that the kernel has missed since the last call, in any process. */
uint64_t armed_probes_take_misses(struct armed_probes *armed, size_t event);

#endif
