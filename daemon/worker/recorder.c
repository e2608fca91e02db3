#include "daemon/worker/recorder.h"

#include "daemon/message.h"
#include "daemon/worker/stack_builder.h"
#include "daemon/worker/waits.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"

#define SWEEP_INTERVAL (900 * NS_PER_MS)

enum {
	MOST_DEFERRED = 1024,
	PREFETCH_DISTANCE = 2, /* in records */
};

/* Samples that the kernel gives no thread for. */
enum stranger {
	STRANGER_IDLE,
	STRANGER_EXITED,
	STRANGER_OUTSIDE,
	STRANGER_KINDS,
};

struct cgroup_entry {
	uint64_t key; /* the kernel's id */
	uint32_t row;
};

struct recorder {
	struct host *host;
	volatile struct file_key *suspect;
	uint32_t first_event;
	int64_t clock_offset; /* from the rings' clock to Unix time */
	string_vec filter;

	struct tally tally;
	struct files *files;
	struct processes processes;
	struct kernel_code *kernel;
	struct lookahead *lookahead; /* NULL with one thread */
	struct waits waits;
	struct probe_hits hits;
	struct stack_builder stacks;
	struct table cgroups;
	struct process no_process;
	struct thread strangers[STRANGER_KINDS];

	bool scanned;
	int64_t swept;
	struct commit_header totals;
	int batch_fd;
	VEC(struct sample_record *) deferred; /* taken in an exec, before the program is known */

	/* The sample in hand. */
	struct thread *thread;
	const struct walked_stack *walked; /* or NULL */
	uint64_t room[RECORD_LARGEST / sizeof(uint64_t)];
};

struct recorder *recorder_create(struct host *host, const struct worker_setup *setup,
				 volatile struct file_key *suspect)
{
	static const char *const stranger_names[] = { "swapper", "[exited]", "[outside]" };
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));
	const char *path = setup->images;

	recorder->host = host;
	recorder->batch_fd = -1;
	recorder->suspect = suspect;
	recorder->first_event = setup->first_event;
	recorder->clock_offset = setup->started - setup->monotonic;
	for (uint32_t i = 0; i < setup->image_count; i++, path += strlen(path) + 1)
		vec_push(&recorder->filter, xstrdup(path));
	tally_init(&recorder->tally, setup);
	recorder->files = files_create(host, &recorder->tally, &recorder->filter, suspect);
	processes_init(&recorder->processes, host, &recorder->tally, recorder->files,
		       setup->image_count);
	recorder->kernel = kernel_code_create(host, &recorder->tally);
	if (setup->threads > 1)
		recorder->lookahead =
			lookahead_create(&recorder->processes, setup->max_depth, setup->threads);
	waits_init(&recorder->waits, &recorder->tally, &recorder->totals, setup);
	probe_hits_init(&recorder->hits, setup);
	recorder->stacks = (struct stack_builder){ .tally = &recorder->tally,
						   .processes = &recorder->processes,
						   .kernel = recorder->kernel,
						   .hits = &recorder->hits,
						   .max_depth = setup->max_depth };
	recorder->cgroups = TABLE_OF(struct cgroup_entry);
	for (size_t i = 0; i < STRANGER_KINDS; i++) {
		recorder->strangers[i].process = &recorder->no_process;
		tasks_rename(&recorder->strangers[i], stranger_names[i]);
	}
	return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
	vec_for_each(sample, &recorder->deferred)
		free(*sample);
	vec_free(&recorder->deferred);
	closep(&recorder->batch_fd);
	stack_builder_free(&recorder->stacks);
	table_free(&recorder->cgroups);
	probe_hits_free(&recorder->hits);
	lookahead_destroy(recorder->lookahead);
	waits_free(&recorder->waits);
	kernel_code_destroy(recorder->kernel);
	processes_free(&recorder->processes);
	files_destroy(recorder->files);
	tally_free(&recorder->tally);
	string_vec_free(&recorder->filter);
	free(recorder);
}

static uint32_t cgroup_row(struct recorder *recorder, const struct sample_record *sample)
{
	bool added = false;
	struct cgroup_entry *entry =
		sample->cgroup ? table_insert(&recorder->cgroups, &sample->cgroup, &added) : NULL;

	if (added) {
		struct host_request request = { .question = HOST_CGROUP,
						.tid = sample->head.tid,
						.inode = sample->cgroup };
		_cleanup_close_ int fd = recorder->host->ask(recorder->host, &request, -1);
		_cleanup_free_ char *path = NULL;

		if (fd >= 0)
			error_free(file_read_fd(fd, PATH_MAX, &path, NULL));
		if (path)
			entry->row = batch_add(&recorder->tally.batch, STORE_CGROUPS,
					       &(struct cgroup_row){ path });
	}
	return entry ? entry->row : 0;
}

static struct thread *thread_of(struct recorder *recorder, const struct sample_record *sample)
{
	int32_t pid = (int32_t)sample->head.pid, tid = (int32_t)sample->head.tid;

	if (pid > 0)
		return processes_thread(&recorder->processes, (uint32_t)pid,
					(uint32_t)(tid > 0 ? tid : pid));
	if (pid < 0)
		return &recorder->strangers[STRANGER_EXITED];
	/* The idle task has the id 0, and so has every thread of another pid namespace. */
	if (sample->mode == SAMPLE_IN_USER || sample->register_count)
		return &recorder->strangers[STRANGER_OUTSIDE];
	return &recorder->strangers[STRANGER_IDLE];
}

/* --image takes in a program's every sample, and those that are in a library's own code. */
static bool is_wanted(const struct recorder *recorder, const struct sample_record *sample)
{
	const struct process *process = recorder->thread->process;

	if (processes_selects(&recorder->processes, process))
		return true;

	const struct mapping *mapping = addrspace_find(&process->space, sample->ip);
	return sample->mode == SAMPLE_IN_USER && mapping && mapping->owner &&
	       code_file_is_listed(mapping->owner);
}

static uint32_t program_image(struct recorder *recorder, const struct sample_record *sample)
{
	const struct process *process = recorder->thread->process;

	if (process->program)
		return code_file_image(process->program);
	if (sample->mode == SAMPLE_IN_KERNEL && !process->in_exec && !process->space.mappings.count)
		return kernel_code_image(recorder->kernel);
	return 0;
}

static void count_sample(struct recorder *recorder, const struct sample_record *sample)
{
	int64_t time = sample->head.time + recorder->clock_offset;

	if (!is_wanted(recorder, sample))
		return;
	files_look_through(recorder->files, recorder->thread);

	enum stack_end end;
	struct count_row count = {
		.event = recorder->first_event + sample->event,
		.cpu = sample->cpu,
		.stack = stack_builder_row(&recorder->stacks, recorder->thread, sample, time,
					   recorder->walked, &end),
		.count = 1,
		.weight = sample->period,
	};
	const char *arguments =
		probe_hits_plan(&recorder->hits, sample)
			? probe_hits_arguments(&recorder->hits, sample, &count.weight)
			: NULL;
	count.cgroup = cgroup_row(recorder, sample);
	count.thread = processes_thread_row(&recorder->processes, recorder->thread,
					    program_image(recorder, sample));
	if (sample->head.kind == RECORD_WAIT) {
		waits_begin(&recorder->waits, &sample->head, time, &count,
			    wait_lock_of(recorder->kernel, recorder->thread->process, sample),
			    stack_end_is_cut(end));
		return;
	}
	tally_count(&recorder->tally, time, &count);
	if (arguments)
		batch_add(&recorder->tally.batch, STORE_HITS,
			  &(struct hit_row){ time, count.event, count.thread, count.cpu,
					     count.cgroup, count.stack, arguments });
	recorder->totals.samples_counted++;
	recorder->totals.stacks_cut += stack_end_is_cut(end);
}

static bool awaits_program(const struct process *process)
{
	return process->in_exec && !process->program;
}

static void take_sample(struct recorder *recorder, const struct sample_record *sample)
{
	recorder->totals.samples_seen++;
	recorder->thread = thread_of(recorder, sample);
	if (sample->mode == SAMPLE_IN_USER)
		recorder->thread->process->in_exec = false;
	/* A wait cannot be put off, since its end would then come first. */
	if (sample->head.kind == RECORD_WAIT)
		count_sample(recorder, waits_trim(&recorder->waits, recorder->kernel, sample));
	else if (awaits_program(recorder->thread->process) &&
		 recorder->deferred.count < MOST_DEFERRED)
		vec_push(&recorder->deferred, xmemdup0(sample, sample->head.size));
	else
		count_sample(recorder, sample);
}

/* After a tail call from another such function, the address is the trampoline's already. */
static void take_call(struct recorder *recorder, const struct sample_record *note)
{
	uint64_t caller_sp = 0, address = unwind_call_at_entry(note, &caller_sp);
	const struct mapping *mapping =
		addrspace_find(&thread_of(recorder, note)->process->space, address);

	if (mapping && mapping->owner)
		probe_hits_note_call(&recorder->hits, note->head.tid, caller_sp, address);
}

/* NULL unless the record's thread is known and recorded. */
static struct thread *recorded_thread(struct recorder *recorder, const struct record *record)
{
	const struct thread *thread =
		tasks_find(&recorder->processes.tasks, record->pid, record->tid);

	if (!thread || !processes_selects(&recorder->processes, thread->process))
		return NULL;
	return processes_thread(&recorder->processes, record->pid, record->tid);
}

static uint32_t thread_row(struct recorder *recorder, const struct sample_record *sample)
{
	files_look_through(recorder->files, recorder->thread);
	return processes_thread_row(&recorder->processes, recorder->thread,
				    program_image(recorder, sample));
}

static void take_preemption(struct recorder *recorder, const struct record *record, int64_t time)
{
	recorder->thread = recorded_thread(recorder, record);
	if (recorder->thread)
		waits_preempt(
			&recorder->waits, record, time,
			thread_row(recorder, &(struct sample_record){ .mode = SAMPLE_IN_KERNEL }));
}

/* The waker may be anyone.  Of others, only kernel frames are kept. */
static void take_waking(struct recorder *recorder, const struct sample_record *sample, int64_t time)
{
	struct wait_row *wait = waits_wake(&recorder->waits, sample, time);
	if (!wait)
		return;

	struct sample_record *waking = waits_trim(&recorder->waits, recorder->kernel, sample);
	recorder->thread = waking_trim_to_interrupt(recorder->kernel, waking)
				   ? NULL
				   : recorded_thread(recorder, &sample->head);
	if (recorder->thread) {
		wait->waker = thread_row(recorder, waking);
	} else {
		recorder->thread = &recorder->strangers[STRANGER_OUTSIDE];
		waking->register_count = 0;
	}

	enum stack_end end;
	wait->waker_stack =
		stack_builder_row(&recorder->stacks, recorder->thread, waking, time, NULL, &end);
}

/* All are taken before any is unwound, so that few threads have time to wake meanwhile. */
static void take_blocked_threads(struct recorder *recorder, int64_t since)
{
	const struct tasks *tasks = &recorder->processes.tasks;
	_cleanup_vec_ snapshot_vec records = { 0 };

	for (size_t i = 0; i < tasks->threads.count; i++) {
		const struct thread *thread = tasks_thread_at(tasks, i);

		if (processes_selects(&recorder->processes, thread->process))
			snapshots_take(recorder->host, thread, &records);
	}
	recorder->waits.found_since = since;
	vec_for_each(record, &records) {
		recorder->thread = thread_of(recorder, *record);
		if ((*record)->head.kind == RECORD_PYTHON)
			python_take_note(recorder->thread->process, *record);
		else
			count_sample(recorder,
				     waits_trim(&recorder->waits, recorder->kernel, *record));
		free(*record);
	}
	recorder->waits.found_since = 0;
}

static void count_deferred(struct recorder *recorder, bool all)
{
	size_t kept = 0;

	vec_for_each(sample, &recorder->deferred) {
		recorder->thread = thread_of(recorder, *sample);
		if (!all && awaits_program(recorder->thread->process)) {
			recorder->deferred.items[kept++] = *sample;
			continue;
		}
		(*sample)->register_count = 0;
		count_sample(recorder, *sample);
		free(*sample);
	}
	recorder->deferred.count = kept;
}

/* The host has read the last batch by the time that it answers, so one file serves them all. */
static bool write_batch_file(struct recorder *recorder)
{
	const struct batch *batch = &recorder->tally.batch;

	if (recorder->batch_fd < 0)
		recorder->batch_fd = memory_file("", 0);
	return lseek(recorder->batch_fd, 0, SEEK_SET) == 0 &&
	       file_write_all(recorder->batch_fd, &recorder->totals, sizeof(recorder->totals)) &&
	       file_write_all(recorder->batch_fd, batch->bytes.items, batch->bytes.count) &&
	       ftruncate(recorder->batch_fd,
			 (off_t)(sizeof(recorder->totals) + batch->bytes.count)) == 0;
}

static void commit(struct recorder *recorder, const struct tick_record *tick)
{
	struct batch *batch = &recorder->tally.batch;

	recorder->totals.samples_sent = tick->samples_sent;
	recorder->totals.flush = tick->flush;
	tally_finish_batch(&recorder->tally, tick->head.time + recorder->clock_offset);

	if (!write_batch_file(recorder))
		/* Later rows would refer to these.  The next worker starts from what is stored. */
		exit(log_error(error_os(errno, "cannot pass on a batch of samples")));
	recorder->host->ask(recorder->host, &(struct host_request){ .question = HOST_COMMIT },
			    recorder->batch_fd);
	vec_free(&batch->bytes);
	recorder->totals = (struct commit_header){ 0 };
}

static void take_tick(struct recorder *recorder, const struct tick_record *tick)
{
	count_deferred(recorder, true);
	waits_count_until(&recorder->waits, &recorder->processes.tasks,
			  tick->settled + recorder->clock_offset);
	processes_catch_up(&recorder->processes);
	if (tick->head.time - recorder->swept >= SWEEP_INTERVAL) {
		for (uint64_t i = 0; i <= tick->skipped; i++)
			processes_sweep(&recorder->processes);
		recorder->swept = tick->head.time;
	}
	if (tick->forced || !tally_is_empty(&recorder->tally))
		commit(recorder, tick);
}

void recorder_take(struct recorder *recorder, const struct record *record)
{
	const struct kernel_symbol_record *symbol = (const void *)record;
	const struct sample_record *sample = (const void *)record;
	int64_t time = record->time + recorder->clock_offset;

	/* A record shows that the events are on, so nothing can fall between them and the scan. */
	if (!recorder->scanned)
		processes_scan(&recorder->processes);
	if (!recorder->scanned && recorder->waits.event)
		take_blocked_threads(recorder, time);
	recorder->scanned = true;

	if (waits_apply(&recorder->waits, record, time))
		return;
	if (record->kind == RECORD_SAMPLE || record->kind == RECORD_WAIT) {
		take_sample(recorder, record_whole_sample(sample, recorder->room));
	} else if (record->kind == RECORD_CALL) {
		take_call(recorder, sample);
	} else if (record->kind == RECORD_PREEMPTED) {
		take_preemption(recorder, record, time);
	} else if (record->kind == RECORD_WAKING) {
		take_waking(recorder, sample, time);
	} else if (record->kind == RECORD_PYTHON) {
		python_take_note(thread_of(recorder, sample)->process, sample);
	} else if (record->kind == RECORD_VALUE) {
		probe_hits_note_value(&recorder->hits, sample);
	} else if (record->kind == RECORD_TICK) {
		take_tick(recorder, (const struct tick_record *)record);
	} else if (record->kind == RECORD_KERNEL_SYMBOL) {
		kernel_code_add(recorder->kernel, symbol->address, symbol->size, symbol->name,
				time);
	} else {
		processes_apply(&recorder->processes, record, time);
		probe_hits_follow_task(&recorder->hits, record);
		count_deferred(recorder, false);
	}
	*recorder->suspect = (struct file_key){ 0 };
}

/* The drain wrote it on another CPU.  Unwinding would wait for each of these lines in turn. */
static void prefetch(const struct record *record)
{
	for (size_t at = 0; at < MIN(record->size, KIB(3)); at += CACHE_LINE)
		__builtin_prefetch((const char *)record + at);
}

void recorder_take_all(struct recorder *recorder, const struct record *const *records, size_t count)
{
	while (count) {
		bool looks = recorder->lookahead && recorder->scanned;
		size_t stretch = looks ? lookahead_walk(recorder->lookahead, records, count) : 1;

		for (size_t i = 0; i < stretch; i++) {
			if (!looks && count > PREFETCH_DISTANCE)
				prefetch(records[PREFETCH_DISTANCE]);
			recorder->walked = looks ? lookahead_stack(recorder->lookahead, i) : NULL;
			recorder_take(recorder, records[i]);
		}
		recorder->walked = NULL;
		records += stretch;
		count -= stretch;
	}
}
