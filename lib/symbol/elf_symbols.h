/* The functions in one or more ELF symbol tables.  A zeroed set is empty.  Not locked. */
#ifndef SONDE_ELF_SYMBOLS_H
#define SONDE_ELF_SYMBOLS_H

#include "lib/symbol/ranges.h"
#include "lib/symbol/unwind_bounds.h"

struct elf_symbols {
	VEC(struct elf_symbol) symbols;
	range_vec sized;
	range_vec labels; /* symbols without a size; each range runs to the end of its section */
	bool complete;	  /* has a .symtab, and so the functions that are not exported too */
};

/* Adds the table of that type, if there is one, and borrows elf.  False if it is damaged. */
bool elf_symbols_add(struct elf_symbols *symbols, Elf *elf, uint32_t type);

/* Comes between the last addition and the first search. */
void elf_symbols_sort(struct elf_symbols *symbols);

/* Leaves the set empty and usable. */
void elf_symbols_free(struct elf_symbols *symbols);

static inline bool elf_symbols_exist(const struct elf_symbols *symbols)
{
	return symbols->symbols.count > 0;
}

/*
 * The function that holds address, under the best of its names, which may end in "@VERSION".
 * bounds tell where a symbol without a size must end.
 */
bool elf_symbols_find(const struct elf_symbols *symbols, struct unwind_bounds *bounds,
		      uint64_t address, struct function *ret);

/* The address of the function of that name.  If several have it, only one at likely will do. */
bool elf_symbols_find_named(const struct elf_symbols *symbols, const char *name, uint64_t likely,
			    uint64_t *ret);

#endif
