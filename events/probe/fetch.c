#include "events/probe/fetch.h"

#include <inttypes.h>

#include "lib/base/alloc.h"

#if defined(__x86_64__)
/* By DWARF number. */
static const char *const registers[] = { "ax", "dx", "cx",  "bx",  "si",  "di",	 "bp",	"sp",
					 "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15" };
static const int arguments[] = { 5, 4, 1, 2, 8, 9 };
#define STACK_REGISTER 7
#else
static const char *const registers[] = { "x0",	"x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",
					 "x8",	"x9",  "x10", "x11", "x12", "x13", "x14", "x15",
					 "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
					 "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp" };
static const int arguments[] = { 0, 1, 2, 3, 4, 5, 6, 7 };
#define STACK_REGISTER 31
#endif

const char *probe_register_name(int dwarf_number)
{
	return (unsigned)dwarf_number < ARRAY_SIZE(registers) ? registers[dwarf_number] : NULL;
}

int probe_argument_register(unsigned number)
{
	return number < ARRAY_SIZE(arguments) ? arguments[number] : PROBE_NO_REGISTER;
}

int probe_result_register(void)
{
	return 0;
}

int probe_stack_register(void)
{
	return STACK_REGISTER;
}

static void append_register(char **text, int number)
{
	if (probe_register_name(number))
		append_format(text, "%s", probe_register_name(number));
	else
		append_format(text, "r%d", number);
}

static void append_origin(char **text, const struct probe_fetch *fetch)
{
	switch (fetch->origin) {
	case PROBE_FROM_CONSTANT:
		append_format(text, "%" PRId64, fetch->constant);
		break;
	case PROBE_FROM_IMAGE:
		append_format(text, "here%+" PRId64, fetch->constant);
		break;
	case PROBE_FROM_CALLER:
		append_format(text, "given");
		break;
	case PROBE_FROM_REGISTERS:
		if (fetch->base != PROBE_NO_REGISTER)
			append_register(text, fetch->base);
		if (fetch->index == PROBE_NO_REGISTER)
			break;
		append_format(text, "%s", fetch->base != PROBE_NO_REGISTER ? "+" : "");
		if (fetch->index_is_32_bits)
			append_format(text, "(%c32)", fetch->index_is_signed ? 's' : 'u');
		append_register(text, fetch->index);
		append_format(text, "*%" PRId64, fetch->scale);
		break;
	}
}

static void append_offset(char **text, int64_t offset)
{
	if (offset)
		append_format(text, "%+" PRId64, offset);
}

char *probe_fetch_text(const struct probe_fetch *fetch)
{
	const char *letter = fetch->format == PROBE_AS_POINTER ? "x"
			     : fetch->format == PROBE_AS_FLOAT ? "f"
			     : fetch->is_signed		       ? "s"
							       : "u";
	char *text = fetch->format == PROBE_AS_STRING ? xstrdup("string ")
						      : xformat("%s%u ", letter, fetch->size * 8);

	for (unsigned i = 0; i < fetch->load_count; i++)
		append_format(&text, "[");
	append_origin(&text, fetch);
	for (unsigned i = 0; i < fetch->load_count; i++) {
		append_offset(&text, fetch->loads[i]);
		append_format(&text, "]");
	}
	append_offset(&text, fetch->addend);
	if (fetch->bit_size)
		append_format(&text, " bits %u-%u", fetch->bit_offset,
			      fetch->bit_offset + fetch->bit_size - 1);
	return text;
}
