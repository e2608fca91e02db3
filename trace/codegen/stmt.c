#include "trace/codegen/machine.h"

enum {
	FAULT_TEXT_SIZE = 128
};

static void gen_if(struct gen *g, const struct stmt *stmt)
{
	int otherwise = new_label(g), done = new_label(g);

	gen_unless(g, stmt->expr, otherwise);
	gen_statement(g, stmt->body);
	if (stmt->otherwise)
		jump(g, done);
	place_label(g, otherwise);
	gen_statement(g, stmt->otherwise);
	place_label(g, done);
}

/* One round of a loop's body, up to where "continue" leads. */
void gen_round(struct gen *g, const struct stmt *loop, int on_break)
{
	int outer_break = g->on_break, outer_continue = g->on_continue;

	g->on_break = on_break;
	g->on_continue = new_label(g);
	count_action(g, loop->place);
	gen_statement(g, loop->body);
	place_label(g, g->on_continue);
	g->on_break = outer_break;
	g->on_continue = outer_continue;
}

static void gen_loop(struct gen *g, const struct stmt *stmt)
{
	int done = new_label(g);

	gen_effect(g, stmt->init);

	unsigned again = state_here(g);
	if (stmt->expr)
		gen_unless(g, stmt->expr, done);
	gen_round(g, stmt, done);
	gen_effect(g, stmt->step);
	go_to_state(g, NUMBER(again));
	place_label(g, done);
}

static void gen_return(struct gen *g, const struct stmt *stmt)
{
	if (stmt->expr) {
		enum type type = stmt->expr->type;

		start_expression(g, stmt->expr);
		move_value(g, type, type == TYPE_STRING ? g->result_text : IN_AREA(result),
			   gen_value(g, stmt->expr));
	} else if (g->function) {
		move(g, g->result_text, NUMBER(0));
		move(g, IN_AREA(result), NUMBER(0));
	}
	jump(g, g->on_return);
}

static void gen_next(struct gen *g, const struct stmt *stmt)
{
	if (g->function && !g->function->overload) {
		raise_fault(g, FAULT_NEXT, stmt->place);
		return;
	}
	if (g->function)
		move(g, IN_AREA(passed_on), NUMBER(1));
	jump(g, g->on_return);
}

/* Puts the text of any fault where error() leaves its own. */
static void word_the_fault(struct gen *g)
{
	char texts[1 << FAULT_BITS][FAULT_TEXT_SIZE] = { 0 };
	struct operand index = new_number(g);
	int done = new_label(g);

	for (enum fault fault = FAULT_USER + 1; fault <= FAULT_RANGE; fault++)
		snprintf(texts[fault], FAULT_TEXT_SIZE, "%s", fault_text(fault));
	compute(g, index, IN_AREA(fault), BPF_AND, NUMBER((1 << FAULT_BITS) - 1));
	jump_if(g, index, BPF_JEQ, NUMBER(FAULT_USER), done);
	update(g, index, BPF_MUL, NUMBER(FAULT_TEXT_SIZE));
	address_at(g, R3, constant_bytes(g, texts, sizeof(texts)), index, sizeof(texts) - 1, 1);
	copy_text(g, g->message, (struct operand){ R3, 0 });
	place_label(g, done);
}

static void gen_try(struct gen *g, const struct stmt *stmt)
{
	int outer = g->on_fault, caught = new_label(g), done = new_label(g);

	g->on_fault = caught;
	gen_statement(g, stmt->body);
	g->on_fault = outer;
	jump(g, done);
	place_label(g, caught);
	if (stmt->expr)
		word_the_fault(g);
	move(g, IN_AREA(fault), NUMBER(0));
	if (stmt->expr)
		gen_store(g, stmt->expr, g->message);
	gen_statement(g, stmt->otherwise);
	place_label(g, done);
}

static void gen_delete(struct gen *g, const struct expr *target)
{
	start_expression(g, target);
	if (target->variable->is_global)
		gen_global_delete(g, target);
	else
		clear_value(g, target->variable->type, g->locals[target->variable->index]);
}

void gen_statement(struct gen *g, const struct stmt *stmt)
{
	struct extent used = g->used;

	if (!stmt)
		return;
	if (stmt->kind != STMT_BLOCK)
		count_action(g, stmt->place);
	switch (stmt->kind) {
	case STMT_BLOCK:
		for (const struct stmt *inner = stmt->body; inner; inner = inner->next)
			gen_statement(g, inner);
		break;
	case STMT_EXPR:
		gen_effect(g, stmt->expr);
		break;
	case STMT_IF:
		gen_if(g, stmt);
		break;
	case STMT_LOOP:
		gen_loop(g, stmt);
		break;
	case STMT_FOREACH:
		gen_foreach(g, stmt);
		break;
	case STMT_BREAK:
		jump(g, g->on_break);
		break;
	case STMT_CONTINUE:
		jump(g, g->on_continue);
		break;
	case STMT_RETURN:
		gen_return(g, stmt);
		break;
	case STMT_NEXT:
		gen_next(g, stmt);
		break;
	case STMT_DELETE:
		gen_delete(g, stmt->expr);
		break;
	case STMT_TRY:
		gen_try(g, stmt);
		break;
	}
	g->used = used;
}
