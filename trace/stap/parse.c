/* The items of a file: globals, functions, probes and aliases. */
#include "trace/stap/parser.h"

enum {
	MAX_ALTERNATIVES = 4096 /* that the braces of one probe point may give */
};

static const char *const keywords[] = {
	"probe",   "global", "private", "function", "if",    "else",	 "for",
	"foreach", "in",     "limit",	"while",    "break", "continue", "return",
	"next",	   "delete", "try",	"catch",    "long",  "string",
};

struct point_list {
	struct point *items;
	unsigned count;
};

void parser_expect(struct parser *p, const char *text)
{
	char quoted[16];

	if (parser_accept(p, text))
		return;
	snprintf(quoted, sizeof(quoted), "'%s'", text);
	parser_fail(p, token_unexpected(p->at, quoted));
}

void parser_descend(struct parser *p, struct place place)
{
	if (++p->depth > MAX_DEPTH)
		parser_fail(p, error_at(place, "the script nests more than %d deep", MAX_DEPTH));
}

const char *parse_name(struct parser *p, const char *what)
{
	bool is_name = p->at->kind == TOKEN_WORD && !strchr("$@", p->at->text[0]);

	for (size_t i = 0; is_name && i < ARRAY_SIZE(keywords); i++)
		is_name = !streq(p->at->text, keywords[i]);
	if (is_name)
		return p->at++->text;
	parser_fail(p, token_unexpected(p->at, what));
	return "?";
}

static enum type parse_type(struct parser *p)
{
	if (!token_is(p->at, ":"))
		return TYPE_UNKNOWN;
	p->at++;
	if (parser_accept(p, "string"))
		return TYPE_STRING;
	if (!parser_accept(p, "long"))
		parser_fail(p, token_unexpected(p->at, "'long' or 'string'"));
	return TYPE_LONG;
}

static struct variable *parse_declaration(struct parser *p, const char *what)
{
	struct variable *variable = arena_alloc(p->arena, sizeof(*variable));

	variable->place = p->at->place;
	variable->name = parse_name(p, what);
	variable->type = parse_type(p);
	return variable;
}

static void parse_capacity(struct parser *p, struct variable *global)
{
	struct expr *size = parse_literal(p);

	if (size->kind != EXPR_NUMBER || size->number < 1 || size->number > MAX_ARRAY_CAPACITY)
		parser_fail(p, error_at(size->place, "an array's size is a number from 1 to %d",
					MAX_ARRAY_CAPACITY));
	global->capacity = (unsigned)size->number;
	global->is_sized = true;
	parser_expect(p, "]");
}

static void parse_globals(struct parser *p, struct unit *unit, bool is_private)
{
	do {
		struct variable *global = parse_declaration(p, "the name of a global");

		global->is_global = true;
		global->is_private = is_private;
		global->wraps = parser_accept(p, "%");
		if (parser_accept(p, "["))
			parse_capacity(p, global);
		else if (!global->wraps && parser_accept(p, "="))
			global->initial = parse_literal(p);
		arena_push(p->arena, unit->globals, unit->global_count, global);
	} while (parser_accept(p, ","));
}

static void parse_parameter(struct parser *p, struct routine *routine)
{
	struct variable *parameter = parse_declaration(p, "the name of a parameter");

	for (unsigned i = 0; i < routine->local_count; i++)
		if (streq(routine->locals[i]->name, parameter->name))
			parser_fail(p, error_at(parameter->place, "two parameters are called '%s'",
						parameter->name));
	parameter->index = routine->local_count;
	arena_push(p->arena, routine->locals, routine->local_count, parameter);
}

static void parse_function(struct parser *p, struct unit *unit, bool is_private)
{
	struct function *function = arena_alloc(p->arena, sizeof(*function));

	function->place = p->at->place;
	function->name = parse_name(p, "the name of a function");
	function->type = parse_type(p);
	function->is_private = is_private;
	function->priority = unit->source->is_tapset;
	parser_expect(p, "(");
	if (!token_is(p->at, ")")) {
		do
			parse_parameter(p, &function->routine);
		while (parser_accept(p, ","));
	}
	parser_expect(p, ")");
	function->parameter_count = function->routine.local_count;
	if (parser_accept(p, ":")) {
		if (p->at->kind != TOKEN_NUMBER)
			parser_fail(p, token_unexpected(p->at, "a priority"));
		function->priority = parse_literal(p)->number;
	}
	p->in_function = true;
	function->routine.body = parse_block(p);
	p->in_function = false;
	arena_push(p->arena, unit->functions, unit->function_count, function);
}

static bool is_in_part(const struct token *token)
{
	return (token->kind == TOKEN_WORD && token->text[0] != '@') || token_is(token, "*");
}

static struct point_part parse_part(struct parser *p)
{
	struct point_part part = { .name = "" };
	_cleanup_free_ char *name = NULL;

	if (!is_in_part(p->at)) {
		parser_fail(p, token_unexpected(p->at, "a probe point"));
		return part;
	}
	do
		append_format(&name, "%s", p->at++->text);
	while (!p->at->spaced && (is_in_part(p->at) || p->at->kind == TOKEN_NUMBER));
	part.name = arena_strdup(p->arena, name);
	if (parser_accept(p, "(")) {
		part.argument = parse_literal(p);
		parser_expect(p, ")");
	}
	return part;
}

/* Each head followed by each tail. */
static struct point_list combine(struct parser *p, struct point_list heads, struct point_list tails)
{
	struct point_list all = { 0 };

	if ((uint64_t)heads.count * tails.count > MAX_ALTERNATIVES) {
		parser_fail(p, error_at(heads.items->place, "these braces give more than %d points",
					MAX_ALTERNATIVES));
		return heads;
	}
	for (unsigned i = 0; i < heads.count * tails.count; i++) {
		const struct point *head = &heads.items[i / tails.count];
		const struct point *tail = &tails.items[i % tails.count];
		struct point point = { .place = head->place,
				       .optional = head->optional || tail->optional,
				       .sufficient = head->sufficient || tail->sufficient,
				       .condition = tail->condition ?: head->condition };

		for (unsigned k = 0; k < head->part_count; k++)
			arena_push(p->arena, point.parts, point.part_count, head->parts[k]);
		for (unsigned k = 0; k < tail->part_count; k++)
			arena_push(p->arena, point.parts, point.part_count, tail->parts[k]);
		arena_push(p->arena, all.items, all.count, point);
	}
	return all;
}

static struct point_list parse_points(struct parser *p);

static struct point_list parse_step(struct parser *p)
{
	struct point point = { .place = p->at->place };
	struct point_list list = { 0 };

	if (parser_accept(p, "{")) {
		list = parse_points(p);
		parser_expect(p, "}");
		return list;
	}
	arena_push(p->arena, point.parts, point.part_count, parse_part(p));
	arena_push(p->arena, list.items, list.count, point);
	return list;
}

static struct point_list parse_point(struct parser *p)
{
	unsigned depth = p->depth;
	struct point_list list = parse_step(p);
	struct expr *condition = NULL;

	while (parser_accept(p, ".")) {
		parser_descend(p, p->at->place);
		list = combine(p, list, parse_step(p));
	}
	p->depth = depth;

	bool sufficient = parser_accept(p, "!");
	bool optional = sufficient || parser_accept(p, "?");
	if (parser_accept(p, "if")) {
		parser_expect(p, "(");
		condition = parse_expression(p);
		parser_expect(p, ")");
	}
	for (unsigned i = 0; i < list.count; i++) {
		list.items[i].optional |= optional;
		list.items[i].sufficient |= sufficient;
		if (condition)
			list.items[i].condition = condition;
	}
	return list;
}

static struct point_list parse_points(struct parser *p)
{
	struct point_list all = { 0 };

	parser_descend(p, p->at->place);
	do {
		struct point_list some = parse_point(p);

		for (unsigned i = 0; i < some.count; i++)
			arena_push(p->arena, all.items, all.count, some.items[i]);
	} while (parser_accept(p, ","));
	p->depth--;
	if (all.count && all.items[all.count - 1].sufficient)
		parser_fail(p,
			    error_hint(error_at(all.items[all.count - 1].place,
						"the last probe point of a list cannot have a !"),
				       "? makes it optional"));
	return all;
}

static void parse_probe(struct parser *p, struct unit *unit)
{
	struct point_list first = parse_points(p);
	bool is_epilogue = parser_accept(p, "+=");

	if (!is_epilogue && !parser_accept(p, "=")) {
		arena_push(p->arena, unit->probes, unit->probe_count,
			   (struct probe_item){ .points = first.items,
						.point_count = first.count,
						.body = parse_block(p) });
		return;
	}

	struct point_list points = parse_points(p);
	struct probe_item alias = {
		first.items, points.items, first.count, points.count, NULL, NULL
	};
	*(is_epilogue ? &alias.epilogue : &alias.body) = parse_block(p);
	if (!is_epilogue && parser_accept(p, ","))
		alias.epilogue = parse_block(p);
	arena_push(p->arena, unit->aliases, unit->alias_count, alias);
}

static void parse_items(struct parser *p, struct unit *unit)
{
	while (p->at->kind != TOKEN_END) {
		bool is_private = parser_accept(p, "private");

		if (parser_accept(p, "function"))
			parse_function(p, unit, is_private);
		else if (parser_accept(p, "global") || is_private)
			parse_globals(p, unit, is_private);
		else if (parser_accept(p, "probe"))
			parse_probe(p, unit);
		else if (!parser_accept(p, ";"))
			parser_fail(p, token_unexpected(p->at, "'probe', 'global' or 'function'"));
	}
}

static void parse_bare_points(struct parser *p, struct unit *unit)
{
	struct point_list points = parse_points(p);

	if (p->at->kind != TOKEN_END)
		parser_fail(p, token_unexpected(p->at, "the end of the probe point"));
	arena_push(p->arena, unit->probes, unit->probe_count,
		   (struct probe_item){ .points = points.items,
					.point_count = points.count,
					.body = stmt_new(p->arena, STMT_BLOCK, p->at->place) });
}

static struct error *parse_with(struct stap_reader *reader, const struct source *source,
				void (*parse)(struct parser *, struct unit *), struct unit **ret)
{
	_cleanup_vec_ token_vec tokens = { 0 };

	stap_lex(reader, source, &tokens);

	struct error *err = stap_expand_macros(reader, &tokens);
	if (!err)
		err = stap_choose_branches(reader, &tokens);
	if (err)
		return err;

	struct parser p = { .arena = reader->arena, .at = tokens.items, .end = vec_last(&tokens) };
	*ret = arena_alloc(reader->arena, sizeof(**ret));
	(*ret)->source = source;
	parse(&p, *ret);
	return p.err;
}

struct error *stap_parse(struct stap_reader *reader, const struct source *source, struct unit **ret)
{
	return parse_with(reader, source, parse_items, ret);
}

struct error *stap_parse_points(struct stap_reader *reader, const struct source *source,
				struct unit **ret)
{
	return parse_with(reader, source, parse_bare_points, ret);
}
