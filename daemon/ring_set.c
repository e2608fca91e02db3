#include "daemon/ring_set.h"

#include <inttypes.h>

#include "events/off_cpu.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/remedy.h"
#include "lib/ring/record.h"

#define SMALLEST_RING KIB(64)
#define LARGEST_RING MIB(16) /* unless a size is asked for */
#define ALL_RINGS MIB(512)   /* likewise */
#define ALL_ROOMY_RINGS MIB(32)
#define LATEST_WAKE_UP MIB(4)

/* Hits and switches can come a hundred times as often as samples.  Each takes a whole copy's room.
 */
#define BURST_STACK_SIZE KIB(32)
#define RING_FOR_HITS MIB(64)
#define RING_FOR_PLAIN_HITS MIB(8)

enum {
	MARGIN_MS = 60,	    /* for which a ring lasts if it is not drained */
	FEWEST_SAMPLES = 8, /* that a ring holds */
	ROOMY_SAMPLES = 128,
	PLAIN_SAMPLE_SIZE = 64,
	MEMORY_PART = 32, /* of which the rings may take one, for hits */
};

/* An event of this process holds each ring, so that it outlives any thread that is recorded. */
static bool map_ring(struct ring_set *set, size_t place, enum ring_use use)
{
	size_t index = ring_set_index(set, place, use);
	struct perf_event_attr attr = record_dummy_event();

	if (set->rings[index].control || !set->sizes[use])
		return true;
	/* A new mapping's file must be opened while its process still runs. */
	attr.watermark = true;
	attr.wakeup_watermark =
		use == RING_FOR_PROCESSES
			? 1
			: (uint32_t)MIN(set->sizes[use] / (set->is_roomy ? 2 : 4), LATEST_WAKE_UP);

	_cleanup_close_ int fd = event_open(&attr, getpid(), set->rings[index].cpu, 0);
	if (fd < 0 || !ring_map(&set->rings[index], fd, set->sizes[use]))
		return false;
	set->owners[index].fd = take_fd(&fd);
	return true;
}

bool ring_set_map(struct ring_set *set, size_t place)
{
	for (enum ring_use use = 0; use < RING_USES; use++)
		if (!map_ring(set, place, use))
			return false;
	return true;
}

static void unmap_all(struct ring_set *set)
{
	for (size_t i = 0; i < RING_USES * set->cpu_count; i++) {
		ring_unmap(&set->rings[i]);
		closep(&set->owners[i].fd);
	}
}

static bool map_all(struct ring_set *set, const struct cpuset *wanted)
{
	for (size_t place = 0; place < set->cpu_count; place++)
		if (cpuset_has(wanted, set->rings[place].cpu) && !ring_set_map(set, place))
			return false;
	return true;
}

/* For each CPU.  Only a clock's rate is known beforehand. */
static uint64_t samples_per_second(const struct collector_settings *settings)
{
	uint64_t rate = 0;

	vec_for_each(event, &settings->events) {
		if (!event->period)
			rate += settings->frequency;
		else if (streq(event->unit, "nanoseconds"))
			rate += NS_PER_SECOND / event->period;
		else
			rate += 4 * EVENT_DEFAULT_FREQUENCY;
	}
	return rate;
}

static uint64_t size_for_hits(uint32_t stack_size, size_t cpu_count)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t size = stack_size ? RING_FOR_HITS : RING_FOR_PLAIN_HITS;

	while (size * cpu_count > MIN(ALL_RINGS, memory / MEMORY_PART))
		size /= 2;
	return size;
}

static uint64_t size_of_sample(uint32_t stack_size)
{
	return stack_size ? MIN(stack_size + KIB(1), KIB(64)) : PLAIN_SAMPLE_SIZE;
}

static uint64_t ideal_size(const struct collector_settings *settings, uint32_t stack_size,
			   size_t cpu_count)
{
	uint64_t sample_size = size_of_sample(stack_size);
	uint64_t samples =
		settings->ring_samples ?: samples_per_second(settings) * MARGIN_MS / 1000;
	uint64_t largest =
		settings->ring_samples ? MIB(1024) : MIN(LARGEST_RING, ALL_RINGS / cpu_count);
	uint64_t size = settings->ring_samples ? SMALLEST_RING : 4 * SMALLEST_RING;

	while (size < MAX(samples, FEWEST_SAMPLES) * sample_size && 2 * size <= largest)
		size *= 2;
	if (!settings->ring_samples && event_vec_has_probes(&settings->events))
		return MAX(size, size_for_hits(stack_size, cpu_count));
	return size;
}

/* A wake-up costs as much as several samples, so a few CPUs get room to gather more for each. */
static uint64_t roomy_size(const struct collector_settings *settings, uint32_t stack_size,
			   size_t cpu_count, uint64_t size)
{
	/* Without root, a user's recordings share an allowance of locked memory. */
	if (geteuid() != 0 || settings->ring_samples || event_vec_has_probes(&settings->events) ||
	    off_cpu_among(&settings->events))
		return size;
	while (size < ROOMY_SAMPLES * size_of_sample(stack_size) &&
	       2 * size * cpu_count <= ALL_ROOMY_RINGS)
		size *= 2;
	return size;
}

/* *ret_shortage is set if the rings had to be smaller. */
static struct error *open_largest(struct ring_set *set, const struct collector_settings *settings,
				  const struct cpuset *cpus, const struct cpuset *wanted,
				  struct error **ret_shortage)
{
	size_t place = 0;

	set->cpu_count = (size_t)cpuset_count(cpus);
	set->rings = xcalloc(RING_USES * set->cpu_count, sizeof(*set->rings));
	set->owners = xcalloc(RING_USES * set->cpu_count, sizeof(*set->owners));
	cpuset_for_each(cpu, cpus) {
		for (enum ring_use use = 0; use < RING_USES; use++) {
			set->rings[ring_set_index(set, place, use)].cpu = cpu;
			set->owners[ring_set_index(set, place, use)] =
				(struct pollfd){ -1, POLLIN, 0 };
		}
		place++;
	}
	set->stack_size = !settings->max_depth ? 0 : settings->stack_size ?: STACK_SIZE_LARGEST;

	size_t cpu_count = (size_t)cpuset_count(wanted);
	uint64_t ideal = ideal_size(settings, set->stack_size, cpu_count);
	uint64_t size = roomy_size(settings, set->stack_size, cpu_count, ideal);
	for (;; size /= 2) {
		set->is_roomy = size > ideal;
		set->sizes[RING_FOR_SAMPLES] = size;
		set->sizes[RING_FOR_PROCESSES] = size >= ideal ? KIB(256) : SMALLEST_RING;
		if (off_cpu_among(&settings->events)) {
			set->sizes[RING_FOR_SAMPLES] = settings->events.count > 1 ? size : 0;
			set->sizes[RING_FOR_WAITS] = size;
			set->sizes[RING_FOR_SWITCHES] =
				MAX(size / 8, set->sizes[RING_FOR_PROCESSES]);
		}
		if (map_all(set, wanted))
			break;

		int errnum = errno;
		unmap_all(set);
		if (errnum != EPERM && errnum != ENOMEM)
			return error_os(errnum, "cannot map the kernel's rings");
		if (size == SMALLEST_RING)
			return remedy_locked_memory(
				error_new("no memory may be locked for the rings"));
	}
	set->stack_size =
		(uint32_t)MIN(set->stack_size, size / (settings->stack_size ? 2 : FEWEST_SAMPLES));
	set->burst_stack_size =
		settings->stack_size ? set->stack_size : MIN(set->stack_size, BURST_STACK_SIZE);
	if (size < ideal)
		*ret_shortage = remedy_locked_memory(
			error_new("locked memory is short, so each ring has %" PRIu64
				  " KiB, not %" PRIu64 ": samples may be lost and deep stacks cut",
				  size / 1024, ideal / 1024));
	return NULL;
}

struct error *ring_set_open(struct ring_set *set, const struct collector_settings *settings,
			    const struct cpuset *cpus, const struct cpuset *wanted)
{
	struct error *shortage = NULL, *err = open_largest(set, settings, cpus, wanted, &shortage);

	if (shortage)
		log_error_as_warning(shortage);
	return err;
}

struct error *ring_set_check_memory(void)
{
	_cleanup_(collector_settings_free) struct collector_settings settings =
		collector_settings_default();
	_cleanup_(ring_set_close) struct ring_set set = { 0 };
	struct error *shortage = NULL;
	struct cpuset online;

	event_vec_add_default(&settings.events);

	struct error *err = event_check_available(settings.events.items, EVENT_SAMPLED);
	if (!err)
		err = cpuset_of_system("online", &online);
	if (!err)
		err = open_largest(&set, &settings, &online, &online, &shortage);
	return err ? err : shortage;
}

void ring_set_close(struct ring_set *set)
{
	unmap_all(set);
	free(take_ptr(set->rings));
	free(take_ptr(set->owners));
	set->cpu_count = 0;
}
