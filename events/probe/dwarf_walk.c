#include "events/probe/dwarf_walk.h"

#include "events/probe/pattern.h"
#include "lib/symbol/dwarf_names.h"

uint64_t dwarf_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &value) ? otherwise
										       : value;
}

bool dwarf_flag(Dwarf_Die *entry, unsigned attribute)
{
	Dwarf_Attribute found;
	bool value;

	return dwarf_formflag(dwarf_attr_integrate(entry, attribute, &found), &value) == 0 && value;
}

bool dwarf_refers_to(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *ret)
{
	Dwarf_Attribute found;

	return dwarf_formref_die(dwarf_attr_integrate(entry, attribute, &found), ret);
}

static int language_of(Dwarf_Die *entry)
{
	Dwarf_Die unit;

	return dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

bool dwarf_is_c(Dwarf_Die *entry)
{
	enum {
		LANGUAGE_C17 = 0x2c
	};
	int language = language_of(entry);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == LANGUAGE_C17;
}

bool dwarf_is_cplusplus(Dwarf_Die *entry)
{
	int language = language_of(entry);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* What follows the last "::" that is outside template arguments. */
static const char *last_part(const char *name)
{
	const char *last = name;

	for (int depth = 0; *name; name++) {
		depth += (*name == '<') - (*name == '>');
		if (!depth && skip_prefix(name, "::"))
			last = name + 2;
	}
	return last;
}

static bool has_full_name(Dwarf_Die *entry, const char *name)
{
	_cleanup_free_ char *symbol = dwarf_function_name(entry, true);
	_cleanup_free_ char *full = source_name_of(symbol ? symbol : "");

	return ends_with(full, name) &&
	       (streq(full, name) || full[strlen(full) - strlen(name) - 1] == ':');
}

static bool search_children(Dwarf_Die *parent, const struct dwarf_query *query, const char *last,
			    int depth, Dwarf_Die *ret)
{
	bool qualified = last != query->name;

	dwarf_for_each_child(child, parent) {
		int tag = dwarf_tag(&child);
		const char *name =
			query->accept(&child, query->context) ? dwarf_diename(&child) : NULL;

		if (name && streq(name, last) &&
		    (!qualified || has_full_name(&child, query->name))) {
			*ret = child;
			return true;
		}
		if (depth < DEEPEST_ENTRY &&
		    (tag == DW_TAG_namespace ||
		     (qualified && (tag == DW_TAG_class_type || tag == DW_TAG_structure_type))) &&
		    search_children(&child, query, last, depth + 1, ret))
			return true;
	}
	return false;
}

bool dwarf_search_unit(Dwarf_Die *unit, const struct dwarf_query *query, Dwarf_Die *ret)
{
	return unit->addr && search_children(unit, query, last_part(query->name), 0, ret);
}

bool dwarf_search(struct dwarf_source *source, const struct dwarf_query *query, Dwarf_Die *ret)
{
	struct dwarf_unit unit;
	Dwarf_Die root;

	for (size_t i = 0; dwarf_units_at(&source->units, i, &unit); i++)
		if (dwarf_search_unit(&unit.contents, query, ret))
			return true;
	for (Dwarf_CU *shared = NULL;
	     source->shared_file && dwarf_get_units(source->shared_file->dwarf, shared, &shared,
						    NULL, NULL, &root, NULL) == 0;)
		if (dwarf_search_unit(&root, query, ret))
			return true;
	return false;
}
