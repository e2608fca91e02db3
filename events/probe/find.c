/* From a pattern to its sites, or to the reason why there are none. */
#include <inttypes.h>

#include "events/probe/instructions.h"
#include "events/probe/search.h"
#include "lib/base/log.h"
#include "lib/symbol/demangle.h"

static void refuse(struct site_search *search, struct error *err)
{
	if (search->refusal)
		error_free(err);
	else
		search->refusal = err;
}

static struct error *return_refusal(const struct probe_site *site)
{
	/* These return twice, or are entered without a return address. */
	static const char *const unfit[] = { "_start",	    "setjmp",	  "_setjmp",
					     "__sigsetjmp", "getcontext", "swapcontext",
					     "__restore_rt" };

	if (site->kind != PROBE_SITE_ENTRY)
		return error_hint(
			error_new(
				"a return probe must be on the start of a function, and this place is inside %s",
				site->function),
			"name the function");
	if (target_is_go_code(site->target, site->place.address))
		return error_hint(
			error_new(
				"%s is Go code, which a return probe would crash: Go moves its stacks, and checks the return address that the probe replaces",
				site->function),
			"probe the line of its return statement instead, as FILE:LINE");
	for (size_t i = 0; i < ARRAY_SIZE(unfit) && site->symbol; i++)
		if (streq(site->symbol, unfit[i]))
			return error_new(
				"%s does not return as functions do, so a return probe would harm the program",
				site->function);
	return NULL;
}

static const char *uprobe_refusal(const struct probe_site *site)
{
	uint8_t bytes[4];
	struct code_bytes code = { .bytes = bytes,
				   .size = sizeof(bytes),
				   .machine = site->target->own.file->header.e_machine };

	if (elf_file_read(site->target->own.file, site->place.address, bytes, sizeof(bytes)) &&
	    code_refuses_uprobe(&code))
		return "the kernel cannot step over the instruction there, such as one with a lock prefix";
	return NULL;
}

void search_offer(struct site_search *search, struct probe_site *site)
{
	if (!site || (search->flags & PROBE_FIND_CALLS && site->kind == PROBE_SITE_INLINED) ||
	    (search->flags & PROBE_FIND_INLINED && site->kind == PROBE_SITE_ENTRY))
		return;

	struct probe_target *target = search->target;
	/* The kernel's own refusal will do for one function, but must not spoil a set of sites. */
	bool thorough = search->pattern.is_glob || site->kind != PROBE_SITE_ENTRY ||
			search->flags & PROBE_FIND_FOR_LISTING;
	const char *reason =
		target->kernel
			? kernel_refusal(target, target_function_at(target, site->place.address),
					 thorough)
			: uprobe_refusal(site);
	struct error *err = NULL;
	if (reason)
		err = error_hint(error_new("%s cannot be probed: %s",
					   site->symbol ?: site->function, reason),
				 "probe a function that calls it, or a tracepoint");
	else if (search->flags & PROBE_FIND_RETURNS)
		err = return_refusal(site);
	if (err)
		refuse(search, err);
	else
		vec_push(&search->found, site);
}

static void offer_function(struct site_search *search, const struct target_symbol *symbol,
			   const char *name)
{
	const struct site_pattern *pattern = &search->pattern;
	struct probe_site *site = site_of_function(search->target, symbol->address, name);

	if (!site || (pattern->file && !(site->file && pattern_matches_file(pattern, site->file))))
		return;
	if (!pattern->offset)
		search_offer(search, site);
	else if (pattern->offset < symbol->size)
		search_offer(search,
			     site_of_address(search->target, symbol->address + pattern->offset));
	else
		refuse(search,
		       error_new("%s has only %" PRIu64 " bytes", symbol->name, symbol->size));
}

static void offer_ifunc(struct site_search *search, const struct target_symbol *ifunc)
{
	_cleanup_vec_ target_symbol_vec choices = { 0 };

	ifunc_choices(search->target, ifunc, &choices);
	vec_for_each(choice, &choices)
		offer_function(search, choice, ifunc->name);
	if (!choices.count)
		refuse(search,
		       error_hint(
			       error_new(
				       "%s is chosen when a program starts (an IFUNC), and the choice is not in %s",
				       ifunc->name, search->target->label),
			       "it may be in the kernel's vDSO, which cannot be probed; probe its callers"));
}

/* The compiler's start-up code is in every file, and is not what anyone means by a glob. */
static bool is_passed_over(const struct site_pattern *pattern, const char *symbol)
{
	static const char *const start_up[] = { "_start",
						"_init",
						"_fini",
						"deregister_tm_clones",
						"register_tm_clones",
						"__do_global_dtors_aux",
						"frame_dummy",
						"call_weak_fn",
						"_dl_relocate_static_pie" };

	if (streq(symbol, pattern->function))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(start_up); i++)
		if (streq(symbol, start_up[i]))
			return true;
	return symbol_is_fragment(symbol);
}

static bool is_in_unit_of(struct probe_target *target, uint64_t address,
			  const struct site_pattern *units)
{
	struct dwarf_unit *unit =
		dwarf_units_find(&target->dwarf->units, target_debug_address(target, address), 0);

	return unit && unit_is_of_file(target, &unit->root, units);
}

/* units is NULL, or has the files whose units are looked into. */
static void offer_symbols(struct site_search *search, const struct site_pattern *units)
{
	const struct target_symbol *last = NULL;

	vec_for_each(symbol, target_functions(search->target)) {
		if ((last && last->address == symbol->address &&
		     last->is_ifunc == symbol->is_ifunc) ||
		    !pattern_matches_name(&search->pattern, symbol->name) ||
		    is_passed_over(&search->pattern, symbol->name) ||
		    (units && !is_in_unit_of(search->target, symbol->address, units)))
			continue;
		last = symbol;
		if (symbol->is_ifunc)
			offer_ifunc(search, symbol);
		else
			offer_function(search, symbol, symbol->name);
	}
}

/*
 * To learn the file of every kernel function takes seconds.  A file is compiled by itself or
 * included by a neighbour, so the units of its folder are tried first.
 */
static void search_symbols(struct site_search *search)
{
	const char *file = search->pattern.file;

	if (search->pattern.is_glob && search_names_kernel_units(search) && strchr(file, '/') &&
	    target_dwarf(search->target)) {
		_cleanup_free_ char *neighbours =
			xformat("%.*s*", (int)(strrchr(file, '/') + 1 - file), file);

		offer_symbols(search, &(struct site_pattern){ .file = neighbours });
	}
	if (!search->found.count)
		offer_symbols(search, NULL);
}

static struct error *lack_of_lines(struct site_search *search)
{
	const struct site_pattern *pattern = &search->pattern;

	if (!search->saw_file)
		return error_new("%s has no code from a source file '%s'", search->target->label,
				 pattern->file);

	struct error *err = error_new("%s has no code at that line%s%s", pattern->file,
				      streq(pattern->function, "*") ? "" : " in ",
				      streq(pattern->function, "*") ? "" : pattern->function);
	if (search->line_before && search->line_after)
		return error_hint(err,
				  "the nearest lines that have some are %" PRIu64 " and %" PRIu64,
				  search->line_before, search->line_after);
	if (search->line_before || search->line_after)
		return error_hint(err, "the nearest line that has some is %" PRIu64,
				  search->line_before + search->line_after);
	return err;
}

static struct error *suggest_function(struct site_search *search, struct error *err)
{
	struct suggestion suggestion = { .typed = search->pattern.base };
	struct probe_target *target = search->target;

	vec_for_each(symbol, target_functions(target)) {
		const char *name = symbol->name;

		if (is_mangled(name) || strchr(name, '.')) {
			_cleanup_free_ char *plain = source_name_of(name);
			const char *colon =
				strchr(suggestion.typed, ':') ? NULL : strrchr(plain, ':');

			name = arena_strdup(&target->arena, colon ? colon + 1 : plain);
		}
		if (!streq(name, suggestion.typed))
			suggestion_offer(&suggestion, name);
	}
	return suggestion_hint(&suggestion, err);
}

/* What the same pattern finds without the flags says why it found nothing with them. */
static struct error *lack_of_kind(struct site_search *search, const char *text)
{
	_cleanup_vec_ probe_site_vec sites = { 0 };
	_cleanup_(error_freep) struct error *err = probe_find_sites(
		search->target, text, search->flags & PROBE_FIND_ENCLOSING, &sites);

	if (err)
		return take_ptr(err);
	if (search->flags & PROBE_FIND_INLINED)
		return error_new("%s is inlined nowhere in %s", text, search->target->label);

	const char *symbol = sites.count ? sites.items[0]->symbol : NULL;
	_cleanup_free_ char *holder = symbol ? demangle(symbol, DEMANGLE_SMART) : NULL;
	return error_hint(
		error_new(
			"%s is inlined wherever it is used, so it is never called and never returns",
			text),
		"probe the function that holds it, such as %s, or build with -fno-inline",
		holder ? holder : "its caller");
}

static struct error *lack_of_function(struct site_search *search, const char *text)
{
	struct probe_target *target = search->target;
	const char *module =
		target->kernel ? kernel_module_with(target, search->pattern.function) : NULL;
	struct error *err = error_new(search->pattern.is_glob ? "no function in %s matches '%s'"
							      : "%s has no function '%s'",
				      target->label, text);

	if (module)
		return error_hint(err, "it is in the module %s: name that too", module);
	if (!search->pattern.is_glob)
		err = suggest_function(search, err);
	if (target_dwarf(target))
		return err;
	if (target->has_symtab)
		err = error_hint(err, "without debug data, inlined functions cannot be found");
	else
		err = error_hint(
			err, "it is stripped, so only the functions that it exports can be found");
	return target_hint_debug_data(target, err);
}

static struct error *explain_lack(struct site_search *search, const char *text)
{
	struct probe_target *target = search->target;

	if (search->refusal)
		return take_ptr(search->refusal);
	if (search->pattern.is_address)
		return error_hint(
			error_new("%s has no code at the address %s", target->label, text),
			target->kernel ? "give an address as in /proc/kallsyms"
				       : "give an address as nm and objdump show it");
	if (search->pattern.file && !target_dwarf(target))
		return not_found(target_hint_debug_data(
			target,
			error_new("%s has no debug data, so its source files and lines are unknown",
				  target->label)));
	if (search->flags & (PROBE_FIND_CALLS | PROBE_FIND_INLINED))
		return not_found(lack_of_kind(search, text));
	return not_found(search->pattern.has_lines ? lack_of_lines(search)
						   : lack_of_function(search, text));
}

static int compare_sites(const void *first, const void *second)
{
	const struct probe_site *a = *(struct probe_site *const *)first,
				*b = *(struct probe_site *const *)second;

	if (a->place.address != b->place.address)
		return COMPARE(a->place.address, b->place.address);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->line != b->line)
		return COMPARE(a->line, b->line);
	if (a->details->call_position != b->details->call_position)
		return COMPARE(a->details->call_position, b->details->call_position);
	return strcmp(a->function, b->function);
}

/* Aliases of one function, and one call that DWARF describes twice, must not count twice. */
static bool is_same_site(const struct probe_site *a, const struct probe_site *b)
{
	return a->place.address == b->place.address &&
	       ((a->kind == PROBE_SITE_ENTRY && b->kind == PROBE_SITE_ENTRY) ||
		compare_sites(&a, &b) == 0);
}

static void run_search(struct site_search *search)
{
	const struct site_pattern *pattern = &search->pattern;

	if (pattern->is_address) {
		search_offer(search, site_of_address(search->target, pattern->offset));
	} else if (pattern->has_lines) {
		if (target_dwarf(search->target))
			search_lines(search);
	} else {
		if (!(search->flags & PROBE_FIND_INLINED))
			search_symbols(search);
		if (!(search->flags & PROBE_FIND_CALLS) && !pattern->has_offset &&
		    target_dwarf(search->target))
			search_inlined(search);
	}
}

static void hand_over(struct site_search *search, probe_site_vec *sites)
{
	size_t kept = 0;

	vec_sort(&search->found, compare_sites);
	vec_for_each(site, &search->found)
		if (!kept || !is_same_site(search->found.items[kept - 1], *site))
			search->found.items[kept++] = *site;
	for (size_t i = 0; i < kept; i++) {
		struct probe_site *site = search->found.items[i];

		if (site->kind == PROBE_SITE_ENTRY && !search->pattern.is_address &&
		    !search->pattern.has_offset)
			site_choose_place(site);
		vec_push(sites, site);
	}
}

struct error *probe_find_sites(struct probe_target *target, const char *pattern, unsigned flags,
			       probe_site_vec *sites)
{
	struct site_search search = { .target = target, .flags = flags };

	if (flags & (PROBE_FIND_PLT | PROBE_FIND_LABELS | PROBE_FIND_CALLEES))
		return find_by_relation(target, pattern, flags, sites);
	if (flags & PROBE_FIND_RETURNS)
		search.flags |= PROBE_FIND_CALLS | PROBE_FIND_ENCLOSING;

	struct error *err = site_pattern_parse(pattern, &search.pattern);
	if (!err) {
		run_search(&search);
		hand_over(&search, sites);
		if (!search.found.count)
			err = explain_lack(&search, pattern);
		else if (search.refusal && !search.pattern.is_glob)
			log_warning("some hits of %s will be missed, since %s", pattern,
				    search.refusal->message);
	}
	error_free(search.refusal);
	vec_free(&search.found);
	site_pattern_free(&search.pattern);
	return err;
}
