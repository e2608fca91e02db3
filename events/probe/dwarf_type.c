/* Types from DWARF. */
#include "events/probe/dwarf_walk.h"
#include "events/probe/type_record.h"

static const struct probe_type *type_of_entry(struct probe_target *target, Dwarf_Die *entry,
					      int depth);

static const struct probe_type *referred_type(struct probe_target *target, Dwarf_Die *entry,
					      int depth)
{
	Dwarf_Die type;

	return dwarf_refers_to(entry, DW_AT_type, &type) ? type_of_entry(target, &type, depth + 1)
							 : type_void(target);
}

const struct probe_type *dwarf_type_of(struct probe_target *target, Dwarf_Die *entry)
{
	return referred_type(target, entry, 0);
}

/* PROBE_TYPE_VOID for what is no struct, union or enum. */
static enum probe_type_kind tag_kind(Dwarf_Die *entry)
{
	switch (dwarf_tag(entry)) {
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return PROBE_TYPE_STRUCT;
	case DW_TAG_union_type:
		return PROBE_TYPE_UNION;
	case DW_TAG_enumeration_type:
		return PROBE_TYPE_ENUM;
	default:
		return PROBE_TYPE_VOID;
	}
}

static bool defines_type(Dwarf_Die *entry, const void *context)
{
	enum probe_type_kind wanted = *(const enum probe_type_kind *)context,
			     kind = tag_kind(entry);

	if (kind != PROBE_TYPE_VOID)
		return (wanted == kind || wanted == PROBE_TYPE_VOID) &&
		       !dwarf_hasattr(entry, DW_AT_declaration);
	return wanted == PROBE_TYPE_VOID &&
	       (dwarf_tag(entry) == DW_TAG_typedef || dwarf_tag(entry) == DW_TAG_base_type);
}

const struct probe_type *dwarf_type_named(struct probe_target *target, enum probe_type_kind tag,
					  const char *name)
{
	struct dwarf_query query = { .name = name, .accept = defines_type, .context = &tag };
	Dwarf_Die entry;

	return target_dwarf(target) && dwarf_search(target->dwarf, &query, &entry)
		       ? type_of_entry(target, &entry, 0)
		       : NULL;
}

/* False for a virtual base class, whose place is computed at run time. */
static bool read_place(Dwarf_Die *entry, struct probe_member *member)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_attr(entry, DW_AT_data_member_location, &attribute) &&
	    dwarf_formudata(&attribute, &offset) != 0) {
		if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
		    operations->atom != DW_OP_plus_uconst)
			return false;
		offset = operations->number;
	}
	member->bit_size = (unsigned)dwarf_number(entry, DW_AT_bit_size, 0);
	member->bit_offset = offset * 8 + dwarf_number(entry, DW_AT_data_bit_offset, 0);

	/* Before DWARF 5, bits count down from the top of a unit of storage. */
	if (dwarf_hasattr(entry, DW_AT_bit_offset))
		member->bit_offset += dwarf_number(entry, DW_AT_byte_size, member->type->size) * 8 -
				      dwarf_number(entry, DW_AT_bit_offset, 0) - member->bit_size;
	return true;
}

/* clang says how a class is passed.  With gcc, only one with a destructor of its own is certain. */
static void read_convention(struct type_record *record)
{
	uint64_t stated = dwarf_number(&record->entry, DW_AT_calling_convention, 0);

	record->goes_by_reference = record->may_go_by_reference = stated == DW_CC_pass_by_reference;
	if (stated)
		return;
	dwarf_for_each_child(child, &record->entry) {
		const char *name = dwarf_diename(&child);

		if (dwarf_tag(&child) != DW_TAG_subprogram)
			continue;
		record->may_go_by_reference = true;
		if (name && name[0] == '~' && !dwarf_hasattr(&child, DW_AT_artificial) &&
		    !dwarf_hasattr(&child, DW_AT_defaulted))
			record->goes_by_reference = true;
	}
}

static void read_members(struct type_record *record, probe_member_vec *members)
{
	struct probe_target *target = record->type.target;

	if (dwarf_hasattr(&record->entry, DW_AT_declaration)) {
		struct dwarf_query query = { .name = dwarf_diename(&record->entry),
					     .accept = defines_type,
					     .context = &record->type.kind };

		if (!query.name || !dwarf_search(target->dwarf, &query, &record->entry))
			return;
		record->type.size = dwarf_number(&record->entry, DW_AT_byte_size, 0);
	}
	read_convention(record);
	dwarf_for_each_child(child, &record->entry) {
		struct probe_member member = { .name = dwarf_diename(&child),
					       .type = &record->type };
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_enumerator) {
			member.value = (int64_t)dwarf_number(&child, DW_AT_const_value, 0);
			vec_push(members, member);
		} else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
			   !dwarf_hasattr(&child, DW_AT_declaration)) {
			member.type = dwarf_type_of(target, &child);
			if (read_place(&child, &member))
				vec_push(members, member);
		}
	}
}

static const struct probe_type *tagged_type(struct probe_target *target, Dwarf_Die *entry,
					    int depth)
{
	enum probe_type_kind kind = tag_kind(entry);
	const char *name = dwarf_diename(entry);
	bool is_cplusplus = dwarf_is_cplusplus(entry);
	struct type_record *record = type_new(
		target, kind, name && is_cplusplus ? name : type_tag_name(target, kind, name),
		dwarf_number(entry, DW_AT_byte_size, 0));

	record->entry = *entry;
	record->read_members = read_members;

	if (kind == PROBE_TYPE_ENUM)
		record->type.is_signed = !dwarf_hasattr(entry, DW_AT_type) ||
					 referred_type(target, entry, depth)->is_signed;
	return &record->type;
}

static const struct probe_type *base_type(struct probe_target *target, Dwarf_Die *entry,
					  const char *name)
{
	uint64_t encoding = dwarf_number(entry, DW_AT_encoding, 0);
	enum probe_type_kind kind =
		encoding == DW_ATE_float ? PROBE_TYPE_FLOAT
		: encoding == DW_ATE_complex_float || encoding == DW_ATE_decimal_float
			? PROBE_TYPE_OTHER
			: PROBE_TYPE_INTEGER;
	struct type_record *record =
		type_new(target, kind, name, dwarf_number(entry, DW_AT_byte_size, 0));

	record->type.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	record->type.is_char = streq(name, "char");
	return &record->type;
}

static const struct probe_type *array_type(struct probe_target *target, Dwarf_Die *entry, int depth)
{
	const struct probe_type *type = referred_type(target, entry, depth);
	uint64_t counts[DEEPEST_TYPE];
	size_t dimensions = 0;

	if (dwarf_hasattr(entry, DW_AT_GNU_vector))
		return &type_new(target, PROBE_TYPE_OTHER, "vector", 0)->type;
	dwarf_for_each_child(child, entry)
		if (dwarf_tag(&child) == DW_TAG_subrange_type && dimensions < ARRAY_SIZE(counts))
			counts[dimensions++] = dwarf_number(
				&child, DW_AT_count,
				dwarf_number(&child, DW_AT_upper_bound, UINT64_MAX) + 1);
	while (dimensions)
		type = type_array_of(type, counts[--dimensions]);
	return type;
}

static const struct probe_type *read_type(struct probe_target *target, Dwarf_Die *entry, int depth)
{
	const char *name = dwarf_diename(entry);
	const struct probe_type *inner;
	Dwarf_Die full;

	if (dwarf_refers_to(entry, DW_AT_signature, &full))
		return type_of_entry(target, &full, depth + 1);
	if (tag_kind(entry) != PROBE_TYPE_VOID)
		return tagged_type(target, entry, depth);
	switch (dwarf_tag(entry)) {
	case DW_TAG_base_type:
		return base_type(target, entry, name ? name : "?");
	case DW_TAG_typedef:
		return type_renamed(referred_type(target, entry, depth), name ? name : "?");
	case DW_TAG_const_type:
		return type_qualified(referred_type(target, entry, depth), "const");
	case DW_TAG_volatile_type:
		return type_qualified(referred_type(target, entry, depth), "volatile");
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return referred_type(target, entry, depth);
	case DW_TAG_pointer_type:
		inner = probe_type_pointer_to(referred_type(target, entry, depth));
		return name ? type_renamed(inner, name) : inner;
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		inner = referred_type(target, entry, depth);
		return type_renamed(probe_type_pointer_to(inner),
				    target_format(target, "%s&", inner->name));
	case DW_TAG_array_type:
		return array_type(target, entry, depth);
	case DW_TAG_subroutine_type:
		return &type_new(target, PROBE_TYPE_OTHER, "function", 0)->type;
	default:
		return &type_new(target, PROBE_TYPE_OTHER, name ? name : "?", 0)->type;
	}
}

static const struct probe_type *type_of_entry(struct probe_target *target, Dwarf_Die *entry,
					      int depth)
{
	uint64_t key = (uintptr_t)entry->addr;
	struct known_type *known = table_find(&target->types, &key);

	if (known)
		return known->type;
	if (depth > DEEPEST_TYPE)
		return &type_new(target, PROBE_TYPE_OTHER, "?", 0)->type;

	const struct probe_type *type = read_type(target, entry, depth);
	known = table_insert(&target->types, &key, NULL);
	return known->type = type;
}
