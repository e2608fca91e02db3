/*
 * known_load FILE DISK: a little of everything that the tapsets see, in exact amounts.
 * It writes to DISK and uses fixed ports on the loopback, so it is for a guest.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) must((long)(call), #call)

static char buffer[8192] __attribute__((aligned(4096)));

static long must(long result, const char *call)
{
	if (result == -1) {
		perror(call);
		exit(1);
	}
	return result;
}

static void use_file(const char *path)
{
	int fd = (int)MUST(open(path, O_RDWR));

	for (int i = 0; i < 16; i++)
		MUST(pwrite(fd, buffer, 4096, i * 4096L));
	for (int i = 0; i < 32; i++)
		MUST(read(fd, buffer, 2048));
	MUST(fchmod(fd, 0640));
	MUST(syscall(SYS_close, fd));
	syscall(SYS_close, 777);
#ifdef SYS_open
	for (int i = 0; i < 7; i++)
		syscall(SYS_open, "/no/such/file", O_RDONLY);
#endif
}

static void use_disk(const char *path)
{
	int fd = (int)MUST(open(path, O_RDWR | O_DIRECT));

	for (int i = 0; i < 9; i++)
		MUST(pwrite(fd, buffer, 8192, 1048576 + i * 16384L));
	for (int i = 0; i < 5; i++)
		MUST(pread(fd, buffer, 4096, 0));
	close(fd);
}

static void *map(void *address, size_t size, int flags)
{
	flags |= MAP_PRIVATE | MAP_ANONYMOUS;
	/* cppcheck-suppress invalidFunctionArg ; -1 is right for an anonymous mapping */
	return mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
}

static void use_memory(void)
{
	size_t size = 100 * 4096UL;
	volatile char *pages = map((void *)0x50000000, size, MAP_FIXED_NOREPLACE);

	MUST(pages);
	for (size_t at = 0; at < size; at += 4096)
		if (at < 60 * 4096UL)
			pages[at] = 1;
		else
			buffer[0] = pages[at];
	munmap((void *)pages, size);
	/* The kernel refuses a terabyte. */
	/* cppcheck-suppress leakReturnValNotUsed ; it is meant to fail */
	if (map(NULL, 1UL << 40, 0) != MAP_FAILED)
		exit(1);
}

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* The client is 127.0.0.2:5002 and the server 127.0.0.1:5001; or both are ::1. */
static union address end(int family, int number)
{
	uint16_t port = htons(5000 + number);

	if (family == AF_INET6)
		return (union address){ .v6 = { AF_INET6, port, 0, IN6ADDR_LOOPBACK_INIT, 0 } };
	return (union address){ .v4 = { AF_INET, port, { htonl(0x7f000000 + number) }, { 0 } } };
}

static int bound(int family, int type, int number)
{
	union address address = end(family, number);
	int fd = (int)MUST(socket(family, type, 0)), on = 1;

	MUST(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	MUST(bind(fd, &address.any, sizeof(address)));
	return fd;
}

/* A stream ends with a reset, which leaves its ports free for the next run. */
static void talk(int family, int type, int count, size_t size)
{
	union address to = end(family, 1), from = end(family, 2);
	int server = bound(family, type, 1), client = bound(family, type, 2), peer = server;

	MUST(type == SOCK_STREAM ? listen(server, 1) : connect(server, &from.any, sizeof(from)));
	MUST(connect(client, &to.any, sizeof(to)));
	if (type == SOCK_STREAM)
		peer = (int)MUST(accept(server, NULL, NULL));
	for (int i = 0; i < count; i++) {
		MUST(send(client, buffer, size, 0));
		MUST(recv(peer, buffer, size, MSG_WAITALL));
	}
	if (type == SOCK_STREAM) {
		struct linger at_once = { 1, 0 };

		MUST(shutdown(client, SHUT_WR));
		MUST(recv(peer, buffer, 1, 0));
		MUST(setsockopt(peer, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)));
		close(peer);
	}
	close(client);
	close(server);
}

static void change_loopback(void)
{
	const short usual = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
	int fd = (int)MUST(socket(AF_INET, SOCK_DGRAM, 0));

	MUST(ioctl(fd, SIOCSIFMTU, &(struct ifreq){ .ifr_name = "lo", .ifr_mtu = 9000 }));
	MUST(ioctl(fd, SIOCSIFMTU, &(struct ifreq){ .ifr_name = "lo", .ifr_mtu = 65536 }));
	MUST(ioctl(fd, SIOCSIFFLAGS,
		   &(struct ifreq){ .ifr_name = "lo", .ifr_flags = usual | IFF_PROMISC }));
	MUST(ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){ .ifr_name = "lo", .ifr_flags = usual }));
	close(fd);
}

static void use_processes(void)
{
	pid_t victim = (pid_t)MUST(fork());

	while (!victim)
		pause();
	MUST(kill(victim, SIGKILL));
	MUST(waitpid(victim, NULL, 0));

	/* On the stack, since probes cannot read a page that the child has yet to touch. */
	char program[] = "/usr/bin/true";
	pid_t runner = (pid_t)MUST(fork());
	if (!runner)
		MUST(execl(program, "true", "two words", NULL));
	MUST(waitpid(runner, NULL, 0));
	usleep(1000);
	printf("%d %d %d\n", getpid(), victim, runner);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	use_file(argv[1]);
	use_disk(argv[2]);
	use_memory();
	talk(AF_INET, SOCK_STREAM, 3, 1000);
	talk(AF_INET, SOCK_DGRAM, 4, 100);
	talk(AF_INET6, SOCK_STREAM, 1, 600);
	change_loopback();
	use_processes();
	return 0;
}
