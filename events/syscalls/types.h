/* The types of system calls' arguments: what to copy for each, and how to print it. */
#ifndef SONDE_SYSCALLS_TYPES_H
#define SONDE_SYSCALLS_TYPES_H

#include "events/syscalls/constants.h"
#include "events/syscalls/decode.h"

/* What an argument points to. */
enum syscall_shape {
	SHAPE_NUMBER, /* nothing */
	SHAPE_STRUCT, /* size bytes */
	SHAPE_STRING, /* of up to size bytes, or the string limit if size is 0 */
	SHAPE_ARRAY,  /* elements of that size; the next argument or the result counts them */
	SHAPE_SIZED,  /* the next argument is its length, or points to it; at most size bytes */
	SHAPE_ARGV,
	SHAPE_ENVP,
	SHAPE_IOVECS, /* the next argument counts them */
	SHAPE_MESSAGE,
};

/* One argument, or the result, as a printer gets it. */
struct operand {
	text_buffer *out;
	const struct call_view *view;
	const struct syscall_argument *argument; /* NULL for the result */
	uint64_t value;
	struct pieces pieces; /* the record's that has this argument's memory */
	const void *data;     /* its first piece, 8-byte aligned; NULL if that was not read */
	size_t size;
};

struct syscall_type {
	const char *name;
	void (*print)(const struct operand *operand);
	enum syscall_shape shape;
	uint32_t size;
	bool (*is_used)(const struct call_view *view); /* NULL if always */
	bool native_only;   /* its memory is laid out differently in a 32-bit program */
	bool is_64_bits;    /* even in a 32-bit program */
	bool prints_unread; /* else print is called only with data, and the address is shown */
};

/* NULL if there is no such type. */
const struct syscall_type *syscall_type_named(const char *name);

/* Each of these ends with a zeroed row. */
extern const struct syscall_type basic_types[], file_types[], process_types[], signal_types[],
	socket_types[];

/* The argument's piece of that part, whether it was read or not; or NULL. */
const struct piece *operand_part(const struct operand *operand, unsigned part);

/* The argument's first piece in pieces, if it was read; or NULL. */
const struct piece *operand_piece_in(const struct operand *operand, struct pieces pieces);

/* The register after the argument's own. */
uint64_t operand_next(const struct operand *operand);

/* Printers that others build on. */
void put_iovecs(const struct operand *operand, uint64_t address, uint64_t count);
void put_timespec(const struct operand *operand);

#endif
