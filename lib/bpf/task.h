/*
 * Reading the kernel's tasks from eBPF, by the running kernel's own BTF.  The kernel's helpers give
 * the ids of the outermost pid namespace; these give the ids that this process sees.
 */
#ifndef SONDE_BPF_TASK_H
#define SONDE_BPF_TASK_H

#include "lib/bpf/assembler.h"

/* Plain data.  The int32_t members are offsets in bytes. */
struct ebpf_task_layout {
	int32_t pid, tgid, group_leader, thread_pid, exit_code, signal; /* in task_struct */
	int32_t compat_word;	/* in task_struct: marks a 32-bit call */
	int32_t live;		/* in signal_struct */
	int32_t level, numbers; /* in struct pid */
	int32_t upid_nr, upid_ns, upid_size;
	int32_t exec_filename; /* in linux_binprm */

	uint32_t own_level;	/* of this process's pid namespace; 0 is the outermost */
	uint64_t own_namespace; /* its address in the kernel */
};

/* Needs the privilege to load a program. */
struct error *ebpf_task_layout_read(struct ebpf_task_layout *ret);

/* What the collector needs, in the same terms.  Reading it takes no privilege. */
struct ebpf_thread_layout {
	int32_t thread_pointer, cpu;
	int32_t to_cgroup_id[4]; /* each in what the one before points to */
	int32_t iterator;	 /* no offset: the type to attach a task iterator to */
};

struct error *ebpf_thread_layout_read(struct ebpf_thread_layout *ret);

/*
 * Adds a function that takes a task's address in r1, as from bpf_get_current_task().  It returns
 * the id of the thread or of its process, or 0 for a task outside this process's namespace.
 */
int ebpf_task_id_function(struct ebpf *code, const struct ebpf_task_layout *layout,
			  bool of_process);

/*
 * Puts the current tid, and then its pid, in 8 bytes of stack, without the kernel's types.  Where
 * this process is in a pid namespace, both are 0 for a task of any other.
 */
void ebpf_current_ids(struct ebpf *code, int slot);

/* r0 = 1 if the current task is in a 32-bit system call, else 0.  slot is 8 bytes of stack. */
void ebpf_in_compat_syscall(struct ebpf *code, const struct ebpf_task_layout *layout, int slot);

#endif
