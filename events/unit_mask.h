/* Unit masks as users give them: by number, by name, or not at all.  For the main thread only. */
#ifndef SONDE_UNIT_MASK_H
#define SONDE_UNIT_MASK_H

#include "events/cpu_model.h"

/* NULL if the event has no mask of that name. */
const struct model_mask *unit_mask_named(const struct model_event *event, const char *name);

/* mask is as in struct event_spec.  Sets the type and configs of *ret. */
struct error *unit_mask_encode(const struct cpu_model *model, const struct model_event *event,
			       const char *mask, struct perf_event_attr *ret);

/* What the mask of an encoding selects, or NULL for an event without masks.  Borrowed. */
const char *unit_mask_describe(const struct cpu_model *model, const struct model_event *event,
			       const struct perf_event_attr *attr);

#endif
