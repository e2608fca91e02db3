#include "lib/symbol/dwarf_scopes.h"

#include <dwarf.h>

enum {
	DEEPEST_NESTING = 1024
};

struct function_scopes {
	Dwarf_Die entry;
	VEC(struct dwarf_scope) scopes; /* empty until they are read */
	range_vec ranges;
};

struct dwarf_functions {
	Dwarf_Die unit;
	const range_vec *code;
	VEC(struct function_scopes) all;
	range_vec ranges;
	bool searched_everywhere;
	bool damaged;
};

/* Visits the entries under a root in order, and enters only those that it is told to. */
struct walk {
	VEC(struct level) levels;
	bool damaged;
};

struct level {
	Dwarf_Die entry;
	uint32_t owner; /* means something to the caller */
	bool seen;
};

static void walk_enter(struct walk *walk, Dwarf_Die *parent, uint32_t owner)
{
	struct level level = { .owner = owner };
	int status = walk->levels.count < DEEPEST_NESTING ? dwarf_child(parent, &level.entry) : -1;

	if (status == 0)
		vec_push(&walk->levels, level);
	walk->damaged |= status < 0;
}

static bool walk_next(struct walk *walk, struct level *ret)
{
	while (walk->levels.count && !walk->damaged) {
		struct level *level = vec_last(&walk->levels);
		int status = level->seen ? dwarf_siblingof(&level->entry, &level->entry) : 0;

		if (status == 0) {
			level->seen = true;
			dwarf_tag(&level->entry); /* which remembers its abbreviation */
			*ret = *level;
			return true;
		}
		walk->damaged |= status < 0;
		walk->levels.count--;
	}
	vec_free(&walk->levels);
	return false;
}

static bool has_code(Dwarf_Die *entry)
{
	return dwarf_hasattr(entry, DW_AT_low_pc) || dwarf_hasattr(entry, DW_AT_ranges);
}

static void add_function(struct dwarf_functions *functions, Dwarf_Die *entry)
{
	size_t before = functions->ranges.count;

	if (!dwarf_add_ranges(entry, functions->code, functions->all.count, &functions->ranges))
		functions->damaged = true;
	if (functions->ranges.count > before)
		vec_push(&functions->all, (struct function_scopes){ .entry = *entry });
}

static void enter_imported_unit(struct walk *walk, Dwarf_Die *import, struct table *imported)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	bool added;

	/* What several files share holds no code. */
	if (!dwarf_formref_die(dwarf_attr(import, DW_AT_import, &attribute), &unit) ||
	    dwarf_cu_getdwarf(unit.cu) != dwarf_cu_getdwarf(import->cu))
		return;
	table_insert(imported, &unit.addr, &added);
	if (added)
		walk_enter(walk, &unit, 0);
}

/* Most functions are directly under the unit or a namespace, where they are quick to find. */
static void index_functions(struct dwarf_functions *functions, bool everywhere)
{
	_cleanup_(table_free) struct table imported = TABLE_OF(struct { void *key; });
	struct walk walk = { 0 };
	struct level at;

	functions->ranges.count = 0;
	functions->searched_everywhere = everywhere;
	walk_enter(&walk, &functions->unit, 0);
	while (walk_next(&walk, &at)) {
		int tag = dwarf_tag(&at.entry);

		if (tag == DW_TAG_subprogram && has_code(&at.entry))
			add_function(functions, &at.entry);
		if (everywhere && tag == DW_TAG_imported_unit)
			enter_imported_unit(&walk, &at.entry, &imported);
		else if (everywhere || tag == DW_TAG_namespace || tag == DW_TAG_module)
			walk_enter(&walk, &at.entry, 0);
	}
	functions->damaged |= walk.damaged;
	ranges_sort(&functions->ranges);
}

static void read_scopes(struct dwarf_functions *functions, struct function_scopes *function)
{
	struct walk walk = { 0 };
	struct level at;

	vec_push(&function->scopes, (struct dwarf_scope){ .entry = function->entry });
	walk_enter(&walk, &function->entry, 0);
	while (walk_next(&walk, &at)) {
		int tag = dwarf_tag(&at.entry);
		uint32_t number = function->scopes.count;

		if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		    tag == DW_TAG_catch_block)
			walk_enter(&walk, &at.entry, at.owner);
		if (tag != DW_TAG_inlined_subroutine)
			continue;
		walk.damaged |=
			!dwarf_add_ranges(&at.entry, functions->code, number, &function->ranges);
		vec_push(&function->scopes,
			 (struct dwarf_scope){
				 .entry = at.entry,
				 .depth = function->scopes.items[at.owner].depth + 1,
				 .caller = number - at.owner,
			 });
		walk_enter(&walk, &at.entry, number);
	}
	functions->damaged |= walk.damaged;
	ranges_sort(&function->ranges);
}

struct dwarf_functions *dwarf_functions_open(const Dwarf_Die *unit, const range_vec *code)
{
	struct dwarf_functions *functions = xcalloc(1, sizeof(*functions));

	functions->unit = *unit;
	functions->code = code;
	index_functions(functions, false);
	return functions;
}

void dwarf_functions_close(struct dwarf_functions *functions)
{
	if (!functions)
		return;
	vec_for_each(function, &functions->all) {
		vec_free(&function->scopes);
		vec_free(&function->ranges);
	}
	vec_free(&functions->all);
	vec_free(&functions->ranges);
	free(functions);
}

struct dwarf_scope *dwarf_functions_find(struct dwarf_functions *functions, uint64_t address)
{
	if (!functions->searched_everywhere && !ranges_find(&functions->ranges, address))
		index_functions(functions, true);

	const struct range *holder = ranges_find(&functions->ranges, address);
	if (!holder)
		return NULL;

	struct function_scopes *function = &functions->all.items[holder->value];
	if (!function->scopes.count)
		read_scopes(functions, function);

	struct dwarf_scope *innermost = &function->scopes.items[0];
	ranges_for_each_holding(range, &function->ranges,
				address) if (function->scopes.items[range->value].depth >
					     innermost->depth) innermost =
		&function->scopes.items[range->value];
	return innermost;
}

bool dwarf_functions_damaged(const struct dwarf_functions *functions)
{
	return functions->damaged;
}
