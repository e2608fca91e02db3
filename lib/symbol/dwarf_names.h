/* The name of a function in DWARF. */
#ifndef SONDE_DWARF_NAMES_H
#define SONDE_DWARF_NAMES_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/*
 * Its mangled name; failing that its plain one, and if qualify is set, with the namespaces and
 * classes around it.  NULL if it has none.  The caller frees it.
 */
char *dwarf_function_name(Dwarf_Die *function, bool qualify);

/* The entry that a reference to an abstract instance leads to, or else entry itself. */
Dwarf_Die dwarf_origin(Dwarf_Die *entry);

#endif
