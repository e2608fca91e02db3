/* What each source of names answers about an address. */
#ifndef SONDE_SYMBOL_FUNCTION_H
#define SONDE_SYMBOL_FUNCTION_H

#include "lib/symbol/symbolizer.h"

struct function {
	const char *name; /* NULL if only the bounds are known */
	uint64_t address, size;
};

/* From the function that holds an address to the innermost one inlined there. */
typedef VEC(struct source_frame) frame_vec;

#endif
