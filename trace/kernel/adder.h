/*
 * Adds to an element of an array atomically.  A system call can only replace a whole one, which
 * would lose what handlers add meanwhile, so this runs a small program instead.  Not locked.
 */
#ifndef SONDE_TRACE_ADDER_H
#define SONDE_TRACE_ADDER_H

#include "lib/bpf/map.h"
#include "trace/codegen/layout.h"

/* A zeroed one is closed. */
struct adder {
	struct ebpf_map request;
	int program;
	uint32_t key_size;
};

/* For an array that is not drained, once its map exists. */
struct error *adder_open(struct adder *adder, const struct home *home);
void adder_close(struct adder *adder);

/* Adds the number or the samples in cell to the element of that key, if there is one. */
void adder_merge(struct adder *adder, const struct variable *array, const void *key,
		 const struct cell *cell);

#endif
