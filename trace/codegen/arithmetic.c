/* The operators on numbers, and the 128-bit sums that a variance needs. */
#include "trace/codegen/machine.h"

/* sign becomes 0 or -1, and reg its magnitude. */
static void split_sign(struct gen *g, int reg, int sign)
{
	ebpf_mov(g->code, sign, reg);
	ebpf_alu_imm(g->code, BPF_ARSH, sign, 63);
	ebpf_alu(g->code, BPF_XOR, reg, sign);
	ebpf_alu(g->code, BPF_SUB, reg, sign);
}

/* eBPF's division is unsigned before Linux 6.6. */
void gen_divide(struct gen *g, struct operand to, struct operand a, int op, struct operand b)
{
	load(g, R1, a);
	load(g, R2, b);
	split_sign(g, R1, R3);
	split_sign(g, R2, R4);
	ebpf_alu(g->code, op, R1, R2);
	if (op == BPF_DIV)
		ebpf_alu(g->code, BPF_XOR, R3, R4);
	ebpf_alu(g->code, BPF_XOR, R1, R3);
	ebpf_alu(g->code, BPF_SUB, R1, R3);
	store(g, to, R1);
}

static void shift(struct gen *g, struct operand to, struct operand a, int op, struct operand b)
{
	load(g, R1, a);
	load(g, R2, b);
	ebpf_alu_imm(g->code, BPF_AND, R2, 63);
	ebpf_alu(g->code, op, R1, R2);
	store(g, to, R1);
}

void gen_arithmetic(struct gen *g, struct operand to, struct operand a, enum operation op,
		    struct operand b, struct place place)
{
	static const int instructions[] = {
		[OP_ADD] = BPF_ADD,	     [OP_SUBTRACT] = BPF_SUB,  [OP_MULTIPLY] = BPF_MUL,
		[OP_DIVIDE] = BPF_DIV,	     [OP_REMAINDER] = BPF_MOD, [OP_SHIFT_LEFT] = BPF_LSH,
		[OP_SHIFT_RIGHT] = BPF_ARSH, [OP_BIT_AND] = BPF_AND,   [OP_BIT_OR] = BPF_OR,
		[OP_BIT_XOR] = BPF_XOR,
	};

	if (op == OP_NONE) {
		move(g, to, b);
	} else if (op == OP_DIVIDE || op == OP_REMAINDER) {
		if (b.base || b.at == 0)
			raise_if(g, b, BPF_JEQ, NUMBER(0), FAULT_DIVISION, place);
		gen_divide(g, to, a, instructions[op], b);
	} else if (op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT) {
		shift(g, to, a, instructions[op], b);
	} else {
		compute(g, to, a, instructions[op], b);
	}
}

/* With h and l the halves of the magnitude, it is (h * h << 64) + (h * l << 33) + l * l. */
struct wide gen_square(struct gen *g, struct operand number)
{
	struct wide square = { new_number(g), new_number(g) };
	struct operand cross = new_number(g), part = new_number(g);
	int no_carry = new_label(g);

	load(g, R1, number);
	split_sign(g, R1, R2);
	store(g, cross, R1);
	compute(g, square.high, cross, BPF_RSH, NUMBER(32));
	compute(g, square.low, cross, BPF_AND, NUMBER(UINT32_MAX));
	compute(g, cross, square.high, BPF_MUL, square.low);
	update(g, square.high, BPF_MUL, square.high);
	update(g, square.low, BPF_MUL, square.low);
	compute(g, part, cross, BPF_RSH, NUMBER(31));
	update(g, square.high, BPF_ADD, part);
	compute(g, part, cross, BPF_LSH, NUMBER(33));
	update(g, square.low, BPF_ADD, part);
	jump_if(g, square.low, BPF_JGE, part, no_carry);
	update(g, square.high, BPF_ADD, NUMBER(1));
	place_label(g, no_carry);
	return square;
}

static void shift_in_top_bit(struct gen *g, struct operand word, struct operand from)
{
	load(g, R3, from);
	ebpf_alu_imm(g->code, BPF_RSH, R3, 63);
	load(g, R1, word);
	ebpf_alu_imm(g->code, BPF_LSH, R1, 1);
	ebpf_alu(g->code, BPF_OR, R1, R3);
	store(g, word, R1);
}

/* In place, a bit at a time.  The divisor is positive. */
void gen_divide_wide(struct gen *g, struct wide number, struct operand divisor)
{
	struct operand rest = new_number(g), bits = new_copy(g, NUMBER(64));
	int done = new_label(g), too_small = new_label(g);

	compute(g, rest, number.high, BPF_MOD, divisor);
	update(g, number.high, BPF_DIV, divisor);

	unsigned again = state_here(g);
	shift_in_top_bit(g, rest, number.low);
	update(g, number.low, BPF_LSH, NUMBER(1));
	jump_if(g, rest, BPF_JLT, divisor, too_small);
	update(g, rest, BPF_SUB, divisor);
	update(g, number.low, BPF_OR, NUMBER(1));
	place_label(g, too_small);
	update(g, bits, BPF_SUB, NUMBER(1));
	jump_if(g, bits, BPF_JEQ, NUMBER(0), done);
	go_to_state(g, NUMBER(again));
	place_label(g, done);
}
