/*
 * costs allocate: asks for known numbers of bytes, each from a function of its own.
 * costs wait: makes calls that take known times.
 * costs build: spins for 200 ms in steady, and for CHANGING_MS in changing.
 */
#include <malloc.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

#ifndef CHANGING_MS
#define CHANGING_MS 100
#endif

void *volatile block;
static void *volatile nothing;
static jmp_buf escape;

KEEP static void tiny(void)
{
	for (int i = 0; i < 2000; i++)
		free(block = malloc(16));
}

KEEP static void huge(void)
{
	for (int i = 0; i < 4; i++)
		free(block = malloc(100000000));
}

KEEP static void zeroed(void)
{
	free(block = calloc(300, 1000));
}

KEEP static void grown(void)
{
	block = realloc(nothing, 1000);
	/* cppcheck-suppress memleakOnRealloc ; it does not fail */
	free(block = realloc(block, 500));
}

KEEP static void aligned(void)
{
	free(block = aligned_alloc(4096, 8192));
	free(block = memalign(16, 100));
	if (posix_memalign((void **)&block, 64, 20000) == 0)
		free(block);
	if (posix_memalign((void **)&block, 16, 3) == 0)
		free(block);
}

/* Each level waits for ms, and then calls the next. */
KEEP int serve(int ms, int levels)
{
	if (ms < 0)
		longjmp(escape, 1);
	usleep(ms * 1000);
	return levels > 1 ? serve(ms, levels - 1) + 1 : 1;
}

KEEP static void rare_path(void)
{
	serve(200, 2);
}

KEEP static void steady(void)
{
	SPIN_MS(200);
}

KEEP static void changing(void)
{
	SPIN_MS(CHANGING_MS);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "allocate") == 0) {
		tiny();
		huge();
		zeroed();
		grown();
		aligned();
	} else if (argc > 1 && strcmp(argv[1], "wait") == 0) {
		if (!setjmp(escape))
			serve(-1, 1);
		for (int i = 0; i < 98; i++)
			serve(2, 1);
		rare_path();
	} else {
		steady();
		changing();
	}
	return 0;
}
