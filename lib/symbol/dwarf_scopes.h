/*
 * The functions of one compile unit and the calls that are inlined into them, by address.
 * A function's entries are read when an address first falls in it.  Not locked.
 */
#ifndef SONDE_DWARF_SCOPES_H
#define SONDE_DWARF_SCOPES_H

#include "lib/symbol/dwarf_units.h"

/* A function, or one call that was inlined. */
struct dwarf_scope {
	Dwarf_Die entry;
	uint32_t depth;	 /* 0 for the function itself */
	uint32_t caller; /* how many scopes earlier the one around it is */
};

/* Borrows code, the file's executable sections.  dwarf_functions_close() accepts NULL. */
struct dwarf_functions *dwarf_functions_open(const Dwarf_Die *unit, const range_vec *code);
void dwarf_functions_close(struct dwarf_functions *functions);

/* The innermost scope at address, or NULL.  It and those around it last until the close. */
struct dwarf_scope *dwarf_functions_find(struct dwarf_functions *functions, uint64_t address);

bool dwarf_functions_damaged(const struct dwarf_functions *functions);

/* NULL for a function. */
static inline struct dwarf_scope *dwarf_scope_caller(struct dwarf_scope *scope)
{
	return scope->depth ? scope - scope->caller : NULL;
}

#endif
