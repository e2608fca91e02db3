#include "daemon/blocked.h"

#include <sys/uio.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/bpf/fetch.h"
#include "lib/bpf/program.h"
#include "lib/bpf/registers.h"
#include "lib/bpf/task.h"
#include "lib/python/blocked.h"
#include "lib/ring/record.h"
#include "lib/unwind/arch.h"

enum {
	LONGEST_CHAIN = 64,
	STACK_COPY = 63 * 1024, /* with the rest, within RECORD_LARGEST */
	PT_REGS_WORDS = 34,	/* on the architecture that has most */
	SYSCALL_FIELDS = 9,	/* in /proc: the number, six arguments, sp and pc */
	ITERATED_TASK = 8,	/* in the program's context */
	SLOT = -8,
};

/* What only the kernel knows of a thread. */
struct thread_state {
	uint64_t task, thread_pointer, cpu, cgroup;
	int64_t chain_size; /* in bytes, or an error */
	uint64_t chain[LONGEST_CHAIN];
	uint64_t pt_regs[PT_REGS_WORDS];
};

#define AT(member) ((int)offsetof(struct thread_state, member))

struct snapshot {
	struct record head;
	VEC(char) records;
};

static void emit_program(struct ebpf *code, const struct ebpf_thread_layout *layout, int answer)
{
	const int task = BPF_REG_6, state = BPF_REG_7;
	int done = ebpf_label(code);

	ebpf_load(code, 8, task, BPF_REG_1, ITERATED_TASK);
	ebpf_jump_imm(code, BPF_JEQ, task, 0, done);
	ebpf_mov_map_value(code, state, answer, 0);
	ebpf_store(code, 8, state, AT(task), task);

	ebpf_mov(code, BPF_REG_1, task);
	ebpf_address(code, BPF_REG_2, state, AT(chain));
	ebpf_mov_imm(code, BPF_REG_3, sizeof(uint64_t[LONGEST_CHAIN]));
	ebpf_mov_imm(code, BPF_REG_4, 0);
	ebpf_call(code, BPF_FUNC_get_task_stack);
	ebpf_store(code, 8, state, AT(chain_size), BPF_REG_0);

	ebpf_mov(code, BPF_REG_1, task);
	ebpf_call(code, BPF_FUNC_task_pt_regs);
	ebpf_mov(code, BPF_REG_3, BPF_REG_0);
	ebpf_address(code, BPF_REG_1, state, AT(pt_regs));
	ebpf_mov_imm(code, BPF_REG_2, MAX(pt_regs_layout.pc, pt_regs_layout.sp) + 8);
	ebpf_call(code, BPF_FUNC_probe_read_kernel);

	ebpf_peek_kernel(code, 8, task, layout->thread_pointer, SLOT);
	ebpf_store(code, 8, state, AT(thread_pointer), BPF_REG_0);
	ebpf_peek_kernel(code, 4, task, layout->cpu, SLOT);
	ebpf_store(code, 8, state, AT(cpu), BPF_REG_0);
	ebpf_mov(code, BPF_REG_0, task);
	for (size_t i = 0; i < ARRAY_SIZE(layout->to_cgroup_id); i++)
		ebpf_peek_kernel(code, 8, BPF_REG_0, layout->to_cgroup_id[i], SLOT);
	ebpf_store(code, 8, state, AT(cgroup), BPF_REG_0);
	ebpf_place(code, done);
	ebpf_return(code, 0);
}

static struct error *load_program(struct blocked_reader *reader)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();
	struct ebpf_thread_layout layout;

	struct error *err = ebpf_map_create_shared("sonde_blocked", sizeof(struct thread_state),
						   &reader->answer);
	if (!err)
		err = ebpf_thread_layout_read(&layout);
	if (err)
		return err;
	emit_program(code, &layout, reader->answer.fd);
	return ebpf_program_load(
		code,
		&(struct ebpf_program_spec){ .name = "sonde_blocked",
					     .type = BPF_PROG_TYPE_TRACING,
					     .attach_type = BPF_TRACE_ITER,
					     .attach_btf_id = (uint32_t)layout.iterator },
		&reader->program);
}

/* Runs the program as an iterator over that one thread. */
static bool ask_kernel(struct blocked_reader *reader, uint32_t tid, struct thread_state *ret)
{
	_cleanup_(error_freep) struct error *err = reader->tried ? NULL : load_program(reader);

	reader->tried = true;
	if (err) {
		ebpf_map_close(&reader->answer);
		log_note(
			"threads that are blocked already have no kernel frames, and their stacks may be cut: %s",
			ebpf_brief_cause(err));
	}
	if (!reader->answer.is_open)
		return false;

	union bpf_iter_link_info which = { .task.tid = tid };
	struct bpf_link_create_opts options = { .sz = sizeof(options),
						.iter_info = &which,
						.iter_info_len = sizeof(which) };
	_cleanup_close_ int link = bpf_link_create(reader->program, 0, BPF_TRACE_ITER, &options);
	_cleanup_close_ int iterator = link < 0 ? -1 : bpf_iter_create(link);
	char nothing;

	memset(reader->answer.memory, 0, sizeof(*ret));
	if (iterator < 0 || read(iterator, &nothing, 1) != 0)
		return false;
	memcpy(ret, reader->answer.memory, sizeof(*ret));
	return true;
}

/* This gives a few registers, which do for code that keeps no frame pointer. */
static void ask_proc(uint32_t tid, struct thread_state *ret)
{
	_cleanup_free_ char *path = xformat("/proc/%u/syscall", tid), *line = file_read_line(path);
	uint64_t fields[SYSCALL_FIELDS];
	size_t count = 0;

	*ret = (struct thread_state){ 0 };
	if (!line)
		return;
	for (char *next = line; *next && count < SYSCALL_FIELDS;)
		fields[count++] = strtoull(next, &next, 0);
	if (count < 3)
		return;
	ret->pt_regs[pt_regs_layout.pc / 8] = fields[count - 1];
	ret->pt_regs[pt_regs_layout.sp / 8] = fields[count - 2];
	for (size_t i = 0; i + 3 < count; i++)
		ret->pt_regs[pt_regs_layout.arguments[i] / 8] = fields[i + 1];
}

static size_t read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct snapshot *snapshot = context;
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	struct iovec local = { buffer, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t copied = process_vm_readv((pid_t)snapshot->head.tid, &local, 1, &remote, 1, 0);

	return copied > 0 ? (size_t)copied : 0;
}

/* A zeroed record with that much room after it.  end_record() keeps it. */
static struct sample_record *begin_record(struct snapshot *snapshot, enum record_kind kind,
					  size_t room)
{
	size_t size = sizeof(struct sample_record) + ALIGN_UP(room, 8);

	vec_reserve(&snapshot->records, size);

	struct sample_record *record =
		memset(snapshot->records.items + snapshot->records.count, 0, size);
	record->head = snapshot->head;
	record->head.kind = kind;
	return record;
}

static void end_record(struct snapshot *snapshot, struct sample_record *record)
{
	const char *end = (const char *)sample_stack(record) + ALIGN_UP(record->stack_size, 8);

	record->head.size = (uint32_t)(end - (char *)record);
	snapshot->records.count += record->head.size;
}

static void add_note(void *context, const struct python_note *note, const void *contents)
{
	struct sample_record *record =
		begin_record(context, RECORD_PYTHON, sizeof(*note) + note->size);

	record->data_size = (uint16_t)(sizeof(*note) + note->size);
	memcpy(mempcpy(record->words, note, sizeof(*note)), contents, note->size);
	end_record(context, record);
}

static void add_user_side(struct snapshot *snapshot, const struct thread_state *state,
			  struct sample_record *wait)
{
	const struct abi *abi = arch_abi(false);
	uint64_t pc = state->pt_regs[pt_regs_layout.pc / 8],
		 sp = state->pt_regs[pt_regs_layout.sp / 8];

	wait->words[wait->chain_length++] = PERF_CONTEXT_USER;
	wait->is_32_bit = (pc | sp) <= UINT32_MAX;
	wait->register_count = (uint8_t)__builtin_popcountll(arch_sampled_registers);

	uint64_t *registers = wait->words + wait->chain_length;
	for (unsigned number = 0; number < abi->register_count; number++)
		if (pt_regs_offset(number) >= 0)
			registers[abi->sampled[number]] =
				state->pt_regs[pt_regs_offset(number) / 8];
	registers[abi->sampled_pc] = pc;
	wait->stack_size =
		(uint16_t)read_memory(snapshot, sp, registers + wait->register_count, STACK_COPY);
	wait->stack_limit = wait->stack_size == STACK_COPY ? STACK_LIMIT_SIZE : STACK_LIMIT_MEMORY;
}

/* In the form of the kernel's samples. */
static void add_wait(struct snapshot *snapshot, const struct thread_state *state)
{
	struct sample_record *wait =
		begin_record(snapshot, RECORD_WAIT, 2 * sizeof(*state) + STACK_COPY);
	size_t length =
		state->chain_size > 0 ? MIN((size_t)state->chain_size / 8, LONGEST_CHAIN) : 0;
	uint64_t pc = state->pt_regs[pt_regs_layout.pc / 8];

	wait->cpu = (uint32_t)state->cpu;
	wait->cgroup = state->cgroup;
	wait->mode = length ? SAMPLE_IN_KERNEL : pc ? SAMPLE_IN_USER : SAMPLE_LOST;
	wait->ip = length ? state->chain[0] - 1 : pc;
	if (length) {
		wait->words[0] = PERF_CONTEXT_KERNEL;
		memcpy(wait->words + 1, state->chain, length * sizeof(uint64_t));
		wait->chain_length = (uint16_t)(length + 1);
	}
	if (pc)
		add_user_side(snapshot, state, wait);
	end_record(snapshot, wait);
}

/* If the thread runs meanwhile, the records of its switches show that, and this is not used. */
int blocked_reader_answer(struct blocked_reader *reader, struct python_reader *python,
			  const struct host_request *request)
{
	struct snapshot snapshot = { .head = { .pid = request->pid, .tid = request->tid } };
	struct task_status status;
	struct thread_state state;

	if (!procfs_task_status((pid_t)request->tid, &status) || !status.blocked) {
		errno = ESRCH;
		return -1;
	}
	if (!ask_kernel(reader, request->tid, &state))
		ask_proc(request->tid, &state);
	wakings_mark(reader->wakings, state.task, request->tid);

	struct python_blocked thread = { .thread_pointer = state.thread_pointer,
					 .read = read_memory,
					 .send = add_note,
					 .context = &snapshot };
	if (python_reader_find(python, request->pid, &thread.process))
		python_walk_blocked(&thread);
	add_wait(&snapshot, &state);

	int fd = memory_file(snapshot.records.items, snapshot.records.count);
	vec_free(&snapshot.records);
	return fd;
}

void blocked_reader_free(struct blocked_reader *reader)
{
	if (reader->answer.is_open)
		close(reader->program);
	ebpf_map_close(&reader->answer);
}
