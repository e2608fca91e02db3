/* Inside the sampler: the descriptors that it holds for each CPU. */
#ifndef SONDE_SAMPLER_COUNTERS_H
#define SONDE_SAMPLER_COUNTERS_H

#include "daemon/sampler.h"
#include "events/off_cpu.h"

/* In place of an event's index: the one that reports mmap, comm, fork and exit. */
#define PROCESS_EVENT LEDGER_UNKNOWN
/* And the one that reports context switches, for off-cpu. */
#define SWITCH_EVENT (LEDGER_UNKNOWN - 1)

struct reading {
	uint64_t value, enabled, running, lost;
};

struct counter {
	int fd;
	int event;
	bool is_software, is_note;
	struct reading last;
};

struct cpu_counters {
	VEC(struct counter) counters; /* for each target: the process event, then the others */
	bool has_outputs;	      /* for the programs of probes */
	bool failed;		      /* and the log says so */
};

struct id_entry {
	uint64_t key;
	struct record_origin origin;
};

static inline bool follows_tasks(const struct sampler *sampler)
{
	return sampler->settings->target == TARGET_PROCESSES ||
	       sampler->settings->target == TARGET_COMMAND;
}

static inline enum ring_use ring_use_of(const struct sampler *sampler, int event)
{
	if (event < 0)
		return event == PROCESS_EVENT ? RING_FOR_PROCESSES : RING_FOR_SWITCHES;
	return event_is_off_cpu(&sampler->settings->events.items[event]) ? RING_FOR_WAITS
									 : RING_FOR_SAMPLES;
}

/* As sampler_read(), for one CPU. */
bool sampler_read_cpu(const struct sampler *sampler, size_t place, struct ledger *ledger);

#endif
