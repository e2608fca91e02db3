#include "trace/stap/parser.h"

static struct stmt *parse_statement(struct parser *p);

struct stmt *parse_block(struct parser *p)
{
	struct stmt *block = stmt_new(p->arena, STMT_BLOCK, p->at->place);
	struct stmt **link = &block->body;

	parser_expect(p, "{");
	while (!p->err && !parser_accept(p, "}")) {
		if (p->at->kind == TOKEN_END || token_is(p->at, "probe") ||
		    token_is(p->at, "function"))
			parser_fail(p, error_also_at(token_unexpected(p->at, "'}'"), block->place,
						     "the block starts here"));
		*link = parse_statement(p);
		link = &(*link)->next;
	}
	return block;
}

static struct expr *parse_in_parentheses(struct parser *p)
{
	parser_expect(p, "(");

	struct expr *expr = parse_expression(p);
	parser_expect(p, ")");
	return expr;
}

static struct expr *parse_scalar(struct parser *p)
{
	struct expr *expr = expr_new(p->arena, EXPR_VARIABLE, p->at->place);

	expr->text = parse_name(p, "the name of a variable");
	return expr;
}

static void parse_loop_body(struct parser *p, struct stmt *stmt)
{
	p->open_loops++;
	stmt->body = parse_statement(p);
	p->open_loops--;
}

static void parse_if(struct parser *p, struct stmt *stmt)
{
	stmt->expr = parse_in_parentheses(p);
	stmt->body = parse_statement(p);
	if (parser_accept(p, "else"))
		stmt->otherwise = parse_statement(p);
}

static void parse_while(struct parser *p, struct stmt *stmt)
{
	stmt->expr = parse_in_parentheses(p);
	parse_loop_body(p, stmt);
}

static struct expr *parse_clause(struct parser *p, const char *end)
{
	struct expr *expr = token_is(p->at, end) ? NULL : parse_expression(p);

	parser_expect(p, end);
	return expr;
}

static void parse_for(struct parser *p, struct stmt *stmt)
{
	parser_expect(p, "(");
	stmt->init = parse_clause(p, ";");
	stmt->expr = parse_clause(p, ";");
	stmt->step = parse_clause(p, ")");
	parse_loop_body(p, stmt);
}

static void parse_sort(struct parser *p, struct foreach *loop, unsigned key)
{
	struct place place = p->at->place;
	int direction = parser_accept(p, "+") ? 1 : parser_accept(p, "-") ? -1 : 0;

	if (!direction)
		return;
	if (loop->direction)
		parser_fail(p, error_at(place, "a foreach can sort by one thing only"));
	loop->direction = direction;
	loop->sort_key = key;
}

static void parse_loop_keys(struct parser *p, struct foreach *loop)
{
	bool bracketed = parser_accept(p, "[");

	do {
		if (loop->key_count == MAX_KEYS) {
			parser_fail(p, error_at(p->at->place, "an array has at most %d keys",
						MAX_KEYS));
			return;
		}
		loop->keys[loop->key_count++] = parse_scalar(p);
		parse_sort(p, loop, loop->key_count);
	} while (bracketed && parser_accept(p, ","));
	if (bracketed)
		parser_expect(p, "]");
}

/* Whether "v =", "v+ =" or "v- =" follows. */
static bool names_value(const struct token *at)
{
	if (at->kind != TOKEN_WORD)
		return false;
	at += 1 + (token_is(at + 1, "+") || token_is(at + 1, "-"));
	return token_is(at, "=");
}

static void parse_foreach(struct parser *p, struct stmt *stmt)
{
	struct foreach *loop = arena_alloc(p->arena, sizeof(*loop));

	stmt->foreach = loop;
	parser_expect(p, "(");
	if (names_value(p->at)) {
		loop->value = parse_scalar(p);
		parse_sort(p, loop, 0);
		parser_expect(p, "=");
	}
	parse_loop_keys(p, loop);
	parser_expect(p, "in");
	loop->subject = parse_subject(p);
	if (p->at->kind == TOKEN_WORD && parse_statistic_name(p->at->text, &loop->sort_statistic)) {
		p->at++;
		if (!token_is(p->at, "+") && !token_is(p->at, "-"))
			parser_fail(p, token_unexpected(p->at, "'+' or '-'"));
	}
	parse_sort(p, loop, 0);
	if (parser_accept(p, "limit"))
		loop->limit = parse_expression(p);
	parser_expect(p, ")");
	parse_loop_body(p, stmt);
}

static void parse_jump(struct parser *p, struct stmt *stmt)
{
	if (!p->open_loops)
		parser_fail(p, error_at(stmt->place, "'%s' is not inside a loop", p->at[-1].text));
}

static void parse_return(struct parser *p, struct stmt *stmt)
{
	if (!p->in_function)
		parser_fail(p,
			    error_hint(error_at(stmt->place, "'return' is not inside a function"),
				       "'next' leaves a handler"));
	if (!token_is(p->at, ";") && !token_is(p->at, "}"))
		stmt->expr = parse_expression(p);
}

static void parse_delete(struct parser *p, struct stmt *stmt)
{
	bool parenthesised = parser_accept(p, "(");

	stmt->expr = parse_subject(p);
	if (stmt->expr->kind != EXPR_VARIABLE)
		parser_fail(p, error_at(stmt->expr->place, "only a variable can be deleted"));
	if (parenthesised)
		parser_expect(p, ")");
}

static void parse_try(struct parser *p, struct stmt *stmt)
{
	stmt->body = parse_block(p);
	parser_expect(p, "catch");
	if (parser_accept(p, "(")) {
		stmt->expr = parse_scalar(p);
		parser_expect(p, ")");
	}
	stmt->otherwise = parse_block(p);
}

static const struct form {
	const char *keyword;
	enum stmt_kind kind;
	void (*parse)(struct parser *p, struct stmt *stmt);
} forms[] = {
	{ "if", STMT_IF, parse_if },
	{ "while", STMT_LOOP, parse_while },
	{ "for", STMT_LOOP, parse_for },
	{ "foreach", STMT_FOREACH, parse_foreach },
	{ "break", STMT_BREAK, parse_jump },
	{ "continue", STMT_CONTINUE, parse_jump },
	{ "return", STMT_RETURN, parse_return },
	{ "next", STMT_NEXT, NULL },
	{ "delete", STMT_DELETE, parse_delete },
	{ "try", STMT_TRY, parse_try },
};

/* As a statement, "a && exit()" is an if: so its last operand need not have a value. */
static struct stmt *as_statement(struct arena *arena, struct expr *expr)
{
	if (expr->kind != EXPR_LOGICAL && expr->kind != EXPR_CHOICE)
		return stmt_of(arena, STMT_EXPR, expr);

	struct stmt *stmt = stmt_if(
		arena, expr->op == OP_OR ? expr_operation(arena, OP_NOT, expr->a, NULL) : expr->a,
		as_statement(arena, expr->b));
	if (expr->c)
		stmt->otherwise = as_statement(arena, expr->c);
	return stmt;
}

static struct stmt *parse_bare_statement(struct parser *p)
{
	struct place place = p->at->place;

	if (token_is(p->at, "{"))
		return parse_block(p);
	if (token_is(p->at, ";"))
		return stmt_new(p->arena, STMT_BLOCK, place);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (!parser_accept(p, forms[i].keyword))
			continue;

		struct stmt *stmt = stmt_new(p->arena, forms[i].kind, place);
		if (forms[i].parse)
			forms[i].parse(p, stmt);
		return stmt;
	}
	return as_statement(p->arena, parse_expression(p));
}

static struct stmt *parse_statement(struct parser *p)
{
	parser_descend(p, p->at->place);

	struct stmt *stmt = parse_bare_statement(p);
	parser_accept(p, ";");
	p->depth--;
	return stmt;
}
