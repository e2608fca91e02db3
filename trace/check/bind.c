/* Gives each name its variable or function, and puts a handler together from its aliases. */
#include "trace/check/checker.h"

struct scope {
	struct checker *checker;
	struct unit *unit;
	struct routine *routine;
	struct match *match; /* NULL in a function */
};

struct variable *add_local(struct checker *c, struct routine *routine, const char *name,
			   struct place place)
{
	struct variable *local = arena_alloc(c->arena, sizeof(*local));

	*local = (struct variable){ .name = name, .place = place, .index = routine->local_count };
	arena_push(c->arena, routine->locals, routine->local_count, local);
	return local;
}

void check_declarations(struct checker *c, const struct unit *unit)
{
	struct strset names = { 0 };

	for (unsigned i = 0; i < unit->global_count && !c->err; i++) {
		const struct variable *global = unit->globals[i];
		uint32_t first = strset_add(&names, global->name);

		if (first != i)
			checker_fail(c, error_also_at(error_at(global->place,
							       "the global '%s' is declared twice",
							       global->name),
						      unit->globals[first]->place,
						      "this is the first declaration"));
	}
	strset_free(&names);
}

static struct variable *global_in(const struct unit *unit, const char *name, bool or_private)
{
	for (unsigned i = 0; i < unit->global_count; i++)
		if (streq(unit->globals[i]->name, name) &&
		    (or_private || !unit->globals[i]->is_private))
			return unit->globals[i];
	return NULL;
}

static struct variable *find_global(const struct scope *scope, const char *name)
{
	struct checker *c = scope->checker;
	struct variable *global =
		global_in(scope->unit, name, true) ?: global_in(c->unit, name, false);

	if (global)
		return global;
	library_load(c->library, DECLARES_GLOBAL, name);
	vec_for_each(unit, &c->library->units) {
		global = global_in(*unit, name, false);
		if (global) {
			checker_use(c, *unit);
			return global;
		}
	}
	return NULL;
}

static struct variable *find_local(const struct routine *routine, const char *name)
{
	for (unsigned i = 0; i < routine->local_count; i++)
		if (streq(routine->locals[i]->name, name))
			return routine->locals[i];
	return NULL;
}

static struct variable *find_variable(const struct scope *scope, const struct expr *use)
{
	struct checker *c = scope->checker;

	/* A script cannot know the names that our tapsets use, so its globals are hidden from them.
	 */
	if (scope->unit->source->is_own && global_in(c->unit, use->text, false)) {
		struct variable *own = global_in(scope->unit, use->text, true);
		const char *name =
			scope->match ? arena_format(c->arena, "%s'", use->text) : use->text;

		return find_local(scope->routine, name) ?: own ?: add_local(c, scope->routine, name, use->place);
	}
	return find_local(scope->routine, use->text) ?: find_global(scope, use->text) ?:
		       add_local(c, scope->routine, use->text, use->place);
}

static struct variable *find_array(const struct scope *scope, const struct expr *use)
{
	struct variable *array = find_variable(scope, use);
	struct suggestion near = { .typed = use->text };

	if (array->is_global)
		return array;
	for (unsigned i = 0; i < scope->unit->global_count; i++)
		suggestion_offer(&near, scope->unit->globals[i]->name);

	struct error *err = error_at(use->place, "the array '%s' is not a global", use->text);
	checker_fail(scope->checker, near.best
					     ? suggestion_hint(&near, err)
					     : error_hint(err, "declare it: global %s", use->text));
	return array;
}

static bool note_returned_value(struct stmt *stmt, void *found)
{
	*(bool *)found |= stmt->kind == STMT_RETURN && stmt->expr;
	return true;
}

static void settle_void(struct function *chain)
{
	bool returns = false;

	for (struct function *function = chain; function; function = function->overload) {
		returns |= function->type != TYPE_UNKNOWN;
		walk_stmt(function->routine.body,
			  &(struct visitor){ .stmt = note_returned_value, .context = &returns });
	}
	for (; chain && !returns; chain = chain->overload)
		chain->type = TYPE_VOID;
}

static void add_to_chain(struct checker *c, struct function **chain, struct function *function,
			 struct unit *unit)
{
	while (*chain && (*chain)->priority <= function->priority)
		chain = &(*chain)->overload;
	function->overload = *chain;
	*chain = function;
	function->notes = arena_alloc(c->arena, sizeof(*function->notes));
	function->notes->unit = unit;
	vec_push(&c->bound_functions, function);
	checker_use(c, unit);
}

static bool answers(const struct function *function, const struct expr *call, bool is_private)
{
	return function->is_private == is_private && function->parameter_count == call->arg_count &&
	       streq(function->name, call->text);
}

/* A chain is linked when it is first called. */
static struct function *find_chain(const struct scope *scope, const struct expr *call,
				   bool is_private)
{
	struct checker *c = scope->checker;
	struct function *chain = NULL;

	vec_for_each(item, &c->library->units) {
		struct unit *unit = *item;

		for (unsigned i = 0; i < unit->function_count; i++) {
			struct function *function = unit->functions[i];

			if ((is_private && unit != scope->unit) ||
			    !answers(function, call, is_private))
				continue;
			if (function->notes && !chain)
				return function->notes->chain;
			add_to_chain(c, &chain, function, unit);
		}
	}
	for (struct function *function = chain; function; function = function->overload)
		function->notes->chain = chain;
	settle_void(chain);
	return chain;
}

static struct error *no_such_function(struct checker *c, const struct expr *call)
{
	static const char *const printers[] = { "print",    "println",	"printf",
						"printd",   "printdln", "sprint",
						"sprintln", "sprintf",	"log" };
	struct suggestion near = { .typed = call->text };
	int takes = -1;

	library_load(c->library, DECLARES_FUNCTION, NULL);
	vec_for_each(unit, &c->library->units) {
		for (unsigned i = 0; i < (*unit)->function_count; i++) {
			const struct function *function = (*unit)->functions[i];

			if (function->is_private && *unit != c->unit)
				continue;
			suggestion_offer(&near, function->name);
			if (takes < 0 && streq(function->name, call->text))
				takes = (int)function->parameter_count;
		}
	}
	for (size_t i = 0; i < BUILTIN_COUNT; i++) {
		suggestion_offer(&near, builtins[i].name);
		if (streq(builtins[i].name, call->text))
			takes = (int)strlen(builtins[i].parameters);
	}
	for (size_t i = 0; i < ARRAY_SIZE(printers); i++)
		suggestion_offer(&near, printers[i]);
	if (takes >= 0)
		return error_at(call->place, "%s() takes %d argument%s, not %u", call->text, takes,
				takes == 1 ? "" : "s", call->arg_count);
	return suggestion_hint(&near,
			       error_at(call->place, "there is no function %s()", call->text));
}

/* For tapsets: __kernel_read(address, size) and __user_read(), signed if size is negative. */
static bool bind_read(struct expr *call)
{
	bool user = streq(call->text, "__user_read");

	if ((!user && !streq(call->text, "__kernel_read")) || call->arg_count != 2 ||
	    call->args[1]->kind != EXPR_NUMBER)
		return false;

	int64_t size = call->args[1]->number;
	if (size < -8 || size > 8 || __builtin_popcountll(llabs(size)) != 1)
		return false;
	*call = (struct expr){ .kind = EXPR_READ,
			       .place = call->place,
			       .a = call->args[0],
			       .read = { llabs(size), size < 0, user } };
	return true;
}

/* Not a function in a tapset, since kernel handlers can print some strings that they cannot pass.
 */
static bool bind_log(struct checker *c, struct expr *call)
{
	if (!streq(call->text, "log") || call->arg_count != 1)
		return false;
	call->kind = EXPR_PRINT;
	call->type = TYPE_VOID;
	checker_fail(c, format_parse(c->arena, "%s\n", &call->format));
	return true;
}

static void bind_call(const struct scope *scope, struct expr *call)
{
	struct checker *c = scope->checker;

	library_load(c->library, DECLARES_FUNCTION, call->text);
	call->function = find_chain(scope, call, true) ?: find_chain(scope, call, false);
	if (call->function || bind_read(call) || bind_log(c, call))
		return;
	/* For D: ubacktrace(), with a literal number of frames. */
	if (streq(call->text, "__ubacktrace") && call->arg_count == 1) {
		call->number = call->args[--call->arg_count]->number;
		call->text += strlen("__");
	}
	call->kind = EXPR_BUILTIN;
	call->builtin = builtin_find(call->text, call->arg_count);
	if (!call->builtin)
		checker_fail(c, no_such_function(c, call));
	else if (call->builtin->id == BUILTIN_REGISTER && call->args[0]->kind != EXPR_NUMBER)
		checker_fail(c, error_at(call->place, "%s() takes a literal number", call->text));
}

static void bind_file_value(const struct scope *scope, struct expr *expr)
{
	struct probe *probe = scope->match ? &scope->match->probe : NULL;

	if (!probe || !probe->file.name || !streq(expr->text, "value"))
		return;
	if (!probe->file.value) {
		probe->file.value =
			add_local(scope->checker, scope->routine, "$value", expr->place);
		probe->file.value->type = TYPE_STRING;
	}
	*expr = *expr_variable(scope->checker->arena, expr->place, probe->file.value);
}

struct write_search {
	const char *name;
	bool found;
};

static bool note_write(struct expr *expr, void *context)
{
	struct write_search *search = context;

	search->found |= expr->kind == EXPR_ASSIGN && expr->a->kind == EXPR_VARIABLE &&
			 streq(expr->a->text, search->name);
	return true;
}

static bool handler_writes(const struct match *match, const char *name)
{
	struct write_search search = { .name = name };
	const struct layer *layer = match ? match->layer : NULL;

	while (layer && layer->user)
		layer = layer->user;
	if (layer)
		walk_stmt(layer->item->body, &(struct visitor){ note_write, NULL, &search });
	return search.found;
}

static bool bind_expr(struct expr *expr, void *context)
{
	const struct scope *scope = context;

	if (scope->checker->err)
		return false;
	if (expr->kind == EXPR_IN || (expr->kind == EXPR_VARIABLE && expr->arg_count))
		expr->variable = find_array(scope, expr);
	else if (expr->kind == EXPR_VARIABLE)
		expr->variable = find_variable(scope, expr);
	else if (expr->kind == EXPR_CALL)
		bind_call(scope, expr);
	else if (expr->kind == EXPR_TARGET)
		bind_file_value(scope, expr);
	else if (expr->kind == EXPR_OPERATOR && streq(expr->text, "@probewrite"))
		*expr = *expr_number(scope->checker->arena, expr->place,
				     handler_writes(scope->match, expr->a->text));
	return true;
}

static bool bind_stmt(struct stmt *stmt, void *context)
{
	const struct scope *scope = context;
	struct foreach *loop = stmt->foreach;

	if (!loop)
		return true;

	struct expr *subject = take_ptr(loop->subject);
	if (subject->kind == EXPR_HISTOGRAM) {
		/* The shape is noted when types are settled. */
		loop->subject = subject;
		subject->type = TYPE_VOID;
		if (loop->key_count != 1 || loop->direction)
			checker_fail(scope->checker,
				     error_at(subject->place, "a histogram is walked with one key, "
							      "and is not sorted"));
		return true;
	}
	loop->array = find_array(scope, subject);
	if (subject->arg_count && subject->arg_count != loop->key_count)
		checker_fail(scope->checker,
			     error_at(subject->place, "the slice has %u keys, but the loop has %u",
				      subject->arg_count, loop->key_count));
	for (unsigned i = 0; i < subject->arg_count; i++)
		loop->slice[i] = subject->args[i];
	return true;
}

static struct stmt *bound_copy(struct scope *scope, const struct stmt *stmt)
{
	struct stmt *copy = stmt_copy(scope->checker->arena, stmt);

	walk_stmt(copy, &(struct visitor){ bind_expr, bind_stmt, scope });
	return copy;
}

static bool check_condition_part(struct expr *expr, void *checker)
{
	if (expr->kind == EXPR_ASSIGN || expr->kind == EXPR_CALL || expr->kind == EXPR_BUILTIN ||
	    expr->kind == EXPR_PRINT || expr->kind >= EXPR_TARGET ||
	    (expr->kind == EXPR_VARIABLE && !expr->variable->is_global))
		checker_fail(checker,
			     error_at(expr->place, "a probe's condition may only read globals"));
	return true;
}

static struct stmt *bind_condition(struct scope *scope, const struct expr *condition)
{
	struct checker *c = scope->checker;

	if (!condition)
		return NULL;

	struct expr *test = expr_operation(c->arena, OP_NOT, expr_copy(c->arena, condition), NULL);
	struct stmt *guard = bound_copy(
		scope, stmt_if(c->arena, test, stmt_new(c->arena, STMT_NEXT, condition->place)));
	if (!c->err)
		walk_stmt(guard, &(struct visitor){ check_condition_part, NULL, c });
	return guard;
}

static void bind_function_bodies(struct checker *c)
{
	while (c->bodies_bound < c->bound_functions.count) {
		struct function *function = c->bound_functions.items[c->bodies_bound++];
		struct scope scope = { c, function->notes->unit, &function->routine, NULL };

		function->routine.body = bound_copy(&scope, function->routine.body);
	}
}

void bind_match(struct checker *c, struct match *match)
{
	struct scope scope = { c, NULL, &match->probe.routine, match };
	struct stmt *guards = NULL, *bodies = NULL, *epilogues = NULL;
	struct arena *arena = c->arena;

	if (match->exits)
		bodies = stmt_of(arena, STMT_EXPR,
				 expr_builtin(arena, match->probe.place, BUILTIN_EXIT));
	for (const struct layer *layer = match->layer; layer; layer = layer->user) {
		scope.unit = layer->unit;
		checker_use(c, layer->unit);
		guards = stmt_pair(arena, guards, bind_condition(&scope, layer->condition));
		match->prologue = bodies;
		match->handler = bound_copy(&scope, layer->item->body);
		bodies = stmt_pair(arena, bodies, match->handler);
		epilogues = stmt_pair(arena, bound_copy(&scope, layer->item->epilogue), epilogues);
	}
	match->probe.routine.body = stmt_pair(arena, guards, stmt_pair(arena, bodies, epilogues));
	bind_function_bodies(c);
}
