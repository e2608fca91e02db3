/*
 * The system calls of this architecture: names, numbers, classes and arguments.
 * All of it is built at first use, by any thread, and lasts as long as the process.
 */
#ifndef SONDE_SYSCALLS_TABLE_H
#define SONDE_SYSCALLS_TABLE_H

#include "lib/base/macros.h"

enum syscall_abi {
	SYSCALL_NATIVE,
	SYSCALL_32_BIT, /* i386 on x86-64.  On arm64 no such call has a name. */
	SYSCALL_ABI_COUNT,
};

enum {
	SYSCALL_NUMBER_LIMIT = 512, /* every known number is below it */
	SYSCALL_MAX_ARGUMENTS = 6,
};

enum syscall_class {
	SYSCALL_FILE = 1 << 0, /* takes a path */
	SYSCALL_DESC = 1 << 1, /* takes or makes a descriptor */
	SYSCALL_PROCESS = 1 << 2,
	SYSCALL_MEMORY = 1 << 3,
	SYSCALL_SIGNAL = 1 << 4,
	SYSCALL_NETWORK = 1 << 5,
	SYSCALL_IPC = 1 << 6,
	SYSCALL_CREDS = 1 << 7,
	SYSCALL_CLOCK = 1 << 8,
	SYSCALL_STAT = 1 << 9,
	SYSCALL_STATFS = 1 << 10,
};

/* Who fills the memory that an argument points to. */
enum syscall_direction {
	SYSCALL_IN,
	SYSCALL_OUT,
	SYSCALL_IN_OUT,
};

struct syscall_argument {
	char name[20];
	const struct syscall_type *type;
	const struct constant *constants; /* its named values or flags, or NULL */
	enum syscall_direction direction;
	unsigned index; /* of its register; a 64-bit offset takes two in a 32-bit call */
};

struct syscall {
	const char *name;
	enum syscall_abi abi;
	unsigned number;
	unsigned classes;
	unsigned argument_count;
	struct syscall_argument arguments[SYSCALL_MAX_ARGUMENTS];
	const struct syscall_type *result; /* NULL for a plain number */
};

/* These give NULL for a call that is not known. */
const struct syscall *syscall_by_number(enum syscall_abi abi, int64_t number);
const struct syscall *syscall_by_name(enum syscall_abi abi, const char *name);

/* Stands for any call that is not known: no name, and six arguments in hexadecimal. */
const struct syscall *syscall_unknown(void);

/* Whether any architecture has the call, as x86-64 has open and arm64 has not. */
bool syscall_exists_somewhere(const char *name);

#endif
