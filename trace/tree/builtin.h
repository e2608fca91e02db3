/* The functions that evaluators implement themselves.  The rest are in the tapsets. */
#ifndef SONDE_TRACE_BUILTIN_H
#define SONDE_TRACE_BUILTIN_H

#include "lib/base/macros.h"

enum type {
	TYPE_UNKNOWN, /* never in a checked tree */
	TYPE_VOID,
	TYPE_LONG,
	TYPE_STRING,
	TYPE_STATS,
};

enum builtin_id {
	/* The task that hit the probe; in an interpreted handler, sonde itself. */
	BUILTIN_PID,
	BUILTIN_TID,
	BUILTIN_UID,
	BUILTIN_GID,
	BUILTIN_EXECNAME,
	BUILTIN_CPU,
	BUILTIN_TASK_CURRENT, /* 0 when interpreted without privilege */
	BUILTIN_USER_MODE,    /* 0 when interpreted */
	BUILTIN_TARGET,
	BUILTIN_PP,
	BUILTIN_PN,
	BUILTIN_PPFUNC,
	BUILTIN_ADDR,	   /* the instruction pointer; 0 when interpreted */
	BUILTIN_REGISTER,  /* (DWARF number), a literal */
	BUILTIN_WALL_NS,   /* CLOCK_REALTIME */
	BUILTIN_UPTIME_NS, /* CLOCK_MONOTONIC */
	BUILTIN_RANDINT,   /* (n): 0 to n - 1; FAULT_RANGE unless 1 <= n <= 2^20 */

	BUILTIN_EXIT, /* the handler goes on to its end */
	BUILTIN_ERROR,
	BUILTIN_WARN,	    /* "WARNING: text" on standard error */
	BUILTIN_SYSTEM,	    /* a shell command, run after the handler */
	BUILTIN_READ_INPUT, /* a byte of standard input, or "" if none is ready; not in the kernel
			     */

	BUILTIN_STRLEN,
	BUILTIN_SUBSTR,	     /* (s, start, length): "" if start is outside s or length < 1 */
	BUILTIN_STRINGAT,    /* (s, i): the unsigned byte; FAULT_STRING_INDEX outside s */
	BUILTIN_STRPOS,	     /* (s, part): its first position, or -1; 0 for "" */
	BUILTIN_STRTOL,	     /* (s, base): an optional '-', then digits while they last; wraps */
	BUILTIN_STR_REPLACE, /* (s, old, new): every one, from the left; s if old is "" */
	BUILTIN_TOKENIZE,    /* (s, delimiters): as strtok(); "" goes on within this hit */
	BUILTIN_TEXT_STRN,   /* (s, length, quoted): see text_escaped() */
	BUILTIN_MATCHED,
	BUILTIN_NGROUPS,
	BUILTIN_CTIME,

	/* These raise FAULT_READ.  Interpreted, user memory is the target's. */
	BUILTIN_KERNEL_STRING_N, /* (address, most bytes) */
	BUILTIN_USER_STRING_N,

	BUILTIN_BACKTRACE,
	BUILTIN_UBACKTRACE,
	BUILTIN_PRINT_BACKTRACE,
	BUILTIN_PRINT_UBACKTRACE,
	BUILTIN_SYMNAME,
	BUILTIN_USYMNAME,
	BUILTIN_KERNEL_SYMBOL, /* (address): NAME+OFFSET/SIZE, and " [MODULE]" in one; or the
				  address */
	BUILTIN_SYMFILELINE,
	BUILTIN_USYMDATA,
	BUILTIN_USYMFILELINE,
	BUILTIN_UMODNAME,
	BUILTIN_TZ_CTIME,
	BUILTIN_SPRINT_UBACKTRACE,
	BUILTIN_PRINT_UBACKTRACE_BRIEF,
	BUILTIN_PRINT_SYMS, /* these four take what backtrace() or ubacktrace() gave */
	BUILTIN_PRINT_USYMS,
	BUILTIN_SPRINT_SYMS,
	BUILTIN_SPRINT_USYMS,
	BUILTIN_UADDR, /* where the task is in user space; 0 when interpreted */

	BUILTIN_SWITCH_FILE,
	BUILTIN_HZ,
	BUILTIN_CYCLE_KHZ,

	BUILTIN_COUNT
};

struct builtin {
	enum builtin_id id;
	enum type type;
	const char *name;
	const char *parameters; /* a letter each: 'l' or 's' */
	bool has_effect;	/* it must run even if its value is not used */
};

extern const struct builtin builtins[BUILTIN_COUNT];

/* Whether it names addresses of a process. */
static inline bool builtin_is_of_process(enum builtin_id id)
{
	return id == BUILTIN_USYMNAME || id == BUILTIN_USYMDATA || id == BUILTIN_USYMFILELINE ||
	       id == BUILTIN_UMODNAME || id == BUILTIN_PRINT_USYMS || id == BUILTIN_SPRINT_USYMS;
}

/* NULL if there is none. */
const struct builtin *builtin_find(const char *name, unsigned arg_count);

#endif
