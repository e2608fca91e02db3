#include "events/syscalls/decode.h"

#include "events/syscalls/types.h"

/* Errors that only the kernel sees: it turns them into a restart or into EINTR. */
static const struct {
	int number;
	const char *text;
} restarts[] = {
	{ 512, "? ERESTARTSYS (To be restarted if SA_RESTART is set)" },
	{ 513, "? ERESTARTNOINTR (To be restarted)" },
	{ 514, "? ERESTARTNOHAND (To be restarted if no handler)" },
	{ 516, "? ERESTART_RESTARTBLOCK (Interrupted by signal)" },
};

const struct syscall_type *syscall_type_named(const char *name)
{
	static const struct syscall_type *const tables[] = {
		basic_types, file_types, process_types, signal_types, socket_types,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct syscall_type *type = tables[i]; type->name; type++)
			if (type->name[0] == name[0] && streq(type->name, name))
				return type;
	return NULL;
}

const struct piece *operand_part(const struct operand *operand, unsigned part)
{
	struct pieces rest = operand->pieces;
	const struct piece *piece;

	while ((piece = pieces_next(&rest, operand->argument->index)))
		if (piece->part == part)
			return piece;
	return NULL;
}

const struct piece *operand_piece_in(const struct operand *operand, struct pieces pieces)
{
	const struct piece *piece = pieces_next(&pieces, operand->argument->index);

	return piece && piece->is_read ? piece : NULL;
}

uint64_t operand_next(const struct operand *operand)
{
	unsigned next = operand->argument->index + 1;

	return next < SYSCALL_MAX_ARGUMENTS ? operand->view->registers[next] : 0;
}

void put_call_name(text_buffer *out, enum syscall_abi abi, int number)
{
	const struct syscall *call = syscall_by_number(abi, number);

	if (call)
		put(out, call->name);
	else
		put_format(out, "syscall%s_0x%x", abi == SYSCALL_NATIVE ? "" : "32",
			   (unsigned)number);
}

/* Whether an input is better printed at the call's end, when it will have been read again. */
static bool missed_a_page(const struct call_view *view, const struct syscall_argument *argument)
{
	struct pieces rest = view->at_entry;
	const struct piece *piece;
	bool any = false;

	if (argument->type->shape == SHAPE_NUMBER || view->registers[argument->index] == 0)
		return false;
	while ((piece = pieces_next(&rest, argument->index))) {
		if (!piece->is_read && piece->address)
			return true;
		any = true;
	}
	return !any;
}

static void put_argument(text_buffer *out, const struct call_view *view,
			 const struct syscall_argument *argument)
{
	const struct syscall_type *type = argument->type;
	struct operand operand = { .out = out,
				   .view = view,
				   .argument = argument,
				   .value = view->registers[argument->index] };

	if (type->is_64_bits && view->abi != SYSCALL_NATIVE)
		operand.value |= operand_next(&operand) << 32;
	if (type->shape == SHAPE_NUMBER) {
		type->print(&operand);
		return;
	}

	bool from_exit = argument->direction == SYSCALL_OUT ||
			 (argument->direction == SYSCALL_IN && missed_a_page(view, argument) &&
			  operand_piece_in(&operand, view->at_exit));
	operand.pieces = from_exit ? view->at_exit : view->at_entry;

	const struct piece *first = operand_piece_in(&operand, operand.pieces);
	if (first) {
		operand.data = first->data;
		operand.size = first->size;
	}
	if (first || type->prints_unread)
		type->print(&operand);
	else
		put_address(out, operand.value);
}

static unsigned next_used(const struct call_view *view, unsigned number)
{
	const struct syscall *call = view->call;

	while (number < call->argument_count && call->arguments[number].type->is_used &&
	       !call->arguments[number].type->is_used(view))
		number++;
	return number;
}

unsigned put_arguments(text_buffer *out, const struct call_view *view, unsigned first, bool is_over)
{
	unsigned number = first;

	while (number < view->call->argument_count) {
		const struct syscall_argument *argument = &view->call->arguments[number];

		if (!is_over &&
		    (argument->direction == SYSCALL_OUT ||
		     (argument->direction == SYSCALL_IN && missed_a_page(view, argument))))
			break;
		put_argument(out, view, argument);
		number = next_used(view, number + 1);
		if (number < view->call->argument_count)
			put(out, ", ");
	}
	return number;
}

int64_t syscall_result(enum syscall_abi abi, uint64_t value)
{
	if (abi == SYSCALL_NATIVE)
		return (int64_t)value;
	return syscall_failed((int32_t)value) ? (int32_t)value : (int64_t)(uint32_t)value;
}

static void put_error(text_buffer *out, int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(restarts); i++) {
		if (restarts[i].number == number) {
			put(out, restarts[i].text);
			return;
		}
	}
	if (!strerrorname_np(number)) {
		put_format(out, "-1 (errno %d)", number);
		return;
	}
	put(out, "-1 ");
	put(out, strerrorname_np(number));
	put(out, " (");
	put(out, strerrordesc_np(number));
	put(out, ")");
}

void put_result(text_buffer *out, const struct call_view *view)
{
	if (syscall_failed(view->result))
		put_error(out, (int)-view->result);
	else if (view->call->result)
		view->call->result->print(&(struct operand){
			.out = out, .view = view, .value = (uint64_t)view->result });
	else
		put_signed(out, view->result);
}
