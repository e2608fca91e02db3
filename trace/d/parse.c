/* The top level of a D program: options, declarations and clauses. */
#include "lib/base/parse.h"
#include "lib/base/file.h"
#include "trace/d/parser.h"

struct error *d_set_option(struct d_program *program, const char *setting)
{
	const char *equals = strchrnul(setting, '=');
	_cleanup_free_ char *name = xmemdup0(setting, equals - setting);
	const struct {
		const char *name;
		bool *flag;
		uint64_t *size, most;
	} options[] = {
		{ "quiet", .flag = &program->quiet },
		{ "zdefs", .flag = &program->allows_no_match },
		{ "defaultargs", .flag = &program->default_args },
		{ "aggsortkey", .flag = &program->sorts_by_key },
		{ "aggsortrev", .flag = &program->sorts_in_reverse },
		{ "strsize", .size = &program->string_size, .most = 4096 },
		{ "stackframes", .size = &program->frames, .most = D_MOST_FRAMES },
		{ "ustackframes", .size = &program->user_frames, .most = D_MOST_FRAMES },
		{ "bufsize", .size = &program->buffer_size, .most = MIB(1024) },
		{ "aggsize", .size = &program->aggregation_size, .most = MIB(1024) },
		{ "dynvarsize", .size = &program->dynamic_size, .most = MIB(1024) },
		{ .name = "switchrate" },
		{ .name = "aggrate" },
		{ .name = "nolibs" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		uint64_t *size = options[i].size;

		if (!streq(name, options[i].name))
			continue;
		if (options[i].flag)
			*options[i].flag = true;
		if (size && (!*equals || !parse_size(equals + 1, size) || !*size ||
			     *size > options[i].most))
			return error_new(
				"failed to set option '%s': it takes a size from 1 to %llu", name,
				(unsigned long long)options[i].most);
		return NULL;
	}
	return error_new("failed to set option '%s': Invalid option name", name);
}

/* What C's headers are full of.  A script includes them for their macros. */
static bool skip_c_declaration(struct d_parser *p)
{
	static const char *const openers[] = { "typedef", "extern", "struct",	    "union",
					       "enum",	  "static", "__extension__" };
	size_t i = 0;
	bool is_function = false;

	while (i < ARRAY_SIZE(openers) && !d_accept(p, openers[i]))
		i++;
	if (i == ARRAY_SIZE(openers))
		return false;
	for (int depth = 0, last = 0, byte; (byte = (unsigned char)d_peek(p)); last = byte) {
		if (byte == '"' || byte == '\'')
			d_quoted(p);
		else
			p->at++;
		is_function |= !depth && byte == '{' && last == ')';
		depth += (byte == '{') - (byte == '}');
		if (!depth && (byte == ';' || is_function))
			return true;
	}
	d_syntax_error(p);
	return true;
}

static struct d_variable *declared(struct d_parser *p, const char *scope, struct d_type type)
{
	d_peek(p);

	const char *name = d_word(p);
	struct d_variable *variable = d_variable(p, D_CODE(p, "%s%s", scope, name));
	if (!*name)
		d_syntax_error(p);
	if (variable->is_typed)
		d_fail(p, "identifier redeclared: %s", variable->name);
	variable->type = type;
	variable->is_typed = true;
	return variable;
}

static bool inline_constant(struct d_parser *p)
{
	struct d_type type;

	if (!d_accept(p, "inline"))
		return false;
	if (!d_type_name(p, &type))
		d_syntax_error(p);

	struct d_variable *variable = declared(p, "", type);
	d_expect(p, "=");
	p->clause = arena_alloc(&p->program->arena, sizeof(*p->clause));

	struct d_value value = d_as_kind(p, d_expression(p), type, variable->name);
	if (!value.is_constant && !value.literal)
		d_fail(p, "an inline must be a constant");
	if (value.is_constant)
		value = d_constant(p, value.number, type);
	variable->meaning = arena_copy(&p->program->arena, &value, sizeof(value));
	d_expect(p, ";");
	return true;
}

static bool declaration(struct d_parser *p)
{
	const char *scope = d_accept(p, "self") ? "self->" : d_accept(p, "this") ? "this->" : "";
	struct d_type type;

	if (!d_type_name(p, &type) && !*scope)
		return false;
	do {
		struct d_variable *variable = declared(p, scope, type);

		variable->key_count = *scope == 's';
		for (bool more = !*scope && d_accept(p, "["); more && !p->err;
		     more = !d_accept(p, "]")) {
			if (variable->key_count == MAX_KEYS - 1 ||
			    !d_type_name(p, &variable->keys[variable->key_count++]))
				d_syntax_error(p);
			d_accept(p, ",");
		}
	} while (d_accept(p, ","));
	d_expect(p, ";");
	return true;
}

static struct d_description description(struct d_parser *p)
{
	struct d_description found = { { "", "", "", "" } };
	const char *parts[D_FIELDS] = { "", "", "", "" };
	unsigned last = 0;

	if (strchr(",{}/;()\"=", d_peek(p)))
		d_syntax_error(p);
	/* A slash starts a predicate, except in a module that is a path. */
	while (!strchr(" \t\r\n\f\v,{};()\"=", *p->at) &&
	       (*p->at != '/' || (last == 1 && p->at[strcspn(p->at, ": \t\n{")] == ':'))) {
		char byte = *p->at++;

		if (strlen(parts[last]) > 1024)
			d_fail(p, "this probe description is too long");
		else if (byte == '$')
			parts[last] = D_CODE(p, "%s%s", parts[last], d_macro(p));
		else if (byte != ':')
			parts[last] = D_CODE(p, "%s%c", parts[last], byte);
		else if (last == p->input->last_field)
			d_fail(p, "this probe description has too many fields");
		else
			last++;
	}
	for (unsigned i = 0; i <= last; i++)
		found.fields[p->input->last_field - last + i] = parts[i];
	return found;
}

static void body(struct d_parser *p)
{
	p->action = p->held_count = 0;
	while (!p->err && !d_accept(p, "}")) {
		if (d_accept(p, ";"))
			continue;
		p->action++;
		d_statement(p);
		if (d_peek(p) != '}')
			d_expect(p, ";");
	}
	p->clause->is_recorded = p->output || !p->action;
	p->clause->work = arena_strdup(&p->program->arena, p->work ?: "");
	p->clause->output = arena_strdup(&p->program->arena, p->output ?: "");
	free(take_ptr(p->work));
	free(take_ptr(p->output));
}

static void clause(struct d_parser *p)
{
	struct d_program *program = p->program;

	arena_push(&program->arena, program->clauses, program->clause_count,
		   (struct d_clause){ d_here(p), .predicate = "1", .work = "", .output = "",
				      .is_recorded = true });
	p->clause = &program->clauses[program->clause_count - 1];
	do
		arena_push(&program->arena, p->clause->descriptions, p->clause->description_count,
			   description(p));
	while (d_accept(p, ","));
	if (d_accept(p, "/")) {
		p->in_predicate = true;
		p->clause->predicate = d_truth(p, d_expression(p));
		p->in_predicate = false;
		d_expect(p, "/");
	}
	if (d_peek(p) && !d_accept(p, ";")) {
		d_expect(p, "{");
		body(p);
	}
}

/* A clause may use what only a later one assigns.  Those of earlier inputs have passed. */
static void check_uses(struct d_parser *p, unsigned first_printa)
{
	const struct d_program *program = p->program;

	for (unsigned i = 0; i < program->variable_count && !p->err; i++) {
		const struct d_variable *variable = program->variables[i];

		p->at = variable->origin.at;
		if (variable->name[0] == '@' && !variable->function)
			d_fail(p, "undefined aggregation: %s", variable->name);
		if (variable->is_unknown)
			d_fail(p, "failed to resolve %s: Unknown variable name", variable->name);
	}
	for (unsigned i = first_printa; i < program->printa_count && !p->err; i++) {
		p->at = program->printas[i].origin.at;
		d_check_printa(p, &program->printas[i]);
	}
}

struct error *d_parse(struct d_program *program, struct d_input *input)
{
	struct d_parser p = { program, input,
			      .at = skip_prefix(input->text, BYTE_ORDER_MARK) ?: input->text };
	unsigned clause_count = program->clause_count, printa_count = program->printa_count;

	while (d_peek(&p))
		if (!d_accept(&p, ";") && !skip_c_declaration(&p) && !inline_constant(&p) &&
		    !declaration(&p))
			clause(&p);
	if (program->clause_count == clause_count)
		d_fail(&p, "empty D program translation unit");
	check_uses(&p, printa_count);
	return p.err;
}
