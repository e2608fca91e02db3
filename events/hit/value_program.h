/* The eBPF program that reads those of a site's values that tracefs cannot. */
#ifndef SONDE_HIT_VALUE_PROGRAM_H
#define SONDE_HIT_VALUE_PROGRAM_H

#include "events/hit/plan.h"

bool value_program_is_needed(const struct hit_plan *plan, uint32_t site);

/*
 * It sends a struct hit_note for each value to this CPU's entry in outputs, a map of perf events,
 * and then lets the hit be sampled.  The caller closes *ret_fd.
 */
struct error *value_program_load(const struct hit_plan *plan, uint32_t site, int outputs,
				 int *ret_fd);

#endif
