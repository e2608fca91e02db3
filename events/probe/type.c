#include <inttypes.h>

#include "events/probe/type_record.h"

static const char *const tag_words[] = {
	[PROBE_TYPE_ENUM] = "enum ",
	[PROBE_TYPE_STRUCT] = "struct ",
	[PROBE_TYPE_UNION] = "union ",
};

struct type_record *type_new(struct probe_target *target, enum probe_type_kind kind,
			     const char *name, uint64_t size)
{
	struct type_record *record = arena_alloc(&target->arena, sizeof(*record));

	record->type =
		(struct probe_type){ .kind = kind, .name = name, .size = size, .target = target };
	record->plain = record;
	return record;
}

const struct probe_type *type_renamed(const struct probe_type *type, const char *name)
{
	struct type_record *record = type_new(type->target, type->kind, name, 0);

	record->type = *type;
	record->type.name = name;
	record->plain = record_of(type);
	return &record->type;
}

const struct probe_type *type_qualified(const struct probe_type *type, const char *qualifier)
{
	if (ends_with(type->name, "*"))
		return type_renamed(type,
				    target_format(type->target, "%s %s", type->name, qualifier));
	if (skip_prefix(type->name, qualifier))
		return type; /* gcc qualifies both an array and its elements */
	return type_renamed(type, target_format(type->target, "%s %s", qualifier, type->name));
}

const struct probe_type *type_array_of(const struct probe_type *element, uint64_t count)
{
	/* The new dimension goes before the element's own. */
	int stem = (int)strcspn(element->name, "[");
	_cleanup_free_ char *length = count ? xformat("%" PRIu64, count) : xstrdup("");
	const char *name = target_format(element->target, "%.*s[%s]%s", stem, element->name, length,
					 element->name + stem);
	struct type_record *record =
		type_new(element->target, PROBE_TYPE_ARRAY, name, count * element->size);

	record->type.element = element;
	record->type.count = count;
	return &record->type;
}

const struct probe_type *type_void(struct probe_target *target)
{
	return &type_new(target, PROBE_TYPE_VOID, "void", 0)->type;
}

const char *type_tag_name(struct probe_target *target, enum probe_type_kind kind, const char *name)
{
	return target_format(target, "%s%s", tag_words[kind], name && name[0] ? name : "{...}");
}

const struct probe_type *probe_type_pointer_to(const struct probe_type *element)
{
	struct type_record *record =
		type_new(element->target, PROBE_TYPE_POINTER,
			 target_format(element->target, "%s*", element->name), 8);

	record->type.element = element;
	return &record->type;
}

const struct probe_type *probe_type_integer(struct probe_target *target, unsigned size,
					    bool is_signed)
{
	const char *word = size == 1 ? "char" : size == 2 ? "short" : size == 4 ? "int" : "long";
	const char *sign = !is_signed ? "unsigned " : size == 1 ? "signed " : "";
	struct type_record *record = type_new(target, PROBE_TYPE_INTEGER,
					      target_format(target, "%s%s", sign, word), size);

	record->type.is_signed = is_signed;
	return &record->type;
}

size_t probe_type_members(const struct probe_type *type, const struct probe_member **ret)
{
	struct type_record *record = record_of(type);

	if (record->read_members) {
		_cleanup_vec_ probe_member_vec members = { 0 };

		take_ptr(record->read_members)(record, &members);
		record->member_count = members.count;
		if (members.count)
			record->members = arena_copy(&type->target->arena, members.items,
						     members.count * sizeof(*members.items));
	}
	*ret = record->members;
	return record->member_count;
}

/* These need no debug data, and compilers spell them in different ways. */
static const struct probe_type *basic_type_named(struct probe_target *target, const char *name)
{
	static const struct {
		const char *name;
		unsigned size;
	} basics[] = {
		{ "char", 1 }, { "short", 2 }, { "int", 4 }, { "long", 8 }, { "long long", 8 }
	};
	const char *after_sign = skip_prefix(name, "unsigned ");

	if (streq(name, "void"))
		return type_void(target);
	for (size_t i = 0; i < ARRAY_SIZE(basics); i++) {
		if (!streq(after_sign ? after_sign : name, basics[i].name))
			continue;

		struct type_record *record =
			type_new(target, PROBE_TYPE_INTEGER, arena_strdup(&target->arena, name),
				 basics[i].size);
		record->type.is_char = streq(name, "char");
		record->type.is_signed = !after_sign && (!record->type.is_char || (char)-1 < 0);
		return &record->type;
	}
	return NULL;
}

struct error *probe_type_find(struct probe_target *target, const char *name,
			      const struct probe_type **ret)
{
	enum probe_type_kind tag = PROBE_TYPE_VOID;
	const char *bare = skip_prefix(name, "class ");

	for (size_t kind = 0; kind < ARRAY_SIZE(tag_words) && !bare; kind++)
		if (tag_words[kind] && (bare = skip_prefix(name, tag_words[kind])))
			tag = kind;
	bare = bare ? bare : name;

	/* BTF is much quicker to search than the kernel's DWARF. */
	*ret = basic_type_named(target, name);
	if (!*ret)
		*ret = btf_type_named(target, tag, bare);
	if (!*ret)
		*ret = dwarf_type_named(target, tag, bare);
	if (*ret)
		return NULL;
	if (target_dwarf(target) || btf_is_available(target))
		return not_found(error_new("%s has no type '%s'", target->label, name));
	return not_found(target_hint_debug_data(
		target, error_new("%s has no debug data, so the type '%s' is unknown",
				  target->label, name)));
}
