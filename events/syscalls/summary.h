/* The table of -c: calls, errors and time for each system call.  Not locked. */
#ifndef SONDE_SYSCALLS_SUMMARY_H
#define SONDE_SYSCALLS_SUMMARY_H

#include "events/syscalls/table.h"
#include "events/syscalls/text.h"
#include "lib/base/table.h"

struct summary_row {
	struct {
		uint32_t abi;
		int32_t number;
	} key;
	uint64_t calls, errors, nanoseconds;
};

/* rows is a TABLE_OF(struct summary_row). */
void summary_add(struct table *rows, enum syscall_abi abi, int number, bool failed,
		 uint64_t nanoseconds);

/* The 32-bit calls get a table of their own. */
void summary_print(const struct table *rows, text_buffer *out);

#endif
