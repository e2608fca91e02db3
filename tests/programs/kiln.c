/* Annotated by tests, which know its line numbers. */
#include <stdlib.h>

#include "kiln.h"

volatile long heat;

__attribute__((noinline)) long fire(long rounds)
{
	while (rounds--)
		heat += rounds;
	return heat;
}

int main(int argc, char **argv)
{
	long rounds = atol(argv[argc - 1]);

	fire(rounds);
	glaze(&heat, rounds);
	return 0;
}
