/* Turns the data of a hit into its arguments.  Every read is checked against the data's size. */
#ifndef SONDE_HIT_ARGUMENTS_H
#define SONDE_HIT_ARGUMENTS_H

#include "events/hit/plan.h"
#include "lib/base/cursor.h"

struct hit_data {
	const struct hit_plan *plan; /* of a probe that is armed */
	struct cursor bytes;
	/* The note for the plan's value of that index, or NULL; valid until the next call. */
	const struct hit_note *(*take_note)(void *context, uint32_t value);
	void *context;
};

/* The probed instruction, or a return probe's function; 0 for a tracepoint. */
uint64_t hit_address(const struct hit_data *hit);

/* The return address, where it is still in a register that the kernel's call chain skips; or 0. */
uint64_t hit_caller(const struct hit_data *hit);

/*
 * Writes a JSON object.  What cannot be read is null, except that a string gives its address, as
 * {"unreadable":"0x10"}, and one that was too long its start, as {"cut":"text"}.
 * Returns the weight: 0 if there is none, or it is negative or cannot be read.
 */
uint64_t hit_write_arguments(const struct hit_data *hit, FILE *out);

#endif
