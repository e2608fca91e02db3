/* What the entries of a file's procedure linkage tables lead to.  Not locked. */
#ifndef SONDE_PLT_H
#define SONDE_PLT_H

#include "lib/image/elf_file.h"

struct plt;

struct plt_entry {
	uint64_t address, size;
	const char *callee; /* borrowed from the file; NULL if a resolver chooses it */
	uint64_t resolver;  /* the address of that function */
};

/* Borrows file.  Never NULL.  plt_close() accepts NULL. */
struct plt *plt_open(const struct elf_file *file);
void plt_close(struct plt *plt);

/* The entry that holds address. */
bool plt_find(struct plt *plt, uint64_t address, struct plt_entry *ret);

#endif
