/* The code that processes have mapped, known even if they have ended since.  Not locked. */
#ifndef SONDE_TRACE_MAPPINGS_H
#define SONDE_TRACE_MAPPINGS_H

#include <sys/types.h>

#include "lib/base/error.h"
#include "lib/process/addrspace.h"

/* The owner of a mapping. */
struct mapped_file {
	const char *path; /* "" for anonymous memory */
	uint64_t inode;
	pid_t pid; /* of a process that mapped it */

	/* For the caller, and zero at first. */
	bool is_opened;
	struct elf_file *elf;
	struct unwind_table *table;
	struct symbol_image *symbols;
};

struct mappings;

/* release is called for each file at the end. */
struct mappings *mappings_create(void (*release)(struct mapped_file *file));
void mappings_destroy(struct mappings *mappings);

/* Has the kernel report what target and its descendants map; for 0, what any process does. */
struct error *mappings_follow(struct mappings *mappings, pid_t target);

/* Takes in the kernel's reports so far, and applies those up to a time. */
void mappings_collect(struct mappings *mappings);
void mappings_advance(struct mappings *mappings, int64_t time);

/* Asks /proc about a process that is not followed.  NULL if nothing is mapped there. */
const struct mapping *mappings_find(struct mappings *mappings, pid_t pid, uint64_t address);

#endif
