#include "events/probe/answer_rows.h"

_Static_assert(PROBE_TYPE_OTHER == 8 && PROBE_SITE_USDT == 3 && PROBE_FROM_CALLER == 3 &&
		       PROBE_AS_STRING == 3 && PROBE_FIND_ENCLOSING == 8,
	       "kept builds hold these numbers, so new ones go last");

static bool is_kernel_address(const struct probe_target *target, const struct probe_fetch *recipe)
{
	/* The upper half, but for small negative numbers. */
	return target->kernel && recipe->origin == PROBE_FROM_CONSTANT &&
	       recipe->constant < -(int64_t)MIB(16);
}

bool value_cannot_be_kept(const struct probe_target *target, const struct probe_value *value)
{
	return value->piece_count || (target->module && is_kernel_address(target, &value->recipe));
}

static void row_place(struct row *row, const struct kept_target *kept, struct probe_place *place)
{
	row_field(row, place->address);
	row_field(row, place->file_off);
	row_text(row, &place->symbol);
	row_field(row, place->offset);
	place->address += kept->slide;
}

void row_site(struct row *row, const struct kept_target *kept, struct probe_site *site)
{
	row_field(row, site->kind);
	row_place(row, kept, &site->place);
	row_place(row, kept, &site->entry);
	row_text(row, &site->function);
	row_text(row, &site->symbol);
	row_text(row, &site->file);
	row_field(row, site->line);
	row_text(row, &site->provider);
	row_text(row, &site->name);
	row_field(row, site->semaphore_off);
	row_field(row, site->operand_count);
	row_field(row, site->return_distance);
	site->function = site->function ?: "";
}

static void row_type(struct row *row, struct kept_target *kept, const struct probe_type **type)
{
	uint64_t number = 0;

	if (!row->input && *type) {
		number = strset_add_bytes(&kept->type_addresses, type, sizeof(void *)) + 1;
		if (number > kept->types.count)
			vec_push(&kept->types, *type);
	}
	row_field(row, number);
	if (row->input)
		*type = number && number <= kept->types.count ? kept->types.items[number - 1]
							      : NULL;
}

static bool is_register(int number)
{
	return number == PROBE_NO_REGISTER || (number >= 0 && probe_register_name(number));
}

void row_value(struct row *row, struct kept_target *kept, struct probe_value *value)
{
	struct probe_fetch *recipe = &value->recipe;

	row_type(row, kept, &value->type);
	row_field(row, value->in_memory);
	row_field(row, value->bit_offset);
	row_field(row, value->bit_size);
	row_field(row, recipe->origin);
	row_field(row, recipe->constant);
	row_field(row, recipe->base);
	row_field(row, recipe->index);
	row_field(row, recipe->scale);
	row_field(row, recipe->index_is_32_bits);
	row_field(row, recipe->index_is_signed);
	row_field(row, recipe->load_count);
	for (unsigned i = 0; i < MIN(recipe->load_count, PROBE_MAX_LOADS); i++)
		row_field(row, recipe->loads[i]);
	row_field(row, recipe->addend);
	row_field(row, recipe->user_memory);
	row_field(row, recipe->format);
	row_field(row, recipe->size);
	row_field(row, recipe->is_signed);
	row_field(row, recipe->bit_offset);
	row_field(row, recipe->bit_size);
	row_field(row, recipe->string_limit);
	if (is_kernel_address(kept->target, recipe))
		recipe->constant = (int64_t)((uint64_t)recipe->constant + kept->slide);
	if (row->input && (!value->type || recipe->load_count > PROBE_MAX_LOADS ||
			   recipe->origin > PROBE_FROM_CALLER || !is_register(recipe->base) ||
			   !is_register(recipe->index))) {
		kept->is_damaged = true;
		*value = (struct probe_value){ .type = type_void(kept->target) };
	}
}

void row_variable(struct row *row, struct kept_target *kept, struct probe_variable *variable)
{
	row_text(row, &variable->name);
	row_field(row, variable->is_parameter);
	row_text(row, &variable->problem);
	row_type(row, kept, &variable->type);
	if (!variable->problem)
		row_value(row, kept, &variable->value);
	variable->name = variable->name ?: "";
	variable->type = variable->type ?: type_void(kept->target);
}

static void row_member(struct row *row, struct kept_target *kept, struct probe_member *member)
{
	row_text(row, &member->name);
	row_type(row, kept, &member->type);
	row_field(row, member->bit_offset);
	row_field(row, member->bit_size);
	row_field(row, member->value);
	member->type = member->type ?: type_void(kept->target);
}

/* A type under another name shares the members of its plain one. */
static void row_record(struct row *row, struct kept_target *kept, struct type_record *record)
{
	struct probe_type *type = &record->type;
	const struct probe_type *plain = &record->plain->type;

	row_field(row, type->kind);
	row_text(row, &type->name);
	row_field(row, type->size);
	row_field(row, type->is_signed);
	row_field(row, type->is_char);
	row_type(row, kept, &type->element);
	row_field(row, type->count);
	row_type(row, kept, &plain);
	row_field(row, record->member_count);
	if (row->input) {
		bool has_element =
			type->kind == PROBE_TYPE_POINTER || type->kind == PROBE_TYPE_ARRAY;

		type->name = type->name ?: "";
		if (has_element && !type->element)
			type->element = type_void(kept->target);
		record->plain = plain ? (struct type_record *)plain : record;
		record->member_count = MIN(record->member_count, strlen(row->input));
		record->members = arena_alloc(row->arena, (record->member_count + 1) *
								  sizeof(*record->members));
	}
	for (size_t i = 0; i < record->member_count; i++)
		row_member(row, kept, &record->members[i]);
}

static const char *type_key(const struct kept_target *kept, size_t index)
{
	return target_format(kept->target, "%s type %zu", kept->identity, index + 1);
}

void kept_types_write(struct kept_target *kept)
{
	for (size_t i = 0; i < kept->types.count; i++) {
		struct row row = { 0 };

		row_record(&row, kept, (struct type_record *)kept->types.items[i]);
		sheet_put(kept->sheet, type_key(kept, i), row.output);
		free(row.output);
	}
}

void kept_types_read(struct kept_target *kept)
{
	while (sheet_get(kept->sheet, type_key(kept, kept->types.count)))
		vec_push(&kept->types, type_void(kept->target));
	for (size_t i = 0; i < kept->types.count; i++)
		row_record(&(struct row){ .input = sheet_get(kept->sheet, type_key(kept, i)),
					  .arena = &kept->target->arena },
			   kept, (struct type_record *)kept->types.items[i]);
}
