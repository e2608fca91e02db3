#include "events/catalogue.h"

#include <fnmatch.h>

#include "events/generic.h"
#include "events/lookup.h"
#include "events/pmu.h"
#include "events/spec.h"
#include "lib/base/suggest.h"

static void entry_free(struct catalogue_entry *entry)
{
	free(entry->name);
	free(entry->description);
	free(entry->problem);
	model_event_free(&entry->details);
}

void catalogue_free(struct catalogue *catalogue)
{
	vec_for_each(entry, &catalogue->entries)
		entry_free(entry);
	vec_free(&catalogue->entries);
	free(catalogue->cpu_name);
}

static void add_model_events(struct catalogue *catalogue)
{
	cpu_model_for_each(index, &catalogue->model) {
		struct catalogue_entry entry = { .kind = "model" };

		model_event_load(&catalogue->model, index, &entry.details);
		entry.name = xstrdup(entry.details.name);
		entry.description = xstrdup(entry.details.description);
		entry.code = entry.details.code;
		entry.minimum_count =
			event_minimum_count(&(struct perf_event_attr){ .type = PERF_TYPE_RAW });
		vec_push(&catalogue->entries, entry);
	}
}

/* Whether the name is that of one of the model's events, alone or with a mask. */
static bool is_listed(const struct catalogue *catalogue, const char *name)
{
	vec_for_each(entry, &catalogue->entries) {
		const char *rest = event_name_skip(name, entry->name);

		if (rest && !*rest)
			return true;
		vec_for_each(mask, &entry->details.masks) {
			if (rest && event_names_equal(rest + 1, mask->name))
				return true;
		}
	}
	return false;
}

static void add_old_names(const struct event_machine *machine, struct catalogue *catalogue)
{
	const char *name;

	for (size_t i = 0; (name = event_old_name(i)); i++) {
		_cleanup_(event_vec_free) event_vec events = { 0 };
		_cleanup_(error_freep) struct error *err =
			event_vec_parse_for(machine, &events, name, EVENT_COUNTED);

		if (err || is_listed(catalogue, name))
			continue;

		const struct event *event = &events.items[0];
		const struct perf_event_attr *attr = &event->encodings.items[0].attr;
		vec_push(&catalogue->entries,
			 (struct catalogue_entry){
				 .name = xstrdup(name),
				 .description = xstrdup(event->unit_mask_description
								?: event->description),
				 .kind = "alias",
				 .code = cpu_model_event_code(&catalogue->model, attr),
				 .minimum_count = event_minimum_count(attr) });
	}
}

static void add_generic_events(struct catalogue *catalogue)
{
	static const char *const kinds[] = { [PERF_TYPE_HARDWARE] = "hardware",
					     [PERF_TYPE_HW_CACHE] = "cache",
					     [PERF_TYPE_SOFTWARE] = "software" };

	for (const struct generic_event *row = generic_events; row->name; row++) {
		struct perf_event_attr attr = { .type = row->type, .config = row->config };

		vec_push(&catalogue->entries,
			 (struct catalogue_entry){ .name = xstrdup(row->name),
						   .description = xstrdup(row->description),
						   .kind = kinds[row->type],
						   .alias = row->alias,
						   .code = row->config,
						   .minimum_count = event_minimum_count(&attr) });
	}
}

static void add_pmu_events(const struct pmu *pmu, struct catalogue *catalogue)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };

	pmu_list_events(pmu, &names);
	vec_for_each(name, &names) {
		_cleanup_free_ char *terms = pmu_read_event(pmu, *name, "");
		_cleanup_free_ char *unit = pmu_read_event(pmu, *name, ".unit");
		struct catalogue_entry entry = { .kind = "pmu" };

		if (!terms)
			continue;
		entry.name = xformat("%s/%s/", pmu->name, *name);
		entry.description = xformat("%s/%s/%s%s", pmu->name, terms, unit ? ", in " : "",
					    unit ? unit : "");
		entry.minimum_count =
			event_minimum_count(&(struct perf_event_attr){ .type = pmu->type });
		vec_push(&catalogue->entries, entry);
	}
}

static bool text_matches(const char *text, const char *pattern)
{
	if (strpbrk(pattern, "*?["))
		return fnmatch(pattern, text, FNM_CASEFOLD) == 0;
	for (; *text; text++)
		if (event_name_skip(text, pattern))
			return true;
	return false;
}

static bool entry_matches(const struct catalogue_entry *entry, const char *pattern)
{
	vec_for_each(mask, &entry->details.masks) {
		_cleanup_free_ char *joined = xformat("%s.%s", entry->name, mask->name);

		if (text_matches(joined, pattern))
			return true;
	}
	return text_matches(entry->name, pattern) ||
	       (entry->alias && text_matches(entry->alias, pattern)) ||
	       (!strpbrk(pattern, "*?[") && text_matches(entry->description, pattern));
}

static struct error *keep_matches(struct catalogue *catalogue, const char *pattern)
{
	struct suggestion near = { .typed = pattern };
	bool any = false;
	size_t kept = 0;

	vec_for_each(entry, &catalogue->entries) {
		suggestion_offer(&near, entry->name);
		any = any || entry_matches(entry, pattern);
	}
	if (!any)
		return error_hint(
			suggestion_hint(&near, error_new("no event matches '%s'", pattern)),
			"without a pattern, all are listed");
	vec_for_each(entry, &catalogue->entries) {
		if (entry_matches(entry, pattern))
			catalogue->entries.items[kept++] = *entry;
		else
			entry_free(entry);
	}
	catalogue->entries.count = kept;
	return NULL;
}

/* Parses the entry with the first mask that works alone, if it needs one. */
static struct error *parse_entry(const struct event_machine *machine,
				 const struct catalogue_entry *entry, event_vec *events)
{
	struct error *err = event_vec_parse_for(machine, events, entry->name, EVENT_COUNTED);

	vec_for_each(mask, &entry->details.masks) {
		if (!err)
			break;

		_cleanup_free_ char *spec = xformat("%s::%s", entry->name, mask->name);
		error_free(err);
		err = event_vec_parse_for(machine, events, spec, EVENT_COUNTED);
	}
	return err;
}

static void check_entry(const struct event_machine *machine, struct catalogue_entry *entry)
{
	_cleanup_(event_vec_free) event_vec events = { 0 };
	_cleanup_(error_freep) struct error *err = parse_entry(machine, entry, &events);

	if (!err && streq(entry->kind, "pmu"))
		entry->code = events.items[0].encodings.items[0].attr.config;
	if (!err)
		err = event_check_available(&events.items[0], EVENT_COUNTED);
	entry->countable = !err;
	if (!err)
		err = event_check_available(&events.items[0], EVENT_SAMPLED);
	if (!err)
		return;

	/* Beside the event's name, the cause is enough. */
	const char *cause = strrchr(err->message, ':');
	entry->problem = xstrdup(entry->countable ? "it cannot be sampled here"
				 : cause	  ? cause + 2
						  : err->message);
	if (err->errnum == EACCES || err->errnum == EPERM)
		append_format(&entry->problem, " (%s)", err->hint);
}

struct error *catalogue_load(const struct event_machine *machine, const char *pattern,
			     struct catalogue *ret)
{
	_cleanup_(pmu_vec_free) pmu_vec pmus = { 0 };
	unsigned mhz;

	*ret = (struct catalogue){ .checked = !machine->cpu_type };

	struct error *err = cpu_model_open(machine->cpu_type, &ret->model);
	if (err)
		return err;
	ret->cpu_name = ret->model.name ? xstrdup(ret->model.description) : event_cpu_name(&mhz);
	add_model_events(ret);
	add_old_names(machine, ret);
	if (ret->checked) {
		add_generic_events(ret);
		pmu_vec_read(machine, &pmus);
	}
	vec_for_each(pmu, &pmus)
		add_pmu_events(pmu, ret);

	err = pattern ? keep_matches(ret, pattern) : NULL;
	vec_for_each(entry, &ret->entries) {
		if (!err && ret->checked)
			check_entry(machine, entry);
	}
	return err;
}
