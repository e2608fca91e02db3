/*
 * A service whose waits are known, each in a thread and a function of its own.  It prints "ready"
 * once all threads exist.  Each byte on standard input then starts a round of work, which ends with
 * a line "done".
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("")

enum {
	IDLERS = 10,
	HOLD_US = 300000,
	REPLY_US = 100000,
};

static struct {
	long entries[5];
	pthread_mutex_t lock;
} ledger = { .lock = PTHREAD_MUTEX_INITIALIZER };

static pthread_mutex_t forgotten_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static sem_t held, finished;
static int client, server;
static _Atomic pid_t at_lock, at_socket; /* the clerk, once it is about to block there */

static void await_blocking(_Atomic pid_t *thread)
{
	char path[64], status[64] = "";

	while (!*thread)
		usleep(1000);
	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", *thread);
	while (!strstr(status, ") S ")) {
		int fd = open(path, O_RDONLY);

		if (read(fd, status, sizeof(status) - 1) <= 0)
			exit(1);
		close(fd);
	}
	*thread = 0;
}

KEEP static void *await_work(void *unused)
{
	pthread_mutex_lock(&queue_lock);
	for (;;)
		pthread_cond_wait(&queue_filled, &queue_lock);
}

KEEP static void *doze(void *unused)
{
	for (;;)
		sleep(1000);
}

KEEP static void *hang(void *unused)
{
	pthread_mutex_lock(&forgotten_lock);
	NO_TAIL_CALL();
	return NULL;
}

KEEP static void post_entry(void)
{
	pthread_mutex_lock(&ledger.lock);
	pthread_mutex_unlock(&ledger.lock);
	NO_TAIL_CALL();
}

KEEP static void await_reply(void)
{
	char reply;

	if (recv(client, &reply, 1, 0) != 1)
		exit(1);
}

KEEP static void save(void)
{
	static char page[4096];
	int fd = open("saved", O_WRONLY | O_CREAT, 0600);

	if (write(fd, page, sizeof(page)) < 0 || fsync(fd) != 0)
		exit(1);
	close(fd);
}

KEEP static void *clerk(void *unused)
{
	for (;;) {
		sem_wait(&held);
		at_lock = gettid();
		post_entry();
		at_socket = gettid();
		await_reply();
		save();
		sem_post(&finished);
	}
}

KEEP static void audit(void)
{
	pthread_mutex_lock(&ledger.lock);
	sem_post(&held);
	await_blocking(&at_lock);
	usleep(HOLD_US);
	pthread_mutex_unlock(&ledger.lock);
	NO_TAIL_CALL();
}

KEEP static void reply(void)
{
	await_blocking(&at_socket);
	usleep(REPLY_US);
	if (send(server, "x", 1, 0) != 1)
		exit(1);
}

static void start(const char *name, void *(*run)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, NULL);
	pthread_setname_np(thread, name);
}

int main(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		return 1;
	client = ends[0];
	server = ends[1];
	sem_init(&held, 0, 0);
	sem_init(&finished, 0, 0);
	pthread_mutex_lock(&forgotten_lock);
	for (int i = 0; i < IDLERS; i++)
		start("idler", await_work);
	start("dozer", doze);
	start("hanger", hang);
	start("clerk", clerk);
	setlinebuf(stdout);
	puts("ready");
	while (getchar() != EOF) {
		audit();
		reply();
		sem_wait(&finished);
		puts("done");
	}
	return 0;
}
