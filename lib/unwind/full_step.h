/*
 * Inside the unwinder: one step by libunwind, which evaluates any DWARF expression.  It reads the
 * copy of the stack and the ELF file, never a live process.  Not locked.
 */
#ifndef SONDE_FULL_STEP_H
#define SONDE_FULL_STEP_H

#include "lib/image/elf_file.h"
#include "lib/unwind/state.h"

struct full_stepper;

/* Borrows file.  full_stepper_destroy() accepts NULL. */
struct full_stepper *full_stepper_create(const struct elf_file *file);
void full_stepper_destroy(struct full_stepper *stepper);

/*
 * Replaces registers with the caller's, which have a pc of 0 after the outermost frame.  pc is the
 * address to look up, and bias is what loading added to the file's addresses.
 */
bool full_step(struct full_stepper *stepper, const struct abi *abi, uint64_t pc, uint64_t bias,
	       struct stack_copy *stack, struct registers *registers);

#endif
