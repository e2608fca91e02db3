/* The interpreter's statements and calls. */
#include "lib/base/clock.h"
#include "trace/codegen/layout.h"
#include "trace/run/hit.h"

/* Deep calls of deep expressions end here, whatever MAXNESTING says. */
#define MAX_STACK_USE MIB(3)

enum {
	ACTIONS_BETWEEN_LOOKS = 1024
};

enum flow {
	FLOW_ON,
	FLOW_BREAK,
	FLOW_CONTINUE,
	FLOW_RETURN,
	FLOW_NEXT,
	FLOW_FAULT,
};

static enum flow execute(struct hit *hit, const struct stmt *stmt);

static bool is_overdue(struct hit *hit)
{
	const struct interpreter *interpreter = hit->interpreter;

	if (hit->grace_end)
		return clock_ns(CLOCK_MONOTONIC) >= hit->grace_end;
	if (interpreter->is_asked_to_stop(interpreter->sink->context))
		hit->grace_end = clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND;
	return false;
}

static bool count_action(struct hit *hit, const struct stmt *stmt)
{
	if (!hit->fault && hit->actions_left-- <= 0)
		hit_raise(hit, FAULT_ACTIONS, stmt->place);
	if (!hit->fault && hit->actions_left % ACTIONS_BETWEEN_LOOKS == 0 && is_overdue(hit))
		hit_raise(hit, FAULT_INTERRUPTED, stmt->place);
	return !hit->fault;
}

/* False if the loop ends, and then *flow says how. */
static bool run_round(struct hit *hit, const struct stmt *loop, enum flow *flow)
{
	*flow = execute(hit, loop->body);

	bool goes_on = *flow == FLOW_ON || *flow == FLOW_CONTINUE;
	if (goes_on || *flow == FLOW_BREAK)
		*flow = FLOW_ON;
	return goes_on;
}

static enum flow run_loop(struct hit *hit, const struct stmt *stmt)
{
	enum flow flow = FLOW_ON;

	if (stmt->init)
		evaluate_number(hit, stmt->init);
	while ((!stmt->expr || evaluate_number(hit, stmt->expr)) && count_action(hit, stmt) &&
	       run_round(hit, stmt, &flow))
		if (stmt->step)
			evaluate_number(hit, stmt->step);
	return flow;
}

static int64_t evaluate_limit(struct hit *hit, const struct foreach *loop)
{
	return loop->limit ? evaluate_number(hit, loop->limit) : INT64_MAX;
}

static enum flow walk_buckets(struct hit *hit, const struct stmt *stmt)
{
	const struct foreach *loop = stmt->foreach;
	_cleanup_free_ uint64_t *counts = xcalloc(LOG_BUCKETS, sizeof(*counts));
	enum flow flow = FLOW_ON;

	evaluate_buckets(hit, loop->histogram, counts);

	int64_t limit = evaluate_limit(hit, loop);
	limit = MIN(limit, loop->histogram->variable->histogram.bucket_count);
	for (int64_t i = 0; i < limit && count_action(hit, stmt); i++) {
		store_scalar(hit, loop->keys[0], (struct scalar){ i, "" });
		if (loop->value)
			store_scalar(hit, loop->value, (struct scalar){ (int64_t)counts[i], "" });
		if (!run_round(hit, stmt, &flow))
			break;
	}
	return flow;
}

static enum flow walk_array(struct hit *hit, const struct stmt *stmt)
{
	const struct foreach *loop = stmt->foreach;
	_cleanup_vec_ element_vec elements = { 0 };
	_cleanup_(keys_free) struct keys slice;
	enum flow flow = FLOW_ON;

	evaluate_keys(hit, loop->slice, loop->key_count, &slice);

	int64_t limit = evaluate_limit(hit, loop);
	global_list(hit->globals, loop->array, &slice.pattern, &elements);
	if (loop->direction)
		elements_sort(&elements, loop);
	limit = MIN(limit, (int64_t)elements.count);
	for (int64_t i = 0; i < limit && count_action(hit, stmt); i++) {
		for (unsigned k = 0; k < loop->key_count; k++)
			store_scalar(hit, loop->keys[k], elements.items[i]->keys[k]);
		if (loop->value)
			store_scalar(hit, loop->value, elements.items[i]->value);
		if (!run_round(hit, stmt, &flow))
			break;
	}
	return flow;
}

static void run_delete(struct hit *hit, const struct expr *target)
{
	_cleanup_(keys_free) struct keys keys;

	if (!evaluate_keys(hit, target->args, target->arg_count, &keys))
		return;
	if (target->variable->is_global)
		global_delete(hit->globals, target->variable,
			      target->arg_count ? &keys.pattern : NULL);
	else
		store_scalar(hit, target, (struct scalar){ 0, "" });
}

static enum flow run_try(struct hit *hit, const struct stmt *stmt)
{
	enum flow flow = execute(hit, stmt->body);

	if (!fault_can_be_caught(hit->fault))
		return flow;

	_cleanup_value_ struct value message = hit_string(
		hit, hit->fault == FAULT_USER ? hit->fault_message : fault_text(hit->fault));
	hit->fault = FAULT_NONE;
	if (stmt->expr)
		store_scalar(hit, stmt->expr, (struct scalar){ 0, message.text });
	return execute(hit, stmt->otherwise);
}

static void set_result(struct hit *hit, const struct expr *expr)
{
	struct value result = expr ? evaluate(hit, expr) : (struct value){ 0 };

	value_free(&hit->result);
	hit->result = result;
}

static enum flow run_statement(struct hit *hit, const struct stmt *stmt)
{
	switch (stmt->kind) {
	case STMT_BLOCK:
		return execute(hit, stmt->body);
	case STMT_EXPR:
		evaluate_number(hit, stmt->expr);
		break;
	case STMT_IF:
		return execute(hit,
			       evaluate_number(hit, stmt->expr) ? stmt->body : stmt->otherwise);
	case STMT_LOOP:
		return run_loop(hit, stmt);
	case STMT_FOREACH:
		return stmt->foreach->array ? walk_array(hit, stmt) : walk_buckets(hit, stmt);
	case STMT_BREAK:
		return FLOW_BREAK;
	case STMT_CONTINUE:
		return FLOW_CONTINUE;
	case STMT_RETURN:
		set_result(hit, stmt->expr);
		return FLOW_RETURN;
	case STMT_NEXT:
		hit->left_at = stmt->place;
		return FLOW_NEXT;
	case STMT_DELETE:
		run_delete(hit, stmt->expr);
		break;
	case STMT_TRY:
		return run_try(hit, stmt);
	}
	return FLOW_ON;
}

/* A statement and its successors. */
static enum flow execute(struct hit *hit, const struct stmt *stmt)
{
	enum flow flow = FLOW_ON;

	for (; stmt && flow == FLOW_ON && !hit->fault; stmt = stmt->next)
		if (stmt->kind == STMT_BLOCK || count_action(hit, stmt))
			flow = run_statement(hit, stmt);
	return hit->fault ? FLOW_FAULT : flow;
}

static void free_values(struct value *values, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		value_free(&values[i]);
	free(values);
}

static enum flow run_function(struct hit *hit, const struct function *function,
			      const struct value *args)
{
	struct value *callers = hit->locals;

	hit->locals = xcalloc(function->routine.local_count + 1, sizeof(struct value));
	for (unsigned i = 0; i < function->parameter_count; i++)
		hit->locals[i] = args[i].text ? hit_string(hit, args[i].text) : args[i];

	enum flow flow = execute(hit, function->routine.body);
	free_values(hit->locals, function->routine.local_count);
	hit->locals = callers;
	return flow;
}

struct value call_function(struct hit *hit, const struct expr *call)
{
	struct value *args = xcalloc(call->arg_count + 1, sizeof(*args));
	size_t stack_use = hit->stack_start - (const char *)__builtin_frame_address(0);
	enum flow flow = FLOW_NEXT;

	for (unsigned i = 0; i < call->arg_count; i++)
		args[i] = evaluate(hit, call->args[i]);
	if (hit->nesting++ >= hit->limits->nesting || stack_use > MAX_STACK_USE)
		hit_raise(hit, FAULT_NESTING, call->place);
	for (const struct function *f = call->function; f && flow == FLOW_NEXT; f = f->overload) {
		bool was_sound = !hit->fault;

		flow = run_function(hit, f, args);
		if (was_sound && hit->fault == FAULT_READ && enters_tapset(call, f))
			hit->fault_place = call->place;
	}
	hit->nesting--;
	free_values(args, call->arg_count);
	if (flow == FLOW_NEXT)
		return hit_raise(hit, FAULT_NEXT, hit->left_at);
	if (flow != FLOW_RETURN)
		return (struct value){ 0 };
	return value_take(&hit->result);
}

void interpret(const struct interpreter *interpreter, const struct probe *probe, char **value)
{
	const struct limits *limits = &interpreter->script->limits;
	const struct kernel_sink *sink = interpreter->sink;
	struct hit hit = { .interpreter = interpreter,
			   .limits = limits,
			   .globals = interpreter->globals,
			   .probe = probe,
			   .locals = xcalloc(probe->routine.local_count + 1, sizeof(struct value)),
			   .actions_left = probe->kind == PROBE_TIMER
						   ? limits->actions
						   : limits->actions_interruptible,
			   .stack_start = __builtin_frame_address(0) };
	struct value *shared =
		value && probe->file.value ? &hit.locals[probe->file.value->index] : NULL;

	if (shared)
		*shared = hit_string(&hit, *value);

	struct timing *timing = kernel_timing(interpreter->kernel, probe);
	int64_t start = timing ? clock_ns(CLOCK_MONOTONIC) : 0;
	execute(&hit, probe->routine.body);
	if (timing) {
		timing->hits++;
		timing->ns += clock_ns(CLOCK_MONOTONIC) - start;
	}
	if (shared)
		replace_string(value, value_text(*shared));

	const struct variable *overflowed = globals_commit(hit.globals);
	if (overflowed)
		hit_raise(&hit, overflow_fault(overflowed), overflowed->place);
	if (hit.fault)
		sink->fault(sink->context, hit.fault, hit.fault_message, hit.fault_place);
	free_values(hit.locals, probe->routine.local_count);
	value_free(&hit.result);
	free(hit.fault_message);
	free(hit.tokens);
	free(hit.matched_text);
}
