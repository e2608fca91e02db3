#include "trace/codegen/machine.h"

struct operand new_number(struct gen *g)
{
	struct operand place = { AREA, g->used.numbers };

	g->used.numbers += 8;
	g->most.numbers = MAX(g->most.numbers, g->used.numbers);
	return place;
}

struct operand new_bytes(struct gen *g, size_t size)
{
	struct operand place = { AREA, g->used.texts };

	g->used.texts = MIN(g->used.texts + ALIGN_UP(size, 8), INT32_MAX / 2);
	g->most.texts = MAX(g->most.texts, g->used.texts);
	return place;
}

struct operand new_value(struct gen *g, enum type type)
{
	return type == TYPE_STRING ? new_bytes(g, g->build->text_size) : new_number(g);
}

struct operand new_copy(struct gen *g, struct operand number)
{
	struct operand copy = new_number(g);

	move(g, copy, number);
	return copy;
}

struct operand constant_bytes(struct gen *g, const void *data, size_t size)
{
	struct build *build = g->build;
	uint32_t number = strset_add_bytes(&build->constants, data, size);

	if (number == build->constant_places.count) {
		vec_push(&build->constant_places, (struct constant){ build->constants_end, size });
		build->constants_end += ALIGN_UP(size, 8);
		build->shared_size = MAX(build->shared_size, build->constants_end);
	}
	return (struct operand){ SHARED, build->constant_places.items[number].offset };
}

struct operand constant_text(struct gen *g, const char *text)
{
	return constant_bytes(g, text, strlen(text) + 1);
}

uint32_t mask_for(uint64_t most)
{
	return most ? (uint32_t)(UINT64_MAX >> __builtin_clzll(most)) : 0;
}

static bool is_small(struct operand number)
{
	return !number.base && number.at == (int32_t)number.at;
}

void address_of(struct gen *g, int reg, struct operand place)
{
	ebpf_address(g->code, reg, place.base, (int32_t)place.at);
}

/* The same place in a form that fits an instruction, if need be by way of reg. */
static struct operand within_reach(struct gen *g, struct operand place, int reg)
{
	if (place.at <= INT16_MAX)
		return place;
	address_of(g, reg, place);
	return (struct operand){ reg, 0 };
}

void load(struct gen *g, int reg, struct operand number)
{
	if (!number.base) {
		ebpf_mov_imm(g->code, reg, number.at);
		return;
	}
	number = within_reach(g, number, reg);
	ebpf_load(g->code, 8, reg, number.base, (int)number.at);
}

void store(struct gen *g, struct operand place, int reg)
{
	place = within_reach(g, place, R5);
	ebpf_store(g->code, 8, place.base, (int)place.at, reg);
}

void address_at(struct gen *g, int reg, struct operand place, struct operand index, uint64_t most,
		size_t size)
{
	/* The verifier goes by the mask, so the map must reach that far. */
	uint32_t *map_size = place.base == SHARED ? &g->build->shared_size : &g->build->area_size;

	if (place.base != CELL)
		*map_size = MAX(*map_size, ALIGN_UP(place.at + mask_for(most) + size, 8));
	if (!index.base) {
		address_of(g, reg, beyond(place, index.at & mask_for(most)));
		return;
	}
	load(g, reg, index);
	ebpf_alu_imm(g->code, BPF_AND, reg, (int32_t)mask_for(most));
	ebpf_alu(g->code, BPF_ADD, reg, place.base);
	ebpf_alu_imm(g->code, BPF_ADD, reg, (int32_t)place.at);
}

void move(struct gen *g, struct operand to, struct operand from)
{
	if (is_small(from)) {
		to = within_reach(g, to, R5);
		ebpf_store_imm(g->code, 8, to.base, (int)to.at, (int32_t)from.at);
		return;
	}
	load(g, R1, from);
	store(g, to, R1);
}

void compute(struct gen *g, struct operand to, struct operand a, int op, struct operand b)
{
	load(g, R1, a);
	if (is_small(b)) {
		ebpf_alu_imm(g->code, op, R1, (int32_t)b.at);
	} else {
		load(g, R2, b);
		ebpf_alu(g->code, op, R1, R2);
	}
	store(g, to, R1);
}

void update(struct gen *g, struct operand place, int op, struct operand b)
{
	compute(g, place, place, op, b);
}

void add_atomically(struct gen *g, struct operand place, struct operand amount)
{
	load(g, R1, amount);
	place = within_reach(g, place, R5);
	ebpf_atomic(g->code, 8, BPF_ADD | BPF_FETCH, place.base, (int)place.at, R1);
}

void copy_bytes(struct gen *g, struct operand to, struct operand from, size_t size)
{
	address_of(g, R1, to);
	load(g, R2, NUMBER(size));
	address_of(g, R3, from);
	ebpf_call(g->code, BPF_FUNC_probe_read_kernel);
}

void clear_bytes(struct gen *g, struct operand place, size_t size)
{
	copy_bytes(g, place, beyond(g->blank, CELL_VALUE), size);
}

void peek(struct gen *g, struct operand to, struct operand address, int offset, int size)
{
	load(g, R3, address);
	ebpf_alu_imm(g->code, BPF_ADD, R3, offset);
	move(g, to, NUMBER(0));
	address_of(g, R1, to);
	load(g, R2, NUMBER(size));
	ebpf_call(g->code, BPF_FUNC_probe_read_kernel);
}

int new_label(struct gen *g)
{
	return ebpf_label(g->code);
}

void place_label(struct gen *g, int label)
{
	ebpf_place(g->code, label);
}

void jump(struct gen *g, int label)
{
	ebpf_goto(g->code, label);
}

void jump_if(struct gen *g, struct operand a, int op, struct operand b, int label)
{
	load(g, R1, a);
	if (is_small(b)) {
		ebpf_jump_imm(g->code, op, R1, (int32_t)b.at, label);
	} else {
		load(g, R2, b);
		ebpf_jump(g->code, op, R1, R2, label);
	}
}

int opposite(int jump_op)
{
	static const int pairs[] = { BPF_JEQ, BPF_JNE,	BPF_JLT,  BPF_JGE,  BPF_JGT,
				     BPF_JLE, BPF_JSLT, BPF_JSGE, BPF_JSGT, BPF_JSLE };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (pairs[i] == jump_op)
			return pairs[i ^ 1];
	abort();
}

void move_if(struct gen *g, struct operand a, int op, struct operand b, struct operand place,
	     struct operand value)
{
	int done = new_label(g);

	jump_if(g, a, opposite(op), b, done);
	move(g, place, value);
	place_label(g, done);
}

unsigned state_at(struct gen *g, int label)
{
	vec_push(&g->states, label);
	return g->states.count - 1;
}

unsigned state_here(struct gen *g)
{
	int label = new_label(g);

	place_label(g, label);
	return state_at(g, label);
}

void go_to_state(struct gen *g, struct operand state)
{
	move(g, IN_AREA(state), state);
	ebpf_return(g->code, 0);
}

unsigned add_note(struct gen *g, struct note note)
{
	vec_push(&g->build->notes, note);
	return g->build->notes.count - 1;
}

int32_t fault_code(struct gen *g, enum fault fault, struct place place)
{
	struct note note = { .kind = NOTE_FAULT, .fault = fault, .place = place };

	return (int32_t)(add_note(g, note) << FAULT_BITS | fault);
}

void raise_fault(struct gen *g, enum fault fault, struct place place)
{
	move(g, IN_AREA(fault), NUMBER(fault_code(g, fault, place)));
	jump(g, g->on_fault);
}

void raise_if(struct gen *g, struct operand a, int op, struct operand b, enum fault fault,
	      struct place place)
{
	int fine = new_label(g);

	jump_if(g, a, opposite(op), b, fine);
	raise_fault(g, fault, place);
	place_label(g, fine);
}

/* At g->exhausted, r2 is the fault. */
void count_action(struct gen *g, struct place place)
{
	update(g, IN_AREA(actions_left), BPF_SUB, NUMBER(1));
	load(g, R2, NUMBER(fault_code(g, FAULT_ACTIONS, place)));
	ebpf_jump_imm(g->code, BPF_JSLT, R1, 0, g->exhausted);
}

void refuse(struct gen *g, struct error *err)
{
	if (g->err)
		error_free(err);
	else
		g->err = err;
}
