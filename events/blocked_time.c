#include "events/blocked_time.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/base/table.h"
#include "lib/ring/record.h"
#include "lib/ring/ring.h"

/* A ring lasts for 6,000 switches, and fits in what any user may lock. */
#define RING_SIZE KIB(256)
#define READ_INTERVAL (4 * NS_PER_MS)

struct watch {
	uint64_t key; /* the kernel's id, which inherited events report too */
	int fd;
	int place; /* a thread's id or a CPU */
	bool starts_at_exec;
};

struct total {
	int key; /* the place */
	int64_t ns;
};

struct waiter {
	uint32_t key; /* the thread */
	int place;
	int64_t since;
	bool has_exited; /* so its last switch is the start of no wait */
};

struct blocked_time {
	pthread_t reader;
	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t stop;
	bool stopping;

	VEC(struct ring) rings;
	VEC(int) ring_fds;
	struct ring_merger merger;
	struct table watches, totals, waiters;
	uint64_t lost;
	struct record *decoded;
};

static void count_until(struct blocked_time *blocked, struct waiter *waiter, int64_t time)
{
	if (waiter->has_exited || time <= waiter->since)
		return;
	((struct total *)table_insert(&blocked->totals, &waiter->place, NULL))->ns +=
		time - waiter->since;
	waiter->since = time;
}

static void take_record(void *context, const struct ring *ring, const struct perf_event_header *raw)
{
	struct blocked_time *blocked = context;
	const struct record *record = blocked->decoded;
	uint64_t id = record_event_id(raw);
	const struct watch *watch = table_find(&blocked->watches, &id);

	/* The end of any wait may be among the lost. */
	if (raw->type == PERF_RECORD_LOST) {
		blocked->lost += ((const uint64_t *)raw)[2];
		table_free(&blocked->waiters);
	}
	if (!watch || !record_decode_other(raw, blocked->decoded) || (int32_t)record->tid <= 0)
		return;

	struct waiter *waiter = table_find(&blocked->waiters, &record->tid);
	if (waiter && waiter->has_exited && record->kind != RECORD_FORK &&
	    record->kind != RECORD_EXEC)
		return;
	if (waiter && record->kind == RECORD_RESUMED)
		count_until(blocked, waiter, record->time);
	if (record->kind == RECORD_BLOCKED || record->kind == RECORD_EXIT)
		*(struct waiter *)table_insert(&blocked->waiters, &record->tid, NULL) =
			(struct waiter){ record->tid, watch->place, record->time,
					 record->kind == RECORD_EXIT };
	else if (record->kind != RECORD_COMM)
		table_remove(&blocked->waiters, &record->tid);
}

static void read_rings(struct blocked_time *blocked)
{
	ring_merge(&blocked->merger, blocked->rings.items, blocked->rings.count, take_record,
		   blocked);
}

static void *keep_reading(void *context)
{
	struct blocked_time *blocked = context;

	LOCK_SCOPE(&blocked->lock);
	while (!blocked->stopping) {
		read_rings(blocked);
		wait_until(&blocked->stop, &blocked->lock,
			   clock_ns(CLOCK_MONOTONIC) + READ_INTERVAL);
	}
	return NULL;
}

struct blocked_time *blocked_time_create(void)
{
	struct blocked_time *blocked = xmalloc(sizeof(*blocked));

	*blocked = (struct blocked_time){ .lock = PTHREAD_MUTEX_INITIALIZER,
					  .stop = PTHREAD_COND_INITIALIZER,
					  .watches = TABLE_OF(struct watch),
					  .totals = TABLE_OF(struct total),
					  .waiters = TABLE_OF(struct waiter),
					  .decoded = xmalloc(RECORD_LARGEST) };

	struct error *err = thread_start("sonde-switches", keep_reading, blocked, &blocked->reader);
	if (!err)
		return blocked;
	free(blocked->decoded);
	free(blocked);
	error_free(err);
	errno = EAGAIN;
	return NULL;
}

void blocked_time_destroy(struct blocked_time *blocked)
{
	if (!blocked)
		return;
	pthread_mutex_lock(&blocked->lock);
	blocked->stopping = true;
	pthread_cond_signal(&blocked->stop);
	pthread_mutex_unlock(&blocked->lock);
	pthread_join(blocked->reader, NULL);
	table_for_each(struct watch, watch, &blocked->watches)
		closep(&watch->fd);
	vec_for_each(ring, &blocked->rings)
		ring_unmap(ring);
	vec_for_each(fd, &blocked->ring_fds)
		closep(fd);
	vec_free(&blocked->rings);
	vec_free(&blocked->ring_fds);
	ring_merger_free(&blocked->merger);
	table_free(&blocked->watches);
	table_free(&blocked->totals);
	table_free(&blocked->waiters);
	free(blocked->decoded);
	free(blocked);
}

/* An idle event of this process holds each CPU's ring.  -1 and errno on failure. */
static int ring_fd_of(struct blocked_time *blocked, int cpu)
{
	struct perf_event_attr attr = record_dummy_event();
	struct ring ring = { .cpu = cpu };

	for (size_t i = 0; i < blocked->rings.count; i++)
		if (blocked->rings.items[i].cpu == cpu)
			return blocked->ring_fds.items[i];

	_cleanup_close_ int fd = event_open(&attr, 0, cpu, 0);
	if (fd < 0 || !ring_map(&ring, fd, RING_SIZE))
		return -1;
	vec_push(&blocked->rings, ring);
	vec_push(&blocked->ring_fds, fd);
	return take_fd(&fd);
}

static bool watch_on_cpu(struct blocked_time *blocked, const struct perf_event_attr *like,
			 pid_t tid, int cpu)
{
	struct perf_event_attr attr = record_dummy_event();
	int ring_fd = ring_fd_of(blocked, cpu);
	uint64_t id;

	attr.context_switch = attr.task = attr.comm = attr.comm_exec = true;
	attr.inherit = like->inherit;
	attr.enable_on_exec = like->enable_on_exec;

	_cleanup_close_ int fd = ring_fd < 0 ? -1 : event_open(&attr, tid, cpu, 0);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) != 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
		return false;
	*(struct watch *)table_insert(&blocked->watches, &id, NULL) =
		(struct watch){ id, take_fd(&fd), tid < 0 ? cpu : tid, attr.enable_on_exec };
	return true;
}

bool blocked_time_watch(struct blocked_time *blocked, const struct perf_event_attr *attr, pid_t tid,
			int cpu)
{
	struct cpuset online = { 0 };

	LOCK_SCOPE(&blocked->lock);
	if (tid < 0)
		return watch_on_cpu(blocked, attr, tid, cpu);
	error_free(cpuset_of_system("online", &online));
	cpuset_for_each(each, &online) {
		if (!watch_on_cpu(blocked, attr, tid, each))
			return false;
	}
	errno = ENODEV;
	return cpuset_count(&online) > 0;
}

void blocked_time_start(struct blocked_time *blocked)
{
	LOCK_SCOPE(&blocked->lock);
	table_for_each(struct watch, watch, &blocked->watches)
		if (!watch->starts_at_exec)
			ioctl(watch->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void blocked_time_settle(struct blocked_time *blocked)
{
	LOCK_SCOPE(&blocked->lock);
	int64_t now = ring_clock_ns();

	read_rings(blocked);
	table_for_each(struct waiter, waiter, &blocked->waiters)
		count_until(blocked, waiter, now);
	if (blocked->lost)
		log_warning("off-cpu is too low: %" PRIu64 " records of context switches were lost",
			    blocked->lost);
	blocked->lost = 0;
}

uint64_t blocked_time_total(struct blocked_time *blocked, pid_t tid, int cpu)
{
	int place = tid < 0 ? cpu : tid;

	LOCK_SCOPE(&blocked->lock);
	const struct total *total = table_find(&blocked->totals, &place);
	return total ? (uint64_t)total->ns / 1000 : 0;
}
