/* Numbers, strings, buffers and times. */
#include <limits.h>
#include <sys/time.h>
#include <sys/utsname.h>

#include "events/syscalls/types.h"

static void put_int(const struct operand *o)
{
	put_signed(o->out, (int32_t)o->value);
}

static void put_uint(const struct operand *o)
{
	put_unsigned(o->out, (uint32_t)o->value);
}

static void put_long(const struct operand *o)
{
	put_signed(o->out, o->view->abi == SYSCALL_NATIVE ? (int64_t)o->value : (int32_t)o->value);
}

static void put_offset(const struct operand *o)
{
	put_signed(o->out, (int64_t)o->value);
}

static void put_size(const struct operand *o)
{
	put_unsigned(o->out, o->value);
}

static void put_in_hex(const struct operand *o)
{
	put_hex(o->out, o->value);
}

static void put_pointer(const struct operand *o)
{
	put_address(o->out, o->value);
}

static void put_constant(const struct operand *o)
{
	put_constants(o->out, o->argument->constants, (uint32_t)o->value);
}

/* -1 asks for no change. */
static void put_id(text_buffer *out, uint32_t id)
{
	put_signed(out, id == UINT32_MAX ? -1 : (int64_t)id);
}

static void put_uid(const struct operand *o)
{
	put_id(o->out, (uint32_t)o->value);
}

static void put_id_at(const struct operand *o)
{
	put(o->out, "[");
	put_id(o->out, *(const uint32_t *)o->data);
	put(o->out, "]");
}

static void put_int_at(const struct operand *o)
{
	put_format(o->out, "[%d]", *(const int *)o->data);
}

/* size counts the NUL. */
static void put_cut_string(text_buffer *out, const void *data, size_t size, size_t limit)
{
	size_t length = size > 0 ? size - 1 : 0;

	put_quoted(out, data, MIN(length, limit), length > limit);
}

static void put_string(const struct operand *o)
{
	size_t limit = o->argument->type->size;

	put_cut_string(o->out, o->data, o->size, limit ? limit : o->view->string_limit);
}

static bool buffer_is_cut(const struct operand *o)
{
	bool is_output = o->argument->direction == SYSCALL_OUT;

	return o->size <
	       (is_output ? MIN((uint64_t)o->view->result, operand_next(o)) : operand_next(o));
}

/* A result can exceed the buffer, as with MSG_TRUNC or a question for an attribute's size. */
static void put_data(const struct operand *o)
{
	put_quoted(o->out, o->data, MIN(o->size, operand_next(o)), buffer_is_cut(o));
}

static void put_random_bytes(const struct operand *o)
{
	put_quoted_hex(o->out, o->data, o->size, buffer_is_cut(o));
}

static void put_argv(const struct operand *o)
{
	struct pieces rest = o->pieces;
	const struct piece *piece = pieces_next(&rest, o->argument->index);
	unsigned count = 0;

	if (!piece) {
		put_address(o->out, o->value);
		return;
	}
	put(o->out, "[");
	for (; piece && piece->address; piece = pieces_next(&rest, o->argument->index)) {
		if (count++ > 0)
			put(o->out, ", ");
		if (piece->is_read)
			put_cut_string(o->out, piece->data, piece->size, o->view->string_limit);
		else
			put_address(o->out, piece->address);
	}
	if (!piece || piece->part > count)
		put(o->out, count > 0 ? ", ..." : "...");
	put(o->out, "]");
}

static void put_envp(const struct operand *o)
{
	struct pieces rest = o->pieces;
	const struct piece *end = pieces_next(&rest, o->argument->index);

	put_address(o->out, o->value);
	if (end)
		put_format(o->out, " /* %u var%s */", end->part, end->part == 1 ? "" : "s");
}

static uint64_t word_at(const struct operand *o, const struct piece *piece, size_t index)
{
	const void *data = piece->data;

	if (o->view->abi == SYSCALL_NATIVE)
		return ((const uint64_t *)data)[index];
	return ((const uint32_t *)data)[index];
}

void put_iovecs(const struct operand *o, uint64_t address, uint64_t count)
{
	const struct piece *array = operand_part(o, PART_IOVECS);
	uint64_t left =
		o->argument->direction == SYSCALL_OUT ? (uint64_t)o->view->result : UINT64_MAX;

	if (!array || !array->is_read) {
		put_address(o->out, address);
		return;
	}

	unsigned copied = array->size / (o->view->abi == SYSCALL_NATIVE ? 16 : 8);
	put(o->out, "[");
	for (size_t i = 0; i < copied; i++) {
		const struct piece *buffer = operand_part(o, PART_FIRST_BUFFER + (unsigned)i);
		uint64_t length = word_at(o, array, 2 * i + 1), filled = MIN(length, left);

		left -= filled;
		put(o->out, i > 0 ? ", {iov_base=" : "{iov_base=");
		if (buffer && buffer->is_read)
			put_quoted(o->out, buffer->data, buffer->size, buffer->size < filled);
		else
			put_address(o->out, word_at(o, array, 2 * i));
		put(o->out, ", iov_len=");
		put_unsigned(o->out, length);
		put(o->out, "}");
	}
	put(o->out, copied < count ? ", ...]" : "]");
}

static void put_iov(const struct operand *o)
{
	put_iovecs(o, o->value, operand_next(o));
}

void put_timespec(const struct operand *o)
{
	const struct timespec *time = o->data;

	put_format(o->out, "{tv_sec=%ld, tv_nsec=%ld}", time->tv_sec, time->tv_nsec);
}

static void put_timeval(const struct operand *o)
{
	const struct timeval *time = o->data;

	put_format(o->out, "{tv_sec=%ld, tv_usec=%ld}", time->tv_sec, time->tv_usec);
}

static void put_utsname(const struct operand *o)
{
	const struct utsname *names = o->data;

	put(o->out, "{sysname=");
	put_quoted_string(o->out, names->sysname, sizeof(names->sysname));
	put(o->out, ", nodename=");
	put_quoted_string(o->out, names->nodename, sizeof(names->nodename));
	put(o->out, ", ...}");
}

static bool never(const struct call_view *view)
{
	return false;
}

const struct syscall_type basic_types[] = {
	{ "int", .print = put_int },
	{ "fd", .print = put_int },
	{ "uint", .print = put_uint },
	{ "long", .print = put_long },
	{ "size", .print = put_size },
	{ "offset", .print = put_offset, .is_64_bits = true },
	{ "hex", .print = put_in_hex },
	{ "hex64", .print = put_in_hex, .is_64_bits = true },
	{ "pointer", .print = put_pointer },
	{ "constant", .print = put_constant },
	{ "uid", .print = put_uid },
	{ "unused", .print = put_in_hex, .is_used = never },
	{ "id_at", put_id_at, .shape = SHAPE_STRUCT, .size = sizeof(uid_t), .native_only = true },
	{ "int_at", put_int_at, .shape = SHAPE_STRUCT, .size = sizeof(int) },
	{ "string", put_string, .shape = SHAPE_STRING },
	{ "path", put_string, .shape = SHAPE_STRING, .size = PATH_MAX - 1 },
	{ "data", put_data, .shape = SHAPE_ARRAY, .size = 1 },
	{ "bytes", put_random_bytes, .shape = SHAPE_ARRAY, .size = 1 },
	{ "argv", put_argv, .shape = SHAPE_ARGV, .prints_unread = true },
	{ "envp", put_envp, .shape = SHAPE_ENVP, .prints_unread = true },
	{ "iov", put_iov, .shape = SHAPE_IOVECS },
	{ "timespec", put_timespec, .shape = SHAPE_STRUCT, .size = sizeof(struct timespec),
	  .native_only = true },
	{ "timeval", put_timeval, .shape = SHAPE_STRUCT, .size = sizeof(struct timeval),
	  .native_only = true },
	{ "utsname", put_utsname, .shape = SHAPE_STRUCT, .size = sizeof(struct utsname) },
	{ 0 },
};
