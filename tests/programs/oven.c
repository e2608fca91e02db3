/* Fires the probes of oven.d with known values.  Both C, from C89 on, and C++. */
#include <stdio.h>

#include "oven.h"

enum colour {
	COLD = -3,
	HOT = 5
};

struct tray {
	signed int tilt : 20;
};

static volatile long one = 1;
static int evaluations;

static int counted(void)
{
	return ++evaluations;
}

static void fire_batches(void)
{
	char name[2] = "";
	int pots;

	/* The program itself never reads the name. */
	for (pots = 0; pots < 3; pots++) {
		name[0] = (char)('a' + pots);
		OVEN_BATCH_DONE(name, pots - 1);
	}
	OVEN_BATCH_DONE("last", counted());
}

int main(void)
{
	static char label[] = "stoneware";
	long n = one;
	enum colour colour = n ? COLD : HOT;
	struct tray tray;

	tray.tilt = n ? -7 : 0;
	if (n)
		OVEN_LIT();
	else
		return 1;
	fire_batches();
	OVEN_WIDTHS((signed char)-n, (unsigned char)-n, (short)(-2 * n), (unsigned short)-n,
		    (int)(-3 * n), (unsigned)-n, -4 * n, (size_t)(5 * n));
	OVEN_FORMS(-42, label, counted, tray.tilt, colour, (int)(n == 1));
	OVEN_HEAT(1.5 * (double)n, 0.5F * (float)n);
	OVEN_DOZEN(n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, n + 8, n + 9, n + 10,
		   n + 11);
	if (OVEN_GUARDED_ENABLED())
		OVEN_GUARDED(counted());
	printf("evaluations: %d\n", evaluations);
	return 0;
}
