/* Every event that has a name, and whether this machine can open it.  For the main thread only. */
#ifndef SONDE_CATALOGUE_H
#define SONDE_CATALOGUE_H

#include "events/cpu_model.h"

/* Owns its strings, but for kind, alias and those in details. */
struct catalogue_entry {
	char *name, *description;
	const char *kind;  /* "model", "alias", "hardware", "cache", "software" or "pmu" */
	const char *alias; /* may be NULL */
	uint64_t code;
	uint64_t minimum_count;
	struct model_event details; /* zero unless it is the model's */
	char *problem;		    /* why it cannot be sampled here, or NULL */
	bool countable;		    /* it can at least be counted here */
};

struct catalogue {
	struct cpu_model model;
	char *cpu_name;
	bool checked; /* false for another CPU's table: nothing is known about opening its events */
	VEC(struct catalogue_entry) entries;
};

/*
 * The model's events, and for this machine then the generic and sysfs ones.  pattern, unless it is
 * NULL, is a glob or a word to be found in a name, a mask's name or a description, in any case.
 * The caller releases *ret with catalogue_free(), after an error too.
 */
struct error *catalogue_load(const struct event_machine *machine, const char *pattern,
			     struct catalogue *ret);
void catalogue_free(struct catalogue *catalogue);

#endif
