/* A set of system calls, written as for strace's -e trace=.  Plain data. */
#ifndef SONDE_SYSCALLS_SELECTION_H
#define SONDE_SYSCALLS_SELECTION_H

#include "events/syscalls/table.h"
#include "lib/base/error.h"

struct syscall_selection {
	/* By number.  The last one stands for all numbers beyond the table. */
	bool has[SYSCALL_ABI_COUNT][SYSCALL_NUMBER_LIMIT + 1];
};

/*
 * text is a list of names, %classes, /regular expressions, "all" or "none"; ! before the list
 * inverts it, and ? before an item lets it match nothing.  "open" includes openat and openat2.
 */
struct error *syscall_selection_parse(const char *text, struct syscall_selection *ret);

#endif
