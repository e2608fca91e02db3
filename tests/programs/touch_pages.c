/*
 * touch_pages PAGES [FIFO]: two threads each take a fault on PAGES new pages.
 * With FIFO, it prints the second thread's id and both wait until FIFO is opened for writing.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t pages;
static const char *fifo;
static pthread_barrier_t start;

static void touch(void)
{
	size_t page = getpagesize(), size = pages * page;
	/* cppcheck-suppress invalidFunctionArg ; -1 is right for an anonymous mapping */
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		exit(1);
	madvise(memory, size, MADV_NOHUGEPAGE);
	pthread_barrier_wait(&start);
	for (size_t at = 0; at < size; at += page)
		((volatile char *)memory)[at] = 1;
}

static void *second_thread(void *unused)
{
	if (fifo) {
		printf("%d\n", gettid());
		fflush(stdout);
		close(open(fifo, O_RDONLY));
	}
	touch();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pages = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
	fifo = argc > 2 ? argv[2] : NULL;
	pthread_barrier_init(&start, NULL, 2);
	pthread_create(&thread, NULL, second_thread, NULL);
	touch();
	return pthread_join(thread, NULL);
}
