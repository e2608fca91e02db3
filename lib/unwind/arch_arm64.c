#include "lib/unwind/arch.h"

/* x0 to x30, sp and pc. */
const uint64_t arch_sampled_registers = (UINT64_C(1) << 33) - 1;

static const struct abi arm64 = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.register_count = 32,
	.sp = 31,
	.fp = 29,
	.ra = 30,
	.link_register = true,
	.syscall_arguments = { 0, 1, 2 },
	.sampled = { 0,	 1,  2,	 3,  4,	 5,  6,	 7,  8,	 9,  10, 11, 12, 13, 14, 15,
		     16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
	.sampled_pc = 32,
};

static const uint32_t instruction_ret = 0xd65f03c0, instruction_svc = 0xd4000001;

const struct abi *arch_abi(bool is_32_bit)
{
	return is_32_bit ? NULL : &arm64;
}

uint64_t arch_plain_address(uint64_t address)
{
#ifdef __aarch64__
	/* xpaclri knows which bits hold the code, and does nothing on a CPU without the feature. */
	__asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
#endif
	return address;
}

static uint32_t instruction_at(const struct elf_file *file, uint64_t elf_addr)
{
	uint32_t instruction;

	return elf_file_read(file, elf_addr, &instruction, sizeof(instruction)) ? instruction : 0;
}

bool arch_may_follow_call(const struct elf_file *file, uint64_t elf_addr)
{
	uint32_t instruction = instruction_at(file, elf_addr - 4);

	/* bl, or blr with or without authentication. */
	return instruction >> 26 == 0x25 || (instruction & 0xfeff0000) == 0xd63f0000;
}

bool arch_rule_for_bare_code(const struct abi *abi, const struct elf_file *file, uint64_t elf_addr,
			     bool exact, struct rule *ret)
{
	/* stp x29, x30, [sp, #N]! */
	static const uint32_t push_record = 0xa9807bfd, push_record_mask = 0xffc07fff;
	uint32_t instruction = instruction_at(file, elf_addr);

	if (!exact ||
	    (instruction != instruction_ret && (instruction & push_record_mask) != push_record))
		return false;
	*ret = rule_of_leaf(abi, 0);
	return true;
}

/* The signal trampoline is "mov x8, #139; svc #0", with sp at the kernel's struct rt_sigframe. */
bool arch_rule_for_vdso(const struct elf_file *file, uint64_t elf_addr, bool exact,
			struct rule *ret)
{
	static const uint32_t load_sigreturn = 0xd2801168;
	/* After the siginfo, the head of the ucontext and the fault address. */
	static const int32_t saved_registers = 128 + 176 + 8;
	uint64_t start = exact ? elf_addr : elf_addr + 1;

	for (int back = 0; back < (exact ? 2 : 0) && instruction_at(file, start) != load_sigreturn;
	     back++)
		start -= 4;
	if (instruction_at(file, start) != load_sigreturn ||
	    instruction_at(file, start + 4) != instruction_svc)
		return false;

	*ret = (struct rule){
		.kind = RULE_CFA, .cfa_register = arm64.sp, .signal = true, .to_code = !exact
	};
	for (int number = 0; number < arm64.register_count; number++)
		rule_save_at_cfa(ret, number, saved_registers + 8 * number);
	ret->pc_offset = saved_registers + 8 * arm64.sampled_pc;
	return true;
}
