/* Building blocks of fetch recipes.  Sums wrap around, as addresses do. */
#ifndef SONDE_PROBE_RECIPE_H
#define SONDE_PROBE_RECIPE_H

#include "events/probe/value.h"

/* Part of a value that has no single place. */
struct value_piece {
	uint64_t bit_offset, bit_size;
	const char *problem;
	struct probe_fetch recipe;
	bool in_memory;
};

static inline struct probe_fetch recipe_from(enum probe_origin origin, int64_t constant)
{
	return (struct probe_fetch){ .origin = origin,
				     .constant = constant,
				     .base = PROBE_NO_REGISTER,
				     .index = PROBE_NO_REGISTER };
}

static inline struct probe_fetch recipe_register(int number, int64_t addend)
{
	struct probe_fetch recipe = recipe_from(PROBE_FROM_REGISTERS, 0);

	recipe.base = number;
	recipe.addend = addend;
	return recipe;
}

static inline bool recipe_is_constant(const struct probe_fetch *recipe)
{
	return recipe->origin == PROBE_FROM_CONSTANT && !recipe->load_count;
}

static inline void recipe_add(struct probe_fetch *recipe, uint64_t amount)
{
	bool folds = recipe_is_constant(recipe) ||
		     (recipe->origin == PROBE_FROM_IMAGE && !recipe->load_count);
	int64_t *sum = folds ? &recipe->constant : &recipe->addend;

	*sum = (int64_t)((uint64_t)*sum + amount);
}

/* False if there are too many loads already. */
static inline bool recipe_load(struct probe_fetch *recipe)
{
	if (recipe->load_count == PROBE_MAX_LOADS)
		return false;
	recipe->loads[recipe->load_count++] = recipe->addend;
	recipe->addend = 0;
	return true;
}

#endif
