/* Prints calls, results and signals as strace does.  No state: safe in any thread. */
#ifndef SONDE_SYSCALLS_DECODE_H
#define SONDE_SYSCALLS_DECODE_H

#include "events/syscalls/record.h"
#include "events/syscalls/text.h"

/* What is known of one call.  Everything is borrowed. */
struct call_view {
	const struct syscall *call; /* syscall_unknown() if need be */
	enum syscall_abi abi;
	int number;
	const uint64_t *registers; /* SYSCALL_MAX_ARGUMENTS of them */
	struct pieces at_entry, at_exit;
	int64_t result; /* once it has returned */
	size_t string_limit;
};

/* The name; or syscall_0x1f4 for an unknown number, and syscall32_0x5 for a 32-bit one. */
void put_call_name(text_buffer *out, enum syscall_abi abi, int number);

/*
 * Prints the arguments from number first on, and returns the number of the first one left out.
 * Unless is_over, it stops before one that only the call's end will tell.
 */
unsigned put_arguments(text_buffer *out, const struct call_view *view, unsigned first,
		       bool is_over);

/* Such as "3" or "-1 ENOENT (No such file or directory)". */
void put_result(text_buffer *out, const struct call_view *view);

/* The result register as a number, with the sign of a 32-bit error extended. */
int64_t syscall_result(enum syscall_abi abi, uint64_t value);

static inline bool syscall_failed(int64_t result)
{
	return result < 0 && result >= -4095;
}

void put_signal(text_buffer *out, int signal);

/* info is the first 48 bytes of a siginfo_t. */
void put_siginfo(text_buffer *out, const void *info);

#endif
