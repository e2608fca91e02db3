/*
 * Names for the addresses that scripts print, and the walk of user stacks.  Files are read when
 * first needed.  The caller frees each returned string.  Not locked.
 */
#ifndef SONDE_TRACE_NAMES_H
#define SONDE_TRACE_NAMES_H

#include "trace/codegen/layout.h"
#include "trace/kernel/mappings.h"

struct names;

/* most_listed is how many addresses ubacktrace() gives. */
struct names *names_create(size_t most_listed);
void names_destroy(struct names *names); /* accepts NULL */

/* Borrowed: where user addresses are looked up. */
struct mappings *names_mappings(struct names *names);

/* What a built-in function such as symname(), usymdata() or ctime() gives for a number. */
char *names_of_number(struct names *names, enum builtin_id id, pid_t pid, int64_t number);

/* Each of these writes a stack in the form of the built-in function with that id. */
void names_write_kernel_stack(struct names *names, FILE *out, enum builtin_id id,
			      const uint64_t *addresses, size_t count);
void names_write_user_stack(struct names *names, FILE *out, const struct expr *call,
			    const struct user_stack *stack, size_t byte_count,
			    const struct probed_calls *calls /* or NULL */);

/* text lists addresses.  If ubacktrace() gave it, they are that process's and not pid's. */
void names_write_listed_stack(struct names *names, FILE *out, enum builtin_id id, pid_t pid,
			      const char *text);

/* From now on, this process writes frames as module`symbol+0x1c. */
void names_use_dtrace_layout(void);

#endif
