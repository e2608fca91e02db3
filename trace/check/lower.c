#include "trace/check/lower.h"

#include "lib/base/parse.h"

/* Functions that are lowered inside their callers, to learn what their results point to. */
enum {
	MAX_LOWERING_DEPTH = 6
};

static struct error *lower(struct lowering *l, struct expr *expr,
			   const struct probe_type **pointee);

static struct error *lower_plain(struct lowering *l, struct expr *expr)
{
	const struct probe_type *ignored;

	return expr ? lower(l, expr, &ignored) : NULL;
}

static bool is_operator(const struct expr *expr, const char *name)
{
	return expr->kind == EXPR_OPERATOR && streq(expr->text, name);
}

static const struct probe_site *origin(const struct lowering *l)
{
	return l->match && l->match->origins ? l->match->origins[l->site] : NULL;
}

static bool is_returning(const struct lowering *l)
{
	return l->match && l->match->probe.at_return && !l->in_entry;
}

static bool is_at_syscall(const struct lowering *l)
{
	return l->match && probe_is_syscall(&l->match->probe);
}

static struct error *find_tracepoint_parameter(struct lowering *l, const struct expr *target,
					       struct datum *ret)
{
	const struct probe_variable *variables = NULL;
	size_t count = site_variables(l, &variables);
	_cleanup_free_ char *names = NULL;

	for (size_t i = 0; i < count; i++) {
		/* D knows them by position. */
		if (streq(variables[i].name, target->text) ||
		    streq(arena_format(l->checker->arena, "__arg%zu", i), target->text)) {
			*ret = datum_of(l, &variables[i], i, target->place);
			return NULL;
		}
		append_format(&names, " $%s", variables[i].name);
	}

	struct error *err =
		error_new("%s has no $%s", l->match->probe.sites[l->site].point, target->text);
	return names ? error_hint(err, "it has%s", names)
		     : error_hint(err, "the kernel's BTF does not name its arguments");
}

static struct error *find_variable(struct lowering *l, const struct expr *target, struct datum *ret)
{
	if (!l->match)
		return error_hint(error_new("a function cannot read $%s", target->text),
				  "read it in the probe, and pass it as an argument");
	if (is_at_syscall(l))
		return error_hint(error_new("$%s is a plain number at a system call", target->text),
				  "read what it points to with user_long() and its like");
	if (l->match->probe.kind == PROBE_TRACEPOINT)
		return find_tracepoint_parameter(l, target, ret);
	if (!origin(l))
		return error_new("%s has no target variables, so no $%s",
				 l->match->probe.sites[0].point, target->text);
	if (!streq(target->text, "return"))
		return asked_value(origin(l), target->text, &ret->value);
	if (!is_returning(l))
		return error_new("$return exists only when a function returns");
	return asked_returned(origin(l), &ret->value);
}

static struct error *find_in_module(struct lowering *l, const struct expr *expr, const char *module,
				    struct datum *ret)
{
	struct probe_target *target = l->match ? l->match->target : NULL;
	const char *name = expr->args[0]->text;
	const struct probe_type *type;
	struct error *err = NULL;

	if (module || !target)
		err = open_target(l->checker, module ? module : "kernel", &target);
	if (err)
		return err;
	if (is_operator(expr, "@cast")) {
		err = asked_type(target, name, &type);
		if (err)
			return err;
		ret->value = probe_value_at(type);
		return probe_value_address(&ret->value);
	}
	if (!probe_target_path(target))
		return asked_kernel_global(target, name, &ret->value);

	const char *own = origin(l) ? probe_target_path(origin(l)->target) : NULL;
	if (!own || !streq(own, probe_target_path(target)))
		return error_new("a variable of %s can be read only by a probe in that file",
				 probe_target_path(target));
	return asked_global(origin(l), name, is_returning(l), &ret->value);
}

/* For @cast and @var, whose second string lists where to look. */
static struct error *find_in_modules(struct lowering *l, const struct expr *expr, struct datum *ret)
{
	_cleanup_(string_vec_free) string_vec modules = { 0 };
	struct error *first = NULL;

	if (expr->arg_count > 1)
		split_list(expr->args[1]->text, ':', &modules);
	if (!modules.count)
		return find_in_module(l, expr, NULL, ret);
	vec_for_each(module, &modules) {
		/* The kernel's BTF has the types of all its headers. */
		if (skip_prefix(*module, "kernel<"))
			replace_string(module, "kernel");

		struct error *err = find_in_module(l, expr, *module, ret);
		if (!err) {
			error_free(first);
			return NULL;
		}
		error_keep_first(&first, err);
	}
	return first;
}

static struct error *resolve(struct lowering *l, struct expr *expr, struct datum *ret);

static struct error *resolve_index(struct lowering *l, struct expr *expr, struct datum *datum)
{
	struct arena *arena = l->checker->arena;
	const struct probe_type *element = datum->value.type->element;
	struct expr *start = NULL;

	if (expr->b->kind == EXPR_NUMBER || !element || !element->size) {
		struct error *err = probe_value_index(&datum->value, expr->b->number);

		return err ? error_placed(err, expr->place) : NULL;
	}

	struct error *err = lower_plain(l, expr->b) ?: datum_number(l->checker, datum, &start);
	if (err)
		return err;
	datum->base = expr_operation(
		arena, OP_ADD, start,
		expr_operation(arena, OP_MULTIPLY, expr->b,
			       expr_number(arena, expr->place, (int64_t)element->size)));
	datum->value = probe_value_at(element);
	return NULL;
}

/* A number of the script's, which is of use only if its type has come with it. */
static struct error *resolve_pointer(struct lowering *l, struct expr *expr, struct datum *ret)
{
	const struct probe_type *pointee;
	struct error *err = lower(l, expr, &pointee);

	if (err)
		return err;
	if (!pointee)
		return error_hint(error_at(expr->place, "it is not known what this points to"),
				  "say so with @cast(POINTER, \"TYPE\")");
	*ret = (struct datum){ probe_value_at(pointee), expr, expr->place };
	return probe_value_address(&ret->value);
}

static bool is_step(const struct expr *expr)
{
	return expr->kind == EXPR_MEMBER || expr->kind == EXPR_INDEX || expr->kind == EXPR_ADDRESS;
}

static bool is_target_data(const struct expr *expr)
{
	return is_step(expr) || expr->kind == EXPR_TARGET || is_operator(expr, "@cast") ||
	       is_operator(expr, "@var");
}

static struct error *resolve(struct lowering *l, struct expr *expr, struct datum *ret)
{
	*ret = (struct datum){ 0 };
	if (!is_target_data(expr))
		return resolve_pointer(l, expr, ret);

	struct error *err = is_step(expr) ? resolve(l, expr->a, ret) : lower_plain(l, expr->a);
	if (err)
		return err;
	ret->place = expr->place;
	if (expr->kind == EXPR_INDEX)
		return resolve_index(l, expr, ret);
	if (expr->kind == EXPR_TARGET) {
		err = find_variable(l, expr, ret);
	} else if (expr->kind == EXPR_MEMBER) {
		err = probe_value_member(&ret->value, expr->text);
	} else if (expr->kind == EXPR_OPERATOR) {
		ret->base = expr->a;
		err = find_in_modules(l, expr, ret);
	} else if (!is_operator(expr->a, "@cast")) {
		err = probe_value_address(&ret->value);
	}
	return err ? error_placed(err, expr->place) : NULL;
}

/* The $name that a chain of steps starts from, or NULL. */
static const struct expr *root_of(const struct expr *expr)
{
	while (is_step(expr) || expr->kind == EXPR_PRETTY)
		expr = expr->a;
	return expr->kind == EXPR_TARGET ? expr : NULL;
}

static struct error *lower_special(struct lowering *l, const struct expr *target, int depth,
				   struct expr **ret)
{
	struct arena *arena = l->checker->arena;
	const char *name = target->text + 1;
	bool is_tracepoint = l->match && l->match->probe.kind == PROBE_TRACEPOINT;
	const struct site *site = is_tracepoint ? &l->match->probe.sites[l->site] : NULL;
	const struct probe_site *marker = origin(l) && origin(l)->name ? origin(l) : NULL;

	if (streq(name, "name") && (site || marker))
		*ret = expr_string(arena, target->place,
				   arena_strdup(arena, site ? site->name : marker->name));
	else if (streq(name, "system") && site)
		*ret = expr_string(arena, target->place, site->system);
	else if (streq(name, "provider") && marker)
		*ret = expr_string(arena, target->place, arena_strdup(arena, marker->provider));
	else if (streq(name, "return")
			 ? is_returning(l)
			 : (site || origin(l)) && (streq(name, "parms") || streq(name, "vars") ||
						   streq(name, "locals")))
		*ret = pretty_list(l, target, depth);
	else
		return error_at(target->place, "there is no $$%s here", name);
	return NULL;
}

static struct error *read_target(struct lowering *l, struct expr *expr, struct expr **ret,
				 const struct probe_type **pointee)
{
	int depth = expr->kind == EXPR_PRETTY ? (int)expr->number : 0;
	struct expr *subject = depth ? expr->a : expr;
	struct datum datum;

	if (subject->kind == EXPR_TARGET && is_at_syscall(l))
		return depth || subject->text[0] == '$'
			       ? error_hint(
					 error_at(subject->place, "a system call has no such text"),
					 "its arguments are in argstr, and its result in retstr")
			       : syscall_variable(l, subject, ret);
	if (subject->kind == EXPR_TARGET && subject->text[0] == '$')
		return lower_special(l, subject, depth, ret);

	struct error *err = resolve(l, subject, &datum);
	if (err)
		return err;
	if (depth) {
		*ret = pretty_datum(l->checker, &datum, depth);
		return NULL;
	}
	*pointee = probe_type_has_fields(datum.value.type) ? datum.value.type
							   : datum.value.type->element;
	return datum_number(l->checker, &datum, ret);
}

static struct error *lower_target(struct lowering *l, struct expr *expr,
				  const struct probe_type **pointee)
{
	struct arena *arena = l->checker->arena;
	const struct expr *root = root_of(expr);
	bool is_text = expr->kind == EXPR_PRETTY || (root && root->text[0] == '$');
	struct expr *result = NULL;
	struct error *err = read_target(l, expr, &result, pointee);

	if (err && l->checker->options->skip_bad_variables && !l->testing) {
		error_free(take_ptr(err));
		result = is_text ? expr_string(arena, expr->place, "")
				 : expr_number(arena, expr->place, 0);
	}
	if (result && !err)
		*expr = *result;
	return err;
}

static struct error *lower_entry(struct lowering *l, struct expr *entry,
				 const struct probe_type **pointee)
{
	if (!is_returning(l))
		return error_at(entry->place,
				"@entry works only in a .return probe, and does not nest");
	l->in_entry = true;

	struct error *err = lower(l, entry->a, pointee);
	l->in_entry = false;
	return err;
}

static void lower_defined(struct lowering *l, struct expr *expr)
{
	l->testing++;

	_cleanup_(error_freep) struct error *err = lower_plain(l, expr->a);
	l->testing--;
	vec_push(&l->decisions, err ? 'n' : 'y');
	*expr = *expr_number(l->checker->arena, expr->place, !err);
}

/* *ret says whether @defined has made it a number, so that the branch not taken must go. */
static struct error *lower_condition(struct lowering *l, struct expr *condition, bool *ret)
{
	size_t before = l->decisions.count;
	struct error *err = lower_plain(l, condition);

	*ret = !err && l->decisions.count > before && condition->kind == EXPR_NUMBER;
	return err;
}

static struct error *lower_choice(struct lowering *l, struct expr *expr,
				  const struct probe_type **pointee)
{
	const struct probe_type *other = NULL;
	bool decided;
	struct error *err = lower_condition(l, expr->a, &decided);

	if (decided) {
		*expr = *(expr->a->number ? expr->b : expr->c);
		return lower(l, expr, pointee);
	}
	err = err ?: lower(l, expr->b, pointee) ?: lower(l, expr->c, &other);
	if (!*pointee)
		*pointee = other;
	return err;
}

static struct error *lower_logic(struct lowering *l, struct expr *expr)
{
	bool decided;
	struct error *err = lower_condition(l, expr->a, &decided);
	bool is_cut_short =
		decided && (expr->op == OP_NOT || !expr->a->number == (expr->op == OP_AND));

	if (!err && !is_cut_short)
		err = lower_plain(l, expr->b);
	if (is_cut_short || (!err && decided && expr->b->kind == EXPR_NUMBER))
		*expr = *expr_number(l->checker->arena, expr->place,
				     operation_apply(expr->op, expr->a->number,
						     is_cut_short ? 0 : expr->b->number));
	return err;
}

static struct error *lower_assignment(struct lowering *l, struct expr *expr,
				      const struct probe_type **pointee)
{
	if (expr->a->kind != EXPR_VARIABLE)
		return error_at(expr->place,
				"target data cannot be changed: sonde has no guru mode");

	struct error *err = lower(l, expr->b, pointee) ?: lower_plain(l, expr->a);
	if (expr->op != OP_NONE)
		*pointee = NULL;
	else if (*pointee && !expr->a->variable->is_global)
		l->pointees[expr->a->variable->index] = *pointee;
	return err;
}

static struct error *lower(struct lowering *l, struct expr *expr, const struct probe_type **pointee)
{
	const struct expr *root = root_of(expr);
	struct error *err = NULL;

	*pointee = NULL;

	struct expr *fact = root == expr && is_at_syscall(l) ? syscall_fact(l, expr) : NULL;
	if (fact) {
		*expr = *fact;
		return NULL;
	}
	if (root && is_returning(l) && !streq(root->text, "return") &&
	    !streq(root->text, "$return")) {
		struct expr *inner = arena_copy(l->checker->arena, expr, sizeof(*expr));

		*expr = (struct expr){
			.kind = EXPR_OPERATOR, .place = expr->place, .text = "@entry", .a = inner
		};
	}
	if (is_target_data(expr) || expr->kind == EXPR_PRETTY)
		return lower_target(l, expr, pointee);
	if (is_operator(expr, "@entry"))
		return lower_entry(l, expr, pointee);
	if (expr->kind == EXPR_CHOICE)
		return lower_choice(l, expr, pointee);
	if (expr->kind == EXPR_LOGICAL || expr->op == OP_NOT)
		return lower_logic(l, expr);
	if (expr->kind == EXPR_ASSIGN)
		return lower_assignment(l, expr, pointee);
	if (is_operator(expr, "@defined"))
		lower_defined(l, expr);

	for (unsigned i = 0; i < expr_slot_count(expr) && !err; i++)
		err = lower_plain(l, *expr_slot(expr, i));
	if (expr->kind == EXPR_VARIABLE && !expr->variable->is_global) {
		if (l->in_entry)
			return error_hint(
				error_at(
					expr->place,
					"the local '%s' has no value yet when the function is entered",
					expr->text),
				"keep it outside @entry(), as in @entry($p)->member[%s]",
				expr->text);
		*pointee = l->pointees[expr->variable->index];
	} else if (expr->kind == EXPR_CALL && l->checker->lowering_depth < MAX_LOWERING_DEPTH) {
		lower_function(l->checker, expr->function);
		*pointee = expr->function->notes->pointee;
	}
	return err;
}

static bool lower_stmt(struct stmt *stmt, void *context)
{
	struct lowering *l = context;
	struct expr **slots[MAX_STMT_SLOTS];
	const struct probe_type *pointee = NULL;
	bool decided = false;

	if (l->err)
		return false;
	if (stmt->kind == STMT_IF) {
		l->err = lower_condition(l, stmt->expr, &decided);
	} else {
		unsigned count = stmt_slots(stmt, slots);

		for (unsigned i = 0; i < count && !l->err; i++)
			l->err = lower(l, *slots[i], &pointee);
	}
	if (stmt->kind == STMT_RETURN && pointee)
		l->function->notes->pointee = pointee;
	if (decided)
		*stmt = (struct stmt){ .kind = STMT_BLOCK,
				       .place = stmt->place,
				       .next = stmt->next,
				       .body = stmt->expr->number ? stmt->body : stmt->otherwise };
	return true;
}

struct error *lower_routine(struct lowering *l, struct stmt *body, unsigned local_count)
{
	l->pointees = xcalloc(local_count + 1, sizeof(const struct probe_type *));
	walk_stmt(body, &(struct visitor){ NULL, lower_stmt, l });
	free(take_ptr(l->pointees));
	return take_ptr(l->err);
}

void lower_function(struct checker *c, struct function *function)
{
	struct lowering l = { .checker = c, .function = function };

	if (function->notes->is_lowered)
		return;
	function->notes->is_lowered = true;
	c->lowering_depth++;
	checker_fail(c, lower_routine(&l, function->routine.body, function->routine.local_count));
	c->lowering_depth--;
	vec_free(&l.decisions);
}
