/* System calls as scripts see them: the table of `sonde syscalls`, under SystemTap's names. */
#ifndef SONDE_TRACE_SYSCALL_NAMES_H
#define SONDE_TRACE_SYSCALL_NAMES_H

#include "events/syscalls/table.h"

/* A second name for a call.  Wildcards pass over these. */
struct syscall_synonym {
	const char *name, *call;
	bool fires; /* else this architecture lacks it, and only its arguments are the call's */
};

extern const struct syscall_synonym syscall_synonyms[]; /* ends with a zeroed one */

struct argument_name {
	char text[24];
};

struct argument_name script_argument_name(const struct syscall *call, unsigned position);

/* One of the letters that __syscall_argument() in trace/tapset/syscalls.stp knows. */
char script_argument_letter(const struct syscall_argument *argument);

/* Its named values or flags, or NULL. */
const struct constant *script_argument_constants(const struct syscall_argument *argument);

/* The sets of constants that argstr spells out, which have the letters from A on.  NULL ends them.
 */
extern const char *const spelled_sets[];

/* syscall_nr.  A 32-bit call has that of its native namesake, or else one past all native ones. */
unsigned script_syscall_number(const struct syscall *call);

/* Tapsets that are written from the table.  The caller frees the text. */
char *write_syscall_aliases(void);
char *write_syscall_constants(void);
char *write_syscall_numbers(void);
char *write_error_names(void);

#endif
