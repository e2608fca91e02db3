#include "events/hit/resolve.h"

#include <ctype.h>

#include "events/hit/alloc.h"
#include "events/hit/fetch_text.h"
#include "events/hit/field.h"
#include "events/hit/spec.h"
#include "events/probe/value.h"
#include "events/tracefs/probe_group.h"
#include "events/tracefs/tracefs.h"
#include "lib/base/log.h"
#include "lib/base/strset.h"
#include "lib/base/table.h"
#include "lib/symbol/demangle.h"

enum {
	MOST_FUNCTIONS_SHOWN = 3
};

/* The latest target stays open, since the next probe is often in the same one. */
struct resolver {
	int tracefs;
	struct probe_target *target;
	char *target_name;
};

static void resolver_free(struct resolver *resolver)
{
	closep(&resolver->tracefs);
	probe_target_close(resolver->target);
	free(resolver->target_name);
}

static struct error *open_target(struct resolver *resolver, const struct hit_spec *spec)
{
	bool in_kernel = spec->kind == HIT_KPROBE;
	_cleanup_free_ char *name = xformat("%d %s", in_kernel, spec->where ?: "");

	if (resolver->target && streq(name, resolver->target_name))
		return NULL;
	probe_target_close(take_ptr(resolver->target));
	replace_string(&resolver->target_name, name);
	return probe_check_support(resolver->tracefs, in_kernel)
		       ?: (in_kernel ? probe_target_open_kernel
				     : probe_target_open)(spec->where, &resolver->target);
}

static bool is_glob(const char *text)
{
	/* In a C++ parameter list, a star is a pointer. */
	return strcspn(text, "*?[") < strcspn(text, "(");
}

/* A static probe gives all that it has, unless the spec chooses. */
static bool wants_everything(const struct hit_spec *spec)
{
	return spec->arguments.count == hit_spec_has_label(spec, HIT_WEIGHT_LABEL);
}

static void imply(struct hit_spec *spec, const char *name)
{
	if (!hit_spec_has_label(spec, name))
		vec_push(&spec->arguments,
			 (struct hit_spec_argument){ xstrdup(name), xstrdup(name), true });
}

static struct hit_plan *start_plan(const struct hit_spec *spec, size_t site_count)
{
	struct hit_plan *plan = hit_plan_create(site_count, spec->arguments.count);

	plan->kind = spec->kind;
	plan->is_return = spec->is_return;
	plan->is_glob = is_glob(spec->point);
	for (uint32_t site = 0; site < site_count; site++)
		for (uint32_t i = 0; i < plan->argument_count; i++)
			snprintf(hit_plan_values(plan, site)[i].label, HIT_LABEL_SIZE, "%s",
				 spec->arguments.items[i].label);
	return plan;
}

static struct error *check_weight(const struct hit_value *value)
{
	if (!streq(value->label, HIT_WEIGHT_LABEL) ||
	    (!value->is_array &&
	     (value->fetch.format == PROBE_AS_INTEGER || value->fetch.format == PROBE_AS_POINTER)))
		return NULL;
	return error_hint(error_new("the weight is not an integer"),
			  "choose a value that can be summed, such as a size");
}

static struct error *plan_tracepoint(int tracefs, struct hit_spec *spec, struct event *event)
{
	_cleanup_(trace_format_free) struct trace_format format = { 0 };
	struct error *err = trace_format_read(tracefs, spec->where, spec->point, &format);
	if (err)
		return err;

	if (wants_everything(spec))
		vec_for_each(field, &format.fields)
			if (!streq(field->name, "__syscall_nr")) /* the event has its name */
				imply(spec, field->name);
	event->plan = start_plan(spec, 1);
	snprintf(event->plan->where, PATH_MAX, "%s%c%s", spec->where, '\0', spec->point);
	for (size_t i = 0; !err && i < spec->arguments.count; i++) {
		struct hit_value *value = &hit_plan_values(event->plan, 0)[i];

		err = field_plan_value(&format, streq(spec->where, "syscalls"),
				       spec->arguments.items[i].expression, value)
			      ?: check_weight(value);
	}
	return err;
}

static struct error *find_sites(const struct hit_spec *spec, struct probe_target *target,
				probe_site_vec *sites)
{
	_cleanup_free_ char *provider = xstrdup(spec->point);
	char *colon = strchr(provider, ':');

	if (!spec->is_usdt)
		return probe_find_sites(target, spec->point,
					spec->is_return ? PROBE_FIND_RETURNS : 0, sites);
	if (!colon)
		return probe_find_usdt(target, NULL, spec->point, sites);
	*colon = '\0';
	return probe_find_usdt(target, provider, colon + 1, sites);
}

static const struct probe_place *place_of(const struct hit_spec *spec,
					  const struct probe_site *site)
{
	return spec->is_return ? &site->entry : &site->place;
}

/* Two names for one instruction would count each hit twice. */
static void drop_repeats(const struct hit_spec *spec, probe_site_vec *sites)
{
	struct seen {
		uint64_t key;
	};
	_cleanup_(table_free) struct table seen = TABLE_OF(struct seen);
	size_t kept = 0;

	vec_for_each(site, sites) {
		bool added;

		table_insert(&seen, &place_of(spec, *site)->address, &added);
		if (added)
			sites->items[kept++] = *site;
	}
	sites->count = kept;
}

static void imply_for_sites(struct hit_spec *spec, const probe_site_vec *sites)
{
	bool with_operands = spec->is_usdt && wants_everything(spec);
	bool has_choice = spec->arguments.count > 0;

	vec_for_each(site, sites) {
		struct probe_value returned;
		_cleanup_(error_freep) struct error *err =
			spec->is_return ? probe_value_returned(*site, &returned) : NULL;
		bool is_void = err && err->errnum == ENOENT;
		bool is_read_by_member = spec->is_return && !err && has_choice &&
					 probe_type_has_fields(returned.type);

		/* A result that cannot be read is asked for too, so that a warning says why. */
		if (spec->is_return && !is_void && !is_read_by_member)
			imply(spec, "retval");
		for (unsigned i = 0; with_operands && i < (*site)->operand_count; i++) {
			_cleanup_free_ char *name = xformat("arg%u", i + 1);

			imply(spec, name);
		}
	}
}

static void describe_site(const struct hit_spec *spec, const struct probe_site *site,
			  struct hit_site *ret)
{
	const struct probe_place *place = place_of(spec, site);

	ret->is_entry = site->kind == PROBE_SITE_ENTRY && place->address == site->entry.address;
	ret->semaphore = site->semaphore_off;
	ret->offset = spec->kind == HIT_UPROBE ? place->file_off : place->address;
	if (spec->kind == HIT_KPROBE && place->symbol && strlen(place->symbol) < HIT_SYMBOL_SIZE) {
		strcpy(ret->symbol, place->symbol);
		ret->offset = place->offset;
	}
}

/* An argument may be out of reach at some sites, as in one inlined copy, but not at all. */
static struct error *plan_argument(const struct hit_spec *spec, const probe_site_vec *sites,
				   size_t index, const struct event *event)
{
	const struct hit_spec_argument *argument = &spec->arguments.items[index];
	_cleanup_(error_freep) struct error *first_failure = NULL;
	size_t failures = 0;

	for (uint32_t site = 0; site < sites->count; site++) {
		struct hit_value *value = &hit_plan_values(event->plan, site)[index];
		struct error *err = probe_expression(sites->items[site], spec->is_return,
						     argument->expression, &value->fetch, NULL)
					    ?: check_weight(value);

		if (!err)
			value->source = fetch_text_suffices(event->plan, site, &value->fetch)
						? HIT_FROM_TRACEFS
						: HIT_FROM_PROGRAM;
		else if (!failures++)
			first_failure = take_ptr(err);
		error_free(err);
	}
	if (failures == sites->count && !argument->is_implied)
		return take_ptr(first_failure);
	if (first_failure && !(argument->is_implied && event->plan->is_glob))
		log_warning("%s: %s is null at %zu of %zu sites: %s", event->name, argument->label,
			    failures, sites->count, first_failure->message);
	return NULL;
}

/* A function with a C name may be C++ all the same, or call some. */
static bool may_throw(const probe_site_vec *sites)
{
	_cleanup_(string_vec_free) string_vec runtimes = { 0 };

	vec_for_each(site, sites)
		if ((*site)->symbol && is_mangled((*site)->symbol))
			return true;
	if (sites->count)
		probe_list_libraries(sites->items[0]->target, "lib*c++", &runtimes);
	return runtimes.count > 0;
}

/* Unwinding cannot pass the kernel's trampoline, so the exception finds no handler. */
static void warn_of_exceptions(const struct event *event, const probe_site_vec *sites)
{
	if (may_throw(sites))
		log_warning(
			"%s: an exception or panic that leaves a function with a return probe aborts the program",
			event->name);
}

static void warn_of_loops(const struct event *event, const probe_site_vec *sites)
{
	_cleanup_(strset_free) struct strset functions = { 0 };

	vec_for_each(site, sites) {
		if (probe_entry_starts_loop(*site))
			strset_add(&functions, (*site)->function);
	}

	_cleanup_free_ char *names = strset_summary(&functions, MOST_FUNCTIONS_SHOWN);
	if (names)
		log_warning("%s: a loop seems to start at the first instruction of %s, and each "
			    "round will count as a hit",
			    event->name, names);
}

static struct error *plan_sites(struct resolver *resolver, struct hit_spec *spec,
				struct event *event)
{
	_cleanup_vec_ probe_site_vec sites = { 0 };
	bool in_kernel = spec->kind == HIT_KPROBE;
	struct allocators allocators = { 0 };

	struct error *err = open_target(resolver, spec);
	if (!err)
		err = spec->is_alloc ? alloc_find_sites(spec, resolver->target, &sites, &allocators)
				     : find_sites(spec, resolver->target, &sites);
	if (err)
		return err;

	if (spec->is_return && !in_kernel)
		warn_of_exceptions(event, &sites);
	drop_repeats(spec, &sites);
	warn_of_loops(event, &sites);
	imply_for_sites(spec, &sites);
	event->plan = start_plan(spec, sites.count);
	snprintf(event->plan->where, PATH_MAX, "%s", probe_target_path(resolver->target) ?: "");
	for (size_t i = 0; i < sites.count; i++)
		describe_site(spec, sites.items[i], &event->plan->sites[i]);
	if (spec->is_alloc)
		err = alloc_plan_values(event->plan, &sites, &allocators);
	for (size_t i = 0; !err && !spec->is_alloc && i < spec->arguments.count; i++)
		err = plan_argument(spec, &sites, i, event);

	/* A library's short name holds anywhere, and outlasts an upgrade. */
	if (!in_kernel && spec->where[0] != '/' && access(spec->where, F_OK) == 0) {
		free(event->spec);
		event->spec = xformat("%s%s%s%s%s", spec->prefix, event->plan->where,
				      spec->is_alloc ? "" : ":", spec->point, spec->trailing);
	}
	return err;
}

static struct error *plan_event(struct resolver *resolver, struct event *event)
{
	_cleanup_(hit_spec_free) struct hit_spec spec = { 0 };
	struct error *err = hit_spec_parse(event->spec, &spec);

	if (!err)
		err = spec.kind == HIT_TRACEPOINT ? plan_tracepoint(resolver->tracefs, &spec, event)
						  : plan_sites(resolver, &spec, event);
	if (err)
		return error_context(err, "%s", event->name);
	hit_plan_take_stamp(event->plan, event->plan->stamp);
	return NULL;
}

static struct error *list_tracepoints(int tracefs, const struct hit_spec *spec, string_vec *names)
{
	struct error *err = tracefs_list(tracefs, spec->where, spec->point, names);

	return err || names->count ? err : tracefs_no_such_event(tracefs, spec->where, spec->point);
}

static bool is_plain_name(const char *name)
{
	for (const char *next = name; *next; next++)
		if (!isalnum((unsigned char)*next) && !strchr("_-.", *next))
			return false;
	return *name;
}

/* Appends PATH:PROVIDER:NAME for each probe; none if a name in the file would not fit in a spec. */
static struct error *list_usdt(struct resolver *resolver, struct hit_spec *spec, string_vec *names)
{
	_cleanup_vec_ probe_site_vec sites = { 0 };
	struct error *err =
		open_target(resolver, spec) ?: find_sites(spec, resolver->target, &sites);
	if (err)
		return err;

	vec_for_each(site, &sites) {
		if (!is_plain_name((*site)->provider) || !is_plain_name((*site)->name))
			return NULL;
	}
	vec_for_each(site, &sites) {
		_cleanup_free_ char *name =
			xformat("%s:%s:%s", spec->where, (*site)->provider, (*site)->name);
		bool is_new = true;

		vec_for_each(old, names)
			is_new &= !streq(*old, name);
		if (is_new)
			vec_push(names, take_ptr(name));
	}
	return NULL;
}

/*
 * Appends the static probes that event names with a glob, since only its event tells a hit of one
 * from a hit of another.  Appends none if it is anything else.
 */
static struct error *expand(struct resolver *resolver, const struct event *event,
			    event_vec *expanded)
{
	_cleanup_(hit_spec_free) struct hit_spec spec = { 0 };
	_cleanup_(string_vec_free) string_vec names = { 0 };
	struct error *err = hit_spec_parse(event->spec, &spec);

	if (err)
		return err;
	if (spec.kind == HIT_TRACEPOINT && is_glob(event->name))
		err = list_tracepoints(resolver->tracefs, &spec, &names);
	else if (spec.is_usdt && is_glob(spec.point))
		err = list_usdt(resolver, &spec, &names);
	for (size_t i = 0; !err && i < names.count; i++) {
		_cleanup_free_ char *text =
			xformat("%s%s%s", spec.prefix, names.items[i], spec.trailing);

		err = event_vec_parse(expanded, text, EVENT_SAMPLED);
	}
	return err;
}

static struct error *expand_all(struct resolver *resolver, event_vec *events)
{
	event_vec expanded = { 0 };
	struct error *err = NULL;

	vec_for_each(event, events) {
		size_t before = expanded.count;

		if (!err && event->is_probe)
			err = expand(resolver, event, &expanded);
		if (expanded.count > before)
			event_free(event);
		else
			vec_push(&expanded, *event);
	}
	vec_free(events);
	*events = expanded;
	return err;
}

struct error *hit_resolve_events(event_vec *events)
{
	_cleanup_(resolver_free) struct resolver resolver = { .tracefs = -1 };

	if (!event_vec_has_probes(events))
		return NULL;

	struct error *err = tracefs_open(&resolver.tracefs) ?: expand_all(&resolver, events);
	vec_for_each(event, events) {
		if (!err && event->is_probe && !event->plan)
			err = plan_event(&resolver, event);
	}
	return err;
}
