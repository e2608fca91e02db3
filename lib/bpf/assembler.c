#include "lib/bpf/assembler.h"

/* Its mode, BPF_IMM, is 0. */
#define LOAD_WIDE (BPF_LD | BPF_DW)

enum reference {
	TO_NOTHING,
	TO_LABEL,
	TO_FUNCTION,
};

struct slot {
	struct bpf_insn insn;
	enum reference reference;
	int target;
};

struct function {
	VEC(struct slot) slots;
};

struct place {
	int function; /* -1 until the label is placed */
	size_t index;
};

struct ebpf {
	VEC(struct function) functions;
	VEC(struct place) labels;
	int current;
	const char *mistake; /* the first one */
};

struct ebpf *ebpf_create(void)
{
	struct ebpf *code = xcalloc(1, sizeof(*code));

	ebpf_function(code);
	ebpf_label(code); /* so that 0 can mean no label */
	return code;
}

void ebpf_destroy(struct ebpf *code)
{
	if (!code)
		return;
	vec_for_each(function, &code->functions)
		vec_free(&function->slots);
	vec_free(&code->functions);
	vec_free(&code->labels);
	free(code);
}

static void require(struct ebpf *code, bool holds, const char *mistake)
{
	if (!holds && !code->mistake)
		code->mistake = mistake;
}

int ebpf_label(struct ebpf *code)
{
	vec_push(&code->labels, (struct place){ .function = -1 });
	return (int)code->labels.count - 1;
}

void ebpf_place(struct ebpf *code, int label)
{
	struct place *place = &code->labels.items[label];

	require(code, place->function < 0, "a label is placed twice");
	place->function = code->current;
	place->index = code->functions.items[code->current].slots.count;
}

int ebpf_function(struct ebpf *code)
{
	vec_push(&code->functions, (struct function){ 0 });
	return (int)code->functions.count - 1;
}

int ebpf_switch_to(struct ebpf *code, int function)
{
	int before = code->current;

	code->current = function;
	return before;
}

static void emit(struct ebpf *code, int opcode, int dst, int src, int offset, int32_t value)
{
	struct bpf_insn insn = { .code = (uint8_t)opcode,
				 .dst_reg = dst & 15,
				 .src_reg = src & 15,
				 .off = (int16_t)offset,
				 .imm = value };

	require(code, offset == (int16_t)offset, "an offset in memory does not fit 16 bits");
	vec_push(&code->functions.items[code->current].slots, (struct slot){ .insn = insn });
}

/* Makes the last instruction refer to a label or function. */
static void refer(struct ebpf *code, enum reference reference, int target)
{
	struct slot *slot = vec_last(&code->functions.items[code->current].slots);

	slot->reference = reference;
	slot->target = target;
}

static void emit_wide(struct ebpf *code, int dst, int kind, uint32_t low, uint32_t high)
{
	emit(code, LOAD_WIDE, dst, kind, 0, (int32_t)low);
	emit(code, 0, 0, 0, 0, (int32_t)high);
}

static int size_code(struct ebpf *code, int size)
{
	require(code, size == 1 || size == 2 || size == 4 || size == 8,
		"a size is not 1, 2, 4 or 8");
	return size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW;
}

void ebpf_alu(struct ebpf *code, int op, int dst, int src)
{
	emit(code, BPF_ALU64 | BPF_X | op, dst, src, 0, 0);
}

void ebpf_alu_imm(struct ebpf *code, int op, int dst, int32_t value)
{
	emit(code, BPF_ALU64 | BPF_K | op, dst, 0, 0, value);
}

void ebpf_alu32(struct ebpf *code, int op, int dst, int src)
{
	emit(code, BPF_ALU | BPF_X | op, dst, src, 0, 0);
}

void ebpf_mov(struct ebpf *code, int dst, int src)
{
	if (dst != src)
		ebpf_alu(code, BPF_MOV, dst, src);
}

void ebpf_mov_imm(struct ebpf *code, int dst, int64_t value)
{
	if (value == (int32_t)value)
		ebpf_alu_imm(code, BPF_MOV, dst, (int32_t)value);
	else
		emit_wide(code, dst, 0, (uint32_t)value, (uint32_t)((uint64_t)value >> 32));
}

void ebpf_address(struct ebpf *code, int dst, int base, int32_t offset)
{
	ebpf_mov(code, dst, base);
	if (offset != 0)
		ebpf_alu_imm(code, BPF_ADD, dst, offset);
}

void ebpf_extend(struct ebpf *code, int dst, int size, bool is_signed)
{
	if (size >= 8)
		return;
	ebpf_alu_imm(code, BPF_LSH, dst, 64 - 8 * size);
	ebpf_alu_imm(code, is_signed ? BPF_ARSH : BPF_RSH, dst, 64 - 8 * size);
}

void ebpf_load(struct ebpf *code, int size, int dst, int base, int offset)
{
	emit(code, BPF_LDX | BPF_MEM | size_code(code, size), dst, base, offset, 0);
}

void ebpf_store(struct ebpf *code, int size, int base, int offset, int src)
{
	emit(code, BPF_STX | BPF_MEM | size_code(code, size), base, src, offset, 0);
}

void ebpf_store_imm(struct ebpf *code, int size, int base, int offset, int32_t value)
{
	emit(code, BPF_ST | BPF_MEM | size_code(code, size), base, 0, offset, value);
}

void ebpf_atomic(struct ebpf *code, int size, int op, int base, int offset, int src)
{
	emit(code, BPF_STX | BPF_ATOMIC | size_code(code, size), base, src, offset, op);
}

void ebpf_goto(struct ebpf *code, int label)
{
	emit(code, BPF_JMP | BPF_JA, 0, 0, 0, 0);
	refer(code, TO_LABEL, label);
}

void ebpf_jump(struct ebpf *code, int op, int left, int right, int label)
{
	emit(code, BPF_JMP | BPF_X | op, left, right, 0, 0);
	refer(code, TO_LABEL, label);
}

void ebpf_jump_imm(struct ebpf *code, int op, int left, int32_t value, int label)
{
	emit(code, BPF_JMP | BPF_K | op, left, 0, 0, value);
	refer(code, TO_LABEL, label);
}

void ebpf_jump32_imm(struct ebpf *code, int op, int left, int32_t value, int label)
{
	emit(code, BPF_JMP32 | BPF_K | op, left, 0, 0, value);
	refer(code, TO_LABEL, label);
}

void ebpf_mov_map(struct ebpf *code, int dst, int map_fd)
{
	emit_wide(code, dst, BPF_PSEUDO_MAP_FD, (uint32_t)map_fd, 0);
}

void ebpf_mov_map_value(struct ebpf *code, int dst, int map_fd, uint32_t offset)
{
	emit_wide(code, dst, BPF_PSEUDO_MAP_VALUE, (uint32_t)map_fd, offset);
}

void ebpf_mov_function(struct ebpf *code, int dst, int function)
{
	emit(code, LOAD_WIDE, dst, BPF_PSEUDO_FUNC, 0, 0);
	refer(code, TO_FUNCTION, function);
	emit(code, 0, 0, 0, 0, 0);
}

void ebpf_call(struct ebpf *code, enum bpf_func_id helper)
{
	emit(code, BPF_JMP | BPF_CALL, 0, 0, 0, (int32_t)helper);
}

void ebpf_call_function(struct ebpf *code, int function)
{
	emit(code, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 0);
	refer(code, TO_FUNCTION, function);
}

void ebpf_exit(struct ebpf *code)
{
	emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void ebpf_return(struct ebpf *code, int32_t value)
{
	ebpf_mov_imm(code, BPF_REG_0, value);
	ebpf_exit(code);
}

/* Linking numbers all slots in one series, function after function. */
struct layout {
	size_t *first;	 /* for each function, the number of its first slot */
	bool *reached;	 /* for each slot */
	size_t *address; /* for each slot that is reached, its place in the program */
};

static void layout_free(struct layout *layout)
{
	free(layout->first);
	free(layout->reached);
	free(layout->address);
}

static struct place target_of(const struct ebpf *code, const struct slot *slot)
{
	if (slot->reference == TO_LABEL)
		return code->labels.items[slot->target];
	return (struct place){ .function = slot->target };
}

static struct error *internal_error(const char *what)
{
	return error_hint(error_new("cannot assemble an eBPF program: %s", what),
			  "this is a fault in sonde; please report it");
}

static struct error *mark_reached(const struct ebpf *code, struct layout *layout)
{
	_cleanup_vec_ VEC(struct place) pending = { 0 };

	vec_push(&pending, (struct place){ 0 });
	while (pending.count > 0) {
		struct place at = pending.items[--pending.count];
		const struct function *function = &code->functions.items[at.function];

		if (at.index >= function->slots.count)
			return internal_error("a function runs past its end");
		if (layout->reached[layout->first[at.function] + at.index])
			continue;
		layout->reached[layout->first[at.function] + at.index] = true;

		const struct slot *slot = &function->slots.items[at.index];
		if (slot->reference == TO_LABEL && target_of(code, slot).function != at.function)
			return internal_error("a label is not in the function that jumps to it");
		if (slot->reference != TO_NOTHING)
			vec_push(&pending, target_of(code, slot));
		if (slot->insn.code != (BPF_JMP | BPF_JA) &&
		    slot->insn.code != (BPF_JMP | BPF_EXIT))
			vec_push(&pending, (struct place){ at.function, at.index + 1 });
	}
	return NULL;
}

static struct error *append_resolved(const struct ebpf *code, const struct layout *layout,
				     const struct slot *slot, struct ebpf_linked *linked)
{
	struct bpf_insn insn = slot->insn;

	if (slot->reference != TO_NOTHING) {
		struct place to = target_of(code, slot);
		long distance = (long)layout->address[layout->first[to.function] + to.index] -
				(long)linked->insns.count - 1;

		if (slot->reference == TO_FUNCTION) {
			insn.imm = (int32_t)distance;
		} else if (distance == (int16_t)distance) {
			insn.off = (int16_t)distance;
		} else {
			struct error *err = error_new("the eBPF program is too large: a jump spans "
						      "%ld instructions, and the limit is %d",
						      labs(distance), INT16_MAX);
			err->errnum = E2BIG;
			return error_hint(err, "do less in one probe");
		}
	}
	vec_push(&linked->insns, insn);
	return NULL;
}

struct error *ebpf_link(const struct ebpf *code, struct ebpf_linked *ret)
{
	_cleanup_(layout_free) struct layout layout = { 0 };
	size_t total = 0;

	if (code->mistake)
		return internal_error(code->mistake);
	layout.first = xcalloc(code->functions.count, sizeof(*layout.first));
	for (size_t i = 0; i < code->functions.count; i++) {
		layout.first[i] = total;
		total += code->functions.items[i].slots.count;
	}
	layout.reached = xcalloc(total + 1, sizeof(*layout.reached));
	layout.address = xcalloc(total + 1, sizeof(*layout.address));

	struct error *err = mark_reached(code, &layout);
	if (err)
		return err;
	for (size_t i = 0; i < total; i++)
		layout.address[i + 1] = layout.address[i] + layout.reached[i];

	size_t number = 0;
	vec_for_each(function, &code->functions) {
		for (size_t i = 0; i < function->slots.count; i++) {
			if (!layout.reached[number++])
				continue;
			if (i == 0)
				vec_push(&ret->function_starts, (uint32_t)ret->insns.count);
			err = append_resolved(code, &layout, &function->slots.items[i], ret);
			if (err)
				return err;
		}
	}
	return NULL;
}

void ebpf_linked_free(struct ebpf_linked *linked)
{
	vec_free(&linked->insns);
	vec_free(&linked->function_starts);
}
