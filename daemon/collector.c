#include "daemon/collector.h"

#include <sys/utsname.h>

#include "daemon/drain.h"
#include "events/hit/plan.h"
#include "events/off_cpu.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/store/folder.h"

#define FLUSH_TIME_OUT (120 * NS_PER_SECOND)

enum {
	CPUS_PER_THREAD = 16,
	MOST_THREADS = 16,
};

struct collector {
	const struct collector_settings *settings;
	struct sampler sampler;
	struct ring_set *rings;
	struct queue queue;
	struct ledger ledger;
	struct broker broker;
	struct worker_setup *setup;
	struct store_writer *writer;
	struct committer *committer;
	struct keeper *keeper;
	struct supervisor *supervisor;
	struct drain *drain;
};

struct error *collector_open(const struct collector_settings *settings, struct collector **ret)
{
	_cleanup_(collector_closep) struct collector *collector = xcalloc(1, sizeof(*collector));
	struct error *err = sampler_open(&collector->sampler, settings);
	struct error *queue_err = queue_open(&collector->queue);

	collector->settings = settings;
	collector->rings = &collector->sampler.rings;
	ledger_init(&collector->ledger);
	broker_init(&collector->broker, settings, collector->sampler.cgroup_fd);
	collector->broker.python = collector->sampler.python;
	collector->broker.blocked.wakings = collector->sampler.wakings;
	if (err) {
		error_free(queue_err);
		return err;
	}
	if (!queue_err)
		*ret = take_ptr(collector);
	return queue_err;
}

bool collector_is_user_only(const struct collector *collector)
{
	return collector->sampler.user_only;
}

struct sampler *collector_sampler(struct collector *collector)
{
	return &collector->sampler;
}

void collector_replace_rings(struct collector *collector, struct ring_set *rings)
{
	collector->rings = rings;
}

/* That drain, and that unwind.  Helpers sleep unless samples pile up. */
static uint32_t thread_count(const struct collector *collector)
{
	size_t cpus = 0;

	for (size_t place = 0; place < collector->rings->cpu_count; place++)
		cpus += collector->rings
				->rings[ring_set_index(collector->rings, place, RING_FOR_SAMPLES)]
				.control != NULL;
	if (!collector->settings->max_depth)
		return 1;
	return collector->settings->threads
		       ?: (uint32_t)MIN(MAX(cpus / CPUS_PER_THREAD, 1U), (size_t)MOST_THREADS);
}

static char *describe_target(const struct collector_settings *settings)
{
	char *text = NULL;

	switch (settings->target) {
	case TARGET_COMMAND:
		return xstrdup(settings->command_line ?: "a command");
	case TARGET_CGROUP:
		return xformat("cgroup %s", settings->cgroup);
	case TARGET_PROCESSES:
		vec_for_each(pid, &settings->pids)
			append_format(&text, "%s%d", text ? "," : "pid ", *pid);
		return text;
	default:
		vec_for_each(image, &settings->images)
			append_format(&text, "%s%s", text ? ", " : "every process of ", *image);
		return text ?: xstrdup("the whole machine");
	}
}

static void add_run(const struct collector *collector, struct batch *batch)
{
	const struct collector_settings *settings = collector->settings;
	_cleanup_free_ char *boot_id = file_read_line("/proc/sys/kernel/random/boot_id");
	_cleanup_free_ char *target = describe_target(settings);
	unsigned mhz = 0;
	_cleanup_free_ char *cpu_name = event_cpu_name(&mhz);
	struct utsname system = { 0 };

	uname(&system);
	collector->setup->run =
		batch_add(batch, STORE_RUNS,
			  &(struct run_row){
				  .started = collector->setup->started,
				  .monotonic = collector->setup->monotonic,
				  .boot_id = boot_id ?: "",
				  .host = system.nodename,
				  .kernel_release = system.release,
				  .architecture = system.machine,
				  .cpu_name = cpu_name,
				  .cpu_mhz = mhz,
				  .cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
				  .target = target,
				  .slice_length = settings->slice_length,
				  .max_depth = settings->max_depth,
				  .stack_size = collector->sampler.rings.stack_size,
				  .separate = settings->separate,
				  .vmlinux = settings->vmlinux,
				  .no_vmlinux = settings->no_vmlinux,
				  .user_only = collector->sampler.user_only,
			  });
}

static void add_event(const struct collector *collector, const struct event *event,
		      struct batch *batch)
{
	const struct perf_event_attr *attr = &event->encodings.items[0].attr;

	batch_add(batch, STORE_EVENTS,
		  &(struct event_row){
			  .run = collector->setup->run,
			  .name = event->name,
			  .spec = event->spec,
			  .description = event->description,
			  .period = collector_settings_period(collector->settings, event),
			  .frequency = event->period ? 0 : collector->sampler.frequency,
			  .unit_mask = event->unit_mask,
			  .unit_mask_description = event->unit_mask_description,
			  .kernel = event->kernel && !collector->sampler.user_only,
			  .user = event->user,
			  .unit = event->unit,
			  .weighted = event_is_off_cpu(event) ||
				      (event->plan && hit_plan_is_weighted(event->plan)),
			  .type = attr->type,
			  .config = attr->config,
		  });
}

/* Takes the setup's size, and returns the new one. */
static size_t append_plans(struct collector *collector, size_t size)
{
	collector->setup->plans_at = size;
	vec_for_each(event, &collector->settings->events) {
		const uint64_t none = 0;
		size_t more = event->plan ? event->plan->size : sizeof(none);

		collector->setup = xreallocarray(collector->setup, 1, size + more);
		memcpy((char *)collector->setup + size, event->plan ?: (const void *)&none, more);
		size += more;
	}
	return size;
}

/* Returns its size. */
static size_t make_setup(struct collector *collector)
{
	const struct collector_settings *settings = collector->settings;
	const struct event *off_cpu = off_cpu_among(&settings->events);
	size_t size = sizeof(*collector->setup);

	vec_for_each(image, &settings->images)
		size += strlen(*image) + 1;
	size = ALIGN_UP(size, 8);
	collector->setup = xcalloc(1, size);
	*collector->setup = (struct worker_setup){
		.first_event = store_writer_sizes(collector->writer)->rows[STORE_EVENTS] + 1,
		.event_count = (uint32_t)settings->events.count,
		.max_depth = settings->max_depth,
		.started = clock_ns(CLOCK_REALTIME),
		.monotonic = ring_clock_ns(),
		.slice_length = settings->slice_length,
		.threads = thread_count(collector),
		.image_count = (uint32_t)settings->images.count,
	};
	if (off_cpu)
		collector->setup->wait_event = collector->setup->first_event +
					       (uint32_t)(off_cpu - settings->events.items);

	char *next = collector->setup->images;
	vec_for_each(image, &settings->images)
		next = stpcpy(next, *image) + 1;
	return collector->sampler.probes ? append_plans(collector, size) : size;
}

static struct error *store_run(struct collector *collector)
{
	struct batch batch = { .sizes = *store_writer_sizes(collector->writer) };

	add_run(collector, &batch);
	vec_for_each(event, &collector->settings->events)
		add_event(collector, event, &batch);
	collector->setup->sizes = batch.sizes;

	struct error *err =
		store_writer_commit(collector->writer, batch.bytes.items, batch.bytes.count);
	vec_free(&batch.bytes);
	return err;
}

struct error *collector_start(struct collector *collector, const char *folder)
{
	struct error *err = folder_open_current(folder, &collector->writer);
	if (err)
		return err;

	size_t setup_size = make_setup(collector);
	err = store_run(collector);
	if (!err)
		err = committer_start(collector->writer, &collector->committer);
	if (!err)
		err = keeper_start(folder, collector->settings->image_cap, &collector->keeper);
	if (!err)
		err = supervisor_start(
			&(struct supervisor_parts){ &collector->queue, &collector->broker,
						    collector->keeper, collector->committer,
						    &collector->ledger, collector->setup,
						    setup_size },
			&collector->supervisor);
	if (!err)
		err = drain_start(&(struct drain_parts){ &collector->sampler, &collector->queue,
							 &collector->ledger, collector->supervisor,
							 collector->committer, collector->rings,
							 thread_count(collector) },
				  &collector->drain);
	return err;
}

static struct error *flush(struct collector *collector, bool last)
{
	return committer_wait(collector->committer, drain_flush(collector->drain, last),
			      clock_ns(CLOCK_MONOTONIC) + FLUSH_TIME_OUT);
}

struct error *collector_flush(struct collector *collector)
{
	return flush(collector, false);
}

struct error *collector_finish(struct collector *collector)
{
	return flush(collector, true);
}

struct error *collector_failure(struct collector *collector)
{
	return committer_failure(collector->committer);
}

struct collector_totals collector_totals(struct collector *collector)
{
	struct commit_header sums = supervisor_totals(collector->supervisor);
	struct collector_totals totals = { sums.samples_counted, sums.stacks_cut, { 0 } };

	ledger_totals(&collector->ledger, totals.losses);
	return totals;
}

void collector_close(struct collector *collector)
{
	if (!collector)
		return;
	drain_stop(collector->drain);
	supervisor_stop(collector->supervisor);
	committer_stop(collector->committer);
	store_writer_close(collector->writer);
	keeper_stop(collector->keeper);
	broker_free(&collector->broker);
	sampler_close(&collector->sampler);
	queue_close(&collector->queue);
	ledger_free(&collector->ledger);
	free(collector->setup);
	free(collector);
}
