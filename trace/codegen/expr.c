#include "trace/codegen/machine.h"

enum {
	LONGEST_UNROLLED_TEXT = 64
};

static bool changes_a_local(const struct expr *expr, bool counting_itself)
{
	if (!expr)
		return false;
	if (counting_itself && expr->kind == EXPR_ASSIGN && !expr->a->variable->is_global)
		return true;
	for (unsigned i = 0; i < expr->arg_count; i++)
		if (changes_a_local(expr->args[i], true))
			return true;
	return changes_a_local(expr->a, true) || changes_a_local(expr->b, true) ||
	       changes_a_local(expr->c, true);
}

void start_expression(struct gen *g, const struct expr *expr)
{
	g->copies_locals = changes_a_local(expr, false);
}

void move_value(struct gen *g, enum type type, struct operand to, struct operand from)
{
	if (type == TYPE_STRING)
		copy_text(g, to, from);
	else if (type != TYPE_VOID)
		move(g, to, from);
}

void clear_value(struct gen *g, enum type type, struct operand place)
{
	if (type != TYPE_VOID)
		move(g, place, NUMBER(0));
}

struct operand gen_value(struct gen *g, const struct expr *expr)
{
	if (expr->kind == EXPR_NUMBER)
		return NUMBER(expr->number);
	if (expr->kind == EXPR_STRING)
		return constant_text(g, expr->text);
	if (expr->kind == EXPR_VARIABLE && !expr->variable->is_global && !g->copies_locals)
		return g->locals[expr->variable->index];

	struct operand value = new_value(g, expr->type);
	gen_into(g, expr, value);
	return value;
}

static int jump_for(enum operation op)
{
	static const int jumps[] = {
		[OP_EQUAL] = BPF_JEQ,	    [OP_NOT_EQUAL] = BPF_JNE, [OP_LESS] = BPF_JSLT,
		[OP_LESS_EQUAL] = BPF_JSLE, [OP_GREATER] = BPF_JSGT,  [OP_GREATER_EQUAL] = BPF_JSGE,
	};

	return jumps[op];
}

static void branch_on_comparison(struct gen *g, const struct expr *expr, bool wanted, int label)
{
	int op = wanted ? jump_for(expr->op) : opposite(jump_for(expr->op));
	struct operand a = gen_value(g, expr->a), b = gen_value(g, expr->b);

	if (expr->a->type != TYPE_STRING) {
		jump_if(g, a, op, b, label);
	} else if ((op == BPF_JEQ || op == BPF_JNE) && expr->b->kind == EXPR_STRING &&
		   strlen(expr->b->text) < LONGEST_UNROLLED_TEXT && a.base == AREA) {
		int differs = op == BPF_JNE ? label : new_label(g);

		jump_unless_text_is(g, a, expr->b->text, differs);
		if (op == BPF_JEQ) {
			jump(g, label);
			place_label(g, differs);
		}
	} else {
		struct operand order = new_number(g);

		compare_texts(g, order, a, b);
		jump_if(g, order, op, NUMBER(0), label);
	}
}

/* Jumps if the truth of expr is as wanted. */
static void branch(struct gen *g, const struct expr *expr, bool wanted, int label)
{
	struct extent used = g->used;

	if (expr->kind == EXPR_COMPARE) {
		branch_on_comparison(g, expr, wanted, label);
	} else if (expr->kind == EXPR_UNARY && expr->op == OP_NOT) {
		branch(g, expr->a, !wanted, label);
	} else if (expr->kind == EXPR_LOGICAL) {
		bool decisive = expr->op == OP_OR;
		int done = new_label(g);

		branch(g, expr->a, decisive, decisive == wanted ? label : done);
		branch(g, expr->b, wanted, label);
		place_label(g, done);
	} else {
		jump_if(g, gen_value(g, expr), wanted ? BPF_JNE : BPF_JEQ, NUMBER(0), label);
	}
	g->used = used;
}

void gen_unless(struct gen *g, const struct expr *condition, int label)
{
	start_expression(g, condition);
	branch(g, condition, false, label);
}

static void gen_truth(struct gen *g, const struct expr *expr, struct operand to)
{
	int done = new_label(g);

	move(g, to, NUMBER(0));
	branch(g, expr, false, done);
	move(g, to, NUMBER(1));
	place_label(g, done);
}

static void gen_unary(struct gen *g, const struct expr *expr, struct operand to)
{
	if (expr->op == OP_NOT)
		gen_truth(g, expr, to);
	else if (expr->op == OP_NEGATE)
		compute(g, to, NUMBER(0), BPF_SUB, gen_value(g, expr->a));
	else
		compute(g, to, gen_value(g, expr->a), BPF_XOR, NUMBER(-1));
}

static void append_joined(struct gen *g, struct builder to, const struct expr *expr)
{
	struct extent used = g->used;

	if (expr->kind == EXPR_BINARY) {
		append_joined(g, to, expr->a);
		append_joined(g, to, expr->b);
	} else {
		append(g, to, gen_value(g, expr));
	}
	g->used = used;
}

static void gen_binary(struct gen *g, const struct expr *expr, struct operand to)
{
	if (expr->op == OP_JOIN) {
		append_joined(g, builder_empty(g, to), expr);
		return;
	}
	gen_into(g, expr->a, to);
	gen_arithmetic(g, to, to, expr->op, gen_value(g, expr->b), expr->place);
}

static void gen_choice(struct gen *g, const struct expr *expr, struct operand to)
{
	int otherwise = new_label(g), done = new_label(g);

	branch(g, expr->a, false, otherwise);
	gen_into(g, expr->b, to);
	jump(g, done);
	place_label(g, otherwise);
	gen_into(g, expr->c, to);
	place_label(g, done);
}

static void gen_fallback(struct gen *g, const struct expr *expr, struct operand to)
{
	int outer = g->on_fault, failed = new_label(g), done = new_label(g);

	g->on_fault = failed;
	gen_into(g, expr->a, to);
	g->on_fault = outer;
	jump(g, done);
	place_label(g, failed);
	move(g, IN_AREA(fault), NUMBER(0));
	gen_into(g, expr->b, to);
	place_label(g, done);
}

/* to has no base if the value is not wanted. */
static void assign(struct gen *g, const struct expr *expr, struct operand value, struct operand to)
{
	const struct variable *variable = expr->a->variable;
	enum type type = to.base ? variable->type : TYPE_VOID;

	if (variable->is_global) {
		gen_global_assign(g, expr, value, to);
		return;
	}

	struct operand local = g->locals[variable->index];
	if (expr->yields_old)
		move_value(g, type, to, local);
	if (expr->op == OP_JOIN) {
		struct operand tail = new_value(g, TYPE_STRING); /* value may be the local itself */

		copy_text(g, tail, value);
		append(g, builder_extending(g, local), tail);
	} else if (variable->type == TYPE_STRING) {
		copy_text(g, local, value);
	} else {
		gen_arithmetic(g, local, local, expr->op, value, expr->place);
	}
	if (!expr->yields_old)
		move_value(g, type, to, local);
}

void gen_store(struct gen *g, const struct expr *variable, struct operand value)
{
	struct expr assignment = { .kind = EXPR_ASSIGN,
				   .place = variable->place,
				   .a = (struct expr *)variable };

	assign(g, &assignment, value, NUMBER(0));
}

void gen_effect(struct gen *g, const struct expr *expr)
{
	struct extent used = g->used;

	if (!expr)
		return;
	start_expression(g, expr);
	if (expr->kind == EXPR_ASSIGN)
		assign(g, expr, gen_value(g, expr->b), NUMBER(0));
	else
		gen_value(g, expr);
	g->used = used;
}

static void gen_variable(struct gen *g, const struct expr *expr, struct operand to)
{
	if (expr->variable->is_global)
		gen_global_read(g, expr, to);
	else
		move_value(g, expr->type, to, g->locals[expr->variable->index]);
}

/* to is a temporary that expr cannot read. */
void gen_into(struct gen *g, const struct expr *expr, struct operand to)
{
	struct extent used = g->used;

	switch (expr->kind) {
	case EXPR_NUMBER:
	case EXPR_STRING:
		move_value(g, expr->type, to, gen_value(g, expr));
		break;
	case EXPR_VARIABLE:
		gen_variable(g, expr, to);
		break;
	case EXPR_UNARY:
		gen_unary(g, expr, to);
		break;
	case EXPR_BINARY:
		gen_binary(g, expr, to);
		break;
	case EXPR_COMPARE:
	case EXPR_LOGICAL:
		gen_truth(g, expr, to);
		break;
	case EXPR_CHOICE:
		gen_choice(g, expr, to);
		break;
	case EXPR_ASSIGN:
		assign(g, expr, gen_value(g, expr->b), to);
		break;
	case EXPR_IN:
		gen_membership(g, expr, to);
		break;
	case EXPR_MATCH:
		gen_match(g, expr, to);
		break;
	case EXPR_CALL:
		gen_call(g, expr, to);
		break;
	case EXPR_BUILTIN:
		gen_builtin(g, expr, to);
		break;
	case EXPR_PRINT:
		if (expr->type == TYPE_STRING)
			gen_sprint(g, expr, to);
		else
			gen_print(g, expr);
		break;
	case EXPR_STATISTIC:
		gen_statistic(g, expr, to);
		break;
	case EXPR_HISTOGRAM:
		gen_histogram(g, expr, to);
		break;
	case EXPR_BUCKET:
		gen_bucket(g, expr, to);
		break;
	case EXPR_FALLBACK:
		gen_fallback(g, expr, to);
		break;
	default:
		gen_target_data(g, expr, to);
	}
	g->used = used;
}
