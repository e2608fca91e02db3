/* What table.c builds the table from. */
#ifndef SONDE_SYSCALLS_SIGNATURES_H
#define SONDE_SYSCALLS_SIGNATURES_H

#include "events/syscalls/table.h"

/*
 * Each argument is "TYPE NAME", or "TYPE" if that is its name too.  TYPE is a type of types.h or
 * a set of constants.h.  Before it, > marks memory that the kernel fills, and = memory that it
 * reads and then fills.  "-> TYPE" at the end is the result's type.
 */
struct signature {
	const char *name;
	unsigned classes;
	const char *arguments;
};

/* Both end with a zeroed row.  The second has the 32-bit calls that differ from the first. */
extern const struct signature signatures[], signatures_32_bit[];

#endif
