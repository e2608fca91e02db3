/* Where the running kernel keeps the few members that probes on processes read. */
#ifndef SONDE_TRACE_KERNEL_TYPES_H
#define SONDE_TRACE_KERNEL_TYPES_H

#include "lib/base/macros.h"

/* Offsets in bytes, named after the struct and its member. */
struct kernel_types {
	bool has_tasks;
	int task_pid, task_tgid, task_thread_pid, task_mm;
	int pid_level, pid_numbers;
	int mm_exe_file, file_inode, inode_number, inode_size;

	bool has_uprobes;
	int task_utask, utask_vaddr, dispatch_uprobe, dispatch_address, uprobe_offset;

	bool has_returns;
	int utask_returns, return_stack, return_address, return_next;
};

/* From the kernel's BTF.  Without it, the flags are false. */
struct kernel_types kernel_types_read(void);

#endif
