/* Finds the copies of functions that were inlined, which only DWARF knows of. */
#include "events/probe/dwarf_walk.h"
#include "events/probe/search.h"
#include "lib/symbol/dwarf_names.h"

struct verdict {
	void *key; /* a function's abstract entry */
	bool matches;
};

struct inline_walk {
	struct site_search *search;
	struct dwarf_unit unit;
	struct table verdicts;
};

struct probe_site *site_of_inlined(struct probe_target *target, const struct dwarf_unit *unit,
				   Dwarf_Die *call, Dwarf_Die *frame)
{
	uint64_t address;

	if (!scope_start(target->dwarf, call, &address) ||
	    !target_address_of_debug(target, address, &address))
		return NULL;

	struct probe_site *site = site_new(target, PROBE_SITE_INLINED, address);
	if (site)
		site_set_scope(site, unit, call, frame);
	return site;
}

static bool judge(struct inline_walk *walk, Dwarf_Die *function)
{
	const struct site_pattern *pattern = &walk->search->pattern;
	_cleanup_free_ char *name = dwarf_function_name(function, strstr(pattern->function, "::"));

	if (!name || !pattern_matches_name(pattern, name))
		return false;
	if (!pattern->file)
		return true;

	const char *file = dwarf_source_function(walk->search->target->dwarf, &walk->unit, function)
				   .function_file;
	return file && pattern_matches_file(pattern, file);
}

static bool is_wanted(struct inline_walk *walk, Dwarf_Die *call)
{
	Dwarf_Die function = dwarf_origin(call);
	bool added;
	struct verdict *verdict = table_insert(&walk->verdicts, &function.addr, &added);

	if (added)
		verdict->matches = judge(walk, &function);
	return verdict->matches;
}

/*
 * gcc may split a function in two and then inline the second part, which it describes as a call
 * made at the very place of the function's name.  That is no call of the function.
 */
static bool is_second_part(Dwarf_Die *call, Dwarf_Die *caller)
{
	uint64_t line = dwarf_number(call, DW_AT_call_line, 0);

	return (!line && dwarf_origin(call).addr == dwarf_origin(caller).addr) ||
	       (line == dwarf_number(call, DW_AT_decl_line, UINT64_MAX) &&
		dwarf_number(call, DW_AT_call_column, 0) ==
			dwarf_number(call, DW_AT_decl_column, UINT64_MAX) &&
		dwarf_number(call, DW_AT_call_file, 0) == dwarf_number(call, DW_AT_decl_file, 0));
}

/* frame is the function that parent is in, and caller the innermost call; or both are NULL. */
static void walk_children(struct inline_walk *walk, Dwarf_Die *parent, Dwarf_Die *frame,
			  Dwarf_Die *caller, int depth)
{
	if (depth > DEEPEST_ENTRY)
		return;
	dwarf_for_each_child(child, parent) {
		switch (dwarf_tag(&child)) {
		case DW_TAG_subprogram:
			if (!dwarf_hasattr(&child, DW_AT_declaration))
				walk_children(walk, &child, &child, &child, depth + 1);
			break;
		case DW_TAG_inlined_subroutine:
			if (frame && is_wanted(walk, &child) && !is_second_part(&child, caller))
				search_offer(walk->search,
					     site_of_inlined(walk->search->target, &walk->unit,
							     &child, frame));
			walk_children(walk, &child, frame, &child, depth + 1);
			break;
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
			/* Local classes, lambdas among them, and Rust's types hold code. */
			if (!dwarf_is_c(&child))
				walk_children(walk, &child, NULL, NULL, depth + 1);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
			walk_children(walk, &child, frame, caller, depth + 1);
			break;
		default:
			break;
		}
	}
}

/* Each unit of the kernel describes the functions that it inlines, so most can be passed over. */
static bool may_inline(struct inline_walk *walk)
{
	dwarf_for_each_child(child, &walk->unit.contents)
		if (dwarf_tag(&child) == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_inline) &&
		    judge(walk, &child))
			return true;
	return false;
}

void search_inlined(struct site_search *search)
{
	struct inline_walk walk = { .search = search, .verdicts = TABLE_OF(struct verdict) };

	for (size_t i = 0; dwarf_units_at(&search->target->dwarf->units, i, &walk.unit); i++)
		if (walk.unit.contents.addr && (!search->target->kernel || may_inline(&walk)))
			walk_children(&walk, &walk.unit.contents, NULL, NULL, 0);
	table_free(&walk.verdicts);
}
