/*
 * The event off-cpu: the time from a thread's blocking to its running again.  The kernel has no
 * such event, so it is made from records of context switches.
 */
#ifndef SONDE_OFF_CPU_H
#define SONDE_OFF_CPU_H

#include "events/event.h"

#define OFF_CPU_NAME "off-cpu"
/* For counting.  A recording finds such threads. */
#define OFF_CPU_LATE_START "off-cpu counts a thread that is blocked already only from its next wait"

static inline bool event_is_off_cpu(const struct event *event)
{
	return streq(event->name, OFF_CPU_NAME);
}

/* NULL if it is not in the list.  Borrowed. */
const struct event *off_cpu_among(const event_vec *events);

/* Completes an event that was parsed as if it were context-switches. */
struct error *off_cpu_complete(struct event *event, enum event_use use);

/* For a user who may not watch the kernel, and for whom the event would open but never fire. */
struct error *off_cpu_refusal(const struct event *event);

#endif
