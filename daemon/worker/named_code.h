/*
 * Generated code, whose names arrive one by one and may be replaced: a JIT's, or the kernel's BPF
 * programs.  A zeroed one is empty.  Not locked.
 */
#ifndef SONDE_NAMED_CODE_H
#define SONDE_NAMED_CODE_H

#include "daemon/worker/tally.h"
#include "lib/process/addrspace.h"

struct named_code {
	uint32_t image; /* its row, which the owner sets before the first frame */
	struct addrspace names;
	struct arena arena;
	size_t names_added;
	int64_t latest;
	struct table unnamed; /* the frames that wait for a name */
};

/* The name, which is copied, holds from time on.  False if there are too many to take more. */
bool named_code_add(struct named_code *code, uint64_t start, uint64_t size, const char *name,
		    int64_t time);

static inline bool named_code_has(const struct named_code *code, uint64_t address)
{
	return addrspace_find(&code->names, address);
}

/* The row of the frame, whose name is stored with it if it has one. */
uint32_t named_code_frame(struct named_code *code, struct tally *tally, uint64_t address,
			  int64_t time);

/* Stores the names that have arrived for earlier frames. */
void named_code_catch_up(struct named_code *code, struct tally *tally);

void named_code_free(struct named_code *code);

#endif
