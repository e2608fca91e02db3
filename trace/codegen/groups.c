/*
 * The groups of a match, which a DFA cannot give.  This tries the paths through the expression's
 * nodes in order of preference, each node once at each position, and keeps the first of the
 * longest.
 */
#include "trace/codegen/machine.h"

#define NODE(search, member) beyond((search)->current, offsetof(struct regex_node, member))

struct search {
	const struct regex *regex;
	struct operand start, position, node, byte, best_end;
	struct operand current; /* a copy of the node */
	struct operand bounds;	/* along the present path */
	struct operand visited;
	size_t visited_size;
	struct operand stack, top; /* paths to try, and bounds to put back */
	size_t stack_size;
	unsigned step, back; /* states */
};

/* By way of r4. */
static struct operand word_at(struct gen *g, struct operand words, size_t size,
			      struct operand index)
{
	struct operand offset = new_number(g);

	compute(g, offset, index, BPF_MUL, NUMBER(8));
	address_at(g, R4, words, offset, size - 1, 8);
	return (struct operand){ R4, 0 };
}

/* Jumps if the bit is set.  *ret_mask picks it from the word that is returned. */
static struct operand jump_if_bit(struct gen *g, struct operand bits, size_t size,
				  struct operand number, struct operand *ret_mask, int label)
{
	struct operand part = new_number(g);

	*ret_mask = new_number(g);
	gen_arithmetic(g, *ret_mask, NUMBER(1), OP_SHIFT_LEFT, number, (struct place){ 0 });
	compute(g, part, number, BPF_RSH, NUMBER(6));

	struct operand word = word_at(g, bits, size, part);
	compute(g, part, word, BPF_AND, *ret_mask);
	jump_if(g, part, BPF_JNE, NUMBER(0), label);
	return word;
}

/* what is a node, or the complement of a bound's number. */
static void push(struct gen *g, const struct search *s, struct operand what,
		 struct operand position)
{
	struct operand item = new_number(g);

	compute(g, item, what, BPF_LSH, NUMBER(32));
	update(g, item, BPF_OR, position);
	move(g, word_at(g, s->stack, s->stack_size, s->top), item);
	update(g, s->top, BPF_ADD, NUMBER(1));
}

static void go_on(struct gen *g, const struct search *s)
{
	move(g, s->node, NODE(s, next));
	go_to_state(g, NUMBER(s->step));
}

static void visit(struct gen *g, const struct search *s, int if_seen)
{
	size_t size = s->regex->node_count * sizeof(struct regex_node);
	struct operand number = new_number(g), mask;

	compute(g, number, s->node, BPF_MUL, NUMBER(g->build->text_size));
	update(g, number, BPF_ADD, s->position);

	struct operand word = jump_if_bit(g, s->visited, s->visited_size, number, &mask, if_seen);
	update(g, word, BPF_OR, mask);
	compute(g, number, s->node, BPF_MUL, NUMBER(sizeof(struct regex_node)));
	address_at(g, R3, constant_bytes(g, s->regex->nodes, size), number, size, 1);
	copy_bytes(g, s->current, (struct operand){ R3, 0 }, sizeof(struct regex_node));
	load_byte(g, s->byte, g->matched_text, s->position);
}

static void follow(struct gen *g, const struct search *s, enum regex_node_kind kind, int dead_end)
{
	struct operand scratch = new_number(g), old = new_number(g);
	int takes = new_label(g);

	switch (kind) {
	case REGEX_ACCEPT:
		jump_if(g, s->position, BPF_JSLE, s->best_end, dead_end);
		move(g, s->best_end, s->position);
		move(g, s->bounds, s->start);
		move(g, beyond(s->bounds, 8), s->position);
		copy_bytes(g, g->group_bounds, s->bounds, GROUP_BOUNDS_SIZE);
		jump(g, dead_end);
		break;
	case REGEX_BYTES:
		jump_if_bit(g, NODE(s, bytes), 256 / 8, s->byte, &scratch, takes);
		jump(g, dead_end);
		place_label(g, takes);
		update(g, s->position, BPF_ADD, NUMBER(1));
		break;
	case REGEX_START:
	case REGEX_END:
		jump_if(g, kind == REGEX_START ? s->position : s->byte, BPF_JNE, NUMBER(0),
			dead_end);
		break;
	case REGEX_FORK:
		push(g, s, NODE(s, other), s->position);
		break;
	case REGEX_BOUND:
		move(g, old, word_at(g, s->bounds, GROUP_BOUNDS_SIZE, NODE(s, other)));
		move(g, (struct operand){ R4, 0 }, s->position);
		compute(g, scratch, NODE(s, other), BPF_XOR, NUMBER(-1));
		push(g, s, scratch, old);
		break;
	}
	go_on(g, s);
}

static void go_back(struct gen *g, const struct search *s, int if_exhausted)
{
	int undo = new_label(g);

	jump_if(g, s->top, BPF_JEQ, NUMBER(0), if_exhausted);
	update(g, s->top, BPF_SUB, NUMBER(1));
	move(g, s->node, word_at(g, s->stack, s->stack_size, s->top));
	compute(g, s->position, s->node, BPF_AND, NUMBER(INT32_MAX));
	update(g, s->node, BPF_ARSH, NUMBER(32));
	jump_if(g, s->node, BPF_JSLT, NUMBER(0), undo);
	go_to_state(g, NUMBER(s->step));
	place_label(g, undo);
	update(g, s->node, BPF_XOR, NUMBER(-1));
	move(g, word_at(g, s->bounds, GROUP_BOUNDS_SIZE, s->node), s->position);
	go_to_state(g, NUMBER(s->back));
}

static struct search new_search(struct gen *g, const struct regex *regex)
{
	struct search s = { .regex = regex,
			    .visited_size =
				    ALIGN_UP(regex->node_count * g->build->text_size / 8, 8),
			    .stack_size = 8 };

	for (unsigned i = 0; i < regex->node_count; i++)
		if (regex->nodes[i].kind >= REGEX_FORK)
			s.stack_size += 8 * (size_t)g->build->text_size;
	s.start = new_copy(g, NUMBER(0));
	s.top = new_copy(g, NUMBER(0));
	s.best_end = new_copy(g, NUMBER(-1));
	s.position = new_number(g);
	s.node = new_number(g);
	s.byte = new_number(g);
	s.current = new_bytes(g, sizeof(struct regex_node));
	s.bounds = new_bytes(g, GROUP_BOUNDS_SIZE + s.visited_size);
	s.visited = beyond(s.bounds, GROUP_BOUNDS_SIZE);
	s.stack = new_bytes(g, s.stack_size);
	/* A read that fails leaves zeros. */
	load(g, R3, NUMBER(0));
	copy_bytes(g, s.bounds, (struct operand){ R3, 0 }, GROUP_BOUNDS_SIZE + s.visited_size);
	return s;
}

void gen_find_groups(struct gen *g, const struct regex *regex, struct operand text,
		     struct operand matches)
{
	int dead_end = new_label(g), exhausted = new_label(g), done = new_label(g);

	move(g, IN_AREA(group_count), NUMBER(0));
	jump_if(g, matches, BPF_JEQ, NUMBER(0), done);
	move(g, IN_AREA(group_count), NUMBER(regex->group_count));
	copy_text(g, g->matched_text, text);

	struct search s = new_search(g, regex);
	unsigned next_start = state_here(g);
	move(g, s.node, NUMBER(regex->first_node));
	move(g, s.position, s.start);
	s.step = state_here(g);
	s.back = state_at(g, dead_end);
	visit(g, &s, dead_end);
	for (enum regex_node_kind kind = REGEX_ACCEPT; kind <= REGEX_BOUND; kind++) {
		int other = new_label(g);

		jump_if(g, NODE(&s, kind), BPF_JNE, NUMBER(kind), other);
		follow(g, &s, kind, dead_end);
		place_label(g, other);
	}
	place_label(g, dead_end);
	go_back(g, &s, exhausted);
	place_label(g, exhausted);
	jump_if(g, s.best_end, BPF_JSGE, NUMBER(0), done);
	update(g, s.start, BPF_ADD, NUMBER(1));
	go_to_state(g, NUMBER(next_start));
	place_label(g, done);
}

void gen_matched(struct gen *g, struct operand group, struct place place, struct operand to)
{
	struct operand start = new_number(g), length = new_number(g);

	raise_if(g, group, BPF_JGE, IN_AREA(group_count), FAULT_NO_GROUP, place);
	compute(g, start, group, BPF_MUL, NUMBER(2));
	move(g, length, word_at(g, beyond(g->group_bounds, 8), GROUP_BOUNDS_SIZE, start));
	move(g, start, word_at(g, g->group_bounds, GROUP_BOUNDS_SIZE, start));
	update(g, length, BPF_SUB, start);
	append_part(g, builder_empty(g, to), g->matched_text, start, length);
}
