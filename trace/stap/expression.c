#include "lib/base/suggest.h"
#include "trace/stap/parser.h"
#include "trace/tree/regex.h"

enum level {
	LEVEL_OR,
	LEVEL_AND,
	LEVEL_BIT_OR,
	LEVEL_BIT_XOR,
	LEVEL_BIT_AND,
	LEVEL_IN,
	LEVEL_COMPARE,
	LEVEL_SHIFT,
	LEVEL_JOIN,
	LEVEL_SUM,
	LEVEL_PRODUCT,
};

static const struct binary {
	const char *sign, *assigning;
	enum level level;
	enum operation op;
} binaries[] = {
	{ "||", NULL, LEVEL_OR, OP_OR },
	{ "&&", NULL, LEVEL_AND, OP_AND },
	{ "|", "|=", LEVEL_BIT_OR, OP_BIT_OR },
	{ "^", "^=", LEVEL_BIT_XOR, OP_BIT_XOR },
	{ "&", "&=", LEVEL_BIT_AND, OP_BIT_AND },
	{ "in", NULL, LEVEL_IN, OP_NONE },
	{ "==", NULL, LEVEL_COMPARE, OP_EQUAL },
	{ "!=", NULL, LEVEL_COMPARE, OP_NOT_EQUAL },
	{ "<", NULL, LEVEL_COMPARE, OP_LESS },
	{ "<=", NULL, LEVEL_COMPARE, OP_LESS_EQUAL },
	{ ">", NULL, LEVEL_COMPARE, OP_GREATER },
	{ ">=", NULL, LEVEL_COMPARE, OP_GREATER_EQUAL },
	{ "=~", NULL, LEVEL_COMPARE, OP_NONE },
	{ "!~", NULL, LEVEL_COMPARE, OP_NOT },
	{ "<<", "<<=", LEVEL_SHIFT, OP_SHIFT_LEFT },
	{ ">>", ">>=", LEVEL_SHIFT, OP_SHIFT_RIGHT },
	{ ".", ".=", LEVEL_JOIN, OP_JOIN },
	{ "+", "+=", LEVEL_SUM, OP_ADD },
	{ "-", "-=", LEVEL_SUM, OP_SUBTRACT },
	{ "*", "*=", LEVEL_PRODUCT, OP_MULTIPLY },
	{ "/", "/=", LEVEL_PRODUCT, OP_DIVIDE },
	{ "%", "%=", LEVEL_PRODUCT, OP_REMAINDER },
	{ NULL, "=", 0, OP_NONE },
	{ NULL, "<<<", 0, OP_SAMPLE },
};

static const char *const statistics[] = { "@count", "@sum", "@min", "@max", "@avg", "@variance" };

static const struct at_word {
	const char *name;
	enum expr_kind kind;
	unsigned least, most; /* arguments */
} at_words[] = {
	{ "@count", EXPR_STATISTIC, 1, 1 },	{ "@sum", EXPR_STATISTIC, 1, 1 },
	{ "@min", EXPR_STATISTIC, 1, 1 },	{ "@max", EXPR_STATISTIC, 1, 1 },
	{ "@avg", EXPR_STATISTIC, 1, 1 },	{ "@variance", EXPR_STATISTIC, 1, 2 },
	{ "@hist_log", EXPR_HISTOGRAM, 1, 1 },	{ "@hist_linear", EXPR_HISTOGRAM, 4, 4 },
	{ "@cast", EXPR_OPERATOR, 2, 3 },	{ "@var", EXPR_OPERATOR, 1, 2 },
	{ "@entry", EXPR_OPERATOR, 1, 1 },	{ "@defined", EXPR_OPERATOR, 1, 1 },
	{ "@probewrite", EXPR_OPERATOR, 1, 1 },
};

/* Every node passes through here once its operands are set, so that no tree gets too high. */
static struct expr *finish(struct parser *p, struct expr *expr, struct place place)
{
	expr->place = place;
	for (unsigned i = 0; i < expr_slot_count(expr); i++)
		if (*expr_slot(expr, i))
			expr->height = MAX(expr->height, (*expr_slot(expr, i))->height + 1);
	if (expr->height > MAX_DEPTH)
		parser_fail(p, error_at(place, "the script nests more than %d deep", MAX_DEPTH));
	return expr;
}

static struct expr *wrap(struct parser *p, enum expr_kind kind, struct expr *a, struct place place)
{
	struct expr *expr = expr_new(p->arena, kind, place);

	expr->a = a;
	return finish(p, expr, place);
}

struct expr *parse_literal(struct parser *p)
{
	struct place place = p->at->place;
	bool negative = parser_accept(p, "-");
	_cleanup_free_ char *text = NULL;

	if (p->at->kind == TOKEN_NUMBER) {
		int64_t number = p->at->number;

		p->at++;
		return expr_number(p->arena, place,
				   negative ? operation_apply(OP_NEGATE, number, 0) : number);
	}
	if (negative || p->at->kind != TOKEN_STRING)
		parser_fail(p, token_unexpected(p->at, "a number or a string"));
	while (p->at->kind == TOKEN_STRING)
		append_format(&text, "%s", p->at++->text);
	return expr_string(p->arena, place, arena_strdup(p->arena, text ? text : ""));
}

/* After the [.  A * becomes NULL. */
static void parse_keys(struct parser *p, struct expr *expr)
{
	do
		expr_add_arg(p->arena, expr, parser_accept(p, "*") ? NULL : parse_expression(p));
	while (parser_accept(p, ","));
	if (expr->arg_count > MAX_KEYS)
		parser_fail(p, error_at(expr->place, "an array has at most %d keys", MAX_KEYS));
	parser_expect(p, "]");
}

static void parse_arguments(struct parser *p, struct expr *expr)
{
	parser_expect(p, "(");
	if (parser_accept(p, ")"))
		return;
	do
		expr_add_arg(p->arena, expr, parse_expression(p));
	while (parser_accept(p, ","));
	if (!parser_accept(p, ")"))
		parser_fail(p, token_unexpected(p->at, "',' or ')'"));
}

/* Removes the first argument, which the call has. */
static struct expr *shift_argument(struct expr *call)
{
	struct expr *first = call->args[0];

	call->arg_count--;
	memmove(call->args, call->args + 1, call->arg_count * sizeof(struct expr *));
	return first;
}

static const char *shift_string(struct parser *p, struct expr *call, const char *what)
{
	if (call->arg_count && call->args[0]->kind == EXPR_STRING)
		return shift_argument(call)->text;
	parser_fail(p, error_at(call->arg_count ? call->args[0]->place : call->place,
				"%s() starts with its %s, as a literal string", call->text, what));
	return "";
}

/* Without a format, text is the separator and number asks for a newline: types decide the rest. */
static struct expr *as_print(struct parser *p, struct expr *call)
{
	bool returns = call->text[0] == 's';
	const char *form = skip_prefix(call->text + returns, "print"), *separator = "";

	if (!form || !(streq(form, "") || streq(form, "ln") || streq(form, "f") ||
		       streq(form, "d") || streq(form, "dln")))
		return call;
	call->kind = EXPR_PRINT;
	call->type = returns ? TYPE_STRING : TYPE_VOID;
	if (*form == 'f') {
		struct place place = call->arg_count ? call->args[0]->place : call->place;
		struct error *err =
			format_parse(p->arena, shift_string(p, call, "format"), &call->format);

		if (err)
			parser_fail(p, error_placed(err, place));
		return call;
	}
	if (call->arg_count == 1 && call->args[0]->kind == EXPR_HISTOGRAM) {
		call->args[0]->type = call->type;
		return call->args[0];
	}
	if (*form == 'd')
		separator = shift_string(p, call, "separator");
	if (!call->arg_count && !streq(form, "ln"))
		parser_fail(p, error_at(call->place, "%s() has nothing to print", call->text));
	call->text = separator;
	call->number = ends_with(form, "ln");
	return call;
}

const char *operation_sign(enum operation op, bool assigning)
{
	for (const struct binary *binary = binaries;; binary++) {
		const char *sign = assigning ? binary->assigning : binary->sign;

		if (sign && binary->op == op)
			return sign;
	}
}

const char *statistic_name(enum statistic statistic)
{
	return statistics[statistic];
}

bool parse_statistic_name(const char *name, enum statistic *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
		if (streq(name, statistics[i])) {
			*ret = i;
			return true;
		}
	}
	return false;
}

/* The first argument becomes a, unless it is a name as for @var; the rest are literals. */
static void arrange_operands(struct parser *p, struct expr *expr, const struct at_word *word)
{
	bool is_operator = word->kind == EXPR_OPERATOR;

	if (expr->arg_count < word->least || expr->arg_count > word->most) {
		parser_fail(p, error_at(expr->place, "%s cannot take %u argument%s", word->name,
					expr->arg_count, expr->arg_count == 1 ? "" : "s"));
		return;
	}
	if (!streq(word->name, "@var"))
		expr->a = shift_argument(expr);
	if ((!is_operator || streq(word->name, "@probewrite")) && expr->a->kind != EXPR_VARIABLE)
		parser_fail(p, error_at(expr->a->place, "%s needs a variable", word->name));
	for (unsigned i = 0; i < expr->arg_count; i++)
		if (expr->args[i]->kind != (is_operator ? EXPR_STRING : EXPR_NUMBER))
			parser_fail(p, error_at(expr->args[i]->place, "%s needs a literal %s here",
						word->name, is_operator ? "string" : "number"));
	parse_statistic_name(word->name, &expr->statistic);
}

static struct expr *parse_at_word(struct parser *p)
{
	const struct token *token = p->at++;
	struct suggestion near = { .typed = token->text };

	for (size_t i = 0; i < ARRAY_SIZE(at_words); i++) {
		suggestion_offer(&near, at_words[i].name);
		if (!streq(token->text, at_words[i].name))
			continue;

		struct expr *expr = expr_new(p->arena, at_words[i].kind, token->place);
		expr->text = token->text;
		parse_arguments(p, expr);
		arrange_operands(p, expr, &at_words[i]);
		return finish(p, expr, token->place);
	}
	if (token_is(token, "@const"))
		parser_fail(p,
			    error_at(token->place, "@const is embedded C, which is not supported"));
	parser_fail(p, suggestion_hint(&near, error_at(token->place, "unknown macro or operator %s",
						       token->text)));
	return expr_number(p->arena, token->place, 0);
}

static struct expr *parse_variable(struct parser *p, const char *what)
{
	struct expr *expr = expr_new(p->arena, EXPR_VARIABLE, p->at->place);

	expr->text = parse_name(p, what);
	if (parser_accept(p, "["))
		parse_keys(p, expr);
	return finish(p, expr, expr->place);
}

struct expr *parse_subject(struct parser *p)
{
	if (token_is(p->at, "@hist_log") || token_is(p->at, "@hist_linear"))
		return parse_at_word(p);
	return parse_variable(p, "the name of a variable");
}

/* Takes the $ or $$ off the end of a name, from which expr was made. */
static struct expr *with_name(struct parser *p, struct expr *expr, const char *name)
{
	size_t length = strlen(name), marks = 0;

	while (marks < 2 && marks < length && name[length - marks - 1] == '$')
		marks++;
	if (length > marks)
		expr->text = arena_copy(p->arena, name, length - marks);
	if (!marks)
		return expr;
	expr = wrap(p, EXPR_PRETTY, expr, expr->place);
	expr->number = (int64_t)marks;
	return expr;
}

/* test has its keys, and "in" has been read. */
static struct expr *parse_membership(struct parser *p, struct expr *test)
{
	struct place place = p->at->place;

	test->text = parse_name(p, "the name of an array");
	return finish(p, test, place);
}

static struct expr *parse_primary(struct parser *p)
{
	const struct token *token = p->at;
	struct expr *expr;

	if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING)
		return parse_literal(p);
	if (parser_accept(p, "(")) {
		expr = parse_expression(p);
		parser_expect(p, ")");
		return expr;
	}
	if (parser_accept(p, "[")) {
		expr = expr_new(p->arena, EXPR_IN, token->place);
		parse_keys(p, expr);
		parser_expect(p, "in");
		return parse_membership(p, expr);
	}
	if (token->kind == TOKEN_WORD && token->text[0] == '@')
		return parse_at_word(p);
	if (token->kind == TOKEN_WORD && token->text[0] == '$' &&
	    token->text[strspn(token->text, "$")])
		return with_name(p, expr_new(p->arena, EXPR_TARGET, token->place),
				 p->at++->text + 1);
	if (token->kind != TOKEN_WORD || !token_is(token + 1, "("))
		return parse_variable(p, "an expression");

	expr = expr_new(p->arena, EXPR_CALL, token->place);
	expr->text = parse_name(p, "an expression");
	parse_arguments(p, expr);
	return as_print(p, finish(p, expr, token->place));
}

static struct expr *make_assignment(struct parser *p, enum operation op, struct expr *a,
				    struct expr *b, struct place place)
{
	bool is_target = a->kind == EXPR_MEMBER || a->kind == EXPR_INDEX ||
			 a->kind == EXPR_TARGET ||
			 (a->kind == EXPR_OPERATOR && streq(a->text, "@var"));

	if (!is_target && a->kind != EXPR_VARIABLE)
		parser_fail(p, error_at(place, "only a variable or an element can be assigned to"));
	return finish(p, expr_assign(p->arena, op, a, b), place);
}

static struct expr *make_step(struct parser *p, struct expr *a, const struct token *sign)
{
	return make_assignment(p, token_is(sign, "++") ? OP_ADD : OP_SUBTRACT, a,
			       expr_number(p->arena, sign->place, 1), sign->place);
}

static struct expr *parse_index(struct parser *p, struct expr *base, struct place place)
{
	bool is_bucket = base->kind == EXPR_HISTOGRAM;
	struct expr *expr = is_bucket ? base : wrap(p, EXPR_INDEX, base, place);

	if (is_bucket)
		expr->kind = EXPR_BUCKET;
	expr->b = parse_expression(p);
	parser_expect(p, "]");
	return finish(p, expr, expr->place);
}

static struct expr *parse_postfix(struct parser *p)
{
	struct expr *expr = parse_primary(p);

	for (;;) {
		const struct token *token = p->at;

		if (parser_accept(p, "->")) {
			const struct token *name = p->at;

			if (name->kind != TOKEN_WORD || strchr("$@", name->text[0]))
				parser_fail(p, token_unexpected(name, "the name of a member"));
			else
				expr = with_name(p, wrap(p, EXPR_MEMBER, expr, name->place),
						 p->at++->text);
		} else if (!expr_is_literal(expr) && parser_accept(p, "[")) {
			expr = parse_index(p, expr, token->place);
		} else if (parser_accept(p, "$") || parser_accept(p, "$$")) {
			expr = with_name(p, expr, token->text);
		} else if (parser_accept(p, "++") || parser_accept(p, "--")) {
			expr = make_step(p, expr, token);
			expr->yields_old = true;
			return expr;
		} else {
			return expr;
		}
	}
}

static struct expr *parse_unary(struct parser *p)
{
	const struct token *sign = p->at;
	bool steps = token_is(sign, "++") || token_is(sign, "--");

	if (!steps &&
	    (sign->kind != TOKEN_SIGN || sign->text[1] || !strchr("+-!~&", *sign->text)) &&
	    !token_is(sign, "!~"))
		return parse_postfix(p);
	p->at++;
	parser_descend(p, sign->place);

	struct expr *a = parse_unary(p);
	p->depth--;
	if (steps)
		return make_step(p, a, sign);
	if (*sign->text == '&')
		return wrap(p, EXPR_ADDRESS, a, sign->place);
	if (*sign->text == '+')
		return finish(
			p, expr_operation(p->arena, OP_ADD, a, expr_number(p->arena, a->place, 0)),
			sign->place);
	if (token_is(sign, "!~"))
		a = finish(p, expr_operation(p->arena, OP_COMPLEMENT, a, NULL), sign->place);

	enum operation op = *sign->text == '-'	 ? OP_NEGATE
			    : *sign->text == '!' ? OP_NOT
						 : OP_COMPLEMENT;
	if (a->kind == EXPR_NUMBER)
		return expr_number(p->arena, sign->place, operation_apply(op, a->number, 0));
	return finish(p, expr_operation(p->arena, op, a, NULL), sign->place);
}

static struct expr *parse_match(struct parser *p, struct expr *a, const struct token *sign)
{
	struct expr *match = wrap(p, EXPR_MATCH, a, sign->place);

	if (p->at->kind != TOKEN_STRING) {
		parser_fail(p, token_unexpected(p->at, "a regular expression as a literal string"));
		return match;
	}

	struct expr *pattern = parse_literal(p);
	struct error *err = regex_compile(p->arena, pattern->text, &match->regex);
	if (err)
		parser_fail(p, error_placed(err, pattern->place));
	if (token_is(sign, "=~"))
		return match;
	return finish(p, expr_operation(p->arena, OP_NOT, match, NULL), sign->place);
}

static const struct binary *find_binary(const struct token *token, bool assigning)
{
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++) {
		const char *sign = assigning ? binaries[i].assigning : binaries[i].sign;

		if (sign && token_is(token, sign))
			return &binaries[i];
	}
	return NULL;
}

static struct expr *parse_binary(struct parser *p, enum level loosest)
{
	struct expr *a = parse_unary(p);
	const struct binary *binary;

	while ((binary = find_binary(p->at, false)) && binary->level >= loosest) {
		const struct token *sign = p->at++;

		if (binary->level == LEVEL_IN) {
			struct expr *test = expr_new(p->arena, EXPR_IN, sign->place);

			a = parse_membership(p, expr_add_arg(p->arena, test, a));
		} else if (strchr(sign->text, '~')) {
			a = parse_match(p, a, sign);
		} else {
			struct expr *b = parse_binary(p, binary->level + 1);

			a = finish(p, expr_operation(p->arena, binary->op, a, b), sign->place);
		}
	}
	return a;
}

struct expr *parse_expression(struct parser *p)
{
	parser_descend(p, p->at->place);

	struct expr *expr = parse_binary(p, LEVEL_OR);
	struct place place = p->at->place;
	const struct binary *assignment = find_binary(p->at, true);

	if (assignment) {
		p->at++;
		expr = make_assignment(p, assignment->op, expr, parse_expression(p), place);
	} else if (parser_accept(p, "?")) {
		expr = wrap(p, EXPR_CHOICE, expr, place);
		expr->b = parse_expression(p);
		parser_expect(p, ":");
		expr->c = parse_expression(p);
		finish(p, expr, place);
	}
	p->depth--;
	return expr;
}
