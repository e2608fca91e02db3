/* The parameters and locals at a site. */
#include "events/probe/dwarf_walk.h"
#include "events/probe/location.h"
#include "events/probe/search.h"
#include "events/probe/type_record.h"
#include "lib/symbol/dwarf_names.h"

typedef VEC(Dwarf_Die) entry_vec;

static void list_own_parameters(Dwarf_Die *function, entry_vec *entries)
{
	dwarf_for_each_child(child, function) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			vec_push(entries, child);
		if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		dwarf_for_each_child(packed, &child)
			vec_push(entries, packed);
	}
}

/* A copy of a function may list its parameters in any order, and leave some out. */
static void list_parameters(Dwarf_Die *scope, entry_vec *entries)
{
	_cleanup_vec_ entry_vec declared = { 0 }, own = { 0 };
	Dwarf_Die origin = dwarf_origin(scope);

	list_own_parameters(scope, &own);
	list_own_parameters(&origin, &declared);
	vec_for_each(parameter, &declared) {
		Dwarf_Die *copy = NULL;

		vec_for_each(entry, &own)
			if (entry->addr == parameter->addr ||
			    dwarf_origin(entry).addr == parameter->addr)
				copy = entry;

		/* Only some forms of a constructor or destructor take its hidden parameters. */
		if (copy || !dwarf_flag(parameter, DW_AT_artificial))
			vec_push(entries, copy ? *copy : *parameter);
	}
}

static struct probe_variable describe(const struct probe_site *site, Dwarf_Die *entry)
{
	struct location_context context = { site->target, site, site->place.address };
	struct probe_variable variable = {
		.name = dwarf_diename(entry),
		.type = dwarf_type_of(site->target, entry),
		.is_parameter = dwarf_tag(entry) == DW_TAG_formal_parameter,
	};

	variable.value.type = variable.type;
	variable.problem = location_of_entry(&context, entry, &variable.value);
	return variable;
}

/* The compiler is free to pass arguments as it likes where it sees every caller. */
static bool follows_convention(const struct probe_site *site, const entry_vec *parameters)
{
	Dwarf_Die *function = &site->details->scope;

	if ((site->symbol && symbol_is_clone(site->symbol)) ||
	    !(dwarf_is_c(function) || dwarf_is_cplusplus(function)) ||
	    dwarf_number(function, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
		return false;
	if (dwarf_flag(function, DW_AT_external))
		return true;
	vec_for_each(entry, parameters)
		if (!dwarf_hasattr(entry, DW_AT_location) && dwarf_diename(entry))
			return false;
	return true;
}

/* An argument that the caller put on the stack is at home from the start. */
static bool is_in_callers_frame(Dwarf_Die *entry, const struct probe_variable *variable)
{
	const struct probe_fetch *recipe = &variable->value.recipe;

	return location_counts_from_frame_base(entry) && !variable->problem &&
	       variable->value.in_memory && recipe->base == probe_stack_register() &&
	       !recipe->load_count && recipe->addend >= convention_frame_address().addend;
}

/*
 * Unoptimised code has only the places that the prologue copies its arguments to, so at entry the
 * calling convention stands in.  Returns whether the end of the prologue would serve better.
 */
static bool correct_for_entry(const struct probe_site *site, const entry_vec *entries,
			      struct probe_variable *parameters)
{
	_cleanup_free_ struct probe_variable *passed =
		xmemdup0(parameters, entries->count * sizeof(*parameters));
	bool conventional = follows_convention(site, entries), better_later = false,
	     all_at_home = true;

	convention_place_parameters(dwarf_type_of(site->target, &site->details->scope), passed,
				    entries->count);
	for (size_t i = 0; i < entries->count; i++) {
		bool at_home = location_is_home(&entries->items[i]);

		all_at_home &= at_home || !parameters[i].name || parameters[i].value.in_memory;
		if (conventional && parameters[i].value.piece_count && !passed[i].problem)
			parameters[i] =
				passed[i]; /* DWARF may have only the members that are used */
		if (!at_home && !parameters[i].problem)
			continue;
		if (is_in_callers_frame(&entries->items[i], &parameters[i]))
			continue;
		if (conventional)
			parameters[i] = passed[i];
		else if (at_home)
			parameters[i].problem = NOT_YET_STORED;
		better_later |= parameters[i].problem && parameters[i].name;
	}
	return better_later && all_at_home;
}

static bool add_parameters(const struct probe_site *site, probe_variable_vec *variables)
{
	struct site_details *details = site->details;
	_cleanup_vec_ entry_vec entries = { 0 };
	bool better_later = false;
	size_t kept = 0;

	list_parameters(&details->scope, &entries);
	vec_for_each(entry, &entries)
		vec_push(variables, describe(site, entry));
	if (entries.count && details->at_entry && details->scope.addr == details->frame.addr)
		better_later = correct_for_entry(site, &entries, variables->items);

	/* Go lists its results as parameters with names such as ~r0. */
	vec_for_each(variable, variables)
		if (variable->name && variable->name[0] != '~')
			variables->items[kept++] = *variable;
	variables->count = kept;
	return better_later;
}

bool parameters_need_prologue(const struct probe_site *site)
{
	_cleanup_vec_ probe_variable_vec variables = { 0 };

	return add_parameters(site, &variables);
}

/* An inner block's variable hides an outer one of the same name. */
static void add_local(const struct probe_site *site, Dwarf_Die *entry,
		      probe_variable_vec *variables)
{
	struct probe_variable local = describe(site, entry);

	if (!local.name || dwarf_flag(entry, DW_AT_artificial))
		return;
	if (site->details->at_entry && location_is_home(entry))
		local.problem = NOT_YET_STORED;
	vec_for_each(known, variables) {
		if (streq(known->name, local.name)) {
			*known = local;
			return;
		}
	}
	vec_push(variables, local);
}

static void add_locals(const struct probe_site *site, Dwarf_Die *block, int depth,
		       probe_variable_vec *variables)
{
	uint64_t address = target_debug_address(site->target, site->place.address);

	dwarf_for_each_child(child, block)
		if (dwarf_tag(&child) == DW_TAG_variable &&
		    !dwarf_hasattr(&child, DW_AT_declaration))
			add_local(site, &child, variables);
	dwarf_for_each_child(child, block)
		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < DEEPEST_ENTRY &&
		    site->kind == PROBE_SITE_STATEMENT && dwarf_haspc(&child, address) == 1)
			add_locals(site, &child, depth + 1, variables);
}

/* BTF has one prototype for a name, and that is the source's: a clone's may differ. */
static const struct probe_type *prototype_from_btf(const struct probe_site *site,
						   probe_variable_vec *parameters)
{
	if (!site->target->kernel || !site->details->at_entry ||
	    !kernel_name_is_unique(site->target, site->symbol) || symbol_is_clone(site->symbol))
		return NULL;

	const struct probe_type *result = btf_function(site->target, site->function, parameters);
	return result ? result : btf_function(site->target, site->symbol, parameters);
}

const struct probe_type *site_result_type(const struct probe_site *site)
{
	return site->details->has_scope ? dwarf_type_of(site->target, &site->details->scope)
					: prototype_from_btf(site, NULL);
}

bool target_is_32_bit(const struct probe_target *target)
{
	return !target->kernel && target->own.file->header.e_ident[EI_CLASS] == ELFCLASS32;
}

static void read_variables(const struct probe_site *site, probe_variable_vec *variables)
{
	if (site->kind == PROBE_SITE_USDT) {
		usdt_variables(site, variables);
	} else if (site->details->has_scope) {
		add_parameters(site, variables);
		add_locals(site, &site->details->scope, 0, variables);
	} else {
		const struct probe_type *result = prototype_from_btf(site, variables);

		if (result)
			convention_place_parameters(result, variables->items, variables->count);
	}
	if (target_is_32_bit(site->target))
		vec_for_each(variable, variables)
			variable->problem = IN_32_BIT_PROGRAM;
}

size_t probe_site_variables(const struct probe_site *site, const struct probe_variable **ret)
{
	struct site_details *details = site->details;

	if (!details->variables_read) {
		_cleanup_vec_ probe_variable_vec variables = { 0 };

		read_variables(site, &variables);
		details->variables_read = true;
		details->variable_count = variables.count;
		if (variables.count)
			details->variables = arena_copy(&site->target->arena, variables.items,
							variables.count * sizeof(*variables.items));
	}
	*ret = details->variables;
	return details->variable_count;
}
