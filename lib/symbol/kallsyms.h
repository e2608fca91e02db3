/* The kernel's own list of its functions and its modules' functions, as of one moment. */
#ifndef SONDE_KALLSYMS_H
#define SONDE_KALLSYMS_H

#include <stdio.h>

#include "lib/base/strset.h"
#include "lib/base/vec.h"

struct kernel_symbol {
	uint64_t address;
	uint32_t name;	/* its place in names; 0 for data, which only ends the function before */
	uint16_t owner; /* 0 for the kernel itself, or else one more than its number in owners */
	uint16_t merit; /* among the names of one address */
};

/* A zeroed one is empty. */
struct kallsyms {
	VEC(struct kernel_symbol) symbols; /* in order, one for each address */
	VEC(char) names;
	struct strset owners; /* modules, and words such as "bpf" */
	uint64_t text; /* the address of _text; 0 if addresses are hidden or it is not listed */
	uint64_t code_start, code_end;
};

/* Replaces the contents. */
void kallsyms_read(struct kallsyms *list, FILE *file);
void kallsyms_free(struct kallsyms *list);

/* The function that starts last at or before address, or NULL.  *ret_end is the next symbol's. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *list, uint64_t address,
					  uint64_t *ret_end);

static inline const char *kallsyms_name(const struct kallsyms *list,
					const struct kernel_symbol *symbol)
{
	return list->names.items + symbol->name;
}

/* NULL for the kernel itself. */
static inline const char *kallsyms_owner(const struct kallsyms *list,
					 const struct kernel_symbol *symbol)
{
	return symbol->owner ? strset_at(&list->owners, symbol->owner - 1U) : NULL;
}

/* Whether the name is that of a section's start or end, which a function may share. */
bool kallsyms_is_bound(const char *name);

#endif
