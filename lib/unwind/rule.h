/*
 * How to get from a frame's registers to its caller's, at one address.  Registers have their DWARF
 * numbers.  A rule has no padding, so equal ones can share a copy.
 */
#ifndef SONDE_RULE_H
#define SONDE_RULE_H

#include <elfutils/libdw.h>

#include "lib/base/macros.h"

enum {
	UNWIND_MOST_REGISTERS = 32
};

/* One way of calling functions: x86-64, i386 or arm64. */
struct abi {
	uint16_t machine; /* as in an ELF header */
	uint8_t word_size;
	uint8_t register_count;
	uint8_t sp, fp, ra; /* ra is the column of the return address */
	bool link_register; /* a call leaves the return address in ra, not on the stack */
	/* Places among the sampled registers.  On x86, ra has the program counter's. */
	uint8_t sampled[UNWIND_MOST_REGISTERS];
	uint8_t sampled_pc;
	uint8_t syscall_arguments[3]; /* the registers of the first ones */
};

enum rule_kind {
	RULE_CFA,	/* the CFA is a register plus cfa_offset */
	RULE_CFA_LOAD,	/* it is the word at that place, plus cfa_extra */
	RULE_CFA_PLT,	/* as RULE_CFA, and a word more from byte cfa_extra of each 16 */
	RULE_LIBUNWIND, /* the file's rule is none of those */
	RULE_OUTERMOST,
	RULE_FRAME_POINTER, /* the code has no unwind data, so this is all that can be tried */
	RULE_STUB,	    /* it has none, but has pushed at most two words, which are not code */
	RULE_AFTER_CLONE,   /* a stub in the parent, and outermost in the new thread */
	RULE_SWITCHES_STACK,
};

enum saved_at {
	SAVED_AT_CFA,	   /* in memory, at the CFA plus offset */
	SAVED_AT_REGISTER, /* in memory, at the register base plus offset */
	SAVED_AS_CFA,	   /* the value is the CFA plus offset */
	SAVED_AS_REGISTER, /* the value is the register base plus offset */
};

struct saved_register {
	uint8_t number;
	uint8_t where; /* enum saved_at */
	uint16_t base;
	int32_t offset;
};

struct rule {
	uint8_t kind; /* enum rule_kind */
	uint8_t cfa_register;
	bool signal;	   /* the caller was interrupted: its address is not a return address */
	bool frame_record; /* the frame pointer points at the caller's, and the return address */
	int32_t to_code;   /* from an address just outside the frame's code to one within it */
	int32_t cfa_offset, cfa_extra;
	int32_t record_offset; /* of the frame record, from the CFA */
	uint32_t pc_offset;    /* if not 0, the caller's address is at this distance from the CFA */
	uint32_t saved_count;
	struct saved_register saved[UNWIND_MOST_REGISTERS]; /* the rest keep their values */
};

static inline size_t rule_size(const struct rule *rule)
{
	return offsetof(struct rule, saved) + rule->saved_count * sizeof(rule->saved[0]);
}

static inline void rule_save_at_cfa(struct rule *rule, unsigned number, int32_t offset)
{
	rule->saved[rule->saved_count++] =
		(struct saved_register){ (uint8_t)number, SAVED_AT_CFA, 0, offset };
}

/* From .eh_frame or .debug_frame.  False, with no change to *ret, if the address is not there. */
bool rule_from_cfi(Dwarf_CFI *cfi, const struct abi *abi, uint64_t elf_addr, struct rule *ret);

/* For a function that has lowered the stack pointer by pushed bytes, and saved nothing. */
struct rule rule_of_leaf(const struct abi *abi, int32_t pushed);

#endif
