/*
 * The tracer's eBPF programs.  They run for every task of the machine, and each begins by leaving
 * unless the task is traced: so nothing about any other task leaves the kernel.
 */
#include "events/syscalls/kernel.h"
#include "lib/bpf/fetch.h"
#include "lib/bpf/registers.h"

enum phase {
	BETWEEN_CALLS,
	IN_SKIPPED_CALL,
	IN_REPORTED_CALL,
};

enum {
	MAX_ERRNO = 4095
};

/* The main function's stack. */
enum {
	SLOT_TASK = -8,
	SLOT_KEY = -16,
	SLOT_PEEK = -24,
	SLOT_NEW_THREAD = SLOT_PEEK - (int)sizeof(struct thread_state),
};

#define PLAN BPF_REG_8
#define ARGUMENTS BPF_REG_9 /* of the tracepoint */

struct builder {
	struct ebpf *code;
	const struct kernel_setup *setup;
	enum tracer_program program;
	int thread_id, target_id; /* functions */
	int leave;		  /* a label */
};

static void load_argument(const struct builder *b, int dst, int number)
{
	ebpf_load(b->code, 8, dst, ARGUMENTS, 8 * number);
}

static void call_with_key(const struct builder *b, enum bpf_func_id helper, int map, int slot)
{
	ebpf_mov_map(b->code, BPF_REG_1, map);
	ebpf_address(b->code, BPF_REG_2, EBPF_FP, slot);
	ebpf_call(b->code, helper);
}

/* Looks up the number in r0, and leaves the program if it is not there. */
static void look_up(const struct builder *b, int map, int dst)
{
	ebpf_store(b->code, 4, EBPF_FP, SLOT_KEY, BPF_REG_0);
	call_with_key(b, BPF_FUNC_map_lookup_elem, map, SLOT_KEY);
	ebpf_jump_imm(b->code, BPF_JEQ, BPF_REG_0, 0, b->leave);
	ebpf_mov(b->code, dst, BPF_REG_0);
}

#define COUNT(b, counter, amount)                                                                  \
	add_to_counter(b, offsetof(struct tracer_counters, counter), amount)

static void add_to_counter(const struct builder *b, uint32_t offset, int amount)
{
	ebpf_mov_map_value(b->code, BPF_REG_1, b->setup->counters, offset);
	ebpf_mov_imm(b->code, BPF_REG_2, amount);
	ebpf_atomic(b->code, 8, BPF_ADD | BPF_FETCH, BPF_REG_1, 0, BPF_REG_2);
}

/* r0 = an id of the task in SLOT_TASK. */
static void get_id(const struct builder *b, int function)
{
	ebpf_load(b->code, 8, BPF_REG_1, EBPF_FP, SLOT_TASK);
	ebpf_call_function(b->code, function);
}

/* Starts to trace the task in SLOT_TASK, or leaves the program. */
static void add_thread(const struct builder *b, enum phase phase)
{
	struct ebpf *code = b->code;
	int added = ebpf_label(code);

	for (int offset = 0; offset < (int)sizeof(struct thread_state); offset += 8)
		ebpf_store_imm(code, 8, EBPF_FP, SLOT_NEW_THREAD + offset, 0);
	get_id(b, b->thread_id);
	ebpf_address(code, BPF_REG_3, EBPF_FP, SLOT_NEW_THREAD);
	STORE(code, BPF_REG_3, thread_state, tid, BPF_REG_0);
	STORE_IMM(code, BPF_REG_3, thread_state, phase, phase);
	ebpf_mov_imm(code, BPF_REG_4, BPF_ANY);
	call_with_key(b, BPF_FUNC_map_update_elem, b->setup->threads, SLOT_TASK);
	ebpf_jump32_imm(code, BPF_JEQ, BPF_REG_0, 0, added);
	COUNT(b, unfollowed, 1);
	ebpf_goto(code, b->leave);
	ebpf_place(code, added);
	COUNT(b, remaining, 1);
}

/* Removes the key in that slot, if it is there, and counts it as no longer remaining. */
static void remove_from(const struct builder *b, int map, int slot)
{
	int absent = ebpf_label(b->code);

	call_with_key(b, BPF_FUNC_map_delete_elem, map, slot);
	ebpf_jump32_imm(b->code, BPF_JNE, BPF_REG_0, 0, absent);
	COUNT(b, remaining, -1);
	ebpf_place(b->code, absent);
}

/*
 * thread = threads[current];
 * if (!thread && id(current) in targets) thread = threads[current] = new;
 * if (!thread) return;
 */
static void find_thread(const struct builder *b)
{
	struct ebpf *code = b->code;
	int found = ebpf_label(code);

	ebpf_call(code, BPF_FUNC_get_current_task);
	ebpf_store(code, 8, EBPF_FP, SLOT_TASK, BPF_REG_0);
	call_with_key(b, BPF_FUNC_map_lookup_elem, b->setup->threads, SLOT_TASK);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, 0, found);

	get_id(b, b->target_id);
	ebpf_store(code, 4, EBPF_FP, SLOT_KEY, BPF_REG_0);
	call_with_key(b, BPF_FUNC_map_lookup_elem, b->setup->targets, SLOT_KEY);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, b->leave);
	add_thread(b, BETWEEN_CALLS);
	if (!b->setup->follow)
		remove_from(b, b->setup->targets, SLOT_KEY);
	call_with_key(b, BPF_FUNC_map_lookup_elem, b->setup->threads, SLOT_TASK);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, b->leave);

	ebpf_place(code, found);
	ebpf_mov(code, THREAD, BPF_REG_0);
	ebpf_call(code, BPF_FUNC_get_smp_processor_id);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_0, PROGRAM_COUNT);
	ebpf_alu_imm(code, BPF_ADD, BPF_REG_0, (int32_t)b->program);
	look_up(b, b->setup->workspaces, WORKSPACE);
}

static void begin_record(const struct builder *b, enum syscall_record_kind kind)
{
	ebpf_call(b->code, BPF_FUNC_ktime_get_ns);
	STORE(b->code, WORKSPACE, workspace, record.time, BPF_REG_0);
	STORE_IMM(b->code, WORKSPACE, workspace, record.kind, kind);
	STORE_IMM(b->code, WORKSPACE, workspace, used, (int32_t)record_head_size(kind));
}

/* The reader comes by itself, so the target never pays for waking it. */
static void send_or_jump(const struct builder *b, int on_failure)
{
	struct ebpf *code = b->code;

	LOAD(code, BPF_REG_0, THREAD, thread_state, tid);
	STORE(code, WORKSPACE, workspace, record.tid, BPF_REG_0);
	LOAD(code, BPF_REG_0, THREAD, thread_state, dropped);
	STORE(code, WORKSPACE, workspace, record.dropped, BPF_REG_0);
	LOAD(code, BPF_REG_3, WORKSPACE, workspace, used);
	ebpf_jump_imm(code, BPF_JGT, BPF_REG_3, (int32_t)largest_record(b->setup), on_failure);
	ebpf_mov_map(code, BPF_REG_1, b->setup->ring);
	ebpf_address(code, BPF_REG_2, WORKSPACE, offsetof(struct workspace, record));
	ebpf_mov_imm(code, BPF_REG_4, BPF_RB_NO_WAKEUP);
	ebpf_call(code, BPF_FUNC_ringbuf_output);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, 0, on_failure);
	STORE_IMM(code, THREAD, thread_state, dropped, 0);
}

static void send_record(const struct builder *b)
{
	int failed = ebpf_label(b->code), done = ebpf_label(b->code);

	send_or_jump(b, failed);
	ebpf_goto(b->code, done);
	ebpf_place(b->code, failed);
	COUNT(b, dropped_records, 1);
	ebpf_place(b->code, done);
}

/* Appends the pieces that are due at the times in r1. */
static void capture(const struct builder *b, int function)
{
	struct ebpf *code = b->code;
	int nothing_due = ebpf_label(code);

	STORE(code, WORKSPACE, workspace, times, BPF_REG_1);
	STORE_IMM(code, WORKSPACE, workspace, missed_page, false);
	LOAD(code, BPF_REG_0, PLAN, call_plan, times);
	ebpf_alu(code, BPF_AND, BPF_REG_0, BPF_REG_1);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, nothing_due);
	LOAD(code, BPF_REG_0, THREAD, thread_state, abi);
	ebpf_mov_imm(code, BPF_REG_1, 8);
	ebpf_alu(code, BPF_RSH, BPF_REG_1, BPF_REG_0);
	STORE(code, WORKSPACE, workspace, word_size, BPF_REG_1);
	ebpf_mov(code, BPF_REG_1, WORKSPACE);
	ebpf_mov(code, BPF_REG_2, THREAD);
	ebpf_mov(code, BPF_REG_3, PLAN);
	ebpf_call_function(code, function);
	ebpf_place(code, nothing_due);
}

/* Finds the plan for the record's number, and jumps unless it is selected. */
static void choose_plan(const struct builder *b, int skip)
{
	struct ebpf *code = b->code;
	int in_table = ebpf_label(code);

	ebpf_in_compat_syscall(code, &b->setup->layout, SLOT_PEEK);
	STORE(code, THREAD, thread_state, abi, BPF_REG_0);
	STORE(code, WORKSPACE, workspace, record.abi, BPF_REG_0);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_0, SYSCALL_NUMBER_LIMIT + 1);
	LOAD(code, BPF_REG_1, WORKSPACE, workspace, record.number);
	ebpf_jump_imm(code, BPF_JLT, BPF_REG_1, SYSCALL_NUMBER_LIMIT, in_table);
	ebpf_mov_imm(code, BPF_REG_1, SYSCALL_NUMBER_LIMIT);
	ebpf_place(code, in_table);
	ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
	STORE(code, THREAD, thread_state, plan, BPF_REG_0);
	look_up(b, b->setup->plans, PLAN);
	LOAD(code, BPF_REG_0, PLAN, call_plan, is_selected);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, skip);
}

/*
 * The last quarter of the ring is kept for the ends of calls that have begun.  A thread that has
 * dropped calls waits for half of the ring, so that its log has few gaps and long runs.
 */
static void check_room(const struct builder *b, int full)
{
	struct ebpf *code = b->code;
	int has_room = ebpf_label(code);

	ebpf_mov_map(code, BPF_REG_1, b->setup->ring);
	ebpf_mov_imm(code, BPF_REG_2, BPF_RB_AVAIL_DATA);
	ebpf_call(code, BPF_FUNC_ringbuf_query);
	ebpf_jump_imm(code, BPF_JLE, BPF_REG_0, (int32_t)(b->setup->ring_size / 2), has_room);
	ebpf_jump_imm(code, BPF_JGT, BPF_REG_0, (int32_t)(b->setup->ring_size / 4 * 3), full);
	LOAD(code, BPF_REG_0, THREAD, thread_state, dropped);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, 0, full);
	ebpf_place(code, has_room);
}

/* The pt_regs are copied to where the record's pieces will go. */
static void copy_arguments(const struct builder *b)
{
	struct ebpf *code = b->code;
	const int copy = sizeof(struct workspace);
	int compat = ebpf_label(code), done = ebpf_label(code), size = 0;

	for (int i = 0; i < SYSCALL_MAX_ARGUMENTS; i++)
		size = MAX(size, 8 + MAX(pt_regs_layout.syscall_arguments[i],
					 pt_regs_layout.compat_syscall_arguments[i]));
	ebpf_address(code, BPF_REG_1, WORKSPACE, copy);
	ebpf_mov_imm(code, BPF_REG_2, size);
	load_argument(b, BPF_REG_3, 0);
	ebpf_call(code, BPF_FUNC_probe_read_kernel);
	LOAD(code, BPF_REG_0, THREAD, thread_state, abi);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, SYSCALL_NATIVE, compat);
	for (enum syscall_abi abi = 0; abi < SYSCALL_ABI_COUNT; abi++) {
		bool native = abi == SYSCALL_NATIVE;
		const int *offsets = native ? pt_regs_layout.syscall_arguments
					    : pt_regs_layout.compat_syscall_arguments;

		for (int i = 0; i < SYSCALL_MAX_ARGUMENTS; i++) {
			ebpf_load(code, native ? 8 : 4, BPF_REG_0, WORKSPACE, copy + offsets[i]);
			ebpf_store(code, 8, THREAD,
				   (int)offsetof(struct thread_state, arguments) + 8 * i,
				   BPF_REG_0);
			ebpf_store(code, 8, WORKSPACE,
				   (int)offsetof(struct workspace, record.values) + 8 * i,
				   BPF_REG_0);
		}
		ebpf_goto(code, done);
		ebpf_place(code, native ? compat : done);
	}
}

/* Reports the start of the call whose number is in r0, and sets the thread's phase. */
static void report_entry(const struct builder *b, int capturer, bool is_late)
{
	struct ebpf *code = b->code;
	int drop = ebpf_label(code), done = ebpf_label(code);

	STORE(code, WORKSPACE, workspace, record.number, BPF_REG_0);
	STORE_IMM(code, WORKSPACE, workspace, record.is_late, is_late);
	STORE_IMM(code, THREAD, thread_state, phase, is_late ? BETWEEN_CALLS : IN_SKIPPED_CALL);
	choose_plan(b, done);
	check_room(b, drop);
	begin_record(b, RECORD_ENTER);
	copy_arguments(b);
	ebpf_mov_imm(code, BPF_REG_1, AT_ENTER);
	capture(b, capturer);
	LOAD(code, BPF_REG_0, WORKSPACE, workspace, missed_page);
	STORE(code, THREAD, thread_state, needs_retry, BPF_REG_0);
	send_or_jump(b, drop);
	STORE_IMM(code, THREAD, thread_state, phase, IN_REPORTED_CALL);
	ebpf_goto(code, done);

	ebpf_place(code, drop);
	LOAD(code, BPF_REG_0, THREAD, thread_state, dropped);
	ebpf_alu_imm(code, BPF_ADD, BPF_REG_0, 1);
	STORE(code, THREAD, thread_state, dropped, BPF_REG_0);
	COUNT(b, dropped_calls, 1);
	ebpf_place(code, done);
}

/* sys_enter(regs, number) */
static void emit_enter(const struct builder *b)
{
	find_thread(b);
	load_argument(b, BPF_REG_0, 1);
	report_entry(b, capture_function(b->code, b->setup), false);
}

/* sys_exit(regs, result).  No entry was seen if seccomp refused the call, or if it began before. */
static void emit_exit(const struct builder *b)
{
	struct ebpf *code = b->code;
	int capturer = capture_function(code, b->setup);
	int entered = ebpf_label(code), failed = ebpf_label(code);

	find_thread(b);
	LOAD(code, BPF_REG_0, THREAD, thread_state, phase);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, BETWEEN_CALLS, entered);
	load_argument(b, BPF_REG_0, 0);
	ebpf_peek_kernel(code, 4, BPF_REG_0, pt_regs_layout.syscall_number, SLOT_PEEK);
	ebpf_jump32_imm(code, BPF_JEQ, BPF_REG_0, -1, b->leave);
	report_entry(b, capturer, true);

	ebpf_place(code, entered);
	LOAD(code, BPF_REG_0, THREAD, thread_state, phase);
	STORE_IMM(code, THREAD, thread_state, phase, BETWEEN_CALLS);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, IN_REPORTED_CALL, b->leave);
	LOAD(code, BPF_REG_0, THREAD, thread_state, plan);
	look_up(b, b->setup->plans, PLAN);
	begin_record(b, RECORD_EXIT);
	load_argument(b, BPF_REG_0, 1);
	STORE(code, THREAD, thread_state, result, BPF_REG_0);
	STORE(code, WORKSPACE, workspace, record.values[0], BPF_REG_0);

	/* No call that fills memory has a result beyond 32 bits. */
	LOAD(code, BPF_REG_1, THREAD, thread_state, needs_retry);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_1, AT_RETRY);
	ebpf_jump32_imm(code, BPF_JGE, BPF_REG_0, -MAX_ERRNO, failed);
	ebpf_alu_imm(code, BPF_OR, BPF_REG_1, AT_SUCCESS);
	ebpf_place(code, failed);
	capture(b, capturer);
	send_record(b);
}

/* signal_deliver(signal, info, action).  info is NULL when the thread is only told to die. */
static void emit_signal(const struct builder *b)
{
	struct ebpf *code = b->code;

	find_thread(b);
	begin_record(b, RECORD_SIGNAL);
	load_argument(b, BPF_REG_0, 0);
	STORE(code, WORKSPACE, workspace, record.number, BPF_REG_0);
	ebpf_address(code, BPF_REG_1, WORKSPACE, offsetof(struct workspace, record.values));
	ebpf_mov_imm(code, BPF_REG_2, MEMBER_SIZE(syscall_record, values));
	load_argument(b, BPF_REG_3, 1);
	ebpf_call(code, BPF_FUNC_probe_read_kernel);
	ebpf_jump_imm(code, BPF_JSLT, BPF_REG_0, 0, b->leave);
	send_record(b);
}

/* sched_process_fork(parent, child), before the child first runs. */
static void emit_fork(const struct builder *b)
{
	struct ebpf *code = b->code;

	find_thread(b);
	load_argument(b, BPF_REG_0, 1);
	ebpf_store(code, 8, EBPF_FP, SLOT_TASK, BPF_REG_0);
	add_thread(b, IN_SKIPPED_CALL);
	begin_record(b, RECORD_FORK);
	get_id(b, b->thread_id);
	STORE(code, WORKSPACE, workspace, record.values[0], BPF_REG_0);
	send_record(b);
}

/* sched_process_exec(task, old_pid, binprm).  A thread that execs takes over its process's id. */
static void emit_exec(const struct builder *b)
{
	struct ebpf *code = b->code;

	find_thread(b);
	begin_record(b, RECORD_EXEC);
	LOAD(code, BPF_REG_0, THREAD, thread_state, tid);
	STORE(code, WORKSPACE, workspace, record.values[0], BPF_REG_0);
	get_id(b, b->thread_id);
	STORE(code, THREAD, thread_state, tid, BPF_REG_0);

	/* The old memory is gone, but the kernel has its own copy of the path. */
	STORE_IMM(code, THREAD, thread_state, needs_retry, false);
	STORE_IMM(code, WORKSPACE, workspace, argument, 0);
	load_argument(b, BPF_REG_0, 2);
	ebpf_peek_kernel(code, 8, BPF_REG_0, b->setup->layout.exec_filename, SLOT_PEEK);
	ebpf_mov(code, BPF_REG_1, WORKSPACE);
	ebpf_mov(code, BPF_REG_2, BPF_REG_0);
	ebpf_mov_imm(code, BPF_REG_3, b->setup->piece_limit);
	ebpf_mov_imm(code, BPF_REG_4, PART_WHOLE);
	ebpf_call_function(code, append_function(code, b->setup, BPF_FUNC_probe_read_kernel_str));
	send_record(b);
}

/* sched_process_exit(task) */
static void emit_end(const struct builder *b)
{
	const struct ebpf_task_layout *layout = &b->setup->layout;
	struct ebpf *code = b->code;

	find_thread(b);
	begin_record(b, RECORD_END);
	ebpf_load(code, 8, BPF_REG_8, EBPF_FP, SLOT_TASK);
	ebpf_peek_kernel(code, 4, BPF_REG_8, layout->exit_code, SLOT_PEEK);
	STORE(code, WORKSPACE, workspace, record.values[0], BPF_REG_0);
	send_record(b);
	remove_from(b, b->setup->threads, SLOT_TASK);
	if (!b->setup->follow)
		return;

	/* With the last thread, the process's id becomes free for a stranger. */
	ebpf_peek_kernel(code, 8, BPF_REG_8, layout->signal, SLOT_PEEK);
	ebpf_peek_kernel(code, 4, BPF_REG_0, layout->live, SLOT_PEEK);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, 0, b->leave);
	get_id(b, b->target_id);
	ebpf_store(code, 4, EBPF_FP, SLOT_KEY, BPF_REG_0);
	remove_from(b, b->setup->targets, SLOT_KEY);
}

static const struct {
	const char *tracepoint;
	void (*emit)(const struct builder *b);
} programs[PROGRAM_COUNT] = {
	[PROGRAM_END] = { "sched_process_exit", emit_end },
	[PROGRAM_FORK] = { "sched_process_fork", emit_fork },
	[PROGRAM_EXEC] = { "sched_process_exec", emit_exec },
	[PROGRAM_SIGNAL] = { "signal_deliver", emit_signal },
	[PROGRAM_EXIT] = { "sys_exit", emit_exit },
	[PROGRAM_ENTER] = { "sys_enter", emit_enter },
};

const char *tracer_program_tracepoint(enum tracer_program program)
{
	return programs[program].tracepoint;
}

void tracer_program_emit(struct ebpf *code, const struct kernel_setup *setup,
			 enum tracer_program program)
{
	struct builder builder = {
		.code = code,
		.setup = setup,
		.program = program,
		.thread_id = ebpf_task_id_function(code, &setup->layout, false),
		.target_id = ebpf_task_id_function(code, &setup->layout, setup->follow),
		.leave = ebpf_label(code),
	};

	ebpf_mov(code, ARGUMENTS, BPF_REG_1);
	programs[program].emit(&builder);
	ebpf_place(code, builder.leave);
	ebpf_return(code, 0);
}
