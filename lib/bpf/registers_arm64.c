#include <asm/ptrace.h>

#include "lib/base/macros.h"
#include "lib/bpf/registers.h"

#define AT(name) offsetof(struct user_pt_regs, name)
#define X(n) AT(regs[n])

static const int16_t by_dwarf_number[] = {
	X(0),  X(1),  X(2),  X(3),  X(4),  X(5),  X(6),	 X(7),	X(8),  X(9),   X(10),
	X(11), X(12), X(13), X(14), X(15), X(16), X(17), X(18), X(19), X(20),  X(21),
	X(22), X(23), X(24), X(25), X(26), X(27), X(28), X(29), X(30), AT(sp), AT(pc),
};

/* The kernel's pt_regs continues after the public part with orig_x0 and syscallno. */
#define ORIG_X0 sizeof(struct user_pt_regs)

const struct pt_regs_layout pt_regs_layout = {
	.pc = AT(pc),
	.sp = AT(sp),
	.fp = X(29),
	.result = X(0),
	.argument_count = 8,
	.arguments = { X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7) },
	.syscall_arguments = { ORIG_X0, X(1), X(2), X(3), X(4), X(5) },
	.compat_syscall_arguments = { ORIG_X0, X(1), X(2), X(3), X(4), X(5) },
	.syscall_number = ORIG_X0 + 8,
	.compat_member = "flags",
	.compat_bit = 22, /* TIF_32BIT */
	.thread_pointer_path = "thread.uw.tp_value",
	.dwarf_count = ARRAY_SIZE(by_dwarf_number),
	.by_dwarf_number = by_dwarf_number,
};
