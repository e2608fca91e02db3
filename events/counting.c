#include "events/counting.h"

#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "events/child.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quote.h"
#include "lib/base/signals.h"

#define NEVER INT64_MAX
#define TARGET_CHECK_PERIOD (100 * NS_PER_MS)
#define HOTPLUG_CHECK_PERIOD NS_PER_SECOND
#define GRACE_AFTER_SIGNAL NS_PER_SECOND

struct run {
	const struct counting_options *options;
	struct counters counters;
	struct armed_probes *probes;
	struct child child;
	VEC(int) process_fds;
	int signal_fd;
	sigset_t mask_before;
	FILE *file;
	char *target;
	bool of_cpus;
	int signal_number; /* that ended the run, or 0 */
	unsigned intervals;
	int64_t started, reported; /* on CLOCK_MONOTONIC */
};

static void run_free(struct run *run)
{
	counters_close(&run->counters);
	child_abandon(&run->child);
	armed_probes_destroy(run->probes);
	vec_for_each(fd, &run->process_fds)
		closep(fd);
	vec_free(&run->process_fds);
	closep(&run->signal_fd);
	fclosep(&run->file);
	free(run->target);
}

static struct error *add_process(struct run *run, pid_t pid)
{
	_cleanup_vec_ pid_vec tids = { 0 };
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (fd < 0 && errno == ESRCH)
		return error_new("there is no process %d", pid);
	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		return error_hint(error_new("%d is a thread, not a process", pid),
				  "count it with --thread-list");
	if (fd < 0)
		return error_os(errno, "cannot watch process %d", pid);
	vec_push(&run->process_fds, fd);

	size_t before = run->counters.all.count;
	struct error *err = procfs_list_threads(pid, &tids);
	if (err)
		return err;
	vec_for_each(tid, &tids) {
		err = counters_add_thread(&run->counters, *tid, COUNT_WITH_CHILDREN);
		if (err && err->errnum != ESRCH)
			return err;
		error_free(err);
	}
	return run->counters.all.count > before ? NULL : error_new("process %d has ended", pid);
}

static struct error *add_ids(struct run *run, const pid_vec *ids, bool processes)
{
	const char *plural = processes ? "es" : "s";

	run->target =
		xformat("%s%s", processes ? "process" : "thread", ids->count > 1 ? plural : "");
	vec_for_each(id, ids) {
		struct error *err =
			processes ? add_process(run, *id)
				  : counters_add_thread(&run->counters, *id, COUNT_THREAD_ALONE);
		if (err)
			return err;
		append_format(&run->target, "%s %d", id == ids->items ? "" : ",", *id);
	}
	return NULL;
}

static struct error *add_cpus(struct run *run)
{
	const struct counting_options *options = run->options;
	bool all = options->whole_machine;
	struct cpuset known;

	struct error *err = cpuset_of_system(all ? "present" : "online", &known);
	if (err)
		return err;
	run->of_cpus = true;
	run->target = xstrdup(all				 ? "the whole system"
			      : cpuset_count(&options->cpus) > 1 ? "CPUs"
								 : "CPU");
	cpuset_for_each(cpu, &options->cpus) {
		if (!cpuset_has(&known, cpu))
			return error_hint(error_new("CPU %d is not online", cpu),
					  "/sys/devices/system/cpu/online lists those that are");
		append_format(&run->target, "%s %d",
			      cpu == cpuset_next(&options->cpus, -1) ? "" : ",", cpu);
	}
	return counters_add_cpus(&run->counters, all ? &known : &options->cpus);
}

static struct error *add_command(struct run *run)
{
	for (char **word = run->options->command; *word; word++) {
		_cleanup_free_ char *quoted = quoted_for_shell(*word);

		append_format(&run->target, "%s%s", run->target ? " " : "", quoted);
	}
	if (run->options->format == COUNT_FORMAT_OCOUNT)
		replace_string(&run->target, run->child.program);
	return counters_add_thread(&run->counters, run->child.pid, COUNT_FROM_EXEC);
}

static struct error *open_counters(struct run *run)
{
	const struct counting_options *options = run->options;

	allow_many_descriptors();

	bool of_cpus = options->whole_machine || cpuset_count(&options->cpus);
	struct error *err =
		armed_probes_create(&options->events, HIT_COUNTS_ONLY, !of_cpus, &run->probes);
	if (err)
		return err;
	run->counters.probes = run->probes;
	if (options->processes.count)
		return add_ids(run, &options->processes, true);
	if (options->threads.count)
		return add_ids(run, &options->threads, false);
	if (of_cpus)
		return add_cpus(run);
	return options->command ? add_command(run) : error_new("there is nothing to count");
}

static struct error *start(struct run *run)
{
	const struct counting_options *options = run->options;

	struct error *err = options->command ? child_start(options->command, &run->child) : NULL;
	if (!err)
		err = open_counters(run);
	if (err)
		return err;
	if (options->output_path && !(run->file = fopen(options->output_path, "we")))
		return error_os(errno, "cannot write %s", options->output_path);
	run->signal_fd = catch_ending_signals(&run->mask_before);
	if (run->signal_fd < 0)
		return error_os(errno, "cannot watch for signals");

	run->started = run->reported = clock_ns(CLOCK_MONOTONIC);
	counters_start(&run->counters);
	if (options->announce)
		options->announce();
	return options->command ? child_release(&run->child) : NULL;
}

static void warn_of_misses(struct run *run)
{
	const event_vec *events = &run->options->events;

	for (size_t i = 0; i < events->count; i++) {
		uint64_t misses = armed_probes_take_misses(run->probes, i);

		if (misses)
			log_warning("the kernel missed %" PRIu64 " hits of %s, in all processes",
				    misses, events->items[i].name);
	}
}

static struct error *report(struct run *run)
{
	const struct counting_options *options = run->options;
	struct count_report report = { .target = run->target, .of_cpus = run->of_cpus };
	FILE *out = run->file ? run->file : stdout;

	counters_take(&run->counters, options->separate, &report.counts);
	warn_of_misses(run);

	int64_t now = clock_ns(CLOCK_MONOTONIC);
	report.interval = options->interval ? ++run->intervals : 0;
	report.length = now - run->reported;
	report.end = now - run->started;
	report.unix_time = clock_ns(CLOCK_REALTIME);
	run->reported = now;
	count_report_print(out, &report, options->format);
	vec_free(&report.counts);
	if (fflush(out) == 0)
		return NULL;

	struct error *err = error_os(errno, "cannot write %s",
				     run->file ? options->output_path : "to standard output");
	clearerr(out);
	return err;
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

static bool targets_have_ended(const struct run *run)
{
	vec_for_each(fd, &run->process_fds) {
		if (!is_readable(*fd, 0))
			return false;
	}
	vec_for_each(tid, &run->options->threads) {
		/* Of the calls that take a thread's id, this one needs no rights. */
		if (sched_getscheduler(*tid) >= 0)
			return false;
	}
	return run->process_fds.count || run->options->threads.count;
}

static void take_signal(struct run *run)
{
	struct signalfd_siginfo info = { 0 };

	if (read(run->signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	run->signal_number = (int)info.ssi_signo;
	if (!run->child.pid)
		return;
	/* The terminal has sent its signal to the command too. */
	if (info.ssi_code != SI_KERNEL)
		kill(run->child.pid, run->signal_number);
	is_readable(run->child.exit_fd, GRACE_AFTER_SIGNAL / NS_PER_MS);
}

/* False if the run ends before that time. */
static bool wait_until(struct run *run, int64_t time)
{
	int64_t period = run->of_cpus ? HOTPLUG_CHECK_PERIOD : TARGET_CHECK_PERIOD;
	bool checks = run->of_cpus || run->process_fds.count || run->options->threads.count;

	for (int64_t now; (now = clock_ns(CLOCK_MONOTONIC)) < time;) {
		struct pollfd fds[] = {
			{ .fd = run->signal_fd, .events = POLLIN },
			{ .fd = run->child.pid ? run->child.exit_fd : -1, .events = POLLIN },
		};
		int64_t next = checks ? MIN(time, now + period) : time;

		poll(fds, ARRAY_SIZE(fds), next == NEVER ? -1 : ms_until(next));
		if (fds[0].revents)
			take_signal(run);
		counters_follow_hotplug(&run->counters);
		if (fds[0].revents || fds[1].revents || targets_have_ended(run))
			return false;
	}
	return true;
}

static int64_t time_after(int64_t time, int64_t length)
{
	return length && length < NEVER - time ? time + length : NEVER;
}

static struct error *count_to_the_end(struct run *run)
{
	const struct counting_options *options = run->options;
	int64_t end = time_after(run->started, options->duration);

	for (int64_t due = run->started;;) {
		/* After a pause, the intervals that were missed become one long one. */
		do
			due = MIN(end, time_after(due, options->interval));
		while (due < end && due < run->reported);

		bool goes_on = wait_until(run, due) && due < end;
		struct error *err = report(run);
		if (err || !goes_on ||
		    (run->intervals && run->intervals == options->interval_limit))
			return err;
	}
}

static int command_status(struct run *run)
{
	if (!run->child.pid)
		return 0;
	if (run->signal_number && !is_readable(run->child.exit_fd, 0)) {
		log_note("%s is still running, as pid %d", run->child.program, run->child.pid);
		return 128 + run->signal_number;
	}
	if (!is_readable(run->child.exit_fd, 0)) {
		counters_close(&run->counters);
		sigprocmask(SIG_SETMASK, &run->mask_before, NULL);
	}
	return child_wait(&run->child);
}

struct error *counting_run(const struct counting_options *options, int *ret_status)
{
	_cleanup_(run_free) struct run run = { .options = options,
					       .counters.events = &options->events,
					       .signal_fd = -1 };

	struct error *err = start(&run);
	if (err)
		return err;
	err = count_to_the_end(&run);
	*ret_status = command_status(&run);
	return err;
}
