/* Where this architecture keeps registers in struct pt_regs, the context of a kprobe or uprobe. */
#ifndef SONDE_BPF_REGISTERS_H
#define SONDE_BPF_REGISTERS_H

#include <stdint.h>

/* All but the counts are offsets in bytes, of 8-byte values. */
struct pt_regs_layout {
	int pc, sp, fp;
	int result; /* of a function, and of a system call */
	int argument_count;
	int arguments[8]; /* a function's integer arguments, at its entry */
	int syscall_arguments[6];
	int compat_syscall_arguments[6]; /* of a 32-bit call */
	int syscall_number;		 /* 4 bytes; still there at the call's exit */
	const char *compat_member; /* not in pt_regs: the member of thread_info, and the bit */
	int compat_bit;		   /* in it, that mark a 32-bit call */
	const char *thread_pointer_path; /* in task_struct: the register for thread-local storage */
	int dwarf_count;
	const int16_t *by_dwarf_number;
};

extern const struct pt_regs_layout pt_regs_layout;

/* -1 for a register that pt_regs lacks, such as a floating-point one. */
static inline int pt_regs_offset(unsigned int dwarf_number)
{
	if (dwarf_number >= (unsigned int)pt_regs_layout.dwarf_count)
		return -1;
	return pt_regs_layout.by_dwarf_number[dwarf_number];
}

#endif
