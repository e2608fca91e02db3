/* Ways through a target's DWARF. */
#ifndef SONDE_PROBE_DWARF_WALK_H
#define SONDE_PROBE_DWARF_WALK_H

#include <dwarf.h>

#include "events/probe/internal.h"

/* Damaged data can nest without end. */
enum {
	DEEPEST_ENTRY = 200
};

/* A zeroed entry stands for none. */
static inline Dwarf_Die dwarf_first_child(Dwarf_Die *parent)
{
	Dwarf_Die child;

	return dwarf_child(parent, &child) == 0 ? child : (Dwarf_Die){ 0 };
}

static inline void dwarf_advance(Dwarf_Die *entry)
{
	if (dwarf_siblingof(entry, entry) != 0)
		entry->addr = NULL;
}

#define dwarf_for_each_child(child, parent)                                                        \
	for (Dwarf_Die child = dwarf_first_child(parent); child.addr; dwarf_advance(&child))

/* These also look in the entry's declaration and abstract instance. */
uint64_t dwarf_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise);
bool dwarf_flag(Dwarf_Die *entry, unsigned attribute);
bool dwarf_refers_to(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *ret);

bool dwarf_is_c(Dwarf_Die *entry);
bool dwarf_is_cplusplus(Dwarf_Die *entry);

/* A search among the entries that are in no function. */
struct dwarf_query {
	const char *name; /* with or without its namespaces */
	bool (*accept)(Dwarf_Die *entry, const void *context);
	const void *context;
};

bool dwarf_search_unit(Dwarf_Die *unit, const struct dwarf_query *query, Dwarf_Die *ret);
bool dwarf_search(struct dwarf_source *source, const struct dwarf_query *query, Dwarf_Die *ret);

#endif
