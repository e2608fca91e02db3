/* What a handler at a system call reads from the registers that its tracepoint points to. */
#include "events/syscalls/table.h"
#include "lib/bpf/registers.h"
#include "trace/codegen/machine.h"

/* A bit in pt_regs that tells 32-bit code from 64-bit code. */
enum {
	MODE_BIT = 0x10,
#ifdef __aarch64__
	MODE_OFFSET = 264, /* pstate */
	MODE_NATIVE = 0,
#else
	MODE_OFFSET = 136, /* cs */
	MODE_NATIVE = MODE_BIT,
#endif
};

static const struct operand saved_registers = { CONTEXT, 0 }, second_argument = { CONTEXT, 8 };

void gen_syscall_site(struct gen *g, int if_none)
{
	struct operand mode = new_number(g);
	int native = new_label(g);

	if (g->program->hooks[0].probe->at_return)
		peek(g, IN_AREA(selector), saved_registers, pt_regs_layout.syscall_number, 4);
	else
		move(g, IN_AREA(selector), second_argument);
	jump_if(g, IN_AREA(selector), BPF_JGE, NUMBER(SYSCALL_NUMBER_LIMIT), if_none);
	peek(g, mode, saved_registers, MODE_OFFSET, 4);
	update(g, mode, BPF_AND, NUMBER(MODE_BIT));
	jump_if(g, mode, BPF_JEQ, NUMBER(MODE_NATIVE), native);
	update(g, IN_AREA(selector), BPF_ADD, NUMBER(SYSCALL_NUMBER_LIMIT));
	place_label(g, native);
}

/* Which argument or result a function would have in that register; or -1. */
static int role_of(const struct gen *g, int64_t number)
{
	int offset = pt_regs_offset((unsigned)number);

	if (number >= FIRST_SYSCALL_REGISTER &&
	    number <= FIRST_SYSCALL_REGISTER + SYSCALL_MAX_ARGUMENTS)
		return (int)(number - FIRST_SYSCALL_REGISTER);
	if (offset == pt_regs_layout.result && g->program->hooks[0].probe->at_return)
		return SYSCALL_MAX_ARGUMENTS;
	for (int i = 0; i < SYSCALL_MAX_ARGUMENTS; i++)
		if (offset == pt_regs_layout.arguments[i])
			return i;
	return -1;
}

void gen_syscall_register(struct gen *g, int64_t number, struct place place, struct operand to)
{
	int role = role_of(g, number), offset = pt_regs_offset((unsigned)number);

	if (role == SYSCALL_MAX_ARGUMENTS) {
		move(g, to, second_argument);
	} else if (role >= 0) {
		int narrow = new_label(g), done = new_label(g);

		jump_if(g, IN_AREA(selector), BPF_JGE, NUMBER(SYSCALL_NUMBER_LIMIT), narrow);
		peek(g, to, saved_registers, pt_regs_layout.syscall_arguments[role], 8);
		jump(g, done);
		place_label(g, narrow);
		peek(g, to, saved_registers, pt_regs_layout.compat_syscall_arguments[role], 4);
		place_label(g, done);
	} else if (offset >= 0) {
		peek(g, to, saved_registers, offset, 8);
	} else {
		raise_fault(g, FAULT_READ, place);
	}
}
