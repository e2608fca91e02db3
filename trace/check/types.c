/* Type inference: what is known spreads through the whole script until nothing changes. */
#include "trace/check/checker.h"

struct typer {
	struct checker *checker;
	struct function *function; /* the one that a return belongs to */
	bool changed;
};

const char *type_name(enum type type)
{
	static const char *const names[] = { "unknown", "void", "long", "string", "stats" };

	return names[type];
}

static const char *a_value_of(enum type type)
{
	static const char *const names[] = { "unknown", "nothing", "a number", "a string",
					     "a statistic" };

	return names[type];
}

/* Fills in *known, which lies in the tree, if it is not known yet.  False if the two conflict. */
static bool learn(struct typer *t, enum type *known, enum type type)
{
	if (type && !*known) {
		*known = type;
		t->changed = true;
	}
	return !type || type == *known;
}

static bool unify(struct typer *t, enum type *a, enum type *b)
{
	return learn(t, a, *b) && learn(t, b, *a);
}

static void give_type(struct typer *t, struct variable *variable, enum type type,
		      struct place place)
{
	enum type before = variable->type;

	if (learn(t, &variable->type, type)) {
		if (variable->type != before)
			variable->typed_at = place;
		return;
	}

	struct error *err = error_at(place, "'%s' is used as %s here, but it is %s", variable->name,
				     a_value_of(type), a_value_of(before));
	checker_fail(t->checker,
		     error_also_at(err,
				   variable->typed_at.source ? variable->typed_at : variable->place,
				   "this makes it %s", a_value_of(before)));
}

static const char *describe_shape(struct arena *arena, unsigned key_count)
{
	return key_count ? arena_format(arena, "an array with %u key%s", key_count,
					key_count == 1 ? "" : "s")
			 : "a scalar";
}

static void give_shape(struct typer *t, struct variable *variable, unsigned key_count,
		       struct place place)
{
	struct arena *arena = t->checker->arena;

	if (!variable->shaped_at.source) {
		variable->shaped_at = place;
		variable->key_count = key_count;
	}
	if (variable->key_count != key_count)
		checker_fail(t->checker, error_also_at(error_at(place, "'%s' is used as %s here",
								variable->name,
								describe_shape(arena, key_count)),
						       variable->shaped_at, "but as %s here",
						       describe_shape(arena, variable->key_count)));
	else if (!key_count && (variable->capacity || variable->wraps))
		checker_fail(t->checker,
			     error_at(place, "'%s' is declared as an array, so it needs a key",
				      variable->name));
}

static enum type infer(struct typer *t, struct expr *expr, enum type wanted);

/* expr has the type that *type holds, whichever of the two is known. */
static void infer_as(struct typer *t, struct expr *expr, enum type *type)
{
	learn(t, type, infer(t, expr, *type));
}

static void infer_keys(struct typer *t, struct expr *expr, bool takes_wildcards)
{
	give_shape(t, expr->variable, expr->arg_count, expr->place);
	for (unsigned i = 0; i < expr->arg_count; i++) {
		if (expr->args[i])
			infer_as(t, expr->args[i], &expr->variable->key_types[i]);
		else if (!takes_wildcards)
			checker_fail(t->checker,
				     error_at(expr->place,
					      "* is a key only for 'delete', 'in' and 'foreach'"));
	}
}

static enum type infer_variable(struct typer *t, struct expr *expr, enum type wanted)
{
	struct variable *variable = expr->variable;

	infer_keys(t, expr, false);
	if (wanted == TYPE_STATS && !variable->is_global)
		checker_fail(t->checker,
			     error_hint(error_at(expr->place, "the statistic '%s' is not a global",
						 variable->name),
					"declare it: global %s", variable->name));
	if (variable->type == TYPE_STATS && wanted != TYPE_STATS)
		checker_fail(
			t->checker,
			error_hint(error_at(expr->place, "'%s' is a statistic", variable->name),
				   "add to it with <<<, and read it with @count, @sum, @avg..."));
	give_type(t, variable, wanted, expr->place);
	return variable->type;
}

static enum type infer_or_keep(struct typer *t, struct expr *expr, enum type wanted)
{
	enum type found = infer(t, expr, wanted);

	return found ? found : wanted;
}

/* Both have one type. */
static enum type infer_alike(struct typer *t, struct expr *a, struct expr *b, enum type type)
{
	return infer(t, b, infer_or_keep(t, a, type));
}

static enum type infer_assignment(struct typer *t, struct expr *expr, enum type wanted)
{
	if (expr->op == OP_NONE) {
		enum type type = infer(t, expr->b, TYPE_UNKNOWN);

		if (type)
			return infer(t, expr->a, type);
		type = infer(t, expr->a, wanted);
		/* Later rounds take it further down, so that nested assignments cost no more. */
		if (type && expr->b->kind != EXPR_ASSIGN)
			infer(t, expr->b, type);
		else if (type)
			give_type(t, expr->b->a->variable, type, expr->b->place);
		return type;
	}

	enum type type = expr->op == OP_JOIN ? TYPE_STRING : TYPE_LONG;
	infer(t, expr->a, expr->op == OP_SAMPLE ? TYPE_STATS : type);
	return infer(t, expr->b, type);
}

static enum type infer_call(struct typer *t, struct expr *call, enum type wanted)
{
	struct function *first = call->function;

	for (unsigned i = 0; i < call->arg_count; i++)
		infer_as(t, call->args[i], &first->routine.locals[i]->type);
	learn(t, &first->type, wanted);
	return first->type;
}

static void infer_letters(struct typer *t, struct expr *expr, const char *letters)
{
	if (letters && strlen(letters) != expr->arg_count) {
		checker_fail(t->checker,
			     error_at(expr->place, "the format takes %zu value%s, not %u",
				      strlen(letters), strlen(letters) == 1 ? "" : "s",
				      expr->arg_count));
		return;
	}
	for (unsigned i = 0; i < expr->arg_count; i++)
		infer(t, expr->args[i],
		      !letters		  ? TYPE_UNKNOWN
		      : letters[i] == 's' ? TYPE_STRING
					  : TYPE_LONG);
}

static enum type infer_operands(struct typer *t, struct expr *expr, enum type a, enum type b)
{
	if (expr->a)
		infer(t, expr->a, a);
	if (expr->b)
		infer(t, expr->b, b);
	return b;
}

static enum type infer_own(struct typer *t, struct expr *expr, enum type wanted)
{
	enum type type = expr->type ? expr->type : wanted;

	switch (expr->kind) {
	case EXPR_NUMBER:
	case EXPR_STRING:
		return expr->type;
	case EXPR_VARIABLE:
		return infer_variable(t, expr, wanted);
	case EXPR_BINARY:
		type = expr->op == OP_JOIN ? TYPE_STRING : TYPE_LONG;
		return infer_operands(t, expr, type, type);
	case EXPR_COMPARE:
		infer_alike(t, expr->a, expr->b, expr->a->type ? expr->a->type : expr->b->type);
		return TYPE_LONG;
	case EXPR_CHOICE:
		infer(t, expr->a, TYPE_LONG);
		return infer_alike(t, expr->b, expr->c, type);
	case EXPR_FALLBACK:
		return infer_alike(t, expr->a, expr->b, type);
	case EXPR_BY_SITE:
		for (unsigned i = 0; i < expr->arg_count; i++)
			type = infer_or_keep(t, expr->args[i], type);
		return type;
	case EXPR_ASSIGN:
		return infer_assignment(t, expr, wanted);
	case EXPR_IN:
		infer_keys(t, expr, true);
		return TYPE_LONG;
	case EXPR_MATCH:
		return infer_operands(t, expr, TYPE_STRING, TYPE_LONG);
	case EXPR_CALL:
		return infer_call(t, expr, wanted);
	case EXPR_BUILTIN:
		infer_letters(t, expr, expr->builtin->parameters);
		return expr->builtin->type;
	case EXPR_PRINT:
		infer_letters(t, expr, expr->format ? expr->format->arguments : NULL);
		return expr->type;
	case EXPR_HISTOGRAM:
		if (!expr->type)
			checker_fail(t->checker,
				     error_at(expr->place, "a histogram can only be printed alone, "
							   "indexed or walked with foreach"));
		infer(t, expr->a, TYPE_STATS);
		return expr->type;
	case EXPR_STATISTIC:
	case EXPR_BUCKET:
		return infer_operands(t, expr, TYPE_STATS, TYPE_LONG);
	default:
		return infer_operands(t, expr, TYPE_LONG, TYPE_LONG);
	}
}

static void infer_for_effect(struct typer *t, struct expr *expr, enum type wanted)
{
	if (!expr || t->checker->err)
		return;

	enum type type = infer_own(t, expr, wanted);
	t->changed |= type != expr->type;
	expr->type = type;
}

static enum type infer(struct typer *t, struct expr *expr, enum type wanted)
{
	infer_for_effect(t, expr, wanted);
	if (expr->type == TYPE_VOID)
		checker_fail(t->checker, error_at(expr->place, "this gives no value"));
	else if (wanted && expr->type && expr->type != wanted)
		checker_fail(t->checker, error_at(expr->place, "this is %s, but %s is needed",
						  a_value_of(expr->type), a_value_of(wanted)));
	return expr->type;
}

static void infer_foreach(struct typer *t, struct stmt *stmt)
{
	struct foreach *loop = stmt->foreach;
	struct variable *array = loop->array;
	enum type number = TYPE_LONG;

	if (loop->limit)
		infer(t, loop->limit, TYPE_LONG);
	if (array)
		give_shape(t, array, loop->key_count, stmt->place);
	infer_for_effect(t, loop->subject, TYPE_UNKNOWN);
	for (unsigned i = 0; i < loop->key_count; i++) {
		infer_as(t, loop->keys[i], array ? &array->key_types[i] : &number);
		if (array && loop->slice[i])
			infer_as(t, loop->slice[i], &array->key_types[i]);
	}
	if (array && loop->sort_statistic != STAT_COUNT)
		give_type(t, array, TYPE_STATS, stmt->place);
	if (loop->value && array && array->type == TYPE_STATS)
		checker_fail(t->checker, error_at(loop->value->place,
						  "a statistic cannot be copied to a variable"));
	else if (loop->value)
		infer_as(t, loop->value, array ? &array->type : &number);
}

static bool infer_stmt(struct stmt *stmt, void *context)
{
	struct typer *t = context;
	struct expr *expr = stmt->expr;

	infer_for_effect(t, stmt->init, TYPE_UNKNOWN);
	infer_for_effect(t, stmt->step, TYPE_UNKNOWN);
	if (stmt->foreach)
		infer_foreach(t, stmt);
	if (!expr)
		return true;
	if (stmt->kind == STMT_EXPR) {
		infer_for_effect(t, expr, TYPE_UNKNOWN);
	} else if (stmt->kind == STMT_RETURN) {
		infer_as(t, expr, &t->function->type);
	} else if (stmt->kind == STMT_DELETE) {
		if (expr->arg_count)
			infer_keys(t, expr, true);
		expr->type = expr->variable->type;
	} else {
		infer(t, expr, stmt->kind == STMT_TRY ? TYPE_STRING : TYPE_LONG);
	}
	return true;
}

static void unify_overloads(struct typer *t, struct function *a, struct function *b)
{
	bool agree = unify(t, &a->type, &b->type);

	for (unsigned i = 0; i < a->parameter_count; i++)
		agree &= unify(t, &a->routine.locals[i]->type, &b->routine.locals[i]->type);
	if (!agree)
		checker_fail(
			t->checker,
			error_also_at(
				error_at(a->place, "the overloads of %s() differ in type", a->name),
				b->place, "this is the other"));
}

static void infer_everywhere(struct typer *t)
{
	const struct script *script = t->checker->script;
	struct visitor visitor = { NULL, infer_stmt, t };

	for (unsigned i = 0; i < script->probe_count; i++)
		walk_stmt(script->probes[i]->routine.body, &visitor);
	for (unsigned i = 0; i < script->function_count; i++) {
		t->function = script->functions[i];
		walk_stmt(t->function->routine.body, &visitor);
		if (t->function->overload)
			unify_overloads(t, t->function, t->function->overload);
	}
}

void infer_types(struct checker *c)
{
	struct typer t = { .checker = c, .changed = true };

	for (unsigned i = 0; i < c->script->global_count; i++) {
		struct variable *global = c->script->globals[i];

		if (global->initial) {
			give_shape(&t, global, 0, global->place);
			give_type(&t, global, global->initial->type, global->initial->place);
		}
	}
	while (t.changed && !c->err) {
		t.changed = false;
		infer_everywhere(&t);
	}
}
