/* Who calls whom, and which globals each handler can touch. */
#include "trace/check/checker.h"

enum {
	RECURSION_ALLOWANCE = 10
};

struct collector {
	struct checker *checker;
	struct function *caller; /* NULL in a handler */
};

static struct variable *variable_of(const struct expr *expr)
{
	return expr->kind == EXPR_VARIABLE || expr->kind == EXPR_IN ? expr->variable : NULL;
}

static void collect_global(struct checker *c, struct variable *variable)
{
	struct script *script = c->script;

	if (!variable || !variable->is_global || script_has_global(script, variable))
		return;
	variable->index = script->global_count;
	arena_push(c->arena, script->globals, script->global_count, variable);
}

static bool collect_expr(struct expr *expr, void *context)
{
	const struct collector *collector = context;
	struct checker *c = collector->checker;
	struct script *script = c->script;

	collect_global(c, variable_of(expr));
	if (expr->kind != EXPR_CALL)
		return true;
	for (struct function *function = expr->function; function; function = function->overload) {
		struct function_notes *caller = collector->caller ? collector->caller->notes : NULL;

		if (caller)
			arena_push(c->arena, caller->callees, caller->callee_count, function);
		if (function->notes->is_reached)
			continue;
		function->notes->is_reached = true;
		function->index = script->function_count;
		arena_push(c->arena, script->functions, script->function_count, function);
	}
	return true;
}

static bool collect_stmt(struct stmt *stmt, void *context)
{
	if (stmt->foreach)
		collect_global(((struct collector *)context)->checker, stmt->foreach->array);
	return true;
}

void collect_reached(struct checker *c)
{
	struct collector collector = { .checker = c };
	struct visitor visitor = { collect_expr, collect_stmt, &collector };
	const struct script *script = c->script;
	unsigned known = script->function_count;

	for (unsigned i = 0; i < script->probe_count; i++)
		walk_stmt(script->probes[i]->routine.body, &visitor);
	for (unsigned i = known; i < script->function_count && !c->err; i++) {
		collector.caller = script->functions[i];
		lower_function(c, collector.caller);
		walk_stmt(collector.caller->routine.body, &visitor);
	}
}

/* Visits code and all the functions that it can reach, each once. */
struct tour {
	struct checker *checker;
	VEC(struct function *) queue;
	struct variable *array; /* that must not change */
	struct place loop;
};

static void enqueue_callees(struct tour *tour, const struct expr *expr)
{
	if (expr->kind != EXPR_CALL)
		return;
	for (struct function *function = expr->function; function; function = function->overload) {
		if (function->notes->visit != tour->checker->visit)
			vec_push(&tour->queue, function);
		function->notes->visit = tour->checker->visit;
	}
}

static void take_tour(struct tour *tour, struct stmt *start, const struct visitor *visitor)
{
	tour->checker->visit++;
	tour->queue.count = 0;
	walk_stmt(start, visitor);
	for (size_t i = 0; i < tour->queue.count; i++)
		walk_stmt(tour->queue.items[i]->routine.body, visitor);
}

static bool mark_expr_in_kernel(struct expr *expr, void *tour)
{
	struct variable *variable = variable_of(expr);

	if (variable && variable->is_global)
		variable->in_kernel = true;
	enqueue_callees(tour, expr);
	return true;
}

static bool mark_stmt_in_kernel(struct stmt *stmt, void *tour)
{
	if (stmt->foreach && stmt->foreach->array)
		stmt->foreach->array->in_kernel = true;
	return true;
}

static void mark_in_kernel(struct checker *c, const struct probe *probe)
{
	struct tour tour = { .checker = c };

	take_tour(&tour, probe->routine.body,
		  &(struct visitor){ mark_expr_in_kernel, mark_stmt_in_kernel, &tour });
	vec_for_each(function, &tour.queue)
		(*function)->in_kernel = true;
	vec_free(&tour.queue);
}

static void refuse_change(const struct tour *tour, const struct expr *target)
{
	if (target->variable == tour->array)
		checker_fail(tour->checker,
			     error_also_at(error_at(target->place,
						    "'%s' is changed inside its own foreach",
						    tour->array->name),
					   tour->loop, "this is the loop"));
}

static bool find_assignment(struct expr *expr, void *tour)
{
	if (expr->kind == EXPR_ASSIGN)
		refuse_change(tour, expr->a);
	enqueue_callees(tour, expr);
	return true;
}

static bool find_deletion(struct stmt *stmt, void *tour)
{
	if (stmt->kind == STMT_DELETE)
		refuse_change(tour, stmt->expr);
	return true;
}

static bool check_loop(struct stmt *stmt, void *checker)
{
	if (!stmt->foreach || !stmt->foreach->array)
		return true;

	struct tour tour = { .checker = checker,
			     .array = stmt->foreach->array,
			     .loop = stmt->place };
	take_tour(&tour, stmt->body, &(struct visitor){ find_assignment, find_deletion, &tour });
	vec_free(&tour.queue);
	return true;
}

static bool reaches(struct checker *c, const struct function *from, const struct function *to)
{
	for (unsigned i = 0; i < from->notes->callee_count; i++) {
		const struct function *callee = from->notes->callees[i];

		if (callee == to)
			return true;
		if (callee->notes->visit == c->visit)
			continue;
		callee->notes->visit = c->visit;
		if (reaches(c, callee, to))
			return true;
	}
	return false;
}

/* The longest chain of calls that starts with this one, going round no cycle. */
static unsigned call_depth(const struct function *function)
{
	struct function_notes *notes = function->notes;
	unsigned deepest = 0;

	if (notes->call_depth)
		return notes->call_depth;
	notes->call_depth = 1;
	for (unsigned i = 0; i < notes->callee_count; i++) {
		unsigned depth = notes->callees[i] == function ? 0 : call_depth(notes->callees[i]);

		deepest = MAX(deepest, depth);
	}
	return notes->call_depth = deepest + 1;
}

void check_calls(struct checker *c)
{
	struct visitor loops = { NULL, check_loop, c };
	struct script *script = c->script;
	unsigned deepest = 1;
	bool any_recursive = false;

	for (unsigned i = 0; i < script->probe_count; i++) {
		walk_stmt(script->probes[i]->routine.body, &loops);
		if (probe_is_compiled(script->probes[i]))
			mark_in_kernel(c, script->probes[i]);
	}
	for (unsigned i = 0; i < script->function_count; i++) {
		struct function *function = script->functions[i];
		unsigned depth = call_depth(function);

		walk_stmt(function->routine.body, &loops);
		c->visit++;
		function->recursive = reaches(c, function, function);
		any_recursive |= function->recursive;
		deepest = MAX(deepest, depth);
	}
	if (!script->limits.nesting)
		script->limits.nesting = deepest + (any_recursive ? RECURSION_ALLOWANCE : 0);
}
