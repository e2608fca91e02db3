#include "events/child.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/base/file.h"

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_BY_SIGNAL = 128,
};

static _Noreturn void exec_when_released(char *const argv[], int gate_fd)
{
	sigset_t none;
	char go;

	if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) != 1)
		_exit(EXIT_CANNOT_RUN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(argv[0], argv);

	int errnum = errno;
	send(gate_fd, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

struct error *child_start(char *const argv[], struct child *ret)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) < 0)
		return error_os(errno, "cannot start %s", argv[0]);

	_cleanup_close_ int ours = gate[0];
	_cleanup_close_ int theirs = gate[1];
	/* Where SIGCHLD is ignored, the kernel throws the exit status away. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	if (pid < 0)
		return error_os(errno, "cannot start %s", argv[0]);
	if (pid == 0) {
		signal(SIGCHLD, inherited);
		restore_descriptor_limit();
		closep(&ours);
		exec_when_released(argv, theirs);
	}

	*ret = (struct child){ .pid = pid, .gate_fd = take_fd(&ours), .program = argv[0] };
	ret->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (ret->exit_fd < 0) {
		struct error *err = error_os(errno, "cannot watch %s", argv[0]);

		child_abandon(ret);
		return err;
	}
	return NULL;
}

struct error *child_release(struct child *child)
{
	int errnum = 0;

	/* A successful exec closes the other end.  So does death, which child_wait() then tells. */
	send(child->gate_fd, "", 1, MSG_NOSIGNAL);
	ssize_t size = TEMP_FAILURE_RETRY(recv(child->gate_fd, &errnum, sizeof(errnum), 0));
	closep(&child->gate_fd);
	if (size != sizeof(errnum))
		return NULL;

	child_wait(child);

	struct error *err = error_os(errnum, "cannot run %s", child->program);
	err->exit_status = errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (errnum != ENOENT)
		return err;
	if (strchr(child->program, '/'))
		return access(child->program, F_OK) == 0
			       ? error_hint(err, "the file is there, so its interpreter is missing")
			       : err;
	if (access(child->program, X_OK) == 0)
		return error_hint(err, "to run the one in this folder, write ./%s", child->program);
	return error_hint(err, "it is in no folder of PATH");
}

int child_wait(struct child *child)
{
	int status = 0;
	pid_t waited = TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));

	closep(&child->exit_fd);
	child->pid = 0;
	if (waited < 0)
		return EXIT_FAILURE;
	return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_abandon(struct child *child)
{
	if (!child->pid)
		return;
	if (child->gate_fd >= 0) {
		/* Closing the gate is not enough if a later fork holds a copy of it. */
		kill(child->pid, SIGKILL);
		closep(&child->gate_fd);
		child_wait(child);
	}
	closep(&child->exit_fd);
	child->pid = 0;
}
