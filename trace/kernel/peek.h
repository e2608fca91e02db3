/* Reads the kernel's memory for interpreted handlers, by running a small program.  Not locked. */
#ifndef SONDE_TRACE_PEEK_H
#define SONDE_TRACE_PEEK_H

#include "lib/bpf/map.h"

/* A zeroed one is ready: the program is loaded at the first use. */
struct peeker {
	bool was_tried, works;
	struct ebpf_map request;
	int program;
};

/* False if any of it cannot be read, as nothing can without privilege. */
bool peek_memory(struct peeker *peeker, uint64_t address, void *buffer, size_t size);

/* The caller's own task_struct, or 0 without privilege. */
uint64_t peek_own_task(struct peeker *peeker);

void peeker_close(struct peeker *peeker);

#endif
