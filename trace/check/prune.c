/* Finds what has no effect, and what is never assigned. */
#include "trace/check/checker.h"

static bool note_expr_effect(struct expr *expr, void *context)
{
	bool *found = context;

	if (expr->kind == EXPR_ASSIGN)
		*found |= expr->a->kind != EXPR_VARIABLE || expr->a->variable->is_global ||
			  expr->a->variable->name[0] == '$';
	else if (expr->kind == EXPR_PRINT || expr->kind == EXPR_HISTOGRAM)
		*found |= expr->type == TYPE_VOID;
	else if (expr->kind == EXPR_BUILTIN)
		*found |= expr->builtin->has_effect;
	else if (expr->kind == EXPR_MATCH)
		*found = true; /* for matched() */
	else if (expr->kind == EXPR_CALL)
		for (const struct function *f = expr->function; f; f = f->overload)
			*found |= f->notes->has_effect;
	return !*found;
}

static bool note_stmt_effect(struct stmt *stmt, void *context)
{
	bool *found = context;

	/* A tapset loops only to compute, and a result that nobody reads must cost nothing. */
	*found |= (stmt->kind == STMT_LOOP && !stmt->place.source->is_tapset) ||
		  stmt->kind == STMT_FOREACH ||
		  ((stmt->kind == STMT_DELETE || stmt->kind == STMT_TRY) && stmt->expr &&
		   stmt->expr->variable->is_global);
	return !*found;
}

bool stmt_has_effect(struct stmt *stmt)
{
	bool found = false;

	walk_stmt(stmt, &(struct visitor){ note_expr_effect, note_stmt_effect, &found });
	return found;
}

void find_function_effects(struct checker *c)
{
	for (bool changed = true; changed;) {
		changed = false;
		/* Backwards, since callees are bound after their callers. */
		for (size_t i = c->bound_functions.count; i--;) {
			struct function *function = c->bound_functions.items[i];

			if (!function->notes->has_effect && stmt_has_effect(function->routine.body))
				changed = function->notes->has_effect = true;
		}
	}
}

static void note_written(struct expr *target)
{
	if (target && target->kind == EXPR_VARIABLE)
		target->variable->written = true;
}

static bool note_expr_uses(struct expr *expr, void *context);

static void note_keys(struct expr *element)
{
	for (unsigned i = 0; i < element->arg_count; i++)
		walk_expr(element->args[i], &(struct visitor){ .expr = note_expr_uses });
}

static bool note_expr_uses(struct expr *expr, void *context)
{
	if (expr->kind == EXPR_ASSIGN) {
		note_written(expr->a);
		if (expr->op == OP_NONE || expr->op == OP_SAMPLE) {
			note_keys(expr->a);
			walk_expr(expr->b, &(struct visitor){ .expr = note_expr_uses });
			return false;
		}
	}
	if (expr->kind == EXPR_VARIABLE || expr->kind == EXPR_IN)
		expr->variable->read = true;
	return true;
}

static bool note_stmt_uses(struct stmt *stmt, void *context)
{
	struct expr *expr = stmt->expr;

	/* Where its value goes nowhere, n++ does not count as reading n. */
	if (stmt->kind == STMT_EXPR && expr->kind == EXPR_ASSIGN) {
		note_written(expr->a);
		note_keys(expr->a);
		walk_expr(expr->b, &(struct visitor){ .expr = note_expr_uses });
		return false;
	}
	if (stmt->kind == STMT_DELETE) {
		note_keys(expr);
		return false;
	}
	if (stmt->kind == STMT_TRY)
		note_written(expr);
	if (stmt->foreach) {
		if (stmt->foreach->array)
			stmt->foreach->array->read = true;
		note_written(stmt->foreach->value);
		for (unsigned i = 0; i < stmt->foreach->key_count; i++)
			note_written(stmt->foreach->keys[i]);
	}
	return true;
}

void note_uses(const struct routine *routine)
{
	walk_stmt(routine->body, &(struct visitor){ note_expr_uses, note_stmt_uses, NULL });
}

struct findings {
	bool assigns, reads_target;
};

static bool examine(struct expr *expr, void *context)
{
	struct findings *findings = context;

	findings->assigns |= expr->kind == EXPR_ASSIGN;
	findings->reads_target |= expr->kind >= EXPR_TARGET;
	return true;
}

/* The script's own plain assignments stay, so that the mistakes in them are found. */
static bool drop_if_unused(struct stmt *stmt, void *changed)
{
	struct expr *expr = stmt->expr;
	struct findings findings = { 0 };

	if (stmt->kind != STMT_EXPR || expr->kind != EXPR_ASSIGN || expr->op == OP_SAMPLE ||
	    stmt_has_effect(&(struct stmt){ .kind = STMT_EXPR, .expr = expr }) ||
	    expr->a->variable->read)
		return true;
	walk_expr(expr->b, &(struct visitor){ examine, NULL, &findings });
	if (findings.assigns || (!findings.reads_target && !stmt->place.source->is_tapset))
		return true;
	stmt->kind = STMT_BLOCK;
	stmt->expr = NULL;
	*(bool *)changed = true;
	return false;
}

void drop_unused_assignments(struct checker *c, struct routine *routine)
{
	for (bool changed = !c->options->keep_all; changed;) {
		changed = false;
		for (unsigned i = 0; i < routine->local_count; i++)
			routine->locals[i]->read = false;
		note_uses(routine);
		walk_stmt(routine->body, &(struct visitor){ NULL, drop_if_unused, &changed });
	}
}

struct error *with_near_variable(const struct checker *c, const struct routine *routine,
				 const struct variable *variable, struct error *err)
{
	struct suggestion near = { .typed = variable->name };

	for (unsigned i = 0; routine && i < routine->local_count; i++)
		if (routine->locals[i] != variable)
			suggestion_offer(&near, routine->locals[i]->name);
	for (unsigned i = 0; i < c->unit->global_count; i++)
		if (c->unit->globals[i] != variable)
			suggestion_offer(&near, c->unit->globals[i]->name);
	return strlen(variable->name) > 2 ? suggestion_hint(&near, err) : err;
}

void warn_of_unassigned(struct checker *c, const struct routine *routine, unsigned parameter_count)
{
	note_uses(routine);
	for (unsigned i = parameter_count; i < routine->local_count; i++) {
		const struct variable *local = routine->locals[i];

		if (local->read && !local->written && local->name[0] != '$')
			checker_warn(
				c, local->place,
				with_near_variable(c, routine, local,
						   error_at(local->place, "'%s' is never assigned",
							    local->name)));
	}
}
