#include "daemon/script_gate.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "daemon/message.h"
#include "daemon/spawn.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/vec.h"
#include "lib/store/folder.h"

enum {
	LISTENER_FD = 3,
	LOCK_FD = 4,
	SPARE_FD = 10,
};

struct run {
	uid_t user;
	pid_t pid;
};

typedef VEC(struct run) run_vec;

bool script_caller_read(int fd, struct script_caller *ret)
{
	socklen_t size = sizeof(ret->ids), groups_size = NGROUPS_MAX * sizeof(gid_t);

	ret->groups = xcalloc(1, groups_size);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &ret->ids, &size) != 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, ret->groups, &groups_size) != 0)
		return false;
	ret->group_count = groups_size / sizeof(gid_t);
	return true;
}

/* Valid until the next call. */
static const struct group *group_named(const char *name)
{
	/* cppcheck-suppress getgrnamCalled ; there is only one thread */
	return getgrnam(name);
}

static bool is_member(const struct script_caller *caller, const char *name)
{
	const struct group *group = group_named(name);

	for (size_t i = 0; group && i < caller->group_count; i++)
		if (caller->groups[i] == group->gr_gid)
			return true;
	return group && caller->ids.gid == group->gr_gid;
}

/* Forgets those that have ended.  Each leads a session, which a reused pid seldom does. */
static size_t count_runs(run_vec *runs, uid_t user)
{
	size_t kept = 0, count = 0;

	vec_for_each(run, runs) {
		if (getsid(run->pid) != run->pid)
			continue;
		count += run->user == user;
		runs->items[kept++] = *run;
	}
	runs->count = kept;
	return count;
}

/* Nothing that the caller sends is read as root. */
static void admit(int fd, run_vec *runs)
{
	struct script_caller caller = { 0 };
	bool is_known = script_caller_read(fd, &caller) && caller.ids.uid != 0;
	char *group = !is_known			      ? NULL
		      : is_member(&caller, "stapdev") ? "stapdev"
		      : is_member(&caller, "stapusr") ? "stapusr"
						      : NULL;
	pid_t pid;

	free(caller.groups);
	if (!group)
		return;
	if (count_runs(runs, caller.ids.uid) >= SCRIPT_RUNS_PER_USER) {
		message_send(fd, &(int32_t){ SCRIPT_TOO_MANY }, sizeof(int32_t), -1);
		return;
	}
	log_note("serving the user %u as a member of %s", caller.ids.uid, group);

	struct error *err = spawn_helper((char *[]){ "sonde-run", group, NULL },
					 (int[]){ -1, -1, STDERR_FILENO, fd }, 4, &pid);
	if (err)
		log_error(err);
	else
		vec_push(runs, (struct run){ caller.ids.uid, pid });
}

static _Noreturn void serve(pid_t daemon, int listener, int lock)
{
	run_vec runs = { 0 };

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != daemon)
		_exit(0);
	/* The daemon's own lock and connections must end with it. */
	listener = fcntl(listener, F_DUPFD, SPARE_FD);
	lock = fcntl(lock, F_DUPFD, SPARE_FD);
	dup2(listener, LISTENER_FD);
	dup2(lock, LOCK_FD);
	closefrom(LOCK_FD + 1);
	prctl(PR_SET_NAME, "sonded-scripts");
	signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, &(sigset_t){ 0 }, NULL);
	clearenv();
	for (;;) {
		/* cppcheck-suppress nullPointer ; the address is not wanted */
		_cleanup_close_ int fd = accept4(LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);

		if (fd >= 0)
			admit(fd, &runs);
		else
			sleep(1);
	}
}

struct error *script_gate_start(const char *folder)
{
	struct sockaddr_un address = { AF_UNIX, SCRIPT_SOCKET };
	_cleanup_free_ char *usual = path_absolute(folder_for_daemon(false));
	_cleanup_free_ char *old = path_absolute(folder_for_daemon(true));

	if (geteuid() != 0 || !(streq(folder, usual) || streq(folder, old)) ||
	    !(group_named("stapdev") || group_named("stapusr")))
		return NULL;
	if ((mkdir(SCRIPT_SOCKET_FOLDER, 0755) != 0 && errno != EEXIST) ||
	    chmod(SCRIPT_SOCKET_FOLDER, 0755) != 0)
		return error_os(errno, "cannot make " SCRIPT_SOCKET_FOLDER);

	_cleanup_close_ int lock =
		open(SCRIPT_SOCKET_FOLDER "/scripts.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) != 0)
		return errno == EWOULDBLOCK ? NULL : error_os(errno, "cannot lock " SCRIPT_SOCKET);
	unlink(SCRIPT_SOCKET);

	_cleanup_close_ int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    chmod(SCRIPT_SOCKET, 0666) != 0 || listen(listener, SOMAXCONN) != 0)
		return error_os(errno, "cannot listen on " SCRIPT_SOCKET);

	pid_t daemon = getpid(), pid = fork();
	if (pid == 0)
		serve(daemon, listener, lock);
	return pid < 0 ? error_os(errno, "cannot serve " SCRIPT_SOCKET) : NULL;
}
