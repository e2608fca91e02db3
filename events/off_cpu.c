#include "events/off_cpu.h"

const struct event *off_cpu_among(const event_vec *events)
{
	vec_for_each(event, events) {
		if (event_is_off_cpu(event))
			return event;
	}
	return NULL;
}

struct error *off_cpu_complete(struct event *event, enum event_use use)
{
	if (event->period > 1 || !event->kernel || !event->user)
		return error_hint(error_new("off-cpu takes no count and no flags"),
				  "every wait is measured, with its whole stack: write it alone");
	event->unit = "microseconds";
	event->period = 1;
	if (use == EVENT_SAMPLED)
		return NULL;
	/* Without stacks only the records are needed, and they take no privilege. */
	vec_for_each(encoding, &event->encodings) {
		encoding->attr.config = PERF_COUNT_SW_DUMMY;
		encoding->attr.exclude_kernel = encoding->attr.exclude_hv = true;
	}
	return NULL;
}

struct error *off_cpu_refusal(const struct event *event)
{
	struct event in_kernel = *event;

	in_kernel.user = false;
	return error_hint(event_explain_open_failure(&in_kernel, EACCES, 0, -1),
			  "threads block in the kernel, so their stacks are taken there; "
			  "'sonde stat -e off-cpu' gives the total without that");
}
