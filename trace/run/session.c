#include "trace/run/session.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/pidfd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/quote.h"
#include "lib/base/signals.h"
#include "lib/base/strset.h"
#include "trace/codegen/layout.h"
#include "trace/run/commands.h"
#include "trace/run/served.h"
#include "trace/run/timers.h"

enum {
	MAX_REMEMBERED_WARNINGS = 4096
};

struct session {
	const struct script *script;
	const struct session_options *options;
	struct kernel *kernel;
	struct kernel_sink sink;
	struct interpreter interpreter;
	struct output output;
	struct served served;
	struct commands commands;
	struct child child;
	int signal_fd, process_fd;
	timer_vec timers;
	int64_t deadline;

	struct strset warnings;
	int64_t error_count;
	bool stopping, failed, command_failed;
	bool interrupted; /* a handler was abandoned in order to stop */
	bool ending;	  /* only the end and error probes are left */
	struct error *err;
};

static void stop(void *context)
{
	struct session *s = context;

	s->stopping = true;
}

static void note_error(struct session *s, struct error *err)
{
	s->stopping |= err != NULL;
	error_keep_first(&s->err, err);
}

/* In SystemTap's form, which other programs look for. */
static void say(struct session *s, const char *level, const char *text)
{
	_cleanup_free_ char *lines = xmemdup0(text, strlen(text) - ends_with(text, "\n"));

	fflush(s->sink.out);
	for (char *rest = lines; rest;) {
		_cleanup_free_ char *shown = quoted_for_terminal(strsep(&rest, "\n"));

		fprintf(stderr, "%s: %s\n", level, shown);
	}
}

static void on_warning(void *context, const char *text)
{
	struct session *s = context;

	if (strset_count(&s->warnings) == MAX_REMEMBERED_WARNINGS)
		strset_free(&s->warnings);

	size_t known = strset_count(&s->warnings);
	if (strset_add(&s->warnings, text) == known && !s->options->hide_warnings)
		say(s, "WARNING", text);
}

static void on_message(void *context, const char *text)
{
	struct session *s = context;

	s->options->take_message(s->options->message_context, s->sink.out, text);
}

static void on_fault(void *context, enum fault fault, const char *text, struct place place)
{
	struct session *s = context;
	_cleanup_free_ char *report = fault_report(fault, text, place, &s->script->limits);

	if (fault == FAULT_INTERRUPTED) {
		on_warning(s, report);
		s->stopping = s->interrupted = true;
		return;
	}
	if (!s->options->hide_errors)
		say(s, "ERROR", report);
	if (++s->error_count > s->script->limits.errors)
		s->stopping = s->failed = true;
}

static void on_system(void *context, const char *command)
{
	struct session *s = context;

	commands_add(&s->commands, command);
}

static void on_switch_file(void *context)
{
	struct session *s = context;

	note_error(s, output_switch(&s->output));
	s->sink.out = s->output.file;
}

/* What is due between handlers. */
static void settle(struct session *s)
{
	note_error(s, output_flush(&s->output));
	s->sink.out = s->output.file;
	s->stopping |= s->output.reader_left;
	commands_settle(&s->commands);
}

static int compare_order(const void *a, const void *b)
{
	const struct probe *x = *(const struct probe *const *)a,
			   *y = *(const struct probe *const *)b;

	return x->order != y->order ? COMPARE(x->order, y->order) : COMPARE(x->index, y->index);
}

/* Runs them in order, for as long as *unless stays false. */
static void run_all(struct session *s, enum probe_kind kind, const bool *unless)
{
	_cleanup_vec_ VEC(const struct probe *) probes = { 0 };

	for (unsigned i = 0; i < s->script->probe_count; i++)
		if (s->script->probes[i]->kind == kind)
			vec_push(&probes, s->script->probes[i]);
	vec_sort(&probes, compare_order);
	vec_for_each(probe, &probes) {
		if (unless && *unless)
			break;
		interpret(&s->interpreter, *probe, NULL);
		settle(s);
	}
}

static void set_deadline(struct session *s, int64_t now)
{
	s->deadline = s->options->duration_ns ? now + MIN(s->options->duration_ns, INT64_MAX / 2)
					      : INT64_MAX;
}

static void run_due_timer(struct session *s)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC);
	const struct probe *probe = timers_take_due(&s->timers, now, s->deadline);

	if (probe)
		interpret(&s->interpreter, probe, NULL);
	else if (now >= s->deadline)
		s->stopping = true;
}

static bool needs_polling(const struct session *s)
{
	return kernel_instruction_count(s->kernel) || s->served.folder || s->commands.running.count;
}

static void finish_command(struct session *s)
{
	int status = child_wait(&s->child);
	_cleanup_free_ char *text = xformat("Child process exited with status %d", status);

	if (s->options->take_message)
		return;
	s->command_failed = status != 0;
	kernel_poll(s->kernel, &s->sink);
	if (status)
		on_warning(s, text);
}

static int target_exit_fd(const struct session *s)
{
	return s->child.pid ? s->child.exit_fd : s->process_fd;
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

static bool is_asked_to_stop(void *context)
{
	const struct session *s = context;

	if (is_readable(s->signal_fd))
		return true;
	return !s->ending &&
	       (clock_ns(CLOCK_MONOTONIC) >= s->deadline || is_readable(target_exit_fd(s)));
}

/* A long report is not cut short by what stopped the session, but only by a further signal. */
static void start_ending(struct session *s)
{
	struct signalfd_siginfo taken;

	if (s->options->take_message && is_readable(s->signal_fd))
		putc('\n', s->sink.out);
	while (read(s->signal_fd, &taken, sizeof(taken)) > 0)
		continue;
	s->ending = true;
}

static void wait_for_work(struct session *s)
{
	struct pollfd fds[] = { { .fd = s->signal_fd, .events = POLLIN },
				{ .fd = target_exit_fd(s), .events = POLLIN } };
	int64_t wait = MIN(s->deadline, timers_next_due(&s->timers)) - clock_ns(CLOCK_MONOTONIC);

	wait = MAX(0, MIN(wait, needs_polling(s) ? KERNEL_POLL_MS * NS_PER_MS : INT64_MAX));
	if (ppoll(fds, ARRAY_SIZE(fds),
		  &(struct timespec){ wait / NS_PER_SECOND, wait % NS_PER_SECOND }, NULL) <= 0)
		return;
	s->stopping = true;
	if (!fds[0].revents && s->options->tells_of_exit)
		fprintf(stderr, "dtrace: pid %d has exited\n", s->interpreter.target);
	if (!fds[0].revents && s->child.pid)
		finish_command(s);
}

static void check_skipped(struct session *s)
{
	if (s->failed || kernel_losses(s->kernel).skipped <= (uint64_t)s->script->limits.skipped)
		return;
	say(s, "ERROR", "Skipped too many probes, check MAXSKIPPED (raise it with -DMAXSKIPPED=N)");
	s->stopping = s->failed = true;
}

static void run_until_stopped(struct session *s)
{
	kernel_start(s->kernel);
	if (s->options->announces_start)
		fputs("Pass 5: starting run.\n", stderr);

	int64_t now = clock_ns(CLOCK_MONOTONIC);
	timers_start(&s->timers, s->script, now);
	set_deadline(s, now);
	if (s->child.pid)
		note_error(s, child_release(&s->child));
	while (!s->stopping) {
		wait_for_work(s);
		kernel_poll(s->kernel, &s->sink);
		check_skipped(s);
		if (!s->failed)
			note_error(s, served_poll(&s->served, &s->interpreter));
		if (!s->stopping)
			run_due_timer(s);
		settle(s);
	}
	/* The reason may be the command's end, and then its status counts. */
	if (s->interrupted)
		wait_for_work(s);
}

static void report_timings(struct session *s)
{
	for (unsigned i = 0; i < s->script->probe_count; i++) {
		const struct probe *probe = s->script->probes[i];
		const struct timing *timing = kernel_timing(s->kernel, probe);

		if (timing && i == 0)
			fputs("----- probe hit report:\n", stderr);
		if (!timing || !timing->hits)
			continue;
		quote_terminal(stderr,
			       probe->site_count == 1 ? probe->sites[0].point : probe->name);
		fprintf(stderr, ", hits: %" PRIu64 ", ns: %" PRIu64 " avg, %" PRIu64 " in all\n",
			timing->hits, timing->ns / timing->hits, timing->ns);
	}
}

static void report_losses(struct session *s)
{
	struct kernel_losses losses = kernel_losses(s->kernel);
	char text[200];

	if (s->error_count || losses.skipped || losses.missed) {
		snprintf(text, sizeof(text),
			 "Number of errors: %" PRId64 ", skipped probes: %" PRIu64, s->error_count,
			 losses.skipped + losses.missed);
		on_warning(s, text);
	}
	if (losses.dropped && !s->options->take_message) {
		snprintf(text, sizeof(text),
			 "The output of %" PRIu64
			 " hits was dropped (enlarge the buffer with -s MB)",
			 losses.dropped);
		say(s, "WARNING", text);
	}
}

static struct error *prepare(struct session *s)
{
	const struct session_options *options = s->options;
	struct error *err = output_open(&s->output)
				    ?: served_start(&s->served, s->script, options->procfs_folder);

	if (err)
		return err;
	s->sink.out = s->output.file;
	if (s->served.folder)
		setenv("SONDE_PROCFS", s->served.folder, true);
	if (s->served.folder && !options->procfs_folder)
		log_note("the script's procfs files are in %s", s->served.folder);
	if (options->pid) {
		s->process_fd = pidfd_open(options->pid, 0);
		if (s->process_fd < 0)
			return error_os(errno, "cannot follow process %d", options->pid);
	}
	commands_set_environment(&s->commands, options->environment, s->served.folder);
	err = options->command ? commands_start_target(&s->commands, options->command, &s->child)
			       : NULL;
	if (err)
		return err;
	if (options->held) {
		s->child = *options->held;
		*options->held = (struct child){ 0 };
	}
	s->interpreter.target = s->child.pid ? s->child.pid : options->pid;
	signal(SIGPIPE, SIG_IGN);
	s->signal_fd = catch_ending_signals(NULL);
	if (s->signal_fd < 0)
		return error_os(errno, "cannot catch signals");
	return kernel_attach(s->kernel, options->probes_others ? 0 : s->interpreter.target);
}

static void release(struct session *s)
{
	served_stop(&s->served);
	commands_end_target(&s->child);
	output_close(&s->output);
	closep(&s->signal_fd);
	closep(&s->process_fd);
	vec_free(&s->timers);
	commands_free(&s->commands);
	strset_free(&s->warnings);
}

struct error *session_run(const struct script *script, struct globals *globals,
			  struct kernel *kernel, const struct session_options *options,
			  int *ret_status)
{
	struct session s = { .script = script,
			     .options = options,
			     .kernel = kernel,
			     .output = options->output,
			     .signal_fd = -1,
			     .process_fd = -1 };

	s.sink = (struct kernel_sink){ .context = &s,
				       .fault = on_fault,
				       .warn = options->take_message ? on_message : on_warning,
				       .system = on_system,
				       .switch_file = on_switch_file,
				       .exit = stop };
	s.interpreter = (struct interpreter){
		.script = script,
		.globals = globals,
		.kernel = kernel,
		.sink = &s.sink,
		.is_asked_to_stop = is_asked_to_stop,
	};
	s.err = prepare(&s);
	if (!s.err) {
		/* For the begin probes.  The time starts anew after them. */
		set_deadline(&s, clock_ns(CLOCK_MONOTONIC));
		run_all(&s, PROBE_BEGIN, &s.stopping);
		if (!s.stopping)
			run_until_stopped(&s);
		kernel_stop(kernel);
		kernel_poll(kernel, &s.sink);
		start_ending(&s);
		run_all(&s, PROBE_END, &s.failed);
		if (s.failed)
			run_all(&s, PROBE_ERROR, NULL);
		settle(&s);
		report_timings(&s);
		report_losses(&s);
	}
	release(&s);
	*ret_status = s.failed || s.command_failed;
	return s.err;
}
