/* From a name to a value, or to an error that says what there is instead. */
#include <fnmatch.h>

#include "events/probe/dwarf_walk.h"
#include "events/probe/location.h"
#include "events/probe/pattern.h"
#include "events/probe/type_record.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"

enum {
	MOST_ARGUMENTS = 32
};

struct global_query {
	struct dwarf_source *source;
	const char *file; /* the end of its unit's path, or NULL */
};

static bool defines_global(Dwarf_Die *entry, const void *context)
{
	const struct global_query *query = context;
	Dwarf_Die unit;

	if (dwarf_tag(entry) != DW_TAG_variable ||
	    (!dwarf_hasattr(entry, DW_AT_location) && !dwarf_hasattr(entry, DW_AT_const_value)))
		return false;
	if (!query->file)
		return true;

	const char *path = dwarf_diecu(entry, &unit, NULL, NULL)
				   ? dwarf_source_path(query->source, &unit, dwarf_diename(&unit))
				   : NULL;
	_cleanup_free_ char *tail = xformat("*/%s", query->file);
	return path && (fnmatch(tail, path, 0) == 0 || streq(path, query->file));
}

static bool find_global_entry(const struct location_context *context, const char *name,
			      const char *file, Dwarf_Die *ret)
{
	struct global_query global = { .source = target_dwarf(context->target), .file = file };
	struct dwarf_query query = { .name = name, .accept = defines_global, .context = &global };

	if (!global.source)
		return false;

	/* The site's own file comes first, as its static variables hide the others. */
	if (context->site && dwarf_search_unit(&context->site->details->unit.contents, &query, ret))
		return true;
	return dwarf_search(global.source, &query, ret);
}

/* A symbol tells a variable's size at best. */
static bool find_global_symbol(const struct location_context *context, const char *name,
			       struct probe_value *ret)
{
	struct probe_target *target = context->target;
	const struct target_symbol *symbol = target_symbol_named(target, name);

	if (!symbol || kernel_hides_addresses(target) ||
	    (target->kernel && (int64_t)symbol->address >= 0))
		return false;

	uint64_t size = symbol->is_code ? 0 : symbol->size;
	*ret = (struct probe_value){ .recipe = location_of_address(context, symbol->address),
				     .in_memory = true };
	if (size == 1 || size == 2 || size == 4 || size == 8)
		ret->type = probe_type_integer(target, (unsigned)size, true);
	else
		ret->type = &type_new(target, PROBE_TYPE_OTHER, "unknown", size)->type;
	return true;
}

static struct error *find_global(const struct location_context *context, const char *text,
				 struct probe_value *ret)
{
	_cleanup_free_ char *name = xmemdup0(text, strcspn(text, "@"));
	const char *file = text[strlen(name)] ? text + strlen(name) + 1 : NULL;
	Dwarf_Die entry;

	if (target_is_32_bit(context->target))
		return error_new("'%s' " IN_32_BIT_PROGRAM, text);
	if (find_global_entry(context, name, file, &entry)) {
		*ret = (struct probe_value){ .type = dwarf_type_of(context->target, &entry) };

		const char *problem = location_of_entry(context, &entry, ret);
		return problem ? error_new("'%s' %s", text, problem) : NULL;
	}
	if (!(file && context->target->dwarf) && find_global_symbol(context, name, ret))
		return NULL;
	return not_found(error_new("%s has no global variable '%s'", context->target->label, text));
}

struct error *probe_value_of_global(const struct probe_site *site, const char *name, bool at_return,
				    struct probe_value *ret)
{
	struct location_context context = { site->target, site,
					    at_return ? site->entry.address : site->place.address };

	return find_global(&context, name, ret);
}

struct error *probe_value_of_kernel_global(struct probe_target *target, const char *name,
					   struct probe_value *ret)
{
	if (!target->kernel)
		return error_new("'%s' can be read only by a probe in %s", name, target->label);
	return find_global(&(struct location_context){ .target = target }, name, ret);
}

static const char *site_label(const struct probe_site *site)
{
	if (site->kind == PROBE_SITE_USDT)
		return target_format(site->target, "in the probe %s:%s", site->provider,
				     site->name);
	if (site->kind == PROBE_SITE_STATEMENT && site->file)
		return target_format(site->target, "at %s:%u", path_base(site->file), site->line);
	if (site->kind == PROBE_SITE_INLINED && site->symbol)
		return target_format(site->target, "in the copy of %s that is inlined in %s",
				     site->function, site->symbol);
	return target_format(site->target, "in %s",
			     site->symbol && symbol_is_clone(site->symbol) ? site->symbol
									   : site->function);
}

static struct error *list_available(const struct probe_site *site, const char *typed,
				    struct error *err)
{
	struct suggestion suggestion = { .typed = typed };
	const struct probe_variable *variables;
	size_t count = probe_site_variables(site, &variables);
	_cleanup_free_ char *names = NULL;

	for (size_t i = 0; i < count; i++) {
		if (variables[i].problem)
			continue;
		append_format(&names, "%s%s", names ? ", " : "", variables[i].name);
		if (err->errnum == ENOENT && site->kind != PROBE_SITE_USDT)
			suggestion_offer(&suggestion, variables[i].name);
	}
	if (names)
		return error_hint(suggestion_hint(&suggestion, err), "available here: %s", names);
	if (site->kind == PROBE_SITE_USDT || site_result_type(site))
		return error_hint(err, "no variable is available here");
	if (site->details->at_entry)
		err = error_hint(
			err, "it has no debug data, but arg1, arg2... are its integer arguments");
	return target_hint_debug_data(site->target, err);
}

static bool find_numbered_argument(const struct probe_site *site, const char *name,
				   struct probe_value *ret)
{
	const char *digits = skip_prefix(name, "arg");
	const struct probe_variable *variables;
	uint64_t number;

	if (site->kind != PROBE_SITE_ENTRY || target_is_32_bit(site->target) || !digits ||
	    !parse_u64(digits, &number) || !number || number > MOST_ARGUMENTS)
		return false;
	if (site->details->at_entry) {
		*ret = convention_argument(site->target, (unsigned)number - 1);
		return true;
	}

	/* The prologue may have used the registers, but has stored the parameters. */
	size_t count = probe_site_variables(site, &variables);
	for (size_t i = 0; i < count && variables[i].is_parameter && !variables[i].problem; i++) {
		if (variables[i].type->kind != PROBE_TYPE_FLOAT && --number == 0) {
			*ret = variables[i].value;
			return true;
		}
	}
	return false;
}

struct error *probe_value_of(const struct probe_site *site, const char *name,
			     struct probe_value *ret)
{
	const struct probe_variable *variables;
	size_t count = probe_site_variables(site, &variables);

	for (size_t i = 0; i < count; i++) {
		if (!streq(variables[i].name, name))
			continue;
		if (variables[i].problem)
			return list_available(site, name,
					      error_new("%s, '%s' %s", site_label(site), name,
							variables[i].problem));
		*ret = variables[i].value;
		return NULL;
	}
	if (find_numbered_argument(site, name, ret))
		return NULL;

	/* The name of a function is not what someone means who asks for a variable. */
	const struct target_symbol *symbol = target_symbol_named(site->target, name);
	if (!symbol || !symbol->is_code) {
		struct error *err = probe_value_of_global(site, name, false, ret);

		if (!err || err->errnum != ENOENT)
			return err;
		error_free(err);
	}
	return list_available(
		site, name,
		not_found(error_new("there is no variable '%s' %s", name, site_label(site))));
}

struct error *probe_value_returned(const struct probe_site *site, struct probe_value *ret)
{
	const struct probe_type *type = site_result_type(site);

	if (type && type->kind == PROBE_TYPE_VOID)
		return not_found(error_new("%s returns no value", site->function));
	*ret = (struct probe_value){
		.type = type ? type
			     : probe_type_integer(site->target,
						  target_is_32_bit(site->target) ? 4 : 8, true)
	};

	const char *problem = type && target_is_32_bit(site->target) ? IN_32_BIT_PROGRAM
								     : convention_place_result(ret);
	return problem ? error_new("the result of %s %s", site->function, problem) : NULL;
}
