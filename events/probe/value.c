/* The steps from a value to its parts, and from a value to its recipe. */
#include <inttypes.h>

#include "events/probe/location.h"
#include "events/probe/recipe.h"
#include "events/probe/type_record.h"

enum {
	MOST_MEMBERS_SHOWN = 40
};

struct probe_value probe_value_at(const struct probe_type *type)
{
	return (struct probe_value){ .type = type,
				     .recipe = recipe_from(PROBE_FROM_CALLER, 0),
				     .in_memory = true };
}

static struct error *load(struct probe_fetch *recipe)
{
	return recipe_load(recipe)
		       ? NULL
		       : error_new("an expression can follow at most %d pointers", PROBE_MAX_LOADS);
}

/* If the part lies within one piece, that piece's place becomes its own. */
static struct error *enter_piece(struct probe_value *part, uint64_t *bit_offset, uint64_t bits)
{
	for (size_t i = 0; i < part->piece_count; i++) {
		const struct value_piece *piece = &part->pieces[i];

		if (*bit_offset < piece->bit_offset ||
		    *bit_offset + bits > piece->bit_offset + piece->bit_size)
			continue;
		if (piece->problem)
			return error_new("that part of the value %s", piece->problem);
		*bit_offset -= piece->bit_offset;
		part->recipe = piece->recipe;
		part->in_memory = piece->in_memory;
		part->piece_count = 0;
	}
	return NULL;
}

static struct error *narrow(struct probe_value *value, const struct probe_member *member)
{
	struct probe_value part = *value;
	uint64_t bits = member->bit_size ? member->bit_size : member->type->size * 8;
	uint64_t bit_offset = value->bit_offset + member->bit_offset;

	struct error *err = enter_piece(&part, &bit_offset, bits);
	if (err)
		return err;
	if (part.in_memory) {
		recipe_add(&part.recipe, bit_offset / 8);
		bit_offset %= 8;
	} else if (!part.piece_count && (bit_offset > 64 || bits > 64 - bit_offset)) {
		return error_new("that part of the value " OPTIMISED_OUT);
	}
	part.type = member->type;
	part.bit_offset = (unsigned)bit_offset;
	part.bit_size = member->bit_size;
	*value = part;
	return NULL;
}

static struct error *follow_pointer(struct probe_value *value)
{
	struct probe_fetch address = { 0 };

	struct error *err = probe_value_number(value, &address);
	if (err)
		return err;
	if (address.bit_size)
		return error_new("that pointer " OPTIMISED_OUT);
	*value = (struct probe_value){ .type = value->type->element,
				       .recipe = address,
				       .in_memory = true };
	return NULL;
}

/* Also looks in anonymous members and base classes, and adds the names that it passes to others. */
static bool find_member(const struct probe_type *type, const char *name, int depth,
			struct strset *others, struct probe_member *ret)
{
	const struct probe_member *members;
	size_t count = probe_type_members(type, &members);

	for (size_t i = 0; i < count; i++) {
		if (members[i].name && streq(members[i].name, name)) {
			*ret = members[i];
			return true;
		}
		if (members[i].name)
			strset_add(others, members[i].name);
	}
	for (size_t i = 0; i < count && depth < DEEPEST_TYPE / 2; i++) {
		if (!members[i].name && probe_type_has_fields(members[i].type) &&
		    find_member(members[i].type, name, depth + 1, others, ret)) {
			ret->bit_offset += members[i].bit_offset;
			return true;
		}
	}
	return false;
}

static struct error *lack_of_member(const struct probe_type *type, const char *name,
				    const struct strset *others)
{
	struct error *err = not_found(error_new("%s has no member '%s'", type->name, name));
	_cleanup_free_ char *names = strset_summary(others, MOST_MEMBERS_SHOWN);
	struct suggestion suggestion = { .typed = name };

	if (!names)
		return error_hint(err, "the debug data only declares that type");
	for (uint32_t i = 0; i < strset_count(others); i++)
		suggestion_offer(&suggestion, strset_at(others, i));
	return error_hint(suggestion_hint(&suggestion, err), "its members are %s", names);
}

struct error *probe_value_member(struct probe_value *value, const char *name)
{
	_cleanup_(strset_free) struct strset others = { 0 };
	struct probe_value whole = *value;
	struct probe_member member;
	struct error *err = NULL;

	/* As in C, an array stands for a pointer to its first element. */
	for (int i = 0; i < 2 && whole.type->element && !err; i++)
		err = probe_value_index(&whole, 0);
	if (err || !probe_type_has_fields(whole.type)) {
		if (err && value->type->element->kind != PROBE_TYPE_VOID)
			return err;
		error_free(err);
		return not_found(error_new(
			"%s is not a struct or a pointer to one, so it has no member '%s'",
			value->type->name, name));
	}
	if (!find_member(whole.type, name, 0, &others, &member))
		return lack_of_member(whole.type, name, &others);
	err = narrow(&whole, &member);
	if (!err)
		*value = whole;
	return err;
}

struct error *probe_value_index(struct probe_value *value, int64_t index)
{
	const struct probe_type *type = value->type, *element = type->element;
	const struct probe_member *members;

	if (!element)
		return error_new("%s is neither an array nor a pointer", type->name);
	if (index && probe_type_has_fields(element))
		probe_type_members(element,
				   &members); /* finds the size of one that is only declared */

	uint64_t size = record_of(element)->type.size;
	if (element->kind == PROBE_TYPE_VOID || (index && !size))
		return error_new("the size of what %s points to is unknown", type->name);

	/* An array of one element is the old way to end a struct with any number of them. */
	if (type->kind == PROBE_TYPE_ARRAY &&
	    (index < 0 || (type->count > 1 && (uint64_t)index >= type->count)))
		return error_new("the index %" PRId64 " is outside %s", index, type->name);
	if (type->kind == PROBE_TYPE_ARRAY)
		return narrow(value,
			      &(struct probe_member){ .type = element,
						      .bit_offset = (uint64_t)index * size * 8 });

	struct error *err = follow_pointer(value);
	if (!err)
		recipe_add(&value->recipe, (uint64_t)index * size);
	return err;
}

struct error *probe_value_address(struct probe_value *value)
{
	if (!value->in_memory || value->bit_size)
		return error_new("this %s has no address: it is %s", value->type->name,
				 value->bit_size ? "a bit field" : "not kept in memory here");
	*value = (struct probe_value){ .type = probe_type_pointer_to(value->type),
				       .recipe = value->recipe };
	return NULL;
}

static struct probe_fetch start_fetch(const struct probe_value *value, enum probe_format format)
{
	struct probe_fetch fetch = value->recipe;

	fetch.user_memory = !value->type->target->kernel;
	fetch.format = format;
	fetch.size = 8;
	fetch.is_signed = false;
	fetch.bit_offset = fetch.bit_size = 0;
	return fetch;
}

static struct error *fetch_scalar(const struct probe_value *value, struct probe_fetch *ret)
{
	const struct probe_type *type = value->type;
	uint64_t bits = value->bit_size ? value->bit_size : type->size * 8;

	if (!bits || bits > 64 || value->bit_offset + bits > 64)
		return error_new("%s is %s, so probes cannot read it", type->name,
				 bits ? "wider than 64 bits" : "of unknown size");
	*ret = start_fetch(value, type->kind == PROBE_TYPE_POINTER ? PROBE_AS_POINTER
				  : type->kind == PROBE_TYPE_FLOAT ? PROBE_AS_FLOAT
								   : PROBE_AS_INTEGER);
	ret->is_signed = type->is_signed;
	for (ret->size = 1; ret->size * 8 < value->bit_offset + bits;)
		ret->size *= 2;
	if (bits != ret->size * 8ULL) {
		ret->bit_offset = value->bit_offset;
		ret->bit_size = (unsigned)bits;
	}
	return value->in_memory ? load(ret) : NULL;
}

struct error *probe_value_number(const struct probe_value *value, struct probe_fetch *ret)
{
	const struct probe_type *type = value->type;

	if (value->piece_count)
		return error_new(
			"this %s is spread over several places here, and cannot be read whole",
			type->name);
	if (type->kind == PROBE_TYPE_VOID || type->kind == PROBE_TYPE_OTHER)
		return error_hint(error_new("a value of type %s cannot be read", type->name),
				  "give it a type with a cast, or with a suffix such as :u64");
	if (value->in_memory && (type->kind == PROBE_TYPE_ARRAY || probe_type_has_fields(type))) {
		*ret = start_fetch(value, PROBE_AS_POINTER);
		return NULL;
	}
	return fetch_scalar(value, ret);
}

struct error *probe_value_string(const struct probe_value *value, struct probe_fetch *ret)
{
	const struct probe_type *type = value->type;
	bool is_pointer = (type->kind == PROBE_TYPE_POINTER || type->kind == PROBE_TYPE_INTEGER) &&
			  type->size == 8;

	if (is_pointer) {
		struct error *err = probe_value_number(value, ret);

		if (err)
			return err;
	} else if (value->in_memory &&
		   (type->kind == PROBE_TYPE_ARRAY || type->kind == PROBE_TYPE_OTHER)) {
		*ret = start_fetch(value, PROBE_AS_STRING);
		ret->string_limit = type->count > 1 ? type->size : 0;
	} else {
		return error_new("this %s is not the address of a string", type->name);
	}
	ret->format = PROBE_AS_STRING;
	ret->is_signed = false;
	return NULL;
}
