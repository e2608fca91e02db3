/* Turns the tracer's records into strace's lines, and into its summary.  Not locked. */
#ifndef SONDE_SYSCALLS_CALL_LOG_H
#define SONDE_SYSCALLS_CALL_LOG_H

#include <sys/types.h>

#include "events/syscalls/record.h"
#include "events/syscalls/text.h"
#include "lib/base/cleanup.h"

enum log_time {
	LOG_NO_TIME,
	LOG_SECONDS,	  /* 15:04:05 */
	LOG_MICROSECONDS, /* 15:04:05.123456 */
	LOG_SINCE_EPOCH,  /* 1700000000.123456 */
};

struct call_log_options {
	bool with_lines, with_summary;
	bool with_durations;
	bool without_ends; /* of threads */
	bool always_tid; /* starts each line; else [pid N] does, while there are several threads */
	enum log_time time;
	size_t string_limit;
};

struct call_log;

/* Text is appended to out, which is borrowed; the caller may empty it at any time. */
struct call_log *call_log_create(const struct call_log_options *options, text_buffer *out);
void call_log_destroy(struct call_log *log);
DEFINE_CLEANUP(struct call_log *, call_log_destroy)

/* A thread that will be traced.  With awaits_exec, its log starts at its first successful exec. */
void call_log_expect(struct call_log *log, pid_t tid, bool awaits_exec);

void call_log_add(struct call_log *log, const struct syscall_record *record, size_t size);

/* Shows the start of the last call if it has not returned, so that people see where it waits. */
void call_log_show_waiting(struct call_log *log);

/* Ends the log.  dropped_calls is the kernel's total, of which some may not have been shown yet. */
void call_log_finish(struct call_log *log, uint64_t dropped_calls);

#endif
