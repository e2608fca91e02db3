/* Makes known system calls.  The first argument chooses which; see main(). */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* For the results that the log, and not this program, is to look at. */
#pragma GCC diagnostic ignored "-Wunused-result"

static void files(void)
{
	char first[4], second[40];
	struct iovec out[] = { { "one ", 4 }, { "two\n", 4 } };
	struct iovec in[] = { { first, sizeof(first) }, { second, sizeof(second) } };
	struct open_how how = { .flags = O_RDONLY, .resolve = RESOLVE_BENEATH };
	struct stat status;
	int fd = openat(AT_FDCWD, "made", O_RDWR | O_CREAT | O_EXCL, 0600);

	writev(fd, out, 2);
	pwrite(fd, "0123456789012345678901234567890123456789", 40, 8);
	lseek(fd, 0, SEEK_SET);
	readv(fd, in, 2);
	fstatat(AT_FDCWD, "made", &status, AT_SYMLINK_NOFOLLOW);
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	fcntl(fd, F_GETFL);
	fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK, .l_len = 2 });
	close((int)syscall(SYS_openat2, AT_FDCWD, "made", &how, sizeof(how)));
	symlinkat("made", AT_FDCWD, "link");
	readlinkat(AT_FDCWD, "link", second, sizeof(second));
	renameat2(AT_FDCWD, "link", AT_FDCWD, "made", RENAME_NOREPLACE);
	unlinkat(AT_FDCWD, "link", 0);
	unlinkat(AT_FDCWD, "made", 0);
	close(fd);
}

static void sockets(void)
{
	struct sockaddr_un local = { AF_UNIX, "socket" };
	struct sockaddr_in loopback = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(local);
	int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
	int client = socket(AF_UNIX, SOCK_STREAM, 0), udp = socket(AF_INET, SOCK_DGRAM, 0);
	char text[8], control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8))) = { 0 };
	struct iovec part = { "ping", 4 };
	struct msghdr message = { NULL, 0, &part, 1, control, sizeof(control), 0 };
	struct epoll_event event = { EPOLLIN, { .u64 = 7 } };

	bind(server, (void *)&local, sizeof(local));
	listen(server, 5);
	connect(client, (void *)&local, sizeof(local));

	int peer = accept4(server, (void *)&local, &size, SOCK_NONBLOCK);
	int waiter = epoll_create1(EPOLL_CLOEXEC);
	*CMSG_FIRSTHDR(&message) =
		(struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	sendmsg(client, &message, MSG_NOSIGNAL);
	poll(&(struct pollfd){ .fd = peer, .events = POLLIN }, 1, -1);
	epoll_ctl(waiter, EPOLL_CTL_ADD, peer, &event);
	epoll_wait(waiter, &event, 1, -1);
	part = (struct iovec){ text, sizeof(text) };
	recvmsg(peer, &message, 0);
	recv(peer, text, sizeof(text), 0);
	shutdown(client, SHUT_WR);
	unlink("socket");

	setsockopt(udp, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	size = sizeof(on);
	getsockopt(udp, SOL_SOCKET, SO_ERROR, &on, &size);
	bind(udp, (void *)&loopback, sizeof(loopback));
}

static void handler(int signal)
{
	write(-1, "", 0);
}

static void signals_and_memory(void)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };
	char *memory = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(memory, 4096, PROT_READ | PROT_WRITE);
	madvise(memory, 4096, MADV_DONTNEED);
	munmap(memory, 8192);
	sigaddset(&action.sa_mask, SIGINT);
	sigaddset(&action.sa_mask, SIGRTMIN);
	sigaction(SIGUSR1, &action, NULL);
	kill(getpid(), SIGUSR1);
	sigfillset(&action.sa_mask);
	sigprocmask(SIG_BLOCK, &action.sa_mask, &action.sa_mask);
}

/* Paths and buffers that would mislead a terminal, a reader of the log or a careless tracer. */
static void hostile(void)
{
	static char long_path[6000];
	char *volatile unmapped = (char *)16;

	memset(long_path, 'x', sizeof(long_path) - 1);
	open("a\033[2J\n\"quoted\\\377\0011", O_RDONLY);
	open(long_path, O_RDONLY);
	open(unmapped, O_RDONLY);
	write(-1, "nul\0inside", 10);
	syscall(SYS_writev, -1, unmapped, -1L);
	syscall(499, 1, 2, 3, 4, 5, 6);
}

/* The path lies on a page that only the call itself brings in. */
static void absent_page(void)
{
	int fd = memfd_create("page", 0);

	write(fd, "/on/an/absent/page\0/proc/self/exe", 34);
	open(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0), O_RDONLY);
	execv((char *)mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0) + 19,
	      (char *[]){ "calls", "nothing", NULL });
}

/* Number 20 is getpid in a 32-bit call and writev in a 64-bit one; 5 is open and fstat. */
static void mixed(void)
{
#ifdef __x86_64__
	char *low = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	long number = 20;

	memcpy(low, "/by/int80", 10);
	__asm__ volatile("int $0x80" : "+a"(number) : : "memory", "r8", "r9", "r10", "r11");
	number = 5;
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(low), "c"(O_RDONLY)
			 : "memory", "r8", "r9", "r10", "r11");
#endif
}

static void refused(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_chdir, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules });
	chdir("/refused");
}

static void *many(void *count)
{
	for (long i = 0; i < *(long *)count; i++)
		lseek(-1, i, SEEK_SET);
	return NULL;
}

/* Two processes of two threads each. */
static void family(long count)
{
	pid_t child = fork();
	pthread_t thread;

	pthread_create(&thread, NULL, many, &count);
	many(&count);
	pthread_join(thread, NULL);
	if (child == 0)
		_exit(3);
	wait(NULL);
}

static void *exec_true(void *unused)
{
	execl("/bin/true", "true", NULL);
	return NULL;
}

/* Blocks until the standard input ends. */
static void await_input(void)
{
	char byte;

	while (read(0, &byte, 1) > 0)
		continue;
}

static void *many_after_input(void *count)
{
	await_input();
	return many(count);
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t thread;

	if (strcmp(what, "variety") == 0) {
		files();
		sockets();
		signals_and_memory();
	} else if (strcmp(what, "awkward") == 0) {
		hostile();
		mixed();
		refused();
		absent_page();
	} else if (strcmp(what, "family") == 0) {
		family(count);
	} else if (strcmp(what, "thread-exec") == 0) {
		pthread_create(&thread, NULL, exec_true, NULL);
		pthread_join(thread, NULL);
	} else if (strcmp(what, "waiting") == 0) {
		pthread_create(&thread, NULL, many_after_input, &count);
		many_after_input(&count);
		pthread_join(thread, NULL);
	} else if (strcmp(what, "bursts") == 0) {
		/* Each byte of input starts a burst, and each burst ends with a byte of output. */
		for (char byte; read(0, &byte, 1) == 1; write(1, &byte, 1))
			many(&count);
	} else if (strcmp(what, "nothing") != 0) {
		return 2;
	}
	return 0;
}
