/* After inference: every type must be known, and formats and histograms follow from them. */
#include "trace/check/checker.h"

enum {
	MAX_VARIANCE_SHIFT = 62
};

struct settler {
	struct checker *checker;
	const struct routine *routine;
};

static void give_format(struct checker *c, struct expr *print)
{
	_cleanup_free_ char *text = xstrdup("");

	for (unsigned i = 0; i < print->arg_count; i++) {
		for (const char *byte = print->text; i && *byte; byte++)
			append_format(&text, "%s%c", *byte == '%' ? "%" : "", *byte);
		append_format(&text, "%%%c", print->args[i]->type == TYPE_STRING ? 's' : 'd');
	}
	append_format(&text, "%s", print->number ? "\n" : "");
	checker_fail(c, format_parse(c->arena, text, &print->format));
}

static struct error *give_histogram(struct expr *use)
{
	struct histogram_shape shape = { .kind = HISTOGRAM_LOG, .bucket_count = LOG_BUCKETS };
	struct histogram_shape *known = &use->a->variable->histogram;

	if (use->arg_count) {
		shape = (struct histogram_shape){ HISTOGRAM_LINEAR, use->args[0]->number,
						  use->args[1]->number, use->args[2]->number, 0 };
		if (shape.step < 1 || shape.high < shape.low)
			return error_at(use->place,
					"@hist_linear needs low <= high, and a step above 0");

		uint64_t steps = ((uint64_t)shape.high - (uint64_t)shape.low) / shape.step;
		if (steps > LOG_BUCKETS - 3)
			return error_hint(error_at(use->place, "a histogram has at most %d buckets",
						   LOG_BUCKETS),
					  "take a larger step, or a smaller range");
		shape.bucket_count = steps + 3;
	}
	if (known->kind && (known->kind != shape.kind || known->low != shape.low ||
			    known->high != shape.high || known->step != shape.step))
		return error_at(use->place, "'%s' already has a histogram of another shape",
				use->a->variable->name);
	*known = shape;
	use->arg_count = 0;
	return NULL;
}

/* The variance is exact, so the shift is only checked. */
static struct error *give_variance(struct expr *use)
{
	int64_t shift = use->arg_count ? use->args[0]->number : 0;

	if (shift < 0 || shift > MAX_VARIANCE_SHIFT)
		return error_at(use->place, "the shift of @variance lies between 0 and %d",
				MAX_VARIANCE_SHIFT);
	use->a->variable->needs_variance = true;
	use->arg_count = 0;
	return NULL;
}

static void cut_to_fit(struct checker *c, struct expr *literal)
{
	size_t most = c->script->limits.string_size - 1;

	if (literal && literal->kind == EXPR_STRING && strlen(literal->text) > most)
		literal->text = arena_copy(c->arena, literal->text, most);
}

static void require_known(struct settler *s, const struct variable *variable, struct place place)
{
	bool known = variable->type;

	for (unsigned i = 0; i < variable->key_count; i++)
		known &= variable->key_types[i] != TYPE_UNKNOWN;
	if (!known)
		checker_fail(s->checker,
			     with_near_variable(s->checker, s->routine, variable,
						error_at(place, "nothing shows what type '%s' has",
							 variable->name)));
}

static bool settle_expr(struct expr *expr, void *context)
{
	struct settler *s = context;
	struct checker *c = s->checker;

	if (expr->kind == EXPR_VARIABLE || expr->kind == EXPR_IN)
		require_known(s, expr->variable, expr->place);
	else if (expr->kind == EXPR_CALL && !expr->type)
		checker_fail(c, error_at(expr->place, "nothing shows what type %s() returns",
					 expr->text));
	else if (expr->kind == EXPR_PRINT && !expr->format)
		give_format(c, expr);
	else if (expr->kind == EXPR_HISTOGRAM || expr->kind == EXPR_BUCKET)
		checker_fail(c, give_histogram(expr));
	else if (expr->kind == EXPR_STATISTIC && expr->statistic == STAT_VARIANCE)
		checker_fail(c, give_variance(expr));
	else if (expr->kind == EXPR_BUILTIN)
		c->script->uses_groups |= expr->builtin->id == BUILTIN_MATCHED ||
					  expr->builtin->id == BUILTIN_NGROUPS;
	cut_to_fit(c, expr);
	return true;
}

static bool settle_stmt(struct stmt *stmt, void *context)
{
	struct settler *s = context;
	struct foreach *loop = stmt->foreach;

	if (loop && loop->subject) {
		checker_fail(s->checker, give_histogram(loop->subject));
		loop->histogram = take_ptr(loop->subject)->a;
	} else if (loop && loop->array) {
		loop->array->needs_variance |= loop->sort_statistic == STAT_VARIANCE;
	}
	return true;
}

static void settle_routine(struct checker *c, const struct routine *routine)
{
	walk_stmt(routine->body,
		  &(struct visitor){ settle_expr, settle_stmt, &(struct settler){ c, routine } });

	/* What is left was used only by code that has been dropped. */
	for (unsigned i = 0; i < routine->local_count; i++)
		if (!routine->locals[i]->type)
			routine->locals[i]->type = TYPE_LONG;
}

static void settle_global(struct checker *c, struct variable *global)
{
	if (!global->key_count && (global->capacity || global->wraps))
		global->key_count = 1;
	if (global->key_count && !global->capacity)
		global->capacity = c->script->limits.map_entries;
	cut_to_fit(c, global->initial);

	/* One that is only tested, walked or deleted holds nothing, so any type will do. */
	if (global->written || (global->read && !global->key_count))
		return;
	global->type = global->type ?: TYPE_LONG;
	for (unsigned k = 0; k < global->key_count; k++)
		global->key_types[k] = global->key_types[k] ?: TYPE_LONG;
}

void settle_types(struct checker *c)
{
	const struct script *script = c->script;

	for (unsigned i = 0; i < script->global_count; i++)
		settle_global(c, script->globals[i]);
	infer_types(c);
	for (unsigned i = 0; i < script->probe_count && !c->err; i++)
		settle_routine(c, &script->probes[i]->routine);
	for (unsigned i = 0; i < script->function_count && !c->err; i++)
		settle_routine(c, &script->functions[i]->routine);
}
