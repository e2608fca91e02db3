/* The pattern is parsed to a tree, the tree becomes an NFA, and sets of its states the DFA. */
#include "trace/tree/regex.h"

#include <ctype.h>
#include <wctype.h>

#include "lib/base/strset.h"
#include "lib/base/vec.h"

enum {
	MAX_PATTERN = 1024,
	MAX_REPEATS = 255,
	MAX_NFA_STATES = 4096,
	MAX_DFA_STATES = 2048,
	UNBOUNDED = -1,
};

enum term_kind {
	TERM_EMPTY,
	TERM_BYTES,
	TERM_START,
	TERM_END,
	TERM_SEQUENCE,
	TERM_EITHER,
	TERM_BOUND, /* min is as regex_node.other */
	TERM_REPEAT,
};

struct term {
	enum term_kind kind;
	bool *bytes; /* 256 of them */
	struct term *a, *b;
	int min, max;
};

/* TERM_EITHER goes to both successors without reading; TERM_EMPTY is the one that accepts. */
struct state {
	enum term_kind kind;
	const bool *bytes;
	int next, other;
};

struct compiler {
	struct arena scratch;
	const char *at;
	const char *problem;
	VEC(struct state) states;
	unsigned steps, group_count;
};

struct state_set {
	uint64_t words[MAX_NFA_STATES / 64];
};

static struct term *new_term(struct compiler *c, enum term_kind kind, struct term *a,
			     struct term *b)
{
	struct term *term = arena_alloc(&c->scratch, sizeof(*term));

	*term = (struct term){ .kind = kind, .a = a, .b = b };
	if (kind == TERM_BYTES)
		term->bytes = arena_alloc(&c->scratch, 256);
	return term;
}

static void refuse(struct compiler *c, const char *problem)
{
	if (!c->problem)
		c->problem = problem;
	c->at = "";
}

static void parse_named_class(struct compiler *c, bool *bytes)
{
	const char *name = c->at + 2, *end = strstr(name, ":]");
	wctype_t class = end ? wctype(arena_copy(&c->scratch, name, end - name)) : 0;

	if (!class) {
		refuse(c, "unknown character class");
		return;
	}
	for (int byte = 1; byte < 128; byte++)
		bytes[byte] |= iswctype(byte, class) != 0;
	c->at = end + 2;
}

static void parse_bracket(struct compiler *c, bool *bytes)
{
	bool negated = *c->at == '^';

	c->at += negated;
	for (bool first = true; *c->at && (first || *c->at != ']'); first = false) {
		if (skip_prefix(c->at, "[:")) {
			parse_named_class(c, bytes);
			continue;
		}

		unsigned char low = *c->at++, high = low;
		if (c->at[0] == '-' && c->at[1] && c->at[1] != ']') {
			high = c->at[1];
			c->at += 2;
		}
		if (high < low)
			refuse(c, "a range runs backwards");
		for (int byte = low; byte <= high; byte++)
			bytes[byte] = true;
	}
	if (*c->at)
		c->at++;
	else
		refuse(c, "a [ is not closed");
	for (int byte = 1; negated && byte < 256; byte++)
		bytes[byte] = !bytes[byte];
}

static struct term *parse_either(struct compiler *c);

static struct term *parse_group(struct compiler *c)
{
	struct term *start = new_term(c, TERM_BOUND, NULL, NULL);
	struct term *end = new_term(c, TERM_BOUND, NULL, NULL);

	if (c->group_count == MAX_GROUPS)
		return parse_either(c);
	start->min = 2 * (int)c->group_count++;
	end->min = start->min + 1;
	return new_term(c, TERM_SEQUENCE, start, new_term(c, TERM_SEQUENCE, parse_either(c), end));
}

static struct term *parse_atom(struct compiler *c)
{
	unsigned char byte = *c->at++;

	if (byte == '^' || byte == '$')
		return new_term(c, byte == '^' ? TERM_START : TERM_END, NULL, NULL);
	if (byte == '(') {
		struct term *group = parse_group(c);

		if (*c->at == ')')
			c->at++;
		else
			refuse(c, "a ( is not closed");
		return group;
	}

	struct term *term = new_term(c, TERM_BYTES, NULL, NULL);
	if (byte == '.')
		memset(term->bytes + 1, true, 255);
	else if (byte == '[')
		parse_bracket(c, term->bytes);
	else if (strchr("*+?{", byte))
		refuse(c, "there is nothing to repeat");
	else if (byte != '\\')
		term->bytes[byte] = true;
	else if (!*c->at)
		refuse(c, "it ends with a backslash");
	else if (isdigit((unsigned char)*c->at))
		refuse(c, "back-references are not supported");
	else if (strchr("dDwWsSbB<>", *c->at))
		refuse(c, "POSIX has no such escape; use a class such as [[:digit:]]");
	else
		term->bytes[(unsigned char)*c->at++] = true;
	return term;
}

static int parse_count(struct compiler *c, int otherwise)
{
	int count = 0;

	if (!isdigit((unsigned char)*c->at))
		return otherwise;
	while (isdigit((unsigned char)*c->at) && count <= MAX_REPEATS)
		count = count * 10 + *c->at++ - '0';
	return count;
}

static void parse_bounds(struct compiler *c, struct term *repeat)
{
	repeat->min = repeat->max = parse_count(c, UNBOUNDED);
	if (*c->at == ',') {
		c->at++;
		repeat->max = parse_count(c, UNBOUNDED);
	}
	if (*c->at != '}' || repeat->min < 0 || MAX(repeat->min, repeat->max) > MAX_REPEATS ||
	    (repeat->max != UNBOUNDED && repeat->max < repeat->min))
		refuse(c, "a count is {N}, {N,} or {N,M}, rising and at most 255");
	else
		c->at++;
}

static struct term *parse_repeat(struct compiler *c)
{
	struct term *term = parse_atom(c);

	while (*c->at && strchr("*+?{", *c->at)) {
		char sign = *c->at++;

		term = new_term(c, TERM_REPEAT, term, NULL);
		term->min = sign == '+';
		term->max = sign == '?' ? 1 : UNBOUNDED;
		if (sign == '{')
			parse_bounds(c, term);
	}
	return term;
}

static struct term *parse_either(struct compiler *c)
{
	struct term *term = new_term(c, TERM_EMPTY, NULL, NULL);

	while (*c->at && *c->at != '|' && *c->at != ')')
		term = new_term(c, TERM_SEQUENCE, term, parse_repeat(c));
	if (*c->at != '|')
		return term;
	c->at++;
	return new_term(c, TERM_EITHER, term, parse_either(c));
}

static int add_state(struct compiler *c, struct state state)
{
	if (c->states.count == MAX_NFA_STATES) {
		refuse(c, "it is too complex");
		return 0;
	}
	vec_push(&c->states, state);
	return (int)c->states.count - 1;
}

static int add_fork(struct compiler *c, int next, int other)
{
	return add_state(c, (struct state){ .kind = TERM_EITHER, .next = next, .other = other });
}

/* The state from which term is matched and next is reached. */
static int build(struct compiler *c, const struct term *term, int next)
{
	int start = next;

	/* Repeats of nothing make no states, but take time. */
	if (++c->steps > 16 * MAX_NFA_STATES)
		refuse(c, "it is too complex");
	if (c->problem || term->kind == TERM_EMPTY)
		return next;
	if (term->kind == TERM_SEQUENCE)
		return build(c, term->a, build(c, term->b, next));
	if (term->kind == TERM_EITHER) {
		start = build(c, term->a, next);
		return add_fork(c, start, build(c, term->b, next));
	}
	if (term->kind != TERM_REPEAT)
		return add_state(c, (struct state){ term->kind, term->bytes, next, term->min });

	if (term->max == UNBOUNDED) {
		start = add_fork(c, next, next);

		int again = build(c, term->a, start);
		c->states.items[start].next = again;
	}
	for (int i = term->min; i < term->max; i++)
		start = add_fork(c, build(c, term->a, start), next);
	for (int i = 0; i < term->min; i++)
		start = build(c, term->a, start);
	return start;
}

static bool has_state(const struct state_set *set, size_t state)
{
	return set->words[state / 64] >> (state % 64) & 1;
}

/* Adds a state, and those that follow it without reading a byte. */
static void reach(const struct compiler *c, struct state_set *set, int number, bool at_start,
		  bool at_end)
{
	while (!has_state(set, number)) {
		const struct state *state = &c->states.items[number];

		set->words[number / 64] |= UINT64_C(1) << (number % 64);
		if (state->kind == TERM_EITHER)
			reach(c, set, state->other, at_start, at_end);
		else if (state->kind != TERM_BOUND && !(state->kind == TERM_START && at_start) &&
			 !(state->kind == TERM_END && at_end))
			return;
		number = state->next;
	}
}

/* Bytes that no state tells apart share a class.  The NUL has class 0 to itself. */
static void find_classes(const struct compiler *c, struct regex *regex, uint8_t *examples)
{
	regex->class_count = 1;
	examples[0] = 0;
	for (unsigned byte = 1; byte < 256; byte++) {
		unsigned class = 1;

		for (; class < regex->class_count; class ++) {
			bool same = true;

			vec_for_each(state, &c->states)
				same &= !state->bytes ||
					state->bytes[byte] == state->bytes[examples[class]];
			if (same)
				break;
		}
		if (class == regex->class_count)
			examples[regex->class_count++] = byte;
		regex->classes[byte] = class;
	}
}

static void step(const struct compiler *c, const struct state_set *from, bool at_start,
		 uint8_t byte, struct state_set *to)
{
	for (size_t i = 0; i < c->states.count; i++) {
		const struct state *state = &c->states.items[i];

		if (!has_state(from, i))
			continue;
		if (!byte || state->kind == TERM_EMPTY)
			reach(c, to, (int)i, at_start && !byte, !byte);
		else if (state->bytes && state->bytes[byte])
			reach(c, to, state->next, false, false);
	}
}

static void build_dfa(struct compiler *c, int start, struct arena *arena, struct regex *regex)
{
	/* One bit beyond the NFA's states marks the first set, where ^ holds. */
	size_t mark = add_fork(c, 0, 0), size = (mark / 64 + 1) * sizeof(uint64_t);
	struct state_set set = { 0 }, accepting = { { 1 } };
	_cleanup_vec_ VEC(uint16_t) next = { 0 };
	struct strset sets = { 0 };
	uint8_t examples[256];

	c->states.count = mark;
	find_classes(c, regex, examples);
	reach(c, &set, start, true, false);
	set.words[mark / 64] |= UINT64_C(1) << (mark % 64);
	strset_add_bytes(&sets, &set, size);
	regex->accept = strset_add_bytes(&sets, &accepting, size);
	for (uint32_t i = 0; i < strset_count(&sets) && !c->problem; i++) {
		memcpy(&set, strset_at(&sets, i), size);
		for (unsigned class = 0; class < regex->class_count; class ++) {
			struct state_set after = { 0 };

			step(c, &set, i == 0, examples[class], &after);
			if (class) /* a match may start at any byte */
				reach(c, &after, start, false, false);
			vec_push(&next, has_state(&after, 0)
						? regex->accept
						: strset_add_bytes(&sets, &after, size));
		}
		if (strset_count(&sets) > MAX_DFA_STATES)
			refuse(c, "it is too complex");
	}
	regex->state_count = strset_count(&sets);
	if (next.items)
		regex->next = arena_copy(arena, next.items, next.count * sizeof(uint16_t));
	strset_free(&sets);
}

static void keep_nodes(const struct compiler *c, int start, struct arena *arena,
		       struct regex *regex)
{
	static const enum regex_node_kind kinds[] = {
		[TERM_EMPTY] = REGEX_ACCEPT, [TERM_BYTES] = REGEX_BYTES, [TERM_START] = REGEX_START,
		[TERM_END] = REGEX_END,	     [TERM_EITHER] = REGEX_FORK, [TERM_BOUND] = REGEX_BOUND,
	};
	struct regex_node *node = arena_alloc(arena, c->states.count * sizeof(*node));

	regex->nodes = node;
	regex->node_count = c->states.count;
	regex->first_node = start;
	regex->group_count = c->group_count;
	vec_for_each(state, &c->states) {
		*node = (struct regex_node){ kinds[state->kind], state->next, state->other, { 0 } };
		for (unsigned byte = 1; state->bytes && byte < 256; byte++)
			node->bytes[byte / 64] |= (uint64_t)state->bytes[byte] << byte % 64;
		node++;
	}
}

struct error *regex_compile(struct arena *arena, const char *pattern, const struct regex **ret)
{
	struct regex *regex = arena_alloc(arena, sizeof(*regex));
	struct compiler c = { .at = pattern, .group_count = 1 };

	if (strlen(pattern) > MAX_PATTERN)
		refuse(&c, "it is longer than 1024 bytes");

	struct term *term = parse_either(&c);
	if (*c.at)
		refuse(&c, "a ) closes nothing");

	int start = build(&c, term, add_state(&c, (struct state){ .kind = TERM_EMPTY }));
	if (!c.problem)
		build_dfa(&c, start, arena, regex);
	keep_nodes(&c, start, arena, regex);
	vec_free(&c.states);
	arena_free(&c.scratch);
	if (c.problem)
		return error_new("bad regular expression: %s", c.problem);
	regex->pattern = pattern;
	*ret = regex;
	return NULL;
}

bool regex_matches(const struct regex *regex, const char *text)
{
	unsigned state = 0;

	do
		state = regex->next[state * regex->class_count + regex->classes[(uint8_t)*text]];
	while (*text++);
	return state == regex->accept;
}
