/*
 * Event specs, as ctl, record and stat take them, and how the kernel is asked for each.
 * For the main thread only, since libpfm4 has global state.
 */
#ifndef SONDE_EVENT_H
#define SONDE_EVENT_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "lib/base/cpuset.h"
#include "lib/base/vec.h"

/* Not a round number, so that sampling does not keep step with timers. */
enum {
	EVENT_DEFAULT_FREQUENCY = 999
};

/* Beside its hits, a probe may need records that tell about them. */
enum encoding_role {
	ENCODING_SAMPLES,
	ENCODING_CALLS,	  /* the entries to a function that has a return probe */
	ENCODING_VALUES,  /* what an eBPF program has read; opened for a whole CPU */
	ENCODING_PYTHON,  /* likewise, but the frames for the next sample of any event */
	ENCODING_WAKINGS, /* likewise, for off-cpu: a sample of whoever wakes a thread */
	ENCODING_MARKS,	  /* only runs an eBPF program */
};

/* One way to open an event.  A hybrid CPU has one for each type of core, and a probe may have many.
 */
struct event_encoding {
	/* Has size, type, the configs, precise_ip and the exclude flags.  The rest is zero. */
	struct perf_event_attr attr;
	struct cpuset cpus; /* where it can be opened; empty means on every CPU */
	bool shared;	    /* the counter serves a whole chip, so it cannot follow a process */
	enum encoding_role role;
};

/* Owns its strings. */
struct event {
	char *name;  /* as reports show it, without count or flags */
	char *spec;  /* text that parses to the same event */
	char *typed; /* the spec as it was given */
	char *description;
	uint64_t unit_mask;
	char *unit_mask_description; /* NULL if the event has no masks */
	const char *unit; /* of what is counted: "nanoseconds", "microseconds" or "events" */
	uint64_t period;  /* the count between samples; 0 if the spec gave none */
	bool kernel, user;
	double scale;	   /* where scaled_unit is set, a count times this is in that unit */
	char *scaled_unit; /* such as "Joules"; usually NULL */
	VEC(struct event_encoding) encodings;
	bool is_probe;	       /* it opens only while it is armed; see hit/armed.h */
	struct hit_plan *plan; /* of a probe, once it is resolved; owned */
};

typedef VEC(struct event) event_vec;

enum event_use {
	EVENT_SAMPLED,	      /* NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]] */
	EVENT_COUNTED,	      /* the same; a count is not needed */
	EVENT_COUNTED_OCOUNT, /* NAME[:UNITMASK[:KERNEL[:USER]]] */
};

/*
 * Appends the events of text, which is one spec or several with commas between them.  Refuses an
 * unknown name or mask, a count under the minimum, and an event that is in the list already.  On
 * error, the list is as it was.
 */
struct error *event_vec_parse(event_vec *events, const char *text, enum event_use use);

/* Where events are looked up.  A zeroed one is this machine. */
struct event_machine {
	const char *cpu_type;	/* another CPU's table, by libpfm4's name or OProfile's */
	const char *pmu_folder; /* in place of /sys/bus/event_source/devices */
};

struct error *event_vec_parse_for(const struct event_machine *machine, event_vec *events,
				  const char *text, enum event_use use);

/* Appends cycles, or cpu-clock if cycles cannot be sampled here; true in that second case. */
bool event_vec_add_default(event_vec *events);

bool event_vec_has_probes(const event_vec *events);

void event_free(struct event *event); /* its contents */
void event_vec_free(event_vec *events);

/* The least count between samples that a spec may give. */
uint64_t event_minimum_count(const struct perf_event_attr *attr);

/* Whether this machine has the event, found by opening it on the calling thread.  A probe passes.
 */
struct error *event_check_available(const struct event *event, enum event_use use);

/* perf_event_open(), close-on-exec and without a group.  -1 and errno on failure. */
int event_open(struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags);

/* The cause and the remedy for a failure of event_open().  pid is -1 for a whole CPU. */
struct error *event_explain_open_failure(const struct event *event, int errnum, pid_t pid, int cpu);

/* This CPU's name for the head of a report, and its speed or else 0.  The caller frees it. */
char *event_cpu_name(unsigned *ret_mhz);

#endif
