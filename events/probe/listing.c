#include "events/probe/listing.h"

#include <inttypes.h>

#include "events/probe/value.h"
#include "events/tracefs/format.h"
#include "events/tracefs/tracefs.h"
#include "lib/base/file.h"
#include "lib/base/quote.h"
#include "lib/base/strset.h"
#include "lib/base/suggest.h"

struct listing {
	FILE *out;
	bool verbose;
	struct strset printed;
};

/* Sites that differ only in their address would print the same text. */
static void print_once(struct listing *listing, char *text)
{
	size_t before = strset_count(&listing->printed);

	if (strset_add(&listing->printed, text) == before) {
		for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
			quote_terminal(listing->out, line);
			fputc('\n', listing->out);
		}
	}
	free(text);
}

static void append_declaration(char **text, const char *type, const char *name)
{
	int stem = (int)(ends_with(type, "]") ? strcspn(type, "[") : strlen(type));

	append_format(text, "%.*s%s%s%s", stem, type, ends_with(type, " *") ? "" : " ", name,
		      type + stem);
}

static void append_arguments(char **text, const struct probe_site *site)
{
	const struct probe_variable *variables;
	size_t count = probe_site_variables(site, &variables), shown = 0;

	for (size_t i = 0; i < count; i++) {
		if (!variables[i].is_parameter &&
		    (site->kind != PROBE_SITE_STATEMENT || variables[i].problem))
			continue;
		append_format(text, shown++ ? ", " : "  ");
		append_declaration(text, variables[i].type->name, variables[i].name);
		if (variables[i].problem)
			append_format(text, " (unreadable)");
	}
}

static void append_recipe(char **text, const struct probe_value *value, const char *name,
			  const char *problem)
{
	_cleanup_(error_freep) struct error *err = NULL;
	struct probe_fetch fetch;

	append_format(text, "\n    ");
	append_declaration(text, value->type->name, name);
	if (problem) {
		append_format(text, " %s", problem);
	} else if ((err = probe_value_number(value, &fetch))) {
		append_format(text, ": %s", err->message);
	} else {
		_cleanup_free_ char *recipe = probe_fetch_text(&fetch);

		append_format(text, " = %s", recipe);
	}
}

static void append_details(char **text, const struct probe_site *site, bool at_return)
{
	const struct probe_place *place = at_return ? &site->entry : &site->place;
	const struct probe_variable *variables;
	size_t count = at_return ? 0 : probe_site_variables(site, &variables);

	append_format(text, "\n    at 0x%" PRIx64, place->address);
	if (site->symbol)
		append_format(text, " in %s", site->symbol);
	if (probe_target_path(site->target))
		append_format(text, ", file offset 0x%" PRIx64, place->file_off);
	if (site->kind == PROBE_SITE_ENTRY && place->address != site->entry.address)
		append_format(text, ", after the prologue");
	if (site->semaphore_off)
		append_format(text, ", semaphore at 0x%" PRIx64, site->semaphore_off);
	for (size_t i = 0; i < count; i++)
		append_recipe(text, &variables[i].value, variables[i].name, variables[i].problem);
}

/* prefix is the event up to the name of the function or provider. */
static void print_site(struct listing *listing, const char *prefix, const struct probe_site *site,
		       bool at_return)
{
	char *text;

	if (site->kind == PROBE_SITE_USDT)
		text = xformat("%s%s:%s", prefix, site->provider, site->name);
	else if (site->kind == PROBE_SITE_STATEMENT && site->file)
		text = xformat("%s%s@%s:%u", prefix, site->function, path_base(site->file),
			       site->line);
	else if (site->kind == PROBE_SITE_STATEMENT)
		text = xformat("%s0x%" PRIx64, prefix, site->place.address);
	else
		text = xformat("%s%s", prefix, site->function);

	if (at_return) {
		struct probe_value result;
		_cleanup_(error_freep) struct error *err = probe_value_returned(site, &result);

		if (!err)
			append_format(&text, "  %s retval", result.type->name);
	} else if (!listing->verbose) {
		append_arguments(&text, site);
	}
	if (site->file && site->kind != PROBE_SITE_STATEMENT)
		append_format(&text, "  [%s:%u%s]",
			      listing->verbose ? site->file : path_base(site->file), site->line,
			      site->kind == PROBE_SITE_INLINED ? ", inlined" : "");
	if (listing->verbose)
		append_details(&text, site, at_return);
	print_once(listing, text);
}

static struct error *list_sites(struct listing *listing, struct probe_target *target,
				const char *prefix, const char *pattern, bool at_return)
{
	_cleanup_vec_ probe_site_vec sites = { 0 };
	struct error *err = probe_find_sites(
		target, pattern, PROBE_FIND_FOR_LISTING | (at_return ? PROBE_FIND_RETURNS : 0),
		&sites);

	vec_for_each(site, &sites)
		print_site(listing, prefix, *site, at_return);
	return err;
}

/* PATH[:FUNCTION] */
static struct error *list_user(struct listing *listing, const char *kind, char *rest)
{
	_cleanup_(probe_target_closep) struct probe_target *target = NULL;
	const char *path = strsep(&rest, ":");
	_cleanup_free_ char *prefix = xformat("%s:%s:", kind, path);

	struct error *err = probe_target_open(path, &target);
	return err ? err
		   : list_sites(listing, target, prefix, rest ? rest : "*",
				streq(kind, "uretprobe"));
}

/* PATH[[:PROVIDER]:NAME].  A single word is tried as both. */
static struct error *list_usdt(struct listing *listing, const char *kind, char *rest)
{
	_cleanup_(probe_target_closep) struct probe_target *target = NULL;
	_cleanup_vec_ probe_site_vec sites = { 0 };
	const char *path = strsep(&rest, ":"), *word = rest ? strsep(&rest, ":") : "*";
	_cleanup_free_ char *prefix = xformat("%s:%s:", kind, path);

	struct error *err = probe_target_open(path, &target);
	if (err)
		return err;
	if (!rest)
		error_free(probe_find_usdt(target, word, "*", &sites));
	if (!sites.count)
		err = probe_find_usdt(target, rest ? word : NULL, rest ? rest : word, &sites);
	vec_for_each(site, &sites)
		print_site(listing, prefix, *site, false);
	return err;
}

static struct error *list_module(struct listing *listing, const char *kind, const char *module,
				 const char *pattern)
{
	_cleanup_(probe_target_closep) struct probe_target *target = NULL;
	_cleanup_free_ char *prefix =
		module ? xformat("%s:%s:", kind, module) : xformat("%s:", kind);

	struct error *err = probe_target_open_kernel(module, &target);
	return err ? err : list_sites(listing, target, prefix, pattern, streq(kind, "kretprobe"));
}

/* [MODULE:]FUNCTION.  A module's name has no dot, and so is told from the FILE of FILE:LINE. */
static struct error *list_kernel(struct listing *listing, const char *kind, char *rest)
{
	_cleanup_(string_vec_free) string_vec modules = { 0 };

	if (rest[strcspn(rest, ":.@/")] != ':')
		return list_module(listing, kind, NULL, rest);

	const char *module = strsep(&rest, ":");
	if (!strpbrk(module, "*?["))
		return list_module(listing, kind, module, rest);

	size_t before = strset_count(&listing->printed);
	probe_list_modules(module, &modules);
	vec_for_each(name, &modules)
		error_free(list_module(listing, kind, *name, rest));
	if (strset_count(&listing->printed) == before)
		return error_new("no loaded module that matches '%s' has a function '%s'", module,
				 rest);
	return NULL;
}

static struct error *print_tracepoint(struct listing *listing, int tracefs, char *name)
{
	_cleanup_(trace_format_free) struct trace_format format = { 0 };
	const char *group = strsep(&name, ":");

	struct error *err = trace_format_read(tracefs, group, name, &format);
	if (err)
		return err;

	char *text = xformat("tracepoint:%s:%s", group, name);
	vec_for_each(field, &format.fields) {
		append_format(&text, listing->verbose		    ? "\n    "
				     : field == format.fields.items ? "  "
								    : ", ");
		append_declaration(&text, field->type, field->name);
	}
	print_once(listing, text);
	return NULL;
}

/* [GROUP:]NAME.  A single word is tried as both. */
static struct error *list_tracepoints(struct listing *listing, const char *kind, char *rest)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };
	_cleanup_close_ int tracefs = -1;
	const char *word = strsep(&rest, ":");

	struct error *err = tracefs_open(&tracefs);
	if (!err)
		err = tracefs_list(tracefs, word, rest ? rest : "*", &names);
	if (!err && !rest)
		err = tracefs_list(tracefs, "*", word, &names);
	if (!err && !names.count)
		err = tracefs_no_such_event(tracefs, rest ? word : "*", rest ? rest : word);
	for (size_t i = 0; i < names.count && !err; i++)
		err = print_tracepoint(listing, tracefs, names.items[i]);
	return err;
}

static const struct probe_kind {
	const char *name;
	struct error *(*list)(struct listing *listing, const char *kind, char *rest);
	bool in_file, at_return;
} kinds[] = {
	{ "usdt", list_usdt, .in_file = true },
	{ "uprobe", list_user, .in_file = true },
	{ "uretprobe", list_user, .in_file = true, .at_return = true },
	{ "tracepoint", list_tracepoints, .in_file = false },
	{ "kprobe", list_kernel, .in_file = false },
	{ "kretprobe", list_kernel, .at_return = true },
};

static struct error *list_kind(struct listing *listing, const struct probe_kind *kind,
			       const char *rest)
{
	_cleanup_free_ char *copy = xstrdup(*rest || kind->in_file ? rest : "*");

	if (!*copy)
		return error_hint(error_usage("%s needs a program or library", kind->name),
				  "write %s:PATH", kind->name);
	return kind->list(listing, kind->name, copy);
}

/* A pattern that names no kind is tried as each, and every reason is given if none has it. */
static struct error *list_any_kind(struct listing *listing, const char *pattern)
{
	_cleanup_(error_freep) struct error *none =
		error_new("no probe point matches '%s'", pattern);
	_cleanup_free_ char *first = xmemdup0(pattern, strcspn(pattern, ":"));
	struct suggestion suggestion = { .typed = first };

	for (const struct probe_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		if (strchr(pattern, ':'))
			suggestion_offer(&suggestion, kind->name);
		if (kind->at_return || (!kind->in_file && strchr(first, '/')))
			continue;

		_cleanup_(error_freep) struct error *err = list_kind(listing, kind, pattern);
		if (err)
			none = error_hint(none, "as %s: %s", kind->name, err->message);
	}
	return strset_count(&listing->printed) ? NULL
					       : suggestion_hint(&suggestion, take_ptr(none));
}

struct error *probe_list(FILE *out, const char *pattern, bool verbose)
{
	struct listing listing = { .out = out, .verbose = verbose };
	const struct probe_kind *kind = NULL;
	size_t length = strcspn(pattern, ":");

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strlen(kinds[i].name) == length && skip_prefix(pattern, kinds[i].name))
			kind = &kinds[i];

	struct error *err =
		kind ? list_kind(&listing, kind, pattern + length + (pattern[length] == ':'))
		     : list_any_kind(&listing, pattern);
	strset_free(&listing.printed);
	return err;
}
