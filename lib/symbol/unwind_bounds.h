/* Where functions start and end, from .eh_frame, which stripping leaves in.  Not locked. */
#ifndef SONDE_UNWIND_BOUNDS_H
#define SONDE_UNWIND_BOUNDS_H

#include "lib/symbol/function.h"

struct unwind_bounds;

/* Borrows file.  Never NULL: a file without the section has no functions. */
struct unwind_bounds *unwind_bounds_open(const struct elf_file *file);

/* Accepts NULL. */
void unwind_bounds_close(struct unwind_bounds *bounds);

/* The function that holds address, without a name. */
bool unwind_bounds_find(struct unwind_bounds *bounds, uint64_t address, struct function *ret);

/* The first place after address where a function starts or ends; UINT64_MAX if there is none. */
uint64_t unwind_bounds_next_edge(struct unwind_bounds *bounds, uint64_t address);

#endif
