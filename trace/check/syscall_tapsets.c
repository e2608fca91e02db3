/* Writes the tapsets that follow from the table of system calls and from the C library. */
#include <inttypes.h>
#include <stdio.h>

#include "events/syscalls/constants.h"
#include "lib/base/strset.h"
#include "lib/base/vec.h"
#include "trace/check/syscall_names.h"

enum {
	NUMBER_COUNT = SYSCALL_ABI_COUNT * SYSCALL_NUMBER_LIMIT,
	FIRST_KERNEL_ERROR = 512,
};

struct text {
	FILE *out;
	char *data;
	size_t size;
};

static FILE *text_open(struct text *text)
{
	text->out = open_memstream(&text->data, &text->size);
	if (!text->out)
		abort();
	return text->out;
}

static char *text_close(struct text *text)
{
	if (fclose(text->out) != 0)
		abort();
	return text->data;
}

/* The call whose syscall_nr this is, or NULL. */
static const struct syscall *call_numbered(unsigned number)
{
	const struct syscall *call =
		syscall_by_number(number / SYSCALL_NUMBER_LIMIT, number % SYSCALL_NUMBER_LIMIT);

	return call && script_syscall_number(call) == number ? call : NULL;
}

typedef VEC(const struct constant *) set_vec;

/* Numbers the sets in order of their first use. */
static size_t set_number(set_vec *sets, const struct constant *set)
{
	for (size_t i = 0; i < sets->count; i++)
		if (sets->items[i] == set)
			return i;
	vec_push(sets, set);
	return sets->count - 1;
}

static void list_sets(set_vec *sets)
{
	for (size_t i = 0; spelled_sets[i]; i++)
		set_number(sets, constants_named(spelled_sets[i]));
	for (unsigned number = 0; number < NUMBER_COUNT; number++) {
		const struct syscall *call = call_numbered(number);

		for (unsigned i = 0; call && i < call->argument_count; i++)
			if (script_argument_constants(&call->arguments[i]))
				set_number(sets, script_argument_constants(&call->arguments[i]));
	}
}

static void write_variables(FILE *out, const struct syscall *call, unsigned position, set_vec *sets)
{
	const struct constant *set = script_argument_constants(&call->arguments[position]);
	struct argument_name name = script_argument_name(call, position);
	char letter = script_argument_letter(&call->arguments[position]);

	if (letter == '-')
		return;
	fprintf(out, "\t%1$s%2$s = $%1$s\n", name.text, strchr("psbvnt", letter) ? "_uaddr" : "");
	if (set)
		fprintf(out, "\t%1$s_str = __constants%2$zu($%1$s)\n", name.text,
			set_number(sets, set));
	else if (letter == 's')
		fprintf(out,
			"\t%1$s = user_string_quoted($%1$s)\n"
			"\t%1$s_unquoted = user_string($%1$s, \"\")\n",
			name.text);
	else if (letter == 'a')
		fprintf(out, "\t%1$s_str = __syscall_folder($%1$s)\n", name.text);
	else if (letter == 'g')
		fprintf(out, "\t%1$s_name = signal_str($%1$s)\n", name.text);
	else if (letter == 'v')
		fprintf(out, "\targs = __syscall_strings($%s)\n", name.text);
	else if (letter == 'n')
		fprintf(out,
			"\tuaddr_af = __sockaddr_family($%1$s)\n\tuaddr_ip = __sockaddr_ip($%1$s)\n"
			"\tuaddr_ip_port = __sockaddr_port($%1$s)\n",
			name.text);
}

static void write_alias(FILE *out, const char *name, const struct syscall *call, set_vec *sets)
{
	fprintf(out,
		"probe syscall.%1$s, nd_syscall.%1$s = __syscall(\"%1$s\") {\n"
		"\tname = $$name\n\targstr = __syscall_argstr($$form)\n",
		name);
	for (unsigned i = 0; i < call->argument_count; i++)
		write_variables(out, call, i, sets);
	fprintf(out,
		"}\nprobe syscall.%1$s.return, nd_syscall.%1$s.return = __syscall(\"%1$s\").return {\n"
		"\tname = $$name\n\tretval = $return\n\tretstr = return_str($$radix, $return)\n}\n",
		name);
}

char *write_syscall_aliases(void)
{
	_cleanup_vec_ set_vec sets = { 0 };
	struct text text;
	FILE *out = text_open(&text);

	list_sets(&sets);
	for (unsigned number = 0; number < NUMBER_COUNT; number++) {
		const struct syscall *call = call_numbered(number);

		if (call)
			write_alias(out, call->name, call, &sets);
	}
	for (const struct syscall_synonym *synonym = syscall_synonyms; synonym->name; synonym++)
		write_alias(out, synonym->name, syscall_by_name(SYSCALL_NATIVE, synonym->call),
			    &sets);
	return text_close(&text);
}

/* Spells a value as put_constants() does.  Strings are joined in one place, to keep the code small.
 */
static void write_set(FILE *out, size_t number, const struct constant *set)
{
	fprintf(out, "function __constants%zu:string(value:long) {\n", number);
	for (; set->name; set++) {
		if (set->mask == UINT64_MAX)
			fprintf(out, "\tif (!named && value == %#" PRIx64 ") return \"%s\"\n",
				set->value, set->name);
		else
			fprintf(out,
				"\tif ((value & %#" PRIx64 ") == %#" PRIx64
				" && !(named & %#" PRIx64
				")) { text = __with_flag(text, \"%s\"); named |= %#" PRIx64 " }\n",
				set->mask, set->value, set->mask, set->name, set->mask);
	}
	fputs("\treturn __with_other_bits(text, value & ~named)\n}\n", out);
}

char *write_syscall_constants(void)
{
	_cleanup_vec_ set_vec sets = { 0 };
	struct text text;
	FILE *out = text_open(&text);

	list_sets(&sets);
	for (size_t i = 0; i < sets.count; i++)
		write_set(out, i, sets.items[i]);
	fputs("function __constants_by_letter:string(letter:long, value:long) {\n\treturn ", out);
	for (int i = 0; spelled_sets[i]; i++)
		fprintf(out, "letter == %d ? __constants%d(value) : ", 'A' + i, i);
	fprintf(out,
		"\"\"\n}\nfunction __constants_family:string(value:long) "
		"{ return __constants%zu(value) }\n",
		set_number(&sets, constants_named("family")));
	return text_close(&text);
}

/* An expression for names[n], or "", that finds it by halving. */
static void write_lookup(FILE *out, const char *const *names, unsigned first, unsigned count)
{
	unsigned half = count / 2, known = 0;

	for (unsigned i = first; i < first + count; i++)
		known += names[i] != NULL;
	if (!known || count == 1) {
		fprintf(out, "\"%s\"", known ? names[first] : "");
		return;
	}
	fprintf(out, "(n < %u ? ", first + half);
	write_lookup(out, names, first, half);
	fputs(" :\n", out);
	write_lookup(out, names, first + half, count - half);
	fputs(")", out);
}

static void write_lookup_function(FILE *out, const char *function, const char *const *names,
				  unsigned count)
{
	fprintf(out, "function %s:string(n:long) { return n < 0 || n >= %u ? \"\" : ", function,
		count);
	write_lookup(out, names, 0, count);
	fputs(" }\n", out);
}

char *write_syscall_numbers(void)
{
	const char *names[NUMBER_COUNT];
	struct text text;

	for (unsigned number = 0; number < NUMBER_COUNT; number++) {
		const struct syscall *call = call_numbered(number);

		names[number] = call ? call->name : NULL;
	}
	write_lookup_function(text_open(&text), "__name_of_syscall", names, NUMBER_COUNT);
	return text_close(&text);
}

char *write_error_names(void)
{
	/* Tracepoints see these, though programs never do. */
	static const char *const internal[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
	const char *names[FIRST_KERNEL_ERROR + ARRAY_SIZE(internal)] = { 0 };
	struct text text;

	for (unsigned i = 1; i < ARRAY_SIZE(names); i++)
		names[i] = i < FIRST_KERNEL_ERROR ? strerrorname_np((int)i)
						  : internal[i - FIRST_KERNEL_ERROR];
	write_lookup_function(text_open(&text), "__name_of_error", names, ARRAY_SIZE(names));
	return text_close(&text);
}
