/* D's types, and the values that have them. */
#include <inttypes.h>

#include "trace/d/parser.h"

struct d_value d_value(struct d_type type, const char *code)
{
	return (struct d_value){ .code = code, .type = type };
}

/* The engine computes in 64 bits. */
struct d_value d_narrowed(struct d_parser *p, struct d_type type, const char *code)
{
	unsigned spare = 64 - 8 * type.size;

	if (type.kind != D_INTEGER || !spare)
		return d_value(type, code);
	return d_value(type, type.is_unsigned
				     ? D_CODE(p, "(%s & %" PRIu64 ")", code, UINT64_MAX >> spare)
				     : D_CODE(p, "(%s << %u >> %u)", code, spare, spare));
}

struct d_value d_constant(struct d_parser *p, int64_t number, struct d_type type)
{
	unsigned spare = 64 - 8 * type.size;
	uint64_t raised = (uint64_t)number << spare;

	number = type.is_unsigned ? (int64_t)(raised >> spare) : (int64_t)raised >> spare;
	return (struct d_value){ .code = D_CODE(p, "(%" PRId64 ")", number),
				 .type = type,
				 .is_constant = true,
				 .number = number };
}

struct d_value d_string(struct d_parser *p, const char *text)
{
	return (struct d_value){ .code = d_literal(&p->program->arena, text),
				 .type = D_TEXT,
				 .literal = text };
}

struct d_value d_number(struct d_parser *p, const char *text)
{
	char *suffix;

	errno = 0;

	int64_t value = (int64_t)strtoull(text, &suffix, 0);
	if (errno || suffix[strspn(suffix, "uUlL")])
		d_fail(p, "\"%s\" is not an integer of at most 64 bits", text);
	return d_constant(p, value,
			  (struct d_type){ D_INTEGER,
					   strpbrk(suffix, "lL") || value != (int32_t)value ||
							   (value < 0 && *text != '-')
						   ? 8
						   : 4,
					   strpbrk(suffix, "uU") || (value < 0 && *text != '-') });
}

/* NULL, which is 0, also stands for the empty string. */
struct d_value d_as_kind(struct d_parser *p, struct d_value value, struct d_type wanted,
			 const char *what)
{
	static const char *const names[] = { "an integer", "a string", "a stack", "a user stack" };

	if (wanted.kind == D_STRING && value.is_constant && !value.number)
		return d_string(p, "");
	if (value.type.kind != wanted.kind)
		d_fail(p, "%s needs %s, not %s", what, names[wanted.kind], names[value.type.kind]);
	return value;
}

const char *d_truth(struct d_parser *p, struct d_value value)
{
	return value.type.kind == D_INTEGER ? value.code : D_CODE(p, "(%s != \"\")", value.code);
}

bool d_type_name(struct d_parser *p, struct d_type *ret)
{
	static const struct {
		const char *name;
		int size; /* negative if unsigned */
	} names[] = { { "char", 1 },	  { "short", 2 },     { "long", 8 },
		      { "int", 0 },	  { "signed", 0 },    { "const", 0 },
		      { "void", 0 },	  { "int8_t", 1 },    { "int16_t", 2 },
		      { "int32_t", 4 },	  { "int64_t", 8 },   { "uint8_t", -1 },
		      { "uint16_t", -2 }, { "uint32_t", -4 }, { "uint64_t", -8 },
		      { "size_t", -8 },	  { "ssize_t", 8 },   { "uintptr_t", -8 },
		      { "intptr_t", 8 },  { "pid_t", 4 },     { "uid_t", -4 },
		      { "off_t", 8 },	  { "hrtime_t", 8 },  { "uint_t", -4 },
		      { "unsigned", -4 } };
	bool found = false;

	*ret = D_TEXT;
	if (d_accept(p, "string"))
		return true;
	*ret = D_INT;
	for (size_t i = 0; i < ARRAY_SIZE(names);) {
		if (!d_accept(p, names[i].name)) {
			i++;
			continue;
		}
		ret->size = names[i].size ? (unsigned)abs(names[i].size) : ret->size;
		ret->is_unsigned |= names[i].size < 0;
		found = true;
		i = 0;
	}
	while (found && d_accept(p, "*"))
		*ret = (struct d_type){ D_INTEGER, 8, true };
	return found;
}
