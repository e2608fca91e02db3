/* Sites that belong to something else: a file's PLT entries, and a function's labels and callees.
 */
#include <fnmatch.h>

#include "events/probe/dwarf_walk.h"
#include "events/probe/search.h"
#include "lib/symbol/plt.h"

static void search_plt(struct site_search *search, const char *glob)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	struct probe_target *target = search->target;
	struct plt *plt = plt_open(target->own.file);
	struct plt_entry entry;
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!elf_file_section_data(target->own.file, sections[i], &header))
			continue;
		for (uint64_t at = header.sh_addr; at < header.sh_addr + header.sh_size; at += 4) {
			if (!plt_find(plt, at, &entry) || entry.address != at || !entry.callee ||
			    fnmatch(glob, entry.callee, 0) != 0)
				continue;

			struct probe_site *site = site_new(target, PROBE_SITE_ENTRY, at);
			if (!site)
				continue;
			site->entry = site->place;
			site->symbol = site->function = site->name =
				target_format(target, "%s", entry.callee);
			site->provider = "";
			search_offer(search, site);
		}
	}
	plt_close(plt);
}

static bool is_named(Dwarf_Die *entry, const char *glob)
{
	const char *name = dwarf_diename(entry);

	return name && fnmatch(glob, name, 0) == 0;
}

static bool address_in(struct probe_target *target, Dwarf_Die *entry, unsigned name, uint64_t *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr debug;

	return dwarf_formaddr(dwarf_attr(entry, name, &attribute), &debug) == 0 &&
	       target_address_of_debug(target, debug, ret);
}

static void offer_label(struct site_search *search, Dwarf_Die *label)
{
	uint64_t address;
	struct probe_site *site = address_in(search->target, label, DW_AT_low_pc, &address)
					  ? site_of_address(search->target, address)
					  : NULL;

	if (!site)
		return;
	site->name = dwarf_diename(label);
	site->provider = "";
	search_offer(search, site);
}

/* A tail call leaves no return address by which it could be known. */
static void offer_call(struct site_search *search, Dwarf_Die *call, const char *glob)
{
	struct probe_target *target = search->target;
	uint64_t back, start;
	Dwarf_Die callee;

	if (dwarf_flag(call, DW_AT_call_tail_call) || dwarf_flag(call, DW_AT_GNU_tail_call) ||
	    !(dwarf_refers_to(call, DW_AT_call_origin, &callee) ||
	      dwarf_refers_to(call, DW_AT_abstract_origin, &callee)) ||
	    !is_named(&callee, glob) ||
	    !(address_in(target, call, DW_AT_call_return_pc, &back) ||
	      address_in(target, call, DW_AT_low_pc, &back)))
		return;
	if (!scope_start(target->dwarf, &callee, &start) ||
	    !target_address_of_debug(target, start, &start)) {
		const struct target_symbol *symbol =
			target_symbol_named(target, dwarf_diename(&callee));

		if (!symbol || !symbol->is_code)
			return;
		start = symbol->address;
	}

	struct probe_site *site = site_of_function(target, start, NULL);
	if (site)
		site->return_distance = (int64_t)(back - start);
	search_offer(search, site);
}

static void search_scope(struct site_search *search, struct site_details *function,
			 Dwarf_Die *scope, const char *glob, unsigned depth)
{
	dwarf_for_each_child(child, scope) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_lexical_block && depth < DEEPEST_ENTRY) {
			search_scope(search, function, &child, glob, depth + 1);
		} else if (search->flags & PROBE_FIND_LABELS) {
			if (tag == DW_TAG_label && is_named(&child, glob))
				offer_label(search, &child);
		} else if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
			offer_call(search, &child, glob);
		} else if (tag == DW_TAG_inlined_subroutine && is_named(&child, glob)) {
			search_offer(search, site_of_inlined(search->target, &function->unit,
							     &child, &function->frame));
		}
	}
}

static struct error *search_functions(struct site_search *search, const char *pattern,
				      const char *glob)
{
	_cleanup_vec_ probe_site_vec functions = { 0 };
	struct error *err =
		probe_find_sites(search->target, pattern, PROBE_FIND_ENCLOSING, &functions);

	vec_for_each(function, &functions) {
		struct site_details *details = (*function)->details;

		if (details->has_scope)
			search_scope(search, details, &details->scope, glob, 0);
	}
	if (err || search->found.count || search->refusal)
		return err;
	if (search->flags & PROBE_FIND_LABELS)
		return not_found(
			error_hint(error_new("%s has no label '%s' with code", pattern, glob),
				   "labels need debug data, and an optimiser may remove them"));
	return not_found(error_hint(error_new("%s is not known to call '%s' within %s", pattern,
					      glob, search->target->label),
				    "compilers describe calls only with both -g and -O"));
}

struct error *find_by_relation(struct probe_target *target, const char *pattern, unsigned flags,
			       probe_site_vec *sites)
{
	struct site_search search = { .target = target, .flags = flags };
	const char *space = strchrnul(pattern, ' ');
	_cleanup_free_ char *glob = xmemdup0(pattern, space - pattern);
	struct error *err = NULL;

	if (flags & PROBE_FIND_PLT)
		search_plt(&search, pattern);
	else
		err = search_functions(&search, space + !!*space, glob);
	if (!err && !search.found.count)
		err = take_ptr(search.refusal);
	if (!err && !search.found.count)
		err = not_found(error_new("%s has no PLT entry for '%s'", target->label, pattern));
	vec_for_each(site, &search.found)
		vec_push(sites, *site);
	error_free(search.refusal);
	vec_free(&search.found);
	return err;
}
