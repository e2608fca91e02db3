#include "events/pmu.h"

#include <ctype.h>
#include <inttypes.h>

#include "events/spec.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/base/suggest.h"

static int is_plain_name(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.');
}

static void list_folder(const char *parent, const char *folder, string_vec *names)
{
	_cleanup_free_ char *path = xformat("%s/%s", parent, folder);
	_cleanup_free_ struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_plain_name, versionsort);

	for (int i = 0; i < count; i++) {
		vec_push(names, xstrdup(entries[i]->d_name));
		free(entries[i]);
	}
}

static char *read_file(const struct pmu *pmu, const char *folder, const char *name)
{
	_cleanup_free_ char *path = xformat("%s/%s/%s", pmu->path, folder, name);

	return file_read_line(path);
}

static bool describe(struct pmu *pmu)
{
	_cleanup_free_ char *type = read_file(pmu, ".", "type");
	_cleanup_free_ char *core_cpus = read_file(pmu, ".", "cpus");
	_cleanup_free_ char *readers = read_file(pmu, ".", "cpumask");
	const char *cpus = core_cpus ? core_cpus : readers;
	uint64_t number;

	if (!type || !parse_u64(type, &number) || (cpus && !cpuset_parse(cpus, &pmu->cpus)))
		return false;
	pmu->type = (uint32_t)number;
	pmu->core = core_cpus || streq(pmu->name, "cpu");
	pmu->shared = !pmu->core && readers;
	/* With all its CPUs offline, the empty set would read as every CPU. */
	return !cpus || cpuset_count(&pmu->cpus);
}

void pmu_vec_read(const struct event_machine *machine, pmu_vec *pmus)
{
	const char *folder =
		machine->pmu_folder ? machine->pmu_folder : "/sys/bus/event_source/devices";
	_cleanup_(string_vec_free) string_vec names = { 0 };

	list_folder(folder, ".", &names);
	vec_for_each(name, &names) {
		_cleanup_free_ char *path = xformat("%s/%s", folder, *name);
		struct pmu pmu = { .name = *name, .path = path };

		if (!describe(&pmu))
			continue;
		pmu.name = take_ptr(*name);
		pmu.path = take_ptr(path);
		vec_push(pmus, pmu);
	}
	/* A PMU lists only the CPUs that are online, but the only one serves the others too. */
	vec_for_each(pmu, pmus) {
		if (pmu->core && pmu_vec_count_cores(pmus) == 1)
			pmu->cpus = (struct cpuset){ 0 };
	}
}

void pmu_vec_free(pmu_vec *pmus)
{
	vec_for_each(pmu, pmus) {
		free(pmu->name);
		free(pmu->path);
	}
	vec_free(pmus);
}

size_t pmu_vec_count_cores(const pmu_vec *pmus)
{
	size_t count = 0;

	vec_for_each(pmu, pmus)
		count += pmu->core;
	return count;
}

bool pmu_answers_to(const struct pmu *pmu, const char *name)
{
	const char *rest = event_name_skip(pmu->name, name);

	if (pmu->core && event_names_equal(name, "cpu"))
		return true;
	return rest && (!*rest || (rest[0] == '_' && isdigit((unsigned char)rest[1])));
}

bool pmu_is_like(const struct pmu *a, const struct pmu *b)
{
	size_t stem = strlen(a->name);

	if (a == b || a->core || b->core)
		return a->core == b->core;
	while (stem && isdigit((unsigned char)a->name[stem - 1]))
		stem--;
	return strncmp(a->name, b->name, stem) == 0 && isdigit((unsigned char)b->name[stem]);
}

void pmu_list_events(const struct pmu *pmu, string_vec *names)
{
	list_folder(pmu->path, "events", names);
}

char *pmu_read_event(const struct pmu *pmu, const char *name, const char *suffix)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };

	pmu_list_events(pmu, &names);
	vec_for_each(known, &names) {
		if (event_names_equal(name, *known)) {
			_cleanup_free_ char *file = xformat("%s%s", *known, suffix);

			return read_file(pmu, "events", file);
		}
	}
	return NULL;
}

bool pmu_lacks_code(const struct pmu *pmu, uint64_t code)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };

	if (!pmu->core || !skip_prefix(pmu->name, "armv") || code >= ARM_COMMON_EVENTS)
		return false;
	pmu_list_events(pmu, &names);
	vec_for_each(name, &names) {
		_cleanup_free_ char *terms = read_file(pmu, "events", *name);
		const char *number = terms ? skip_prefix(terms, "event=") : NULL;
		uint64_t listed;

		if (number && parse_u64(number, &listed) && listed == code)
			return false;
	}
	return names.count > 0;
}

static __u64 *config_named(struct perf_event_attr *attr, const char *name)
{
	if (streq(name, "config"))
		return &attr->config;
	if (streq(name, "config1"))
		return &attr->config1;
	return streq(name, "config2") ? &attr->config2 : NULL;
}

/* format is such as "config:0-7,32-35": the value's bits fill those places, lowest first. */
static struct error *place_bits(char *format, const char *term, uint64_t value,
				struct perf_event_attr *attr)
{
	__u64 *config = config_named(attr, strsep(&format, ":"));
	struct cpuset places; /* written like a list of CPUs */
	uint64_t rest = value;

	if (!config || !format || !cpuset_parse(format, &places) || cpuset_next(&places, 63) >= 0)
		return error_new("the kernel describes term '%s' in a way that is not known", term);
	cpuset_for_each(place, &places) {
		*config = (*config & ~(1ULL << place)) | (rest & 1) << place;
		rest >>= 1;
	}
	if (rest)
		return error_hint(
			error_new("0x%" PRIx64 " is too large for term '%s'", value, term),
			"the most is 0x%llx", (1ULL << cpuset_count(&places)) - 1);
	return NULL;
}

static struct error *unknown_term(const struct pmu *pmu, const char *term)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };
	_cleanup_free_ char *choices = NULL;
	struct suggestion near = { .typed = term };

	list_folder(pmu->path, "format", &names);
	vec_for_each(name, &names)
		append_format(&choices, "%s, ", *name);
	pmu_list_events(pmu, &names);
	vec_for_each(name, &names)
		suggestion_offer(&near, *name);
	return error_hint(
		suggestion_hint(&near,
				error_new("PMU %s has no term or event '%s'", pmu->name, term)),
		"its terms are %sconfig, period and name; 'sonde events %s/' lists its events",
		choices ? choices : "", pmu->name);
}

static struct error *apply_term(const struct pmu *pmu, char *term, struct event *event)
{
	struct perf_event_attr *attr = &vec_last(&event->encodings)->attr;
	char *text = term;
	const char *key = strsep(&text, "=");
	uint64_t value = 1;

	if (streq(key, "name") && text && *text) {
		replace_string(&event->name, text);
		return NULL;
	}
	if (text && !parse_u64(text, &value))
		return error_hint(error_new("invalid value '%s' for term '%s'", text, key),
				  "it is a whole number, in decimal or after 0x");

	_cleanup_free_ char *format = read_file(pmu, "format", key);
	__u64 *config = config_named(attr, key);
	if (streq(key, "umask"))
		event->unit_mask = value;
	if (format)
		return place_bits(format, key, value, attr);
	if (config)
		*config = value;
	else if (!streq(key, "period"))
		return unknown_term(pmu, key);
	else if (!value || value > INT64_MAX)
		return event_spec_bad_count(text ? text : "", event->name);
	else
		event->period = value;
	return NULL;
}

/* Appends the terms that a named event stands for, and takes its unit. */
static bool expand_named_event(const struct pmu *pmu, const char *name, struct event *event,
			       string_vec *terms)
{
	_cleanup_free_ char *definition = pmu_read_event(pmu, name, "");

	if (!definition)
		return false;
	split_list(definition, ',', terms);

	_cleanup_free_ char *scale = pmu_read_event(pmu, name, ".scale");
	_cleanup_free_ char *unit = pmu_read_event(pmu, name, ".unit");
	if (scale || unit) {
		event->scale = scale ? strtod(scale, NULL) : 1;
		replace_string(&event->scaled_unit, unit ? unit : "events");
	}
	return true;
}

struct error *pmu_encode(const struct pmu *pmu, const char *terms, struct event *event)
{
	_cleanup_(string_vec_free) string_vec typed = { 0 };
	_cleanup_(string_vec_free) string_vec expanded = { 0 };

	split_list(terms, ',', &typed);
	if (!typed.count)
		return unknown_term(pmu, "");
	vec_for_each(term, &typed) {
		if (!expand_named_event(pmu, *term, event, &expanded))
			vec_push(&expanded, take_ptr(*term));
	}
	vec_push(&event->encodings, (struct event_encoding){ .attr.type = pmu->type,
							     .cpus = pmu->cpus,
							     .shared = pmu->shared });
	vec_for_each(term, &expanded) {
		struct error *err = apply_term(pmu, *term, event);
		if (err)
			return err;
	}
	return NULL;
}
