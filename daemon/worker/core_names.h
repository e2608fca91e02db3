/* The names of the kernel's own code, asked of the host one at a time.  Not locked. */
#ifndef SONDE_CORE_NAMES_H
#define SONDE_CORE_NAMES_H

#include "daemon/host.h"
#include "lib/base/arena.h"
#include "lib/process/addrspace.h"

/* Set the host and leave the rest at zero. */
struct core_names {
	struct host *host;
	struct addrspace functions;
	struct arena names;
};

/* 0 if it cannot be told. */
uint64_t core_names_address(const struct core_names *names, const char *name);

/*
 * The function at an address, with its name as the owner; NULL if only kallsyms can tell.  Borrowed
 * until the next call, but the name lasts.
 */
const struct mapping *core_names_find(struct core_names *names, uint64_t address);

void core_names_free(struct core_names *names);

#endif
