/* What unwinding needs to know about the architecture that sonde was built for.  Any thread. */
#ifndef SONDE_ARCH_H
#define SONDE_ARCH_H

#include "lib/image/elf_file.h"
#include "lib/unwind/rule.h"

/* For perf_event_attr.sample_regs_user. */
extern const uint64_t arch_sampled_registers;

/* NULL for 32-bit processes where sonde cannot unwind them. */
const struct abi *arch_abi(bool is_32_bit);

/* A return address without any pointer authentication code. */
uint64_t arch_plain_address(uint64_t address);

/* Whether the instruction that ends at the address may be a call. */
bool arch_may_follow_call(const struct elf_file *file, uint64_t elf_addr);

/*
 * A rule for the few sequences of instructions that can be known by sight.  exact says that the
 * address is an instruction's, not one less than a return address.  False for all others.
 */
bool arch_rule_for_bare_code(const struct abi *abi, const struct elf_file *file, uint64_t elf_addr,
			     bool exact, struct rule *ret);

/* The same for code whose unwind data, if it has any, is known to fall short. */
bool arch_rule_for_vdso(const struct elf_file *file, uint64_t elf_addr, bool exact,
			struct rule *ret);

#endif
