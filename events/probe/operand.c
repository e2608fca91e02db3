#include "events/probe/operand.h"

#include <ctype.h>
#include <elf.h>

#include "events/probe/location.h"
#include "events/probe/recipe.h"

#define UNKNOWN_FORM "is written in a form that sonde does not know"

void operands_split(const char *text, string_vec *operands)
{
	while (*(text += strspn(text, " \t"))) {
		const char *start = text;

		for (int depth = 0; *text && (depth || !isblank((unsigned char)*text)); text++)
			depth += (*text == '[' || *text == '(') - (*text == ']' || *text == ')');
		vec_push(operands, xmemdup0(start, (size_t)(text - start)));
	}
}

static bool take(const char **at, const char *text)
{
	const char *rest = skip_prefix(*at + strspn(*at, " "), text);

	if (rest)
		*at = rest + strspn(rest, " ");
	return rest;
}

/* A sum of numbers and at most one symbol, such as "table+8" or "-16".  It may be empty. */
static bool take_sum(const char **at, struct operand *operand, uint64_t *ret)
{
	*ret = 0;
	for (bool first = true;; first = false) {
		bool negative = take(at, "-"), has_sign = negative || take(at, "+");
		size_t length = 0;
		char *end;

		if (!first && !has_sign)
			return true;
		if (isdigit((unsigned char)**at)) {
			uint64_t number = strtoull(*at, &end, 0);

			*ret += negative ? -number : number;
			*at = end;
			continue;
		}
		while (isalnum((unsigned char)(*at)[length]) || (*at)[length] == '_' ||
		       (*at)[length] == '.')
			length++;
		if (!length)
			return !has_sign;
		if (negative || operand->symbol_use || length >= sizeof(operand->symbol))
			return false;
		memcpy(operand->symbol, *at, length);
		operand->symbol_use = SYMBOL_ABSOLUTE;
		*at += length;
	}
}

/* The DWARF number, or PROBE_NO_REGISTER. */
static int take_x86_register(const char **at, unsigned *ret_bit_offset)
{
	static const char *const names[][5] = {
		{ "rax", "eax", "ax", "al", "ah" }, { "rdx", "edx", "dx", "dl", "dh" },
		{ "rcx", "ecx", "cx", "cl", "ch" }, { "rbx", "ebx", "bx", "bl", "bh" },
		{ "rsi", "esi", "si", "sil" },	    { "rdi", "edi", "di", "dil" },
		{ "rbp", "ebp", "bp", "bpl" },	    { "rsp", "esp", "sp", "spl" },
	};
	char *end;

	if (!take(at, "%"))
		return PROBE_NO_REGISTER;
	if ((*at)[0] == 'r' && isdigit((unsigned char)(*at)[1])) {
		unsigned long number = strtoul(*at + 1, &end, 10);

		*at = end + (*end && strchr("dwbl", *end));
		return number >= 8 && number <= 15 ? (int)number : PROBE_NO_REGISTER;
	}

	size_t length = strspn(*at, "abcdehilprsx");
	for (size_t number = 0; number < ARRAY_SIZE(names); number++) {
		for (size_t form = 0; form < ARRAY_SIZE(names[0]) && names[number][form]; form++) {
			if (strlen(names[number][form]) == length &&
			    take(at, names[number][form])) {
				*ret_bit_offset = form == 4 ? 8 : 0;
				return (int)number;
			}
		}
	}
	return PROBE_NO_REGISTER;
}

/* What is inside the parentheses of OFFSET(BASE,INDEX,SCALE). */
static bool take_x86_address(const char **at, struct operand *operand)
{
	struct probe_fetch *recipe = &operand->recipe;
	unsigned unused;

	if (take(at, "%rip")) {
		bool has_symbol = operand->symbol_use;

		operand->symbol_use = SYMBOL_RELATIVE;
		return has_symbol;
	}
	*recipe = recipe_register(PROBE_NO_REGISTER, recipe->constant);
	if (**at != ',' && (recipe->base = take_x86_register(at, &unused)) == PROBE_NO_REGISTER)
		return false;
	if (!take(at, ","))
		return true;
	recipe->index = take_x86_register(at, &unused);
	recipe->scale = 1;
	if (take(at, ",") && **at && strchr("1248", **at))
		recipe->scale = *(*at)++ - '0';
	return recipe->index != PROBE_NO_REGISTER;
}

static const char *parse_x86(const char *at, struct operand *operand)
{
	uint64_t number;

	if (take(&at, "%xmm") || take(&at, "%ymm") || take(&at, "%st"))
		return IN_VECTOR_REGISTER;
	if (take(&at, "%fs:") || take(&at, "%gs:"))
		return "is thread-local, which probes cannot read";
	if (*at == '%') {
		operand->recipe = recipe_register(take_x86_register(&at, &operand->bit_offset), 0);
		return operand->recipe.base == PROBE_NO_REGISTER || *at ? UNKNOWN_FORM : NULL;
	}
	operand->in_memory = !take(&at, "$");
	if (!*at || !take_sum(&at, operand, &number))
		return UNKNOWN_FORM;
	operand->recipe = recipe_from(PROBE_FROM_CONSTANT, (int64_t)number);
	if (operand->in_memory && take(&at, "(") &&
	    !(take_x86_address(&at, operand) && take(&at, ")")))
		return UNKNOWN_FORM;
	return *at ? UNKNOWN_FORM : NULL;
}

static int take_arm64_register(const char **at)
{
	enum {
		STACK_POINTER = 31
	};
	char *end;

	if (take(at, "sp") || take(at, "wsp"))
		return STACK_POINTER;
	if ((**at != 'x' && **at != 'w') || !isdigit((unsigned char)(*at)[1]))
		return PROBE_NO_REGISTER;

	unsigned long number = strtoul(*at + 1, &end, 10);
	if (number >= STACK_POINTER)
		return PROBE_NO_REGISTER;
	*at = end;
	return (int)number;
}

/* What follows the base in [BASE, OFFSET] and [BASE, INDEX, EXTENSION SHIFT]. */
static bool take_arm64_offset(const char **at, struct operand *operand)
{
	struct probe_fetch *recipe = &operand->recipe;
	uint64_t number = 0;

	recipe->index = take_arm64_register(at);
	if (recipe->index == PROBE_NO_REGISTER) {
		take(at, "#");

		bool is_low_part = take(at, ":lo12:");
		if (!take_sum(at, operand, &number) ||
		    is_low_part != (operand->symbol_use != SYMBOL_UNUSED))
			return false;
		recipe->addend = (int64_t)number;
		operand->symbol_use = is_low_part ? SYMBOL_LOW_12_BITS : SYMBOL_UNUSED;
		return true;
	}
	if (take(at, ",")) {
		recipe->index_is_signed = take(at, "sxtw");
		recipe->index_is_32_bits = recipe->index_is_signed || take(at, "uxtw");
		if (!recipe->index_is_32_bits && !take(at, "lsl") && !take(at, "sxtx"))
			return false;
		take(at, "#");
		if (**at >= '0' && **at <= '4')
			number = (uint64_t)(*(*at)++ - '0');
	}
	recipe->scale = 1LL << number;
	return true;
}

static const char *parse_arm64(const char *at, struct operand *operand)
{
	uint64_t number;

	if (streq(at, "xzr") || streq(at, "wzr"))
		at = "0";
	if (*at && strchr("vqdshb", *at) && isdigit((unsigned char)at[1]))
		return IN_VECTOR_REGISTER;
	operand->in_memory = take(&at, "[");
	operand->recipe = recipe_register(take_arm64_register(&at), 0);
	if (operand->in_memory) {
		if (operand->recipe.base == PROBE_NO_REGISTER ||
		    (take(&at, ",") && !take_arm64_offset(&at, operand)) || !take(&at, "]"))
			return UNKNOWN_FORM;
	} else if (operand->recipe.base == PROBE_NO_REGISTER) {
		take(&at, "#");
		if (!*at || !take_sum(&at, operand, &number))
			return UNKNOWN_FORM;
		operand->recipe = recipe_from(PROBE_FROM_CONSTANT, (int64_t)number);
	}
	return *at ? UNKNOWN_FORM : NULL;
}

const char *operand_parse(const char *text, unsigned machine, struct operand *ret)
{
	char *rest;
	long size = strtol(text, &rest, 10);

	/* The first version of the notes gave no sizes. */
	*ret = (struct operand){ .size = 8, .is_signed = true };
	if (rest > text && (skip_prefix(rest, "@") || skip_prefix(rest, "f@"))) {
		unsigned long bytes = size < 0 ? -(unsigned long)size : (unsigned long)size;

		if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
			return "has a size that probes cannot read";
		ret->size = (unsigned)bytes;
		ret->is_signed = size < 0;
		ret->is_float = *rest == 'f';
		text = strchr(rest, '@') + 1;
	}
	return machine == EM_AARCH64 ? parse_arm64(text, ret) : parse_x86(text, ret);
}
