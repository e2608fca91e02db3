/* The frame of a program: claiming an area, finding the hit's handlers, and running the steps. */
#include "trace/codegen/machine.h"

enum {
	/* Enough for a thousand rounds of foreach over 2,048 elements, or of work on long strings.
	 */
	MOST_STEPS = 1 << 22,
	LARGEST_AREA = 32 << 20,
	STATE_FIRST = 0,
	STATE_FINISHED = -1,

	/* In the main function's stack.  The first two are what each step is given. */
	SAVED_CONTEXT = -16,
	SAVED_AREA = -8,
	AREA_INDEX = -24,
};

static void reserve_common_places(struct gen *g)
{
	const struct script *script = g->build->script;
	size_t parameter_count = 0;

	for (unsigned i = 0; i < script->function_count; i++)
		parameter_count = MAX(parameter_count, script->functions[i]->parameter_count);
	g->used = (struct extent){ sizeof(struct area), NUMBERS_END };
	g->number_arguments = beyond(new_number(g), 8);
	for (size_t i = 0; i < parameter_count; i++)
		new_number(g);
	g->blank = new_bytes(g, g->build->largest_cell);
	g->spare_text = new_value(g, TYPE_STRING);
	g->result_text = new_value(g, TYPE_STRING);
	g->message = new_value(g, TYPE_STRING);
	g->token_text = new_value(g, TYPE_STRING);
	g->matched_text = new_value(g, TYPE_STRING);
	g->group_bounds = new_bytes(g, GROUP_BOUNDS_SIZE);
	g->text_arguments = new_bytes(g, parameter_count * g->build->text_size);
}

static void claim_area(struct gen *g, int if_none)
{
	int claimed = new_label(g);

	ebpf_call(g->code, BPF_FUNC_get_smp_processor_id);
	ebpf_mov(g->code, CELL, R0);
	ebpf_alu_imm(g->code, BPF_MUL, CELL, AREAS_PER_CPU);
	for (int i = 0; i < AREAS_TRIED; i++) {
		ebpf_store(g->code, 4, EBPF_FP, AREA_INDEX, CELL);
		ebpf_mov_map(g->code, R1, g->build->areas);
		ebpf_address(g->code, R2, EBPF_FP, AREA_INDEX);
		ebpf_call(g->code, BPF_FUNC_map_lookup_elem);
		ebpf_jump_imm(g->code, BPF_JEQ, R0, 0, if_none);
		ebpf_mov(g->code, AREA, R0);
		load(g, R0, IN_AREA(claim));
		ebpf_alu_imm(g->code, BPF_AND, R0, ~1);
		ebpf_mov(g->code, R2, R0);
		ebpf_address(g->code, R1, R0, 1);
		ebpf_atomic(g->code, 8, BPF_CMPXCHG, AREA, offsetof(struct area, claim), R1);
		ebpf_jump(g->code, BPF_JEQ, R0, R2, claimed);
		ebpf_alu_imm(g->code, BPF_ADD, CELL, 1);
	}
	jump(g, if_none);
	place_label(g, claimed);
}

/*
 * sonde changes running, epoch or diversion and then waits for the claimed areas, so they are
 * read after the claim.
 */
static void gen_main(struct gen *g, int step)
{
	int no_area = new_label(g), release = new_label(g), done = new_label(g);

	ebpf_mov(g->code, CONTEXT, R1);
	ebpf_mov_map_value(g->code, SHARED, g->build->shared, 0);
	jump_if(g, IN_CONTROL(running), BPF_JEQ, NUMBER(0), done);
	claim_area(g, no_area);
	jump_if(g, IN_CONTROL(running), BPF_JEQ, NUMBER(0), release);
	move(g, IN_AREA(epoch), IN_CONTROL(epoch));
	move(g, IN_AREA(diversion), IN_CONTROL(diversion));
	move(g, IN_AREA(state), NUMBER(STATE_FIRST));
	ebpf_store(g->code, 8, EBPF_FP, SAVED_CONTEXT, CONTEXT);
	ebpf_store(g->code, 8, EBPF_FP, SAVED_AREA, AREA);
	load(g, R1, NUMBER(MOST_STEPS));
	ebpf_mov_function(g->code, R2, step);
	ebpf_address(g->code, R3, EBPF_FP, SAVED_CONTEXT);
	load(g, R4, NUMBER(0));
	ebpf_call(g->code, BPF_FUNC_loop);
	jump_if(g, IN_AREA(state), BPF_JEQ, NUMBER(STATE_FINISHED), release);
	move(g, IN_AREA(fault),
	     NUMBER(fault_code(g, FAULT_ACTIONS, g->program->hooks[0].probe->place)));
	gen_send_fault(g);
	place_label(g, release);
	add_atomically(g, IN_AREA(claim), NUMBER(1));
	jump(g, done);
	place_label(g, no_area);
	add_atomically(g, IN_CONTROL(skipped), NUMBER(1));
	place_label(g, done);
	ebpf_return(g->code, 0);
}

/* Makes each probe's handler once, and returns the table of rows. */
static struct operand gen_handlers(struct gen *g)
{
	const struct program *program = g->program;
	_cleanup_free_ struct site_row *rows = xcalloc(program->hook_count, sizeof(*rows));
	_cleanup_free_ unsigned *states = xcalloc(g->build->script->probe_count, sizeof(*states));

	for (size_t i = 0; i < program->hook_count; i++) {
		const struct hook *hook = &program->hooks[i];

		if (!states[hook->probe->index]) {
			states[hook->probe->index] = state_here(g);
			gen_handler(g, hook->probe);
		}
		rows[i] = (struct site_row){ hook->selector, states[hook->probe->index] };
	}
	return constant_bytes(g, rows, program->hook_count * sizeof(*rows));
}

/* By way of r4. */
static struct operand row_at(struct gen *g, struct operand rows, struct operand index)
{
	struct operand offset = new_number(g);

	compute(g, offset, index, BPF_MUL, NUMBER(sizeof(struct site_row)));
	address_at(g, R4, rows, offset, g->program->hook_count * sizeof(struct site_row),
		   sizeof(struct site_row));
	return (struct operand){ R4, 0 };
}

/* Sets row to the first whose selector is no less than the hit's. */
static void find_row(struct gen *g, struct operand rows)
{
	struct operand tried = new_number(g);

	move(g, IN_AREA(row), NUMBER(0));
	if (program_has_one_site(g->program))
		return;
	for (uint32_t stride = mask_for(g->program->hook_count) / 2 + 1; stride; stride /= 2) {
		int too_far = new_label(g);

		compute(g, tried, IN_AREA(row), BPF_ADD, NUMBER(stride - 1));
		jump_if(g, tried, BPF_JGE, NUMBER(g->program->hook_count), too_far);
		jump_if(g, row_at(g, rows, tried), BPF_JGE, IN_AREA(selector), too_far);
		update(g, IN_AREA(row), BPF_ADD, NUMBER(stride));
		place_label(g, too_far);
	}
}

static void gen_first_step(struct gen *g, struct operand rows, int finish)
{
	gen_current_ids(g, IN_AREA(pid), IN_AREA(tid));
	gen_process_filter(g, finish);
	move(g, IN_AREA(selector), NUMBER(g->program->hooks[0].selector));
	if (g->program->kind == PROGRAM_UPROBE && g->build->types.has_uprobes) {
		gen_uprobe_site(g);
	} else if (g->program->kind == PROGRAM_KPROBE) {
		ebpf_mov(g->code, R1, CONTEXT);
		ebpf_call(g->code, BPF_FUNC_get_attach_cookie);
		store(g, IN_AREA(selector), R0);
	} else if (probe_is_syscall(g->program->hooks[0].probe)) {
		gen_syscall_site(g, finish);
	}
	move(g, IN_AREA(stamp), NUMBER(0));
	find_row(g, rows);
}

static void start_row(struct gen *g, struct operand rows, int if_none)
{
	jump_if(g, IN_AREA(row), BPF_JGE, NUMBER(g->program->hook_count), if_none);

	struct operand row = row_at(g, rows, IN_AREA(row));
	jump_if(g, row, BPF_JNE, IN_AREA(selector), if_none);
	move(g, IN_AREA(actions_left), NUMBER(g->build->script->limits.actions));
	move(g, IN_AREA(fault), NUMBER(0));
	move(g, IN_AREA(depth), NUMBER(0));
	move(g, IN_AREA(passed_on), NUMBER(0));
	move(g, IN_AREA(token_at), NUMBER(0));
	move(g, IN_AREA(group_count), NUMBER(0));
	clear_value(g, TYPE_STRING, g->token_text);
	go_to_state(g, beyond(row, offsetof(struct site_row, state)));
}

static void count_time(struct gen *g)
{

	struct operand taken = new_number(g);
	int done = new_label(g);

	jump_if(g, IN_AREA(timing), BPF_JEQ, NUMBER(0), done);
	ebpf_call(g->code, BPF_FUNC_ktime_get_ns);
	store(g, taken, R0);
	update(g, taken, BPF_SUB, IN_AREA(started));
	load(g, R4, IN_AREA(timing));
	ebpf_jump_imm(g->code, BPF_JGT, R4, (int32_t)g->build->script->probe_count, done);
	ebpf_alu_imm(g->code, BPF_MUL, R4, sizeof(struct timing));
	ebpf_alu(g->code, BPF_ADD, R4, SHARED);
	ebpf_alu_imm(g->code, BPF_ADD, R4, (int32_t)(g->build->timings - sizeof(struct timing)));
	add_atomically(g, (struct operand){ R4, offsetof(struct timing, hits) }, NUMBER(1));
	add_atomically(g, (struct operand){ R4, offsetof(struct timing, ns) }, taken);
	move(g, IN_AREA(timing), NUMBER(0));
	place_label(g, done);
}

static void gen_endings(struct gen *g, struct operand rows, int finish)
{
	int next_row = new_label(g);

	place_label(g, g->give_up);
	add_atomically(g, IN_CONTROL(skipped), NUMBER(1));
	jump(g, next_row);
	place_label(g, g->exhausted);
	store(g, IN_AREA(fault), R2);
	place_label(g, g->end_of_handler);
	jump_if(g, IN_AREA(fault), BPF_JEQ, NUMBER(0), next_row);
	gen_send_fault(g);
	place_label(g, next_row);
	if (g->build->timings)
		count_time(g);
	update(g, IN_AREA(row), BPF_ADD, NUMBER(1));
	jump_if(g, IN_CONTROL(running), BPF_JEQ, NUMBER(0), finish);
	start_row(g, rows, finish);
	place_label(g, finish);
	move(g, IN_AREA(state), NUMBER(STATE_FINISHED));
	ebpf_return(g->code, 1);
}

static void dispatch(struct gen *g, size_t first, size_t count)
{
	if (count == 1) {
		jump(g, g->states.items[first]);
		return;
	}

	int upper = new_label(g);
	jump_if(g, IN_AREA(state), BPF_JGE, NUMBER(first + count / 2), upper);
	dispatch(g, first, count / 2);
	place_label(g, upper);
	dispatch(g, first + count / 2, count - count / 2);
}

static void gen_steps(struct gen *g)
{
	int first = new_label(g), dispatcher = new_label(g), finish = new_label(g);
	int unknown_site = new_label(g);

	g->end_of_handler = new_label(g);
	g->exhausted = new_label(g);
	g->give_up = new_label(g);
	state_at(g, first);
	ebpf_load(g->code, 8, CONTEXT, R2, 0);
	ebpf_load(g->code, 8, AREA, R2, SAVED_AREA - SAVED_CONTEXT);
	ebpf_mov_map_value(g->code, SHARED, g->build->shared, 0);
	jump(g, dispatcher);

	struct operand rows = gen_handlers(g);
	gen_called_functions(g);
	place_label(g, first);
	gen_first_step(g, rows, finish);
	start_row(g, rows, unknown_site);
	place_label(g, unknown_site);
	if (!probe_is_syscall(g->program->hooks[0].probe)) /* there it is just another call */
		add_atomically(g, IN_CONTROL(skipped), NUMBER(1));
	jump(g, finish);
	gen_endings(g, rows, finish);
	place_label(g, dispatcher);
	dispatch(g, 0, g->states.count);
}

static struct error *check_size(struct gen *g)
{
	struct build *build = g->build;

	build->frames_end = MAX(build->frames_end, g->most.texts);
	build->saved_size = MAX(build->saved_size, g->saved_size);
	build->area_size = MAX(build->area_size, build->frames_end + build->saved_size);
	if (g->most.numbers <= NUMBERS_END && build->area_size <= LARGEST_AREA)
		return NULL;
	return error_hint(
		error_at(g->program->hooks[0].probe->place,
			 "the variables of this handler take too much of the kernel's memory"),
		"use fewer, or lower -DMAXSTRINGLEN or -DMAXNESTING");
}

struct error *codegen_program(struct build *build, const struct program *program, struct ebpf **ret)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();
	_cleanup_free_ struct callee *callees =
		xcalloc(build->script->function_count + 1, sizeof(*callees));
	struct gen gen = { .build = build,
			   .program = program,
			   .code = code,
			   .text_mask = mask_for(build->script->limits.string_size - 1),
			   .callees = callees };
	int step = ebpf_function(code);

	reserve_common_places(&gen);
	gen_main(&gen, step);
	ebpf_switch_to(code, step);
	gen_steps(&gen);
	vec_free(&gen.states);

	struct error *err = gen.err ? gen.err : check_size(&gen);
	if (!err)
		*ret = take_ptr(code);
	return err;
}
