#include "events/hit/armed.h"

#include "events/hit/fetch_text.h"
#include "events/hit/value_program.h"
#include "events/tracefs/probe_group.h"
#include "lib/base/log.h"
#include "lib/base/strset.h"
#include "lib/bpf/map.h"
#include "lib/bpf/program.h"

/* One event of tracefs: the sites of a probe whose values have the same shape. */
struct definition {
	unsigned number;
	VEC(uint32_t) sites;
};

struct armed_event {
	VEC(struct definition) definitions;
	struct ebpf_map outputs;
	uint64_t misses_taken;
};

struct armed_probes {
	const event_vec *events;
	enum hit_detail detail;
	bool holds_uprobes, pins_contexts;
	struct probe_group *group;
	struct armed_event *states; /* for each event */
	VEC(int) links;
	VEC(int) programs;
};

DEFINE_CLEANUP(struct armed_probes *, armed_probes_destroy)

/*
 * The kernel may swap the inherited events of two relatives when one follows the other on a CPU,
 * and then takes a uprobe out of the wrong one.  From Linux 6.12, asking for this forbids the swap.
 */
static void pin_context(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_TID;
}

static bool can_pin_contexts(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = true,
					.inherit = true };

	pin_context(&attr);

	_cleanup_close_ int fd = event_open(&attr, 0, -1, 0);
	return fd >= 0;
}

void armed_probes_follow_forks(const struct armed_probes *armed, struct perf_event_attr *attr)
{
	if (armed && armed->pins_contexts)
		pin_context(attr);
}

static struct perf_event_attr attr_of(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = type,
					 .config = config,
					 .disabled = 1 };
}

static struct error *add_encoding(struct armed_probes *armed, struct event *event, uint32_t id,
				  enum encoding_role role)
{
	vec_push(
		&event->encodings,
		(struct event_encoding){ .attr = attr_of(PERF_TYPE_TRACEPOINT, id), .role = role });
	return armed->holds_uprobes && event->plan->kind == HIT_UPROBE
		       ? probe_group_hold(armed->group, id)
		       : NULL;
}

static struct trace_place place_of(const struct hit_plan *plan, uint32_t number)
{
	const struct hit_site *site = &plan->sites[number];

	return (struct trace_place){ .path = plan->kind == HIT_UPROBE ? plan->where : NULL,
				     .symbol = site->symbol[0] ? site->symbol : NULL,
				     .offset = site->offset,
				     .semaphore = site->semaphore };
}

static struct error *define_site(struct armed_probes *armed, const struct hit_plan *plan,
				 uint32_t site, struct armed_event *state, struct strset *shapes)
{
	_cleanup_free_ char *fetches = NULL, *shape = NULL;
	struct error *err = armed->detail ? fetch_text_of_site(plan, site, &fetches, &shape) : NULL;
	if (err)
		return err;

	uint32_t index = strset_add(shapes, shape ?: "");
	if (index == state->definitions.count)
		vec_push(&state->definitions,
			 (struct definition){ .number = probe_group_new_event(armed->group) });

	struct definition *definition = &state->definitions.items[index];
	struct trace_place place = place_of(plan, site);
	place.is_return = plan->is_return;
	place.fetches = fetches;
	err = probe_group_add(armed->group, definition->number, &place);
	if (!err)
		vec_push(&definition->sites, site);
	return err;
}

static struct error *define_sites(struct armed_probes *armed, const struct event *event,
				  struct armed_event *state)
{
	const struct hit_plan *plan = event->plan;
	_cleanup_(strset_free) struct strset shapes = { 0 };
	_cleanup_(error_freep) struct error *refusal = NULL;
	uint32_t refused = 0;

	for (uint32_t site = 0; site < plan->site_count; site++) {
		struct error *err = define_site(armed, plan, site, state, &shapes);

		if (err && !plan->is_glob)
			return err;
		if (err && !refused++)
			refusal = take_ptr(err);
		error_free(err);
	}
	if (refused == plan->site_count)
		return take_ptr(refusal);
	if (refusal)
		log_warning("%s leaves out %u of its %u sites: %s", event->name, refused,
			    plan->site_count, refusal->message);
	return NULL;
}

static struct error *add_outputs(struct event *event, struct armed_event *state)
{
	struct ebpf_map_spec spec = { .name = "sonde_values",
				      .type = BPF_MAP_TYPE_PERF_EVENT_ARRAY,
				      .key_size = sizeof(int),
				      .value_size = sizeof(int) };
	struct cpuset cpus;

	if (state->outputs.is_open)
		return NULL;
	vec_push(&event->encodings,
		 (struct event_encoding){
			 .attr = attr_of(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT),
			 .role = ENCODING_VALUES });

	struct error *err = cpuset_of_system("possible", &cpus);
	if (err)
		return err;
	cpuset_for_each(cpu, &cpus)
		spec.max_entries = (uint32_t)cpu + 1;
	return ebpf_map_create(&spec, &state->outputs);
}

/* A program belongs to the event of tracefs, so any one descriptor of that will do to attach it. */
static struct error *attach_program(struct armed_probes *armed, struct event *event,
				    struct armed_event *state, uint32_t site, uint32_t id)
{
	struct perf_event_attr attr = attr_of(PERF_TYPE_TRACEPOINT, id);
	int program = -1, link = -1;

	struct error *err =
		add_outputs(event, state)
			?: value_program_load(event->plan, site, state->outputs.fd, &program);
	if (err)
		return error_context(err, "one of its arguments needs eBPF");
	vec_push(&armed->programs, program);

	_cleanup_close_ int fd = event_open(&attr, 0, -1, 0);
	err = fd < 0 ? error_os(errno, "cannot open it")
		     : ebpf_attach_perf_event(program, fd, 0, &link);
	vec_push(&armed->links, link);
	return err;
}

static struct error *finish_definition(struct armed_probes *armed, struct event *event,
				       struct armed_event *state,
				       const struct definition *definition)
{
	_cleanup_(trace_format_free) struct trace_format format = { 0 };
	struct error *err = probe_group_format(armed->group, definition->number, &format)
				    ?: add_encoding(armed, event, format.id, ENCODING_SAMPLES);

	if (err || !armed->detail)
		return err;
	vec_for_each(site, &definition->sites)
		fetch_text_locate(event->plan, *site, &format);
	if (value_program_is_needed(event->plan, definition->sites.items[0]))
		return attach_program(armed, event, state, definition->sites.items[0], format.id);
	return NULL;
}

/* A uretprobe takes the return address off the stack, so it is noted at the function's entry. */
static struct error *note_calls(struct armed_probes *armed, struct event *event,
				const struct armed_event *state)
{
	_cleanup_(trace_format_free) struct trace_format format = { 0 };
	unsigned number = probe_group_new_event(armed->group);

	vec_for_each(definition, &state->definitions) {
		vec_for_each(site, &definition->sites) {
			struct trace_place place = place_of(event->plan, *site);
			struct error *err = probe_group_add(armed->group, number, &place);

			if (err)
				return err;
		}
	}
	return probe_group_format(armed->group, number, &format)
		       ?: add_encoding(armed, event, format.id, ENCODING_CALLS);
}

static struct error *arm_tracepoint(struct armed_probes *armed, struct event *event)
{
	_cleanup_(trace_format_free) struct trace_format format = { 0 };

	return trace_format_read(probe_group_tracefs(armed->group), event->plan->where,
				 hit_plan_tracepoint_name(event->plan), &format)
		       ?: add_encoding(armed, event, format.id, ENCODING_SAMPLES);
}

static struct error *arm(struct armed_probes *armed, struct event *event, struct armed_event *state)
{
	const struct hit_plan *plan = event->plan;
	char stamp[HIT_STAMP_SIZE];

	/* A breakpoint in the middle of an instruction would wreck the program. */
	if (plan)
		hit_plan_take_stamp(plan, stamp);
	if (!plan || !streq(stamp, plan->stamp))
		return error_hint(error_new("it has changed since it was looked up"),
				  "start again: for the daemon, with 'sonde ctl --start'");
	event->encodings.count = 0;
	if (plan->kind == HIT_TRACEPOINT)
		return arm_tracepoint(armed, event);

	struct error *err = define_sites(armed, event, state);
	vec_for_each(definition, &state->definitions) {
		if (!err && definition->sites.count)
			err = finish_definition(armed, event, state, definition);
	}
	if (!err && plan->kind == HIT_UPROBE && plan->is_return && armed->detail == HIT_WITH_STACKS)
		err = note_calls(armed, event, state);
	return err;
}

static struct error *arm_all(struct armed_probes *armed, bool returns)
{
	for (size_t i = 0; i < armed->events->count; i++) {
		struct event *event = &armed->events->items[i];

		if (!event->is_probe || returns != (event->plan && event->plan->is_return))
			continue;

		struct error *err = arm(armed, event, &armed->states[i]);
		if (err)
			return error_context(err, "%s", event->name);
	}
	return NULL;
}

struct error *armed_probes_create(const event_vec *events, enum hit_detail detail, bool inherited,
				  struct armed_probes **ret)
{
	*ret = NULL;
	if (!event_vec_has_probes(events))
		return NULL;

	_cleanup_(armed_probes_destroyp) struct armed_probes *armed = xcalloc(1, sizeof(*armed));
	armed->events = events;
	armed->detail = detail;
	armed->pins_contexts = inherited && can_pin_contexts();
	armed->holds_uprobes = inherited && !armed->pins_contexts;
	armed->states = xcalloc(events->count, sizeof(*armed->states));

	/* Of two kprobes in one place the later runs first, and so sees the true return address. */
	struct error *err = probe_group_create(&armed->group) ?: arm_all(armed, true) ?: arm_all(armed, false);
	if (err)
		return err;
	*ret = take_ptr(armed);
	return NULL;
}

void armed_probes_destroy(struct armed_probes *armed)
{
	if (!armed)
		return;
	vec_for_each(fd, &armed->links)
		closep(fd);
	vec_for_each(fd, &armed->programs)
		closep(fd);
	vec_free(&armed->links);
	vec_free(&armed->programs);
	for (size_t i = 0; i < armed->events->count; i++) {
		vec_for_each(definition, &armed->states[i].definitions)
			vec_free(&definition->sites);
		vec_free(&armed->states[i].definitions);
		ebpf_map_close(&armed->states[i].outputs);
	}
	probe_group_destroy(armed->group);
	free(armed->states);
	free(armed);
}

bool armed_probes_set_output(const struct armed_probes *armed, size_t event, int cpu, int fd)
{
	return bpf_map_update_elem(armed->states[event].outputs.fd, &cpu, &fd, BPF_ANY) == 0;
}

uint64_t armed_probes_take_misses(struct armed_probes *armed, size_t event)
{
	const struct hit_plan *plan = armed ? armed->events->items[event].plan : NULL;
	uint64_t misses = 0;

	if (!plan || plan->kind != HIT_KPROBE)
		return 0;

	struct armed_event *state = &armed->states[event];
	vec_for_each(definition, &state->definitions)
		misses += probe_group_misses(armed->group, definition->number);

	uint64_t fresh = misses - MIN(misses, state->misses_taken);
	state->misses_taken += fresh;
	return fresh;
}
