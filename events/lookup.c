#include "events/lookup.h"

#include <ctype.h>
#include <inttypes.h>

#include "events/generic.h"
#include "events/pmu.h"
#include "events/unit_mask.h"
#include "lib/base/parse.h"
#include "lib/base/suggest.h"

/* One name being looked up. */
struct search {
	const struct event_machine *machine;
	struct event_spec *spec;
	struct event *event;
	struct cpu_model model;
	pmu_vec pmus;
};

/* OProfile's and perf's names for Intel's architectural events, which some tables of libpfm4 lack.
 */
static const struct old_name {
	const char *name;
	const char *in_model[2]; /* tried in turn */
	const char *generic;	 /* if the model has neither, or is not known */
	uint8_t unit_mask;
} old_names[] = {
	{ "CPU_CLK_UNHALTED", { "UNHALTED_CORE_CYCLES", "CYCLES_NOT_IN_HALT" }, "cycles", 0 },
	{ "INST_RETIRED", { "INSTRUCTION_RETIRED", "RETIRED_INSTRUCTIONS" }, "instructions", 0 },
	{ "INST_RETIRED_ANY_P", { "INST_RETIRED", "RETIRED_INSTRUCTIONS" }, "instructions", 0 },
	{ "INST_RETIRED.ANY",
	  { "INSTRUCTION_RETIRED", "RETIRED_INSTRUCTIONS" },
	  "instructions",
	  0 },
	{ "CPU_CLK_UNHALTED.THREAD",
	  { "UNHALTED_CORE_CYCLES", "CYCLES_NOT_IN_HALT" },
	  "cycles",
	  0 },
	{ "CPU_CLK_UNHALTED.REF_TSC", { "UNHALTED_REFERENCE_CYCLES" }, "ref-cycles", 0 },
	{ "LLC_MISSES", { "LONGEST_LAT_CACHE.MISS" }, "cache-misses", 0x41 },
	{ "LLC_REFS",
	  { "LLC_REFERENCES", "LONGEST_LAT_CACHE.REFERENCE" },
	  "cache-references",
	  0x4f },
	{ "BR_INST_RETIRED", { "RETIRED_BRANCH_INSTRUCTIONS" }, "branches", 0 },
	{ "BR_MISS_PRED_RETIRED",
	  { "MISPREDICTED_BRANCH_RETIRED", "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED" },
	  "branch-misses",
	  0 },
};

const char *event_old_name(size_t index)
{
	return index < ARRAY_SIZE(old_names) ? old_names[index].name : NULL;
}

static bool is_hybrid(const struct search *search)
{
	return pmu_vec_count_cores(&search->pmus) > 1;
}

static void add_on_core(struct search *search, const struct pmu *pmu, struct perf_event_attr attr)
{
	if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE)
		attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	else
		attr.type = pmu->type;
	vec_push(&search->event->encodings,
		 (struct event_encoding){ .attr = attr, .cpus = pmu->cpus });
}

/* A hybrid CPU counts an event only on the type of core whose PMU was asked. */
static void add_on_every_core(struct search *search, struct perf_event_attr attr)
{
	if (!is_hybrid(search)) {
		vec_push(&search->event->encodings, (struct event_encoding){ .attr = attr });
		return;
	}
	vec_for_each(pmu, &search->pmus) {
		if (pmu->core)
			add_on_core(search, pmu, attr);
	}
}

/* libpfm4 knows the first CPU's model, and elsewhere its codes may count something else. */
static void add_on_model_cores(struct search *search, struct perf_event_attr attr)
{
	const char *model = search->model.name;
	const struct pmu *first = NULL;

	vec_for_each(pmu, &search->pmus) {
		if (pmu->core &&
		    (!first || cpuset_next(&pmu->cpus, -1) < cpuset_next(&first->cpus, -1)))
			first = pmu;
	}
	if (!first || !is_hybrid(search) || streq(model, "ix86arch") ||
	    (skip_prefix(model, "arm_") && attr.config < ARM_COMMON_EVENTS)) {
		add_on_every_core(search, attr);
		return;
	}
	add_on_core(search, first, attr);
	append_format(&search->event->description, "; on %s cores only", first->name);
}

/* For an event whose mask, if it has one, is fixed.  0 fills the place. */
static struct error *accept_no_mask(struct search *search, uint64_t own_mask)
{
	struct event_spec *spec = search->spec;
	const char *name = search->event->name;
	uint64_t mask;

	if (spec->mask_in_place_of_count)
		return event_spec_bad_count(spec->mask_in_place_of_count, name);
	if (spec->mask && (!parse_u64(spec->mask, &mask) || (mask && mask != own_mask)))
		return error_hint(error_new("invalid unit mask %s for event %s", spec->mask, name),
				  "this event has no unit masks: write 0 in that place");
	replace_string(&spec->mask, event_spec_has_fields(spec) ? "0" : NULL);
	return NULL;
}

static struct error *take_generic(struct search *search, const struct generic_event *generic,
				  const struct old_name *old)
{
	search->event->name = xstrdup(old ? old->name : generic->name);
	search->event->description = xstrdup(generic->description);
	add_on_every_core(search, (struct perf_event_attr){ .type = generic->type,
							    .config = generic->config });
	return accept_no_mask(search, old ? old->unit_mask : 0);
}

static bool parse_raw_name(const char *name, uint64_t *ret)
{
	if (name[0] != 'r' && name[0] != 'R')
		return false;

	_cleanup_free_ char *number =
		xformat("%s%s", skip_prefix(name + 1, "0x") ? "" : "0x", name + 1);
	return parse_u64(number, ret);
}

static struct error *take_raw(struct search *search, uint64_t code)
{
	search->event->name = xstrdup(search->spec->name);
	search->event->description = xformat("raw hardware event 0x%" PRIx64, code);
	add_on_every_core(search,
			  (struct perf_event_attr){ .type = PERF_TYPE_RAW, .config = code });
	return accept_no_mask(search, 0);
}

/* Finds NAME, NAME.MASK (perf's spelling) or NAME_MASK (OProfile's).  *ret_mask may be NULL. */
static bool find_in_model(const struct cpu_model *model, const char *name, struct model_event *ret,
			  const struct model_mask **ret_mask)
{
	*ret_mask = NULL;
	cpu_model_for_each(index, model) {
		if (event_names_equal(name, cpu_model_event_name(index))) {
			model_event_load(model, index, ret);
			return true;
		}
	}
	cpu_model_for_each(index, model) {
		const char *rest = event_name_skip(name, cpu_model_event_name(index));
		const char *mask = rest ? event_name_skip(rest, ".") : NULL;

		if (!mask)
			continue;
		model_event_load(model, index, ret);
		*ret_mask = unit_mask_named(ret, mask);
		if (*ret_mask)
			return true;
		model_event_free(ret);
	}
	return false;
}

/* Encodes with the spec's mask, and the one that was part of the name. */
static struct error *encode_from_model(struct search *search, const struct model_event *found,
				       const struct model_mask *in_name,
				       struct perf_event_attr *ret)
{
	struct event_spec *spec = search->spec;
	uint64_t number = 0;

	if (!found->masks.count && spec->mask_in_place_of_count && !strchr(spec->mask, '='))
		return event_spec_bad_count(spec->mask_in_place_of_count, found->name);
	if (!in_name)
		return unit_mask_encode(&search->model, found, spec->mask, ret);

	bool adds_names = spec->mask && !parse_u64(spec->mask, &number);
	_cleanup_free_ char *names = xformat("%s+%s", in_name->name, adds_names ? spec->mask : "");
	if (number && number != in_name->value)
		return error_hint(error_new("invalid unit mask %s for event %s", spec->mask,
					    search->event->name),
				  "its name chooses the mask already: write 0 in that place");
	return unit_mask_encode(&search->model, found, names, ret);
}

static struct error *take_from_model(struct search *search, const struct model_event *found,
				     const struct model_mask *in_name, const struct old_name *old)
{
	struct event_spec *spec = search->spec;
	struct event *event = search->event;
	struct perf_event_attr attr;

	event->name = xstrdup(old ? old->name : found->name);
	if (in_name && !old)
		append_format(&event->name, "%c%s",
			      spec->name[strlen(found->name)] == '_' ? '_' : '.', in_name->name);

	struct error *err = encode_from_model(search, found, in_name, &attr);
	if (err)
		return err;
	event->description = xstrdup(found->description);
	event->unit_mask = found->masks.count ? config_unit_mask(attr.config) : 0;
	replace_string(&event->unit_mask_description,
		       unit_mask_describe(&search->model, found, &attr));
	add_on_model_cores(search, attr);
	if (!spec->mask && event_spec_has_fields(spec) &&
	    (in_name || !found->masks.count || found->default_mask.plain))
		spec->mask = xformat("%#" PRIx64, in_name ? 0 : event->unit_mask);
	return NULL;
}

/* These return false if the name is not theirs, and otherwise set *ret_error. */

static bool try_model(struct search *search, const char *name, const struct old_name *old,
		      struct error **ret_error)
{
	_cleanup_(model_event_free) struct model_event found = { 0 };
	const struct model_mask *mask;

	if (!name || !find_in_model(&search->model, name, &found, &mask))
		return false;
	*ret_error = take_from_model(search, &found, mask, old);
	return true;
}

static bool try_old_names(struct search *search, struct error **ret_error)
{
	for (const struct old_name *old = old_names; old < old_names + ARRAY_SIZE(old_names);
	     old++) {
		if (!event_names_equal(search->spec->name, old->name))
			continue;
		if (!try_model(search, old->in_model[0], old, ret_error) &&
		    !try_model(search, old->in_model[1], old, ret_error))
			*ret_error = take_generic(search, generic_event_find(old->generic), old);
		return true;
	}
	return false;
}

static bool has_event(const struct pmu *pmu, const char *name)
{
	_cleanup_free_ char *terms = pmu_read_event(pmu, name, "");

	return terms != NULL;
}

/* Every PMU that fits is used, if it is of one kind with the first: cores, or one family. */
static bool try_sysfs(struct search *search, struct error **ret_error)
{
	const struct event_spec *spec = search->spec;
	const char *terms = spec->terms ? spec->terms : spec->name;
	struct event *event = search->event;
	const struct pmu *first = NULL;

	vec_for_each(pmu, &search->pmus) {
		if (spec->terms ? !pmu_answers_to(pmu, spec->name) : !has_event(pmu, spec->name))
			continue;
		if (!first) {
			first = pmu;
			event->name = spec->terms ? xformat("%s/%s/", spec->name, spec->terms)
						  : xstrdup(spec->name);
		}
		if (*ret_error || !pmu_is_like(pmu, first))
			continue;
		append_format(&event->description, "%s%s", pmu == first ? "an event of PMU " : ", ",
			      pmu->name);
		*ret_error = pmu_encode(pmu, terms, event);
	}
	if (first && !*ret_error)
		*ret_error = accept_no_mask(search, event->unit_mask);
	return first != NULL;
}

static struct error *unknown_pmu(const struct search *search)
{
	const char *name = search->spec->name;
	_cleanup_free_ char *choices = NULL;
	struct suggestion near = { .typed = name };

	if (streq(name, "cpu"))
		return error_hint(
			error_new("this machine has no hardware counters, so no PMU 'cpu'"),
			"cpu-clock works everywhere");
	vec_for_each(pmu, &search->pmus) {
		suggestion_offer(&near, pmu->name);
		append_format(&choices, " %s", pmu->name);
	}
	return error_hint(suggestion_hint(&near, error_new("this machine has no PMU '%s'", name)),
			  "its PMUs are:%s", choices ? choices : " none");
}

/* For NAME.MASK with a right name and a wrong mask, the masks are the choices to show. */
static struct error *unknown_mask_in_name(const struct search *search)
{
	_cleanup_(model_event_free) struct model_event found = { 0 };
	_cleanup_free_ char *copy = xstrdup(search->spec->name);
	char *mask = copy;
	const char *name = strsep(&mask, ".");
	const struct model_mask *in_name;
	struct perf_event_attr attr;

	if (!mask || !find_in_model(&search->model, name, &found, &in_name))
		return NULL;
	return unit_mask_encode(&search->model, &found, mask, &attr);
}

static struct error *unknown_event(const struct search *search)
{
	_cleanup_(string_vec_free) string_vec in_sysfs = { 0 };
	struct suggestion near = { .typed = search->spec->name };
	const char *cpu_type = search->machine->cpu_type;

	struct error *err = unknown_mask_in_name(search);
	if (err)
		return err;
	for (const struct generic_event *row = generic_events; row->name; row++)
		suggestion_offer(&near, row->name);
	cpu_model_for_each(index, &search->model)
		suggestion_offer(&near, cpu_model_event_name(index));
	for (size_t i = 0; i < ARRAY_SIZE(old_names); i++)
		suggestion_offer(&near, old_names[i].name);
	vec_for_each(pmu, &search->pmus)
		pmu_list_events(pmu, &in_sysfs);
	vec_for_each(name, &in_sysfs)
		suggestion_offer(&near, *name);
	err = suggestion_hint(&near, error_new("no event named %s is available", near.typed));
	/* perf writes a tracepoint as GROUP:NAME. */
	if (search->spec->mask_in_place_of_count && islower((unsigned char)near.typed[0]))
		err = error_hint(err, "a tracepoint is written tracepoint:%s:%s", near.typed,
				 search->spec->mask_in_place_of_count);
	return error_hint(err, "'sonde events%s%s' lists those of %s",
			  cpu_type ? " --cpu-type=" : "", cpu_type ? search->model.name : "",
			  search->model.name ? search->model.description : "this machine");
}

static struct error *find(struct search *search)
{
	const struct event_machine *machine = search->machine;
	const char *name = search->spec->name;
	const struct generic_event *generic = search->spec->terms ? NULL : generic_event_find(name);
	struct error *err = NULL;
	uint64_t code;

	if (generic && generic->type == PERF_TYPE_SOFTWARE)
		return take_generic(search, generic, NULL);
	/* This machine's PMUs say nothing about another CPU. */
	if (!machine->cpu_type || machine->pmu_folder || search->spec->terms)
		pmu_vec_read(machine, &search->pmus);
	if (search->spec->terms)
		return try_sysfs(search, &err) ? err : unknown_pmu(search);
	if (parse_raw_name(name, &code))
		return take_raw(search, code);
	/* With an underscore, as in Arm's CPU_CYCLES, the model's own event is meant first. */
	if (generic && !strchr(name, '_'))
		return take_generic(search, generic, NULL);

	err = cpu_model_open(machine->cpu_type, &search->model);
	if (err || try_model(search, name, NULL, &err) || try_old_names(search, &err))
		return err;
	if (generic)
		return take_generic(search, generic, NULL);
	return try_sysfs(search, &err) ? err : unknown_event(search);
}

struct error *event_look_up(const struct event_machine *machine, struct event_spec *spec,
			    struct event *event)
{
	struct search search = { .machine = machine, .spec = spec, .event = event };
	struct error *err = find(&search);

	pmu_vec_free(&search.pmus);
	return err;
}
