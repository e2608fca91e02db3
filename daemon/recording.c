#include "daemon/recording.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/syscall.h>

#include "events/child.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"
#include "lib/store/folder.h"

/* For a command to end by itself, once it has been asked to. */
#define GRACE (2 * NS_PER_SECOND)

typedef VEC(struct pollfd) poll_vec;

/* The latest signal that has arrived, or one with the number 0. */
static struct signalfd_siginfo take_signals(int fd)
{
	struct signalfd_siginfo latest = { 0 }, next;

	while (read(fd, &next, sizeof(next)) == sizeof(next))
		latest = next;
	return latest;
}

static bool has_ended(int fd, int64_t deadline)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, ms_until(deadline)) > 0;
}

/* Waits for the end of what ends lists after the signals, or for a signal or the deadline. */
static void wait_for_ends(const struct recording *recording, struct collector *collector,
			  poll_vec *ends, int64_t deadline)
{
	size_t running = ends->count - 1;

	while (clock_ns(CLOCK_MONOTONIC) < deadline) {
		if (recording->attend && !recording->attend(recording->context, collector))
			return;
		if (poll(ends->items, ends->count, recording->attend ? 0 : ms_until(deadline)) <= 0)
			continue;
		if (ends->items[0].revents)
			return;
		for (size_t i = 1; i < ends->count; i++) {
			if (!ends->items[i].revents)
				continue;
			closep(&ends->items[i].fd);
			if (!--running)
				return;
		}
	}
}

static void wait_for_target(const struct recording *recording, struct collector *collector,
			    const struct child *child, int signal_fd)
{
	_cleanup_vec_ poll_vec ends = { 0 };
	bool gone = false;

	vec_push(&ends, (struct pollfd){ signal_fd, POLLIN, 0 });
	if (recording->command) {
		vec_push(&ends, (struct pollfd){ dup(child->exit_fd), POLLIN, 0 });
	} else {
		vec_for_each(pid, &recording->settings->pids) {
			int fd = (int)syscall(SYS_pidfd_open, *pid, 0);

			if (fd >= 0 || errno != ESRCH)
				vec_push(&ends, (struct pollfd){ fd, POLLIN, 0 });
		}
		gone = recording->settings->pids.count && ends.count == 1;
	}
	if (!gone)
		wait_for_ends(recording, collector, &ends,
			      recording->duration ? clock_ns(CLOCK_MONOTONIC) + recording->duration
						  : INT64_MAX / 2);
	for (size_t i = 1; i < ends.count; i++)
		closep(&ends.items[i].fd);
}

/* A terminal has sent Ctrl-C to the command too, so that gets its chance before SIGTERM does. */
static int end_command(struct child *child, const struct signalfd_siginfo *signal)
{
	bool interrupted = signal->ssi_signo && signal->ssi_code == SI_KERNEL;

	if (has_ended(child->exit_fd, interrupted ? clock_ns(CLOCK_MONOTONIC) + GRACE : 0))
		return child_wait(child);
	kill(child->pid, SIGTERM);
	if (!has_ended(child->exit_fd, clock_ns(CLOCK_MONOTONIC) + GRACE)) {
		log_note("%s (pid %d) is still running", child->program, child->pid);
		return 0;
	}

	int status = child_wait(child);
	return status == 128 + SIGTERM && signal->ssi_signo != SIGTERM ? 0 : status;
}

/* The previous session is kept under this name until the new one is known to start. */
#define SESSION_DISPLACED ".previous"

static struct error *shift_sessions(const char *folder)
{
	struct error *err = NULL;

	if (folder_has_session(folder, SESSION_PREVIOUS))
		err = folder_rename_session(folder, SESSION_PREVIOUS, SESSION_DISPLACED);
	return err ? err : folder_rename_session(folder, SESSION_CURRENT, SESSION_PREVIOUS);
}

/* A misspelt command must not cost the user a recording. */
static void restore_sessions(const char *folder, bool shifted)
{
	error_free(folder_remove_session(folder, SESSION_CURRENT));
	if (!shifted)
		return;
	error_free(folder_rename_session(folder, SESSION_PREVIOUS, SESSION_CURRENT));
	if (folder_has_session(folder, SESSION_DISPLACED))
		error_free(folder_rename_session(folder, SESSION_DISPLACED, SESSION_PREVIOUS));
}

/* Closes the collector if it fails. */
static struct error *start(const struct recording *recording, struct collector **collector,
			   struct child *child)
{
	bool exists = folder_has_session(recording->folder, SESSION_CURRENT);
	bool shifting = exists && !recording->append;
	struct error *err = shifting ? shift_sessions(recording->folder) : NULL;
	if (err)
		return err;

	err = collector_start(*collector, recording->folder);
	if (!err && recording->command)
		err = child_release(child);
	if (!err)
		return shifting ? folder_remove_session(recording->folder, SESSION_DISPLACED)
				: NULL;
	collector_close(take_ptr(*collector));
	if (shifting || !exists)
		restore_sessions(recording->folder, shifting);
	return err;
}

static struct error *record(struct recording *recording, struct child *child, int signal_fd)
{
	_cleanup_close_ int lock = -1;
	_cleanup_(collector_closep) struct collector *collector = NULL;
	struct error *err = collector_open(recording->settings, &collector);

	if (!err)
		err = folder_lock(recording->folder, &lock);
	if (!err)
		err = start(recording, &collector, child);
	if (err)
		return err;
	recording->user_only = collector_is_user_only(collector);
	if (recording->on_start)
		recording->on_start(recording);
	wait_for_target(recording, collector, child, signal_fd);

	struct signalfd_siginfo signal = take_signals(signal_fd);
	recording->interrupted = signal.ssi_signo;
	/* While the command ends, for the names that a JIT writes at its exit. */
	if (recording->command)
		recording->exit_status = end_command(child, &signal);
	err = collector_finish(collector);
	recording->totals = collector_totals(collector);
	collector_close(take_ptr(collector));
	folder_prune_images(recording->folder);
	return err;
}

struct error *recording_run(struct recording *recording)
{
	_cleanup_(child_abandon) struct child child = { 0 };
	sigset_t before;

	if (recording->command) {
		struct error *err = child_start(recording->command, &child);

		if (err)
			return err;
		if (recording->settings->target == TARGET_COMMAND)
			vec_push(&recording->settings->pids, child.pid);
	}

	_cleanup_close_ int signal_fd = catch_ending_signals(&before);
	struct error *err = signal_fd < 0 ? error_os(errno, "cannot catch signals")
					  : record(recording, &child, signal_fd);
	take_signals(signal_fd);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}

char *recording_summary(const struct recording *recording)
{
	const struct collector_totals *totals = &recording->totals;
	char *text =
		xformat("%" PRIu64 " sample%s", totals->samples, totals->samples == 1 ? "" : "s");
	bool lossless = true;

	if (totals->samples && recording->settings->max_depth) {
		/* Rounded down, so that only all is 100%. */
		uint64_t tenths = (totals->samples - totals->stacks_cut) * 1000 / totals->samples;

		append_format(&text, ", %" PRIu64 ".%" PRIu64 "%% whole stacks", tenths / 10,
			      tenths % 10);
	}
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_LIMIT; cause++) {
		if (!totals->losses[cause])
			continue;

		_cleanup_free_ char *loss = loss_describe(cause, totals->losses[cause]);
		append_format(&text, ", %s", loss);
		lossless = false;
	}
	if (lossless)
		append_format(&text, ", none lost");
	return text;
}
