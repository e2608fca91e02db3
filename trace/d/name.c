/* What names stand for in D: variables, built-in variables and functions. */
#include <ctype.h>

#include "trace/d/parser.h"

struct d_variable *d_variable(struct d_parser *p, const char *name)
{
	struct d_program *program = p->program;

	for (unsigned i = 0; i < program->variable_count; i++)
		if (streq(program->variables[i]->name, name))
			return program->variables[i];

	struct d_variable *variable = arena_alloc(&program->arena, sizeof(*variable));
	*variable = (struct d_variable){ .name = name,
					 .symbol = D_CODE(p, "_v%u", program->variable_count),
					 .origin = d_here(p),
					 .type = D_LONG,
					 .index = program->variable_count,
					 .is_local = skip_prefix(name, "this->") };
	arena_push(&program->arena, program->variables, program->variable_count, variable);
	return variable;
}

const char *d_keys(struct d_parser *p, struct d_variable *variable)
{
	bool is_known = variable->key_count || variable->function;
	const char *code = "";
	unsigned count = 0;

	for (bool more = d_accept(p, "["); more; more = d_accept(p, ",")) {
		struct d_value key = d_expression(p);

		if (count == MAX_KEYS - 1) {
			d_fail(p, "%s has more than %u keys", variable->name, count);
			break;
		}
		if (is_known && count < variable->key_count)
			key = d_as_kind(p, key, variable->keys[count],
					D_CODE(p, "key #%u of %s", count + 1, variable->name));
		else
			variable->keys[count] = key.type;
		code = D_CODE(p, "%s%s%s", code, count++ ? ", " : "", key.code);
	}
	if (count)
		d_expect(p, "]");
	if ((is_known || variable->is_typed) && count != variable->key_count)
		d_fail(p, "%s has %u keys elsewhere, and %u here", variable->name,
		       variable->key_count, count);
	variable->key_count = count;
	return code;
}

static struct d_value variable_use(struct d_parser *p, const char *name)
{
	struct d_variable *variable = d_variable(p, name);
	const char *keys = "";

	if (variable->meaning)
		return *variable->meaning;
	if (skip_prefix(name, "self->")) {
		variable->key_count = 1;
		/* Each CPU has an idle task, and all are number 0. */
		keys = "(tid() ? tid() : -1 - cpu())";
	} else if (!variable->is_local) {
		keys = d_keys(p, variable);
	}
	d_peek(p);

	bool is_set = p->at[0] == '=' && p->at[1] != '=';
	if (!variable->is_typed && !strchr(name, '>') && !*keys)
		variable->is_unknown = true;
	variable->is_unknown &= !is_set;
	variable->is_typed |= !is_set;

	const char *place = *keys ? D_CODE(p, "%s[%s]", variable->symbol, keys) : variable->symbol;
	struct d_value value = d_narrowed(p, variable->type, place);
	value.variable = variable;
	value.place = place;
	return value;
}

static struct d_value stack(struct d_parser *p, const char *name)
{
	const char *frames = D_CODE(p, "@%sframes", name);

	if (!d_accept(p, ")")) {
		int64_t count = d_constant_argument(p);

		if (count < 1)
			d_fail(p, "%s( ) needs a positive number of frames", name);
		count = MIN(count, D_MOST_FRAMES);
		p->program->most_frames = MAX(p->program->most_frames, (uint64_t)count);
		frames = D_CODE(p, "%d", (int)count);
		d_expect(p, ")");
	}
	p->program->has_stacks = true;
	if (*name == 'u')
		return d_value((struct d_type){ .kind = D_USER_STACK },
			       D_CODE(p, "__ubacktrace(%s)", frames));
	return d_value((struct d_type){ .kind = D_STACK },
		       D_CODE(p, "substr(backtrace(), 0, %d * %s - 1)", D_FRAME_TEXT, frames));
}

static struct d_value call(struct d_parser *p, const char *name)
{
	static const struct {
		const char *name, *parameters, *opening, *last_default;
		bool gives_string;
	} functions[] = {
		{ "copyinstr", "ll", "_copyinstr(_address = ", "@longest", true },
		{ "stringof", "l", "_stringof(_address = ", NULL, true },
		{ "strlen", "s", "strlen(", NULL, false },
		{ "strjoin", "ss", "_strjoin(", NULL, true },
		{ "strstr", "ss", "_strstr(", NULL, true },
		{ "substr", "sll", "_substr(", "65536", true },
		{ "basename", "s", "_basename(", NULL, true },
	};

	if (streq(name, "stack") || streq(name, "ustack"))
		return stack(p, name);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (!streq(name, functions[i].name))
			continue;

		const char *code = functions[i].opening;
		for (const char *kind = functions[i].parameters; *kind; kind++) {
			bool is_first = kind == functions[i].parameters;
			const char *argument = kind[1] ? NULL : functions[i].last_default;

			if (is_first || d_accept(p, ","))
				argument = d_as_kind(p, d_expression(p),
						     *kind == 's' ? D_TEXT : D_LONG,
						     D_CODE(p, "%s( )", name))
						   .code;
			if (!argument)
				d_fail(p, "%s( ) prototype mismatch: too few arguments", name);
			code = D_CODE(p, "%s%s%s", code, is_first ? "" : ", ", argument ?: "");
		}
		d_expect(p, ")");
		return d_value(functions[i].gives_string ? D_TEXT : D_LONG, D_CODE(p, "%s)", code));
	}
	d_fail(p, "undefined function name: %s", name);
	return d_constant(p, 0, D_INT);
}

static struct d_value size_of(struct d_parser *p)
{
	struct d_type type;

	d_expect(p, "(");
	if (!d_type_name(p, &type))
		type = d_expression(p).type;
	d_expect(p, ")");
	if (type.kind != D_INTEGER)
		d_fail(p, "sizeof needs an integer or its type");
	return d_constant(p, type.size, (struct d_type){ D_INTEGER, 8, true });
}

struct d_value d_named(struct d_parser *p, const char *name)
{
	static const struct {
		const char *name, *code;
		unsigned size; /* 0 for a string */
	} known[] = { { "pid", "pid()", 4 },
		      { "tid", "tid()", 4 },
		      { "ppid", "ppid()", 4 },
		      { "uid", "uid()", 4 },
		      { "gid", "gid()", 4 },
		      { "cpu", "cpu()", 4 },
		      { "errno", "_errno", 4 },
		      { "execname", "execname()", 0 },
		      { "timestamp", "ktime_get_ns()", 8 },
		      { "walltimestamp", "gettimeofday_ns()", 8 } };
	static const char *const fields[] = { "probeprov", "probemod", "probefunc", "probename" };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (streq(name, known[i].name))
			return d_value((struct d_type){ known[i].size ? D_INTEGER : D_STRING,
							known[i].size, false },
				       known[i].code);
	for (unsigned i = 0; i < D_FIELDS; i++) {
		if (streq(name, fields[i])) {
			p->clause->fields |= 1U << i;
			return d_value(D_TEXT, D_CODE(p, "_field%u", i));
		}
	}
	if (skip_prefix(name, "arg") && isdigit((unsigned char)name[3]) && !name[4]) {
		p->clause->arguments |= 1U << (name[3] - '0');
		return d_value(D_LONG, D_CODE(p, "_arg%c", name[3]));
	}
	if (streq(name, "sizeof"))
		return size_of(p);
	if (streq(name, "NULL"))
		return d_constant(p, 0, D_INT);
	if (streq(name, "args") || streq(name, "curthread") || streq(name, "curpsinfo"))
		d_fail(p, "%s is not supported; use arg0 to arg9, pid and execname", name);
	if (streq(name, "self") || streq(name, "this")) {
		d_expect(p, "->");
		if (!isalpha((unsigned char)d_peek(p)) && *p->at != '_')
			d_syntax_error(p);
		return variable_use(p, D_CODE(p, "%s->%s", name, d_word(p)));
	}
	return d_accept(p, "(") ? call(p, name) : variable_use(p, name);
}
