/* The names of the flags and values that system calls take.  All of it is constant. */
#ifndef SONDE_SYSCALLS_CONSTANTS_H
#define SONDE_SYSCALLS_CONSTANTS_H

#include "events/syscalls/text.h"

/* A number has this name if its bits in mask equal value.  A set ends with a zeroed one. */
struct constant {
	const char *name;
	uint64_t value, mask;
};

/* NULL if there is no such set. */
const struct constant *constants_named(const char *name);

/* Such as O_RDONLY|O_CLOEXEC.  Bits that have no name come last, in hexadecimal. */
void put_constants(text_buffer *out, const struct constant *set, uint64_t value);

/* The same for the set of that name, which exists. */
void put_named(text_buffer *out, const char *set_name, uint64_t value);

/* The name for the whole of value in that set, or else value in decimal. */
void put_choice(text_buffer *out, const char *set_name, int value);

#endif
