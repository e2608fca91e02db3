/*
 * replay SAMPLES CPUS THREADS[,THREADS]... RATE:COUNT... -- COMMAND...
 *
 * Takes SAMPLES of the kernel's records of COMMAND, stops it, and plays the kernel of a machine
 * with CPUS to a real collector, once for each number of THREADS, into the folder threads-N.  Each
 * stage writes COUNT samples, RATE a second, and prints a line of JSON.  A RATE of 0 waits for the
 * collector, so that nothing is lost.  The stages end with the first that loses a sample.
 */
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "daemon/collector.h"
#include "daemon/sampler_counters.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"

#define RING_SIZE MIB(2) /* what 256 CPUs get */

enum {
	CAPTURE_FREQUENCY = 4999,
	/* Words of a raw sample. */
	ID_WORD = 1,
	TIME_WORD = 4,
	TRAILER_SIZE = 16, /* the size of the stack that is in use, and the cgroup */
	BURST = 512,
};

/* The room for the stack that the kernel did not use is left out. */
struct captured {
	uint64_t *start;
	size_t start_size;
	uint8_t trailer[TRAILER_SIZE];
};

struct replay {
	pid_t pid;
	struct collector_settings settings;
	const struct sampler *sampler;
	VEC(struct captured) samples;
	struct ring_set rings;
	int wake_fd;
	uint64_t id, written, overflowed;
};

static void capture_one(void *context, const struct ring *ring, const struct perf_event_header *raw)
{
	static uint64_t room[RECORD_LARGEST / 8];
	struct replay *replay = context;
	struct sample_record *sample = (void *)room;
	const void *stack = NULL;

	if (raw->type != PERF_RECORD_SAMPLE ||
	    !record_decode_without_stack(raw, replay->sampler->layouts, SIZE_MAX, sample, &stack) ||
	    !stack)
		return;

	struct captured captured = {
		.start_size = (size_t)((const char *)stack - (const char *)raw) + sample->stack_size
	};
	captured.start = xmemdup0(raw, captured.start_size);
	memcpy(captured.trailer, (const char *)raw + raw->size - TRAILER_SIZE, TRAILER_SIZE);
	vec_push(&replay->samples, captured);
}

static struct error *capture(struct replay *replay, size_t count)
{
	_cleanup_(sampler_close) struct sampler sampler;
	_cleanup_(ring_merger_free) struct ring_merger merger = { 0 };
	int status;

	replay->settings.frequency = CAPTURE_FREQUENCY;
	struct error *err = sampler_open(&sampler, &replay->settings);
	if (err)
		return err;
	replay->sampler = &sampler;
	sampler_enable(&sampler);
	while (replay->samples.count < count && !waitpid(replay->pid, &status, WNOHANG)) {
		poll(sampler.rings.owners, sampler.rings.cpu_count, 20);
		ring_merge(&merger, sampler.rings.rings, RING_USES * sampler.rings.cpu_count,
			   capture_one, replay);
	}
	replay->sampler = NULL;
	/* Stopped, it keeps its mappings for the collector to read. */
	if (replay->samples.count >= count && kill(replay->pid, SIGSTOP) == 0 &&
	    waitpid(replay->pid, &status, WUNTRACED) > 0 && WIFSTOPPED(status))
		return NULL;
	replay->pid = 0;
	return error_hint(error_new("the command ended too soon"), "give it more to do");
}

/* With so many CPUs, some ring always has news: so they share a descriptor that stays readable. */
static struct error *make_rings(struct replay *replay, size_t cpu_count)
{
	struct ring_set *set = &replay->rings;

	replay->wake_fd = eventfd(1, EFD_CLOEXEC);
	set->cpu_count = cpu_count;
	set->rings = xcalloc(RING_USES * cpu_count, sizeof(*set->rings));
	set->owners = xcalloc(RING_USES * cpu_count, sizeof(*set->owners));
	for (size_t i = 0; i < RING_USES * cpu_count; i++)
		set->owners[i].fd = -1;
	for (size_t place = 0; place < cpu_count; place++) {
		_cleanup_close_ int fd = memfd_create("ring", MFD_CLOEXEC);

		set->rings[place].cpu = (int)place;
		set->owners[place] = (struct pollfd){ dup(replay->wake_fd), POLLIN, 0 };
		if (fd < 0 || ftruncate(fd, (off_t)(RING_SIZE + (size_t)getpagesize())) != 0 ||
		    !ring_map(&set->rings[place], fd, RING_SIZE))
			return error_os(errno, "cannot make a ring");
	}
	return NULL;
}

static void put(const struct ring *ring, uint64_t position, const void *bytes, size_t size)
{
	size_t at = position & (ring->size - 1), first = MIN(size, ring->size - at);

	memcpy((void *)(ring->data + at), bytes, first);
	memcpy((void *)ring->data, (const char *)bytes + first, size - first);
}

static void write_sample(struct replay *replay)
{
	uint64_t number = replay->written++;
	const struct ring *ring = &replay->rings.rings[number % replay->rings.cpu_count];
	/* A prime stride, so that a sample is not followed by its neighbour in time. */
	const struct captured *sample =
		&replay->samples.items[number * 7919 % replay->samples.count];
	size_t size = ((const struct perf_event_header *)sample->start)->size;
	uint64_t head = ring->control->data_head;

	if (head + size - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE) >
	    ring->size) {
		replay->overflowed++;
		return;
	}
	sample->start[ID_WORD] = replay->id;
	sample->start[TIME_WORD] = (uint64_t)ring_clock_ns();
	put(ring, head, sample->start, sample->start_size);
	put(ring, head + size - TRAILER_SIZE, sample->trailer, TRAILER_SIZE);
	__atomic_store_n(&ring->control->data_head, head + size, __ATOMIC_RELEASE);
}

/* The CPU time so far of each thread of a process and of its children. */
static void print_threads(pid_t pid)
{
	_cleanup_vec_ pid_vec tids = { 0 };

	error_free(procfs_list_threads(pid, &tids));
	vec_for_each(tid, &tids) {
		_cleanup_free_ char *comm_path = xformat("/proc/%d/task/%d/comm", pid, *tid);
		_cleanup_free_ char *time_path = xformat("/proc/%d/task/%d/schedstat", pid, *tid);
		_cleanup_free_ char *children_path =
			xformat("/proc/%d/task/%d/children", pid, *tid);
		_cleanup_free_ char *comm = file_read_line(comm_path),
				    *time = file_read_line(time_path);
		_cleanup_free_ char *children = file_read_line(children_path);

		if (comm && time && skip_prefix(comm, "sonde-"))
			printf("[\"%s\", %llu], ", comm, strtoull(time, NULL, 10));
		for (char *rest = children; rest && *rest >= '1'; rest += *rest == ' ')
			print_threads((pid_t)strtol(rest, &rest, 10));
	}
}

static struct error *play_stage(struct replay *replay, struct collector *collector,
				const char *stage)
{
	char *rest;
	uint64_t rate = strtoull(stage, &rest, 10),
		 count = strtoull(rest + (*rest == ':'), NULL, 10);
	int64_t started = clock_ns(CLOCK_MONOTONIC);
	struct error *err = NULL;

	for (uint64_t done = 0; !err && done < count; done++) {
		if (!rate && done % MIN((size_t)BURST, 16 * replay->rings.cpu_count) == 0)
			err = collector_flush(collector);
		while (rate &&
		       clock_ns(CLOCK_MONOTONIC) < started + (int64_t)(done * NS_PER_SECOND / rate))
			usleep(500);
		write_sample(replay);
	}
	err = err ?: collector_flush(collector);
	if (err)
		return err;

	double seconds = (double)(clock_ns(CLOCK_MONOTONIC) - started) / NS_PER_SECOND;
	struct collector_totals totals = collector_totals(collector);
	printf("{\"threads\": %u, \"seconds\": %f, \"written\": %" PRIu64
	       ", \"overflowed\": %" PRIu64 ", \"stored\": %" PRIu64 ", \"cut\": %" PRIu64
	       ", \"cpu\": [",
	       replay->settings.threads, seconds, replay->written, replay->overflowed,
	       totals.samples, totals.stacks_cut);
	print_threads(getpid());
	printf("[\"feeder\", %" PRId64 "]]}\n", clock_ns(CLOCK_THREAD_CPUTIME_ID));
	return NULL;
}

static struct error *play(struct replay *replay, char *const *stages)
{
	_cleanup_(collector_closep) struct collector *collector = NULL;
	_cleanup_free_ char *folder = xformat("threads-%u", replay->settings.threads);

	replay->settings.frequency = EVENT_DEFAULT_FREQUENCY;
	struct error *err =
		make_folders(folder, 0700) ?: collector_open(&replay->settings, &collector);
	if (err)
		return err;
	table_for_each(const struct id_entry, entry, &collector_sampler(collector)->ids)
		if (entry->origin.event == 0)
			replay->id = entry->key;
	replay->written = replay->overflowed = 0;
	collector_replace_rings(collector, &replay->rings);
	err = collector_start(collector, folder);
	for (; !err && *stages && collector_totals(collector).samples == replay->written; stages++)
		err = play_stage(replay, collector, *stages);
	return err;
}

static struct error *run(struct replay *replay, char **arguments, char **command)
{
	int errnum = posix_spawnp(&replay->pid, command[0], NULL, NULL, command, environ);
	if (errnum)
		return error_os(errnum, "cannot run %s", command[0]);

	replay->settings.target = TARGET_PROCESSES;
	replay->settings.no_python = true;
	vec_push(&replay->settings.pids, replay->pid);

	struct error *err = event_vec_parse(&replay->settings.events, "cpu-clock", EVENT_SAMPLED);
	if (!err)
		err = capture(replay, MAX(strtoul(arguments[0], NULL, 10), 1UL));
	if (!err)
		err = make_rings(replay, MAX(strtoul(arguments[1], NULL, 10), 1UL));
	for (const char *threads; !err && (threads = strsep(&arguments[2], ","));) {
		replay->settings.threads = (uint32_t)strtoul(threads, NULL, 10);
		err = play(replay, arguments + 3);
	}
	return err;
}

int main(int argc, char **argv)
{
	struct replay replay = { .settings = collector_settings_default(), .wake_fd = -1 };
	int separator = 5;

	log_set_program("replay");
	while (separator < argc && !streq(argv[separator], "--"))
		separator++;
	if (separator + 1 >= argc)
		return log_error(error_usage(
			"usage: replay SAMPLES CPUS THREADS RATE:COUNT... -- COMMAND..."));
	argv[separator] = NULL;

	struct error *err = run(&replay, argv + 1, argv + separator + 1);
	if (replay.pid && kill(replay.pid, SIGKILL) == 0)
		waitpid(replay.pid, NULL, 0);
	vec_for_each(sample, &replay.samples)
		free(sample->start);
	vec_free(&replay.samples);
	ring_set_close(&replay.rings);
	closep(&replay.wake_fd);
	collector_settings_free(&replay.settings);
	return err ? log_error(err) : 0;
}
