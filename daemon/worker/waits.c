#include "daemon/worker/waits.h"

enum {
	NS_PER_US = 1000
};

struct wait {
	uint32_t key; /* the thread */
	uint32_t pid;
	struct wait_row row; /* whose count is 0 once the wait is in a slice */
	int64_t began, counted_until;
	int64_t woken; /* 0 until then */
	int64_t found; /* when it was seen blocked; a thread that ran before that had another stack
			*/
	bool is_cut;
	bool is_doubtful; /* its end may have been lost, so only seeing it gets the rest counted */
};

void waits_init(struct waits *waits, struct tally *tally, struct commit_header *totals,
		const struct worker_setup *setup)
{
	*waits = (struct waits){ .tally = tally,
				 .totals = totals,
				 .event = setup->wait_event,
				 .open = TABLE_OF(struct wait) };
}

void waits_free(struct waits *waits)
{
	table_free(&waits->open);
	free(take_ptr(waits->trimmed));
}

static bool is_in_scheduler(struct kernel_code *kernel, const struct sample_record *sample)
{
	const char *name = kernel_code_name(kernel, sample->ip) ?: "";

	name += strspn(name, "_");
	if (sample->head.kind != RECORD_WAKING)
		return skip_prefix(name, "schedule") || skip_prefix(name, "perf_");
	/* sonde's own program has no name here. */
	return !*name || skip_prefix(name, "bpf_") || skip_prefix(name, "traceiter_") ||
	       strstr(name, "wake_up") || ends_with(name, "wake_function");
}

struct sample_record *waits_trim(struct waits *waits, struct kernel_code *kernel,
				 const struct sample_record *sample)
{
	waits->trimmed = waits->trimmed ?: xmalloc(RECORD_LARGEST);

	struct sample_record *copy = memcpy(waits->trimmed, sample, sample->head.size);
	if (!sample->chain_length || sample->words[0] != PERF_CONTEXT_KERNEL)
		return copy;
	/* The mark is followed by the sampled address, and then by addresses to return to. */
	for (size_t i = 2; i < copy->chain_length && copy->words[i] < PERF_CONTEXT_MAX &&
			   is_in_scheduler(kernel, copy);
	     i++) {
		copy->ip = copy->words[i] - 1;
		copy->words[i] = 0;
	}
	return copy;
}

void waits_begin(struct waits *waits, const struct record *record, int64_t time,
		 const struct count_row *count, struct wait_lock lock, bool is_cut)
{
	*(struct wait *)table_insert(&waits->open, &record->tid, NULL) = (struct wait){
		.key = record->tid,
		.pid = record->pid,
		.row = { .event = waits->event,
			 .thread = count->thread,
			 .cpu = count->cpu,
			 .cgroup = count->cgroup,
			 .stack = count->stack,
			 .early = waits->found_since != 0,
			 .lock_image = lock.image,
			 .lock = lock.address,
			 .count = count->count },
		.began = waits->found_since ?: time,
		.counted_until = waits->found_since ?: time,
		.found = time,
		.is_cut = is_cut,
	};
}

void waits_preempt(struct waits *waits, const struct record *record, int64_t time, uint32_t thread)
{
	waits_begin(waits, record, time, &(struct count_row){ .thread = thread, .cpu = UINT32_MAX },
		    (struct wait_lock){ 0 }, false);
	((struct wait *)table_find(&waits->open, &record->tid))->woken = time;
}

struct wait_row *waits_wake(struct waits *waits, const struct sample_record *waking, int64_t time)
{
	uint32_t tid;

	if (waking->data_size < sizeof(tid))
		return NULL;
	memcpy(&tid, sample_data(waking), sizeof(tid));

	struct wait *wait = table_find(&waits->open, &tid);
	if (!wait || wait->woken)
		return NULL;
	wait->woken = MAX(time, wait->counted_until);
	return &wait->row;
}

/* Rounding the ends, not the lengths, keeps the sum of many short waits true. */
static uint64_t microseconds(int64_t start, int64_t end)
{
	return (uint64_t)(end / NS_PER_US - start / NS_PER_US);
}

static void count_wait(struct waits *waits, struct wait *wait, int64_t until)
{
	struct tally *tally = waits->tally;

	while (wait->counted_until < until) {
		int64_t start = wait->counted_until;
		int64_t slice = MAX(start - tally->started, 0) / tally->slice_length;
		int64_t end = MIN(until, tally->started + (slice + 1) * tally->slice_length);
		struct wait_row part = wait->row;
		uint64_t weight = microseconds(start, end);

		wait->counted_until = end;
		if (!weight)
			continue;
		part.queued = wait->woken && wait->woken < end
				      ? microseconds(MAX(start, wait->woken), end)
				      : 0;
		part.blocked = weight - part.queued;
		part.waker = part.waker_stack = 0;
		tally_wait(tally, start, &part);
		if (part.stack)
			tally_count(tally, start,
				    &(struct count_row){ 0, part.event, part.thread, part.cpu,
							 part.cgroup, part.stack, part.count,
							 weight });
		waits->totals->samples_counted += part.count;
		waits->totals->stacks_cut += part.count && wait->is_cut;
		wait->row.count = 0;
	}
}

static void end_wait(struct waits *waits, struct wait *wait, int64_t time)
{
	count_wait(waits, wait, time);
	if (!wait->row.stack || wait->row.count)
		return;
	wait->row.ended = 1;
	wait->row.woken = wait->woken ? microseconds(wait->began, wait->woken) : 0;
	tally_wait(waits->tally, time, &wait->row);
}

bool waits_apply(struct waits *waits, const struct record *record, int64_t time)
{
	struct wait *wait;

	switch (record->kind) {
	case RECORD_SWITCH_GAP:
		table_for_each(struct wait, each, &waits->open)
			each->is_doubtful = true;
		return true;
	case RECORD_RESUMED:
		wait = table_find(&waits->open, &record->tid);
		if (wait && time >= wait->found)
			end_wait(waits, wait, time);
		table_remove(&waits->open, &record->tid);
		return true;
	/* After these, a wait that is still open is one whose end was lost, or a dead thread's. */
	case RECORD_PREEMPTED:
	case RECORD_WAIT:
	case RECORD_FORK:
		table_remove(&waits->open, &record->tid);
		return false;
	default:
		return false;
	}
}

void waits_count_until(struct waits *waits, const struct tasks *tasks, int64_t time)
{
	for (size_t i = waits->open.count; i--;) {
		struct wait *wait = table_at(&waits->open, i);
		uint32_t tid = wait->key;
		const struct thread *thread = tasks_find(tasks, wait->pid, tid);

		/* To an event on a whole CPU, a thread's last switch looks like any wait. */
		if (!thread || thread->exited)
			table_remove(&waits->open, &tid);
		else if (!wait->is_doubtful && time >= wait->found)
			count_wait(waits, wait, time);
	}
}
