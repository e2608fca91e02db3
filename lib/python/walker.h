/*
 * The eBPF program that runs on a sampling event, and writes the notes of notes.h just before each
 * sample of a Python process.  For any other process it costs one look-up.  Any thread.
 */
#ifndef SONDE_PYTHON_WALKER_H
#define SONDE_PYTHON_WALKER_H

#include "lib/bpf/assembler.h"
#include "lib/python/notes.h"

enum {
	PYTHON_CODE_SLOT_BITS = 14,
	PYTHON_THREAD_SLOTS = 1024,
};

/* What the programs share, on all CPUs.  The slots are caches, so a collision only costs time. */
struct python_shared {
	uint64_t thread_pointer_offset; /* in task_struct; set before any process is added */
	struct {
		uint64_t thread, state;
	} threads[PYTHON_THREAD_SLOTS];
	uint64_t codes_sent[1 << PYTHON_CODE_SLOT_BITS];
};

extern const uint32_t python_scratch_size;

/* Descriptors of maps. */
struct python_walker_maps {
	int processes;	   /* a hash from pids to struct python_process */
	int shared;	   /* one struct python_shared */
	int scratch;	   /* an array for each CPU, with values of python_scratch_size bytes */
	int outputs;	   /* perf events, by CPU */
	int scratch_index; /* programs that can interrupt each other need different ones */
};

/* Appends to the main function.  r9 has the context; the other registers and 24 bytes of stack go.
 */
void python_walker_emit(struct ebpf *code, const struct python_walker_maps *maps);

#endif
