/*
 * Two questions about machine code that need no disassembler.  On x86 every byte is tried as the
 * start of an instruction, so an answer may include too much, but never too little.
 */
#ifndef SONDE_PROBE_INSTRUCTIONS_H
#define SONDE_PROBE_INSTRUCTIONS_H

#include "lib/base/vec.h"

struct code_bytes {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	unsigned machine; /* such as EM_AARCH64 */
};

typedef VEC(uint64_t) address_vec;

/* Appends the addresses that the code puts into registers. */
void code_taken_addresses(const struct code_bytes *code, address_vec *addresses);

/* Whether code after address jumps back to it. */
bool code_loops_to(const struct code_bytes *code, uint64_t address);

/* Whether the kernel is known to put no uprobe on the code's first instruction. */
bool code_refuses_uprobe(const struct code_bytes *code);

#endif
