/* The operands of USDT probes, which are written in each processor's assembly language. */
#ifndef SONDE_PROBE_OPERAND_H
#define SONDE_PROBE_OPERAND_H

#include "events/probe/fetch.h"
#include "lib/base/vec.h"

struct operand {
	unsigned size;
	bool is_signed, is_float;
	struct probe_fetch recipe; /* gives the value, or its address if in_memory */
	bool in_memory;
	unsigned bit_offset; /* 8 for %ah and its like */

	/* A symbol's address is still to be added to the recipe; see symbol_use. */
	char symbol[256];
	enum {
		SYMBOL_UNUSED,
		SYMBOL_RELATIVE, /* wherever the file is loaded */
		SYMBOL_ABSOLUTE, /* in a program with a fixed address */
		SYMBOL_LOW_12_BITS,
	} symbol_use;
};

/* Appends the operands in a note's text, such as "-4@%edi 8@[sp, 16]". */
void operands_split(const char *text, string_vec *operands);

/*
 * machine is EM_X86_64 or EM_AARCH64.  Returns NULL, or why the operand cannot be read, as the end
 * of a sentence about it.  The size and sign are set either way.
 */
const char *operand_parse(const char *text, unsigned machine, struct operand *ret);

#endif
