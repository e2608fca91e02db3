/* What a sampler asks the kernel to put in each kind of record.  Safe in any thread. */
#ifndef SONDE_ATTRS_H
#define SONDE_ATTRS_H

#include "daemon/sampler.h"

struct sample_layout attrs_layout(const struct sampler *sampler, const struct event *event);

/* In place of an event's layout, for a role other than ENCODING_SAMPLES. */
struct sample_layout attrs_note_layout(enum encoding_role role);

/* index is the event's.  The sampler has its rings and its layouts by now. */
struct perf_event_attr attrs_for_samples(const struct sampler *sampler, int index,
					 const struct event_encoding *encoding);
struct perf_event_attr attrs_for_notes(const struct event_encoding *encoding);
struct perf_event_attr attrs_for_processes(const struct sampler *sampler);
struct perf_event_attr attrs_for_switches(void);

/* For ENCODING_PYTHON and ENCODING_WAKINGS.  It starts enabled. */
struct perf_event_attr attrs_for_output(const struct sampler *sampler, enum encoding_role role);

#endif
