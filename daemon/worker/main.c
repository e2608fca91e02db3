/*
 * sonde-worker: unwinds and sums the collector's samples.  It parses the ELF files of any user, so
 * it gives up its privileges first, and it sees every process's stack, so no one may inspect it.
 */
#include <grp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "daemon/message.h"
#include "daemon/worker/recorder.h"
#include "lib/base/file.h"
#include "lib/base/log.h"

/* Debian reserves this id and gives it to no account, unlike nobody's, which many services share.
 */
enum {
	WORKER_ID = 65533
};

#ifdef __SANITIZE_ADDRESS__
/* The leak checker would have to trace this process, which forbids that. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
	return 1;
}
#endif

static struct error *drop_privileges(void)
{
	pid_t parent = getppid();

	/* A user namespace may have no other id to give.  Root without capabilities must do then.
	 */
	if (geteuid() == 0 && setgroups(0, NULL) == 0 &&
	    setresgid(WORKER_ID, WORKER_ID, WORKER_ID) == 0 &&
	    setresuid(WORKER_ID, WORKER_ID, WORKER_ID) != 0)
		return error_os(errno, "cannot change the worker's user");

	cap_t none = cap_init();
	bool dropped = none && cap_set_proc(none) == 0;
	cap_free(none);
	if (!dropped || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    prctl(PR_SET_DUMPABLE, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
	    chdir("/") != 0)
		return error_os(errno, "cannot drop the worker's privileges");
	if (getppid() != parent)
		exit(0);
	return NULL;
}

static int ask_collector(struct host *host, const struct host_request *request, int given_fd)
{
	size_t size = offsetof(struct host_request, text) + strlen(request->text) + 1;
	int32_t errnum;
	int fd;

	/* Without the collector there is no one to work for. */
	if (!message_send(WORKER_HOST_FD, request, size, given_fd) ||
	    message_receive(WORKER_HOST_FD, &errnum, sizeof(errnum), &fd) != sizeof(errnum))
		exit(0);
	errno = errnum;
	return fd;
}

static void take_records(void *recorder, const struct record *const *records, size_t count)
{
	recorder_take_all(recorder, records, count);
}

static struct error *work(void)
{
	struct host host = { ask_collector };
	volatile struct worker_status *status = NULL;
	_cleanup_free_ char *setup = NULL;

	struct error *err = drop_privileges();
	if (!err)
		err = queue_map(WORKER_QUEUE_FD, &status);
	if (err)
		return err;

	_cleanup_close_ int fd =
		ask_collector(&host, &(struct host_request){ .question = HOST_SETUP }, -1);
	err = file_read_fd(fd, MIB(1024), &setup, NULL);
	if (err)
		return err;

	struct recorder *recorder = recorder_create(&host, (void *)setup, &status->suspect);
	queue_read(status, WORKER_NOTICES_FD, ((const struct worker_setup *)setup)->threads > 1,
		   take_records, recorder);
	recorder_destroy(recorder);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3 || !streq(argv[1], PACKAGE_VERSION))
		return log_error(error_hint(error_usage("sonde-worker is started by sonde itself"),
					    "if sonde was upgraded meanwhile, start it again"));
	log_set_program(argv[2]);
	if (streq(argv[2], "sonded"))
		log_enable_timestamps();

	struct error *err = work();
	return err ? log_error(err) : 0;
}
