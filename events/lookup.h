/* From the name in a spec to the event's encodings.  For the main thread only. */
#ifndef SONDE_LOOKUP_H
#define SONDE_LOOKUP_H

#include "events/spec.h"

/*
 * Sets the event's name, descriptions and unit mask, and the type and configs of its encodings.
 * Leaves spec's mask as its full form should have it.
 */
struct error *event_look_up(const struct event_machine *machine, struct event_spec *spec,
			    struct event *event);

/* The names that work on every CPU, beside the generic ones.  NULL after the last. */
const char *event_old_name(size_t index);

#endif
