/*
 * Follows handles through variables and functions, without regard to the order of statements.
 * What would look inside one is refused, since it would see the handle and not its text.
 */
#include "lib/base/table.h"
#include "trace/codegen/machine.h"
#include "trace/tree/node.h"

/* A variable, one key of an array, or the result of a function. */
struct holder {
	const void *key;
	const struct expr *maker;
};

struct flow {
	struct build *build;
	struct table holders;
	const struct function *function;
	struct error *err;
};

bool builtin_gives_handle(const struct builtin *builtin)
{
	switch (builtin->id) {
	case BUILTIN_CTIME:
	case BUILTIN_TZ_CTIME:
	case BUILTIN_SYMFILELINE:
	case BUILTIN_UBACKTRACE:
	case BUILTIN_SPRINT_UBACKTRACE:
	case BUILTIN_SPRINT_SYMS:
		return true;
	default:
		return builtin->type == TYPE_STRING && builtin_is_of_process(builtin->id);
	}
}

static const struct expr *held_by(struct flow *flow, const void *key)
{
	const struct holder *holder = table_find(&flow->holders, &key);

	return holder ? holder->maker : NULL;
}

static void hold(struct flow *flow, const void *key, const struct expr *maker)
{
	if (maker)
		((struct holder *)table_insert(&flow->holders, &key, NULL))->maker = maker;
}

/* What makes a handle that the value may contain, or NULL. */
static const struct expr *maker_of(struct flow *flow, struct expr *expr)
{
	const struct expr *maker = NULL;

	if (!expr || expr->type != TYPE_STRING)
		return NULL;
	switch (expr->kind) {
	case EXPR_HISTOGRAM:
		return expr;
	case EXPR_BUILTIN:
		return builtin_gives_handle(expr->builtin) ? expr : NULL;
	case EXPR_VARIABLE:
		return held_by(flow, expr->variable);
	case EXPR_CALL:
		for (const struct function *f = expr->function; f && !maker; f = f->overload)
			maker = held_by(flow, f);
		return maker;
	default:
		for (unsigned i = 0; i < expr_slot_count(expr) && !maker; i++)
			maker = maker_of(flow, *expr_slot(expr, i));
		return maker;
	}
}

static void refuse_look(struct flow *flow, const struct expr *use, struct expr *text)
{
	const struct expr *maker = maker_of(flow, text);

	if (!maker || flow->err)
		return;

	struct error *err =
		error_at(maker->place,
			 "in the kernel, the text of %s() can only be joined, stored and printed",
			 maker->kind == EXPR_BUILTIN ? maker->builtin->name : "sprint");
	flow->err = error_hint(error_also_at(err, use->place, "this looks inside it"),
			       "keep it in a global, and do that in a timer or end probe");
}

static bool is_empty_text(const struct expr *expr)
{
	return expr->kind == EXPR_STRING && !*expr->text;
}

/* strtol() gives 0, as it does for a name. */
static void check_builtin(struct flow *flow, struct expr *call)
{
	enum builtin_id id = call->builtin->id;

	flow->build->follows_processes |= builtin_is_of_process(id);
	if (call->type == TYPE_VOID || id == BUILTIN_STRTOL || builtin_gives_handle(call->builtin))
		return;
	for (unsigned i = 0; i < call->arg_count; i++)
		refuse_look(flow, call, call->args[i]);
}

static void check_sprint(struct flow *flow, struct expr *print)
{
	struct expr **arg = print->args;

	for (unsigned i = 0; i < print->format->piece_count; i++) {
		const struct format_piece *piece = &print->format->pieces[i];

		if (!piece->conversion)
			continue;
		arg += (piece->width == FORMAT_STAR) + (piece->precision == FORMAT_STAR);
		if (piece->width != FORMAT_ABSENT || piece->precision != FORMAT_ABSENT ||
		    piece->alternate)
			refuse_look(flow, print, *arg);
		arg++;
	}
}

static void follow_assignment(struct flow *flow, struct expr *assignment)
{
	const struct variable *variable = assignment->a->variable;

	hold(flow, variable, maker_of(flow, assignment->b));
	for (unsigned i = 0; i < assignment->a->arg_count; i++) {
		const struct expr *maker = maker_of(flow, assignment->a->args[i]);

		hold(flow, &variable->key_types[i], maker);
		flow->build->homes[variable->index].has_handle_keys |= maker != NULL;
	}
}

static bool follow_expr(struct expr *expr, void *context)
{
	struct flow *flow = context;

	if ((expr->kind == EXPR_BUILTIN || expr->kind == EXPR_HISTOGRAM) && maker_of(flow, expr))
		hold(flow, expr, expr);
	if (expr->kind == EXPR_ASSIGN) {
		follow_assignment(flow, expr);
	} else if (expr->kind == EXPR_CALL) {
		for (const struct function *f = expr->function; f; f = f->overload)
			for (unsigned i = 0; i < expr->arg_count; i++)
				hold(flow, f->routine.locals[i], maker_of(flow, expr->args[i]));
	} else if (expr->kind == EXPR_BUILTIN) {
		check_builtin(flow, expr);
	} else if (expr->kind == EXPR_PRINT && expr->type == TYPE_STRING) {
		check_sprint(flow, expr);
	} else if (expr->kind == EXPR_MATCH) {
		refuse_look(flow, expr, expr->a);
	} else if (expr->kind == EXPR_COMPARE && !is_empty_text(expr->a) &&
		   !is_empty_text(expr->b)) {
		refuse_look(flow, expr, expr->a);
		refuse_look(flow, expr, expr->b);
	}
	return true;
}

static bool follow_stmt(struct stmt *stmt, void *context)
{
	struct flow *flow = context;
	const struct foreach *loop = stmt->foreach;

	if (stmt->kind == STMT_RETURN)
		hold(flow, flow->function, maker_of(flow, stmt->expr));
	if (!loop || !loop->array)
		return true;
	if (loop->value)
		hold(flow, loop->value->variable, held_by(flow, loop->array));
	for (unsigned i = 0; i < loop->key_count; i++)
		if (loop->keys[i])
			hold(flow, loop->keys[i]->variable,
			     held_by(flow, &loop->array->key_types[i]));
	return true;
}

/* Letters, after a byte that texts rarely have. */
static uint64_t random_mark(void)
{
	uint64_t bits;

	arc4random_buf(&bits, sizeof(bits));
	return ((bits & HANDLE_DIGITS) + HANDLE_LETTERS) << 8 | 1;
}

struct error *build_trace_handles(struct build *build)
{
	const struct script *script = build->script;
	struct flow flow = { .build = build, .holders = TABLE_OF(struct holder) };
	struct visitor visitor = { follow_expr, follow_stmt, &flow };
	size_t known;

	do {
		known = flow.holders.count;
		for (unsigned i = 0; i < script->function_count; i++) {
			flow.function = script->functions[i];
			if (flow.function->in_kernel)
				walk_stmt(flow.function->routine.body, &visitor);
		}
		for (unsigned i = 0; i < script->probe_count; i++)
			if (probe_is_compiled(script->probes[i]))
				walk_stmt(script->probes[i]->routine.body, &visitor);
	} while (flow.holders.count > known);
	build->handle_mark = known ? random_mark() : 0;
	table_free(&flow.holders);
	return flow.err;
}
