/* What arg0 to arg9 are at each kind of probe. */
#include "trace/d/parser.h"

/* The calling convention in DWARF's numbers, as it is at a function's first instruction. */
#ifdef __aarch64__
static const unsigned argument_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7 };
enum {
	STACK_POINTER = 31,
	PUSHED_BY_CALL = 0
};
#else
static const unsigned argument_registers[] = { 5, 4, 1, 2, 8, 9 };
enum {
	STACK_POINTER = 7,
	PUSHED_BY_CALL = 8
};
#endif

enum {
	SYSCALL_ARGUMENTS = 6
};

static void write_parameter(FILE *out, const struct d_probe *probe, unsigned i)
{
	if (i < ARRAY_SIZE(argument_registers))
		fprintf(out, "__register(%u)", argument_registers[i]);
	else
		fprintf(out, "%s_long(_address = __register(%d) + %zu)",
			probe->pid ? "user" : "kernel", STACK_POINTER,
			PUSHED_BY_CALL + 8 * (i - ARRAY_SIZE(argument_registers)));
}

static void write_argument(FILE *out, const struct d_probe *probe, unsigned i)
{
	bool returns = streq(probe->fields[D_NAME], "return");

	if (probe->kind == D_MARK)
		fprintf(out, "@choose_defined($arg%u, 0)", i + 1);
	else if (probe->record && probe->record[i])
		fputs(probe->record[i], out);
	else if (probe->kind == D_PROFILE && i < 2)
		fputs(i ? "user_mode() ? addr() : 0" : "user_mode() ? 0 : addr()", out);
	else if (probe->kind == D_SYSCALL && returns && i < 2)
		fputs("_errno ? -1 : _result", out);
	else if (probe->kind == D_SYSCALL && !returns && i < SYSCALL_ARGUMENTS)
		fprintf(out, "__register(%u)", FIRST_SYSCALL_REGISTER + i);
	else if (probe->kind == D_CALL && returns && i == 1)
		fputs("returnval()", out);
	else if (probe->kind == D_CALL && !returns)
		write_parameter(out, probe, i);
	else
		fputs("0", out);
}

void d_write_arguments(FILE *out, const struct d_probe *probe, unsigned wanted)
{
	if (probe->kind == D_SYSCALL && streq(probe->fields[D_NAME], "return"))
		fprintf(out,
			"_result = __register(%d); _errno = _result < 0 && _result > -4096 ? -_result : 0;\n",
			FIRST_SYSCALL_REGISTER + SYSCALL_ARGUMENTS);
	for (unsigned i = 0; i < D_ARGUMENTS; i++) {
		if (!(wanted & 1U << i))
			continue;
		fprintf(out, "_arg%u = ", i);
		write_argument(out, probe, i);
		fputs(";\n", out);
	}
}
