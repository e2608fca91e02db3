/* calls COUNT: makes that many system calls, and writes the CPU time of each, in ns, to ./each. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	clock_t started = clock();

	for (long i = 0; i < count; i++)
		(void)getppid();

	double seconds = (double)(clock() - started) / CLOCKS_PER_SEC;
	FILE *file = fopen("each", "we");
	if (!file)
		return 1;
	fprintf(file, "%f\n", seconds * 1e9 / (double)count);
	return fclose(file) != 0;
}
