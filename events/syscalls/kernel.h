/* The eBPF side of the tracer: the contents of its maps, and the code of its programs. */
#ifndef SONDE_SYSCALLS_KERNEL_H
#define SONDE_SYSCALLS_KERNEL_H

#include "events/syscalls/record.h"
#include "lib/bpf/task.h"

enum capture_kind {
	CAPTURE_STRING,	  /* up to limit bytes */
	CAPTURE_FIXED,	  /* limit bytes */
	CAPTURE_COUNTED,  /* as many units as the next argument says, up to limit bytes */
	CAPTURE_RETURNED, /* the same, by the result */
	CAPTURE_POINTED,  /* the same, by the int that the next argument points to */
	CAPTURE_STRINGS,  /* the first unit strings of an argv, and where it ends */
	CAPTURE_IOVECS,	  /* the first unit iovecs, and up to limit bytes of each buffer */
	CAPTURE_MESSAGE,  /* a msghdr with its name, control data and iovecs */
};

enum capture_time {
	AT_ENTER = 1 << 0,
	AT_SUCCESS = 1 << 1,
	AT_RETRY = 1 << 2, /* at exit, if a page was absent at entry: the call has brought it in */
};

/* How to copy what one argument points to. */
struct capture {
	uint8_t kind, argument, times, padding;
	uint32_t unit, limit;
};

/* One for each ABI and number, as in struct syscall_selection. */
struct call_plan {
	uint8_t is_selected;
	uint8_t times; /* of all its captures */
	uint8_t capture_count;
	uint8_t padding[5];
	struct capture captures[SYSCALL_MAX_ARGUMENTS];
};

/* One for each traced thread, by the address of its task_struct, which an exec does not change. */
struct thread_state {
	uint32_t tid;
	uint32_t dropped; /* since its last record */
	uint32_t phase;
	uint32_t plan;
	uint32_t abi;
	uint32_t needs_retry;
	uint64_t arguments[SYSCALL_MAX_ARGUMENTS + 1]; /* one spare, so that each has a next */
	int64_t result;
};

/*
 * Where a record is put together: one for each CPU and program, since the kernel never runs a raw
 * tracepoint's program twice at once on a CPU.  Loops keep their variables here, where no
 * verifier takes them for constants.
 */
struct workspace {
	uint64_t address, count, bytes_left;
	uint32_t unit, limit;
	uint32_t used; /* bytes of the record */
	uint8_t times, argument, word_size, missed_page;
	struct syscall_record record; /* and room for its pieces */
};

struct tracer_counters {
	uint64_t remaining; /* traced threads, and targets that have not been met yet */
	uint64_t dropped_calls;
	uint64_t dropped_records; /* results, signals and ends */
	uint64_t unfollowed;	  /* threads that the table had no room for */
};

enum tracer_program {
	PROGRAM_END,
	PROGRAM_FORK,
	PROGRAM_EXEC,
	PROGRAM_SIGNAL,
	PROGRAM_EXIT,
	PROGRAM_ENTER,
	PROGRAM_COUNT,
};

/* What the programs are built from.  The ints are descriptors of maps. */
struct kernel_setup {
	struct ebpf_task_layout layout;
	int ring, plans, threads, workspaces, counters;
	int targets; /* a set of process ids with follow, else of thread ids */
	bool follow;
	uint32_t ring_size;
	uint32_t piece_limit;  /* the largest piece */
	uint32_t record_limit; /* a record beyond this size gets no more pieces */
};

static inline uint32_t largest_record(const struct kernel_setup *setup)
{
	return setup->record_limit + (uint32_t)sizeof(struct piece) + setup->piece_limit + 8;
}

const char *tracer_program_tracepoint(enum tracer_program program);
void tracer_program_emit(struct ebpf *code, const struct kernel_setup *setup,
			 enum tracer_program program);

/* All the functions keep these in the same registers. */
#define WORKSPACE BPF_REG_6
#define THREAD BPF_REG_7

#define MEMBER_SIZE(type, member) ((int)sizeof(((struct type *)0)->member))
#define LOAD(code, dst, base, type, member)                                                        \
	ebpf_load(code, MEMBER_SIZE(type, member), dst, base, offsetof(struct type, member))
#define STORE(code, base, type, member, src)                                                       \
	ebpf_store(code, MEMBER_SIZE(type, member), base, offsetof(struct type, member), src)
#define STORE_IMM(code, base, type, member, value)                                                 \
	ebpf_store_imm(code, MEMBER_SIZE(type, member), base, offsetof(struct type, member), value)

/*
 * Adds a function that takes a workspace, a thread and a plan in r1 to r3, and appends the pieces
 * that are due at the workspace's times.
 */
int capture_function(struct ebpf *code, const struct kernel_setup *setup);

/* Adds a function that appends one piece.  It takes a workspace, an address, a size and a part. */
int append_function(struct ebpf *code, const struct kernel_setup *setup, enum bpf_func_id reader);

#endif
