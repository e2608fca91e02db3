/* The PMUs that the kernel describes in sysfs, with their terms and named events. */
#ifndef SONDE_PMU_H
#define SONDE_PMU_H

#include "events/event.h"

/* Codes below this mean the same on every Arm CPU. */
enum {
	ARM_COMMON_EVENTS = 0x40
};

struct pmu {
	char *name, *path;
	uint32_t type;
	bool core;	    /* it is a CPU's own, and serves the generic hardware events */
	bool shared;	    /* as in struct event_encoding */
	struct cpuset cpus; /* empty means every CPU */
};

typedef VEC(struct pmu) pmu_vec;

/* Appends the machine's PMUs, sorted by name.  What cannot be read is left out. */
void pmu_vec_read(const struct event_machine *machine, pmu_vec *pmus);
void pmu_vec_free(pmu_vec *pmus);

/* 0 without hardware counters, and above 1 on a hybrid CPU. */
size_t pmu_vec_count_cores(const pmu_vec *pmus);

/* Whether name is the PMU's own, or that of its family: uncore_imc for uncore_imc_0. */
bool pmu_answers_to(const struct pmu *pmu, const char *name);

/* Whether both are cores, or of one family, so that their counts can be added. */
bool pmu_is_like(const struct pmu *a, const struct pmu *b);

/* Appends the names of its events, sorted. */
void pmu_list_events(const struct pmu *pmu, string_vec *names);

/* A file of a named event: suffix "" has its terms, ".scale" and ".unit" the rest.  Or NULL. */
char *pmu_read_event(const struct pmu *pmu, const char *name, const char *suffix);

/*
 * Arm's PMUs open any code, and count zero for one that the CPU lacks.  But of the codes that all
 * models share, the kernel lists only those that it has.  True if this one is known to be absent.
 */
bool pmu_lacks_code(const struct pmu *pmu, uint64_t code);

/* Adds to event the encoding of terms, such as "event=0x3c,inv" or "tsc,period=1000". */
struct error *pmu_encode(const struct pmu *pmu, const char *terms, struct event *event);

#endif
