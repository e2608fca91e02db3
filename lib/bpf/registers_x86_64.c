#include <asm/ptrace.h>

#include "lib/base/macros.h"
#include "lib/bpf/registers.h"

#define AT(name) offsetof(struct pt_regs, name)

static const int16_t by_dwarf_number[] = {
	AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi), AT(rbp), AT(rsp), AT(r8),
	AT(r9),	 AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15), AT(rip),
};

const struct pt_regs_layout pt_regs_layout = {
	.pc = AT(rip),
	.sp = AT(rsp),
	.fp = AT(rbp),
	.result = AT(rax),
	.argument_count = 6,
	.arguments = { AT(rdi), AT(rsi), AT(rdx), AT(rcx), AT(r8), AT(r9) },
	.syscall_arguments = { AT(rdi), AT(rsi), AT(rdx), AT(r10), AT(r8), AT(r9) },
	.compat_syscall_arguments = { AT(rbx), AT(rcx), AT(rdx), AT(rsi), AT(rdi), AT(rbp) },
	.syscall_number = AT(orig_rax),
	.compat_member = "status",
	.compat_bit = 1, /* TS_COMPAT */
	.thread_pointer_path = "thread.fsbase",
	.dwarf_count = ARRAY_SIZE(by_dwarf_number),
	.by_dwarf_number = by_dwarf_number,
};
