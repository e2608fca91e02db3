#include "events/syscalls/call_log.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "events/syscalls/decode.h"
#include "events/syscalls/summary.h"
#include "lib/base/clock.h"

enum {
	RESULT_COLUMN = 40
};

struct thread {
	struct {
		uint32_t tid;
	} key;
	bool awaits_exec;
	bool in_call;
	bool start_is_shown;
	unsigned next_argument;
	text_buffer entry;     /* a copy of the call's ENTER record */
	text_buffer exec_path; /* the pieces of its EXEC record */
};

struct call_log {
	struct call_log_options options;
	text_buffer *out;
	struct table threads, summary;
	uint32_t open_tid; /* whose call has the last line, shown or not, if that is unfinished */
	size_t column;
	uint64_t drops_shown;
	int64_t clock_offset;
	time_t formatted_second;
	char time_of_day[16];
};

struct call_log *call_log_create(const struct call_log_options *options, text_buffer *out)
{
	struct call_log *log = xcalloc(1, sizeof(*log));

	log->options = *options;
	log->out = out;
	log->threads = TABLE_OF(struct thread);
	log->summary = TABLE_OF(struct summary_row);
	log->clock_offset = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
	return log;
}

static void thread_free(struct thread *thread)
{
	vec_free(&thread->entry);
	vec_free(&thread->exec_path);
}

void call_log_destroy(struct call_log *log)
{
	if (!log)
		return;
	table_for_each(struct thread, thread, &log->threads)
		thread_free(thread);
	table_free(&log->threads);
	table_free(&log->summary);
	free(log);
}

static struct thread *thread_of(struct call_log *log, uint32_t tid)
{
	return table_insert(&log->threads, &tid, NULL);
}

void call_log_expect(struct call_log *log, pid_t tid, bool awaits_exec)
{
	thread_of(log, (uint32_t)tid)->awaits_exec = awaits_exec;
}

static const struct syscall_record *entry_of(const struct thread *thread)
{
	return (const void *)thread->entry.items;
}

static struct call_view view_of(const struct call_log *log, const struct thread *thread)
{
	const struct syscall_record *entry = entry_of(thread);
	const struct syscall *call = syscall_by_number(entry->abi, entry->number);

	return (struct call_view){
		.call = call ? call : syscall_unknown(),
		.abi = entry->abi,
		.number = entry->number,
		.registers = entry->values,
		.at_entry = record_pieces(entry, thread->entry.count),
		.string_limit = log->options.string_limit,
	};
}

static void put_microseconds(text_buffer *out, int64_t nanoseconds)
{
	size_t point = out->count;

	/* The leading 1 keeps the zeros, and makes room for the point. */
	put_signed(out, 1000000 + nanoseconds % NS_PER_SECOND / 1000);
	out->items[point] = '.';
}

static void put_time(struct call_log *log, uint64_t monotonic)
{
	int64_t now = (int64_t)monotonic + log->clock_offset;
	time_t second = now / NS_PER_SECOND;
	struct tm parts;

	if (log->options.time == LOG_SINCE_EPOCH) {
		put_signed(log->out, second);
	} else {
		if (second != log->formatted_second && localtime_r(&second, &parts))
			strftime(log->time_of_day, sizeof(log->time_of_day), "%T", &parts);
		log->formatted_second = second;
		put(log->out, log->time_of_day);
	}
	if (log->options.time != LOG_SECONDS)
		put_microseconds(log->out, now);
	put(log->out, " ");
}

static void begin_line(struct call_log *log, uint32_t tid, uint64_t time)
{
	size_t start = log->out->count;

	if (log->options.always_tid) {
		put_unsigned(log->out, tid);
		put_bytes(log->out, "     ", 6 - MIN(log->out->count - start, 5));
	} else if (log->threads.count > 1) {
		put_format(log->out, "[pid %5u] ", tid);
	}
	if (log->options.time != LOG_NO_TIME)
		put_time(log, time);
	log->column = log->out->count - start;
}

static void show_start(struct call_log *log, struct thread *thread)
{
	if (thread->start_is_shown)
		return;

	struct call_view view = view_of(log, thread);
	begin_line(log, thread->key.tid, entry_of(thread)->time);

	size_t start = log->out->count;
	put_call_name(log->out, view.abi, view.number);
	put(log->out, "(");
	thread->next_argument = put_arguments(log->out, &view, 0, false);
	thread->start_is_shown = true;
	log->column += log->out->count - start;
}

void call_log_show_waiting(struct call_log *log)
{
	if (log->open_tid)
		show_start(log, thread_of(log, log->open_tid));
}

static void close_line(struct call_log *log, const char *ending)
{
	if (!log->open_tid)
		return;
	call_log_show_waiting(log);
	put(log->out, ending);
	log->open_tid = 0;
}

static void interrupt_line(struct call_log *log)
{
	close_line(log, " <unfinished ...>\n");
}

/* Prints a call's line as far as "= ". */
static void show_end(struct call_log *log, struct thread *thread, const struct call_view *view,
		     uint64_t time)
{
	bool resumes = log->open_tid != thread->key.tid;

	if (resumes) {
		interrupt_line(log);
		begin_line(log, thread->key.tid, time);
	} else {
		show_start(log, thread);
	}
	log->open_tid = 0;

	size_t start = log->out->count;
	if (resumes) {
		put(log->out, "<... ");
		put_call_name(log->out, view->abi, view->number);
		put(log->out, " resumed>");
	}
	put_arguments(log->out, view, thread->next_argument, true);
	put(log->out, ") ");

	size_t column = log->column + log->out->count - start;
	if (column < RESULT_COLUMN) {
		vec_reserve(log->out, RESULT_COLUMN);
		memset(log->out->items + log->out->count, ' ', RESULT_COLUMN - column);
		log->out->count += RESULT_COLUMN - column;
	}
	put(log->out, "= ");
}

/* Ends a call that has no result. */
static void abandon_call(struct call_log *log, struct thread *thread, uint64_t time,
			 const char *result)
{
	if (!thread->in_call)
		return;
	thread->in_call = false;
	if (!log->options.with_lines)
		return;

	struct call_view view = view_of(log, thread);
	show_end(log, thread, &view, time);
	put(log->out, result);
}

static void on_enter(struct call_log *log, struct thread *thread,
		     const struct syscall_record *record, size_t size)
{
	thread->entry.count = 0;
	put_bytes(&thread->entry, record, size);
	thread->in_call = true;
	thread->start_is_shown = false;
	thread->exec_path.count = 0;
	if (log->options.with_lines && !thread->awaits_exec) {
		interrupt_line(log);
		log->open_tid = record->tid;
	}
}

static void on_exit_from_call(struct call_log *log, struct thread *thread,
			      const struct syscall_record *record, size_t size)
{
	const struct syscall_record *entry = entry_of(thread);
	int64_t result = syscall_result(entry->abi, record->values[0]);
	int64_t duration = entry->is_late ? 0 : (int64_t)(record->time - entry->time);

	thread->in_call = false;
	if (thread->awaits_exec)
		return;
	if (log->options.with_summary)
		summary_add(&log->summary, entry->abi, entry->number, syscall_failed(result),
			    (uint64_t)duration);
	if (!log->options.with_lines)
		return;

	struct call_view view = view_of(log, thread);
	view.result = result;
	view.at_exit = record_pieces(record, size);
	if (thread->exec_path.count > 0)
		view.at_exit = (struct pieces){ (const uint8_t *)thread->exec_path.items,
						thread->exec_path.count };
	show_end(log, thread, &view, record->time);
	put_result(log->out, &view);
	if (log->options.with_durations && entry->is_late) {
		put(log->out, " <unavailable>");
	} else if (log->options.with_durations) {
		put(log->out, " <");
		put_signed(log->out, duration / NS_PER_SECOND);
		put_microseconds(log->out, duration);
		put(log->out, ">");
	}
	put(log->out, "\n");
}

/* False if lines are not wanted. */
static bool begin_notice(struct call_log *log, const struct syscall_record *record)
{
	if (!log->options.with_lines)
		return false;
	interrupt_line(log);
	begin_line(log, record->tid, record->time);
	return true;
}

static void on_signal(struct call_log *log, const struct syscall_record *record)
{
	if (!begin_notice(log, record))
		return;
	put(log->out, "--- ");
	put_signal(log->out, record->number);
	put(log->out, " ");
	put_siginfo(log->out, record->values);
	put(log->out, " ---\n");
}

static void on_end(struct call_log *log, struct thread *thread, const struct syscall_record *record)
{
	int status = (int)record->values[0];

	if (!thread->awaits_exec) {
		abandon_call(log, thread, record->time, "?\n");
		if (!log->options.without_ends && begin_notice(log, record)) {
			if (WIFEXITED(status)) {
				put_format(log->out, "+++ exited with %d", WEXITSTATUS(status));
			} else {
				put(log->out, "+++ killed by ");
				put_signal(log->out, WTERMSIG(status));
				put(log->out, WCOREDUMP(status) ? " (core dumped)" : "");
			}
			put(log->out, " +++\n");
		}
	}
	thread_free(thread);
	table_remove(&log->threads, &record->tid);
}

/* A thread that execs takes its process's id, and its unfinished call with it. */
static void rename_thread(struct call_log *log, uint32_t from, uint32_t to)
{
	interrupt_line(log);

	struct thread moved = *thread_of(log, from);
	table_remove(&log->threads, &from);

	struct thread *thread = thread_of(log, to);
	thread_free(thread);
	*thread = moved;
	thread->key.tid = to;
}

static void on_exec(struct call_log *log, struct thread *thread,
		    const struct syscall_record *record, size_t size)
{
	struct pieces path = record_pieces(record, size);

	put_bytes(&thread->exec_path, path.bytes, path.size);
	if (thread->awaits_exec && thread->in_call && log->options.with_lines) {
		interrupt_line(log);
		log->open_tid = record->tid;
	}
	thread->awaits_exec = false;
}

static void put_drops(struct call_log *log, uint64_t count)
{
	put_format(log->out, "+++ %" PRIu64 " call%s dropped +++\n", count, count == 1 ? "" : "s");
	log->drops_shown += count;
}

void call_log_add(struct call_log *log, const struct syscall_record *record, size_t size)
{
	if (record->kind == RECORD_EXEC && record->values[0] != record->tid)
		rename_thread(log, (uint32_t)record->values[0], record->tid);

	struct thread *thread = thread_of(log, record->tid);
	if (record->kind == RECORD_ENTER || record->dropped > 0)
		abandon_call(log, thread, record->time, "? <result dropped>\n");
	if (record->dropped > 0 && begin_notice(log, record))
		put_drops(log, record->dropped);

	switch ((enum syscall_record_kind)record->kind) {
	case RECORD_ENTER:
		on_enter(log, thread, record, size);
		break;
	case RECORD_EXIT:
		if (thread->in_call)
			on_exit_from_call(log, thread, record, size);
		break;
	case RECORD_SIGNAL:
		on_signal(log, record);
		break;
	case RECORD_FORK:
		thread_of(log, (uint32_t)record->values[0]);
		break;
	case RECORD_EXEC:
		on_exec(log, thread, record, size);
		break;
	case RECORD_END:
		on_end(log, thread, record);
		break;
	}
}

void call_log_finish(struct call_log *log, uint64_t dropped_calls)
{
	close_line(log, " <detached ...>\n");
	if (log->options.with_summary)
		summary_print(&log->summary, log->out);
	if (dropped_calls > log->drops_shown)
		put_drops(log, dropped_calls - log->drops_shown);
}
