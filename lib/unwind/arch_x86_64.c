#include "lib/unwind/arch.h"

/* ax, bx, cx, dx, si, di, bp, sp and ip, then r8 to r15.  The kernel refuses segment registers. */
const uint64_t arch_sampled_registers = 0xff01ff;

static const struct abi x86_64 = {
	.machine = EM_X86_64,
	.word_size = 8,
	.register_count = 17,
	.sp = 7,
	.fp = 6,
	.ra = 16,
	.syscall_arguments = { 5, 4, 1 },
	.sampled = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8 },
	.sampled_pc = 8,
};

static const struct abi x86_32 = {
	.machine = EM_386,
	.word_size = 4,
	.register_count = 9,
	.sp = 4,
	.fp = 5,
	.ra = 8,
	.syscall_arguments = { 3, 1, 2 },
	.sampled = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
	.sampled_pc = 8,
};

const struct abi *arch_abi(bool is_32_bit)
{
	return is_32_bit ? &x86_32 : &x86_64;
}

uint64_t arch_plain_address(uint64_t address)
{
	return address;
}

static bool code_is(const struct elf_file *file, uint64_t elf_addr, const char *bytes)
{
	char code[8];

	return elf_file_read(file, elf_addr, code, strlen(bytes)) &&
	       memcmp(code, bytes, strlen(bytes)) == 0;
}

bool arch_may_follow_call(const struct elf_file *file, uint64_t elf_addr)
{
	uint8_t before[7];

	if (!elf_file_read(file, elf_addr - sizeof(before), before, sizeof(before)) ||
	    before[2] == 0xe8)
		return true;
	/* An indirect call is 0xff, a byte with 2 in its middle field, and up to five more. */
	for (size_t i = 0; i + 1 < sizeof(before); i++)
		if (before[i] == 0xff && (before[i + 1] >> 3 & 7) == 2)
			return true;
	return false;
}

/* glibc ends the unwind data of clone before the system call, and resumes it in the child. */
static bool is_around_clone(const struct elf_file *file, uint64_t elf_addr)
{
	/* syscall; test %rax,%rax; jl; then je and ret */
	static const uint8_t instruction_offsets[] = { 0, 2, 5, 7, 9 };

	for (size_t i = 0; i < ARRAY_SIZE(instruction_offsets); i++)
		if (code_is(file, elf_addr - instruction_offsets[i], "\x0f\x05\x48\x85\xc0\x7c"))
			return true;
	return false;
}

bool arch_rule_for_bare_code(const struct abi *abi, const struct elf_file *file, uint64_t elf_addr,
			     bool exact, struct rule *ret)
{
	static const char push_bp[] = "\x55", endbr64[] = "\xf3\x0f\x1e\xfa", return_[] = "\xc3";
	const char *copy_sp_to_bp = abi == &x86_64 ? "\x48\x89\xe5" : "\x89\xe5";

	if (!exact)
		return false;
	if (is_around_clone(file, elf_addr))
		*ret = (struct rule){ .kind = RULE_AFTER_CLONE };
	else if (code_is(file, elf_addr, return_) || code_is(file, elf_addr, endbr64) ||
		 (code_is(file, elf_addr, push_bp) && code_is(file, elf_addr + 1, copy_sp_to_bp)))
		*ret = rule_of_leaf(abi, 0);
	else if (code_is(file, elf_addr - 1, push_bp) && code_is(file, elf_addr, copy_sp_to_bp))
		*ret = rule_of_leaf(abi, abi->word_size);
	else
		return false;
	return true;
}

bool arch_rule_for_vdso(const struct elf_file *file, uint64_t elf_addr, bool exact,
			struct rule *ret)
{
	return false;
}
