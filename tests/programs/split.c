/*
 * split [MS [ROUNDS]]: spends MS of CPU time (1000 by default) in three functions, as 6:3:1.  Over
 * several rounds, a spell of missed samples costs all three alike.
 */
#include <stdlib.h>

#include "spin.h"

KEEP static void six(double ms)
{
	SPIN_MS(ms * 0.6);
}

KEEP static void three(double ms)
{
	SPIN_MS(ms * 0.3);
}

KEEP static void one(double ms)
{
	SPIN_MS(ms * 0.1);
}

KEEP static void work(double ms)
{
	six(ms);
	three(ms);
	one(ms);
}

int main(int argc, char **argv)
{
	int rounds = argc > 2 ? atoi(argv[2]) : 1;

	for (int round = 0; round < rounds; round++)
		work((argc > 1 ? atof(argv[1]) : 1000) / rounds);
	return 0;
}
