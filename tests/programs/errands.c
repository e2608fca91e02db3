/* Does a few known things of each kind that the tapsets and the shipped scripts report. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* In a page that main() writes, so that they are resident when a probe at a call's entry reads
 * them. */
static char made[] = "errand.txt", missing[] = "no such errand", text[] = "twelve bytes",
	    words[] = "two words";

static void use_files(void)
{
	int fd = openat(AT_FDCWD, made, O_WRONLY | O_CREAT | O_TRUNC, 0640);

	dup3(fd, 40, 0);
	close(fd);
	for (int i = 0; i < 100; i++)
		if (write(40, text, 12) != 12)
			exit(1);
	if (pwrite(40, text, 6, 5000000000) != 6)
		exit(1);
	close(40);
	for (int i = 0; i < 7; i++)
		close(987);
	fd = openat(AT_FDCWD, missing, O_RDONLY);
	if (fd >= 0)
		close(fd);
	unlinkat(AT_FDCWD, made, 0);
}

static void connect_to_self(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(server, (void *)&address, size) || listen(server, 1) ||
	    getsockname(server, (void *)&address, &size) ||
	    connect(client, (void *)&address, size) || accept(server, NULL, NULL) < 0)
		exit(1);

	FILE *file = fopen("port", "w");
	fprintf(file, "%d\n", ntohs(address.sin_port));
	fclose(file);
}

static void ignore(int number)
{
}

int main(int argc, char **argv)
{
	struct timespec nap = { 0, 30000000 };

	if (argc > 1)
		return 3;
	made[0] = *(volatile char *)made;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 321, 321 });
	use_files();
	connect_to_self();
	signal(SIGUSR1, ignore);
	kill(getpid(), SIGUSR1);
	for (int i = 0; i < 5; i++)
		syscall(SYS_nanosleep, &nap, NULL);
	syscall(499);
	if (!fork())
		_exit(execl(argv[0], argv[0], words, NULL));
	wait(NULL);
	return 0;
}
