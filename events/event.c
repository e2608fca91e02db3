#include "events/event.h"

#include <inttypes.h>

#include "events/generic.h"
#include "events/hit/spec.h"
#include "events/lookup.h"
#include "events/off_cpu.h"

enum {
	MINIMUM_HARDWARE_COUNT = 500,
	MINIMUM_CLOCK_COUNT = 10000, /* the kernel's shortest timer, in nanoseconds */
};

uint64_t event_minimum_count(const struct perf_event_attr *attr)
{
	if (generic_is_clock(attr))
		return MINIMUM_CLOCK_COUNT;
	if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
		return 1;
	return MINIMUM_HARDWARE_COUNT;
}

void event_free(struct event *event)
{
	free(event->name);
	free(event->spec);
	free(event->typed);
	free(event->description);
	free(event->unit_mask_description);
	free(event->scaled_unit);
	free(event->plan);
	vec_free(&event->encodings);
	*event = (struct event){ 0 };
}

bool event_vec_has_probes(const event_vec *events)
{
	vec_for_each(event, events) {
		if (event->is_probe)
			return true;
	}
	return false;
}

void event_vec_free(event_vec *events)
{
	vec_for_each(event, events)
		event_free(event);
	vec_free(events);
}

static struct error *check_count(const struct event *event)
{
	uint64_t minimum = event_minimum_count(&event->encodings.items[0].attr);

	if (!event->period || event->period >= minimum)
		return NULL;
	return error_hint(error_new("count %" PRIu64 " for event %s is below the minimum %" PRIu64,
				    event->period, event->name, minimum),
			  "the count is the number of %s between samples", event->unit);
}

static struct error *parse_one(const struct event_machine *machine, const char *text,
			       enum event_use use, struct event *event)
{
	_cleanup_(event_spec_free) struct event_spec spec = { 0 };

	struct error *err = event_spec_parse(text, use, &spec);
	if (!err)
		err = event_look_up(machine, &spec, event);
	if (err)
		return err;

	const struct perf_event_attr *first = &event->encodings.items[0].attr;
	if (spec.precise && first->type == PERF_TYPE_SOFTWARE)
		return error_hint(error_new("%s is not a hardware event, so it has no precise mode",
					    event->name),
				  "leave out the p");
	event->spec = event_spec_format(&spec, event->name);
	event->typed = xstrdup(text);
	event->unit = generic_is_clock(first) ? "nanoseconds" : "events";
	event->period = spec.count ? spec.count : event->period;
	event->kernel = spec.kernel;
	event->user = spec.user;
	vec_for_each(encoding, &event->encodings) {
		encoding->attr.size = sizeof(encoding->attr);
		encoding->attr.precise_ip = spec.precise;
		encoding->attr.exclude_kernel = !spec.kernel;
		encoding->attr.exclude_user = !spec.user;
		encoding->attr.exclude_hv = !spec.kernel || !spec.user;
	}
	if (event_is_off_cpu(event))
		return off_cpu_complete(event, use);
	return use == EVENT_SAMPLED ? check_count(event) : NULL;
}

/* Reports tell sampled events apart by name and unit mask alone. */
static struct error *check_distinct(const struct event *old, const struct event *new,
				    enum event_use use)
{
	const struct perf_event_attr *a = &old->encodings.items[0].attr;
	const struct perf_event_attr *b = &new->encodings.items[0].attr;
	bool same_code = a->config == b->config && a->config1 == b->config1;

	if (!streq(old->name, new->name) || old->unit_mask != new->unit_mask)
		return NULL;
	if (use != EVENT_SAMPLED &&
	    (!same_code || old->kernel != new->kernel || old->user != new->user))
		return NULL;
	return error_hint(
		error_new("all events must be distinct, but %s repeats %s", new->typed, old->typed),
		same_code ? "give it once"
			  : "write each as NAME.MASK, so that reports can tell them apart");
}

static struct error *append_one(const struct event_machine *machine, event_vec *events,
				const char *text, enum event_use use)
{
	vec_push(events, (struct event){ 0 });

	struct event *event = vec_last(events);
	struct error *err = hit_spec_length(text) ? hit_spec_make_event(text, event)
						  : parse_one(machine, text, use, event);
	for (const struct event *old = events->items; old < event && !err; old++)
		err = check_distinct(old, event, use);
	return err;
}

struct error *event_vec_parse_for(const struct event_machine *machine, event_vec *events,
				  const char *text, enum event_use use)
{
	_cleanup_(string_vec_free) string_vec specs = { 0 };
	size_t old_count = events->count;

	event_spec_split(text, &specs);
	vec_for_each(spec, &specs) {
		struct error *err = append_one(machine, events, *spec, use);
		if (!err)
			continue;
		while (events->count > old_count)
			event_free(&events->items[--events->count]);
		return err;
	}
	return NULL;
}

struct error *event_vec_parse(event_vec *events, const char *text, enum event_use use)
{
	return event_vec_parse_for(&(struct event_machine){ 0 }, events, text, use);
}

static void append_generic(event_vec *events, const char *name)
{
	vec_push(events, (struct event){ 0 });
	error_free(parse_one(&(struct event_machine){ 0 }, name, EVENT_SAMPLED, vec_last(events)));
}

bool event_vec_add_default(event_vec *events)
{
	append_generic(events, "cycles");

	_cleanup_(error_freep) struct error *err =
		event_check_available(vec_last(events), EVENT_SAMPLED);
	if (!err)
		return false;
	event_free(&events->items[--events->count]);
	append_generic(events, "cpu-clock");
	return true;
}
