#include "events/counters.h"

#include <math.h>
#include <sys/ioctl.h>

#include "events/blocked_time.h"
#include "events/off_cpu.h"
#include "lib/base/log.h"

/* In the order of the kernel's read format. */
struct reading {
	uint64_t value, enabled, running;
};

/* Those of one event in one place are neighbours. */
struct counter {
	const struct event *event;
	const struct event_encoding *encoding;
	pid_t tid; /* -1 for a CPU */
	int cpu;   /* -1 for a thread */
	int fd;	   /* -1 while its CPU is offline */
	bool starts_at_exec;
	struct blocked_time *blocked; /* for off-cpu, whose own event gives only the times */
	struct reading last, gained;
};

double count_percent(const struct count *count)
{
	if (count->running >= count->enabled)
		return 100;
	return 100.0 * (double)count->running / (double)count->enabled;
}

bool count_is_estimate(const struct count *count)
{
	return count->running && count_percent(count) < 99;
}

uint64_t count_value(const struct count *count)
{
	if (!count_is_estimate(count))
		return count->raw;

	double seen = (double)(count->enabled - count->unseen);
	return (uint64_t)llround(count->scaled * (double)count->enabled / seen);
}

void count_add(struct count *count, uint64_t raw, uint64_t enabled, uint64_t running)
{
	count->raw += raw;
	count->enabled += enabled;
	count->running += MIN(running, enabled);
	if (running)
		count->scaled += (double)raw * (double)MAX(enabled, running) / (double)running;
	else
		count->unseen += enabled;
}

static int open_counter(struct counters *counters, struct counter *counter, bool inherit)
{
	struct perf_event_attr attr = counter->encoding->attr;

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.disabled = true;
	attr.inherit = inherit;
	attr.enable_on_exec = counter->starts_at_exec;
	attr.precise_ip = 0; /* it is about samples, and the kernel refuses it without them */
	if (inherit && counter->event->is_probe)
		armed_probes_follow_forks(counters->probes, &attr);

	_cleanup_close_ int fd = event_open(&attr, counter->tid, counter->cpu, 0);
	if (fd < 0 || !event_is_off_cpu(counter->event))
		return take_fd(&fd);
	counter->blocked = counters->blocked = counters->blocked ?: blocked_time_create();
	if (!counter->blocked ||
	    !blocked_time_watch(counter->blocked, &attr, counter->tid, counter->cpu))
		return -1;
	return take_fd(&fd);
}

struct error *counters_add_thread(struct counters *counters, pid_t tid, enum counted_thread how)
{
	vec_for_each(event, counters->events) {
		vec_for_each(encoding, &event->encodings) {
			struct counter counter = { .event = event,
						   .encoding = encoding,
						   .tid = tid,
						   .cpu = -1,
						   .starts_at_exec = how == COUNT_FROM_EXEC };

			counter.fd = open_counter(counters, &counter, how != COUNT_THREAD_ALONE);
			if (counter.fd < 0)
				return event_explain_open_failure(event, errno, tid, -1);
			vec_push(&counters->all, counter);
		}
	}
	return NULL;
}

static struct error *add_event_on_cpus(struct counters *counters, const struct event *event,
				       const struct cpuset *cpus, const struct cpuset *online)
{
	size_t before = counters->all.count;

	cpuset_for_each(cpu, cpus) {
		vec_for_each(encoding, &event->encodings) {
			struct counter counter = {
				.event = event, .encoding = encoding, .tid = -1, .cpu = cpu
			};

			if (cpuset_count(&encoding->cpus) && !cpuset_has(&encoding->cpus, cpu))
				continue;
			counter.fd = open_counter(counters, &counter, false);
			if (counter.fd < 0 && cpuset_has(online, cpu))
				return event_explain_open_failure(event, errno, -1, cpu);
			vec_push(&counters->all, counter);
		}
	}
	if (counters->all.count > before)
		return NULL;
	return error_hint(error_new("event %s is on none of those CPUs", event->name),
			  "'sonde events --encode' shows where it is");
}

struct error *counters_add_cpus(struct counters *counters, const struct cpuset *cpus)
{
	struct cpuset online;
	struct error *err = cpuset_of_system("online", &online);

	vec_for_each(event, counters->events) {
		if (!err)
			err = add_event_on_cpus(counters, event, cpus, &online);
	}
	return err;
}

void counters_start(struct counters *counters)
{
	if (counters->blocked)
		blocked_time_start(counters->blocked);
	if (counters->blocked && !counters->all.items[0].starts_at_exec)
		log_note(OFF_CPU_LATE_START);
	vec_for_each(counter, &counters->all) {
		if (counter->fd >= 0 && !counter->starts_at_exec)
			ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

/* False if no time has passed for it since the last reading. */
static bool read_counter(struct counter *counter)
{
	struct reading now, *last = &counter->last;

	if (counter->fd < 0 || read(counter->fd, &now, sizeof(now)) != sizeof(now))
		return false;
	if (counter->blocked)
		now.value = blocked_time_total(counter->blocked, counter->tid, counter->cpu);

	bool advanced = now.enabled != last->enabled;
	counter->gained.value += now.value - last->value;
	counter->gained.enabled += now.enabled - last->enabled;
	counter->gained.running += now.running - last->running;
	*last = now;
	return advanced;
}

/* A live counter on a CPU gains time even between two readings in a row. */
static bool is_live(struct counter *counter)
{
	for (int tries = 0; tries < 3; tries++)
		if (read_counter(counter) && tries)
			return true;
	return false;
}

void counters_follow_hotplug(struct counters *counters)
{
	vec_for_each(counter, &counters->all) {
		if (counter->cpu < 0 || counter->encoding->shared || is_live(counter))
			continue;
		if (counter->fd >= 0 && counter->event == counters->events->items)
			log_warning(
				"CPU %d went offline; up to a second after it returns is not counted",
				counter->cpu);
		closep(&counter->fd);
		counter->last =
			(struct reading){ .value = counter->blocked ? counter->last.value : 0 };
		counter->fd = open_counter(counters, counter, false);
		if (counter->fd >= 0)
			ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
		if (counter->fd >= 0 && counter->blocked)
			blocked_time_start(counter->blocked);
	}
}

/*
 * Takes first's gain, and returns the next counter to take.  On a hybrid CPU a thread has a counter
 * for each type of core, and they take turns through one stretch of enabled time.
 */
static struct counter *take_gain(struct counter *first, const struct counter *end,
				 struct count *count)
{
	struct counter *counter = first;
	struct reading sum = { 0 };

	do {
		read_counter(counter);
		sum.value += counter->gained.value;
		sum.running += counter->gained.running;
		sum.enabled = MAX(sum.enabled, counter->gained.enabled);
		counter->gained = (struct reading){ 0 };
		counter++;
	} while (counter < end && first->tid >= 0 && counter->tid == first->tid &&
		 counter->event == first->event);
	count_add(count, sum.value, sum.enabled, sum.running);
	return counter;
}

void counters_take(struct counters *counters, bool separate, count_vec *counts)
{
	const struct counter *end = counters->all.items + counters->all.count;

	if (counters->blocked)
		blocked_time_settle(counters->blocked);
	vec_for_each(event, counters->events) {
		size_t first_row = counts->count;

		for (struct counter *counter = counters->all.items; counter < end;) {
			int place = separate ? MAX(counter->tid, counter->cpu) : -1;

			if (counter->event != event ||
			    (counter->fd < 0 && !counter->gained.enabled)) {
				counter++;
				continue;
			}
			if (counts->count == first_row || vec_last(counts)->place != place)
				vec_push(counts, (struct count){ .event = event, .place = place });
			counter = take_gain(counter, end, vec_last(counts));
		}
	}
}

void counters_close(struct counters *counters)
{
	vec_for_each(counter, &counters->all)
		closep(&counter->fd);
	vec_free(&counters->all);
	blocked_time_destroy(take_ptr(counters->blocked));
}
