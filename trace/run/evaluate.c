/* The interpreter's expressions. */
#include "trace/run/hit.h"
#include "trace/tree/histogram.h"
#include "trace/tree/regex.h"

struct value hit_string(const struct hit *hit, const char *text)
{
	return (struct value){ .text = xmemdup0(text,
						strnlen(text, hit->limits->string_size - 1)) };
}

struct value hit_raise(struct hit *hit, enum fault fault, struct place place)
{
	if (!hit->fault) {
		hit->fault = fault;
		hit->fault_place = place;
	}
	return (struct value){ 0 };
}

static struct value number(int64_t value)
{
	return (struct value){ .number = value };
}

int64_t evaluate_number(struct hit *hit, const struct expr *expr)
{
	_cleanup_value_ struct value value = evaluate(hit, expr);

	return value.number;
}

bool evaluate_keys(struct hit *hit, struct expr *const *exprs, unsigned count, struct keys *ret)
{
	*ret = (struct keys){ 0 };
	for (unsigned i = 0; i < count; i++) {
		if (!exprs[i])
			continue;
		ret->values[i] = evaluate(hit, exprs[i]);
		ret->pattern.keys[i] =
			(struct scalar){ ret->values[i].number, value_text(ret->values[i]) };
		ret->pattern.given[i] = true;
	}
	return !hit->fault;
}

void keys_free(struct keys *keys)
{
	for (unsigned i = 0; i < MAX_KEYS; i++)
		value_free(&keys->values[i]);
}

/* NULL if there is none, or after an error. */
static const struct element *find_element(struct hit *hit, const struct expr *expr)
{
	_cleanup_(keys_free) struct keys keys;

	if (!evaluate_keys(hit, expr->args, expr->arg_count, &keys))
		return NULL;
	return global_find(hit->globals, expr->variable, keys.pattern.keys);
}

static struct value copy_of(const struct hit *hit, enum type type, struct scalar scalar)
{
	return type == TYPE_STRING ? hit_string(hit, scalar.text) : number(scalar.number);
}

static struct value load(struct hit *hit, const struct variable *variable,
			 const struct scalar *keys)
{
	if (!variable->is_global) {
		struct value local = hit->locals[variable->index];

		return copy_of(hit, variable->type,
			       (struct scalar){ local.number, value_text(local) });
	}

	const struct element *element = global_find(hit->globals, variable, keys);
	return element ? copy_of(hit, variable->type, element->value) : number(0);
}

static struct value evaluate_variable(struct hit *hit, const struct expr *expr)
{
	_cleanup_(keys_free) struct keys keys;

	if (!evaluate_keys(hit, expr->args, expr->arg_count, &keys))
		return number(0);
	return load(hit, expr->variable, keys.pattern.keys);
}

static void store(struct hit *hit, const struct expr *target, const struct scalar *keys,
		  struct scalar value)
{
	const struct variable *variable = target->variable;

	if (hit->fault)
		return;
	if (!variable->is_global) {
		struct value copy = copy_of(hit, variable->type, value);

		value_free(&hit->locals[variable->index]);
		hit->locals[variable->index] = copy;
	} else if (!global_set(hit->globals, variable, keys, value)) {
		hit_raise(hit, overflow_fault(variable), target->place);
	}
}

void store_scalar(struct hit *hit, const struct expr *target, struct scalar value)
{
	store(hit, target, NULL, value);
}

static struct value combine(struct hit *hit, const struct expr *expr, struct value a,
			    struct value b)
{
	if (expr->op == OP_JOIN) {
		_cleanup_free_ char *joined = xformat("%s%s", value_text(a), value_text(b));

		return hit_string(hit, joined);
	}
	if (expr->kind == EXPR_COMPARE && expr->a->type == TYPE_STRING)
		return number(operation_apply(expr->op, strcmp(value_text(a), value_text(b)), 0));
	if ((expr->op == OP_DIVIDE || expr->op == OP_REMAINDER) && !b.number)
		return hit_raise(hit, FAULT_DIVISION, expr->place);
	return number(operation_apply(expr->op, a.number, b.number));
}

static struct value evaluate_binary(struct hit *hit, const struct expr *expr)
{
	_cleanup_value_ struct value a = evaluate(hit, expr->a);
	_cleanup_value_ struct value b = evaluate(hit, expr->b);

	return combine(hit, expr, a, b);
}

/* These go through the store as they are, to add to what kernel handlers add meanwhile. */
static struct value accumulate(struct hit *hit, const struct expr *expr, const struct scalar *keys,
			       int64_t operand)
{
	const struct variable *variable = expr->a->variable;
	int64_t amount = expr->op == OP_SUBTRACT ? operation_apply(OP_NEGATE, operand, 0) : operand;
	const struct element *element =
		expr->op == OP_SAMPLE ? global_sample(hit->globals, variable, keys, amount)
				      : global_add(hit->globals, variable, keys, amount);

	if (!element)
		return hit_raise(hit, overflow_fault(variable), expr->a->place);
	if (expr->op == OP_SAMPLE)
		return number(amount);
	return number(
		operation_apply(OP_SUBTRACT, element->value.number, expr->yields_old ? amount : 0));
}

/* The text of a procfs file is the one string that may outgrow MAXSTRINGLEN. */
static struct value append_to_file(struct hit *hit, const struct variable *variable,
				   struct value more)
{
	struct value *text = &hit->locals[variable->index];
	char *joined = xformat("%s%s", value_text(*text), value_text(more));

	joined[strnlen(joined, hit->probe->file.max_size - 1)] = '\0';
	value_free(text);
	text->text = joined;
	return hit_string(hit, joined);
}

static struct value evaluate_assignment(struct hit *hit, const struct expr *expr)
{
	const struct variable *variable = expr->a->variable;
	_cleanup_value_ struct value operand = evaluate(hit, expr->b);
	_cleanup_(keys_free) struct keys keys;

	if (!evaluate_keys(hit, expr->a->args, expr->a->arg_count, &keys))
		return number(0);
	if (variable->is_global &&
	    (expr->op == OP_ADD || expr->op == OP_SUBTRACT || expr->op == OP_SAMPLE))
		return accumulate(hit, expr, keys.pattern.keys, operand.number);
	if (expr->op == OP_JOIN && variable == hit->probe->file.value &&
	    hit->probe->file.max_size > (size_t)hit->limits->string_size)
		return append_to_file(hit, variable, operand);

	_cleanup_value_ struct value old =
		expr->op ? load(hit, variable, keys.pattern.keys) : number(0);
	struct value new = expr->op ? combine(hit, expr, old, operand) : value_take(&operand);
	store(hit, expr->a, keys.pattern.keys, (struct scalar){ new.number, value_text(new) });
	if (expr->yields_old)
		new.number = old.number;
	return new;
}

static bool evaluate_membership(struct hit *hit, const struct expr *expr)
{
	_cleanup_(keys_free) struct keys keys;

	return evaluate_keys(hit, expr->args, expr->arg_count, &keys) &&
	       global_contains(hit->globals, expr->variable, &keys.pattern);
}

static bool evaluate_match(struct hit *hit, const struct expr *expr)
{
	_cleanup_value_ struct value subject = evaluate(hit, expr->a);
	bool matches = regex_matches(expr->regex, value_text(subject));

	if (!hit->fault && hit->interpreter->script->uses_groups) {
		hit->matched_regex = expr->regex;
		replace_string(&hit->matched_text, matches ? value_text(subject) : NULL);
	}
	return matches;
}

static struct value evaluate_statistic(struct hit *hit, const struct expr *expr)
{
	const struct element *element = find_element(hit, expr->a);

	if (element && element->stats.count)
		return number(stats_value(&element->stats, expr->statistic));
	if (expr->statistic == STAT_COUNT || expr->statistic == STAT_SUM)
		return number(0);
	return hit_raise(hit, FAULT_EMPTY_AGGREGATE, expr->place);
}

bool evaluate_buckets(struct hit *hit, const struct expr *statistic, uint64_t ret[LOG_BUCKETS])
{
	const struct element *element = find_element(hit, statistic);

	if (!element || !element->stats.count) {
		hit_raise(hit, FAULT_EMPTY_AGGREGATE, statistic->place);
		return false;
	}
	memcpy(ret, element->stats.buckets,
	       statistic->variable->histogram.bucket_count * sizeof(*ret));
	return true;
}

static struct value evaluate_bucket(struct hit *hit, const struct expr *expr)
{
	_cleanup_free_ uint64_t *counts = xcalloc(LOG_BUCKETS, sizeof(*counts));

	evaluate_buckets(hit, expr->a, counts);

	uint64_t bucket = evaluate_number(hit, expr->b);
	if (bucket >= expr->a->variable->histogram.bucket_count)
		return hit_raise(hit, FAULT_BUCKET, expr->place);
	return number((int64_t)counts[bucket]);
}

/* For %m and %M: puts the bytes beside their addresses. */
static void fetch_memory(struct hit *hit, const struct expr *print, struct value *values)
{
	const struct format *format = print->format;

	for (unsigned i = 0; i < format->piece_count; i++) {
		const struct format_piece *piece = &format->pieces[i];

		if (!piece->conversion)
			continue;
		values += (piece->width == FORMAT_STAR) + (piece->precision == FORMAT_STAR);
		if (piece->conversion == 'm' || piece->conversion == 'M') {
			size_t size = format_memory_size(
				piece, piece->precision == FORMAT_STAR ? values[-1].number : 0);

			value_free(values);
			values->text = xcalloc(size + 1, 1);
			if (!read_memory(hit, piece->alternate, values->number, values->text, size))
				hit_raise(hit, FAULT_READ, print->place);
		}
		values++;
	}
}

static void write_formatted(struct hit *hit, const struct expr *print, FILE *out)
{
	_cleanup_free_ struct value *values = xcalloc(print->arg_count + 1, sizeof(*values));
	_cleanup_free_ struct format_value *shown = xcalloc(print->arg_count + 1, sizeof(*shown));

	for (unsigned i = 0; i < print->arg_count; i++)
		values[i] = evaluate(hit, print->args[i]);
	fetch_memory(hit, print, values);
	for (unsigned i = 0; i < print->arg_count; i++)
		shown[i] = (struct format_value){ values[i].number, value_text(values[i]) };
	if (!hit->fault)
		format_write(out, print->format, shown);
	for (unsigned i = 0; i < print->arg_count; i++)
		value_free(&values[i]);
}

static void write_histogram(struct hit *hit, const struct expr *expr, FILE *out)
{
	_cleanup_free_ uint64_t *counts = xcalloc(LOG_BUCKETS, sizeof(*counts));

	if (evaluate_buckets(hit, expr->a, counts))
		histogram_write(out, &expr->a->variable->histogram, counts,
				hit->limits->histogram_elision);
}

static struct value evaluate_print(struct hit *hit, const struct expr *expr)
{
	_cleanup_free_ char *text = NULL;
	size_t size;
	bool returns = expr->type == TYPE_STRING;
	FILE *out = returns ? open_memstream(&text, &size) : hit->interpreter->sink->out;

	if (!out)
		return number(0);
	(expr->kind == EXPR_PRINT ? write_formatted : write_histogram)(hit, expr, out);
	return returns && fclose(out) == 0 ? hit_string(hit, text) : number(0);
}

static struct value evaluate_read(struct hit *hit, const struct expr *expr)
{
	uint64_t address = evaluate_number(hit, expr->a), bits = 0;
	unsigned unused = 64 - 8 * expr->read.size;

	if (!read_memory(hit, expr->read.user, address, &bits, expr->read.size))
		return hit_raise(hit, FAULT_READ, expr->place);
	return number(expr->read.is_signed ? (int64_t)(bits << unused) >> unused : (int64_t)bits);
}

static struct value evaluate_fallback(struct hit *hit, const struct expr *expr)
{
	struct value value = evaluate(hit, expr->a);

	if (!fault_can_be_caught(hit->fault))
		return value;
	value_free(&value);
	hit->fault = FAULT_NONE;
	return evaluate(hit, expr->b);
}

struct value evaluate(struct hit *hit, const struct expr *expr)
{
	if (hit->fault)
		return number(0);
	switch (expr->kind) {
	case EXPR_NUMBER:
		return number(expr->number);
	case EXPR_STRING:
		return hit_string(hit, expr->text);
	case EXPR_VARIABLE:
		return evaluate_variable(hit, expr);
	case EXPR_UNARY:
		return number(operation_apply(expr->op, evaluate_number(hit, expr->a), 0));
	case EXPR_BINARY:
	case EXPR_COMPARE:
		return evaluate_binary(hit, expr);
	case EXPR_LOGICAL:
		if (expr->op == OP_AND)
			return number(evaluate_number(hit, expr->a) &&
				      evaluate_number(hit, expr->b));
		return number(evaluate_number(hit, expr->a) || evaluate_number(hit, expr->b));
	case EXPR_CHOICE:
		return evaluate(hit, evaluate_number(hit, expr->a) ? expr->b : expr->c);
	case EXPR_ASSIGN:
		return evaluate_assignment(hit, expr);
	case EXPR_IN:
		return number(evaluate_membership(hit, expr));
	case EXPR_MATCH:
		return number(evaluate_match(hit, expr));
	case EXPR_CALL:
		return call_function(hit, expr);
	case EXPR_BUILTIN:
		return call_builtin(hit, expr);
	case EXPR_PRINT:
	case EXPR_HISTOGRAM:
		return evaluate_print(hit, expr);
	case EXPR_STATISTIC:
		return evaluate_statistic(hit, expr);
	case EXPR_BUCKET:
		return evaluate_bucket(hit, expr);
	case EXPR_READ:
		return evaluate_read(hit, expr);
	case EXPR_FALLBACK:
		return evaluate_fallback(hit, expr);
	default: /* the rest need a site in some code, which these handlers do not have */
		return hit_raise(hit, FAULT_READ, expr->place);
	}
}
