#include "daemon/script_call.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/capability.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "daemon/message.h"
#include "daemon/script_gate.h"
#include "lib/base/file.h"
#include "lib/base/rights.h"
#include "lib/base/signals.h"

enum {
	CALL_VERSION = 1,
	FOLDER_SLOT = 3, /* after the standard streams */
	WORDS_SLOT,
	SLOT_COUNT,
};

/* With each descriptor.  The words are the arguments and then the environment. */
struct call_header {
	uint32_t version, umask, argument_count;
};

bool script_call_is_needed(void)
{
	cap_flag_value_t has_bpf = CAP_CLEAR, has_admin = CAP_CLEAR;
	cap_t own = cap_get_proc();

	cap_get_flag(own, CAP_BPF, CAP_EFFECTIVE, &has_bpf);
	cap_get_flag(own, CAP_SYS_ADMIN, CAP_EFFECTIVE, &has_admin);
	cap_free(own);
	return geteuid() != 0 && has_bpf == CAP_CLEAR && has_admin == CAP_CLEAR;
}

static bool send_call(int fd, char *const *argv)
{
	struct call_header header = { .version = CALL_VERSION, .umask = umask(0) };
	_cleanup_free_ char *words = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&words, &size);

	umask(header.umask);
	for (; *argv; argv++, header.argument_count++)
		fwrite(*argv, 1, strlen(*argv) + 1, out);
	for (char **setting = environ; setting && *setting; setting++)
		fwrite(*setting, 1, strlen(*setting) + 1, out);
	fclose(out);

	_cleanup_close_ int folder = open("/proc/self/cwd", O_PATH | O_CLOEXEC);
	_cleanup_close_ int file = memory_file(words, size);
	const int slots[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, folder, file };
	for (size_t i = 0; i < SLOT_COUNT; i++)
		if (!message_send(fd, &header, sizeof(header), slots[i]))
			return false;
	return true;
}

static bool receive_number(int fd, int32_t *ret)
{
	ssize_t size = TEMP_FAILURE_RETRY(recv(fd, ret, sizeof(*ret), 0));

	/* The other end left signals unread.  That is told first, and then what it sent. */
	if (size < 0 && errno == ECONNRESET)
		size = recv(fd, ret, sizeof(*ret), 0);
	return size == sizeof(*ret);
}

struct error *script_call_make(char *const *argv, int *ret_status)
{
	struct sockaddr_un address = { AF_UNIX, SCRIPT_SOCKET };
	struct signalfd_siginfo taken;
	sigset_t before;
	int32_t number;

	/* A closed stream would otherwise become the socket. */
	for (int stream = 0; stream <= STDERR_FILENO; stream++)
		if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			return error_os(errno, "cannot open /dev/null");

	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	*ret_status = SCRIPT_DECLINED;
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    !receive_number(fd, &number))
		return NULL;
	if (number == SCRIPT_TOO_MANY)
		return error_hint(
			error_new("sonded already runs %d scripts for you", SCRIPT_RUNS_PER_USER),
			"end one of them first");
	if (number != CALL_VERSION)
		return error_new("the running sonded is of another release than this program");
	if (!send_call(fd, argv))
		return error_os(errno, "cannot hand the script to sonded");

	_cleanup_close_ int signals = catch_ending_signals(&before);
	struct pollfd polled[] = { { fd, POLLIN, 0 }, { signals, POLLIN, 0 } };
	while (poll(polled, ARRAY_SIZE(polled), -1) < 0 || !polled[0].revents)
		if (read(signals, &taken, sizeof(taken)) > 0)
			message_send(fd, "", 1, -1);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (!receive_number(fd, &number))
		return error_new("the script was ended before it could finish");
	*ret_status = number;
	return NULL;
}

static struct error *take_words(int fd, size_t argument_count, struct script_call *call)
{
	_cleanup_free_ char *words = NULL;
	size_t size = 0;
	struct error *err = file_read_fd(fd, MIB(16), &words, &size);

	for (size_t at = 0; !err && at < size; at += strlen(words + at) + 1) {
		string_vec *list =
			call->argv.count < argument_count ? &call->argv : &call->environment;

		vec_push(list, xstrdup(words + at));
	}
	vec_push(&call->argv, NULL);
	vec_push(&call->environment, NULL);
	return err;
}

static struct error *watch_caller(void)
{
	if (fcntl(SCRIPT_CALLER_FD, F_SETOWN, getpid()) != 0 ||
	    fcntl(SCRIPT_CALLER_FD, F_SETSIG, SIGINT) != 0 ||
	    fcntl(SCRIPT_CALLER_FD, F_SETFL, O_ASYNC) != 0)
		return error_os(errno, "cannot watch the caller");
	if (poll(&(struct pollfd){ SCRIPT_CALLER_FD, POLLIN, 0 }, 1, 0) != 0)
		return error_new("interrupted");
	return NULL;
}

struct error *script_call_take(struct script_call *ret)
{
	struct script_caller caller = { 0 };
	struct call_header header = { 0 };
	struct error *err = script_caller_read(SCRIPT_CALLER_FD, &caller)
				    ? rights_become(caller.ids.uid, caller.ids.gid, caller.groups,
						    caller.group_count)
				    : error_usage("only sonded starts this program");

	free(caller.groups);
	if (err)
		return err;
	fcntl(SCRIPT_CALLER_FD, F_SETFD, FD_CLOEXEC);
	message_send(SCRIPT_CALLER_FD, &(int32_t){ CALL_VERSION }, sizeof(int32_t), -1);
	for (int slot = 0; slot < SLOT_COUNT && !err; slot++) {
		_cleanup_close_ int fd = -1;

		if (message_receive(SCRIPT_CALLER_FD, &header, sizeof(header), &fd) !=
			    sizeof(header) ||
		    fd < 0 || header.version != CALL_VERSION)
			err = error_new("the caller's request is not whole");
		else if (slot == WORDS_SLOT)
			err = take_words(fd, header.argument_count, ret);
		else if ((slot == FOLDER_SLOT ? fchdir(fd) : dup2(fd, slot)) < 0)
			err = error_os(errno, "cannot take the caller's %s",
				       slot == FOLDER_SLOT ? "current folder" : "streams");
	}
	umask(header.umask);
	return err ?: watch_caller();
}

void script_call_finish(struct script_call *call, int status)
{
	fcntl(SCRIPT_CALLER_FD, F_SETFL, 0);
	message_send(SCRIPT_CALLER_FD, &(int32_t){ status }, sizeof(int32_t), -1);
	string_vec_free(&call->argv);
	string_vec_free(&call->environment);
}
