#include "events/syscalls/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>

#include "events/child.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"

enum {
	READ_INTERVAL_MS = 10,
	RECORDS_PER_BATCH = 4096, /* between looks at the signals */
	WRITE_SIZE = 64 * 1024,
	EXIT_BY_SIGNAL = 128,
};

struct session {
	const struct syscall_session_options *options;
	struct child child;
	struct tracer *tracer;
	struct call_log *log;
	text_buffer text;
	int output_fd, signal_fd;
	int write_errno;
	unsigned batch_size;
	bool passed_a_signal_on;
	int exit_status;
};

static void session_free(struct session *session)
{
	child_abandon(&session->child);
	tracer_destroy(session->tracer);
	call_log_destroy(session->log);
	vec_free(&session->text);
	if (session->options->output)
		closep(&session->output_fd);
	closep(&session->signal_fd);
}

static bool take_record(void *context, const void *record, size_t size)
{
	struct session *session = context;

	call_log_add(session->log, record, size);
	return ++session->batch_size < RECORDS_PER_BATCH && session->text.count < WRITE_SIZE;
}

static void write_text(struct session *session)
{
	if (session->text.count > 0 && !session->write_errno &&
	    !file_write_all(session->output_fd, session->text.items, session->text.count))
		session->write_errno = errno;
	session->text.count = 0;
}

/* Returns whether the buffer is empty. */
static bool log_one_batch(struct session *session)
{
	session->batch_size = 0;

	bool is_empty = tracer_read(session->tracer);
	if (session->batch_size == 0)
		call_log_show_waiting(session->log);
	write_text(session);
	return is_empty;
}

static struct error *no_such_process(pid_t pid)
{
	return error_os(ESRCH, "cannot trace process %d", pid);
}

static struct error *attach(struct session *session, pid_t tid)
{
	const struct syscall_session_options *options = session->options;
	_cleanup_vec_ pid_vec threads = { 0 };
	struct task_identity identity;
	struct task_status status;
	size_t alive = 0;

	if (!procfs_task_identity(tid, &identity))
		return no_such_process(tid);
	if (identity.pid == getpid())
		return error_new("cannot trace process %d, which is this sonde", tid);

	/* Threads are looked at afterwards: the kernel would never report an end that came before.
	 */
	struct error *err =
		tracer_add_target(session->tracer, options->tracer.follow ? identity.pid : tid);
	if (!err)
		err = procfs_list_threads(identity.pid, &threads);
	if (err)
		return err;
	vec_for_each(thread, &threads) {
		if ((options->tracer.follow || *thread == tid) &&
		    procfs_task_status(*thread, &status) && !status.exited) {
			call_log_expect(session->log, *thread, false);
			alive++;
		}
	}
	if (alive == 0)
		return no_such_process(tid);
	if (options->quiet)
		return NULL;
	if (threads.count == 1)
		log_note("process %d attached", tid);
	else if (options->tracer.follow)
		log_note("process %d attached with %zu threads", tid, alive);
	else
		log_note("process %d attached; add -f for all of its %zu threads", tid,
			 threads.count);
	return NULL;
}

static struct error *open_output(struct session *session)
{
	const struct syscall_session_options *options = session->options;

	if (!options->output)
		return NULL;
	session->output_fd =
		open(options->output,
		     O_WRONLY | O_CREAT | O_CLOEXEC | (options->append ? O_APPEND : O_TRUNC), 0666);
	if (session->output_fd < 0)
		return error_os(errno, "cannot write to %s", options->output);
	return NULL;
}

static struct error *start(struct session *session)
{
	const struct syscall_session_options *options = session->options;
	struct error *err = NULL;

	if (options->command)
		err = child_start(options->command, &session->child);
	if (err)
		return err;
	signal(SIGPIPE, SIG_IGN);
	session->signal_fd = catch_ending_signals(NULL);
	if (session->signal_fd < 0)
		return error_os(errno, "cannot catch signals");

	err = tracer_create(&options->tracer, take_record, session, &session->tracer);
	if (err)
		return error_hint(error_context(err, "cannot trace system calls"),
				  "strace works without eBPF, though it slows the program");
	vec_for_each(pid, &options->pids) {
		err = attach(session, *pid);
		if (err)
			return err;
	}
	err = open_output(session);
	if (err || !options->command)
		return err;
	call_log_expect(session->log, session->child.pid, true);
	err = tracer_add_target(session->tracer, session->child.pid);
	return err ? err : child_release(&session->child);
}

/*
 * The first signal is for the command, whose end is worth logging; a terminal has already sent it
 * there.  Returns whether to go on tracing.
 */
static bool handle_signal(struct session *session)
{
	struct signalfd_siginfo info;

	if (read(session->signal_fd, &info, sizeof(info)) != sizeof(info))
		return true;
	if (!session->child.pid)
		return false;
	if (info.ssi_code != SI_KERNEL)
		kill(session->child.pid, (int)info.ssi_signo);
	if (session->passed_a_signal_on) {
		session->exit_status = EXIT_BY_SIGNAL + (int)info.ssi_signo;
		return false;
	}
	session->passed_a_signal_on = true;
	return true;
}

static void follow(struct session *session)
{
	while (session->child.pid ||
	       (!session->write_errno && !tracer_is_finished(session->tracer))) {
		struct pollfd watched[] = {
			{ .fd = session->signal_fd, .events = POLLIN },
			{ .fd = session->child.pid ? session->child.exit_fd : -1,
			  .events = POLLIN },
		};
		bool is_empty = log_one_batch(session);

		if (session->write_errno)
			tracer_detach(session->tracer);
		poll(watched, ARRAY_SIZE(watched), is_empty ? READ_INTERVAL_MS : 0);
		if (watched[1].revents)
			session->exit_status = child_wait(&session->child);
		if (watched[0].revents && !handle_signal(session))
			return;
	}
}

static void report_losses(const struct tracer_losses *losses)
{
	if (losses->calls > 0)
		log_warning("%" PRIu64
			    " calls were dropped, since the log could not keep up; choose "
			    "fewer with -e trace=, write to a file with -o, or raise --buffer-size",
			    losses->calls);
	if (losses->records > 0)
		log_warning("%" PRIu64 " results, signals or ends of threads were dropped; raise "
			    "--buffer-size",
			    losses->records);
	if (losses->threads > 0)
		log_warning("some threads were not followed, since too many ran at once");
	if (losses->skipped > 0)
		log_warning("the kernel skipped %" PRIu64
			    " starts or ends of calls on this machine; "
			    "some may be missing from the log",
			    losses->skipped);
}

struct error *syscall_session_run(const struct syscall_session_options *options, int *ret_status)
{
	_cleanup_(session_free) struct session session = {
		.options = options,
		.output_fd = options->output ? -1 : STDERR_FILENO,
		.signal_fd = -1,
	};

	session.log = call_log_create(&options->log, &session.text);
	struct error *err = start(&session);
	if (err)
		return err;
	follow(&session);
	tracer_detach(session.tracer);
	while (!log_one_batch(&session))
		continue;

	struct tracer_losses losses = tracer_losses(session.tracer);
	call_log_finish(session.log, losses.calls);
	write_text(&session);
	if (session.write_errno && session.write_errno != EPIPE)
		return error_os(session.write_errno, "cannot write to %s",
				options->output ? options->output : "standard error");
	report_losses(&losses);
	*ret_status = session.exit_status;
	return NULL;
}
