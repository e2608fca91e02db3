/* Moves a handler's opening filter ahead of its aliases, so that rejected hits decode nothing. */
#include "trace/check/checker.h"

static bool note_dependence(struct expr *expr, void *found)
{
	*(bool *)found |= expr->kind >= EXPR_TARGET || expr->kind == EXPR_ASSIGN ||
			  (expr->kind == EXPR_VARIABLE && !expr->variable->is_global);
	return true;
}

static bool is_free_test(struct stmt *stmt)
{
	bool depends = false;

	if (!stmt || stmt->kind != STMT_IF || stmt->otherwise)
		return false;
	walk_expr(stmt->expr, &(struct visitor){ note_dependence, NULL, &depends });
	return !depends &&
	       !stmt_has_effect(&(struct stmt){ .kind = STMT_EXPR, .expr = stmt->expr });
}

static struct stmt *first_of(struct stmt *stmt)
{
	while (stmt && stmt->kind == STMT_BLOCK && stmt->body)
		stmt = stmt->body;
	return stmt;
}

static bool has_epilogue(const struct match *match)
{
	for (const struct layer *layer = match->layer; layer; layer = layer->user)
		if (layer->item->epilogue)
			return true;
	return false;
}

void hoist_guard(struct checker *c, struct match *match)
{
	struct stmt *test = match->handler ? match->handler->body : NULL;

	if (!match->prologue || !match->handler || match->handler->kind != STMT_BLOCK ||
	    !is_free_test(test) || stmt_has_effect(match->prologue))
		return;
	/* A condition, or an alias of the user's, may be what keeps the filter from failing. */
	for (const struct layer *layer = match->layer; layer; layer = layer->user)
		if (layer->condition || (layer->user && !layer->unit->source->is_own))
			return;

	struct expr *rejects = test->expr;
	if (test->body && first_of(test->body)->kind == STMT_NEXT)
		test->body = NULL;
	else if (!test->next && !has_epilogue(match))
		rejects = expr_operation(c->arena, OP_NOT, rejects, NULL);
	else
		return;
	test->kind = STMT_BLOCK;
	test->expr = NULL;
	match->probe.routine.body = stmt_pair(
		c->arena, stmt_if(c->arena, rejects, stmt_new(c->arena, STMT_NEXT, test->place)),
		match->probe.routine.body);
}
