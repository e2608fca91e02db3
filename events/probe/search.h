/* One call of probe_find_sites() in progress. */
#ifndef SONDE_PROBE_SEARCH_H
#define SONDE_PROBE_SEARCH_H

#include "events/probe/internal.h"
#include "events/probe/pattern.h"

struct site_search {
	struct probe_target *target;
	struct site_pattern pattern;
	unsigned flags;
	VEC(struct probe_site *) found;
	struct error *refusal; /* why the first site that was passed over cannot be probed */
	bool saw_file;
	uint64_t line_before, line_after; /* the nearest that have code, or 0 */
};

/* site.c */

/* Named by its symbol until it is given a scope.  NULL if address is not in the target's code. */
struct probe_site *site_new(struct probe_target *target, enum probe_site_kind kind,
			    uint64_t address);

/* Also takes the function's name, file and line from DWARF. */
void site_set_scope(struct probe_site *site, const struct dwarf_unit *unit, Dwarf_Die *scope,
		    Dwarf_Die *frame);

/* The first instruction of a function, or NULL.  symbol is the name to go by, or NULL. */
struct probe_site *site_of_function(struct probe_target *target, uint64_t address,
				    const char *symbol);

/* Any instruction, or NULL. */
struct probe_site *site_of_address(struct probe_target *target, uint64_t address);

/* Moves a function's site past the prologue, if that makes more parameters readable. */
void site_choose_place(struct probe_site *site);

/* The debug address at which a function or an inlined call starts. */
bool scope_start(struct dwarf_source *source, Dwarf_Die *scope, uint64_t *ret);
struct dwarf_scope *scope_outermost(struct dwarf_scope *scope);

/* find.c: keeps site, which may be NULL, unless the flags or the kernel rule it out. */
void search_offer(struct site_search *search, struct probe_site *site);

/* related.c: probe_find_sites() with PROBE_FIND_PLT, PROBE_FIND_LABELS or PROBE_FIND_CALLEES. */
struct error *find_by_relation(struct probe_target *target, const char *pattern, unsigned flags,
			       probe_site_vec *sites);

/* inlined.c and lines.c; the target has DWARF. */
void search_inlined(struct site_search *search);
void search_lines(struct site_search *search);

/* lines.c: whether the pattern's file is likely that of whole units of the kernel. */
bool search_names_kernel_units(const struct site_search *search);
bool unit_is_of_file(struct probe_target *target, Dwarf_Die *root,
		     const struct site_pattern *pattern);

/* The site of an inlined call, or NULL. */
struct probe_site *site_of_inlined(struct probe_target *target, const struct dwarf_unit *unit,
				   Dwarf_Die *call, Dwarf_Die *frame);

/* variables.c: whether a parameter has no readable place at entry, but will have one later. */
bool parameters_need_prologue(const struct probe_site *site);

#endif
