/* The resolver's recipes, as expressions. */
#include "trace/check/lower.h"

size_t site_variables(const struct lowering *l, const struct probe_variable **ret)
{
	const struct match *match = l->match;
	struct probe_target *kernel;

	if (match && match->origins)
		return asked_variables(match->origins[l->site], ret);
	if (!match || match->probe.kind != PROBE_TRACEPOINT)
		return 0;

	_cleanup_(error_freep) struct error *err = open_target(l->checker, "kernel", &kernel);
	return err ? 0 : probe_tracepoint_parameters(kernel, match->probe.sites[l->site].name, ret);
}

static struct expr *numbered(struct arena *arena, enum expr_kind kind, struct place place,
			     int64_t number)
{
	struct expr *expr = expr_new(arena, kind, place);

	expr->number = number;
	return expr;
}

struct datum datum_of(const struct lowering *l, const struct probe_variable *variable,
		      unsigned number, struct place place)
{
	return (struct datum){ variable->value,
			       numbered(l->checker->arena, EXPR_ARGUMENT, place, number), place };
}

bool datum_is_user(const struct datum *datum)
{
	const struct probe_target *target = datum->value.type->target;

	return target ? probe_target_path(target) != NULL : datum->value.recipe.user_memory;
}

static struct expr *apply(struct arena *arena, enum operation op, struct expr *a, int64_t b)
{
	if (b == (op == OP_MULTIPLY))
		return a;
	return expr_operation(arena, op, a, expr_number(arena, a->place, b));
}

static struct expr *cut_bits(struct arena *arena, struct expr *value, unsigned offset,
			     unsigned size, bool is_signed)
{
	if (size >= 64)
		return value;
	if (is_signed)
		return apply(arena, OP_SHIFT_RIGHT,
			     apply(arena, OP_SHIFT_LEFT, value, 64 - offset - size), 64 - size);
	return apply(arena, OP_BIT_AND, apply(arena, OP_SHIFT_RIGHT, value, offset),
		     (int64_t)((UINT64_C(1) << size) - 1));
}

static struct expr *from_registers(struct arena *arena, const struct probe_fetch *fetch,
				   struct place place)
{
	struct expr *base = numbered(arena, EXPR_REGISTER, place, fetch->base);

	if (fetch->index == PROBE_NO_REGISTER)
		return base;

	struct expr *index = cut_bits(arena, numbered(arena, EXPR_REGISTER, place, fetch->index), 0,
				      fetch->index_is_32_bits ? 32 : 64, fetch->index_is_signed);
	index = apply(arena, OP_MULTIPLY, index, fetch->scale);
	return fetch->base == PROBE_NO_REGISTER ? index
						: expr_operation(arena, OP_ADD, base, index);
}

static struct expr *origin_of(struct arena *arena, const struct probe_fetch *fetch,
			      const struct datum *datum)
{
	switch (fetch->origin) {
	case PROBE_FROM_REGISTERS:
		return from_registers(arena, fetch, datum->place);
	case PROBE_FROM_IMAGE:
		return apply(arena, OP_ADD, expr_new(arena, EXPR_SITE_ADDRESS, datum->place),
			     fetch->constant);
	case PROBE_FROM_CALLER:
		return expr_copy(arena, datum->base);
	default:
		return expr_number(arena, datum->place, fetch->constant);
	}
}

struct error *datum_number(struct checker *c, const struct datum *datum, struct expr **ret)
{
	struct arena *arena = c->arena;
	struct probe_fetch fetch;
	struct error *err = probe_value_number(&datum->value, &fetch);

	if (err)
		return error_placed(err, datum->place);

	struct expr *value = origin_of(arena, &fetch, datum);
	for (unsigned i = 0; i < fetch.load_count; i++) {
		struct expr *read = expr_new(arena, EXPR_READ, datum->place);
		bool is_last = i + 1 == fetch.load_count;

		read->a = apply(arena, OP_ADD, value, fetch.loads[i]);
		read->read.size = is_last ? fetch.size : 8;
		read->read.is_signed = is_last && fetch.is_signed;
		read->read.user = datum_is_user(datum);
		value = read;
	}
	value = apply(arena, OP_ADD, value, fetch.addend);
	if (fetch.bit_size)
		value = cut_bits(arena, value, fetch.bit_offset, fetch.bit_size, fetch.is_signed);
	else if (!fetch.load_count || fetch.addend)
		value = cut_bits(arena, value, 0, 8 * fetch.size, fetch.is_signed);
	*ret = value;
	return NULL;
}
