/* What the eBPF programs send through the ring buffer. */
#ifndef SONDE_SYSCALLS_RECORD_H
#define SONDE_SYSCALLS_RECORD_H

#include "events/syscalls/table.h"

enum syscall_record_kind {
	RECORD_ENTER,  /* values are the argument registers */
	RECORD_EXIT,   /* values[0] is the result */
	RECORD_SIGNAL, /* number is the signal, and values are its siginfo_t */
	RECORD_FORK,   /* values[0] is the new thread's id */
	RECORD_EXEC,   /* values[0] is the thread's id before; a piece has the program's path */
	RECORD_END,    /* values[0] is the status, as from wait() */
};

/* Only ENTER and SIGNAL have more values than one.  Pieces follow the last value. */
struct syscall_record {
	uint64_t time; /* CLOCK_MONOTONIC */
	uint32_t tid;
	uint32_t dropped; /* calls of this thread that are missing before this record */
	int32_t number;
	uint8_t kind;
	uint8_t abi;
	uint8_t is_late; /* the call's start was not seen, so this ENTER was made at its end */
	uint8_t padding;
	uint64_t values[SYSCALL_MAX_ARGUMENTS];
};

static inline size_t record_head_size(enum syscall_record_kind kind)
{
	if (kind == RECORD_ENTER || kind == RECORD_SIGNAL)
		return sizeof(struct syscall_record);
	return offsetof(struct syscall_record, values[1]);
}

/* The parts of an iovec array or a message.  Those of an argv are numbered like its strings. */
enum {
	PART_WHOLE,
	PART_NAME,
	PART_CONTROL,
	PART_IOVECS,
	PART_FIRST_BUFFER,
};

/* A copy of the target's memory, padded to 8 bytes.  A string's size counts its NUL. */
struct piece {
	uint64_t address;
	uint32_t size;
	uint16_t part;
	uint8_t argument; /* the index of its register */
	uint8_t is_read;
	uint8_t data[];
};

struct pieces {
	const uint8_t *bytes;
	size_t size;
};

static inline struct pieces record_pieces(const struct syscall_record *record, size_t size)
{
	size_t head = record_head_size(record->kind);

	return (struct pieces){ (const uint8_t *)record + head, size - head };
}

/* Takes off the front up to the next piece of that argument.  NULL if there is none. */
static inline const struct piece *pieces_next(struct pieces *pieces, unsigned argument)
{
	while (pieces->size >= sizeof(struct piece)) {
		const struct piece *piece = (const void *)pieces->bytes;
		size_t size = sizeof(*piece) + ALIGN_UP(piece->size, 8);

		if (size > pieces->size)
			break;
		pieces->bytes += size;
		pieces->size -= size;
		if (piece->argument == argument)
			return piece;
	}
	return NULL;
}

#endif
