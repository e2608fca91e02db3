/* Names an address among a file's variables, by its symbol tables.  Not locked. */
#ifndef SONDE_VARIABLES_H
#define SONDE_VARIABLES_H

#include "lib/symbol/symbolizer.h"

/*
 * "name" or "name+0x28", demangled, which the caller frees; or NULL.  address is as in the ELF
 * file. Each call reads the tables anew.
 */
char *symbol_image_variable(struct symbol_image *image, uint64_t address);

#endif
