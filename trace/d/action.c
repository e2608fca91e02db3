/* D's statements.  What they print is worked out first, and held in locals until the clause ends.
 */
#include "trace/d/parser.h"

static const char *held(struct d_parser *p, struct d_value value)
{
	if (value.is_constant || value.literal)
		return value.code;

	const char *local =
		D_CODE(p, "_%s%u", value.type.kind ? "text" : "number", p->held_count++);
	append_format(&p->work, "%s = %s;\n", local, value.code);
	return local;
}

static void check_conversion(struct d_parser *p, const struct d_conversion *c, struct d_type type)
{
	const struct format *format;
	_cleanup_(error_freep) struct error *err =
		format_parse(&p->program->arena, d_spec_for_text(&p->program->arena, c), &format);

	if (err || !c->letter || !strchr("diuoxXpcsY", c->letter) ||
	    (c->letter == 'Y' && strchr(c->spec, '*')))
		d_fail(p, "the conversion %s is not supported", c->spec);
	else if (type.kind != (c->letter == 's' ? D_STRING : D_INTEGER))
		d_fail(p, "the conversion %s needs %s", c->spec,
		       c->letter == 's' ? "a string" : "an integer");
}

static void print(struct d_parser *p, const char *format, const char *arguments)
{
	if (*format)
		append_format(&p->output, "printf(%s%s);\n", d_literal(&p->program->arena, format),
			      arguments);
}

static void next_argument(struct d_parser *p)
{
	if (!d_accept(p, ","))
		d_fail(p, "printf( ) prototype mismatch: a conversion has no argument");
}

static void action_printf(struct d_parser *p)
{
	struct arena *arena = &p->program->arena;
	const char *rest = d_expression(p).literal, *format = "", *arguments = "";

	if (!rest)
		d_fail(p, "printf( ) needs a string constant as its format");
	while (rest && *rest && !p->err) {
		struct d_conversion c = d_next_conversion(arena, &rest);

		format = D_CODE(p, "%s%s", format, c.text);
		if (!c.spec)
			break;
		for (const char *star = c.spec; (star = strchr(star, '*')); star++) {
			next_argument(p);
			arguments = D_CODE(p, "%s, %s", arguments, held(p, d_integer(p)));
		}
		next_argument(p);

		struct d_value value = d_expression(p);
		check_conversion(p, &c, value.type);
		if (c.letter == 'Y') {
			print(p, format, arguments);
			append_format(&p->output, "warn(sprint(\"%c\", %s, %s));\n", D_DATE,
				      held(p, value), d_literal(arena, d_spec_for_text(arena, &c)));
			format = arguments = "";
			continue;
		}
		if (!p->err && strchr("diuoxX", c.letter) && (c.size || !strchr("di", c.letter)))
			value = d_narrowed(p,
					   (struct d_type){ D_INTEGER,
							    c.size ?: MAX(value.type.size, 4U),
							    !strchr("di", c.letter) },
					   value.code);
		format = D_CODE(p, "%s%s", format, c.spec);
		arguments = D_CODE(p, "%s, %s", arguments, held(p, value));
	}
	if (d_peek(p) == ',')
		d_fail(p, "printf( ) prototype mismatch: an argument has no conversion");
	print(p, format, arguments);
}

static void traced(struct d_parser *p, struct d_value value)
{
	char letter = (char)(value.type.kind ? 's' : value.type.is_unsigned ? 'u' : 'd');
	const char *padding = value.type.kind ? "  %-33" : value.type.size == 8 ? " %16" : " %8";
	const char *local = held(p, value);

	if (value.type.kind >= D_STACK)
		append_format(&p->output, "warn(\"%c\" . %s);\n",
			      value.type.kind == D_STACK ? D_FRAMES : D_USER_FRAMES, local);
	else
		append_format(
			&p->output,
			"if (@quiet) { printf(\"%%%c\", %s) } else { printf(\"%s%c\", %s) }\n",
			letter, local, padding, letter, local);
}

static void action_trace(struct d_parser *p)
{
	traced(p, d_expression(p));
}

static void action_exit(struct d_parser *p)
{
	append_format(&p->output, "warn(sprint(\"%c\", %s)); exit();\n", D_STATUS,
		      held(p, d_integer(p)));
}

void d_check_printa(struct d_parser *p, const struct d_printa *printa)
{
	const struct d_variable *a = printa->aggregation;
	unsigned key = 0;

	for (const char *rest = printa->format; rest && *rest && !p->err;) {
		struct d_conversion c = d_next_conversion(&p->program->arena, &rest);

		if (!c.spec)
			break;
		if (strchr(c.spec, '*') || (!c.takes_value && key == a->key_count))
			d_fail(p, "printa( ) prototype mismatch: the conversion %s has no key",
			       c.spec);
		else if (c.takes_value)
			check_conversion(p, &c, D_LONG);
		else if (a->keys[key++].kind < D_STACK)
			check_conversion(p, &c, a->keys[key - 1]);
	}
}

static void action_printa(struct d_parser *p)
{
	struct d_program *program = p->program;
	struct d_printa printa = { .origin = d_here(p) };

	if (d_peek(p) == '"') {
		printa.format = d_quoted(p);
		d_expect(p, ",");
	}
	printa.aggregation = d_aggregation(p);
	if (d_peek(p) == ',')
		d_fail(p, "printa( ) of several aggregations at once is not supported");
	append_format(&p->output, "%s_send(); warn(\"%c%u\");\n", printa.aggregation->symbol,
		      D_PRINTA, program->printa_count);
	arena_push(&program->arena, program->printas, program->printa_count, printa);
}

static void action_clear(struct d_parser *p)
{
	append_format(&p->output, "%s_clear();\n", d_aggregation(p)->symbol);
}

static void action_trunc(struct d_parser *p)
{
	const char *symbol = d_aggregation(p)->symbol;

	append_format(&p->output, "%s_trunc(%s);\n", symbol,
		      d_accept(p, ",") ? held(p, d_integer(p)) : "0");
}

void d_statement(struct d_parser *p)
{
	static const struct {
		const char *name;
		void (*parse)(struct d_parser *p);
	} actions[] = { { "printf", action_printf }, { "trace", action_trace },
			{ "exit", action_exit },     { "printa", action_printa },
			{ "clear", action_clear },   { "trunc", action_trunc } };

	if (d_peek(p) == '@') {
		append_format(&p->work, "_action = -%u; %s;\n", p->action, d_aggregate(p));
		return;
	}
	if (d_accept(p, "if") || d_accept(p, "while") || d_accept(p, "for"))
		d_fail(p, "D has no loops and no if; use a predicate or ?:");
	append_format(&p->work, "_action = %u;\n", p->action);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (!d_accept(p, actions[i].name))
			continue;
		d_expect(p, "(");
		actions[i].parse(p);
		d_expect(p, ")");
		return;
	}

	struct d_value value = d_expression(p);
	if (value.statement)
		append_format(&p->work, "{ %s }\n", value.statement);
	else if (value.type.kind >= D_STACK)
		traced(p, value);
	else
		held(p, value);
}
