/* lives KIND [ARG]...: processes and threads that come and go in unusual ways. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static char **args;

KEEP static void *in_thread(void *name)
{
	pthread_setname_np(pthread_self(), name);
	SPIN_MS(200);
	return NULL;
}

KEEP static void in_child(void)
{
	SPIN_MS(200);
}

static int threads(void)
{
	pthread_t first, second;

	pthread_create(&first, NULL, in_thread, "left");
	pthread_create(&second, NULL, in_thread, "right");
	return pthread_join(first, NULL) | pthread_join(second, NULL);
}

static void *blink(void *unused)
{
	SPIN_MS(0.5);
	return NULL;
}

static int brief_threads(void)
{
	pthread_t thread;

	for (int i = 0; i < 1000; i++)
		if (pthread_create(&thread, NULL, blink, NULL) || pthread_join(thread, NULL))
			return 1;
	return 0;
}

KEEP static int forks(void)
{
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	return wait(NULL) < 0;
}

static void *exec_args(void *unused)
{
	execv(args[0], args);
	exit(1);
}

static int exec_from_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exec_args, NULL);
	pthread_join(thread, NULL);
	return 1;
}

/* Long enough for the first thread to be forgotten. */
KEEP static void *outlive(void *unused)
{
	usleep(atoi(args[0]) * 1000);
	SPIN_MS(atoi(args[1]));
	return NULL;
}

static int main_leaves(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive, NULL);
	pthread_exit(NULL);
}

/* Prints where each library lay. */
KEEP static int libraries(void)
{
	for (; *args; args++) {
		void *library = dlopen(*args, RTLD_NOW);
		void (*run)(double) = library ? (void (*)(double))dlsym(library, "run") : NULL;

		if (!run)
			return 1;
		printf("%p\n", (void *)run);
		run(200);
		dlclose(library);
	}
	return 0;
}

static int from_memory(void)
{
	int file = open(args[0], O_RDONLY), memory = memfd_create("hidden", MFD_CLOEXEC);

	while (sendfile(memory, file, NULL, 1 << 20) > 0)
		continue;
	close(file);
	unlink(args[0]);
	fexecve(memory, args, environ);
	return 1;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} kinds[] = {
		{ "threads", threads },
		{ "forks", forks },
		{ "exec", exec_from_thread },
		{ "main-leaves", main_leaves },
		{ "libraries", libraries },
		{ "memory", from_memory },
		{ "brief-threads", brief_threads },
	};

	args = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(kinds) / sizeof(kinds[0]); i++)
		if (strcmp(argv[1], kinds[i].name) == 0)
			exit(kinds[i].run());
	return 2;
}
