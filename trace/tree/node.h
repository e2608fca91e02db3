/* Makes, copies and walks the nodes of a tree.  New nodes lie in the arena that is given. */
#ifndef SONDE_TRACE_NODE_H
#define SONDE_TRACE_NODE_H

#include "lib/base/vec.h"
#include "trace/tree/tree.h"

/* items, with room for one more: such an array always has room up to a power of two. */
void *arena_grown(struct arena *arena, void *items, size_t count, size_t item_size);

/* Appends to an array that starts as NULL and grows only by this macro. */
#define arena_push(arena, items, count, ...)                                                       \
	do {                                                                                       \
		__typeof__((items)[0]) pushed_ = (__VA_ARGS__);                                    \
		(items) = arena_grown(arena, items, count, sizeof(__typeof__((items)[0])));        \
		(items)[(count)++] = pushed_;                                                      \
	} while (0)

char *arena_format(struct arena *arena, const char *format, ...) _printf_(2, 3);

struct expr *expr_new(struct arena *arena, enum expr_kind kind, struct place place);
struct expr *expr_number(struct arena *arena, struct place place, int64_t number);
struct expr *expr_string(struct arena *arena, struct place place, const char *text);
struct expr *expr_variable(struct arena *arena, struct place place, struct variable *variable);
struct expr *expr_builtin(struct arena *arena, struct place place, enum builtin_id id);

/* These stand where a does.  b is NULL for a unary operation. */
struct expr *expr_operation(struct arena *arena, enum operation op, struct expr *a, struct expr *b);
struct expr *expr_assign(struct arena *arena, enum operation op, struct expr *a, struct expr *b);

/* Returns expr. */
struct expr *expr_add_arg(struct arena *arena, struct expr *expr, struct expr *arg);

struct stmt *stmt_new(struct arena *arena, enum stmt_kind kind, struct place place);
struct stmt *stmt_of(struct arena *arena, enum stmt_kind kind, struct expr *expr);
struct stmt *stmt_if(struct arena *arena, struct expr *condition, struct stmt *body);

/* A block of two statements that are in no other.  Either may be NULL. */
struct stmt *stmt_pair(struct arena *arena, struct stmt *first, struct stmt *second);

/* Deep copies that share variables and functions.  NULL gives NULL. */
struct expr *expr_copy(struct arena *arena, const struct expr *expr);
struct stmt *stmt_copy(struct arena *arena, const struct stmt *stmt);

/* a, b, c and then args; some hold NULL. */
static inline unsigned expr_slot_count(const struct expr *expr)
{
	return 3 + expr->arg_count;
}

static inline struct expr **expr_slot(struct expr *expr, unsigned i)
{
	return i == 0 ? &expr->a : i == 1 ? &expr->b : i == 2 ? &expr->c : &expr->args[i - 3];
}

enum {
	MAX_STMT_SLOTS = 7 + 2 * MAX_KEYS
};

/* Where a statement's own expressions are.  Returns how many it has. */
unsigned stmt_slots(struct stmt *stmt, struct expr **slots[MAX_STMT_SLOTS]);

/* Each function may be NULL.  It sees a node before its children, and returns false to skip them.
 */
struct visitor {
	bool (*expr)(struct expr *expr, void *context);
	bool (*stmt)(struct stmt *stmt, void *context);
	void *context;
};

/* These accept NULL. */
void walk_expr(struct expr *expr, const struct visitor *visitor);
void walk_stmt(struct stmt *stmt, const struct visitor *visitor);

/* The result of an operation on numbers.  A divisor is not 0. */
int64_t operation_apply(enum operation op, int64_t a, int64_t b);

static inline bool expr_is_literal(const struct expr *expr)
{
	return expr->kind == EXPR_NUMBER || expr->kind == EXPR_STRING;
}

#endif
