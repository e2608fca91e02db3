/*
 * Handlers and functions.  Each has one frame at a fixed place.  A function that may be entered
 * again copies its frame away before a call, and back after it.
 */
#include "trace/codegen/machine.h"

/* Where the state to return to is passed: after the last argument that any function can have. */
static struct operand return_argument(const struct gen *g)
{
	return beyond(g->number_arguments, -8);
}

static struct operand argument(const struct gen *g, enum type type, unsigned number)
{
	if (type == TYPE_STRING)
		return beyond(g->text_arguments, (int64_t)number * g->build->text_size);
	return beyond(g->number_arguments, (int64_t)number * 8);
}

static struct callee *callee_of(struct gen *g, const struct function *function)
{
	struct callee *callee = &g->callees[function->index];

	if (!callee->label) {
		callee->label = new_label(g);
		callee->state = state_at(g, callee->label);
	}
	return callee;
}

/* Room for one part of a frame at each depth of one call. */
struct saved_part {
	struct operand live, saved;
	uint32_t size;
};

static struct saved_part reserve_saved(struct gen *g, uint32_t start, uint32_t end)
{
	struct saved_part part = { { AREA, start },
				   { AREA, (int64_t)g->build->frames_end + g->saved_size },
				   end - start };
	uint64_t room = (uint64_t)part.size * (mask_for(g->build->script->limits.nesting) + 1ULL);

	g->saved_size = MIN(g->saved_size + room, INT32_MAX / 2);
	return part;
}

static void transfer(struct gen *g, struct saved_part part, bool saving)
{
	int saved = saving ? R1 : R3;

	if (part.size == 0)
		return;
	load(g, saved, IN_AREA(depth));
	ebpf_alu_imm(g->code, BPF_AND, saved, (int32_t)mask_for(g->build->script->limits.nesting));
	ebpf_alu_imm(g->code, BPF_MUL, saved, (int32_t)part.size);
	ebpf_alu(g->code, BPF_ADD, saved, AREA);
	ebpf_alu_imm(g->code, BPF_ADD, saved, (int32_t)part.saved.at);
	address_of(g, saving ? R3 : R1, part.live);
	load(g, R2, NUMBER(part.size));
	ebpf_call(g->code, BPF_FUNC_probe_read_kernel);
}

static void enter(struct gen *g, const struct function *function)
{
	const struct callee *callee = callee_of(g, function);
	bool may_reenter = g->function && g->function->recursive;
	struct saved_part parts[2] = { 0 };
	int back = new_label(g);

	if (may_reenter) {
		parts[0] = reserve_saved(g, g->frame.numbers, g->used.numbers);
		parts[1] = reserve_saved(g, g->frame.texts, g->used.texts);
	}
	transfer(g, parts[0], true);
	transfer(g, parts[1], true);
	update(g, IN_AREA(depth), BPF_ADD, NUMBER(1));
	move(g, return_argument(g), NUMBER(state_at(g, back)));
	if (may_reenter)
		go_to_state(g, NUMBER(callee->state));
	else
		jump(g, callee->label);
	place_label(g, back);
	update(g, IN_AREA(depth), BPF_SUB, NUMBER(1));
	transfer(g, parts[0], false);
	transfer(g, parts[1], false);
}

static void move_read_fault(struct gen *g, struct place place)
{
	int other = new_label(g);

	load(g, R1, IN_AREA(fault));
	ebpf_alu_imm(g->code, BPF_AND, R1, (1 << FAULT_BITS) - 1);
	ebpf_jump_imm(g->code, BPF_JNE, R1, FAULT_READ, other);
	move(g, IN_AREA(fault), NUMBER(fault_code(g, FAULT_READ, place)));
	place_label(g, other);
}

void gen_call(struct gen *g, const struct expr *call, struct operand to)
{
	_cleanup_free_ struct operand *values = xcalloc(call->arg_count + 1, sizeof(*values));
	int done = new_label(g);

	for (unsigned i = 0; i < call->arg_count; i++)
		values[i] = gen_value(g, call->args[i]);
	raise_if(g, IN_AREA(depth), BPF_JGE, NUMBER(g->build->script->limits.nesting),
		 FAULT_NESTING, call->place);
	for (const struct function *function = call->function; function;
	     function = function->overload) {
		for (unsigned i = 0; i < call->arg_count; i++) {
			enum type type = call->args[i]->type;

			move_value(g, type, argument(g, type, i), values[i]);
		}
		enter(g, function);
		if (enters_tapset(call, function))
			move_read_fault(g, call->place);
		jump_if(g, IN_AREA(fault), BPF_JNE, NUMBER(0), g->on_fault);
		if (function->overload) {
			jump_if(g, IN_AREA(passed_on), BPF_JEQ, NUMBER(0), done);
			move(g, IN_AREA(passed_on), NUMBER(0));
		}
	}
	place_label(g, done);
	move_value(g, call->type, to, call->type == TYPE_STRING ? g->result_text : IN_AREA(result));
}

static void gen_routine(struct gen *g, const struct routine *routine, unsigned parameter_count)
{
	_cleanup_free_ struct operand *locals = xcalloc(routine->local_count + 1, sizeof(*locals));

	for (unsigned i = 0; i < routine->local_count; i++) {
		enum type type = routine->locals[i]->type;

		locals[i] = new_value(g, type);
		if (i < parameter_count)
			move_value(g, type, locals[i], argument(g, type, i));
		else
			clear_value(g, type, locals[i]);
	}
	g->locals = locals;
	gen_statement(g, routine->body);
	g->locals = NULL;
}

/* Handlers run one after the other, so they share a frame. */
void gen_handler(struct gen *g, const struct probe *probe)
{
	struct extent used = g->used;

	g->probe = probe;
	g->on_fault = g->on_return = g->end_of_handler;
	gen_handler_filter(g, probe, g->end_of_handler);
	gen_caller_filter(g, g->end_of_handler);
	if (g->build->timings) {
		move(g, IN_AREA(timing), NUMBER(probe->index + 1));
		ebpf_call(g->code, BPF_FUNC_ktime_get_ns);
		store(g, IN_AREA(started), R0);
	}
	gen_routine(g, &probe->routine, 0);
	jump(g, g->end_of_handler);
	g->probe = NULL;
	g->used = used;
}

static void gen_function(struct gen *g, const struct function *function)
{
	g->function = function;
	g->frame = g->used = g->most;
	g->on_fault = g->on_return = new_label(g);
	place_label(g, g->callees[function->index].label);

	struct operand back = new_copy(g, return_argument(g));
	gen_routine(g, &function->routine, function->parameter_count);
	clear_value(g, function->type,
		    function->type == TYPE_STRING ? g->result_text : IN_AREA(result));
	place_label(g, g->on_return);
	go_to_state(g, back);
	g->function = NULL;
}

void gen_called_functions(struct gen *g)
{
	const struct script *script = g->build->script;

	for (bool more = true; more;) {
		more = false;
		for (unsigned i = 0; i < script->function_count; i++) {
			if (!g->callees[i].label || g->callees[i].is_made)
				continue;
			g->callees[i].is_made = more = true;
			gen_function(g, script->functions[i]);
		}
	}
}
