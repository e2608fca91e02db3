/* D's operators. */
#include <ctype.h>

#include "trace/d/parser.h"

enum {
	DEEPEST = 100
};

static struct d_value unary(struct d_parser *p);

static struct d_value primary(struct d_parser *p)
{
	char first = d_peek(p);
	struct d_type type;

	if (first == '"')
		return d_string(p, d_quoted(p));
	if (first == '\'')
		return d_constant(p, *d_quoted(p), D_INT);
	if (d_accept(p, "$$"))
		return d_string(p, d_macro(p));
	if (d_accept(p, "$"))
		return d_number(p, d_macro(p));
	if (isdigit((unsigned char)first))
		return d_number(p, d_word(p));
	if (isalpha((unsigned char)first) || first == '_')
		return d_named(p, d_word(p));
	d_expect(p, "(");
	if (p->err)
		return d_constant(p, 0, D_INT);

	if (d_type_name(p, &type)) {
		d_expect(p, ")");
		return d_narrowed(p, type, d_as_kind(p, unary(p), type, "this cast").code);
	}

	struct d_value value = d_expression(p);
	d_expect(p, ")");
	return value;
}

static struct d_value stepped(struct d_parser *p, struct d_value value, const char *before,
			      const char *after)
{
	if (!d_as_kind(p, value, D_LONG, "++ or --").variable)
		d_fail(p, "operator %s%s requires a variable", before, after);
	else
		value.variable->is_unknown = false;

	const char *code = D_CODE(p, "(%s%s%s)", before, value.place ?: "", after);
	value = d_narrowed(p, value.type, code);
	value.statement = code;
	return value;
}

static struct d_value prefixed(struct d_parser *p)
{
	if (d_accept(p, "++"))
		return stepped(p, unary(p), "++", "");
	if (d_accept(p, "--"))
		return stepped(p, unary(p), "--", "");
	if (d_accept(p, "!"))
		return d_value(D_INT, D_CODE(p, "(!%s)", d_truth(p, unary(p))));

	char sign = d_peek(p);
	bool is_signed = d_accept(p, "-") || d_accept(p, "+") || d_accept(p, "~");
	struct d_value value = is_signed ? d_as_kind(p, unary(p), D_LONG, "a sign") : primary(p);
	if (is_signed && value.is_constant && sign == '-' && !value.type.is_unsigned)
		return d_constant(p, (int64_t) - (uint64_t)value.number, value.type);
	if (is_signed)
		return d_narrowed(p, value.type.size < 4 ? D_INT : value.type,
				  D_CODE(p, "(%c%s)", sign, value.code));
	if (d_accept(p, "++"))
		return stepped(p, value, "", "++");
	return d_accept(p, "--") ? stepped(p, value, "", "--") : value;
}

static struct d_value nested(struct d_parser *p, struct d_value (*parse)(struct d_parser *))
{
	if (++p->depth > DEEPEST)
		d_fail(p, "this expression is nested too deeply");

	struct d_value value = p->err ? d_constant(p, 0, D_INT) : parse(p);
	p->depth--;
	return value;
}

static struct d_value unary(struct d_parser *p)
{
	return nested(p, prefixed);
}

enum {
	LOGICAL = 3,
	EQUALITY = 7,
	ORDER,
	SHIFT
};

static const struct binary_operator {
	const char *token;
	unsigned level;
} operators[] = { { "||", 1 },	   { "^^", 2 },	    { "&&", LOGICAL },	{ "|", 4 },
		  { "^", 5 },	   { "&", 6 },	    { "==", EQUALITY }, { "!=", EQUALITY },
		  { "<<", SHIFT }, { ">>", SHIFT }, { "<=", ORDER },	{ ">=", ORDER },
		  { "<", ORDER },  { ">", ORDER },  { "+", 10 },	{ "-", 10 },
		  { "*", 11 },	   { "/", 11 },	    { "%", 11 } };

/* A slash ends a predicate if no operand can follow it. */
static bool ends_predicate(struct d_parser *p)
{
	if (!p->in_predicate || *p->at != '/')
		return false;

	const char *slash = p->at++;
	bool ends = strchr("{;", d_peek(p));
	p->at = slash;
	return ends;
}

static const struct binary_operator *next_operator(struct d_parser *p)
{
	d_peek(p);
	for (size_t i = 0; i < ARRAY_SIZE(operators) && !ends_predicate(p); i++)
		if (skip_prefix(p->at, operators[i].token))
			return &operators[i];
	return NULL;
}

static struct d_type common_type(struct d_type a, struct d_type b)
{
	a = a.size < 4 ? D_INT : a;
	b = b.size < 4 ? D_INT : b;
	return a.size > b.size || (a.size == b.size && a.is_unsigned) ? a : b;
}

/* Bounds and counts must be constants, and people write them as 10 * 1024.  False if not done. */
static bool fold(const char *op, int64_t a, int64_t b, int64_t *ret)
{
	if (*op == '+' || *op == '-')
		*ret = (int64_t)(*op == '+' ? (uint64_t)a + b : (uint64_t)a - b);
	else if (*op == '*')
		*ret = (int64_t)((uint64_t)a * b);
	else if (*op == '/' && a >= 0 && b > 0)
		*ret = a / b;
	else if (streq(op, "<<"))
		*ret = (int64_t)((uint64_t)a << (b & 63));
	else
		return false;
	return true;
}

static struct d_value combined(struct d_parser *p, const struct binary_operator *op,
			       struct d_value a, struct d_value b)
{
	const char *what = D_CODE(p, "operator %s", op->token);
	bool compares = op->level == EQUALITY || op->level == ORDER;

	if (op->level <= LOGICAL)
		return d_value(D_INT, D_CODE(p, "(!!%s %s !!%s)", d_truth(p, a),
					     *op->token == '^' ? "!=" : op->token, d_truth(p, b)));

	struct d_type kind = compares && (a.type.kind || b.type.kind) ? D_TEXT : D_LONG;
	a = d_as_kind(p, a, kind, what);
	b = d_as_kind(p, b, kind, what);

	struct d_type type = common_type(a.type, op->level == SHIFT ? D_INT : b.type);
	int64_t folded;

	if (a.is_constant && b.is_constant && !type.is_unsigned &&
	    fold(op->token, a.number, b.number, &folded))
		return d_constant(p, folded, type);
	if (type.is_unsigned) {
		a = d_narrowed(p, type, a.code);
		b = d_narrowed(p, type, b.code);
		if (op->level == ORDER)
			return d_value(D_INT, D_CODE(p, "((%s ^ 1 << 63) %s (%s ^ 1 << 63))",
						     a.code, op->token, b.code));
		if (streq(op->token, ">>") || strchr("/%", *op->token))
			return d_value(type, D_CODE(p, "_unsigned_%s(%s, %s)",
						    *op->token == '>'	? "shift"
						    : *op->token == '/' ? "divide"
									: "remainder",
						    a.code, b.code));
	}

	const char *code = D_CODE(p, "(%s %s %s)", a.code, op->token, b.code);
	return compares ? d_value(D_INT, code) : d_narrowed(p, type, code);
}

static bool assigns(const struct d_parser *p, const struct binary_operator *op)
{
	return op->level > LOGICAL && op->level != EQUALITY && op->level != ORDER && !p->err &&
	       p->at[strlen(op->token)] == '=';
}

static struct d_value binary(struct d_parser *p, unsigned level)
{
	struct d_value left = unary(p);
	const struct binary_operator *op;

	while ((op = next_operator(p)) && op->level >= level && !assigns(p, op)) {
		d_expect(p, op->token);

		struct d_value right = binary(p, op->level + 1);
		unsigned height = MAX(left.height, right.height) + 1;
		if (height > DEEPEST)
			d_fail(p, "this expression is nested too deeply");
		left = combined(p, op, left, right);
		left.height = height;
	}
	return left;
}

static struct d_value assigned(struct d_parser *p, struct d_value target, const char *op)
{
	struct d_variable *variable = target.variable;
	struct d_value value = d_expression(p);

	if (!variable) {
		d_fail(p, "operator %s= requires a variable on its left", op);
		return value;
	}
	if (!variable->is_typed)
		variable->type = value.type;
	variable->is_typed = true;
	variable->is_unknown = false;
	if (variable->type.kind == D_INTEGER && value.type.kind == D_STRING && !*op)
		d_fail(p, "%s is an integer where it is first used; declare it as a string",
		       variable->name);
	value = d_as_kind(p, value, variable->type, variable->name);
	if (*op)
		d_as_kind(p, value, D_LONG, D_CODE(p, "operator %s=", op));

	const char *code = D_CODE(p, "(%s %s= %s)", target.place, op, value.code);
	struct d_value result = d_narrowed(p, variable->type, code);
	struct d_value held = d_value(value.type, value.type.kind ? "_text" : "_number");
	result.statement = code;
	if (!*op && variable->key_count && value.is_constant && !value.number)
		result.statement = D_CODE(p, "delete %s", target.place);
	else if (!*op && variable->key_count)
		result.statement =
			D_CODE(p, "%s = %s; if (%s) { %s = %s } else { delete %s }", held.code,
			       value.code, d_truth(p, held), target.place, held.code, target.place);
	return result;
}

static struct d_value assignment(struct d_parser *p)
{
	struct d_value left = binary(p, 1);
	const struct binary_operator *op = next_operator(p);

	if (op && assigns(p, op))
		d_expect(p, op->token);
	if (d_accept(p, "="))
		return assigned(p, left, op ? op->token : "");
	if (!d_accept(p, "?"))
		return left;

	struct d_value yes = d_expression(p);
	d_expect(p, ":");

	struct d_value no = d_expression(p);
	struct d_type type =
		yes.type.kind || no.type.kind ? D_TEXT : common_type(yes.type, no.type);
	return d_value(type, D_CODE(p, "(%s ? %s : %s)", d_truth(p, left),
				    d_as_kind(p, yes, type, "operator ?:").code,
				    d_as_kind(p, no, type, "operator ?:").code));
}

struct d_value d_expression(struct d_parser *p)
{
	return nested(p, assignment);
}

struct d_value d_integer(struct d_parser *p)
{
	return d_as_kind(p, d_expression(p), D_LONG, "this argument");
}

int64_t d_constant_argument(struct d_parser *p)
{
	struct d_value value = d_integer(p);

	if (!value.is_constant)
		d_fail(p, "this argument must be an integer constant");
	return value.number;
}
