/* sonded: holds a session folder, and samples the machine into it when 'sonde ctl' says so. */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "daemon/privileges.h"
#include "daemon/script_gate.h"
#include "daemon/service.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"
#include "lib/store/access.h"
#include "lib/store/folder.h"

#define LARGEST_LOG MIB(8)

enum {
	LAUNCHER_FD = 3, /* with --launched: where the first reply goes */
	FOLDER_CHECK_MS = 10000,
};

struct arguments {
	const char *folder;
	bool launched, verbose;
};

static const char *const action_names[CONTROL_ACTION_LIMIT] = {
	"status", "start", "restart", "stop", "dump", "reset", "save", "shutdown",
};

static struct error *parse_arguments(char **argv, struct arguments *ret)
{
	*ret = (struct arguments){ .folder = folder_for_daemon(false) };
	while (*++argv) {
		if (streq(*argv, "--launched"))
			ret->launched = true;
		else if (streq(*argv, "--verbose"))
			ret->verbose = true;
		else if (streq(*argv, "--session-dir") && argv[1])
			ret->folder = *++argv;
		else
			return error_hint(
				error_usage("usage: sonded [--session-dir DIR] [--verbose]"),
				"'sonde ctl --start' is the usual way to start it");
	}
	return NULL;
}

/* Without its folder, the daemon could not be told to stop, and would fill files that have no name.
 */
static bool was_removed(const char *folder, int lock)
{
	_cleanup_free_ char *path = xformat("%s/lock", folder);
	struct stat held, named;

	if (lstat(path, &named) != 0)
		return errno == ENOENT || errno == ENOTDIR;
	return fstat(lock, &held) == 0 &&
	       (held.st_dev != named.st_dev || held.st_ino != named.st_ino);
}

/* Any user can cause warnings.  The workers share the open log, so it is emptied in place. */
static void bound_log(const char *folder)
{
	_cleanup_free_ char *path = control_log_path(folder), *older = xformat("%s.1", path);
	struct stat ours, named;

	if (fstat(STDERR_FILENO, &ours) != 0 || (uint64_t)ours.st_size <= LARGEST_LOG ||
	    lstat(path, &named) != 0 || named.st_dev != ours.st_dev || named.st_ino != ours.st_ino)
		return;
	unlink(older);

	_cleanup_close_ int from = file_open_regular(AT_FDCWD, path);
	_cleanup_close_ int to = open(older, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	error_free(file_copy_fd(from, to));
	if (ftruncate(STDERR_FILENO, 0) == 0)
		log_note("earlier lines are in %s", older);
}

/* Tends the folder until there is something to read.  False if it is time to end. */
static bool wait_for_client(struct service *service, int lock, struct pollfd *polled, size_t count)
{
	while (!was_removed(service->folder, lock)) {
		int64_t left = service_tend(service) / NS_PER_MS + 1;

		bound_log(service->folder);
		if (poll(polled, count, (int)MIN(MAX(left, 0), FOLDER_CHECK_MS)) > 0)
			return !polled[0].revents && !was_removed(service->folder, lock);
	}
	return false;
}

/* Returns the connection that asked for the end, or -1 after a signal or the folder's removal. */
static int serve(struct service *service, int lock, int listener, int signals, bool verbose)
{
	struct pollfd polled[] = { { signals, POLLIN, 0 }, { listener, POLLIN, 0 } };
	struct control_request request;

	while (wait_for_client(service, lock, polled, ARRAY_SIZE(polled))) {
		_cleanup_close_ int fd =
			polled[1].revents ? control_accept(listener, &request) : -1;
		if (fd < 0)
			continue;

		struct daemon_state state = { getpid(), service->sampling };
		if (verbose || (request.action != CONTROL_STATUS && request.action != CONTROL_DUMP))
			log_note("asked to %s%s%s", action_names[request.action],
				 request.name[0] ? " as " : "", request.name);

		struct error *err = service_do(service, request.action, request.name);
		control_reply(fd, &state, err);
		if (!err && request.action == CONTROL_SHUTDOWN)
			return take_fd(&fd);
		if (err && request.action != CONTROL_STATUS)
			log_error(take_ptr(err));
		error_free(err);
	}
	return -1;
}

static struct error *run(const struct arguments *arguments)
{
	/* Closed last: whoever asked for the end waits for that. */
	_cleanup_close_ int last_client = -1;
	_cleanup_close_ int signals = catch_ending_signals(NULL), lock = -1, listener = -1;
	struct error *err = access_prepare_daemon_folder(arguments->folder)
				    ?: folder_lock(arguments->folder, &lock);
	_cleanup_free_ char *folder = path_absolute(arguments->folder);
	_cleanup_(service_free) struct service service = { .folder = folder };

	if (!err && (signals < 0 || chdir("/") != 0))
		err = error_os(errno, "cannot become a daemon");
	if (!err)
		err = control_listen(folder, &listener);
	if (!err)
		err = script_gate_start(folder) ?: privileges_limit();
	if (arguments->launched) {
		control_reply(LAUNCHER_FD, &(struct daemon_state){ getpid(), false }, err);
		close(LAUNCHER_FD);
	}
	if (err)
		return err;

	log_note("%s started, pid %d", PACKAGE_STRING, getpid());
	last_client = serve(&service, lock, listener, signals, arguments->verbose);
	/* A folder that was made anew may have another daemon, whose session this one must not
	 * touch. */
	if (was_removed(folder, lock))
		_exit(log_error(error_new("the folder %s was moved or removed", folder)));
	control_remove_socket(folder);
	err = service_do(&service, CONTROL_SHUTDOWN, NULL);
	log_note("ended");
	return err;
}

int main(int argc, char **argv)
{
	struct arguments arguments;

	log_set_program("sonded");
	log_enable_timestamps();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	struct error *err = argc ? parse_arguments(argv, &arguments) : error_usage("no arguments");
	if (!err)
		err = run(&arguments);
	return err ? log_error(err) : 0;
}
