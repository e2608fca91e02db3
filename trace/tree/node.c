#include "trace/tree/node.h"

void *arena_grown(struct arena *arena, void *items, size_t count, size_t item_size)
{
	if (count & (count - 1))
		return items;

	void *grown = arena_alloc(arena, MAX(1, 2 * count) * item_size);
	return count ? memcpy(grown, items, count * item_size) : grown;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *text = xvformat(format, args);
	va_end(args);
	return arena_strdup(arena, text);
}

struct expr *expr_new(struct arena *arena, enum expr_kind kind, struct place place)
{
	struct expr *expr = arena_alloc(arena, sizeof(*expr));

	expr->kind = kind;
	expr->place = place;
	return expr;
}

struct expr *expr_number(struct arena *arena, struct place place, int64_t number)
{
	struct expr *expr = expr_new(arena, EXPR_NUMBER, place);

	expr->type = TYPE_LONG;
	expr->number = number;
	return expr;
}

struct expr *expr_string(struct arena *arena, struct place place, const char *text)
{
	struct expr *expr = expr_new(arena, EXPR_STRING, place);

	expr->type = TYPE_STRING;
	expr->text = text;
	return expr;
}

struct expr *expr_variable(struct arena *arena, struct place place, struct variable *variable)
{
	struct expr *expr = expr_new(arena, EXPR_VARIABLE, place);

	expr->variable = variable;
	expr->text = variable->name;
	return expr;
}

struct expr *expr_builtin(struct arena *arena, struct place place, enum builtin_id id)
{
	struct expr *expr = expr_new(arena, EXPR_BUILTIN, place);

	expr->builtin = &builtins[id];
	expr->text = builtins[id].name;
	return expr;
}

struct expr *expr_operation(struct arena *arena, enum operation op, struct expr *a, struct expr *b)
{
	enum expr_kind kind = op >= OP_NEGATE  ? EXPR_UNARY
			      : op >= OP_AND   ? EXPR_LOGICAL
			      : op >= OP_EQUAL ? EXPR_COMPARE
					       : EXPR_BINARY;
	struct expr *expr = expr_new(arena, kind, a->place);

	expr->op = op;
	expr->a = a;
	expr->b = b;
	return expr;
}

struct expr *expr_assign(struct arena *arena, enum operation op, struct expr *a, struct expr *b)
{
	struct expr *expr = expr_operation(arena, op, a, b);

	expr->kind = EXPR_ASSIGN;
	return expr;
}

struct expr *expr_add_arg(struct arena *arena, struct expr *expr, struct expr *arg)
{
	arena_push(arena, expr->args, expr->arg_count, arg);
	return expr;
}

struct stmt *stmt_new(struct arena *arena, enum stmt_kind kind, struct place place)
{
	struct stmt *stmt = arena_alloc(arena, sizeof(*stmt));

	stmt->kind = kind;
	stmt->place = place;
	return stmt;
}

struct stmt *stmt_of(struct arena *arena, enum stmt_kind kind, struct expr *expr)
{
	struct stmt *stmt = stmt_new(arena, kind, expr->place);

	stmt->expr = expr;
	return stmt;
}

struct stmt *stmt_if(struct arena *arena, struct expr *condition, struct stmt *body)
{
	struct stmt *stmt = stmt_of(arena, STMT_IF, condition);

	stmt->body = body;
	return stmt;
}

struct stmt *stmt_pair(struct arena *arena, struct stmt *first, struct stmt *second)
{
	if (!first || !second)
		return first ? first : second;

	struct stmt *block = stmt_new(arena, STMT_BLOCK, first->place);
	block->body = first;
	first->next = second;
	return block;
}

struct expr *expr_copy(struct arena *arena, const struct expr *expr)
{
	if (!expr)
		return NULL;

	struct expr *copy = arena_copy(arena, expr, sizeof(*expr));
	copy->a = expr_copy(arena, expr->a);
	copy->b = expr_copy(arena, expr->b);
	copy->c = expr_copy(arena, expr->c);
	copy->arg_count = 0;
	for (unsigned i = 0; i < expr->arg_count; i++)
		expr_add_arg(arena, copy, expr_copy(arena, expr->args[i]));
	return copy;
}

unsigned stmt_slots(struct stmt *stmt, struct expr **slots[MAX_STMT_SLOTS])
{
	struct foreach *loop = stmt->foreach;
	unsigned count = 0, kept = 0;

	slots[count++] = &stmt->init;
	slots[count++] = &stmt->expr;
	slots[count++] = &stmt->step;
	if (loop) {
		slots[count++] = &loop->subject;
		slots[count++] = &loop->histogram;
		slots[count++] = &loop->limit;
		slots[count++] = &loop->value;
		for (unsigned i = 0; i < loop->key_count; i++) {
			slots[count++] = &loop->slice[i];
			slots[count++] = &loop->keys[i];
		}
	}
	for (unsigned i = 0; i < count; i++)
		if (*slots[i])
			slots[kept++] = slots[i];
	return kept;
}

struct stmt *stmt_copy(struct arena *arena, const struct stmt *stmt)
{
	struct stmt *first = NULL, **link = &first;

	for (; stmt; stmt = stmt->next) {
		struct stmt *copy = arena_copy(arena, stmt, sizeof(*stmt));
		struct expr **slots[MAX_STMT_SLOTS];

		if (stmt->foreach)
			copy->foreach = arena_copy(arena, stmt->foreach, sizeof(*stmt->foreach));
		for (unsigned i = stmt_slots(copy, slots); i--;)
			*slots[i] = expr_copy(arena, *slots[i]);
		copy->body = stmt_copy(arena, stmt->body);
		copy->otherwise = stmt_copy(arena, stmt->otherwise);
		*link = copy;
		link = &copy->next;
	}
	return first;
}

void walk_expr(struct expr *expr, const struct visitor *visitor)
{
	if (!expr || !visitor->expr || !visitor->expr(expr, visitor->context))
		return;
	for (unsigned i = 0; i < expr_slot_count(expr); i++)
		walk_expr(*expr_slot(expr, i), visitor);
}

void walk_stmt(struct stmt *stmt, const struct visitor *visitor)
{
	for (; stmt; stmt = stmt->next) {
		struct expr **slots[MAX_STMT_SLOTS];

		if (visitor->stmt && !visitor->stmt(stmt, visitor->context))
			continue;

		unsigned count = stmt_slots(stmt, slots);
		for (unsigned i = 0; i < count; i++)
			walk_expr(*slots[i], visitor);
		walk_stmt(stmt->body, visitor);
		walk_stmt(stmt->otherwise, visitor);
	}
}

int64_t operation_apply(enum operation op, int64_t a, int64_t b)
{
	uint64_t x = a, y = b;

	switch (op) {
	case OP_ADD:
		return (int64_t)(x + y);
	case OP_SUBTRACT:
		return (int64_t)(x - y);
	case OP_MULTIPLY:
		return (int64_t)(x * y);
	case OP_DIVIDE:
		return b == -1 ? (int64_t)-x : a / b;
	case OP_REMAINDER:
		return b == -1 ? 0 : a % b;
	case OP_SHIFT_LEFT:
		return (int64_t)(x << (y & 63));
	case OP_SHIFT_RIGHT:
		return a >> (y & 63);
	case OP_BIT_AND:
		return a & b;
	case OP_BIT_OR:
		return a | b;
	case OP_BIT_XOR:
		return a ^ b;
	case OP_EQUAL:
		return a == b;
	case OP_NOT_EQUAL:
		return a != b;
	case OP_LESS:
		return a < b;
	case OP_LESS_EQUAL:
		return a <= b;
	case OP_GREATER:
		return a > b;
	case OP_GREATER_EQUAL:
		return a >= b;
	case OP_AND:
		return a && b;
	case OP_OR:
		return a || b;
	case OP_NEGATE:
		return (int64_t)-x;
	case OP_NOT:
		return !a;
	case OP_COMPLEMENT:
		return ~a;
	default:
		return b;
	}
}
