#include "lib/symbol/dwarf_names.h"

#include <dwarf.h>

#include "lib/base/alloc.h"
#include "lib/base/cleanup.h"
#include "lib/symbol/demangle.h"

/* References can form a circle. */
enum {
	LONGEST_CHAIN = 16,
	DEEPEST_QUALIFIER = 64,
};

static bool follow(Dwarf_Die *entry, unsigned reference)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;

	if (!dwarf_formref_die(dwarf_attr(entry, reference, &attribute), &target))
		return false;
	*entry = target;
	return true;
}

Dwarf_Die dwarf_origin(Dwarf_Die *entry)
{
	Dwarf_Die origin = *entry;

	follow(&origin, DW_AT_abstract_origin);
	return origin;
}

static Dwarf_Die declaration_of(Dwarf_Die entry)
{
	for (int i = 0; i < LONGEST_CHAIN; i++)
		if (!follow(&entry, DW_AT_abstract_origin) && !follow(&entry, DW_AT_specification))
			break;
	return entry;
}

/* Moves parent to its child that is, or holds, target. */
static bool step_towards(Dwarf_Die *parent, const Dwarf_Die *target)
{
	Dwarf_Die child, next;

	if (dwarf_child(parent, &child) != 0)
		return false;
	while (dwarf_siblingof(&child, &next) == 0 && next.addr <= target->addr)
		child = next;
	*parent = child;
	return true;
}

/* What an entry adds to the names within it, or NULL. */
static const char *qualifier(Dwarf_Die *entry)
{
	const char *name = dwarf_diename(entry);

	switch (dwarf_tag(entry)) {
	case DW_TAG_namespace:
		return name ? name : "(anonymous namespace)";
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return name ? name : "{unnamed type}";
	case DW_TAG_subprogram:
		return name;
	default:
		return NULL;
	}
}

static char *qualified_name(Dwarf_Die *function, const char *name)
{
	Dwarf_Die declaration = declaration_of(*function), around;
	char *text = NULL;

	if (!dwarf_diecu(&declaration, &around, NULL, NULL))
		return xstrdup(name);
	for (int depth = 0; depth < DEEPEST_QUALIFIER && step_towards(&around, &declaration) &&
			    around.addr != declaration.addr;
	     depth++) {
		const char *part = qualifier(&around);

		if (part)
			append_format(&text, "%s::", part);
	}
	append_format(&text, "%s", name);
	return text;
}

char *dwarf_function_name(Dwarf_Die *function, bool qualify)
{
	static const unsigned linkage_names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name };
	Dwarf_Attribute attribute;

	/* In C the linkage name is an alias for the assembler, such as glibc's __GI_memcpy. */
	for (size_t i = 0; i < ARRAY_SIZE(linkage_names); i++) {
		const char *name = dwarf_formstring(
			dwarf_attr_integrate(function, linkage_names[i], &attribute));

		if (name && is_mangled(name))
			return xstrdup(name);
	}

	/* gcc gives no mangled name to a function that other units cannot call. */
	const char *name = dwarf_diename(function);
	if (!name || !name[0])
		return NULL;
	return qualify ? qualified_name(function, name) : xstrdup(name);
}
