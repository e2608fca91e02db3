#include "daemon/drain.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "daemon/attrs.h"
#include "daemon/stack_copier.h"
#include "daemon/switches.h"
#include "lib/base/lock.h"

/* Between two wake-ups for records about processes, which come in bursts. */
#define PROCESS_PAUSE (4 * NS_PER_MS)
/* The most that drained samples wait for their chunk to fill. */
#define HAND_OVER_DELAY (30 * NS_PER_MS)
/* With many CPUs some ring always has news, so passes are this far apart, unless hits can burst. */
#define SHORTEST_ROUND NS_PER_MS
#define SHORTENED_STACK KIB(4)

enum {
	/* Backlogs, in chunks. */
	SEND_SMALL_BELOW = 8,
	SHORTEN_FROM = QUEUE_CHUNKS * 3 / 4,
	DROP_WAIT_STACKS_FROM = QUEUE_CHUNKS * 7 / 8,
	DROP_FROM = QUEUE_CHUNKS - 8,

	/* Reading a counter interrupts its CPU, so where there are many it is done less often. */
	COUNTERS_READ_PER_TICK = 512,
	MANY_CPUS = 32,
	NICENESS = -10,
	RECENT_STACKS = 16,
	/* Ticks without a record, by which the worker closes its unmapped files, and all files. */
	FIRST_TIDYING = 5,
	LAST_TIDYING = 12,
};

/* The places in the poll list that come before the rings. */
enum {
	WAKE_PLACE,
	HOTPLUG_PLACE,
	FIRST_RING_PLACE,
};

/* The latest stack of some thread that went into the queue in full. */
struct recent_stack {
	uint64_t chunk;
	const char *end;
	size_t size;
};

struct drain {
	struct drain_parts parts;
	pthread_t thread;
	int wake_fd;

	/* Shared with the caller. */
	uint64_t flush_wanted;
	bool finishing, stopping;

	struct ring_merger merger;
	struct stack_copier *copier; /* NULL with one thread */
	struct switches switches;
	struct pollfd *polled;
	uint64_t samples_sent, samples_at_tick, flush_sent, ticks, quiet_ticks, skipped_ticks,
		exits;
	uint64_t *taken; /* the samples of each event; NULL once the last have been */
	int64_t next_tick, handed_over, listen_from, settled;
	struct recent_stack recent_stacks[RECENT_STACKS];
	bool store_is_full;
	bool has_gap;	  /* that the worker has not been told of */
	bool has_urgency; /* the unsent chunk has a record about a process */
};

static void add_own_record(struct drain *drain, struct record *record, enum record_kind kind,
			   size_t size)
{
	*record = (struct record){ kind, (uint32_t)size, ring_clock_ns(), 0, 0 };
	queue_add(drain->parts.queue, record);
}

/* Room for a record, after any notice of a gap that is due; or NULL. */
static struct record *next_room(struct drain *drain)
{
	struct record *room = queue_room(drain->parts.queue);

	if (room && drain->switches.has_gap) {
		add_own_record(drain, room, RECORD_SWITCH_GAP, sizeof(*room));
		drain->switches.has_gap = false;
		room = queue_room(drain->parts.queue);
	}
	if (!room || !drain->has_gap)
		return room;
	add_own_record(drain, room, RECORD_GAP, sizeof(*room));
	drain->has_gap = false;
	return queue_room(drain->parts.queue);
}

static void share_stack(struct drain *drain, struct sample_record *hit)
{
	struct recent_stack *recent = &drain->recent_stacks[hit->head.tid % RECENT_STACKS];
	uint64_t chunk = drain->parts.queue->chunks_sent;

	if (recent->chunk != chunk || !record_share_stack(hit, recent->end, recent->size))
		*recent = (struct recent_stack){ chunk, (char *)hit + hit->head.size,
						 hit->stack_size };
}

/* A hit whose note is dropped shows that by what it lacks, so the note is no loss of its own. */
static void take_note(struct drain *drain, const struct perf_event_header *raw,
		      struct record_origin origin)
{
	static const enum record_kind kinds[] = { [ENCODING_CALLS] = RECORD_CALL,
						  [ENCODING_VALUES] = RECORD_VALUE,
						  [ENCODING_PYTHON] = RECORD_PYTHON,
						  [ENCODING_WAKINGS] = RECORD_WAKING };
	struct sample_layout layout = attrs_note_layout(origin.role);
	bool wanted = queue_backlog(drain->parts.queue) <
		      (origin.role == ENCODING_WAKINGS ? SHORTEN_FROM : DROP_FROM);
	struct sample_record *note = wanted ? (struct sample_record *)next_room(drain) : NULL;

	if (!note || !record_decode_sample(raw, &layout, SIZE_MAX, note))
		return;
	note->head.kind = kinds[origin.role];
	note->event = (uint32_t)origin.event;
	queue_add(drain->parts.queue, &note->head);
}

static bool decode_sample(struct drain *drain, const struct perf_event_header *raw, int event,
			  size_t most_stack, struct sample_record *ret)
{
	const struct sample_layout *layout = &drain->parts.sampler->layouts[event];

	if (drain->copier)
		return stack_copier_decode(drain->copier, raw, layout, most_stack, ret);
	return record_decode_sample(raw, layout, most_stack, ret);
}

static void take_sample(struct drain *drain, int cpu, const struct perf_event_header *raw,
			int event)
{
	const struct drain_parts *parts = &drain->parts;
	size_t backlog = queue_backlog(parts->queue);
	bool wanted = event >= 0 && backlog < DROP_FROM && !drain->store_is_full;
	struct sample_record *sample = wanted ? (struct sample_record *)next_room(drain) : NULL;

	if (event >= 0 && drain->taken)
		drain->taken[event]++;
	if (!sample ||
	    !decode_sample(drain, raw, event, backlog < SHORTEN_FROM ? SIZE_MAX : SHORTENED_STACK,
			   sample)) {
		ledger_add_loss(parts->ledger, event, cpu,
				drain->store_is_full ? LOSS_STORE_FAILED : LOSS_QUEUE_FULL, 1);
		return;
	}
	sample->event = (uint32_t)event;
	sample->cpu = (uint32_t)cpu;
	if (sample->data_size)
		share_stack(drain, sample);
	queue_add(parts->queue, &sample->head);
	drain->samples_sent++;
}

static void take_process_record(struct drain *drain, int cpu, const struct perf_event_header *raw)
{
	struct record *record = next_room(drain);

	drain->exits += raw->type == PERF_RECORD_EXIT;
	if (!record) {
		ledger_add_loss(drain->parts.ledger, LEDGER_UNKNOWN, cpu, LOSS_PROCESS_RECORDS, 1);
		drain->has_gap = true;
	} else if (record_decode_other(raw, record)) {
		queue_add(drain->parts.queue, record);
		drain->has_urgency = true;
	}
}

static void take_switch(struct drain *drain, const struct ring *ring,
			const struct perf_event_header *raw)
{
	size_t backlog = queue_backlog(drain->parts.queue);
	size_t most_stack = backlog < SHORTEN_FROM ? SIZE_MAX : SHORTENED_STACK;
	const struct record *record = switches_take(
		&drain->switches, ring, raw, backlog < DROP_WAIT_STACKS_FROM ? most_stack : 0);
	if (!record)
		return;

	struct record *room =
		backlog < DROP_FROM && !drain->store_is_full ? next_room(drain) : NULL;
	if (!room) {
		switches_drop(&drain->switches, ring->cpu);
		return;
	}
	queue_add(drain->parts.queue, memcpy(room, record, record->size));
	drain->samples_sent += record->kind == RECORD_WAIT;
}

/* A clock samples idle CPUs too.  At a low rate, that alone is not worth a commit every time. */
static bool can_wait(const struct sampler *sampler, const struct perf_event_header *raw)
{
	return sampler->settings->holds_idle_samples && !sampler->probes &&
	       record_is_idle_sample(raw);
}

static void take_record(void *context, const struct ring *ring, const struct perf_event_header *raw)
{
	struct drain *drain = context;
	const struct sampler *sampler = drain->parts.sampler;
	enum ring_use use = ring_set_use_of(drain->parts.rings, ring);
	bool about_processes = use == RING_FOR_PROCESSES;
	const uint64_t *words = (const uint64_t *)(raw + 1);
	struct ledger *ledger = drain->parts.ledger;
	struct record_origin origin = sampler_origin_of(sampler, raw);

	if (!can_wait(sampler, raw))
		drain->quiet_ticks = drain->skipped_ticks = 0;
	if ((use == RING_FOR_WAITS || use == RING_FOR_SWITCHES) &&
	    (raw->type != PERF_RECORD_SAMPLE || origin.role == ENCODING_SAMPLES)) {
		take_switch(drain, ring, raw);
		return;
	}
	switch (raw->type) {
	case PERF_RECORD_SAMPLE:
		if (origin.role == ENCODING_SAMPLES)
			take_sample(drain, ring->cpu, raw, origin.event);
		else
			take_note(drain, raw, origin);
		break;
	case PERF_RECORD_LOST:
		drain->has_gap |= about_processes;
		if (!sampler->counts_losses)
			ledger_add_loss(ledger, LEDGER_UNKNOWN, ring->cpu,
					about_processes ? LOSS_PROCESS_RECORDS : LOSS_RING_FULL,
					words[1]);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		ledger_add_loss(ledger, origin.event, ring->cpu, LOSS_HARDWARE, words[0]);
		break;
	case PERF_RECORD_THROTTLE:
		ledger_add_loss(ledger, origin.event, ring->cpu, LOSS_THROTTLED, 1);
		break;
	default:
		if (about_processes)
			take_process_record(drain, ring->cpu, raw);
	}
}

static void hand_over(struct drain *drain, int64_t now)
{
	queue_send(drain->parts.queue);
	drain->handed_over = now;
	drain->has_urgency = false;
}

/* Threads that are blocked gain time without a record. */
static bool worker_may_sleep(struct drain *drain, uint64_t flush)
{
	const struct drain_parts *parts = &drain->parts;
	uint64_t quiet = ++drain->quiet_ticks;
	bool is_due = quiet == 1 || quiet == FIRST_TIDYING || quiet == LAST_TIDYING ||
		      (quiet % LAST_TIDYING == 0 && drain->samples_sent != drain->samples_at_tick);

	return !is_due && flush == drain->flush_sent && !drain->has_gap && !drain->store_is_full &&
	       !parts->rings->sizes[RING_FOR_WAITS] &&
	       committer_has_tried(parts->committer, flush) && !ledger_has_losses(parts->ledger);
}

/* With a full queue, the tick is tried again shortly. */
static void tick(struct drain *drain, uint64_t flush, int64_t now)
{
	const struct drain_parts *parts = &drain->parts;
	uint64_t every = sampler_count(parts->sampler) / COUNTERS_READ_PER_TICK + 1;

	supervisor_watch(parts->supervisor, queue_backlog(parts->queue));
	drain->next_tick = now + 5 * PROCESS_PAUSE;
	if (!queue_room(parts->queue))
		return;
	if (flush != drain->flush_sent || drain->ticks++ % every == 0) {
		drain->has_gap |= sampler_follow_cpus(parts->sampler, parts->ledger);
		drain->has_gap |= sampler_read(parts->sampler, parts->ledger);
		if (!parts->sampler->enabled && drain->taken) {
			sampler_find_unsampled(parts->sampler, drain->taken, drain->exits,
					       parts->ledger);
			free(take_ptr(drain->taken));
		}
	}
	if (worker_may_sleep(drain, flush)) {
		drain->skipped_ticks += drain->quiet_ticks < LAST_TIDYING;
		drain->next_tick = now + parts->sampler->settings->commit_interval;
		return;
	}

	struct tick_record *record = (struct tick_record *)next_room(drain);
	if (!record)
		return;
	record->samples_sent = drain->samples_at_tick = drain->samples_sent;
	record->flush = flush;
	record->settled = drain->settled;
	record->skipped = drain->skipped_ticks;
	drain->skipped_ticks = 0;
	/* A flush stays forced until it is stored, since the worker that gets it may die. */
	record->forced =
		!committer_has_tried(parts->committer, flush) || ledger_has_losses(parts->ledger);
	add_own_record(drain, &record->head, RECORD_TICK, sizeof(*record));
	hand_over(drain, now);
	drain->flush_sent = flush;
	drain->store_is_full = committer_is_full(parts->committer);
	drain->next_tick = now + parts->sampler->settings->commit_interval;
}

static void wait_for_work(struct drain *drain)
{
	const struct sampler *sampler = drain->parts.sampler;
	size_t cpu_count = drain->parts.rings->cpu_count;
	int64_t now = clock_ns(CLOCK_MONOTONIC), deadline = drain->next_tick;
	bool listening = now >= drain->listen_from;
	eventfd_t ignored;

	if (!listening)
		deadline = MIN(deadline, drain->listen_from);
	else if (drain->has_urgency)
		deadline = MIN(deadline, now + PROCESS_PAUSE);
	drain->polled[WAKE_PLACE] = (struct pollfd){ drain->wake_fd, POLLIN, 0 };
	drain->polled[HOTPLUG_PLACE] = (struct pollfd){ sampler->hotplug_fd, POLLIN, 0 };
	memcpy(drain->polled + FIRST_RING_PLACE, drain->parts.rings->owners,
	       RING_USES * cpu_count * sizeof(*drain->polled));
	poll(drain->polled,
	     FIRST_RING_PLACE + (listening ? RING_USES : RING_FOR_PROCESSES) * cpu_count,
	     ms_until(deadline));
	if (drain->polled[WAKE_PLACE].revents)
		eventfd_read(drain->wake_fd, &ignored);
}

static void let_samples_gather(const struct drain *drain)
{
	const struct sampler *sampler = drain->parts.sampler;
	int64_t left = drain->settled + SHORTEST_ROUND - ring_clock_ns();

	if (drain->parts.rings->cpu_count >= MANY_CPUS && !sampler->probes &&
	    !sampler->rings.sizes[RING_FOR_WAITS] && left > 0)
		nanosleep(&(struct timespec){ .tv_nsec = left }, NULL);
}

static void *run(void *context)
{
	struct drain *drain = context;
	struct sampler *sampler = drain->parts.sampler;

	/* Where it is allowed.  On a busy machine, being late means losing samples. */
	setpriority(PRIO_PROCESS, (id_t)gettid(), MIN(NICENESS, getpriority(PRIO_PROCESS, 0)));
	/* Hits can fill a ring in less than the time that the scheduler gives a busy thread. */
	if (sampler->probes)
		pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	/* Here, so that its threads have that priority too. */
	if (drain->parts.threads > 1)
		drain->copier = stack_copier_create(drain->parts.rings, drain->parts.queue,
						    drain->parts.threads);
	while (!__atomic_load_n(&drain->stopping, __ATOMIC_ACQUIRE)) {
		uint64_t flush = __atomic_load_n(&drain->flush_wanted, __ATOMIC_ACQUIRE);
		bool had_urgency = drain->has_urgency;

		if (sampler->enabled)
			drain->settled = ring_clock_ns();
		if (sampler->enabled && __atomic_load_n(&drain->finishing, __ATOMIC_ACQUIRE))
			sampler_disable(sampler);
		if (drain->polled[HOTPLUG_PLACE].revents)
			drain->has_gap |= sampler_follow_cpus(sampler, drain->parts.ledger);
		if (drain->copier)
			stack_copier_merge(drain->copier, &drain->merger, take_record, drain);
		else
			ring_merge(&drain->merger, drain->parts.rings->rings,
				   RING_USES * drain->parts.rings->cpu_count, take_record, drain);

		int64_t now = clock_ns(CLOCK_MONOTONIC);
		if (drain->has_urgency && (!had_urgency || now >= drain->listen_from))
			drain->listen_from = now + PROCESS_PAUSE;
		if (now >= drain->next_tick || flush != drain->flush_sent)
			tick(drain, flush, now);
		else if ((drain->has_urgency || now - drain->handed_over >= HAND_OVER_DELAY) &&
			 queue_backlog(drain->parts.queue) < SEND_SMALL_BELOW)
			hand_over(drain, now);
		queue_announce(drain->parts.queue);
		let_samples_gather(drain);
		wait_for_work(drain);
	}
	return NULL;
}

static void destroy(struct drain *drain)
{
	closep(&drain->wake_fd);
	stack_copier_destroy(drain->copier);
	ring_merger_free(&drain->merger);
	switches_free(&drain->switches);
	free(drain->polled);
	free(drain->taken);
	free(drain);
}

struct error *drain_start(const struct drain_parts *parts, struct drain **ret)
{
	struct drain *drain = xcalloc(1, sizeof(*drain));
	struct error *err = NULL;

	drain->parts = *parts;
	switches_init(&drain->switches, parts->sampler, parts->ledger);
	drain->polled = xcalloc(FIRST_RING_PLACE + RING_USES * parts->rings->cpu_count,
				sizeof(*drain->polled));
	drain->taken = xcalloc(parts->sampler->settings->events.count, sizeof(*drain->taken));
	drain->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (drain->wake_fd < 0)
		err = error_os(errno, "cannot make an eventfd");
	if (!err) {
		sampler_enable(parts->sampler);
		err = thread_start("sonde-drain", run, drain, &drain->thread);
	}
	if (err)
		destroy(drain);
	else
		*ret = drain;
	return err;
}

void drain_stop(struct drain *drain)
{
	if (!drain)
		return;
	__atomic_store_n(&drain->stopping, true, __ATOMIC_RELEASE);
	eventfd_write(drain->wake_fd, 1);
	pthread_join(drain->thread, NULL);
	destroy(drain);
}

uint64_t drain_flush(struct drain *drain, bool last)
{
	if (last)
		__atomic_store_n(&drain->finishing, true, __ATOMIC_RELEASE);

	uint64_t flush = __atomic_add_fetch(&drain->flush_wanted, 1, __ATOMIC_RELEASE);
	eventfd_write(drain->wake_fd, 1);
	return flush;
}
