/* Which process hit a probe, whether it is one of those asked for, and at which uprobe. */
#include "trace/codegen/machine.h"

enum {
	FORK_CHILD = 8, /* the second argument of sched_process_fork */
	UPID_SIZE = 16,
};

/* As sonde's namespace numbers them; 0 for a process in another. */
void gen_current_ids(struct gen *g, struct operand pid, struct operand tid)
{
	if (g->build->namespace) {
		load(g, R1, NUMBER(g->build->namespace_device));
		load(g, R2, NUMBER(g->build->namespace));
		address_of(g, R3, pid);
		load(g, R4, NUMBER(sizeof(struct bpf_pidns_info)));
		ebpf_call(g->code, BPF_FUNC_get_ns_current_pid_tgid);
	} else {
		ebpf_call(g->code, BPF_FUNC_get_current_pid_tgid);
		store(g, pid, R0);
	}
	compute(g, tid, pid, BPF_AND, NUMBER(UINT32_MAX));
	update(g, pid, BPF_RSH, NUMBER(32));
}

static struct operand current_task(struct gen *g)
{
	struct operand task = new_number(g);

	ebpf_call(g->code, BPF_FUNC_get_current_task);
	store(g, task, R0);
	return task;
}

static struct operand member(struct gen *g, struct operand object, int offset, int size)
{
	struct operand value = new_number(g);

	peek(g, value, object, offset, size);
	return value;
}

/* At a fork, turns the ids in the area from the parent's into the child's. */
static void become_child(struct gen *g)
{
	const struct kernel_types *types = &g->build->types;
	struct operand child = new_copy(g, (struct operand){ CONTEXT, FORK_CHILD });
	struct operand tid = member(g, child, types->task_pid, 4);

	move(g, IN_AREA(tid), tid);
	if (g->build->namespace) {
		struct operand own = member(g, current_task(g), types->task_thread_pid, 8);
		struct operand id = member(g, own, types->pid_level, 4);

		update(g, id, BPF_MUL, NUMBER(UPID_SIZE));
		update(g, id, BPF_ADD, member(g, child, types->task_thread_pid, 8));
		peek(g, IN_AREA(tid), id, types->pid_numbers, 4);
	}
	move_if(g, member(g, child, types->task_tgid, 4), BPF_JEQ, tid, IN_AREA(pid), IN_AREA(tid));
}

/* Leaves the address of the process's marks in r1. */
static void find_marks(struct gen *g)
{
	ebpf_mov_map_value(g->code, R1, g->build->marks, 0);
	load(g, R2, IN_AREA(pid));
	ebpf_alu_imm(g->code, BPF_AND, R2, MARKED_PIDS - 1);
	ebpf_alu_imm(g->code, BPF_MUL, R2, sizeof(process_marks));
	ebpf_alu(g->code, BPF_ADD, R1, R2);
}

static struct operand read_marks(struct gen *g)
{
	struct operand marks = new_number(g);

	find_marks(g);
	ebpf_load(g->code, sizeof(process_marks), R1, R1, 0);
	store(g, marks, R1);
	return marks;
}

static void jump_unless_marked(struct gen *g, unsigned mark, int label)
{
	struct operand marks = read_marks(g);

	update(g, marks, BPF_AND, NUMBER(mark));
	jump_if(g, marks, BPF_JEQ, NUMBER(0), label);
}

/* These tell of the machine more than of the process that they happen to interrupt. */
static bool sees_sonde_too(const struct program *program)
{
	static const char *const prefixes[] = { "sched_", "irq_", "softirq_", "hrtimer_", "cpu_" };

	for (size_t i = 0;
	     (program->kind == PROGRAM_TRACEPOINT || program->kind == PROGRAM_RECORD) &&
	     i < ARRAY_SIZE(prefixes);
	     i++)
		if (skip_prefix(hook_site(program->hooks)->name, prefixes[i]))
			return true;
	return program->kind == PROGRAM_PERF;
}

void gen_process_filter(struct gen *g, int if_foreign)
{
	int wanted = new_label(g);

	if (!sees_sonde_too(g->program))
		jump_if(g, IN_AREA(pid), BPF_JEQ, IN_CONTROL(own_pid), if_foreign);
	if (g->program->kind < PROGRAM_UPROBE)
		return;
	if (g->program->kind == PROGRAM_FORK)
		become_child(g);
	jump_if(g, IN_CONTROL(target), BPF_JEQ, NUMBER(0), wanted);
	jump_unless_marked(g, MARK_TARGET, if_foreign);
	place_label(g, wanted);
}

void gen_handler_filter(struct gen *g, const struct probe *probe, int if_foreign)
{
	bool of_threads = probe->kind == PROBE_THREAD_BEGIN || probe->kind == PROBE_THREAD_END;

	if (probe->pid)
		jump_if(g, IN_AREA(pid), BPF_JNE, NUMBER(probe->pid), if_foreign);
	if (probe->kind < PROBE_PROCESS_BEGIN)
		return;
	jump_if(g, IN_AREA(pid), of_threads ? BPF_JEQ : BPF_JNE, IN_AREA(tid), if_foreign);
	if (probe->sites[0].path)
		jump_unless_marked(g, build_program_mark(g->build, probe->sites[0].path),
				   if_foreign);
}

/*
 * Many sites share an event, since each event is slow to close.  No helper says which was hit on
 * every kernel, but while the kernel dispatches a uprobe, utask->vaddr leads to its definition.
 */
void gen_uprobe_site(struct gen *g)
{
	const struct kernel_types *types = &g->build->types;
	struct operand dispatch = member(g, current_task(g), types->task_utask, 8);

	peek(g, dispatch, dispatch, types->utask_vaddr, 8);
	peek(g, IN_AREA(site_address), dispatch, types->dispatch_address, 8);
	if (program_has_one_site(g->program))
		return;
	peek(g, dispatch, dispatch, types->dispatch_uprobe, 8);
	peek(g, IN_AREA(selector), dispatch, types->uprobe_offset, 8);
}

/* Fills a struct probed_calls from the kernel's own list, one call in each step. */
void gen_probed_calls(struct gen *g, struct operand to)
{
	const struct kernel_types *types = &g->build->types;
	const size_t room = MOST_PROBED_CALLS * sizeof(struct probed_call);
	struct operand instance = member(g, current_task(g), types->task_utask, 8);
	struct operand size = new_copy(g, NUMBER(0));
	int done = new_label(g);

	jump_if(g, instance, BPF_JEQ, NUMBER(0), done);
	peek(g, instance, instance, types->utask_returns, 8);

	unsigned again = state_here(g);
	jump_if(g, instance, BPF_JEQ, NUMBER(0), done);
	jump_if(g, size, BPF_JGE, NUMBER(room), done);

	struct operand sp = member(g, instance, types->return_stack, 8);
	struct operand address = member(g, instance, types->return_address, 8);
	address_at(g, R4, beyond(to, offsetof(struct probed_calls, calls)), size, room - 1,
		   sizeof(struct probed_call));
	move(g, (struct operand){ R4, offsetof(struct probed_call, entry_sp) }, sp);
	move(g, (struct operand){ R4, offsetof(struct probed_call, return_address) }, address);
	update(g, size, BPF_ADD, NUMBER(sizeof(struct probed_call)));
	peek(g, instance, instance, types->return_next, 8);
	go_to_state(g, NUMBER(again));
	place_label(g, done);
	move(g, beyond(to, offsetof(struct probed_calls, size)), size);
}

static void mark_program(struct gen *g, struct operand marks)
{
	const struct kernel_types *types = &g->build->types;
	struct operand inode = member(g, current_task(g), types->task_mm, 8);

	peek(g, inode, inode, types->mm_exe_file, 8);
	peek(g, inode, inode, types->file_inode, 8);

	/* Its device is not always the one that stat() gives, so its size stands in. */
	struct operand number = member(g, inode, types->inode_number, 8);
	struct operand size = member(g, inode, types->inode_size, 8);
	update(g, marks, BPF_AND, NUMBER(MARK_TARGET));
	vec_for_each(program, &g->build->programs) {
		int other = new_label(g);

		jump_if(g, number, BPF_JNE, NUMBER(program->inode), other);
		jump_if(g, size, BPF_JNE, NUMBER(program->size), other);
		update(g, marks, BPF_OR, NUMBER(build_program_mark(g->build, program->path)));
		place_label(g, other);
	}
}

/* A child inherits its parent's marks, and an exec changes the program.  The area is the stack. */
struct ebpf *codegen_marker(struct build *build, enum program_kind kind)
{
	enum {
		STACK_SIZE = 384
	};
	struct gen *g = &(struct gen){ .build = build,
				       .code = ebpf_create(),
				       .used.numbers = sizeof(struct area) };
	int done = new_label(g);

	ebpf_mov(g->code, CONTEXT, R1);
	ebpf_address(g->code, AREA, EBPF_FP, -STACK_SIZE);
	move(g, IN_AREA(pid), NUMBER(0));
	gen_current_ids(g, IN_AREA(pid), IN_AREA(tid));
	jump_if(g, IN_AREA(pid), BPF_JEQ, NUMBER(0), done);

	struct operand marks = read_marks(g);
	if (kind == PROGRAM_FORK)
		become_child(g);
	else
		mark_program(g, marks);
	find_marks(g);
	load(g, R2, marks);
	ebpf_store(g->code, sizeof(process_marks), R1, 0, R2);
	place_label(g, done);
	ebpf_return(g->code, 0);
	return g->code;
}
