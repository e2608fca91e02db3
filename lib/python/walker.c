#include "lib/python/walker.h"

#include "lib/bpf/fetch.h"
#include "lib/bpf/task.h"

/* All that changes is kept here and not on the stack, so the verifier sees each loop only once. */
struct scratch {
	struct python_process process;
	uint64_t thread_pointer, interpreter, state, frame, c_frame, count;
	uint8_t frame_copy[256], code_copy[256];
	struct python_note frames;
	struct python_entry entries[PYTHON_MOST_ENTRIES + 1];
	struct python_note object;
	uint8_t object_copy[PYTHON_LARGEST_OBJECT];
};

const uint32_t python_scratch_size = sizeof(struct scratch);

#define AT(member) ((int)offsetof(struct scratch, member))
#define LAYOUT(member) AT(process.layout.member)
#define ODD_MULTIPLIER ((int64_t)0x9e3779b97f4a7c15)

enum {
	/* In every function. */
	SCRATCH = BPF_REG_6,
	CONTEXT = BPF_REG_9,

	/* On the stack.  A loop's body is given the address of the first two. */
	SAVED_SCRATCH = -16,
	SAVED_CONTEXT = -8,
	WORD = -24,

	/* What a loop's body returns. */
	GO_ON = 0,
	STOP = 1,
};

struct walker {
	struct ebpf *code;
	const struct python_walker_maps *maps;
};

/* Copies size bytes, or as many as r2 says if that is 0, from the address in r3. */
static void copy_user(struct ebpf *code, int base, int offset, int size)
{
	ebpf_address(code, BPF_REG_1, base, offset);
	if (size)
		ebpf_mov_imm(code, BPF_REG_2, size);
	ebpf_call(code, BPF_FUNC_probe_read_user);
}

/* r0 = the word at r3 + offset, or 0. */
static void peek(struct ebpf *code, int offset)
{
	ebpf_alu_imm(code, BPF_ADD, BPF_REG_3, offset);
	copy_user(code, EBPF_FP, WORD, 8);
	ebpf_load(code, 8, BPF_REG_0, EBPF_FP, WORD);
}

/* r0 = a member of the struct that a word of the scratch points to, by its place in the layout. */
static void peek_member(struct ebpf *code, int pointer, int member)
{
	ebpf_load(code, 8, BPF_REG_3, SCRATCH, pointer);
	ebpf_load(code, 4, BPF_REG_1, SCRATCH, member);
	ebpf_alu(code, BPF_ADD, BPF_REG_3, BPF_REG_1);
	peek(code, 0);
}

/* The same from a copy in the scratch. */
static void load_member(struct ebpf *code, int size, int dst, int copy, int member)
{
	ebpf_load(code, 4, BPF_REG_1, SCRATCH, member);
	ebpf_alu_imm(code, BPF_AND, BPF_REG_1, 256 - size);
	ebpf_mov(code, BPF_REG_2, SCRATCH);
	ebpf_alu(code, BPF_ADD, BPF_REG_2, BPF_REG_1);
	ebpf_load(code, size, dst, BPF_REG_2, copy);
}

static void jump_by_version(struct ebpf *code, int op, int minor, int label)
{
	ebpf_load(code, 4, BPF_REG_1, SCRATCH, LAYOUT(minor));
	ebpf_jump_imm(code, op, BPF_REG_1, minor, label);
}

/* Writes a note, with as many bytes after it as r5 says.  r0 is 0 if there was room. */
static void send_note(const struct walker *walker, int note)
{
	struct ebpf *code = walker->code;

	ebpf_store(code, 4, SCRATCH, note + (int)offsetof(struct python_note, size), BPF_REG_5);
	ebpf_alu_imm(code, BPF_ADD, BPF_REG_5, sizeof(struct python_note));
	ebpf_mov(code, BPF_REG_1, CONTEXT);
	ebpf_mov_map(code, BPF_REG_2, walker->maps->outputs);
	ebpf_mov_imm(code, BPF_REG_3, BPF_F_CURRENT_CPU);
	ebpf_address(code, BPF_REG_4, SCRATCH, note);
	ebpf_call(code, BPF_FUNC_perf_event_output);
}

static void clamp(struct ebpf *code, int reg, int32_t most)
{
	int within = ebpf_label(code);

	ebpf_jump_imm(code, BPF_JLE, reg, most, within);
	ebpf_mov_imm(code, reg, most);
	ebpf_place(code, within);
}

/* Multiplies the length in r7 by the width of a character, and adds the size of the head. */
static void measure_text(struct ebpf *code)
{
	int measured = ebpf_label(code);

	ebpf_load(code, 1, BPF_REG_1, SCRATCH, AT(object_copy) + PYTHON_TEXT_STATE);
	ebpf_load(code, 4, BPF_REG_2, SCRATCH, LAYOUT(ascii_data));
	ebpf_jump_imm(code, BPF_JSET, BPF_REG_1, PYTHON_TEXT_ASCII, measured);
	ebpf_load(code, 4, BPF_REG_2, SCRATCH, LAYOUT(text_data));
	ebpf_alu_imm(code, BPF_RSH, BPF_REG_1, PYTHON_TEXT_WIDTH_SHIFT);
	ebpf_alu_imm(code, BPF_AND, BPF_REG_1, PYTHON_TEXT_WIDTH_MASK);
	ebpf_alu(code, BPF_MUL, BPF_REG_7, BPF_REG_1);
	ebpf_place(code, measured);
	ebpf_alu(code, BPF_ADD, BPF_REG_7, BPF_REG_2);
}

/* Sends the object that a member of the code points to.  Destroys r7. */
static void send_part(const struct walker *walker, enum python_note_kind kind, int member,
		      int failed)
{
	struct ebpf *code = walker->code;

	ebpf_load(code, 8, BPF_REG_3, SCRATCH, AT(code_copy) + member);
	copy_user(code, SCRATCH, AT(object_copy), PYTHON_TEXT_STATE + 1);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, 0, failed);
	ebpf_load(code, 8, BPF_REG_7, SCRATCH, AT(object_copy) + PYTHON_OBJECT_LENGTH);
	if (kind == PYTHON_NOTE_LINES)
		ebpf_alu_imm(code, BPF_ADD, BPF_REG_7, PYTHON_BYTES_DATA);
	else
		measure_text(code);
	clamp(code, BPF_REG_7, PYTHON_LARGEST_OBJECT);
	ebpf_mov(code, BPF_REG_2, BPF_REG_7);
	ebpf_load(code, 8, BPF_REG_3, SCRATCH, AT(code_copy) + member);
	copy_user(code, SCRATCH, AT(object_copy), 0);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, 0, failed);
	ebpf_store_imm(code, 4, SCRATCH, AT(object.kind), kind);
	ebpf_mov(code, BPF_REG_5, BPF_REG_7);
	send_note(walker, AT(object));
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, 0, failed);
}

/* Mixes r0 into r8. */
static void mix(struct ebpf *code)
{
	ebpf_alu(code, BPF_XOR, BPF_REG_8, BPF_REG_0);
	ebpf_mov_imm(code, BPF_REG_0, ODD_MULTIPLIER);
	ebpf_alu(code, BPF_MUL, BPF_REG_8, BPF_REG_0);
	ebpf_mov(code, BPF_REG_0, BPF_REG_8);
	ebpf_alu_imm(code, BPF_RSH, BPF_REG_0, 32);
	ebpf_alu(code, BPF_XOR, BPF_REG_8, BPF_REG_0);
}

/* From the code's address in r8, to its identity there and in the note about objects. */
static void identify_code(struct ebpf *code)
{
	static const int members[] = { PYTHON_OBJECT_LENGTH, PYTHON_CODE_FILE,
				       PYTHON_CODE_QUALIFIED_NAME, PYTHON_CODE_LINES };

	ebpf_load(code, 8, BPF_REG_3, SCRATCH, AT(code_copy) + PYTHON_CODE_NAME);
	peek(code, PYTHON_TEXT_HASH);
	mix(code);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		ebpf_load(code, 8, BPF_REG_0, SCRATCH, AT(code_copy) + members[i]);
		mix(code);
	}
	load_member(code, 4, BPF_REG_0, AT(code_copy), LAYOUT(code_first_line));
	ebpf_store(code, 8, SCRATCH, AT(object.first_line), BPF_REG_0);
	mix(code);
	ebpf_alu_imm(code, BPF_OR, BPF_REG_8, 1);
	ebpf_store(code, 8, SCRATCH, AT(object.code), BPF_REG_8);
}

/* r1 = the slot of the salted identity in r8. */
static void find_code_slot(const struct walker *walker)
{
	struct ebpf *code = walker->code;

	ebpf_mov(code, BPF_REG_0, BPF_REG_8);
	ebpf_alu_imm(code, BPF_RSH, BPF_REG_0, 64 - PYTHON_CODE_SLOT_BITS);
	ebpf_alu_imm(code, BPF_LSH, BPF_REG_0, 3);
	ebpf_mov_map_value(code, BPF_REG_1, walker->maps->shared,
			   offsetof(struct python_shared, codes_sent));
	ebpf_alu(code, BPF_ADD, BPF_REG_1, BPF_REG_0);
}

static void send_code_once(const struct walker *walker)
{
	struct ebpf *code = walker->code;
	int done = ebpf_label(code);

	ebpf_load(code, 8, BPF_REG_0, SCRATCH, AT(process.salt));
	mix(code);
	find_code_slot(walker);
	ebpf_load(code, 8, BPF_REG_0, BPF_REG_1, 0);
	ebpf_jump(code, BPF_JEQ, BPF_REG_0, BPF_REG_8, done);
	send_part(walker, PYTHON_NOTE_NAME, PYTHON_CODE_QUALIFIED_NAME, done);
	send_part(walker, PYTHON_NOTE_FILE, PYTHON_CODE_FILE, done);
	send_part(walker, PYTHON_NOTE_LINES, PYTHON_CODE_LINES, done);
	find_code_slot(walker);
	ebpf_store(code, 8, BPF_REG_1, 0, BPF_REG_8);
	ebpf_place(code, done);
}

/* Appends the entry whose code is in r8 and whose place is in r7. */
static void add_entry(struct ebpf *code, int full)
{
	ebpf_load(code, 8, BPF_REG_1, SCRATCH, AT(count));
	ebpf_jump_imm(code, BPF_JGE, BPF_REG_1, PYTHON_MOST_ENTRIES, full);
	ebpf_address(code, BPF_REG_2, BPF_REG_1, 1);
	ebpf_store(code, 8, SCRATCH, AT(count), BPF_REG_2);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_1, sizeof(struct python_entry));
	ebpf_mov(code, BPF_REG_2, SCRATCH);
	ebpf_alu(code, BPF_ADD, BPF_REG_2, BPF_REG_1);
	ebpf_store(code, 8, BPF_REG_2, AT(entries[0].code), BPF_REG_8);
	ebpf_store(code, 8, BPF_REG_2, AT(entries[0].place), BPF_REG_7);
}

/* Starts the body of a loop. */
static int begin_body(struct ebpf *code)
{
	int function = ebpf_function(code);

	ebpf_switch_to(code, function);
	ebpf_load(code, 8, SCRATCH, BPF_REG_2, 0);
	ebpf_load(code, 8, CONTEXT, BPF_REG_2, SAVED_CONTEXT - SAVED_SCRATCH);
	return function;
}

/*
 *	if (!frame) stop
 *	copy it, and move frame on to its caller
 *	if it is the frame that the loop keeps on the native stack (from 3.12): add that address
 *	else add its code and instruction, and send the code if it is new;
 *		and if the loop was called for it (3.11): add the address of the loop's _PyCFrame
 */
static int emit_frame_step(const struct walker *walker)
{
	struct ebpf *code = walker->code;
	int function = begin_body(code);
	int stop = ebpf_label(code), cut = ebpf_label(code), go_on = ebpf_label(code);
	int has_code = ebpf_label(code), boundary = ebpf_label(code);

	ebpf_load(code, 8, BPF_REG_7, SCRATCH, AT(frame));
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_7, 0, stop);
	ebpf_mov(code, BPF_REG_3, BPF_REG_7);
	copy_user(code, SCRATCH, AT(frame_copy), PYTHON_FRAME_HEAD);
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_0, 0, cut);
	load_member(code, 8, BPF_REG_0, AT(frame_copy), LAYOUT(frame_caller));
	ebpf_store(code, 8, SCRATCH, AT(frame), BPF_REG_0);
	jump_by_version(code, BPF_JEQ, 11, has_code);
	ebpf_load(code, 1, BPF_REG_0, SCRATCH, AT(frame_copy) + PYTHON_FRAME_OWNER);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, PYTHON_OWNED_BY_C_STACK, boundary);

	ebpf_place(code, has_code);
	load_member(code, 8, BPF_REG_8, AT(frame_copy), LAYOUT(frame_code));
	ebpf_mov(code, BPF_REG_3, BPF_REG_8);
	copy_user(code, SCRATCH, AT(code_copy), PYTHON_CODE_HEAD);
	ebpf_load(code, 8, BPF_REG_0, SCRATCH, AT(code_copy) + PYTHON_OBJECT_TYPE);
	ebpf_load(code, 8, BPF_REG_1, SCRATCH, AT(process.code_type));
	ebpf_jump(code, BPF_JNE, BPF_REG_0, BPF_REG_1, cut);
	ebpf_load(code, 8, BPF_REG_7, SCRATCH, AT(frame_copy) + PYTHON_FRAME_INSTRUCTION);
	ebpf_load(code, 4, BPF_REG_0, SCRATCH, LAYOUT(code_instructions));
	ebpf_alu(code, BPF_SUB, BPF_REG_7, BPF_REG_0);
	ebpf_alu(code, BPF_SUB, BPF_REG_7, BPF_REG_8);
	identify_code(code);
	add_entry(code, cut);
	send_code_once(walker);

	jump_by_version(code, BPF_JNE, 11, go_on);
	ebpf_load(code, 1, BPF_REG_0, SCRATCH, AT(frame_copy) + PYTHON_FRAME_IS_ENTRY);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, go_on);
	ebpf_load(code, 8, BPF_REG_7, SCRATCH, AT(c_frame));
	peek_member(code, AT(c_frame), LAYOUT(c_frame_caller));
	ebpf_store(code, 8, SCRATCH, AT(c_frame), BPF_REG_0);

	ebpf_place(code, boundary);
	ebpf_mov_imm(code, BPF_REG_8, 0);
	add_entry(code, cut);
	ebpf_place(code, go_on);
	ebpf_return(code, GO_ON);
	ebpf_place(code, cut);
	ebpf_store_imm(code, 4, SCRATCH, AT(frames.kind), PYTHON_NOTE_CUT_FRAMES);
	ebpf_place(code, stop);
	ebpf_return(code, STOP);
	return function;
}

/* Goes on, with frame set, only if state is this thread's and is running something. */
static void try_state(struct ebpf *code, int other)
{
	int has_frame = ebpf_label(code);

	peek_member(code, AT(state), LAYOUT(thread_id));
	ebpf_load(code, 8, BPF_REG_1, SCRATCH, AT(thread_pointer));
	ebpf_alu(code, BPF_SUB, BPF_REG_1, BPF_REG_0);
	ebpf_jump_imm(code, BPF_JGE, BPF_REG_1, PYTHON_THREAD_ID_REACH, other);
	peek_member(code, AT(state), LAYOUT(thread_frame));
	jump_by_version(code, BPF_JGE, 13, has_frame);
	ebpf_store(code, 8, SCRATCH, AT(c_frame), BPF_REG_0);
	peek_member(code, AT(c_frame), LAYOUT(c_frame_frame));
	ebpf_place(code, has_frame);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, other);
	ebpf_store(code, 8, SCRATCH, AT(frame), BPF_REG_0);
}

/*
 *	if (state) stop if it is the one, else move on to the next
 *	else if (interpreter) move on to its first thread, and interpreter to the next
 *	else stop
 */
static int emit_thread_step(struct ebpf *code)
{
	int function = begin_body(code);
	int stop = ebpf_label(code), other = ebpf_label(code), no_state = ebpf_label(code);

	ebpf_load(code, 8, BPF_REG_7, SCRATCH, AT(state));
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_7, 0, no_state);
	try_state(code, other);
	ebpf_goto(code, stop);

	ebpf_place(code, other);
	ebpf_mov(code, BPF_REG_3, BPF_REG_7);
	peek(code, PYTHON_THREAD_NEXT);
	ebpf_store(code, 8, SCRATCH, AT(state), BPF_REG_0);
	ebpf_return(code, GO_ON);

	ebpf_place(code, no_state);
	ebpf_load(code, 8, BPF_REG_0, SCRATCH, AT(interpreter));
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, stop);
	peek_member(code, AT(interpreter), LAYOUT(first_thread));
	ebpf_store(code, 8, SCRATCH, AT(state), BPF_REG_0);
	peek_member(code, AT(interpreter), LAYOUT(next_interpreter));
	ebpf_store(code, 8, SCRATCH, AT(interpreter), BPF_REG_0);
	ebpf_return(code, GO_ON);
	ebpf_place(code, stop);
	ebpf_return(code, STOP);
	return function;
}

static void repeat(struct ebpf *code, int32_t most, int body)
{
	ebpf_mov_imm(code, BPF_REG_1, most);
	ebpf_mov_function(code, BPF_REG_2, body);
	ebpf_address(code, BPF_REG_3, EBPF_FP, SAVED_SCRATCH);
	ebpf_mov_imm(code, BPF_REG_4, 0);
	ebpf_call(code, BPF_FUNC_loop);
}

static void look_up(struct ebpf *code, int map, int key, int absent)
{
	ebpf_mov_map(code, BPF_REG_1, map);
	ebpf_address(code, BPF_REG_2, EBPF_FP, key);
	ebpf_call(code, BPF_FUNC_map_lookup_elem);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, absent);
}

/* Sets up the scratch, unless the process is not Python. */
static void find_process(const struct walker *walker, int absent)
{
	const struct python_walker_maps *maps = walker->maps;
	struct ebpf *code = walker->code;

	ebpf_current_ids(code, WORD);
	look_up(code, maps->processes, WORD + 4, absent);
	ebpf_mov(code, BPF_REG_7, BPF_REG_0);
	ebpf_store_imm(code, 8, EBPF_FP, WORD, maps->scratch_index);
	look_up(code, maps->scratch, WORD, absent);
	ebpf_mov(code, SCRATCH, BPF_REG_0);
	for (int at = 0; at < (int)sizeof(struct python_process); at += 8) {
		ebpf_load(code, 8, BPF_REG_0, BPF_REG_7, at);
		ebpf_store(code, 8, SCRATCH, AT(process) + at, BPF_REG_0);
	}
	ebpf_store_imm(code, 8, SCRATCH, AT(frame), 0);
	ebpf_store_imm(code, 8, SCRATCH, AT(count), 0);
	ebpf_store_imm(code, 4, SCRATCH, AT(frames.kind), PYTHON_NOTE_FRAMES);
	ebpf_store(code, 8, EBPF_FP, SAVED_SCRATCH, SCRATCH);
	ebpf_store(code, 8, EBPF_FP, SAVED_CONTEXT, CONTEXT);
}

/* Tries the state that the thread had last time, and then those of every interpreter. */
static void find_frame(const struct walker *walker, int thread_step)
{
	struct ebpf *code = walker->code;
	int search = ebpf_label(code), found = ebpf_label(code);

	ebpf_mov_map_value(code, BPF_REG_8, walker->maps->shared, 0);
	ebpf_call(code, BPF_FUNC_get_current_task);
	ebpf_load(code, 8, BPF_REG_1, BPF_REG_8,
		  offsetof(struct python_shared, thread_pointer_offset));
	ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
	ebpf_peek_kernel(code, 8, BPF_REG_0, 0, WORD);
	ebpf_store(code, 8, SCRATCH, AT(thread_pointer), BPF_REG_0);

	const int thread = offsetof(struct python_shared, threads[0].thread);
	const int state = offsetof(struct python_shared, threads[0].state);
	ebpf_call(code, BPF_FUNC_get_current_pid_tgid);
	ebpf_mov(code, BPF_REG_7, BPF_REG_0);
	ebpf_alu_imm(code, BPF_AND, BPF_REG_0, PYTHON_THREAD_SLOTS - 1);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_0, 2 * sizeof(uint64_t));
	ebpf_alu(code, BPF_ADD, BPF_REG_8, BPF_REG_0);
	ebpf_load(code, 8, BPF_REG_0, BPF_REG_8, thread);
	ebpf_jump(code, BPF_JNE, BPF_REG_0, BPF_REG_7, search);
	ebpf_load(code, 8, BPF_REG_0, BPF_REG_8, state);
	ebpf_store(code, 8, SCRATCH, AT(state), BPF_REG_0);
	try_state(code, search);
	ebpf_goto(code, found);

	ebpf_place(code, search);
	ebpf_store_imm(code, 8, SCRATCH, AT(state), 0);
	peek_member(code, AT(process.runtime), LAYOUT(first_interpreter));
	ebpf_store(code, 8, SCRATCH, AT(interpreter), BPF_REG_0);
	repeat(code, PYTHON_MOST_THREADS, thread_step);
	ebpf_load(code, 8, BPF_REG_0, SCRATCH, AT(state));
	ebpf_store(code, 8, BPF_REG_8, state, BPF_REG_0);
	ebpf_store(code, 8, BPF_REG_8, thread, BPF_REG_7);
	ebpf_place(code, found);
}

void python_walker_emit(struct ebpf *code, const struct python_walker_maps *maps)
{
	const struct walker walker = { code, maps };
	int thread_step = emit_thread_step(code), frame_step = emit_frame_step(&walker);

	ebpf_switch_to(code, 0);

	int done = ebpf_label(code);
	find_process(&walker, done);
	find_frame(&walker, thread_step);
	repeat(code, PYTHON_MOST_ENTRIES + 1, frame_step);
	ebpf_load(code, 8, BPF_REG_5, SCRATCH, AT(count));
	clamp(code, BPF_REG_5, PYTHON_MOST_ENTRIES);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_5, sizeof(struct python_entry));
	send_note(&walker, AT(frames));
	ebpf_place(code, done);
}
