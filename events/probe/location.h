/* Where variables are: by their DWARF, or by the calling convention. */
#ifndef SONDE_PROBE_LOCATION_H
#define SONDE_PROBE_LOCATION_H

#include "events/probe/internal.h"

/* A problem completes a sentence that starts with a variable's name. */
#define OPTIMISED_OUT "is optimised out"
#define IN_VECTOR_REGISTER "is in a floating-point register, which probes cannot read"
#define NOT_YET_STORED "has no value yet at the function's entry"
#define IN_32_BIT_PROGRAM "is in a 32-bit program, whose values sonde cannot read"

struct location_context {
	struct probe_target *target;
	const struct probe_site *site; /* NULL for a global of the kernel */
	uint64_t address;	       /* of the probe */
};

/* Sets the place of *value, whose type is set.  Returns the problem, or NULL. */
const char *location_of_entry(const struct location_context *context, Dwarf_Die *variable,
			      struct probe_value *value);

/* The recipe for an address in the target's data. */
struct probe_fetch location_of_address(const struct location_context *context, uint64_t address);

/* Whether the variable has one place for the whole function, which the prologue must set up. */
bool location_is_home(Dwarf_Die *variable);
bool location_counts_from_frame_base(Dwarf_Die *variable);

/* variables.c */

/* NULL without debug data. */
const struct probe_type *site_result_type(const struct probe_site *site);
bool target_is_32_bit(const struct probe_target *target);

/* convention.c */

/* Sets the value or the problem of each parameter, as at the function's first instruction. */
void convention_place_parameters(const struct probe_type *result, struct probe_variable *parameters,
				 size_t count);

/* The integer argument of that number, counted from 0, as a long. */
struct probe_value convention_argument(struct probe_target *target, unsigned number);

/* The place of a result of value's type.  Returns the problem, or NULL. */
const char *convention_place_result(struct probe_value *value);

/* The stack pointer as it was before the call, at the first instruction. */
struct probe_fetch convention_frame_address(void);

#endif
