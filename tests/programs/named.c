/*
 * Built with -DNAME=f, it spends CPU time in f: as a program, MS of it (200 by default), and as a
 * library, when run() is called.  Builds whose names are as long differ in nothing else.
 */
#include <stdlib.h>

#include "spin.h"

#ifndef NAME
#define NAME unnamed
#endif

KEEP static void NAME(double ms)
{
	SPIN_MS(ms);
}

KEEP void run(double ms)
{
	NAME(ms);
}

int main(int argc, char **argv)
{
	run(argc > 1 ? atof(argv[1]) : 200);
	return 0;
}
