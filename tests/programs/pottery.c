/* What D scripts are tried on.  "pottery N" fires N batches; without N it goes on until it is
 * killed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile long sink;

KEPT long weigh(char a, short b, int c, long d, long e, long f, long g, long h, long i, long j)
{
	return a + b + c + d + e + f + g + h + i + j;
}

KEPT void fire(int batch)
{
	static char name[8];

	strcpy(name, batch % 2 ? "pots" : "tiles");
	DTRACE_PROBE2(PROVIDER, batch__done, name, batch);
	strcpy(name, "gone");
}

KEPT void load(int batch)
{
	fire(batch);
	sink++;
}

KEPT void reload(int batch)
{
	load(batch);
	sink++;
}

int main(int argc, char **argv)
{
	sink = weigh(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
	if (argc == 1) {
		puts("up");
		fflush(stdout);
	}
	for (int batch = 0; argc == 1 || batch < atoi(argv[1]); batch++) {
		if (batch % 4)
			load(batch);
		else
			reload(batch);
		if (argc == 1)
			usleep(10000);
	}
	return chdir("/no/such/folder") == 0;
}
