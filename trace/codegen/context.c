/* Built-in functions and target data: what a handler can learn about its hit. */
#include "lib/bpf/registers.h"
#include "trace/codegen/machine.h"
#include "trace/tree/node.h"
#include "trace/tree/rates.h"

enum {
	MOST_RANDOM = 1 << 20,
	MOST_BUILTIN_ARGUMENTS = 4,
};

static bool has_registers(const struct gen *g)
{
	return g->program->kind == PROGRAM_PERF || g->program->kind == PROGRAM_KPROBE ||
	       g->program->kind == PROGRAM_UPROBE;
}

static void gen_register(struct gen *g, int64_t number, struct place place, struct operand to)
{
	int offset = pt_regs_offset((unsigned)number);

	if (probe_is_syscall(g->program->hooks[0].probe))
		gen_syscall_register(g, number, place, to);
	else if (number == RECORD_REGISTER && g->program->kind == PROGRAM_RECORD)
		store(g, to, CONTEXT);
	else if (offset < 0 || !has_registers(g))
		raise_fault(g, FAULT_READ, place);
	else
		move(g, to, (struct operand){ CONTEXT, offset });
}

static void gen_address(struct gen *g, struct operand to)
{
	move(g, to, has_registers(g) ? (struct operand){ CONTEXT, pt_regs_layout.pc } : NUMBER(0));
#ifdef __x86_64__
	/* It has passed the breakpoint. */
	if (g->program->kind == PROGRAM_KPROBE && !g->program->hooks[0].probe->at_return)
		update(g, to, BPF_SUB, NUMBER(1));
#endif
}

/* values has an item for each hook of the program. */
static struct operand table_by_hook(struct gen *g, const int64_t *values)
{
	size_t size = g->program->hook_count * sizeof(*values);
	struct operand value = new_number(g);

	compute(g, value, IN_AREA(row), BPF_MUL, NUMBER(sizeof(*values)));
	address_at(g, R4, constant_bytes(g, values, size), value, size, sizeof(*values));
	move(g, value, (struct operand){ R4, 0 });
	return value;
}

/* A constant's place becomes its address when added to that of the shared map. */
static void text_by_hook(struct gen *g, const int64_t *offsets, struct operand to)
{
	struct operand offset = table_by_hook(g, offsets), address = new_number(g);

	store(g, address, SHARED);
	update(g, address, BPF_ADD, offset);
	copy_foreign_text(g, to, address);
}

static void gen_site_text(struct gen *g, enum builtin_id id, struct operand to)
{
	_cleanup_free_ int64_t *offsets = xcalloc(g->program->hook_count, sizeof(*offsets));

	for (size_t i = 0; i < g->program->hook_count; i++) {
		const struct hook *hook = &g->program->hooks[i];
		const char *text = id == BUILTIN_PN && !probe_is_syscall(hook->probe)
					   ? hook->probe->name
				   : id != BUILTIN_PPFUNC ? hook_site(hook)->point
							  : hook_site(hook)->function;

		offsets[i] = constant_text(g, text ? text : "").at;
	}
	text_by_hook(g, offsets, to);
}

static void gen_literal_by_site(struct gen *g, const struct expr *expr, struct operand to)
{
	_cleanup_free_ int64_t *values = xcalloc(g->program->hook_count, sizeof(*values));

	for (size_t i = 0; i < g->program->hook_count; i++) {
		const struct hook *hook = &g->program->hooks[i];

		if (hook->probe == g->probe)
			values[i] = gen_value(g, expr->args[expr->choices[hook->site]]).at;
	}
	if (expr->type == TYPE_STRING)
		text_by_hook(g, values, to);
	else
		move(g, to, table_by_hook(g, values));
}

/* Finds the choice by halving.  Choices that no site of this program makes are left out. */
static void gen_choices(struct gen *g, const struct expr *expr, struct operand choice,
			const unsigned *choices, size_t count, struct operand to)
{
	if (count == 1) {
		gen_into(g, expr->args[choices[0]], to);
		return;
	}

	int upper = new_label(g), done = new_label(g);
	jump_if(g, choice, BPF_JGE, NUMBER(choices[count / 2]), upper);
	gen_choices(g, expr, choice, choices, count / 2, to);
	jump(g, done);
	place_label(g, upper);
	gen_choices(g, expr, choice, choices + count / 2, count - count / 2, to);
	place_label(g, done);
}

static void gen_by_site(struct gen *g, const struct expr *expr, struct operand to)
{
	_cleanup_free_ int64_t *by_hook = xcalloc(g->program->hook_count, sizeof(*by_hook));
	_cleanup_free_ bool *is_made = xcalloc(expr->arg_count, sizeof(*is_made));
	_cleanup_vec_ VEC(unsigned) made = { 0 };
	bool all_literal = true;

	for (size_t i = 0; i < g->program->hook_count; i++) {
		const struct hook *hook = &g->program->hooks[i];

		if (hook->probe != g->probe)
			continue;
		by_hook[i] = expr->choices[hook->site];
		is_made[by_hook[i]] = true;
	}
	for (unsigned i = 0; i < expr->arg_count; i++) {
		if (!is_made[i])
			continue;
		vec_push(&made, i);
		all_literal &= expr_is_literal(expr->args[i]);
	}
	if (made.count == 1)
		gen_into(g, expr->args[made.items[0]], to);
	else if (made.count > 1 && all_literal)
		gen_literal_by_site(g, expr, to);
	else if (made.count > 1)
		gen_choices(g, expr, table_by_hook(g, by_hook), made.items, made.count, to);
}

void gen_caller_filter(struct gen *g, int if_other)
{
	_cleanup_free_ int64_t *distances = xcalloc(g->program->hook_count, sizeof(*distances));
	bool filters = false;

	for (size_t i = 0; i < g->program->hook_count; i++) {
		distances[i] = hook_site(&g->program->hooks[i])->return_distance;
		filters |= distances[i] && g->program->hooks[i].probe == g->probe;
	}
	if (!filters)
		return;

	struct operand wanted = table_by_hook(g, distances), back = new_number(g),
		       here = new_number(g);
	int done = new_label(g);

	jump_if(g, wanted, BPF_JEQ, NUMBER(0), done);
#ifdef __x86_64__
	address_of(g, R1, back);
	load(g, R2, NUMBER(8));
	load(g, R3, (struct operand){ CONTEXT, pt_regs_layout.sp });
	ebpf_call(g->code, g->program->kind == PROGRAM_UPROBE ? BPF_FUNC_probe_read_user
							      : BPF_FUNC_probe_read_kernel);
#else
	move(g, back, (struct operand){ CONTEXT, offsetof(struct user_regs_struct, regs[30]) });
#endif
	gen_address(g, here);
	update(g, back, BPF_SUB, here);
	jump_if(g, back, BPF_JNE, wanted, if_other);
	place_label(g, done);
}

static void raise_if_read_failed(struct gen *g, struct place place)
{
	int fine = new_label(g);

	ebpf_jump32_imm(g->code, BPF_JSGE, R0, 0, fine);
	raise_fault(g, FAULT_READ, place);
	place_label(g, fine);
}

static void gen_read(struct gen *g, const struct expr *expr, struct operand to)
{
	load(g, R3, gen_value(g, expr->a));
	address_of(g, R1, to);
	load(g, R2, NUMBER(expr->read.size));
	ebpf_call(g->code, expr->read.user ? BPF_FUNC_probe_read_user : BPF_FUNC_probe_read_kernel);
	raise_if_read_failed(g, expr->place);
	load(g, R1, to);
	ebpf_extend(g->code, R1, expr->read.size, expr->read.is_signed);
	store(g, to, R1);
}

void gen_target_data(struct gen *g, const struct expr *expr, struct operand to)
{
	switch (expr->kind) {
	case EXPR_READ:
		gen_read(g, expr, to);
		break;
	case EXPR_REGISTER:
		gen_register(g, expr->number, expr->place, to);
		break;
	case EXPR_ARGUMENT:
		move(g, to, (struct operand){ CONTEXT, 8 * expr->number });
		break;
	case EXPR_SITE_ADDRESS:
		if (g->program->kind == PROGRAM_UPROBE && g->build->types.has_uprobes)
			move(g, to, IN_AREA(site_address));
		else if (g->probe && g->probe->at_return)
			raise_fault(g, FAULT_READ, expr->place);
		else
			gen_address(g, to);
		break;
	case EXPR_BY_SITE:
		gen_by_site(g, expr, to);
		break;
	default:
		refuse(g, error_at(expr->place, "this cannot run in the kernel"));
	}
}

static void gen_read_string(struct gen *g, const struct expr *call, const struct operand *args,
			    struct operand to)
{
	int64_t longest = g->build->script->limits.string_size - 1;
	struct operand most = new_copy(g, args[1]);

	move_if(g, most, BPF_JSLT, NUMBER(0), most, NUMBER(0));
	move_if(g, most, BPF_JSGT, NUMBER(longest), most, NUMBER(longest));
	address_at(g, R1, to, NUMBER(0), 0, g->text_mask + 1);
	load(g, R2, most);
	ebpf_alu_imm(g->code, BPF_AND, R2, (int32_t)g->text_mask);
	ebpf_alu_imm(g->code, BPF_ADD, R2, 1);
	load(g, R3, args[0]);
	ebpf_call(g->code, call->builtin->id == BUILTIN_USER_STRING_N
				   ? BPF_FUNC_probe_read_user_str
				   : BPF_FUNC_probe_read_kernel_str);
	raise_if_read_failed(g, call->place);
}

static void gen_backtrace(struct gen *g, struct operand to)
{
	static const struct format_piece hex = { .conversion = 'x',
						 .alternate = true,
						 .width = FORMAT_ABSENT,
						 .precision = FORMAT_ABSENT };
	size_t room = 8 * g->build->script->limits.backtrace;
	struct operand frames = new_bytes(g, room), size = gen_kernel_stack(g, frames);
	struct operand at = new_copy(g, NUMBER(0)), frame = new_number(g);
	struct builder result = builder_empty(g, to);
	int done = new_label(g);
	unsigned again = state_here(g);

	jump_if(g, at, BPF_JGE, size, done);
	append_part(g, result, constant_text(g, " "), NUMBER(0), at);
	address_at(g, R4, frames, at, room, 8);
	move(g, frame, (struct operand){ R4, 0 });
	append_number(g, result, &hex, frame, NUMBER(FORMAT_ABSENT), NUMBER(FORMAT_ABSENT));
	update(g, at, BPF_ADD, NUMBER(8));
	go_to_state(g, NUMBER(again));
	place_label(g, done);
}

static void ask_kernel(struct gen *g, enum bpf_func_id helper, struct operand to)
{
	ebpf_call(g->code, helper);
	store(g, to, R0);
}

void gen_execname(struct gen *g, struct operand to)
{
	address_of(g, R1, to);
	load(g, R2, NUMBER(MIN(COMM_BYTES, g->build->script->limits.string_size)));
	ebpf_call(g->code, BPF_FUNC_get_current_comm);
}

static void gen_user_address(struct gen *g, struct operand to)
{
	struct operand registers = new_bytes(g, USER_REGISTERS_SIZE);

	gen_user_registers(g, registers);
	move(g, to, beyond(registers, pt_regs_layout.pc));
}

/* False if it is none of those that only look at the hit. */
static bool gen_context(struct gen *g, enum builtin_id id, struct operand to)
{
	switch (id) {
	case BUILTIN_PID:
		move(g, to, IN_AREA(pid));
		break;
	case BUILTIN_TID:
		move(g, to, IN_AREA(tid));
		break;
	case BUILTIN_UID:
		ask_kernel(g, BPF_FUNC_get_current_uid_gid, to);
		update(g, to, BPF_AND, NUMBER(UINT32_MAX));
		break;
	case BUILTIN_GID:
		ask_kernel(g, BPF_FUNC_get_current_uid_gid, to);
		update(g, to, BPF_RSH, NUMBER(32));
		break;
	case BUILTIN_EXECNAME:
		gen_execname(g, to);
		break;
	case BUILTIN_CPU:
		ask_kernel(g, BPF_FUNC_get_smp_processor_id, to);
		break;
	case BUILTIN_TASK_CURRENT:
		ask_kernel(g, BPF_FUNC_get_current_task, to);
		break;
	case BUILTIN_USER_MODE:
		gen_address(g, to);
		move_if(g, to, BPF_JSLT, NUMBER(0), to, NUMBER(0));
		move_if(g, to, BPF_JNE, NUMBER(0), to, NUMBER(1));
		break;
	case BUILTIN_TARGET:
		move(g, to, IN_CONTROL(target));
		break;
	case BUILTIN_PP:
	case BUILTIN_PN:
	case BUILTIN_PPFUNC:
		gen_site_text(g, id, to);
		break;
	case BUILTIN_ADDR:
		gen_address(g, to);
		break;
	case BUILTIN_WALL_NS:
		gen_clock(g, to);
		update(g, to, BPF_ADD, IN_CONTROL(wall_offset));
		break;
	case BUILTIN_UPTIME_NS:
		gen_clock(g, to);
		break;
	case BUILTIN_UADDR:
		gen_user_address(g, to);
		break;
	case BUILTIN_HZ:
		move(g, to, NUMBER(jiffies_per_second()));
		break;
	case BUILTIN_CYCLE_KHZ:
		move(g, to, NUMBER(cycle_khz()));
		break;
	case BUILTIN_BACKTRACE:
		gen_backtrace(g, to);
		break;
	default:
		return false;
	}
	return true;
}

void gen_builtin(struct gen *g, const struct expr *call, struct operand to)
{
	struct operand args[MOST_BUILTIN_ARGUMENTS] = { 0 };

	for (unsigned i = 0; i < call->arg_count; i++)
		args[i] = gen_value(g, call->args[i]);
	switch (call->builtin->id) {
	case BUILTIN_REGISTER:
		gen_register(g, args[0].base ? -1 : args[0].at, call->place, to);
		break;
	case BUILTIN_RANDINT:
		compute(g, to, args[0], BPF_SUB, NUMBER(1));
		raise_if(g, to, BPF_JGE, NUMBER(MOST_RANDOM), FAULT_RANGE, call->place);
		ask_kernel(g, BPF_FUNC_get_prandom_u32, to);
		update(g, to, BPF_MUL, args[0]);
		update(g, to, BPF_RSH, NUMBER(32));
		break;
	case BUILTIN_EXIT:
		move(g, IN_CONTROL(running), NUMBER(0));
		move(g, IN_CONTROL(exit_requested), NUMBER(1));
		break;
	case BUILTIN_ERROR:
		copy_text(g, g->message, args[0]);
		raise_fault(g, FAULT_USER, call->place);
		break;
	case BUILTIN_WARN:
		gen_send_text(g, NOTE_WARNING, args[0]);
		break;
	case BUILTIN_SYSTEM:
		gen_send_text(g, NOTE_SYSTEM, args[0]);
		break;
	case BUILTIN_KERNEL_STRING_N:
	case BUILTIN_USER_STRING_N:
		gen_read_string(g, call, args, to);
		break;
	case BUILTIN_PRINT_BACKTRACE:
		gen_print_kernel_stack(g);
		break;
	case BUILTIN_PRINT_UBACKTRACE:
	case BUILTIN_PRINT_UBACKTRACE_BRIEF:
		gen_print_user_stack(g, call);
		break;
	case BUILTIN_PRINT_SYMS:
	case BUILTIN_PRINT_USYMS:
		gen_print_listed_stack(g, call, args[0]);
		break;
	case BUILTIN_SWITCH_FILE:
		gen_send_text(g, NOTE_SWITCH_FILE, constant_text(g, ""));
		break;
	default:
		if (builtin_gives_handle(call->builtin))
			gen_handle(g, call, args[0], to);
		else if (!gen_context(g, call->builtin->id, to))
			gen_string_builtin(g, call, args, to);
	}
}
