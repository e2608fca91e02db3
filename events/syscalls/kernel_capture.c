/* The eBPF functions that copy what a call's arguments point to. */
#include <sys/socket.h>

#include "events/syscalls/kernel.h"

enum {
	MAX_STRINGS_COUNTED = 4096,
	MAX_CONTROL_SIZE = 256,
};

/* What the callbacks of bpf_loop get a pointer to, in r9. */
struct loop_context {
	uint64_t workspace, thread, plan;
};

#define CONTEXT BPF_REG_9

struct appenders {
	int memory, string;
};

static void at_most(struct ebpf *code, int reg, int limit_reg)
{
	int small = ebpf_label(code);

	ebpf_jump(code, BPF_JLE, reg, limit_reg, small);
	ebpf_mov(code, reg, limit_reg);
	ebpf_place(code, small);
}

static void at_most_imm(struct ebpf *code, int reg, uint32_t limit)
{
	int small = ebpf_label(code);

	ebpf_jump_imm(code, BPF_JLE, reg, (int32_t)limit, small);
	ebpf_mov_imm(code, reg, limit);
	ebpf_place(code, small);
}

int append_function(struct ebpf *code, const struct kernel_setup *setup, enum bpf_func_id reader)
{
	const int used = BPF_REG_7, piece = BPF_REG_8, size = BPF_REG_9;
	int function = ebpf_function(code), caller = ebpf_switch_to(code, function);
	int failed = ebpf_label(code), advance = ebpf_label(code), done = ebpf_label(code);

	ebpf_mov(code, WORKSPACE, BPF_REG_1);
	LOAD(code, used, WORKSPACE, workspace, used);
	ebpf_jump_imm(code, BPF_JGT, used, (int32_t)setup->record_limit, done);
	ebpf_address(code, piece, WORKSPACE, offsetof(struct workspace, record));
	ebpf_alu(code, BPF_ADD, piece, used);
	STORE(code, piece, piece, address, BPF_REG_2);
	STORE(code, piece, piece, part, BPF_REG_4);
	LOAD(code, BPF_REG_0, WORKSPACE, workspace, argument);
	STORE(code, piece, piece, argument, BPF_REG_0);
	STORE_IMM(code, piece, piece, size, 0);
	STORE_IMM(code, piece, piece, is_read, false);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_2, 0, advance);

	ebpf_mov(code, size, BPF_REG_3);
	at_most_imm(code, size, setup->piece_limit);
	ebpf_mov(code, BPF_REG_3, BPF_REG_2);
	ebpf_mov(code, BPF_REG_2, size);
	ebpf_address(code, BPF_REG_1, piece, sizeof(struct piece));
	ebpf_call(code, reader);
	ebpf_jump_imm(code, BPF_JSLT, BPF_REG_0, 0, failed);
	STORE(code, piece, piece, size, reader == BPF_FUNC_probe_read_user ? size : BPF_REG_0);
	STORE_IMM(code, piece, piece, is_read, true);
	ebpf_goto(code, advance);

	ebpf_place(code, failed);
	STORE_IMM(code, WORKSPACE, workspace, missed_page, true);
	ebpf_place(code, advance);
	LOAD(code, BPF_REG_0, piece, piece, size);
	ebpf_alu_imm(code, BPF_ADD, BPF_REG_0, sizeof(struct piece) + 7);
	ebpf_alu_imm(code, BPF_AND, BPF_REG_0, -8);
	ebpf_alu(code, BPF_ADD, used, BPF_REG_0);
	STORE(code, WORKSPACE, workspace, used, used);
	ebpf_place(code, done);
	ebpf_return(code, 0);
	ebpf_switch_to(code, caller);
	return function;
}

/* Appends r3 bytes from r2, as part r4. */
static void append(struct ebpf *code, int appender)
{
	ebpf_mov(code, BPF_REG_1, WORKSPACE);
	ebpf_call_function(code, appender);
}

/* Appends r3 bytes from the workspace's address. */
static void append_from_address(struct ebpf *code, int appender, int part)
{
	LOAD(code, BPF_REG_2, WORKSPACE, workspace, address);
	ebpf_mov_imm(code, BPF_REG_4, part);
	append(code, appender);
}

/* Copies size bytes from the address in r3 to the stack at -size, or jumps. */
static void read_to_stack(struct ebpf *code, int size, int on_fault)
{
	ebpf_address(code, BPF_REG_1, EBPF_FP, -(int)ALIGN_UP(size, 8));
	ebpf_mov_imm(code, BPF_REG_2, size);
	ebpf_call(code, BPF_FUNC_probe_read_user);
	ebpf_jump_imm(code, BPF_JSLT, BPF_REG_0, 0, on_fault);
}

/* Starts a callback: its round goes to r8. */
static void begin_callback(struct ebpf *code)
{
	ebpf_mov(code, BPF_REG_8, BPF_REG_1);
	ebpf_mov(code, CONTEXT, BPF_REG_2);
	LOAD(code, WORKSPACE, CONTEXT, loop_context, workspace);
}

/* Runs r1 rounds. */
static void loop(struct ebpf *code, int callback)
{
	ebpf_mov_function(code, BPF_REG_2, callback);
	ebpf_mov(code, BPF_REG_3, CONTEXT);
	ebpf_mov_imm(code, BPF_REG_4, 0);
	ebpf_call(code, BPF_FUNC_loop);
}

/* Reads element r8, of one or two words, of the array at the workspace's address into r2 and r3. */
static void read_element(struct ebpf *code, int words, int on_fault)
{
	int narrow = ebpf_label(code), done = ebpf_label(code);

	LOAD(code, BPF_REG_0, WORKSPACE, workspace, word_size);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 4, narrow);
	for (int word_size = 8; word_size >= 4; word_size -= 4) {
		int start = -(int)ALIGN_UP(words * word_size, 8);

		ebpf_mov(code, BPF_REG_0, BPF_REG_8);
		ebpf_alu_imm(code, BPF_MUL, BPF_REG_0, words * word_size);
		LOAD(code, BPF_REG_3, WORKSPACE, workspace, address);
		ebpf_alu(code, BPF_ADD, BPF_REG_3, BPF_REG_0);
		read_to_stack(code, words * word_size, on_fault);
		for (int i = 0; i < words; i++)
			ebpf_load(code, word_size, BPF_REG_2 + i, EBPF_FP, start + i * word_size);
		ebpf_goto(code, done);
		ebpf_place(code, word_size == 8 ? narrow : done);
	}
}

/* One round for each pointer of an argv.  The NULL at its end makes a piece without an address. */
static int string_callback(struct ebpf *code, const struct appenders *appenders)
{
	int function = ebpf_function(code), caller = ebpf_switch_to(code, function);
	int fault = ebpf_label(code), end = ebpf_label(code), next = ebpf_label(code);

	begin_callback(code);
	read_element(code, 1, fault);
	LOAD(code, BPF_REG_3, WORKSPACE, workspace, limit);
	ebpf_mov(code, BPF_REG_4, BPF_REG_8);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_2, 0, end);
	LOAD(code, BPF_REG_0, WORKSPACE, workspace, unit);
	ebpf_jump(code, BPF_JGE, BPF_REG_8, BPF_REG_0, next);
	append(code, appenders->string);
	ebpf_place(code, next);
	ebpf_return(code, 0);

	ebpf_place(code, end);
	append(code, appenders->string);
	ebpf_return(code, 1);
	ebpf_place(code, fault);
	STORE_IMM(code, WORKSPACE, workspace, missed_page, true);
	ebpf_return(code, 1);
	ebpf_switch_to(code, caller);
	return function;
}

/* One round for each iovec: appends min(iov_len, bytes_left, limit) bytes of its buffer. */
static int buffer_callback(struct ebpf *code, const struct appenders *appenders)
{
	int function = ebpf_function(code), caller = ebpf_switch_to(code, function);
	int fault = ebpf_label(code);

	begin_callback(code);
	read_element(code, 2, fault);
	LOAD(code, BPF_REG_0, WORKSPACE, workspace, bytes_left);
	at_most(code, BPF_REG_3, BPF_REG_0);
	ebpf_alu(code, BPF_SUB, BPF_REG_0, BPF_REG_3);
	STORE(code, WORKSPACE, workspace, bytes_left, BPF_REG_0);
	LOAD(code, BPF_REG_0, WORKSPACE, workspace, limit);
	at_most(code, BPF_REG_3, BPF_REG_0);
	ebpf_address(code, BPF_REG_4, BPF_REG_8, PART_FIRST_BUFFER);
	append(code, appenders->memory);
	ebpf_return(code, 0);
	ebpf_place(code, fault);
	ebpf_return(code, 1);
	ebpf_switch_to(code, caller);
	return function;
}

/* Copies capture number r8 and its argument to the workspace, and leaves its kind in r8. */
static void select_capture(struct ebpf *code, int skip)
{
	const int capture = BPF_REG_5;
	int is_input = ebpf_label(code);

	ebpf_jump_imm(code, BPF_JGE, BPF_REG_8, SYSCALL_MAX_ARGUMENTS, skip);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_8, sizeof(struct capture));
	LOAD(code, capture, CONTEXT, loop_context, plan);
	ebpf_address(code, capture, capture, offsetof(struct call_plan, captures));
	ebpf_alu(code, BPF_ADD, capture, BPF_REG_8);
	LOAD(code, BPF_REG_1, capture, capture, times);
	LOAD(code, BPF_REG_2, WORKSPACE, workspace, times);
	ebpf_alu(code, BPF_AND, BPF_REG_2, BPF_REG_1);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_2, 0, skip);

	STORE_IMM(code, WORKSPACE, workspace, bytes_left, -1);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_1, AT_SUCCESS, is_input);
	LOAD(code, BPF_REG_0, THREAD, thread_state, result);
	STORE(code, WORKSPACE, workspace, bytes_left, BPF_REG_0);
	ebpf_place(code, is_input);

	LOAD(code, BPF_REG_1, capture, capture, argument);
	ebpf_jump_imm(code, BPF_JGE, BPF_REG_1, SYSCALL_MAX_ARGUMENTS, skip);
	STORE(code, WORKSPACE, workspace, argument, BPF_REG_1);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_1, sizeof(uint64_t));
	ebpf_mov(code, BPF_REG_2, THREAD);
	ebpf_alu(code, BPF_ADD, BPF_REG_2, BPF_REG_1);
	LOAD(code, BPF_REG_0, BPF_REG_2, thread_state, arguments[0]);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, skip);
	STORE(code, WORKSPACE, workspace, address, BPF_REG_0);
	LOAD(code, BPF_REG_0, BPF_REG_2, thread_state, arguments[1]);
	STORE(code, WORKSPACE, workspace, count, BPF_REG_0);
	LOAD(code, BPF_REG_0, capture, capture, unit);
	STORE(code, WORKSPACE, workspace, unit, BPF_REG_0);
	LOAD(code, BPF_REG_0, capture, capture, limit);
	STORE(code, WORKSPACE, workspace, limit, BPF_REG_0);
	LOAD(code, BPF_REG_8, capture, capture, kind);
}

/* Appends r3 units, up to the limit. */
static void append_units(struct ebpf *code, const struct appenders *appenders)
{
	ebpf_alu32(code, BPF_MOV, BPF_REG_3, BPF_REG_3);
	LOAD(code, BPF_REG_0, WORKSPACE, workspace, unit);
	ebpf_alu(code, BPF_MUL, BPF_REG_3, BPF_REG_0);
	LOAD(code, BPF_REG_0, WORKSPACE, workspace, limit);
	at_most(code, BPF_REG_3, BPF_REG_0);
	append_from_address(code, appenders->memory, PART_WHOLE);
}

#define IN_MESSAGE(member) ((int)offsetof(struct msghdr, member) - (int)sizeof(struct msghdr))

/* Appends a msghdr, its name and its control data, and points the workspace at its iovecs. */
static void append_message(struct ebpf *code, const struct appenders *appenders, int on_fault)
{
	const struct {
		int part, address, size;
		uint32_t limit;
	} parts[] = {
		{ PART_NAME, IN_MESSAGE(msg_name), IN_MESSAGE(msg_namelen),
		  sizeof(struct sockaddr_storage) },
		{ PART_CONTROL, IN_MESSAGE(msg_control), IN_MESSAGE(msg_controllen),
		  MAX_CONTROL_SIZE },
	};

	ebpf_mov_imm(code, BPF_REG_3, sizeof(struct msghdr));
	append_from_address(code, appenders->memory, PART_WHOLE);
	LOAD(code, BPF_REG_3, WORKSPACE, workspace, address);
	read_to_stack(code, sizeof(struct msghdr), on_fault);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		ebpf_load(code, 8, BPF_REG_2, EBPF_FP, parts[i].address);
		ebpf_load(code, 4, BPF_REG_3, EBPF_FP, parts[i].size);
		at_most_imm(code, BPF_REG_3, parts[i].limit);
		ebpf_mov_imm(code, BPF_REG_4, parts[i].part);
		append(code, appenders->memory);
	}
	ebpf_load(code, 8, BPF_REG_0, EBPF_FP, IN_MESSAGE(msg_iov));
	STORE(code, WORKSPACE, workspace, address, BPF_REG_0);
	ebpf_load(code, 8, BPF_REG_0, EBPF_FP, IN_MESSAGE(msg_iovlen));
	STORE(code, WORKSPACE, workspace, count, BPF_REG_0);
}

static void append_iovecs(struct ebpf *code, const struct appenders *appenders)
{
	LOAD(code, BPF_REG_3, WORKSPACE, workspace, count);
	LOAD(code, BPF_REG_0, WORKSPACE, workspace, unit);
	at_most(code, BPF_REG_3, BPF_REG_0);
	STORE(code, WORKSPACE, workspace, count, BPF_REG_3);
	LOAD(code, BPF_REG_0, WORKSPACE, workspace, word_size);
	ebpf_alu(code, BPF_MUL, BPF_REG_3, BPF_REG_0);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_3, 2);
	append_from_address(code, appenders->memory, PART_IOVECS);
	LOAD(code, BPF_REG_1, WORKSPACE, workspace, count);
	loop(code, buffer_callback(code, appenders));
}

/* One round for each capture of the plan. */
static int capture_callback(struct ebpf *code, const struct appenders *appenders)
{
	int function = ebpf_function(code), caller = ebpf_switch_to(code, function);
	int done = ebpf_label(code), counted = ebpf_label(code), cases[CAPTURE_MESSAGE + 1];

	begin_callback(code);
	LOAD(code, THREAD, CONTEXT, loop_context, thread);
	select_capture(code, done);
	for (int kind = 0; kind <= CAPTURE_MESSAGE; kind++) {
		cases[kind] = ebpf_label(code);
		ebpf_jump_imm(code, BPF_JEQ, BPF_REG_8, kind, cases[kind]);
	}
	ebpf_goto(code, done);

	ebpf_place(code, cases[CAPTURE_STRING]);
	LOAD(code, BPF_REG_3, WORKSPACE, workspace, limit);
	append_from_address(code, appenders->string, PART_WHOLE);
	ebpf_goto(code, done);

	ebpf_place(code, cases[CAPTURE_FIXED]);
	LOAD(code, BPF_REG_3, WORKSPACE, workspace, limit);
	ebpf_goto(code, counted);
	ebpf_place(code, cases[CAPTURE_COUNTED]);
	LOAD(code, BPF_REG_3, WORKSPACE, workspace, count);
	ebpf_goto(code, counted);
	ebpf_place(code, cases[CAPTURE_RETURNED]);
	LOAD(code, BPF_REG_3, THREAD, thread_state, result);
	ebpf_goto(code, counted);
	ebpf_place(code, cases[CAPTURE_POINTED]);
	LOAD(code, BPF_REG_3, WORKSPACE, workspace, count);
	read_to_stack(code, sizeof(socklen_t), done);
	ebpf_load(code, sizeof(socklen_t), BPF_REG_3, EBPF_FP, -8);
	ebpf_place(code, counted);
	append_units(code, appenders);
	ebpf_goto(code, done);

	ebpf_place(code, cases[CAPTURE_STRINGS]);
	ebpf_mov_imm(code, BPF_REG_1, MAX_STRINGS_COUNTED);
	loop(code, string_callback(code, appenders));
	ebpf_goto(code, done);

	ebpf_place(code, cases[CAPTURE_MESSAGE]);
	append_message(code, appenders, done);
	ebpf_place(code, cases[CAPTURE_IOVECS]);
	append_iovecs(code, appenders);

	ebpf_place(code, done);
	ebpf_return(code, 0);
	ebpf_switch_to(code, caller);
	return function;
}

int capture_function(struct ebpf *code, const struct kernel_setup *setup)
{
	struct appenders appenders = {
		.memory = append_function(code, setup, BPF_FUNC_probe_read_user),
		.string = append_function(code, setup, BPF_FUNC_probe_read_user_str),
	};
	int function = ebpf_function(code), caller = ebpf_switch_to(code, function);

	ebpf_address(code, CONTEXT, EBPF_FP, -(int)sizeof(struct loop_context));
	STORE(code, CONTEXT, loop_context, workspace, BPF_REG_1);
	STORE(code, CONTEXT, loop_context, thread, BPF_REG_2);
	STORE(code, CONTEXT, loop_context, plan, BPF_REG_3);
	LOAD(code, BPF_REG_1, BPF_REG_3, call_plan, capture_count);
	loop(code, capture_callback(code, &appenders));
	ebpf_return(code, 0);
	ebpf_switch_to(code, caller);
	return function;
}
