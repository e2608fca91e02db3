/* Machine code as text, close to objdump's.  Not locked: one thread owns a disassembler. */
#ifndef SONDE_DISASSEMBLER_H
#define SONDE_DISASSEMBLER_H

#include "lib/base/error.h"

enum {
	LONGEST_INSTRUCTION = 15
};

enum instruction_target {
	TARGET_NONE,
	TARGET_BRANCH, /* the text stops where the target would stand */
	TARGET_DATA,   /* the address of an operand that is relative to the instruction */
};

struct instruction {
	size_t size;
	char text[256];
	enum instruction_target target_kind;
	uint64_t target;
};

struct disassembler;

/* Loads capstone.  The caller releases *ret with disassembler_destroy(), which accepts NULL. */
struct error *disassembler_create(bool intel_syntax, struct disassembler **ret);
void disassembler_destroy(struct disassembler *disassembler);

/* Chooses the CPU by an ELF header's e_machine.  False unless it is x86-64, i386 or arm64. */
bool disassembler_select(struct disassembler *disassembler, unsigned machine);

/* objdump's name for the chosen CPU's files, such as "elf64-x86-64". */
const char *disassembler_format(const struct disassembler *disassembler);

/* size is above zero.  Bytes that capstone does not know are shown as bytes. */
void disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
			 uint64_t address, struct instruction *ret);

#endif
