/* The calling conventions of x86-64 and arm64, as far as types alone decide them. */
#include "events/probe/location.h"
#include "events/probe/recipe.h"
#include "events/probe/type_record.h"

#if defined(__x86_64__)
#define IS_X86 true
#else
#define IS_X86 false
#endif

enum {
	VECTOR_ARGUMENTS = 8,
	LARGEST_IN_REGISTERS = 16,
};

enum passing {
	PASSED_IN_WORDS,
	PASSED_IN_VECTOR,
	PASSED_ON_STACK,
	PASSED_BY_REFERENCE,
	PASSING_UNKNOWN,
};

struct call_state {
	unsigned words, vectors;
	uint64_t stack;
};

/* Whether it is made of aligned integers and pointers only. */
static bool is_plain(const struct probe_type *type, int depth)
{
	const struct probe_member *members;

	if (type->kind == PROBE_TYPE_ARRAY)
		return is_plain(type->element, depth);
	if (!probe_type_has_fields(type))
		return type->kind != PROBE_TYPE_FLOAT && type->kind != PROBE_TYPE_OTHER &&
		       type->size && type->size <= 8;
	if (depth > DEEPEST_TYPE / 4)
		return false;

	size_t count = probe_type_members(type, &members);
	for (size_t i = 0; i < count; i++) {
		const struct probe_type *inner = members[i].type;
		bool is_scalar = inner->kind != PROBE_TYPE_ARRAY && !probe_type_has_fields(inner);

		if (!is_plain(inner, depth + 1) || (is_scalar && !members[i].bit_size &&
						    members[i].bit_offset % (inner->size * 8)))
			return false;
	}
	return count > 0 && !record_of(type)->may_go_by_reference;
}

static enum passing passing_of(const struct probe_type *type)
{
	if (type->kind == PROBE_TYPE_FLOAT && type->size <= 8)
		return PASSED_IN_VECTOR;
	if (!is_plain(type, 0))
		return record_of(type)->goes_by_reference ? PASSED_BY_REFERENCE : PASSING_UNKNOWN;
	if (type->size <= LARGEST_IN_REGISTERS)
		return PASSED_IN_WORDS;
	return IS_X86 ? PASSED_ON_STACK : PASSED_BY_REFERENCE;
}

struct probe_fetch convention_frame_address(void)
{
	return recipe_register(probe_stack_register(), IS_X86 ? 8 : 0);
}

static void place_on_stack(struct call_state *state, uint64_t size, struct probe_value *value)
{
	value->recipe = convention_frame_address();
	recipe_add(&value->recipe, state->stack);
	value->in_memory = true;
	state->stack += ALIGN_UP(size, 8);
}

static void place_in_pair(int low, int high, struct probe_value *value)
{
	struct value_piece pieces[] = {
		{ .bit_size = 64, .recipe = recipe_register(low, 0) },
		{ .bit_offset = 64, .bit_size = 64, .recipe = recipe_register(high, 0) },
	};

	value->pieces = arena_copy(&value->type->target->arena, pieces, sizeof(pieces));
	value->piece_count = ARRAY_SIZE(pieces);
}

static void place_in_words(struct call_state *state, uint64_t size, struct probe_value *value)
{
	unsigned count = size > 8 ? 2 : 1;
	int first = probe_argument_register(state->words),
	    last = probe_argument_register(state->words + count - 1);

	if (last == PROBE_NO_REGISTER)
		place_on_stack(state, size, value);
	else if (count == 2)
		place_in_pair(first, last, value);
	else
		value->recipe = recipe_register(first, 0);

	/* On x86-64 a later argument may still use the register that was left over. */
	if (last != PROBE_NO_REGISTER || !IS_X86)
		state->words += count;
}

static const char *place_parameter(struct call_state *state, enum passing passing,
				   struct probe_value *value)
{
	if (passing == PASSED_IN_WORDS) {
		place_in_words(state, value->type->size, value);
	} else if (passing == PASSED_IN_VECTOR && state->vectors++ < VECTOR_ARGUMENTS) {
		return IN_VECTOR_REGISTER;
	} else if (passing != PASSED_BY_REFERENCE) {
		place_on_stack(state, value->type->size, value);
	} else {
		place_in_words(state, 8, value);
		if (value->in_memory)
			recipe_load(&value->recipe);
		value->in_memory = true;
	}
	return NULL;
}

void convention_place_parameters(const struct probe_type *result, struct probe_variable *parameters,
				 size_t count)
{
	struct call_state state = { 0 };
	bool lost = false;

	/* x86-64 passes the address for a large result as a first argument. */
	if (IS_X86 && probe_type_has_fields(result)) {
		state.words = result->size > LARGEST_IN_REGISTERS ||
			      passing_of(result) == PASSED_BY_REFERENCE;
		lost = !state.words && passing_of(result) == PASSING_UNKNOWN;
	}
	for (struct probe_variable *parameter = parameters; parameter < parameters + count;
	     parameter++) {
		enum passing passing = passing_of(parameter->type);

		lost |= passing == PASSING_UNKNOWN;
		parameter->value = (struct probe_value){ .type = parameter->type };
		parameter->problem = lost ? "has no known place at the function's entry"
					  : place_parameter(&state, passing, &parameter->value);
	}
}

struct probe_value convention_argument(struct probe_target *target, unsigned number)
{
	struct probe_value value = { .type = probe_type_integer(target, 8, true) };
	struct call_state state = { 0 };

	for (unsigned i = 0; i <= number; i++)
		place_in_words(&state, 8, &value);
	return value;
}

const char *convention_place_result(struct probe_value *value)
{
	enum passing passing = passing_of(value->type);

	if (passing == PASSED_IN_VECTOR)
		return IN_VECTOR_REGISTER;
	value->recipe = recipe_register(probe_result_register(), 0);
	if (IS_X86 && probe_type_has_fields(value->type) &&
	    (value->type->size > LARGEST_IN_REGISTERS || passing == PASSED_BY_REFERENCE))
		value->in_memory = true;
	else if (passing != PASSED_IN_WORDS)
		return "has no place that probes can find";
	else if (value->type->size > 8)
		place_in_pair(probe_result_register(), 1, value); /* rdx and x1 alike */
	return NULL;
}
