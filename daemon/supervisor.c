#include "daemon/supervisor.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/message.h"
#include "daemon/spawn.h"
#include "lib/base/file.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"

/* For one record.  The slowest is the first sample of a huge file that must be hashed. */
#define LONGEST_SILENCE (20 * NS_PER_SECOND)
#define RESTART_PAUSE (100 * NS_PER_MS)
#define LARGEST_BATCH MIB(256)

struct supervisor {
	struct supervisor_parts parts;
	pthread_t thread;
	int socket;
	uint64_t samples_settled; /* seen by a worker whose batch arrived, or counted as lost */

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t stop;
	pid_t pid; /* 0 while there is no worker */
	bool stopping;
	struct commit_header totals;
	uint64_t requests, progress;
	int64_t progressed_at;
};

static struct error *start_worker(struct supervisor *supervisor)
{
	const struct queue *queue = supervisor->parts.queue;
	char *argv[] = { "sonde-worker", PACKAGE_VERSION, (char *)log_program(), NULL };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return error_os(errno, "cannot make a socket for the worker");

	_cleanup_close_ int ours = ends[0], theirs = ends[1];
	const int fds[WORKER_FD_LIMIT] = { -1,
					   -1,
					   STDERR_FILENO,
					   [WORKER_HOST_FD] = theirs,
					   [WORKER_QUEUE_FD] = queue->memory_fd,
					   [WORKER_NOTICES_FD] = queue->notices[0] };
	struct error *err = spawn_helper(argv, fds, WORKER_FD_LIMIT, &supervisor->pid);
	if (err)
		return err;
	supervisor->socket = take_fd(&ours);
	supervisor->progressed_at = clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

/* With the lock held, so that no one signals the pid after it is free.  Returns the wait status. */
static int end_worker(struct supervisor *supervisor)
{
	int status = 0;

	if (supervisor->pid) {
		kill(supervisor->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(supervisor->pid, &status, 0));
	}
	supervisor->pid = 0;
	closep(&supervisor->socket);
	return status;
}

/* A worker writes only rows of samples, and one row for the batch. */
static bool check_batch(const char *bytes, size_t size, struct store_sizes *sizes)
{
	struct batch_cursor cursor = { (const uint8_t *)bytes, (const uint8_t *)bytes + size,
				       *sizes, false };
	enum store_table table;
	union store_row row;

	while (batch_next(&cursor, &table, &row))
		if (table == STORE_RUNS || table == STORE_EVENTS)
			return false;
	if (cursor.damaged || cursor.sizes.rows[STORE_BATCHES] != sizes->rows[STORE_BATCHES] + 1)
		return false;
	*sizes = cursor.sizes;
	return true;
}

static bool take_batch(struct supervisor *supervisor, int fd)
{
	const struct supervisor_parts *parts = &supervisor->parts;
	_cleanup_free_ char *contents = NULL;
	struct commit_header header;
	size_t size = 0;

	if (lseek(fd, 0, SEEK_SET) == 0)
		error_free(file_read_fd(fd, LARGEST_BATCH, &contents, &size));
	if (!contents || size < sizeof(header) ||
	    !check_batch(contents + sizeof(header), size - sizeof(header), &parts->setup->sizes))
		return false;
	memcpy(&header, contents, sizeof(header));

	/* What was sent and no worker accounts for went down with one that failed. */
	supervisor->samples_settled += header.samples_seen;
	if (header.samples_sent > supervisor->samples_settled) {
		ledger_add_loss(parts->ledger, LEDGER_UNKNOWN, LEDGER_UNKNOWN, LOSS_WORKER_FAILED,
				header.samples_sent - supervisor->samples_settled);
		supervisor->samples_settled = header.samples_sent;
	}
	pthread_mutex_lock(&supervisor->lock);
	supervisor->totals.samples_counted += header.samples_counted;
	supervisor->totals.stacks_cut += header.stacks_cut;
	pthread_mutex_unlock(&supervisor->lock);

	struct batch batch = { .sizes = parts->setup->sizes };
	vec_reserve(&batch.bytes, size);
	batch.bytes.count = size - sizeof(header);
	memcpy(batch.bytes.items, contents + sizeof(header), batch.bytes.count);
	ledger_move_to(parts->ledger, &batch, parts->setup->first_event);
	parts->setup->sizes = batch.sizes;
	committer_add(parts->committer, batch.bytes.items, batch.bytes.count, header.flush);
	vec_free(&batch.bytes);
	return true;
}

/* False if the worker has gone, or has broken the protocol. */
static bool serve_one(struct supervisor *supervisor)
{
	const struct supervisor_parts *parts = &supervisor->parts;
	_cleanup_close_ int given = -1, answer = -1;
	struct host_request request;
	ssize_t size = message_receive(supervisor->socket, &request, sizeof(request), &given);
	int32_t errnum = 0;

	if (size <= (ssize_t)offsetof(struct host_request, text) || ((char *)&request)[size - 1])
		return false;
	__atomic_add_fetch(&supervisor->requests, 1, __ATOMIC_RELAXED);
	if (request.question == HOST_COMMIT) {
		if (!take_batch(supervisor, given))
			return false;
	} else if (request.question == HOST_KEEP) {
		if (given >= 0)
			keeper_add(parts->keeper, &request, take_fd(&given));
	} else {
		answer = request.question == HOST_SETUP
				 ? memory_file(parts->setup, parts->setup_size)
				 : broker_answer(parts->broker, &request);
		errnum = answer < 0 ? errno : 0;
	}
	return message_send(supervisor->socket, &errnum, sizeof(errnum), answer);
}

/* False if the supervisor is stopping. */
static bool replace_worker(struct supervisor *supervisor)
{
	volatile struct worker_status *status = supervisor->parts.queue->status;

	LOCK_SCOPE(&supervisor->lock);
	int ending = end_worker(supervisor);
	if (supervisor->stopping)
		return false;
	log_warning("the unwinding process failed (%s), and is started again",
		    WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending)) : "it exited");
	broker_forget_worker(supervisor->parts.broker, status->suspect);
	status->suspect = (struct file_key){ 0 };

	for (int64_t pause = RESTART_PAUSE;; pause = MIN(2 * pause, 60 * NS_PER_SECOND)) {
		wait_until(&supervisor->stop, &supervisor->lock, clock_ns(CLOCK_MONOTONIC) + pause);
		if (supervisor->stopping)
			return false;

		struct error *err = start_worker(supervisor);
		if (!err)
			return true;
		log_error_as_warning(err);
	}
}

static void *run(void *context)
{
	struct supervisor *supervisor = context;

	do {
		while (serve_one(supervisor))
			continue;
	} while (replace_worker(supervisor));
	return NULL;
}

struct error *supervisor_start(const struct supervisor_parts *parts, struct supervisor **ret)
{
	_cleanup_free_ struct supervisor *supervisor = xcalloc(1, sizeof(*supervisor));

	*supervisor = (struct supervisor){ .parts = *parts,
					   .socket = -1,
					   .lock = PTHREAD_MUTEX_INITIALIZER,
					   .stop = PTHREAD_COND_INITIALIZER };

	struct error *err = start_worker(supervisor);
	if (!err && !serve_one(supervisor))
		err = error_hint(error_new("sonde-worker did not start"),
				 "see its message above, or install sonde anew");
	if (!err)
		err = thread_start("sonde-serve", run, supervisor, &supervisor->thread);
	if (err)
		end_worker(supervisor);
	else
		*ret = take_ptr(supervisor);
	return err;
}

void supervisor_stop(struct supervisor *supervisor)
{
	if (!supervisor)
		return;
	pthread_mutex_lock(&supervisor->lock);
	supervisor->stopping = true;
	if (supervisor->pid)
		kill(supervisor->pid, SIGKILL);
	pthread_cond_signal(&supervisor->stop);
	pthread_mutex_unlock(&supervisor->lock);
	pthread_join(supervisor->thread, NULL);
	free(supervisor);
}

void supervisor_watch(struct supervisor *supervisor, bool has_work)
{
	uint64_t progress = supervisor->parts.queue->status->records_done +
			    __atomic_load_n(&supervisor->requests, __ATOMIC_RELAXED);
	int64_t now = clock_ns(CLOCK_MONOTONIC);

	/* The lock is held while a worker is replaced, and the caller must not wait for that. */
	if (pthread_mutex_trylock(&supervisor->lock) != 0)
		return;
	if (!has_work || progress != supervisor->progress)
		supervisor->progressed_at = now;
	supervisor->progress = progress;
	if (supervisor->pid && now - supervisor->progressed_at > LONGEST_SILENCE)
		kill(supervisor->pid, SIGKILL);
	pthread_mutex_unlock(&supervisor->lock);
}

struct commit_header supervisor_totals(struct supervisor *supervisor)
{
	LOCK_SCOPE(&supervisor->lock);
	return supervisor->totals;
}
