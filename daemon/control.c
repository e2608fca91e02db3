#include "daemon/control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "daemon/message.h"
#include "daemon/spawn.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/remedy.h"
#include "lib/store/access.h"

#define SOCKET_NAME "sonded.sock"

enum {
	REQUEST_TIME_OUT_MS = 1000,
	REPLY_TIME_OUT_MS = 300 * 1000,
	/* For a daemon that was started at the same moment to open its socket. */
	RIVAL_TRIES = 20,
	RIVAL_PAUSE_US = 50 * 1000,
};

struct reply {
	int32_t pid, sampling, errnum;
	char message[4096], hint[4096]; /* the message is empty on success */
};

/* Through the open folder, since its path may be longer than an address has room for. */
static struct sockaddr_un address_in(int folder_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME,
		 folder_fd);
	return address;
}

static int open_folder(const char *folder)
{
	return open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
}

static bool is_readable(int fd, int time_out_ms)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, time_out_ms)) > 0;
}

char *control_log_path(const char *folder)
{
	return xformat("%s/sonded.log", folder);
}

static struct error *read_reply(int fd, const char *folder, struct daemon_state *ret)
{
	_cleanup_free_ char *log = control_log_path(folder);
	struct reply reply;

	if (!is_readable(fd, REPLY_TIME_OUT_MS))
		return error_hint(error_new("the daemon does not answer"), "see %s", log);
	if (recv(fd, &reply, sizeof(reply), 0) != sizeof(reply))
		return error_hint(error_new("the daemon hung up without an answer"), "see %s", log);
	*ret = (struct daemon_state){ reply.pid, reply.sampling };
	if (!reply.message[0])
		return NULL;

	struct error *err = error_new("%.*s", (int)sizeof(reply.message), reply.message);
	err->errnum = reply.errnum;
	return reply.hint[0] ? error_hint(err, "%.*s", (int)sizeof(reply.hint), reply.hint) : err;
}

struct error *control_ask(const char *folder, enum control_action action, const char *name,
			  struct daemon_state *ret)
{
	_cleanup_close_ int folder_fd = open_folder(folder);
	_cleanup_close_ int fd = folder_fd < 0 ? -1 : new_socket();
	struct sockaddr_un address = address_in(folder_fd);
	struct control_request request = { .action = action };

	*ret = (struct daemon_state){ 0 };
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
		/* A daemon that was killed leaves a socket that refuses. */
		if (errno == ENOENT || errno == ECONNREFUSED)
			return NULL;

		return remedy_root(error_os(errno, "cannot reach the daemon of %s", folder));
	}
	snprintf(request.name, sizeof(request.name), "%s", name ?: "");
	message_send(fd, &request, sizeof(request), -1);

	struct error *err = read_reply(fd, folder, ret);
	/* The connection ends with the daemon, and so after its lock is free. */
	if (!err && action == CONTROL_SHUTDOWN)
		is_readable(fd, REPLY_TIME_OUT_MS);
	return err;
}

static bool rival_answers(const char *folder)
{
	struct daemon_state state = { 0 };

	for (int tries = 0; !state.pid && tries < RIVAL_TRIES; tries++) {
		usleep(RIVAL_PAUSE_US);
		error_free(control_ask(folder, CONTROL_STATUS, NULL, &state));
	}
	return state.pid;
}

struct error *control_launch(const char *folder, bool verbose)
{
	static const char remedy[] = "run as root, or name another folder with --session-dir";
	struct error *err = access_prepare_daemon_folder(folder);
	if (err)
		return err;

	_cleanup_free_ char *absolute = path_absolute(folder), *path = control_log_path(folder);
	_cleanup_close_ int log = open(
		path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	struct stat status;
	int ends[2];
	if (log < 0)
		return error_hint(error_os(errno, "cannot write %s", path), remedy);
	if (fstat(log, &status) != 0 || !S_ISREG(status.st_mode))
		return error_hint(error_new("%s is not a regular file", path), "remove it");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return error_os(errno, "cannot make a socket");

	_cleanup_close_ int ours = ends[0], theirs = ends[1];
	char *argv[] = {
		"sonded", "--launched", "--session-dir", absolute, verbose ? "--verbose" : NULL,
		NULL
	};
	struct daemon_state state;
	pid_t pid;
	err = spawn_helper(argv, (int[]){ -1, log, log, theirs }, 4, &pid);
	if (err)
		return err;
	closep(&theirs);
	err = read_reply(ours, folder, &state);
	if (err && err->errnum == EWOULDBLOCK && rival_answers(folder))
		error_free(take_ptr(err));
	return err;
}

void control_remove_socket(const char *folder)
{
	_cleanup_close_ int folder_fd = open_folder(folder);

	unlinkat(folder_fd, SOCKET_NAME, 0);
}

struct error *control_listen(const char *folder, int *ret_fd)
{
	_cleanup_close_ int folder_fd = open_folder(folder), fd = new_socket();
	struct sockaddr_un address = address_in(folder_fd);

	control_remove_socket(folder);
	if (folder_fd < 0 || fd < 0 || fchmod(fd, 0600) != 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(fd, SOMAXCONN) != 0)
		return error_os(errno, "cannot listen on %s/" SOCKET_NAME, folder);
	*ret_fd = take_fd(&fd);
	return NULL;
}

int control_accept(int listener, struct control_request *ret)
{
	/* cppcheck-suppress nullPointer ; the address is not wanted */
	_cleanup_close_ int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	_cleanup_(error_freep) struct error *err = NULL;

	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
		return -1;
	if (peer.uid != 0 && peer.uid != geteuid()) {
		log_warning("refused a request from the user %u", peer.uid);
		return -1;
	}
	if (!is_readable(fd, REQUEST_TIME_OUT_MS))
		return -1;
	if (recv(fd, ret, sizeof(*ret), MSG_TRUNC) == sizeof(*ret) &&
	    ret->action < CONTROL_ACTION_LIMIT && memchr(ret->name, '\0', sizeof(ret->name)))
		return take_fd(&fd);
	err = error_hint(error_new("the daemon does not know this request"),
			 "if sonde was upgraded, end the daemon with 'kill %d' and start it again",
			 getpid());
	control_reply(fd, &(struct daemon_state){ getpid(), false }, err);
	return -1;
}

void control_reply(int fd, const struct daemon_state *state, const struct error *err)
{
	struct reply reply = { .pid = state->pid, .sampling = state->sampling };

	if (err) {
		reply.errnum = err->errnum;
		snprintf(reply.message, sizeof(reply.message), "%s", err->message);
		snprintf(reply.hint, sizeof(reply.hint), "%s", err->hint ?: "");
	}
	message_send(fd, &reply, sizeof(reply), -1);
}
