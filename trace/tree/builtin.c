#include "trace/tree/builtin.h"

#define PURE(id, name, type, parameters) [id] = { id, type, name, parameters, false }
#define EFFECT(id, name, type, parameters) [id] = { id, type, name, parameters, true }

/* Scripts reach those whose names start with __ through the tapsets. */
const struct builtin builtins[BUILTIN_COUNT] = {
	PURE(BUILTIN_PID, "pid", TYPE_LONG, ""),
	PURE(BUILTIN_TID, "tid", TYPE_LONG, ""),
	PURE(BUILTIN_UID, "uid", TYPE_LONG, ""),
	PURE(BUILTIN_GID, "gid", TYPE_LONG, ""),
	PURE(BUILTIN_EXECNAME, "execname", TYPE_STRING, ""),
	PURE(BUILTIN_CPU, "cpu", TYPE_LONG, ""),
	PURE(BUILTIN_TASK_CURRENT, "__task_current", TYPE_LONG, ""),
	PURE(BUILTIN_USER_MODE, "user_mode", TYPE_LONG, ""),
	PURE(BUILTIN_TARGET, "target", TYPE_LONG, ""),
	PURE(BUILTIN_PP, "pp", TYPE_STRING, ""),
	PURE(BUILTIN_PN, "pn", TYPE_STRING, ""),
	PURE(BUILTIN_PPFUNC, "ppfunc", TYPE_STRING, ""),
	PURE(BUILTIN_ADDR, "addr", TYPE_LONG, ""),
	PURE(BUILTIN_REGISTER, "__register", TYPE_LONG, "l"),
	PURE(BUILTIN_WALL_NS, "gettimeofday_ns", TYPE_LONG, ""),
	PURE(BUILTIN_UPTIME_NS, "ktime_get_ns", TYPE_LONG, ""),
	PURE(BUILTIN_RANDINT, "randint", TYPE_LONG, "l"),
	EFFECT(BUILTIN_EXIT, "exit", TYPE_VOID, ""),
	EFFECT(BUILTIN_ERROR, "error", TYPE_VOID, "s"),
	EFFECT(BUILTIN_WARN, "warn", TYPE_VOID, "s"),
	EFFECT(BUILTIN_SYSTEM, "system", TYPE_VOID, "s"),
	EFFECT(BUILTIN_READ_INPUT, "__read_input", TYPE_STRING, ""),
	PURE(BUILTIN_STRLEN, "strlen", TYPE_LONG, "s"),
	PURE(BUILTIN_SUBSTR, "substr", TYPE_STRING, "sll"),
	PURE(BUILTIN_STRINGAT, "stringat", TYPE_LONG, "sl"),
	PURE(BUILTIN_STRPOS, "strpos", TYPE_LONG, "ss"),
	PURE(BUILTIN_STRTOL, "strtol", TYPE_LONG, "sl"),
	PURE(BUILTIN_STR_REPLACE, "str_replace", TYPE_STRING, "sss"),
	EFFECT(BUILTIN_TOKENIZE, "tokenize", TYPE_STRING, "ss"),
	PURE(BUILTIN_TEXT_STRN, "text_strn", TYPE_STRING, "sll"),
	PURE(BUILTIN_MATCHED, "matched", TYPE_STRING, "l"),
	PURE(BUILTIN_NGROUPS, "ngroups", TYPE_LONG, ""),
	PURE(BUILTIN_CTIME, "ctime", TYPE_STRING, "l"),
	PURE(BUILTIN_KERNEL_STRING_N, "kernel_string_n", TYPE_STRING, "ll"),
	PURE(BUILTIN_USER_STRING_N, "user_string_n", TYPE_STRING, "ll"),
	PURE(BUILTIN_BACKTRACE, "backtrace", TYPE_STRING, ""),
	PURE(BUILTIN_UBACKTRACE, "ubacktrace", TYPE_STRING, ""),
	EFFECT(BUILTIN_PRINT_BACKTRACE, "print_backtrace", TYPE_VOID, ""),
	EFFECT(BUILTIN_PRINT_UBACKTRACE, "print_ubacktrace", TYPE_VOID, ""),
	PURE(BUILTIN_SYMNAME, "symname", TYPE_STRING, "l"),
	PURE(BUILTIN_USYMNAME, "usymname", TYPE_STRING, "l"),
	PURE(BUILTIN_KERNEL_SYMBOL, "__kernel_symbol", TYPE_STRING, "l"),
	PURE(BUILTIN_SYMFILELINE, "symfileline", TYPE_STRING, "l"),
	PURE(BUILTIN_USYMDATA, "usymdata", TYPE_STRING, "l"),
	PURE(BUILTIN_USYMFILELINE, "usymfileline", TYPE_STRING, "l"),
	PURE(BUILTIN_UMODNAME, "umodname", TYPE_STRING, "l"),
	PURE(BUILTIN_TZ_CTIME, "tz_ctime", TYPE_STRING, "l"),
	PURE(BUILTIN_SPRINT_UBACKTRACE, "sprint_ubacktrace", TYPE_STRING, ""),
	EFFECT(BUILTIN_PRINT_UBACKTRACE_BRIEF, "print_ubacktrace_brief", TYPE_VOID, ""),
	EFFECT(BUILTIN_PRINT_SYMS, "print_syms", TYPE_VOID, "s"),
	EFFECT(BUILTIN_PRINT_USYMS, "print_usyms", TYPE_VOID, "s"),
	PURE(BUILTIN_SPRINT_SYMS, "sprint_syms", TYPE_STRING, "s"),
	PURE(BUILTIN_SPRINT_USYMS, "sprint_usyms", TYPE_STRING, "s"),
	PURE(BUILTIN_UADDR, "uaddr", TYPE_LONG, ""),
	EFFECT(BUILTIN_SWITCH_FILE, "switch_file", TYPE_VOID, ""),
	PURE(BUILTIN_HZ, "__hz", TYPE_LONG, ""),
	PURE(BUILTIN_CYCLE_KHZ, "__cycle_khz", TYPE_LONG, ""),
};

const struct builtin *builtin_find(const char *name, unsigned arg_count)
{
	for (size_t i = 0; i < BUILTIN_COUNT; i++)
		if (streq(builtins[i].name, name) && strlen(builtins[i].parameters) == arg_count)
			return &builtins[i];
	return NULL;
}
