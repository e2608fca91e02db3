/* The records that carry what a handler prints to sonde, which formats them. */
#include "lib/bpf/registers.h"
#include "trace/codegen/machine.h"

/* A hit's output bears the time at which it first printed or read a clock. */
void gen_clock(struct gen *g, struct operand to)
{
	ebpf_call(g->code, BPF_FUNC_ktime_get_ns);
	store(g, to, R0);
	move_if(g, IN_AREA(stamp), BPF_JEQ, NUMBER(0), IN_AREA(stamp), to);
}

static void stamp(struct gen *g)
{
	int done = new_label(g);

	jump_if(g, IN_AREA(stamp), BPF_JNE, NUMBER(0), done);
	ebpf_call(g->code, BPF_FUNC_ktime_get_ns);
	store(g, IN_AREA(stamp), R0);
	place_label(g, done);
}

struct draft {
	struct operand head, body;
	struct operand size; /* of the body */
	size_t room;
};

static struct draft start_record(struct gen *g, size_t fixed_size, size_t room)
{
	struct operand head = new_bytes(g, sizeof(struct record_head) + room);

	return (struct draft){ head, beyond(head, sizeof(struct record_head)),
			       new_copy(g, NUMBER(fixed_size)), room };
}

static void grow_by_result(struct gen *g, struct draft record)
{
	load(g, R1, record.size);
	ebpf_alu(g->code, BPF_ADD, R1, R0);
	store(g, record.size, R1);
}

static void add_text(struct gen *g, struct draft record, struct operand text)
{
	address_at(g, R1, record.body, record.size, record.room, g->build->text_size);
	copy_text(g, (struct operand){ R1, 0 }, text);
	grow_by_result(g, record);
}

static void send_record(struct gen *g, struct draft record, struct operand note)
{
	uint32_t mask = mask_for(record.room);
	int sent = new_label(g);

	stamp(g);
	move(g, record.head, IN_AREA(stamp));
	address_at(g, R1, record.head, NUMBER(0), 0, sizeof(struct record_head) + mask);
	load(g, R2, IN_AREA(number));
	ebpf_store(g->code, 4, R1, offsetof(struct record_head, area), R2);
	load(g, R2, note);
	ebpf_store(g->code, 4, R1, offsetof(struct record_head, note), R2);
	ebpf_mov(g->code, R2, R1);
	ebpf_mov_map(g->code, R1, g->build->ring);
	load(g, R3, record.size);
	ebpf_alu_imm(g->code, BPF_AND, R3, (int32_t)mask);
	ebpf_alu_imm(g->code, BPF_ADD, R3, sizeof(struct record_head));
	load(g, R4, NUMBER(BPF_RB_NO_WAKEUP));
	ebpf_call(g->code, BPF_FUNC_ringbuf_output);
	ebpf_jump32_imm(g->code, BPF_JEQ, R0, 0, sent);
	add_atomically(g, IN_CONTROL(dropped), NUMBER(1));
	ebpf_call(g->code, BPF_FUNC_get_smp_processor_id);
	ebpf_alu_imm(g->code, BPF_AND, R0, COUNTED_CPUS - 1);
	ebpf_alu_imm(g->code, BPF_MUL, R0, sizeof(uint64_t));
	ebpf_mov(g->code, R4, SHARED);
	ebpf_alu(g->code, BPF_ADD, R4, R0);
	add_atomically(g, (struct operand){ R4, offsetof(struct control, dropped_on) }, NUMBER(1));
	place_label(g, sent);
}

static void send_as(struct gen *g, struct draft record, enum note_kind kind,
		    const struct expr *expr)
{
	send_record(g, record, NUMBER(add_note(g, (struct note){ .kind = kind, .expr = expr })));
}

static void add_memory(struct gen *g, struct draft record, const struct format_piece *piece,
		       struct operand address, struct operand precision, struct place place)
{
	size_t most = format_memory_size(piece, FORMAT_MAX_WIDTH);
	struct operand size, bytes = read_piece_memory(g, piece, address, precision, place, &size);

	address_at(g, R1, record.body, record.size, record.room, most);
	copy_bytes(g, (struct operand){ R1, 0 }, bytes, most);
	update(g, record.size, BPF_ADD, size);
}

void gen_print(struct gen *g, const struct expr *expr)
{
	const struct format *format = expr->format;
	_cleanup_free_ struct operand *values = gen_print_arguments(g, expr, true);
	size_t fixed_size = 8 * ((size_t)expr->arg_count + 1), room = fixed_size;

	for (unsigned i = 0; i < format->piece_count; i++) {
		if (format->pieces[i].conversion == 's')
			room += g->build->text_size;
		else if (shows_memory(&format->pieces[i]))
			room += format_memory_size(&format->pieces[i], FORMAT_MAX_WIDTH);
	}

	struct draft record = start_record(g, fixed_size, room);
	for (unsigned i = 0; i < expr->arg_count; i++)
		if (expr->args[i]->type != TYPE_STRING || is_named_later(expr->args[i]))
			move(g, beyond(record.body, 8 * (int64_t)i), values[i]);
	move(g, beyond(record.body, 8 * (int64_t)expr->arg_count), IN_AREA(pid));

	const struct operand *next = values;
	for (unsigned i = 0; i < format->piece_count; i++) {
		const struct format_piece *piece = &format->pieces[i];

		if (!piece->conversion)
			continue;
		next += piece->width == FORMAT_STAR;

		struct operand precision = piece_setting(g, piece->precision, &next);
		const struct expr *arg = expr->args[next - values];
		if (shows_memory(piece))
			add_memory(g, record, piece, *next, precision, expr->place);
		else if (is_named_later(arg))
			g->build->follows_processes |= arg->builtin->id == BUILTIN_USYMNAME;
		else if (piece->conversion == 's')
			add_text(g, record, *next);
		next++;
	}
	send_as(g, record, NOTE_PRINT, expr);
}

static struct operand next_handle(struct gen *g)
{
	struct operand id = new_number(g);

	add_atomically(g, IN_CONTROL(next_handle), NUMBER(1));
	store(g, id, R1);
	return id;
}

/* The record starts with room for a struct handle_head. */
static void send_handle(struct gen *g, struct draft record, const struct expr *expr,
			struct operand id, struct operand to)
{
	struct operand text = new_bytes(g, HANDLE_SIZE + 8);

	move(g, record.body, id);
	move(g, beyond(record.body, offsetof(struct handle_head, pid)), IN_AREA(pid));
	send_as(g, record, NOTE_HANDLE, expr);
	move(g, text, NUMBER(g->build->handle_mark));
	for (int64_t half = 0; half < 2; half++) {
		struct operand letters = beyond(text, HANDLE_MARK_SIZE + 8 * half);

		compute(g, letters, id, BPF_RSH, NUMBER(4 * half));
		update(g, letters, BPF_AND, NUMBER(HANDLE_DIGITS));
		update(g, letters, BPF_ADD, NUMBER(HANDLE_LETTERS));
	}
	move(g, beyond(text, HANDLE_SIZE), NUMBER(0));
	copy_text(g, to, text);
}

void gen_histogram(struct gen *g, const struct expr *expr, struct operand to)
{
	const struct variable *variable = expr->a->variable;
	size_t size = 8 * (size_t)variable->histogram.bucket_count;
	size_t start = expr->type == TYPE_STRING ? sizeof(struct handle_head) : 0;
	struct draft record = start_record(g, start + size, start + size);

	find_samples(g, expr->a, gen_key(g, variable, expr->a->args), expr->a->place);
	copy_bytes(g, beyond(record.body, (int64_t)start), IN_CELL(buckets), size);
	if (start)
		send_handle(g, record, expr, next_handle(g), to);
	else
		send_as(g, record, NOTE_HISTOGRAM, expr);
}

void gen_send_text(struct gen *g, enum note_kind kind, struct operand text)
{
	struct draft record = start_record(g, 0, g->build->text_size);

	add_text(g, record, text);
	send_as(g, record, kind, NULL);
}

/* Too many errors stop every handler here and now, and not only when sonde hears of them. */
void gen_send_fault(struct gen *g)
{
	struct draft record = start_record(g, 0, g->build->text_size);
	struct operand note = new_number(g);
	int tolerated = new_label(g), late = new_label(g);

	add_atomically(g, IN_CONTROL(errors), NUMBER(1));
	store(g, note, R1);
	jump_if(g, note, BPF_JSLT, NUMBER(g->build->script->limits.errors), tolerated);
	move(g, IN_CONTROL(running), NUMBER(0));
	jump_if(g, note, BPF_JSGT, NUMBER(g->build->script->limits.errors), late);
	move(g, IN_CONTROL(last_fault), IN_AREA(fault));
	place_label(g, tolerated);
	compute(g, note, IN_AREA(fault), BPF_RSH, NUMBER(FAULT_BITS));
	add_text(g, record, g->message);
	send_record(g, record, note);
	place_label(g, late);
}

struct operand gen_kernel_stack(struct gen *g, struct operand to)
{
	struct operand size = new_number(g);

	ebpf_mov(g->code, R1, CONTEXT);
	address_of(g, R2, to);
	load(g, R3, NUMBER(8 * g->build->script->limits.backtrace));
	/* A raw tracepoint's stack starts with the step, the program and what ran it: skip those.
	 */
	load(g, R4, NUMBER(g->program->kind == PROGRAM_TRACEPOINT ? 3 : 0));
	ebpf_call(g->code, BPF_FUNC_get_stack);
	store(g, size, R0);
	move_if(g, size, BPF_JSLT, NUMBER(0), size, NUMBER(0));
	return size;
}

void gen_print_kernel_stack(struct gen *g)
{
	struct draft record = start_record(g, 0, 8 * g->build->script->limits.backtrace);

	record.size = gen_kernel_stack(g, record.body);
	send_as(g, record, NOTE_KERNEL_STACK, NULL);
}

void gen_user_registers(struct gen *g, struct operand to)
{
	ebpf_call(g->code, BPF_FUNC_get_current_task_btf);
	ebpf_mov(g->code, R1, R0);
	ebpf_call(g->code, BPF_FUNC_task_pt_regs);
	ebpf_mov(g->code, R3, R0);
	copy_bytes(g, to, (struct operand){ R3, 0 }, USER_REGISTERS_SIZE);
}

/* From start on: the registers, and the stack a page at a time until one cannot be read. */
static struct draft draft_user_stack(struct gen *g, size_t start)
{
	size_t calls_size = g->build->sends_returns ? sizeof(struct probed_calls) : 0;
	size_t fixed_size = start + calls_size + sizeof(struct user_stack);
	struct draft record = start_record(g, fixed_size,
					   fixed_size + (size_t)USER_STACK_PAGES * USER_STACK_PAGE);
	struct operand stack = beyond(record.body, (int64_t)(start + calls_size));
	struct operand registers = beyond(stack, offsetof(struct user_stack, registers));
	struct operand address = new_number(g), size = new_number(g);
	int done = new_label(g);

	g->build->follows_processes = true;
	if (calls_size)
		gen_probed_calls(g, beyond(record.body, (int64_t)start));
	move(g, stack, IN_AREA(pid));
	gen_user_registers(g, registers);
	move(g, address, beyond(registers, pt_regs_layout.sp));

	unsigned again = state_here(g);
	jump_if(g, record.size, BPF_JGT, NUMBER(record.room - USER_STACK_PAGE), done);
	compute(g, size, address, BPF_AND, NUMBER(USER_STACK_PAGE - 1));
	compute(g, size, NUMBER(USER_STACK_PAGE), BPF_SUB, size);
	address_at(g, R1, record.body, record.size, record.room, mask_for(USER_STACK_PAGE));
	load(g, R2, size);
	ebpf_alu_imm(g->code, BPF_AND, R2, (int32_t)mask_for(USER_STACK_PAGE));
	load(g, R3, address);
	ebpf_call(g->code, BPF_FUNC_probe_read_user);
	ebpf_jump32_imm(g->code, BPF_JNE, R0, 0, done);
	update(g, address, BPF_ADD, size);
	update(g, record.size, BPF_ADD, size);
	go_to_state(g, NUMBER(again));
	place_label(g, done);
	return record;
}

void gen_print_user_stack(struct gen *g, const struct expr *call)
{
	send_as(g, draft_user_stack(g, 0), NOTE_USER_STACK, call);
}

void gen_print_listed_stack(struct gen *g, const struct expr *call, struct operand text)
{
	struct draft record = start_record(g, 8, 8 + g->build->text_size);

	move(g, record.body, IN_AREA(pid));
	add_text(g, record, text);
	send_as(g, record, NOTE_LISTED_STACK, call);
}

/* The same question gets the same id, so that it takes one element of an array. */
static struct operand id_of_question(struct gen *g, enum builtin_id kind, struct operand number)
{
	struct operand id = new_copy(g, builtin_is_of_process(kind) ? IN_AREA(pid) : NUMBER(0));
	struct operand high = new_number(g);

	update(g, id, BPF_MUL, NUMBER(BUILTIN_COUNT));
	update(g, id, BPF_ADD, NUMBER(kind));
	update(g, id, BPF_MUL, NUMBER(UINT64_C(0x9e3779b97f4a7c15)));
	compute(g, high, id, BPF_RSH, NUMBER(32));
	update(g, id, BPF_XOR, high);
	update(g, id, BPF_ADD, number);
	return id;
}

void gen_handle(struct gen *g, const struct expr *call, struct operand argument, struct operand to)
{
	const size_t start = sizeof(struct handle_head);
	struct draft record;

	if (call->arg_count == 0) {
		record = draft_user_stack(g, start);
	} else if (call->args[0]->type == TYPE_STRING) {
		record = start_record(g, start, start + g->build->text_size);
		add_text(g, record, argument);
	} else {
		record = start_record(g, start + 8, start + 8);
		move(g, beyond(record.body, (int64_t)start), argument);
		send_handle(g, record, call, id_of_question(g, call->builtin->id, argument), to);
		return;
	}
	send_handle(g, record, call, next_handle(g), to);
}
