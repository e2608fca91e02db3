/*
 * leaves [MS]: spends a fifth of MS (1000 by default) in each place where arm64 has the return
 * address somewhere else: a leaf function, prologues and epilogues, deep recursion, a signal
 * handler and the vDSO.
 */
#include <signal.h>
#include <stdlib.h>

#include "spin.h"

static double share_ms;

/* It needs no stack, so its return address stays in the link register. */
KEEP static void leaf(unsigned rounds)
{
	while (rounds--)
		__asm__ volatile("");
}

KEEP static void calls_leaf(void)
{
	for (double end = thread_cpu_ms() + share_ms; thread_cpu_ms() < end;)
		leaf(200000);
}

KEEP static void brief(void)
{
	leaf(1);
}

KEEP static void calls_brief(void)
{
	for (double end = thread_cpu_ms() + share_ms; thread_cpu_ms() < end;) {
		for (int i = 0; i < 20000; i++)
			brief();
	}
}

KEEP static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		calls_leaf();
}

KEEP static void handler(int number)
{
	calls_leaf();
}

KEEP static void raises(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

KEEP static void reads_clock(void)
{
	struct timespec now;

	for (double end = thread_cpu_ms() + share_ms; thread_cpu_ms() < end;) {
		for (int i = 0; i < 2000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	}
}

KEEP int main(int argc, char **argv)
{
	share_ms = (argc > 1 ? atof(argv[1]) : 1000) / 5;
	calls_leaf();
	calls_brief();
	recurse(99);
	raises();
	reads_clock();
	return 0;
}
