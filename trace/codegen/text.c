/* Copying, joining, comparing and matching texts.  What follows a text's NUL means nothing. */
#include "trace/codegen/machine.h"

static int64_t string_size(const struct gen *g)
{
	return g->build->script->limits.string_size;
}

/* from may be r3. */
void copy_text(struct gen *g, struct operand to, struct operand from)
{
	address_of(g, R3, from);
	address_of(g, R1, to);
	load(g, R2, NUMBER(string_size(g)));
	ebpf_call(g->code, BPF_FUNC_probe_read_kernel_str);
}

void copy_foreign_text(struct gen *g, struct operand to, struct operand address)
{
	load(g, R3, address);
	copy_text(g, to, (struct operand){ R3, 0 });
}

struct operand text_length(struct gen *g, struct operand text)
{
	struct operand length = new_number(g);

	copy_text(g, g->spare_text, text);
	ebpf_alu_imm(g->code, BPF_SUB, R0, 1);
	store(g, length, R0);
	return length;
}

struct builder builder_empty(struct gen *g, struct operand text)
{
	clear_value(g, TYPE_STRING, text);
	return (struct builder){ text, new_copy(g, NUMBER(0)) };
}

struct builder builder_extending(struct gen *g, struct operand text)
{
	return (struct builder){ text, text_length(g, text) };
}

/* start lies within text.  most counts as unsigned. */
void append_part(struct gen *g, struct builder to, struct operand text, struct operand start,
		 struct operand most)
{
	uint32_t size_mask = mask_for(string_size(g));

	load(g, R2, NUMBER(string_size(g) - 1));
	load(g, R1, to.length);
	ebpf_alu(g->code, BPF_SUB, R2, R1);
	if (most.base || most.at != -1) {
		int fits = new_label(g);

		load(g, R1, most);
		ebpf_jump(g->code, BPF_JGE, R1, R2, fits);
		ebpf_mov(g->code, R2, R1);
		place_label(g, fits);
	}
	ebpf_alu_imm(g->code, BPF_ADD, R2, 1);
	ebpf_alu_imm(g->code, BPF_AND, R2, (int32_t)size_mask);
	address_at(g, R1, to.text, to.length, g->text_mask, size_mask);
	address_at(g, R3, text, start, g->text_mask, 1);
	ebpf_call(g->code, BPF_FUNC_probe_read_kernel_str);
	load(g, R1, to.length);
	ebpf_alu(g->code, BPF_ADD, R1, R0);
	ebpf_alu_imm(g->code, BPF_SUB, R1, 1);
	store(g, to.length, R1);
}

void append(struct gen *g, struct builder to, struct operand text)
{
	append_part(g, to, text, NUMBER(0), WHOLE);
}

void append_byte(struct gen *g, struct builder to, struct operand byte)
{
	int full = new_label(g);

	jump_if(g, to.length, BPF_JGE, NUMBER(string_size(g) - 1), full);
	address_at(g, R3, to.text, to.length, g->text_mask, 2);
	load(g, R1, byte);
	ebpf_store(g->code, 1, R3, 0, R1);
	ebpf_store_imm(g->code, 1, R3, 1, 0);
	update(g, to.length, BPF_ADD, NUMBER(1));
	place_label(g, full);
}

void append_spelled(struct gen *g, struct builder to, const struct spellings *spellings,
		    struct operand byte)
{
	struct operand word = new_number(g);

	compute(g, word, byte, BPF_MUL, NUMBER(sizeof(spellings->of[0])));
	address_at(g, R4, constant_bytes(g, spellings, sizeof(*spellings)), word,
		   sizeof(*spellings) - 1, 8);
	move(g, word, (struct operand){ R4, 0 });
	append(g, to, word);
}

static void byte_to_register(struct gen *g, int reg, struct operand text, struct operand index)
{
	address_at(g, reg, text, index, g->text_mask, 1);
	ebpf_load(g->code, 1, reg, reg, 0);
}

void load_byte(struct gen *g, struct operand to, struct operand text, struct operand index)
{
	byte_to_register(g, R1, text, index);
	store(g, to, R1);
}

/* order becomes negative, 0 or positive. */
void compare_texts(struct gen *g, struct operand order, struct operand a, struct operand b)
{
	struct operand index = new_copy(g, NUMBER(0));
	int done = new_label(g);
	unsigned again = state_here(g);

	byte_to_register(g, R3, a, index);
	byte_to_register(g, R4, b, index);
	ebpf_alu(g->code, BPF_SUB, R3, R4);
	store(g, order, R3);
	ebpf_jump_imm(g->code, BPF_JNE, R3, 0, done);
	ebpf_jump_imm(g->code, BPF_JEQ, R4, 0, done);
	update(g, index, BPF_ADD, NUMBER(1));
	go_to_state(g, NUMBER(again));
	place_label(g, done);
}

/* Eight bytes at a time, on a machine whose lowest byte comes first. */
void jump_unless_text_is(struct gen *g, struct operand text, const char *literal, int label)
{
	size_t size = strlen(literal) + 1;

	for (size_t at = 0; at < size; at += 8) {
		size_t count = MIN(size - at, 8);
		uint64_t word = 0;

		memcpy(&word, literal + at, count);
		load(g, R1, beyond(text, (int64_t)at));
		load(g, R2, NUMBER(word));
		ebpf_alu(g->code, BPF_XOR, R1, R2);
		ebpf_alu_imm(g->code, BPF_LSH, R1, (int32_t)(64 - 8 * count));
		ebpf_jump_imm(g->code, BPF_JNE, R1, 0, label);
	}
}

void gen_match(struct gen *g, const struct expr *expr, struct operand to)
{
	const struct regex *regex = expr->regex;
	size_t size = sizeof(uint16_t) * regex->state_count * regex->class_count;
	struct operand text = gen_value(g, expr->a);
	struct operand index = new_copy(g, NUMBER(0)), state = new_copy(g, NUMBER(0));
	struct operand byte = new_number(g);
	int done = new_label(g);
	unsigned again = state_here(g);

	load_byte(g, byte, text, index);
	update(g, state, BPF_MUL, NUMBER(regex->class_count));
	address_at(g, R3, constant_bytes(g, regex->classes, sizeof(regex->classes)), byte, 255, 1);
	ebpf_load(g->code, 1, R3, R3, 0);
	ebpf_alu(g->code, BPF_ADD, R1, R3);
	ebpf_alu_imm(g->code, BPF_MUL, R1, sizeof(uint16_t));
	store(g, state, R1);
	address_at(g, R3, constant_bytes(g, regex->next, size), state, size, sizeof(uint16_t));
	ebpf_load(g->code, sizeof(uint16_t), R3, R3, 0);
	store(g, state, R3);
	move(g, to, NUMBER(1));
	jump_if(g, state, BPF_JEQ, NUMBER(regex->accept), done);
	move(g, to, NUMBER(0));
	jump_if(g, byte, BPF_JEQ, NUMBER(0), done);
	update(g, index, BPF_ADD, NUMBER(1));
	go_to_state(g, NUMBER(again));
	place_label(g, done);
	if (g->build->script->uses_groups)
		gen_find_groups(g, regex, text, to);
}
