/* Has a label, callees and calls through the PLT, for probes on those. */
#include <stdio.h>
#include <stdlib.h>

static volatile long sink;

__attribute__((noipa)) long shared(long value)
{
	return value + sink;
}

static inline __attribute__((always_inline)) void folded(long value)
{
	sink = value;
}

__attribute__((noipa)) long first(long rounds)
{
again:
	sink = shared(rounds);
	if (--rounds > 0)
		goto again;
	folded(sink);
	return rounds;
}

int main(int argc, char **argv)
{
	long rounds = strtol(argc > 1 ? argv[1] : "2", NULL, 10);

	sink = shared(100);
	sink = first(rounds);
	return fflush(stdout);
}
