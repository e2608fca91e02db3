#include "events/count_choice.h"

#include "events/generic.h"
#include "events/off_cpu.h"
#include "lib/base/log.h"

/* False too where nothing may be opened: narrowing would not help there. */
static bool only_user_code_is_allowed(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = true };
	_cleanup_close_ int fd = event_open(&attr, 0, -1, 0);

	if (fd >= 0)
		return false;
	attr.exclude_kernel = true;
	fd = event_open(&attr, 0, -1, 0);
	return fd >= 0;
}

static bool fires_only_in_kernel(const struct event *event)
{
	const struct perf_event_attr *attr = &event->encodings.items[0].attr;

	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static void drop_last(event_vec *events)
{
	event_free(&events->items[--events->count]);
}

struct error *count_choose_usual(event_vec *events)
{
	static const char *const usual[] = {
		"task-clock",	    "context-switches", "cpu-migrations", "page-faults",
		"cycles",	    "instructions",	"branches",	  "branch-misses",
		"cache-references", "cache-misses",
	};
	_cleanup_free_ char *absent = NULL, *hidden = NULL;
	bool user_only = only_user_code_is_allowed();

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		struct error *err = event_vec_parse(events, usual[i], EVENT_COUNTED);
		if (!err)
			err = event_check_available(vec_last(events), EVENT_COUNTED);
		if (err && i == 0)
			return err;

		char **left_out = err ? &absent : &hidden;
		if (err || (user_only && fires_only_in_kernel(vec_last(events)))) {
			append_format(left_out, "%s%s", *left_out ? ", " : "", usual[i]);
			drop_last(events);
		}
		error_free(err);
	}
	if (absent)
		log_note("this machine has no counter for %s", absent);
	if (hidden)
		log_note("only root can count %s here", hidden);
	return NULL;
}

struct error *count_choose_cycles(event_vec *events)
{
	struct error *err = event_vec_parse(events, "CPU_CLK_UNHALTED", EVENT_COUNTED);

	if (err)
		return err;
	err = event_check_available(vec_last(events), EVENT_COUNTED);
	if (!err || err->errnum == EACCES || err->errnum == EPERM)
		return err;
	error_free(err);
	drop_last(events);
	log_note("this machine cannot count cycles, so cpu-clock is counted");
	return event_vec_parse(events, "cpu-clock", EVENT_COUNTED);
}

void count_warn_of_idle_flags(const event_vec *events)
{
	vec_for_each(event, events) {
		if (!event->kernel && fires_only_in_kernel(event))
			log_warning("%s happens only in the kernel, so %s is always 0", event->name,
				    event->typed);
		if ((!event->kernel || !event->user) &&
		    generic_is_clock(&event->encodings.items[0].attr))
			log_warning(
				"%s is user and kernel time together: a clock's flags hold only for samples",
				event->typed);
	}
}

struct error *count_fit_privileges(event_vec *events)
{
	bool narrowed = false;

	if (!only_user_code_is_allowed())
		return NULL;
	vec_for_each(event, events) {
		const struct perf_event_attr *first = &event->encodings.items[0].attr;

		if (!event->kernel || event->encodings.items[0].shared || event_is_off_cpu(event))
			continue;
		if (!event->user || fires_only_in_kernel(event)) {
			event->user = false;
			return event_explain_open_failure(event, EACCES, 0, -1);
		}
		vec_for_each(encoding, &event->encodings)
			encoding->attr.exclude_kernel = encoding->attr.exclude_hv = true;
		/* When a clock is only read, its flags make no difference. */
		if (generic_is_clock(first))
			continue;
		event->kernel = false;
		append_format(&event->typed, ":u");
		narrowed = true;
	}
	if (narrowed)
		log_note("events marked :u leave out the kernel, which needs root here");
	return NULL;
}
