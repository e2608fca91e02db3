/* Reading and changing globals, which other CPUs change at the same time. */
#include "trace/codegen/machine.h"

#define VALUE ((struct operand){ CELL, CELL_VALUE })

const struct home *home_of(const struct gen *g, const struct variable *variable)
{
	return &g->build->homes[variable->index];
}

/* A key that is NULL is left as it comes. */
struct operand gen_key(struct gen *g, const struct variable *variable, struct expr *const *keys)
{
	const struct home *home = home_of(g, variable);
	struct operand key = new_bytes(g, home->key_size);

	for (unsigned i = 0; i < variable->key_count; i++) {
		struct operand part = beyond(key, home->key_offsets[i]);
		struct extent used = g->used;

		if (!keys[i])
			continue;
		if (home_has_short_key(home, i)) {
			clear_bytes(g, part, COMM_BYTES);
			gen_execname(g, part);
			continue;
		}

		struct operand value = gen_value(g, keys[i]);
		if (variable->key_types[i] == TYPE_STRING)
			clear_bytes(g, part, g->build->text_size);
		move_value(g, variable->key_types[i], part, value);
		g->used = used;
	}
	return key;
}

static void call_on_map(struct gen *g, const struct home *home, enum bpf_func_id helper,
			struct operand key)
{
	int first = new_label(g), done = new_label(g);

	address_of(g, R2, key);
	if (home->is_drained) {
		jump_if(g, IN_AREA(epoch), BPF_JEQ, NUMBER(0), first);
		ebpf_mov_map(g->code, R1, home->maps[1]);
		ebpf_call(g->code, helper);
		jump(g, done);
	}
	place_label(g, first);
	ebpf_mov_map(g->code, R1, home->maps[0]);
	ebpf_call(g->code, helper);
	place_label(g, done);
}

/* Sets CELL to the stand-in, deleted or not. */
static void find_stand_in(struct gen *g, const struct home *home, struct operand key,
			  bool also_ending, int if_none)
{
	if (also_ending)
		jump_if(g, IN_AREA(diversion), BPF_JEQ, NUMBER(DIVERSION_OFF), if_none);
	else
		jump_if(g, IN_AREA(diversion), BPF_JNE, NUMBER(DIVERSION_ON), if_none);
	address_of(g, R2, key);
	ebpf_mov_map(g->code, R1, home->maps[1]);
	ebpf_call(g->code, BPF_FUNC_map_lookup_elem);
	ebpf_jump_imm(g->code, BPF_JEQ, R0, 0, if_none);
	ebpf_mov(g->code, CELL, R0);
}

/* A stand-in stays in its map, so that the key does not lead back to the element that is going. */
void delete_stand_in(struct gen *g, const struct home *home)
{
	move(g, IN_CELL(order), NUMBER(ORDER_OF_DELETED));
	move(g, IN_CELL(assignments), NUMBER(0));
	clear_bytes(g, VALUE, home->cell_size - CELL_VALUE);
}

static void count_assignment(struct gen *g, const struct variable *variable)
{
	if (home_of(g, variable)->is_interpreted)
		add_atomically(g, IN_CELL(assignments), NUMBER(1));
}

void find_cell(struct gen *g, const struct variable *variable, struct operand key, int if_missing)
{
	const struct home *home = home_of(g, variable);

	if (variable->key_count) {
		int found = new_label(g), original = new_label(g);

		if (home->has_stand_ins) {
			find_stand_in(g, home, key, false, original);
			jump_if(g, IN_CELL(order), BPF_JEQ, NUMBER(ORDER_OF_DELETED), if_missing);
			jump(g, found);
		}
		place_label(g, original);
		call_on_map(g, home, BPF_FUNC_map_lookup_elem, key);
		ebpf_jump_imm(g->code, BPF_JEQ, R0, 0, if_missing);
		ebpf_mov(g->code, CELL, R0);
		place_label(g, found);
		return;
	}
	address_of(g, CELL, (struct operand){ SHARED, home->offset });
	if (home->is_drained) {
		int first = new_label(g);

		jump_if(g, IN_AREA(epoch), BPF_JEQ, NUMBER(0), first);
		ebpf_alu_imm(g->code, BPF_ADD, CELL, (int32_t)home->cell_size);
		place_label(g, first);
	}
}

/*
 * again: if the key is there, done
 *        insert a blank cell, unless another CPU just has; if the array is full, evict or raise
 *        goto again
 */
unsigned make_cell(struct gen *g, const struct expr *variable, struct operand key)
{
	const struct variable *array = variable->variable;
	int missing = new_label(g), retry = new_label(g), done = new_label(g);
	unsigned again = state_here(g);

	find_cell(g, array, key, missing);
	if (array->key_count == 0)
		return again;
	jump(g, done);
	place_label(g, missing);
	add_atomically(g, IN_CONTROL(next_order), NUMBER(1));
	store(g, g->blank, R1);
	if (home_of(g, array)->has_stand_ins) {
		int original = new_label(g);

		find_stand_in(g, home_of(g, array), key, false, original);
		move(g, IN_CELL(order), g->blank);
		jump(g, retry);
		place_label(g, original);
	}
	address_of(g, R3, g->blank);
	load(g, R4, NUMBER(BPF_NOEXIST));
	call_on_map(g, home_of(g, array), BPF_FUNC_map_update_elem, key);
	ebpf_jump32_imm(g->code, BPF_JEQ, R0, 0, retry);
	ebpf_jump32_imm(g->code, BPF_JEQ, R0, -EEXIST, retry);
	ebpf_jump32_imm(g->code, BPF_JNE, R0, -E2BIG, g->give_up);
	if (array->wraps)
		gen_evict_oldest(g, array);
	else
		raise_fault(g, overflow_fault(array), variable->place);
	place_label(g, retry);
	go_to_state(g, NUMBER(again));
	place_label(g, done);
	return again;
}

void gen_global_read(struct gen *g, const struct expr *expr, struct operand to)
{
	struct operand key = gen_key(g, expr->variable, expr->args);
	int missing = new_label(g);

	clear_value(g, expr->type, to);
	find_cell(g, expr->variable, key, missing);
	move_value(g, expr->type, to, VALUE);
	place_label(g, missing);
}

static void assign_text(struct gen *g, const struct expr *assignment, struct operand key,
			struct operand value, struct operand to)
{
	make_cell(g, assignment->a, key);
	if (assignment->op == OP_JOIN) {
		struct builder joined = builder_empty(g, new_value(g, TYPE_STRING));

		append(g, joined, VALUE);
		append(g, joined, value);
		value = joined.text;
	}
	count_assignment(g, assignment->a->variable);
	copy_text(g, VALUE, value);
	count_assignment(g, assignment->a->variable);
	if (to.base)
		copy_text(g, to, value);
}

static void assign_number(struct gen *g, const struct expr *assignment, struct operand key,
			  struct operand value, struct operand to)
{
	enum operation op = assignment->op;
	struct operand old = new_number(g), new = new_number(g);

	if (op == OP_DIVIDE || op == OP_REMAINDER)
		raise_if(g, value, BPF_JEQ, NUMBER(0), FAULT_DIVISION, assignment->place);
	if (op == OP_SUBTRACT) {
		compute(g, new, NUMBER(0), BPF_SUB, value);
		value = new;
		op = OP_ADD;
	}

	unsigned again = make_cell(g, assignment->a, key);
	if (op != OP_ADD)
		count_assignment(g, assignment->a->variable);
	if (op == OP_NONE) {
		move(g, VALUE, value);
	} else if (op == OP_ADD) {
		add_atomically(g, VALUE, value);
		store(g, old, R1);
	} else {
		int done = new_label(g);

		move(g, old, VALUE);
		gen_arithmetic(g, new, old, op, value, assignment->place);
		load(g, R0, old);
		load(g, R1, new);
		ebpf_mov(g->code, R2, R0);
		ebpf_atomic(g->code, 8, BPF_CMPXCHG, CELL, CELL_VALUE, R1);
		ebpf_jump(g->code, BPF_JEQ, R0, R2, done);
		go_to_state(g, NUMBER(again));
		place_label(g, done);
	}
	if (op != OP_ADD)
		count_assignment(g, assignment->a->variable);
	if (to.base && assignment->yields_old)
		move(g, to, old);
	else if (to.base)
		gen_arithmetic(g, to, old, op, value, assignment->place);
}

/* to has no base if the value is not wanted. */
void gen_global_assign(struct gen *g, const struct expr *assignment, struct operand value,
		       struct operand to)
{
	const struct variable *variable = assignment->a->variable;
	struct operand key = gen_key(g, variable, assignment->a->args);

	if (variable->type == TYPE_STRING) {
		assign_text(g, assignment, key, value, to);
	} else if (variable->type == TYPE_LONG) {
		assign_number(g, assignment, key, value, to);
	} else {
		gen_sample(g, assignment->a, key, value);
		if (to.base)
			move(g, to, value);
	}
}

static bool has_wildcard(const struct expr *expr)
{
	for (unsigned i = 0; i < expr->arg_count; i++)
		if (!expr->args[i])
			return true;
	return false;
}

void gen_global_delete(struct gen *g, const struct expr *expr)
{
	const struct variable *variable = expr->variable;
	const struct home *home = home_of(g, variable);

	if (variable->key_count == 0) {
		address_of(g, CELL, (struct operand){ SHARED, home->offset });
		count_assignment(g, variable);
		if (variable->type == TYPE_STATS)
			clear_bytes(g, VALUE, home->cell_size - CELL_VALUE);
		else
			clear_value(g, variable->type, VALUE);
		count_assignment(g, variable);
	} else if (expr->arg_count == 0) {
		gen_delete_matching(g, variable, NULL, NUMBER(0));
	} else if (has_wildcard(expr)) {
		gen_delete_matching(g, variable, expr->args, gen_key(g, variable, expr->args));
	} else {
		struct operand key = gen_key(g, variable, expr->args);
		int original = new_label(g);

		if (home->has_stand_ins) {
			find_stand_in(g, home, key, true, original);
			delete_stand_in(g, home);
		}
		place_label(g, original);
		call_on_map(g, home, BPF_FUNC_map_delete_elem, key);
		ebpf_jump32_imm(g->code, BPF_JEQ, R0, -EBUSY, g->give_up);
	}
}

void gen_membership(struct gen *g, const struct expr *expr, struct operand to)
{
	struct operand key = gen_key(g, expr->variable, expr->args);
	int missing = new_label(g);

	move(g, to, NUMBER(0));
	if (has_wildcard(expr)) {
		gen_any_matching(g, expr->variable, expr->args, key, to);
		return;
	}
	find_cell(g, expr->variable, key, missing);
	move(g, to, NUMBER(1));
	place_label(g, missing);
}
