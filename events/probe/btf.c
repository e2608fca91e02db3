/* Types and function prototypes from the BTF that the running kernel carries. */
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "events/probe/other_kernel.h"
#include "events/probe/recipe.h"
#include "events/probe/type_record.h"
#include "lib/bpf/raw_btf.h"

struct btf_types {
	struct btf *base, *module;
	const struct btf *all; /* the module's, which includes the base, or else the base */
	struct strset function_names;
	VEC(uint32_t) function_ids; /* by the number of the name */
	struct strset sought;	    /* "KIND NAME" of types */
	VEC(int) sought_ids;
};

static const struct probe_type *type_of_id(struct probe_target *target, uint32_t id, int depth);

void btf_types_free(struct btf_types *btf)
{
	if (!btf)
		return;
	btf__free(btf->module);
	btf__free(btf->base);
	strset_free(&btf->function_names);
	vec_free(&btf->function_ids);
	strset_free(&btf->sought);
	vec_free(&btf->sought_ids);
	free(btf);
}

bool btf_is_available(struct probe_target *target)
{
	if (target->btf_sought || !target->kernel)
		return target->btf;
	target->btf_sought = true;

	libbpf_print_fn_t printer = libbpf_set_print(NULL);
	struct btf *base = btf__parse_raw(kernel_file(KERNEL_BTF));
	if (base) {
		target->btf = xcalloc(1, sizeof(*target->btf));
		target->btf->base = base;
		if (target->module)
			target->btf->module = btf__parse_raw_split(
				kernel_file(target_format(target, KERNEL_BTF_FOLDER "%s",
							  target->module)),
				base);
		target->btf->all = target->btf->module ? target->btf->module : base;
	}
	libbpf_set_print(printer);
	return target->btf;
}

/* NULL for what is anonymous. */
static const char *name_at(const struct probe_target *target, uint32_t offset)
{
	const char *name = btf__name_by_offset(target->btf->all, offset);

	return name && name[0] ? name : NULL;
}

static void read_members(struct type_record *record, probe_member_vec *members)
{
	struct probe_target *target = record->type.target;
	const struct btf_type *raw = btf__type_by_id(target->btf->all, record->btf_id);

	if (btf_is_fwd(raw)) {
		const char *name = name_at(target, raw->name_off);
		const struct probe_type *full =
			name ? btf_type_named(target, record->type.kind, name) : NULL;

		if (!full)
			return;
		raw = btf__type_by_id(target->btf->all, record_of(full)->btf_id);
		record->type.size = full->size;
	}
	for (uint32_t i = 0; i < btf_vlen(raw); i++) {
		struct probe_member member = { .type = &record->type };

		if (btf_is_enum(raw)) {
			member.name = name_at(target, btf_enum(raw)[i].name_off);
			member.value = btf_enum(raw)[i].val;
		} else if (btf_is_enum64(raw)) {
			member.name = name_at(target, btf_enum64(raw)[i].name_off);
			member.value = (int64_t)btf_enum64_value(&btf_enum64(raw)[i]);
		} else {
			member.name = name_at(target, btf_members(raw)[i].name_off);
			member.type = type_of_id(target, btf_members(raw)[i].type, 0);
			member.bit_offset = btf_member_bit_offset(raw, i);
			member.bit_size = btf_member_bitfield_size(raw, i);
		}
		vec_push(members, member);
	}
}

static const struct probe_type *tagged_type(struct probe_target *target, uint32_t id,
					    enum probe_type_kind kind)
{
	const struct btf_type *raw = btf__type_by_id(target->btf->all, id);
	struct type_record *record =
		type_new(target, kind, type_tag_name(target, kind, name_at(target, raw->name_off)),
			 btf_is_fwd(raw) ? 0 : raw->size);

	record->btf_id = id;
	record->read_members = read_members;
	record->type.is_signed = kind == PROBE_TYPE_ENUM && btf_kflag(raw);
	return &record->type;
}

static const struct probe_type *read_type(struct probe_target *target, uint32_t id, int depth)
{
	const struct btf_type *raw = btf__type_by_id(target->btf->all, id);
	if (!id || !raw || depth > DEEPEST_TYPE)
		return type_void(target);

	const char *name = name_at(target, raw->name_off);
	struct type_record *record;
	name = name ? name : "?";
	switch (btf_kind(raw)) {
	case BTF_KIND_INT:
		record = type_new(target, PROBE_TYPE_INTEGER, name, raw->size);
		record->type.is_signed = btf_int_encoding(raw) & BTF_INT_SIGNED;
		record->type.is_char = streq(name, "char");
		return &record->type;
	case BTF_KIND_FLOAT:
		return &type_new(target, PROBE_TYPE_FLOAT, name, raw->size)->type;
	case BTF_KIND_PTR:
		return probe_type_pointer_to(type_of_id(target, raw->type, depth + 1));
	case BTF_KIND_ARRAY:
		return type_array_of(type_of_id(target, btf_array(raw)->type, depth + 1),
				     btf_array(raw)->nelems);
	case BTF_KIND_STRUCT:
		return tagged_type(target, id, PROBE_TYPE_STRUCT);
	case BTF_KIND_UNION:
		return tagged_type(target, id, PROBE_TYPE_UNION);
	case BTF_KIND_FWD:
		return tagged_type(target, id,
				   btf_kflag(raw) ? PROBE_TYPE_UNION : PROBE_TYPE_STRUCT);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return tagged_type(target, id, PROBE_TYPE_ENUM);
	case BTF_KIND_TYPEDEF:
		return type_renamed(type_of_id(target, raw->type, depth + 1), name);
	case BTF_KIND_CONST:
		return type_qualified(type_of_id(target, raw->type, depth + 1), "const");
	case BTF_KIND_VOLATILE:
		return type_qualified(type_of_id(target, raw->type, depth + 1), "volatile");
	case BTF_KIND_RESTRICT:
	case BTF_KIND_TYPE_TAG:
		return type_of_id(target, raw->type, depth + 1);
	default:
		return &type_new(target, PROBE_TYPE_OTHER, "function", 0)->type;
	}
}

static const struct probe_type *type_of_id(struct probe_target *target, uint32_t id, int depth)
{
	uint64_t key = id;
	struct known_type *known = table_find(&target->types, &key);

	if (known)
		return known->type;

	const struct probe_type *type = read_type(target, id, depth);
	known = table_insert(&target->types, &key, NULL);
	return known->type = type;
}

/* The search is linear, and a tapset casts to the same few types again and again. */
static int find_type(struct btf_types *btf, const char *name, uint32_t kind)
{
	_cleanup_free_ char *key = xformat("%u %s", kind, name);
	uint32_t number = strset_add(&btf->sought, key);

	if (number == btf->sought_ids.count)
		vec_push(&btf->sought_ids, btf__find_by_name_kind(btf->all, name, kind));
	return btf->sought_ids.items[number];
}

const struct probe_type *btf_type_named(struct probe_target *target, enum probe_type_kind tag,
					const char *name)
{
	static const struct {
		enum probe_type_kind tag;
		uint32_t kind;
	} kinds[] = {
		{ PROBE_TYPE_STRUCT, BTF_KIND_STRUCT }, { PROBE_TYPE_UNION, BTF_KIND_UNION },
		{ PROBE_TYPE_VOID, BTF_KIND_TYPEDEF },	{ PROBE_TYPE_ENUM, BTF_KIND_ENUM },
		{ PROBE_TYPE_ENUM, BTF_KIND_ENUM64 },	{ PROBE_TYPE_VOID, BTF_KIND_INT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && btf_is_available(target); i++) {
		if (tag != PROBE_TYPE_VOID && tag != kinds[i].tag)
			continue;

		int id = find_type(target->btf, name, kinds[i].kind);
		if (id > 0)
			return type_of_id(target, (uint32_t)id, 0);
	}
	return NULL;
}

/* libbpf's own search by name is linear, and a glob asks for thousands. */
static void index_functions(struct probe_target *target)
{
	struct btf_types *btf = target->btf;

	for (uint32_t id = target->module ? btf__type_cnt(btf->base) : 1;
	     id < btf__type_cnt(btf->all); id++) {
		const struct btf_type *raw = btf__type_by_id(btf->all, id);
		const char *name = btf_is_func(raw) ? name_at(target, raw->name_off) : NULL;

		if (name && strset_add(&btf->function_names, name) == btf->function_ids.count)
			vec_push(&btf->function_ids, raw->type);
	}
}

const struct probe_type *btf_function(struct probe_target *target, const char *name,
				      probe_variable_vec *parameters)
{
	if (!btf_is_available(target))
		return NULL;

	struct btf_types *btf = target->btf;
	if (!strset_count(&btf->function_names))
		index_functions(target);

	uint32_t number = strset_add(&btf->function_names, name);
	const struct btf_type *prototype =
		number < btf->function_ids.count
			? btf__type_by_id(btf->all, btf->function_ids.items[number])
			: NULL;
	if (!prototype || !btf_is_func_proto(prototype))
		return NULL;
	for (uint32_t i = 0; parameters && i < btf_vlen(prototype); i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];
		const char *known = name_at(target, parameter->name_off);

		if (parameter->type) /* else it is "..." */
			vec_push(parameters,
				 (struct probe_variable){
					 .name = known ? known
						       : target_format(target, "arg%u", i + 1),
					 .type = type_of_id(target, parameter->type, 0),
					 .is_parameter = true });
	}
	return type_of_id(target, prototype->type, 0);
}

size_t probe_tracepoint_parameters(struct probe_target *kernel, const char *name,
				   const struct probe_variable **ret)
{
	/* Each of these functions takes a private pointer, and then the tracepoint's arguments. */
	static const char *const prefixes[] = { "__probestub_", "__traceiter_", "__bpf_trace_" };
	_cleanup_vec_ probe_variable_vec parameters = { 0 };

	*ret = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes) && !parameters.count; i++)
		btf_function(kernel, target_format(kernel, "%s%s", prefixes[i], name), &parameters);
	if (parameters.count < 2)
		return 0;
	vec_for_each(parameter, &parameters)
		parameter->value =
			(struct probe_value){ .type = parameter->type,
					      .recipe = recipe_from(PROBE_FROM_CALLER, 0) };
	*ret = arena_copy(&kernel->arena, parameters.items + 1,
			  (parameters.count - 1) * sizeof(*parameters.items));
	return parameters.count - 1;
}
