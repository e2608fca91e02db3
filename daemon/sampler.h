/*
 * The kernel's events for one run: each configured event, and one that reports on processes, for
 * every CPU and target.  Not locked: the draining thread owns them once they are enabled.
 */
#ifndef SONDE_SAMPLER_H
#define SONDE_SAMPLER_H

#include "daemon/ledger.h"
#include "daemon/python_reader.h"
#include "daemon/ring_set.h"
#include "daemon/wakings.h"
#include "events/hit/armed.h"
#include "lib/ring/record.h"

struct sampler {
	const struct collector_settings *settings;
	uint32_t frequency; /* that of the settings, or the highest that the kernel allows */
	struct ring_set rings;
	struct armed_probes *probes;   /* NULL if no event is one */
	struct python_reader *python;  /* may be NULL */
	struct wakings *wakings;       /* for off-cpu; may be NULL */
	struct sample_layout *layouts; /* for each event */
	bool user_only;		       /* the kernel may not be watched */
	bool counts_losses;	       /* each event does, so a ring's own count is not needed */
	int cgroup_fd;		       /* of the target; or -1 */
	int hotplug_fd;		       /* readable when sampler_follow_cpus() is due; or -1 */

	/* The rest is private. */
	struct cpu_counters *cpus;
	struct table ids;
	bool has_cgroup_ids, has_kernel_symbols, enabled;
};

/* Borrows settings.  sampler_close() accepts those whose opening failed. */
struct error *sampler_open(struct sampler *sampler, const struct collector_settings *settings);
void sampler_close(struct sampler *sampler);

/* A command's are enabled by its exec instead. */
void sampler_enable(struct sampler *sampler);
void sampler_disable(struct sampler *sampler);

struct record_origin {
	int event; /* its index, or LEDGER_UNKNOWN */
	enum encoding_role role;
};

/* What wrote a record. */
struct record_origin sampler_origin_of(const struct sampler *sampler,
				       const struct perf_event_header *record);

/* How many descriptors sampler_read() would read. */
size_t sampler_count(const struct sampler *sampler);

/* Adds what was counted and lost since the last call.  True if process records were lost. */
bool sampler_read(struct sampler *sampler, struct ledger *ledger);

/*
 * Once, after the last reading.  taken has the number of samples that each event wrote.  Where that
 * is far fewer than the event counted, those that exits of threads account for are added as lost.
 */
void sampler_find_unsampled(const struct sampler *sampler, const uint64_t *taken, uint64_t exits,
			    struct ledger *ledger);

/* Opens events anew on the CPUs that have come online.  True if there were any. */
bool sampler_follow_cpus(struct sampler *sampler, struct ledger *ledger);

#endif
